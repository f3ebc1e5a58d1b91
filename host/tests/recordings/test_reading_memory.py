"""Arrays, DataFrames and recordings are read from memory as files are."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from rotorwatch import (
    InputError,
    ReadOptions,
    SimulatedMachine,
    analyze,
    assess_health,
    read,
    write_recording_report,
)

X, Y = np.random.default_rng(1).normal(size=(2, 600)).astype(np.float32)
TIME = np.arange(600) / 2000


@pytest.mark.parametrize("data", [np.c_[X, Y], np.array([X, Y]), [list(X), list(Y)]])
def test_the_longer_side_of_a_matrix_is_time(data):
    recording = read(data, rate=2000, unit="g")
    assert np.array_equal(recording.samples, [X, Y])
    assert (recording.rate_hz, recording.unit) == (2000, "g")
    assert not np.shares_memory(recording.samples, data)


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pa.table])
def test_a_table_gives_names_units_and_the_rate(table):
    recording = read(table({"time (s)": TIME, "x_g": X, "y_g": Y}))
    assert np.array_equal(recording.samples, [X, Y])
    assert (recording.rate_hz, recording.unit, recording.names) == (2000, "g", ("x_g", "y_g"))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_an_index_of_time_stamps_gives_the_rate_and_the_start(zone):
    index = pd.date_range("2024-05-01 10:00", periods=600, freq="500us", tz=zone)
    recording = read(pd.Series(X, index, name="x"))
    assert (recording.rate_hz, recording.names) == (2000, ("x",))
    assert recording.started == datetime(2024, 5, 1, 10)


def test_dropped_missing_and_masked_samples_are_gaps():
    frame = pd.DataFrame({"x": X}, dtype="Float64")
    frame.loc[100, "x"] = pd.NA
    for data in (frame, frame.dropna(), np.ma.masked_equal(X, X[100])):
        recording = read(data)
        assert (recording.length, recording.gaps) == (599, (100,))


def test_text_among_a_columns_numbers_is_named():
    with pytest.raises(InputError, match=r"column 2 \(y\), data row 600: 'ERR'"):
        read(pd.DataFrame({"x": X, "y": [*Y[1:], "ERR"]}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "NoneType is no recording"),
        ([], "shape"),
        (np.ones((3, 4, 5)), "shape"),
        (X * 1j, "real numbers"),
        ([X, Y[1:]], "differ in length"),
        (pd.DataFrame(), "no samples"),
    ],
)
def test_what_is_no_waveform_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_options_apply_to_a_recording_and_its_scale_only_once():
    options = {"rate": 2000, "unit": "g", "scale": 2, "channel": 2}
    once = read(replace(read(np.c_[X, Y]), gaps=(5,)), **options)
    for recording in (once, read(once, **options)):
        assert np.array_equal(recording.samples, [2 * Y])
        assert (recording.rate_hz, recording.unit, recording.gaps) == (2000, "g", (5,))


def test_read_options_take_the_words_of_read():
    options = ReadOptions(rate=100, unit="m/s^2", scale=2, channel=["x", 2], force=True)
    assert (options.rate_hz, options.unit, options.channels) == (100, "m/s2", ("x", "2"))
    assert ReadOptions(channel="DE").channels == ("DE",)
    assert replace(options, rate=5).rate_hz == 5


def test_workflows_give_the_same_from_arrays_as_from_recordings(tmp_path):
    machine, reading = SimulatedMachine(4000, 1), ReadOptions(rate=4000, unit="g")
    recordings = [replace(machine.record(1.0), rpm=None) for _ in range(12)]
    rows = np.concatenate([each.samples for each in recordings])
    expected = assess_health(recordings, 10).trends.ikl
    for snapshots in (rows, [pd.DataFrame({"x": row}) for row in rows], dict(enumerate(rows))):
        np.testing.assert_array_equal(assess_health(snapshots, 10, reading).trends.ikl, expected)
    with pytest.raises(InputError, match="not one DataFrame"):
        assess_health(pd.DataFrame(rows), 10, reading)
    assert analyze(rows[0], reading=reading).worst.rms == analyze(recordings[0]).worst.rms
    write_recording_report(tmp_path / "a.html", rows[0], reading)
    assert "4,000 Hz" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("factor", "unit"), [(1, "m/s2"), (0.5, "m/s2"), (0.102, None), (102, None)]
)
def test_a_frames_noted_unit_ends_with_a_conversion(factor, unit):
    frame = read(X, rate=1000, unit="m/s2").to_frame() * factor
    assert read(frame).unit == unit
    assert read(frame, unit=unit or "g").unit == (unit or "g")
