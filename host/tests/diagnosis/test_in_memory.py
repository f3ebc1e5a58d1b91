"""Frames, matrices and dated snapshots in memory are taken for what they are."""

import pickle
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import rotorwatch as rw
from rotorwatch import InputError, frames_of
from rotorwatch.diagnosis import training
from rotorwatch.diagnosis.sources import examples_of
from rotorwatch.health.sources import open_snapshots

READING = {"rate": 12_000, "unit": "g"}
NOISE = np.random.default_rng(0).standard_normal((4, 20_000)).astype(np.float32)


@pytest.mark.parametrize(
    "cut",
    [
        lambda x: frames_of(x, 2048, 256),
        lambda x: np.random.default_rng(1).permutation(frames_of(x, 2048, 256)),
        lambda x: [x[start : start + 4096].copy() for start in range(0, 16_000, 1000)],
        lambda x: frames_of(x, 2048),
    ],
)
def test_pieces_of_one_recording_count_as_one(cut):
    done = rw.train({"healthy": cut(NOISE[0]), "worn": cut(NOISE[1])}, READING)
    assert done.split.optimistic
    assert done.scores.balanced_accuracy < 0.8  # the classes are the same noise


def test_no_tested_sample_is_trained_on(monkeypatch):
    sides = []
    original = training.Split.sides

    def noted(*given):
        sides.extend(original(*given))
        return sides

    monkeypatch.setattr(training.Split, "sides", noted)
    data = {"healthy": frames_of(NOISE[0], 2048, 512), "worn": NOISE[1:, None]}
    rw.train(data, READING)
    count = len(data["healthy"])
    apart = [np.subtract.outer(a[a < count], b[b < count]) for a, b in sides]
    assert {np.abs(each).min() for each in apart} == {2048 // 512}


def test_frames_of_several_recordings_are_split_by_recording():
    cut = [frames_of(x, 2048, 256) for x in NOISE]
    done = rw.train({"healthy": np.vstack(cut[:2]), "worn": np.vstack(cut[2:])}, READING)
    assert done.split.description == "2 folds, split by recording"


def test_frames_are_cut_from_any_form():
    recording = rw.read(NOISE[:3], **READING)
    for form in (NOISE[:3].T, recording, recording.to_frame()):
        np.testing.assert_array_equal(frames_of(form, 4096), frames_of(NOISE[:3], 4096))
    assert frames_of(replace(recording, gaps=(100,)), 4096)[0, 0, 0] == NOISE[0, 100]


def test_a_matrix_as_a_class_is_ambiguous():
    with pytest.raises(InputError, match=r"list\(matrix\)"):
        rw.train({"healthy": NOISE, "worn": 2 * NOISE}, READING)


def test_a_diagnosis_survives_a_pickle(model_file):
    found = rw.diagnose(model_file, NOISE[:2], READING)
    next(found)
    copy = pickle.loads(pickle.dumps(found))
    assert (copy.frames, list(copy)) == (found.frames, list(found))


def test_a_clipping_scaler_is_named():
    steps = rw.FeatureExtractor(12_000), MinMaxScaler(clip=True), rw.DiscriminantClassifier()
    fitted = make_pipeline(*steps).fit(frames_of(NOISE[0], 1000), ["healthy", "worn"] * 10)
    with pytest.raises(InputError, match="clip=False"):
        rw.model_from(fitted, unit="g")


@pytest.mark.parametrize("holder", [dict, pd.Series, lambda dated: list(dated.values())])
@pytest.mark.parametrize(
    "key",
    [
        *(pd.Timestamp, np.datetime64, datetime.timestamp, date.isoformat),
        *(lambda day: f"pump {day:%d %b %Y}", lambda day: pd.Period(day, "D")),
    ],
)
def test_dated_snapshots_are_put_in_order(holder, key):
    days = [datetime(2024, 1, 30) + timedelta(n) for n in range(4)]
    own = [replace(rw.read(x, **READING), started=day) for x, day in zip(NOISE, days, strict=True)]
    source = holder({key(r.started): r for r in reversed(own)})
    items = open_snapshots(source, rw.ReadOptions(), None, None, None).items
    assert [recording.samples[0, 0] for _, recording in items] == NOISE[:, 0].tolist()


def test_a_dataframe_keeps_its_unit_and_can_be_written(tmp_path):
    frame = rw.read(NOISE[:2], **READING).to_frame()
    with pytest.raises(InputError, match="m/s"):
        rw.read(frame, unit="m/s^2")
    rw.write_recording(tmp_path / "a.csv", frame)
    again = rw.read(tmp_path / "a.csv")
    assert (again.unit, again.rate_hz) == ("g", pytest.approx(12_000))
    np.testing.assert_array_equal(again.samples, NOISE[:2])


def test_reading_is_options_or_their_words():
    assert rw.analyze(NOISE[0], reading=READING).severity
    with pytest.raises(InputError, match="dict of rate"):
        rw.analyze(NOISE[0], reading={"speed": 3})


@pytest.mark.parametrize("channel", ["y", 2.0, ["y"], "y|"])
def test_rows_choose_their_channel_as_a_manifest_does(channel):
    signals = np.random.default_rng(0).standard_normal((2, 4096))
    row = {"recording": dict(zip("xy", signals, strict=True)), "label": "a", "channel": channel}
    (example,) = examples_of([row], rw.ReadOptions())
    assert example.read().names == ("y",)
