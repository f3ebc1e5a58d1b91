"""A score proves nothing on the training recordings, or on a few frames that overlap."""

import json

import numpy as np
import pytest

from rotorwatch import ReadOptions, TrainOptions, evaluate, train
from rotorwatch.views.classifier import evaluation_report

READING = ReadOptions(rate=12_000, unit="g")


def noise(seed, gain=1.0):
    return gain * np.random.default_rng(seed).standard_normal(16 * 1024)


def test_evaluate_knows_a_training_recording_under_any_name(tmp_path, caplog):
    data = {"worn": [noise(seed, 3) for seed in (1, 2, 3)], "healthy": [*map(noise, (4, 5, 6))]}
    train(data, READING, options=TrainOptions(frame=1024)).model.save(model := tmp_path / "m.rwm")
    np.save(copy := tmp_path / "copy.npy", noise(2, 3))
    new = {"worn": [noise(7, 3)], "healthy": [noise(8)]}
    assert (
        evaluation_report(evaluate(model, new, READING)).verdict.status == "Reliable on this data"
    )
    assert "trained on" not in caplog.text

    scores = evaluate(model, new | {"worn": [noise(7, 3), copy]}, READING)
    assert scores.json()["trained_on"] == (str(copy),)
    assert evaluation_report(scores).verdict.status == "Not yet proven"
    assert "trained on 1 of these 3" in caplog.text


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    data = {"worn": [noise(seed, 3) for seed in (1, 2, 3)], "healthy": [*map(noise, (4, 5, 6))]}
    data["healthy"][0][:1000] = 0
    path = tmp_path_factory.mktemp("marks") / "m.rwm"
    train(data, READING, options=TrainOptions(frame=1024)).model.save(path)
    return path


def is_known(model, samples):
    return bool(evaluate(model, {"worn": [samples]}, READING).trained_on)


@pytest.mark.parametrize("kept", [np.s_[1:], np.s_[:2000], np.s_[5003:6100], np.s_[-1024:]])
def test_evaluate_knows_any_part_of_a_training_recording(stored, kept):
    assert is_known(stored, noise(2, 3)[kept])
    assert is_known(stored, np.r_[noise(7, 3), noise(2, 3)[kept]])
    assert not is_known(stored, noise(7, 3)[kept])


def test_a_dead_stretch_in_common_is_no_likeness(stored):
    assert not is_known(stored, np.r_[np.zeros(1000), noise(7)])


def test_stored_marks_keep_their_meaning(stored, tmp_path):
    document = json.loads(stored.read_text())
    del document["about"]["trained_on_passages"]
    (path := tmp_path / "older.rwm").write_text(json.dumps(document))
    assert (is_known(path, noise(2, 3)), is_known(path, noise(2, 3)[1:])) == (True, False)
    document["about"]["trained_on_passages"] = "abf6395f09b51b9d"
    path.write_text(json.dumps(document))
    assert is_known(path, np.r_[noise(7), np.arange(64) ** 2 % 17 / 4])


def test_overlapping_frames_are_no_more_proof_than_their_samples():
    data = {"worn": [noise(seed, 3) for seed in (1, 2, 3)], "healthy": [*map(noise, (4, 5, 6))]}
    model = train(data, READING, options=TrainOptions(frame=1024)).model
    new = {"worn": [noise(7, 3)[:2048]], "healthy": [noise(8)]}
    scores = evaluate(model, new, READING, hop=64)
    assert scores.distinct_frames == {"healthy": 16, "worn": 2}
    assert evaluation_report(scores).verdict.status == "Not yet proven"
