"""Layouts that once gave a wrong result without a word, and their relatives."""

import bz2
import gzip
import json
import lzma
import struct
import tracemalloc
import zipfile

import h5py
import nptdms
import numpy as np
import pandas as pd
import pytest
import pyuff
import scipy.io
import soundfile

from rotorwatch import InputError, read, summarize
from rotorwatch.recordings import limits
from rotorwatch.recordings.formats import archives, text
from support.tables import N, X, Y, Z, assert_holds, write_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording"


@pytest.mark.parametrize(
    ("heading", "form", "names"),
    [
        (";Headers, time,x,y", "{},{},{}", "x y"),
        (";Headers, time,x,y,", "{},{},{},", "x y"),
        (";Headers, time,x,y\n,-,-", "{},{},{}", "x y"),
        ("# Columns: t x y", "{} {} {}", "x y"),
        ("Date Time x y", "2024-03-05 10:00:{:06.3f} {} {}", "x y"),
        ("Names,x,y", "{1},{2}", "x y"),
        ("time,x,y,Comment", "{},{},{}", "x y"),
        ("time,x,y", "{1},{2}", "x y"),
        ("p,q,r", "{1},{2}", "ch1 ch2"),
        ("", "X:{1},Y:{2}", "X Y"),
        ("MPU ready", "Accel x = {1} g | Accel y = {2} g", "Accel x Accel y"),
        ("", "10:00:{:06.3f} -> ax:{}\tay:{}", "ax ay"),
        ("10:00:00.000 -> x,y", "10:00:{:06.3f} -> {},{}", "x y"),
        ("", "10:00:{:06.3f} -> {} {}", "ch2 ch3"),
        ("", '{{"t": {}, "x": {}, "y": {}}}', "x y"),
    ],
)
def test_each_name_goes_with_its_column(path, heading, form, names):
    recording = read(write_table(path, heading, form, N / 500, X, Y))
    assert_holds(recording, X, Y)
    assert " ".join(recording.names) == names


@pytest.mark.parametrize("form", ["{2},{0},{1},", "{0},{1},,{2}"])
def test_a_header_beside_the_first_rows_costs_none_and_is_taken_up(path, form):
    side = [
        "Record Length,600,",
        "Sample Interval,2e-4,s",
        ",,",
        "Vertical Units,V,",
        *[",,"] * 600,
    ]
    recording = read(write_table(path, "", form, X, Y, side))
    assert_holds(recording, X, Y)
    assert (recording.rate_hz, recording.unit) == (5000, "V")


@pytest.mark.parametrize(
    "values",
    [
        np.sqrt(X**2 + Y**2 + (Z + 30) ** 2).round(3),
        np.hypot(X, Y).round(3),
        (np.sqrt(X**2 + Y**2 + (Z + 30) ** 2) / 9.81).round(4),
        (X**2 + Y**2).round(3),
        600 - N,
        (600 - N) / 7,
        -N % 16,
    ],
)
def test_a_magnitude_or_a_countdown_is_no_channel(values):
    assert_holds(read(np.c_[X, Y, Z + 30, values]), X, Y, Z + 30)


def test_a_magnitude_is_found_in_another_unit_and_beside_a_missing_value():
    table = {"x_g": np.where(N == 5, -9999, X), "y_g": Y, "a_mg": 1000 * np.hypot(X, Y)}
    assert read(table).names == ("x_g", "y_g")


def test_two_sensors_that_move_alike_both_stay():
    upright = 10 + Z
    assert len(read(np.c_[X / 50, Y / 50, upright, upright + X / 20]).channels) == 4


@pytest.mark.parametrize("key", [{"which": ["x", "y"] * 300}, {"sensor": 1 + N % 2}])
def test_a_dataframe_in_long_form_is_refused(key):
    with pytest.raises(InputError, match="take turns"):
        read(pd.DataFrame({**key, "value": X}))


@pytest.mark.parametrize("key", [{"axis": ["x", "y"]}, {"sensor_id": [1, 2]}])
@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_excel"])
def test_one_sensors_rows_below_anothers_are_refused(tmp_path, monkeypatch, key, write):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2500)
    table = pd.DataFrame({"value": X, **{k: np.repeat(v, 300) for k, v in key.items()}})
    getattr(table, write)(path := tmp_path / "long.xlsx", index=False)
    with pytest.raises(InputError, match="rows of both"):
        read(path)
    getattr(table[:300], write)(path, index=False)
    assert_holds(read(path), X[:300])


@pytest.mark.parametrize(
    "about",
    [
        {"dt": 0.5, "dt_unit": "ms"},
        {"dt": 500, "time_units": "us"},
        {"dt_ms": 0.5},
        {"fs": 2, "fs_units": "kHz"},
        {"sample_rate_khz": 2},
    ],
)
def test_a_rate_or_a_step_is_taken_in_its_stated_unit(path, about):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=X).attrs.update(about)
    assert read(path).rate_hz == read({"x": X, **about}).rate_hz == 2000


def test_room_that_an_hdf5_logger_never_filled_is_no_silence(path):
    with h5py.File(path, "w") as file:
        room = file.create_dataset("x", (5000,), "f8", chunks=(100,))
        room[:200], room[300:700] = X[:200], X[200:]
    assert_holds(read(path), X, gaps=(200,))


def test_axes_that_are_all_positive_stay_and_a_magnitude_can_be_chosen():
    assert read(np.c_[X, Y, Z] + 512).samples.shape == (3, 600)
    table = {"x": X, "y": Y, "size": np.hypot(X, Y)}
    assert_holds(read(table, channel="size"), table["size"])


@pytest.mark.parametrize(
    "mark", [-999999, -9999, 32767, -32768, 65535, -999.25, -99, -8888, 4095, 9999.9, 1e30]
)
def test_a_mark_for_a_missing_value_is_a_gap(caplog, mark):
    assert_holds(read(np.insert(X, 100, mark), scale=0.5), X / 2, gaps=(100,))
    assert f"{mark:.10g} for a missing value" in caplog.text


def test_an_impact_that_clips_is_kept():
    counts = np.insert(100 * X, 100, [32767, -20000, 9000]).astype(np.int16)
    assert_holds(read(counts), counts)


@pytest.mark.parametrize("shape", [(20, 2048), (2048, 20), (10, 2048)])
def test_a_matrix_that_may_be_frames_is_refused(path, shape):
    matrix = np.random.default_rng(0).standard_normal(shape)
    scipy.io.savemat(path, {"data": matrix}, appendmat=False)
    for source in (matrix, path):
        with pytest.raises(InputError, match="frames of one signal"):
            read(source)
        with pytest.raises(InputError, match=r"frames of one signal|over the limit"):
            read(pd.DataFrame(matrix))
        assert read(source, channel=3).length == read(source, force=True).length == 2048


@pytest.mark.parametrize(
    "log", ["boot ok\n" * 40 + "12\n13\n", "INFO retry 3 of 5 done\nWARN took 71 of 9 more\n" * 99]
)
def test_a_log_is_no_recording(path, log):
    path.write_text(log, "utf-8")
    with pytest.raises(InputError, match="give a recording"):
        read(path)


@pytest.mark.parametrize("separator", [",", " ", "\t", "; "])
def test_a_single_row_is_one_channel_however_long(path, monkeypatch, separator):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2500)
    path.write_text(separator.join(map(str, [*X, *Y, *Z])) + "\n", "utf-8")
    assert_holds(read(path), [*X, *Y, *Z])


@pytest.mark.parametrize("form", ["{:.2E},{}", "{:.4g},{}"])
@pytest.mark.parametrize("lost", [0, 300])
def test_times_with_few_digits_make_no_gaps_and_hide_none(path, form, lost):
    rows = np.arange(3000)
    times = (rows + lost * (rows >= 2000)) / 2560
    recording = read(write_table(path, "Time (s),x", form, times, np.tile(X, 5)))
    assert (recording.rate_hz, recording.gaps) == (2560, (2000,) * bool(lost))


def test_an_infinite_time_costs_no_rate(path):
    assert read(write_table(path, "t (s),x", "{},{}", ["inf", *N / 1000], X)).rate_hz == 1000


def test_a_unit_may_stand_before_its_name(path):
    assert read(write_table(path, ",V,Vertical Units\n,x,y", ",{},{}", X, Y)).unit == "V"


def test_a_name_may_hold_a_line_break():
    assert read({"drive\nend": X}).length == 600


def labview(path, starts, steps=("0.000977",) * 3):
    segments = (
        f"\t\nChannels\t1\nSamples\t200\nTime\t10:00:{start:09.6f}\nY_Unit_Label\tg\nX0\t0\n"
        f"Delta_X\t{step}\n***End_of_Header***\nX_Value\ta\tComment\n"
        + "".join(f"\t{x}\n" for x in part)
        for start, step, part in zip(starts, steps, np.split(X, 3), strict=True)
    )
    path.write_text("LabVIEW Measurement\t\n***End_of_Header***\n" + "".join(segments), "utf-8")
    return path


def test_labviews_segments_are_joined_only_where_they_follow_on(path):
    recording = read(labview(path, [0, 200 / 1024, 5]))
    assert_holds(recording, X, gaps=(400,))
    assert (recording.rate_hz, recording.unit, recording.names) == (1024, "g", ("a",))
    with pytest.raises(InputError, match="Delta_X changes"):
        read(labview(path, [0, 1, 2], ["0.001", "0.001", "0.002"]))


@pytest.mark.parametrize("stated", [0, 200, 1200])
def test_a_wav_is_read_to_its_end_but_not_into_its_tags(path, stated):
    counts = (X * 3000).astype(np.int16)
    soundfile.write(path, counts, 8000, format="WAV")
    data, tags = path.read_bytes(), b"LIST\4\0\0\0INFO" * (stated == 1200)
    sizes = (struct.pack("<I", size) for size in (36 + stated + len(tags), stated))
    path.write_bytes(data[:4] + next(sizes) + data[8:40] + next(sizes) + data[44:] + tags)
    assert_holds(read(path), counts / 32768)


@pytest.mark.parametrize(
    ("per_metre", "label", "unit"),
    [(1000, "NONE", "mm/s2"), (39.3700787, "", "in/s2"), (1, "m/s^2", "m/s2"), (1000, "g", None)],
)
def test_the_unit_system_of_a_uff_file_is_taken(path, per_metre, label, unit):
    system = {
        "type": 164,
        "units_code": 9,
        "length": per_metre,
        "force": 1,
        "temp": 1,
        "temp_offset": 0,
    }
    function = {"type": 58, "func_type": 1, "data": X, "x": N / 1000, "abscissa_spacing": 1}
    function |= dict.fromkeys(("rsp_node", "rsp_dir", "ref_node", "ref_dir"), 1)
    function |= {"ordinate_spec_data_type": 12, "ordinate_axis_units_lab": label}
    function |= {"abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0}
    pyuff.UFF(str(path)).write_sets([system, function], "add")
    if unit is None:
        with pytest.raises(InputError, match=r"labelled g, but .* mm/s2"):
            read(path)
    assert read(path, unit=None if unit else "mm/s2").unit == (unit or "mm/s2")


def test_mat_4_as_picoscope_writes_it(path):
    scipy.io.savemat(path, {"A": X, "Tinterval": np.float32(5e-5)}, appendmat=False, format="4")
    assert_holds(read(path), X)
    assert read(path).rate_hz == 20_000


def test_hdf5_attributes_describe_their_own_data_set(path):
    with h5py.File(path, "w") as file:
        file.attrs["sample_rate"], file["run/x"], file["run/y"] = 2000, X, Y
        file["run/x"].attrs["units"] = np.bytes_("g")
    recording = read(path)
    assert_holds(recording, X, Y)
    assert (recording.rate_hz, [c.unit for c in recording.channels]) == (2000, ["g", None])


def test_parquet_gives_the_rate_of_its_time_stamps_across_blocks(path, monkeypatch):
    monkeypatch.setattr(limits, "_BLOCK_VALUES", 400)
    pd.DataFrame({"x": X}, pd.date_range("2024-03-05", periods=600, freq="1ms")).to_parquet(path)
    summary = summarize(path)
    assert (summary.rate_hz, summary.length, summary.gaps) == (1000, 600, ())


def test_edge_impulse_may_list_one_sensors_values_plainly(path):
    payload = {"interval_ms": 0.0625, "sensors": [{"name": "a", "units": "N/A"}], "values": list(X)}
    path.write_text(json.dumps({"payload": payload}, indent=1), "utf-8")
    assert_holds(read(path), X)
    assert read(path).rate_hz == 16_000


@pytest.mark.parametrize("packing", [gzip, bz2, lzma])
def test_a_packed_file_reads_within_the_limit(path, monkeypatch, packing):
    packed = packing.compress(write_table(path, "x", "{}", X).read_bytes())
    path.write_bytes(packed)
    assert_holds(read(path), X)
    path.write_bytes(packed[:-20])
    with pytest.raises(InputError, match="damaged"):
        read(path)
    path.write_bytes(packed)
    monkeypatch.setattr(archives, "check_bytes", lambda *a: limits.check_bytes(*a, limit=1000))
    with pytest.raises(InputError, match="over the limit"):
        read(path)


def test_a_zip_of_several_recordings_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("Accelerometer.csv", "Gyroscope.csv"):
            archive.writestr(name, "1\n2\n1\n")
    with pytest.raises(InputError, match="archive of 2 files"):
        read(path)


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_tdms_file_of_one_segment_is_read_in_bounded_memory(path, monkeypatch, interleaved):
    monkeypatch.setattr(limits, "_BLOCK_VALUES", 7000)
    both = np.tile(np.float32([X, Y]), 700)
    with nptdms.TdmsWriter(str(path)) as file:
        file.write_segment(
            [nptdms.ChannelObject("run", n, v) for n, v in zip("xy", both, strict=True)]
        )
    if interleaved:
        data = bytearray(path.read_bytes())
        data[4] |= 1 << 5
        path.write_bytes(data[: -both.nbytes] + both.T.tobytes())
    assert_holds(read(path), *both)
    summarize(path)  # imports are not the reader's memory
    tracemalloc.start()
    summarize(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < both.nbytes / 4
