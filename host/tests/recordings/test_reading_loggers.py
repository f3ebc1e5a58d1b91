"""Files as loggers, phones, oscilloscopes, LabVIEW, MATLAB and pandas write them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.io import savemat

from rotorwatch import InputError, read
from rotorwatch.recordings import ReadOptions, list_examples
from support.tables import ROWS, N, X, Y, Z, assert_holds, write_table


@pytest.fixture
def saved(tmp_path):
    def save(heading, *columns, **options):
        delimiter = "\t" if "\t" in heading else ";" if ";" in heading else ","
        form = delimiter.join(["{}"] * len(columns))
        return write_table(tmp_path / "LOG.CSV", heading, form, *columns, **options)

    return save


@pytest.mark.parametrize(
    ("name", "ticks", "rate_hz"),
    [
        ("timeMs", N * 0.005, 200_000),
        ("time_in_ms", N * 2, 500),
        ("Time, ms", N * 0.5, 2000),
        ("elapsed_time_us", N * 125, 8000),
        ("millis", N * 4, 250),
        ("Seconds", N / 20, 20),
        ("timestamp", 1.7e9 + N / 50, 50),
        ("timestamp", 1_700_000_000_000 + N * 10, 100),
        ("ts", 1_700_000_000_000_000_000 + N * 10**6, 1000),
        ("micros_since_boot", 1_700_000_000 + N * 125, None),  # as large as a date, by chance
        ("Time", 45356.5 + N / 86400 / 100, None),  # a spreadsheet's days
        ("Time [h]", N / 1000, None),
        ("Angle", N / 1000, None),
        ("time", N / 25.6, None),  # an analyser's milliseconds
        ("Time", [f"12:00:{n // 100:02}" for n in N], 100),
        ("t (ms)", N // 32 * 20, 1600),  # a stamp for each emptying of a FIFO
        ("t (s)", N // 400, None),  # a single tick measures nothing
        ("packet", N % 16, None),
        ("dt", 1000 + N % 7, None),
    ],
)
def test_a_clock_gives_the_true_rate_or_none(saved, caplog, name, ticks, rate_hz):
    recording = read(saved(f"{name};x", ticks, X))
    assert_holds(recording, X)
    assert (recording.rate_hz, caplog.text) == (rate_hz, "")


def test_an_undecodable_micro_sign_does_not_make_seconds(saved):
    assert read(saved("Zeit [µs];x", N * 0.005, X, encoding="latin-1")).rate_hz is None


@pytest.mark.parametrize("per_tick", [10, 50, 100, 102.4, 128, 200, 256])
def test_a_bare_time_that_may_be_milliseconds_gives_no_rate(saved, per_tick):
    path = saved("time,x", N / per_tick, X)
    with pytest.raises(InputError, match=f"{per_tick} for seconds, or {1000 * per_tick:g} for mil"):
        read(path).require_rate()
    assert [read(path, rate=k * per_tick).rate_hz / k for k in (1, 1000)] == [per_tick] * 2


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Tacho", 5.0 * (N % 40 < 2) + Y / 100),
        ("Motor temperature", 40 + Y),
        ("Temp (C)", 40 + Y / 10),
        ("speed", 1480 + Y),
        ("fault_type", N // 200),
        ("logged", 1_700_000_000 + N // 500),
    ],
)
def test_what_is_logged_beside_a_signal_is_no_channel(saved, name, values):
    assert_holds(read(saved(f"x,{name}", X, values)), X)


def test_columns_give_the_speed_and_the_rate(saved):
    recording = read(saved("x,Drehzahl [U/min],fs", X, [1480] * ROWS, [3200] * ROWS))
    assert (recording.names, recording.rpm, recording.rate_hz) == (("x",), 1480, 3200)


@pytest.mark.parametrize(
    "heading",
    [
        "R,T,A",
        "MS,NS,DS",
        "Min,high speed,inner_fault",
        "acc[x],acc[y],acc[z]",
        "Site,Plant,North\nH,V,A",
    ],
)
def test_a_signal_keeps_a_name_that_could_mean_something_else(saved, heading):
    recording = read(saved(heading, X, Y, Z))
    assert_holds(recording, X, Y, Z)
    assert (",".join(recording.names), recording.unit) == (heading.split("\n")[-1], None)


def test_a_lone_heading_that_starts_like_a_formula_is_a_name(saved):
    assert read(saved("=drive+end", X)).names == ("=drive+end",)


def test_a_speed_in_a_name_does_not_make_a_speed_column(saved):
    assert read(saved("vib_1500rpm", 10 + X)).rpm is None


@pytest.mark.parametrize("heading", ["0,1,2", "1,2,3", "25600,600,3", "Rate,Rows,Axes\n50,600,3"])
def test_whole_numbers_above_the_table_are_no_samples(saved, heading):
    assert_holds(read(saved(heading, X, Y, Z)), X, Y, Z)


def test_the_heading_of_an_unnamed_pandas_series_is_no_sample(saved, caplog):
    assert_holds(read(saved("0", X / 7 + np.pi)), X / 7 + np.pi)
    assert "passed over '0'" in caplog.text


def test_a_first_sample_that_is_a_whole_number_stays(saved):
    assert read(saved("", [0, *X])).length == ROWS + 1


def test_an_oscilloscopes_numbered_channels_keep_their_units(saved):
    recording = read(saved("x-axis,1,2\nsecond,Volt,Volt", N / 1e4, X, Y))
    assert (recording.names, recording.unit, recording.rate_hz) == (("1", "2"), "V", 10_000)


@pytest.mark.parametrize(
    ("lines", "rate_hz"),
    [
        ("Delta_X\t3.906250E-5", 25_600),
        ("Delta_X\t0.000020", None),
        ("Sample rate: 12800 Samples/s", 12_800),
        ("Sample rate: 1000 Hz\nSample rate: 2000 Hz", None),
    ],
)
def test_a_stated_rate_is_exact_or_none(saved, lines, rate_hz):
    assert read(saved(f"{lines}\nx\ty", X, Y)).rate_hz == rate_hz


@pytest.mark.parametrize("cell", ['""', "#NV", "-1.#IND", "9.9E37"])
def test_a_lost_sample_in_a_single_column_is_a_gap(saved, caplog, cell):
    assert_holds(read(saved("x", [*X[:100], cell, *X[100:]], tail="\n\n")), X, gaps=(100,))
    assert "data row 101" in caplog.text


def test_a_blank_line_in_a_single_column_is_a_gap(saved, caplog):
    assert_holds(read(saved("x", X, tail="\n\n")), X)
    assert caplog.text == ""
    assert_holds(read(saved("x", [f"{x}\n" for x in X])), X)
    assert_holds(read(saved("x", [*X[:100], "", *X[100:]])), X, gaps=(100,))
    assert "data row 101" in caplog.text


def test_a_row_of_empty_cells_is_a_gap_unless_it_ends_the_table(saved, caplog):
    assert_holds(read(saved("x,y", X, Y, tail=",\n,\n")), X, Y)
    assert caplog.text == ""
    assert_holds(read(saved("x,y", [*X[:9], "", *X[9:]], [*Y[:9], "", *Y[9:]])), X, Y, gaps=(9,))
    assert "data row 10" in caplog.text


@pytest.mark.parametrize("blanks", [1, 2000])
@pytest.mark.parametrize(("clock", "gaps"), [(N / 1000, ()), (N // 50 / 20, (120,))])
def test_a_clock_that_ticks_with_each_row_decides_on_empty_rows(saved, blanks, clock, gaps):
    columns = ([*column[:120], *[""] * blanks, *column[120:]] for column in (clock, X))
    assert_holds(read(saved("t (s),x", *columns)), X, gaps=gaps)


def test_a_bare_time_that_jitters_is_in_seconds(saved):
    assert read(saved("time,x", ((N + Y / 30) / 200).round(6), X)).rate_hz == 200
    assert read(saved("time,x", [f"{n / 128:.4g}" for n in N], X)).rate_hz is None


@pytest.mark.parametrize(
    "heading",
    [
        "ax,ay,gx",
        "ax (g),ay (g),wz",
        "accX,accY,gyroX",
        "AcX,AcY,GyX",
        "DE,FE,gyro_z",
        "ax,ay,magX",
        "ax,ay,roll",
        "x,y,motor current",
    ],
)
def test_another_kind_of_sensor_is_read_only_on_request(saved, heading):
    path = saved(heading, X, Y, Z)
    assert_holds(read(path, unit="g"), X, Y)
    assert_holds(read(path, channel=heading.split(",")[-1]), Z)


@pytest.mark.parametrize(
    "heading",
    ["gx,gy,gz", "gyroX,gyroY,gyroZ", "roll,gear,motor", "fan,motor,yaw drive acc", "ax,ay,gx (g)"],
)
def test_a_name_that_only_may_be_another_sensors_stays(saved, heading):
    assert_holds(read(saved(heading, X, Y, Z)), X, Y, Z)


@pytest.mark.parametrize("cut", ["9", "9.12", "9.1234e", "9.1234e-0"])
def test_a_number_cut_off_by_a_power_loss_is_left_out(saved, caplog, cut):
    assert_holds(read(saved("x", [f"{x:.4e}" for x in X], tail=cut)), X)
    assert "cut short" in caplog.text


def test_a_short_last_number_stays_where_widths_vary(saved):
    assert_holds(read(saved("x", X, tail="0.5")), [*X, 0.5])


@pytest.mark.parametrize(
    ("heading", "columns", "message"),
    [
        ("t,axis,value", (N // 3 / 1000, list("xyz") * 200, X), "take turns between 'x y z'"),
        ("t,sensor,value", (N // 2 / 1000, 1 + N % 2, X), "take turns between '1 2'"),
        ("", np.c_[X, Y], "600 columns and only 2 row"),
        ("x,y", ([f"{x:.4E}".replace("E", "D") for x in X], Y), "not a plain number"),
        ("", ([f"[{x}" for x in X], Y, [f"{z}]" for z in Z]), "not a plain number"),
    ],
)
def test_a_layout_that_would_be_misread_is_refused(saved, heading, columns, message):
    with pytest.raises(InputError, match=message):
        read(saved(heading, *columns))


def test_a_list_of_units_in_a_mat_file_gives_each_column_its_own(tmp_path):
    units = np.array(["g", "g", "V"], object)
    savemat(tmp_path / "run.mat", {"data": np.c_[X, Y, Z], "units": units, "Ts": 1 / 2048})
    recording = read(tmp_path / "run.mat")
    assert ([c.unit for c in recording.channels], recording.rate_hz) == (["g", "g", "V"], 2048)


def test_a_worksheet_loses_no_row_at_midnight_and_gains_none_from_pandas(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")

    def sheet(*rows):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(tmp_path / "run.xlsx")
        return read(tmp_path / "run.xlsx")

    x, y = X[:60].tolist(), Y[:60].tolist()
    stamps = [datetime(2024, 3, 5) + timedelta(seconds=n / 100) for n in range(60)]
    assert_holds(sheet(["t", "x"], *zip(stamps, x, strict=True)), x)
    assert_holds(sheet([None, 0, 1], *zip(range(60), x, y, strict=True)), x, y)
    assert_holds(sheet(["x"], *zip([*x[:20], None, *x[20:]], strict=True)), x, gaps=(20,))


def test_a_manifests_other_columns_are_ignored_whatever_their_names(saved, tmp_path):
    saved("x,y,z", X, Y, Z)
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(
        "Path,Label,Rate,Sample rate (kHz),Channels,Units\n.\\LOG.CSV,good,3200,3.2,3,2\n"
    )
    [example] = list_examples(manifest, ReadOptions())
    assert example.options == ReadOptions(rate_hz=3200)


def test_a_note_in_a_class_folder_is_passed_over_but_a_damaged_recording_is_not(tmp_path, caplog):
    (folder := tmp_path / "good").mkdir()
    np.savetxt(folder / "1.csv", X)
    (folder / "2.csv").write_text("0.5\n0.25\noops\n0.5\n0.75\n")
    (folder / "info.txt").write_text("Recorded by the night shift\n")
    assert [e.path.name for e in list_examples(tmp_path, ReadOptions())] == ["1.csv", "2.csv"]
    assert "passed over info.txt" in caplog.text
