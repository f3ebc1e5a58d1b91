"""A channel that is not read, or one that stands in for it, gives no all-clear."""

import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter

from rotorwatch import InputError, ReadOptions, analyze, assess_health, machine_from, read
from rotorwatch.recordings import SignalSpec, conform
from rotorwatch.simulation import SimulatedMachine

RATE_HZ = 12_000
MACHINE = machine_from(rpm=1800, bearing="6205")
TIME_S = np.arange(RATE_HZ) / RATE_HZ


def signal(condition="healthy", seed=0):
    return SimulatedMachine(RATE_HZ, 1, 1800, condition, seed=seed).record(1).samples[0]


def table(seed=0, **others):
    return pd.DataFrame({"time (s)": TIME_S, "NDE (g)": signal(seed=seed), **others})


def ending(values, share):
    return np.where(share > TIME_S, values, np.nan)


LOST = {
    "empty": (np.nan, "channel DE"),
    "words": ("OVER", "channel DE"),
    "mostly empty": (ending(signal("outer-race"), 0.25), "channel DE"),
    "ends early": (ending(signal(seed=1), 0.7), "some of the rows"),
}


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("kind", LOST)
def test_a_channel_that_is_lost_is_listed_and_a_warning(tmp_path, kind, saved):
    values, what = LOST[kind]
    source = table(**{"DE (g)": values})
    if saved:
        source.to_csv(tmp_path / "a.csv", index=False)
        source = tmp_path / "a.csv"
    found = analyze(source, MACHINE)
    assert (found.severity, [each.what for each in found.obstacles]) == ("warning", [what])
    assert analyze(source, MACHINE, ReadOptions(channel="NDE")).severity == "normal"
    assert analyze(read(source), MACHINE, ReadOptions(unit="g")).severity == "warning"


@pytest.mark.parametrize(
    "others",
    [{"Comment": np.nan}, {"Event": 0}, {"label": "fine"}, {"temp (°C)": np.nan}, {"Marker 1": 0}],
)
def test_a_column_that_is_no_sensor_leaves_the_all_clear(tmp_path, others):
    table(**others).to_csv(tmp_path / "a.csv", index=False)
    assert analyze(tmp_path / "a.csv", MACHINE).severity == "normal"


def test_a_run_that_never_reads_a_channel_gets_no_all_clear():
    snapshots = [table(seed, **{"DE (g)": np.nan}) for seed in range(14)]
    run = assess_health(snapshots, 10)
    assert run.severity == "warning"
    assert run.verdict().startswith("No all-clear. Channel DE was left out")
    assert assess_health(snapshots, 10, ReadOptions(channel="NDE")).severity == "normal"


@pytest.mark.parametrize(
    ("lacking", "severity"), [(1, "alarm"), (1000, "alarm"), (6000, "warning")]
)
def test_waveforms_of_unequal_length(tmp_path, lacking, severity):
    stated = {"wf_increment": 1 / RATE_HZ, "unit_string": "g"}
    waveforms = {"DE": signal("outer-race")[:-lacking], "NDE": signal(seed=1)}
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("a", *each, stated) for each in waveforms.items()])
    assert analyze(tmp_path / "a.tdms", MACHINE).severity == severity


@pytest.mark.parametrize(("lacking", "severity"), [(1, "alarm"), (100, "warning")])
def test_arrays_of_unequal_length(lacking, severity):
    arrays = {"DE": signal("outer-race")[:-lacking], "NDE": signal(seed=1)}
    assert analyze(arrays, MACHINE, ReadOptions(RATE_HZ, "g")).severity == severity


@pytest.mark.parametrize(("rows", "severity"), [(20, "normal"), (2000, "warning")])
def test_another_worksheet_may_be_another_sensor(tmp_path, rows, severity):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        table()[:6000].to_excel(book, sheet_name="NDE", index=False)
        table()[:rows].to_excel(book, sheet_name="DE", index=False)
    assert analyze(tmp_path / "a.xlsx", MACHINE).severity == severity


@pytest.mark.parametrize("name", ["Yaw bearing", "yaw drive", "Angular contact bearing", "PSD"])
def test_a_place_is_not_taken_for_another_kind_of_sensor(name):
    assert read({"Main bearing": signal(), name: signal(seed=1)}).names[1:] == (name,)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"DE (g)": np.nan}, "channel DE holds no numbers"),
        ({"DE (g)": "OVER"}, "channel DE holds no numbers"),
        ({}, "another end"),
    ],
)
def test_no_other_sensor_stands_in_for_a_models_own_unasked(columns, cause):
    spec = SignalSpec(RATE_HZ, "g", channel_names=("DE",))
    with pytest.raises(InputError, match=cause):
        conform(read(table(**columns)), spec)
    assert conform(read(table(**columns), channel="NDE"), spec).names == ("NDE",)


@pytest.mark.parametrize("name", ["X097_FE_time", "fan end", "motor_NDE", "ch1", "accel"])
def test_the_same_end_under_another_name_still_fits(name):
    assert conform(read(table()), SignalSpec(RATE_HZ, "g", channel_names=(name,))).length


@pytest.mark.parametrize("unit", ["V", "mm/s", None])
def test_a_slower_channel_may_be_vibration_in_any_such_unit(tmp_path, unit):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        own = {"wf_increment": 1 / RATE_HZ, "unit_string": "g"}
        other = {"wf_increment": 2 / RATE_HZ, "unit_string": unit or ""}
        channels = ("motor", signal(), own), ("pump", signal(seed=1)[::2], other)
        writer.write_segment([ChannelObject("a", *each) for each in channels])
    assert [each.what for each in analyze(tmp_path / "a.tdms").obstacles] == ["channel pump"]


@pytest.mark.parametrize("hz", [60 + 0 * TIME_S, 50 + 10 * TIME_S, np.minimum(60, 90 * TIME_S)])
def test_a_drives_frequency_is_no_channel_and_hides_none(hz):
    assert read(table(**{"Frequency (Hz)": hz, "pump (g)": signal(seed=1)})).names == (
        "NDE",
        "pump",
    )


@pytest.mark.parametrize(
    "derived",
    [
        lambda x: abs(np.fft.fft(x, 16_384)),
        lambda x: abs(np.fft.fft(x)),
        lambda x: np.correlate(x, x, "full"),
        lambda x: np.hanning(4096),
    ],
)
def test_what_a_workspace_derives_from_a_signal_is_not_judged(derived):
    x = signal().astype(float)
    recording = read({"x": x, "y": derived(x - x.mean())})
    assert (recording.names, recording.left_out) == (("x",), ())


@pytest.mark.parametrize(
    ("learned", "later", "doubt"),
    [
        (["motor"], ["motor", "pump"], "Channel pump was not learned"),
        (["Motor DE"], ["Pump DE"], "Channel Pump DE is judged as the Motor DE"),
        (["x"], ["y"], "Channel y is judged as the x"),
        (["MIH"], ["MOH"], "another end"),
        (["X097_DE_time"], ["drive end"], None),
        (["x"], ["accel"], None),
    ],
)
def test_a_run_whose_sensors_change_gets_no_all_clear(learned, later, doubt):
    names = [learned] * 12 + [later] * 3
    snapshots = [
        {name: signal(seed=2 * n + c) for c, name in enumerate(own)} for n, own in enumerate(names)
    ]
    run = assess_health(snapshots, 10, ReadOptions(RATE_HZ, "g"))
    assert run.severity == ("warning" if doubt else "normal")
    assert (doubt or "No alarm") in run.verdict()
