"""The reading options, `info`, and writing a recording back."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from rotorwatch import InputError, Recording, read
from rotorwatch.recordings import Channel, g_per_unit, write_recording

TIME_S = np.arange(1000) / 1000
TONE = np.sin(2 * np.pi * 50 * TIME_S)


@pytest.fixture
def path(tmp_path):
    heading = "Time (s),DE_time (m/s^2),DE_time_raw (V),FE_time"
    table = np.column_stack([TIME_S, 9.8 + 2 * TONE, TONE, 3 * TONE])
    np.savetxt(tmp_path / "run.csv", table, "%.6f", ",", header=heading, comments="")
    return tmp_path / "run.csv"


@pytest.mark.parametrize(
    ("channel", "numbers"),
    [
        (None, [2, 3, 4]),
        ("DE_time", [2]),
        ("DE_time (m/s^2)", [2]),
        ("raw", [3]),
        ("fe", [4]),
        (["4", 2], [4, 2]),
    ],
)
def test_a_channel_is_a_name_a_part_of_one_or_a_column_number(path, channel, numbers):
    assert [c.number for c in read(path, channel=channel).channels] == numbers


@pytest.mark.parametrize(
    ("wish", "own", "other"),
    [
        ("DE", "Motor DE", "Motor NDE"),
        ("DE", "FanDE", "FanODE"),
        ("de", "pump_DE_h", "pump_nde_h"),
        ("drive end", "Acc drive end", "Acc non-drive end"),
        ("ch1", "acc_ch1", "acc_ch12"),
        ("1H", "Pump 1H", "Pump 11H"),
        *(("DE", "Motor DEH", other) for other in ("N-DE", "N_DE", "Opp. DE", "Blade", "Side")),
        ("drive end", "Fan drive end", "Opposite drive end"),
        ("drive end", "Fan drive end", "Non\N{EN DASH}drive end"),
        ("driven end", "Fan driven end", "Undriven end"),
        ("DS", "Fan DS", "Fan NDS"),
        ("Pump I", "Pump I axial", "Pump II axial"),
        ("x", "accx", "Gearbox"),
        ("x", "Ax", "Axial"),
        ("vib", "Fan vibration", "Fan nonvibrating"),
    ],
)
def test_a_part_of_a_name_never_finds_another_place(wish, own, other):
    frame = pd.DataFrame({own: TONE, other: np.roll(TONE, 3) ** 3})
    assert read(frame, rate=1000, channel=wish).names == (own,)
    with pytest.raises(InputError, match="no channel"):
        read(frame[[other]], rate=1000, channel=wish)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channel": "DE"}, r"ambiguous.*2 \(DE_time\), 3 \(DE_time_raw\)"),
        ({"channel": "BA"}, r"no channel 'BA'.*4 \(FE_time\)"),
        ({"channel": 0}, "no channel '0'"),
        ({"channel": 1}, "a time or a counter, not a signal"),
        ({"channel": [4, "FE"]}, "twice"),
        ({"rate": 2000}, "rate is 1000 Hz.*--force"),
        ({"unit": "g"}, "is in m/s2.*--scale 0.101972"),
        ({"unit": "g", "scale": 2, "channel": 2}, "is in m/s2"),
        ({"unit": "g", "channel": 3}, "is in V"),
        ({"rate": float("nan")}, "positive"),
        ({"rate": 0}, "positive"),
        ({"scale": 0}, "the scale must be from"),
    ],
)
def test_an_option_that_does_not_fit_the_file_is_refused(path, options, message):
    with pytest.raises(InputError, match=message):
        read(path, **options)


def test_force_overrules_the_file(path):
    recording = read(path, rate=2000, unit="g", channel=[1, 2], force=True)
    assert (recording.rate_hz, recording.unit, recording.names[0]) == (2000, "g", "Time")


@pytest.mark.parametrize(
    ("channel", "scale", "amplitude"), [(2, 1 / 9.81, 2 / 9.81), (3, 10, 10), (4, 1, 3)]
)
def test_the_unit_is_that_after_scaling(path, channel, scale, amplitude):
    recording = read(path, channel=channel, scale=scale, unit="G")
    assert recording.unit == "g"
    assert np.ptp(recording.samples) == pytest.approx(2 * amplitude, rel=1e-5)


@pytest.mark.parametrize(
    ("unit", "in_g"),
    [("g", 1), ("mg", 1e-3), ("m/s²", 0.1019716), ("m s^-2", 0.1019716), ("V", None), (None, None)],
)
def test_only_accelerations_have_a_size_in_g(unit, in_g):
    assert g_per_unit(unit) == pytest.approx(in_g)


def test_info_gives_the_rms_about_the_mean_after_scaling(cli, path):
    info = cli("info", path, "--scale", 2, "--json").json()
    assert (info["rate"], info["samples"]) == (1000, 1000)
    assert [(c["name"], c["unit"]) for c in info["channels"]] == [
        ("DE_time", "m/s2"),
        ("DE_time_raw", "V"),
        ("FE_time", None),
    ]
    assert [c["rms"] for c in info["channels"]] == pytest.approx(np.sqrt([8, 2, 18]), rel=1e-5)


def test_info_asks_for_a_missing_rate_and_shows_names_as_text(cli, tmp_path):
    (tmp_path / "run.csv").write_text("[bold]a,b\n0.5,1.5\n-0.5,0.5\n0.5,1.5\n")
    shown = cli("info", tmp_path / "run.csv").out
    assert "--rate" in shown
    assert "[bold]a" in shown


@pytest.mark.parametrize(
    "channels",
    [
        (Channel("x", "g", 1), Channel('pump, "top"', "furlong", 2), Channel("z", None, 3)),
        (Channel("Mic 01", "Pa", 1),),
    ],
)
@pytest.mark.parametrize("rate_hz", [26667.3125, 104.125, 50.0, None])
def test_a_written_recording_reads_back_exactly(tmp_path, channels, rate_hz):
    samples = np.random.default_rng(0).standard_normal((len(channels), 500), dtype=np.float32)
    facts = {"gaps": (7, 300), "rpm": 1797.5, "started": datetime(2024, 3, 5, 12, tzinfo=UTC)}
    write_recording(tmp_path / "capture", Recording(samples, rate_hz, channels, **facts))
    recording = read(tmp_path / "capture")
    np.testing.assert_array_equal(recording.samples, samples)
    assert (recording.rate_hz, recording.channels) == (rate_hz, channels)
    assert {name: getattr(recording, name) for name in facts} == facts


def test_csv_is_not_written_under_another_formats_name(tmp_path, path):
    with pytest.raises(InputError, match=r"capture\.csv"):
        write_recording(tmp_path / "capture.wav", read(path))
    assert not (tmp_path / "capture.wav").exists()
