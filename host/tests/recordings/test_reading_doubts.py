"""Numbers that may be something else: thousands, frames of one signal, and derived columns."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from rotorwatch import InputError, read, summarize
from rotorwatch.recordings.formats import text
from support.tables import N, X, Y, Z, assert_holds, write_table

COUNTS = (300 * X).round().clip(-998, 998).astype(int)
UPRIGHT = (13_000 + 300 * Z).round().astype(int)
GRAVITY = (9.81 + Z / 10).round(3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording"


def grouped(values, mark="."):
    return [f"{value:,}".replace(",", mark) for value in values]


@pytest.mark.parametrize(
    ("heading", "form", "columns", "cause"),
    [
        ("x;y", "{};{}", (grouped(np.where(N == 7, 1000, COUNTS)), COUNTS), "other numbers"),
        ("x\ty", "{}\t{}", (grouped(np.where(N == 7, -1074, COUNTS)), COUNTS), "other num"),
        ("time;x;z", "{:.6f};{};{}", (N / 512, COUNTS, grouped(UPRIGHT)), r"column 2 \(x\) are"),
        ("x;z", "{};{}", (grouped(UPRIGHT), grouped(UPRIGHT[::-1])), "semicolons"),
        ("x,z", '"{}","{}"', (grouped(UPRIGHT, ","),) * 2, "in quotes"),
        ("z", '"{}"', (grouped(UPRIGHT, ","),), "in quotes"),
        ("z (counts)", "{}", (grouped(UPRIGHT),), "counts are whole"),
        ("time_us;x", "{};{}", (grouped(5000 + 250 * N), COUNTS), "semicolons"),
    ],
)
def test_a_mark_that_may_separate_thousands_is_refused(path, heading, form, columns, cause):
    write_table(path, heading, form, *columns)
    with pytest.raises(InputError, match=f"thousands separator, since .*{cause}.*--force"):
        read(path)
    assert read(path, force=True).length == len(N)


def test_one_thousand_far_into_a_file_is_found(path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2500)
    values = np.r_[np.tile(COUNTS, 5), 1000, COUNTS]
    write_table(path, "x;y", "{};{}", grouped(values), values % 7)
    for reader in (read, summarize):
        with pytest.raises(InputError, match="thousands separator"):
            reader(path)


SWINGING = (9000 * X).round().astype(int)


@pytest.mark.parametrize(
    "cells",
    [
        [f"{float(cell):g}" for cell in grouped(SWINGING)],  # saved again, without trailing zeros
        [f"{float(cell):.3f}" for cell in grouped(SWINGING)],
        [grouped([v])[0] if abs(v) > 9999 else str(v) for v in SWINGING],  # as Spanish is written
        [grouped([v])[0] if v > 9999 else str(v) for v in UPRIGHT - 3000],
        [*grouped(SWINGING), "-9999"],
        [f"{float(cell):g}" for cell in grouped([*np.tile(UPRIGHT, 50), 987, -412, 655])],
    ],
)
def test_whole_numbers_among_smaller_decimals_show_thousands(path, cells):
    write_table(path, "", "{}", cells)
    for source in (path, pd.DataFrame({"z": cells}), np.float32(cells)):
        with pytest.raises(InputError, match=r"thousands separator, since .* are whole.*--force"):
            read(source)
    assert read(path, force=True).samples[0, 0] == np.float32(cells[0])


@pytest.mark.parametrize(
    "cells",
    [
        [f"{value:g}" for value in GRAVITY],
        [f"{value:.4g}" for value in 1000 * X],
        [f"{value:.4g}" for value in 1000 + 30 * X],
        [*(f"{value:.3f}" for value in GRAVITY), "-9999", "9999", "32767"],
    ],
)
def test_some_whole_numbers_among_true_decimals_read(path, cells):
    samples = read(write_table(path, "", "{}", cells)).samples[0]
    np.testing.assert_array_equal(samples, np.float32(cells[: len(N)]))


def test_thousands_in_a_worksheets_text_are_refused(tmp_path):
    table = pd.DataFrame({"time": N / 1000, "z": grouped(UPRIGHT, ",")})
    table.to_excel(path := tmp_path / "run.xlsx", index=False)
    with pytest.raises(InputError, match="stored as text"):
        read(path)


@pytest.mark.parametrize(
    ("heading", "form", "columns"),
    [
        ("", "{:.3f}", (GRAVITY,)),
        ("index,z", "{},{:.3f}", (N, GRAVITY)),
        ("rpm,z", "{},{:.3f}", (900 + N % 3, GRAVITY)),
        ("x\tz", "{:.3f}\t{:.3f}", (GRAVITY[::-1], GRAVITY)),
        ("x;z", "{:.3f};{:.3f}", (X / 10, GRAVITY)),
        ("time;z", "{:.3f};{:.3f}", (N / 1000, GRAVITY)),
        ("time_ms;z", "{};{:.3f}", (5 * N, GRAVITY)),
        ("index;z (m/s2)", "{};{:.3f}", (N, GRAVITY)),
    ],
)
def test_three_decimals_read_with_no_option(path, heading, form, columns):
    write_table(path, heading, form, *columns)
    np.testing.assert_array_equal(read(path).samples[-1], np.float32(GRAVITY))
    if ";" in form:
        path.write_text(path.read_text().replace(".", ","))
        np.testing.assert_array_equal(read(path).samples[-1], np.float32(GRAVITY))


def test_a_mark_for_no_reading_is_no_whole_number(path):
    write_table(path, "z", "{}", ["0", *(f"{z:.3f}" for z in GRAVITY), "-999", "9.810"])
    assert_holds(read(path), [0, *GRAVITY, 9.81], gaps=(601,))


@pytest.mark.parametrize("count", [4, 8])
def test_frames_in_any_order_are_told_from_channels_by_their_one_spectrum(path, count):
    hiss = np.random.default_rng(0).standard_normal((count, 2048))
    frames = (hiss + np.sin(0.3 * np.arange(hiss.size)).reshape(hiss.shape))[::-1]
    pd.DataFrame(frames.T).rename(columns=str).to_parquet(path)
    for source in (frames, frames.T, pd.DataFrame(frames.T), path, {"frames": hiss[:2]}):
        with pytest.raises(InputError, match="frames of one signal"):
            read(source)
    for channels in (hiss, frames[:3], frames * np.linspace(1, 2, count)[:, None]):
        assert_holds(read(channels), *channels)


@pytest.mark.parametrize("count", [2, 3])
def test_frames_that_run_on_or_overlap_are_no_channels(count):
    hiss = np.random.default_rng(0).standard_normal((count + 1) * 1024)
    ringing = lfilter([1], np.poly(0.95 * np.exp(1j * np.array([0.3, -0.3, 0.5, -0.5]))), hiss)
    frames = ringing[1024:].reshape(count, 1024)
    for source in (frames, frames.T, [hiss[hop * 300 :][:1024] for hop in range(count)]):
        with pytest.raises(InputError, match="frames of one signal"):
            read(source)
    hum = np.sin(np.arange(1024) * np.pi / 16) + hiss[1024:].reshape(count, 1024) / 100
    for channels in (frames[::-1], hum):
        assert_holds(read(channels), *channels)


@pytest.mark.parametrize(
    "name", ["x_rms", "RMS", "xPeak", "x_mean", "x filtered", "x_vel", "x_env (g)", "x_ma_10"]
)
def test_a_column_named_as_derived_is_no_channel_unless_chosen(path, name):
    write_table(path, f"x,{name}", "{},{}", X, abs(Y))
    assert_holds(read(path), X)
    assert_holds(read(read(path, channel=[1, 2]), rate=1000), X, abs(Y))


@pytest.mark.parametrize(
    "heading", ["x,y_filtered", "x_rms,y_rms", "x (g),x_vel (mm/s)", "motor,power end", "x,y peak"]
)
def test_a_name_that_only_resembles_a_derived_one_stays(path, heading):
    assert_holds(read(write_table(path, heading, "{},{}", X, Y)), X, Y)


@pytest.mark.parametrize(
    "level",
    [
        abs,
        np.square,
        lambda x: (x**2).rolling(50, min_periods=1).mean() ** 0.5,
        lambda x: x.rolling(31, min_periods=1, center=True).std(),
        lambda x: (x**2).groupby(N // 40).transform("mean") ** 0.5,
    ],
)
def test_a_level_is_known_by_its_values(level):
    assert_holds(read(np.c_[X, level(pd.Series(X)).round(4)]), X)
    assert len(read(np.c_[Y, level(pd.Series(X))]).channels) == 2


def test_a_table_of_nothing_but_levels_keeps_them_all():
    assert read({"x_rms": abs(X), "y_rms": abs(Y), "z_rms": abs(Z)}).samples.shape == (3, 600)


@pytest.mark.parametrize(
    ("heading", "form", "mark"),
    [
        ("z", "{1}", " "),
        ("", "{1}", "\u202f"),
        ("z", "{1},25", " "),
        ("z", "{1}.25", ","),
        ("t,z", "{0:.4f},{1}", ","),
        ("t z", "{0:.4f} {1}", " "),
    ],
)
def test_a_number_is_not_cut_in_two_at_its_thousands(path, heading, form, mark):
    write_table(path, heading, form, N / 1000, grouped(UPRIGHT, mark))
    with pytest.raises(InputError, match="one number with a thousands separator, or two"):
        read(path)


@pytest.mark.parametrize(
    ("heading", "left", "right"),
    [
        ("x y", UPRIGHT // 1000, UPRIGHT % 1000),
        ("", UPRIGHT // 1000, 500 + UPRIGHT % 400),
        ("", N + 1, UPRIGHT % 1000),
        ("", 0 * N + 7, N),
    ],
)
def test_columns_of_three_digits_still_read(path, heading, left, right):
    write_table(path, heading, "{} {:03d}" + " {}" * (not heading), left, right, X)
    assert read(path, rate=1000, force=True).length == len(N)


def test_commas_as_separator_and_decimal_mark_show_by_the_heading(path):
    write_table(path, "x,y", "{},{}", *(grouped(v, ",") for v in (UPRIGHT, UPRIGHT[::-1])))
    with pytest.raises(InputError, match="both separator and decimal mark"):
        read(path)


@pytest.mark.parametrize("mark", ".,")
def test_a_speed_with_a_thousands_separator_is_no_slow_one(path, mark):
    with pytest.raises(InputError, match="under 10 rpm"):
        read(write_table(path, "x\trpm", "{}\t1" + mark + "480", COUNTS))
    assert read(write_table(path, "x\trpm", "{}\t1.480", X)).rpm == pytest.approx(1.48)


QUIET = {"x": X / 200, "y": Y / 200, "z": 1 + Z / 200}


def test_the_upright_axis_is_no_magnitude_of_the_axes_in_another_unit():
    columns = {f"{name} (g)": values.round(3) for name, values in QUIET.items()}
    columns |= {f"{name.upper()} (m/s2)": (9.81 * v).round(3) for name, v in QUIET.items()}
    assert read(pd.DataFrame(columns)).names == tuple("xyzXYZ")


def test_raw_counts_beside_their_scaled_copies_are_left_out():
    raw = {f"{name}_raw": (16_384 * values).round() for name, values in QUIET.items()}
    assert read(raw | {n: v.round(3) for n, v in QUIET.items()}, unit="g").names == tuple("xyz")
    assert read({"a": COUNTS, "b": Y}).names == ("a", "b")


def test_counts_beside_a_smoothed_copy_are_kept():
    shaft, bearing = np.sin(N / 9), 0.05 * np.sin(2.1 * N)
    columns = {"adc": (1000 * (shaft + bearing)).round(), "out": shaft.round(4)}
    assert read(columns).names == ("adc", "out")


@pytest.mark.parametrize("gravity", [0, 1])
def test_a_magnitude_of_named_axes_is_known_anywhere_and_less_gravity(gravity):
    length = (np.sqrt(X**2 + Y**2 + Z**2) - gravity).round(4)
    columns = {"x": X, "p": X[::-1], "y": Y, "s": Y[::-1], "z": Z, "r": length}
    assert read(columns).names == tuple("xpysz")


@pytest.mark.parametrize(
    "name",
    ["Velocity", "VX", "disp", "AngleX(deg)", "tilt", "Temp1", "voltage", "crc", "ODBA", "env"],
)
def test_another_quantity_does_not_get_the_accelerometers_unit(name):
    assert read({"acc": X, name: abs(Y)}, unit="g").names == ("acc",)


def test_velocities_alone_are_signals():
    assert read({"VX": X, "VY": Y, "drive end": Z}, unit="mm/s").names == ("VX", "VY", "drive end")


@pytest.mark.parametrize("name", ["id", "accel_id", "ch", "chan", "location", "i2c_addr"])
def test_two_sensors_that_take_turns_are_refused_whatever_their_column_is_called(tmp_path, name):
    x = np.random.default_rng(0).normal(size=600).round(4)
    rows = "".join(f"{n // 2 / 1000},{n % 2 + 1},{value}\n" for n, value in enumerate(x))
    (tmp_path / "a.csv").write_text(f"time (s),{name},x (g)\n{rows}")
    with pytest.raises(InputError, match="take turns"):
        read(tmp_path / "a.csv")


def test_decimal_commas_in_a_list_with_commas_are_refused(tmp_path):
    rows = np.random.default_rng(0).normal(size=(600, 2))
    text = "".join(f"{x:.5f}, {y:.5f}\n" for x, y in rows)
    (tmp_path / "a.csv").write_text(text.replace(".", ","))
    with pytest.raises(InputError, match="both separator and decimal mark"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("heading", "unit"), [("x_milli_g", "mg"), ("x milli g", "mg"), ("x_micro_g", "ug")]
)
def test_a_prefix_that_is_spelt_out_is_part_of_the_unit(heading, unit):
    assert read({heading: np.random.default_rng(0).normal(size=600)}).unit == unit


@pytest.mark.parametrize("heading", ["Time (x 0.1 ms)", "time (100us)", "time_10ms"])
def test_a_time_in_multiples_of_a_unit_gives_no_rate(heading):
    x = np.random.default_rng(0).normal(size=600)
    assert read({heading: np.arange(600.0), "x": x}).rate_hz is None


def test_a_timetable_of_matlab_reads(tmp_path):
    x = np.random.default_rng(0).normal(size=600).round(4)
    rows = "".join(f"{n / 12_500:.8g} sec,{value}\n" for n, value in enumerate(x))
    (tmp_path / "a.csv").write_text(f"Time,x\n{rows}")
    recording = read(tmp_path / "a.csv")
    assert (recording.rate_hz, recording.samples.tolist()) == (12_500, [np.float32(x).tolist()])


@pytest.mark.parametrize("transform", [np.fft.rfft, np.fft.fft])
def test_a_waveform_reads_beside_its_spectrum(transform):
    x = np.random.default_rng(0).normal(size=1024)
    lines = abs(transform(x))
    spectrum = {"f": np.arange(len(lines)) * 2.5, "P1": lines}
    assert read({"time": np.arange(1024) / 2560, "x": x} | spectrum).names == ("x",)
    with pytest.raises(InputError, match="frequency axis"):
        read(spectrum)
