"""A score proves nothing on the training recordings, or on a few frames that overlap."""

import json
from string import ascii_letters, digits

import numpy as np
import pytest

from rotorwatch import ReadOptions, SimulatedMachine, TrainOptions, evaluate, train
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


@pytest.mark.parametrize("kept", [np.s_[:], np.s_[5003:6100]])
@pytest.mark.parametrize(
    "copy",
    [
        lambda x: x * 9.80665,
        lambda x: 2.5 - x / 10,
        lambda x: x.round(1),
        lambda x: np.array([float(f"{each:.3g}") for each in x]),
        lambda x: np.int16(x * 2000) / 32768,
    ],
    ids=["another unit", "inverted volts", "one decimal", "three figures", "16 bits"],
)
def test_evaluate_knows_a_rescaled_or_rounded_copy(stored, copy, kept):
    assert is_known(stored, copy(noise(2, 3))[kept])
    assert not is_known(stored, copy(noise(7, 3))[kept])


def test_a_machine_that_repeats_itself_is_no_copy():
    def recorded(seed):
        hum = np.sin(np.arange(16 * 1024) * np.pi / 20) + noise(seed, 0.003)
        return hum, SimulatedMachine(condition="outer-race", seed=seed).generate(len(hum))[0]

    data = dict(zip(("healthy", "worn"), zip(recorded(1), recorded(2), strict=True), strict=True))
    model = train(data, READING, options=TrainOptions(frame=1024)).model
    for samples in recorded(3):
        assert not is_known(model, samples)
        assert not is_known(model, samples.round(1))


def test_a_dead_stretch_in_common_is_no_likeness(stored):
    assert not is_known(stored, np.r_[np.zeros(1000), noise(7)])


def test_stored_marks_keep_their_meaning(stored, tmp_path):
    document = json.loads(stored.read_text())
    del document["about"]["trained_on_passages"], document["about"]["trained_on_rankings"]
    (path := tmp_path / "older.rwm").write_text(json.dumps(document))
    assert (is_known(path, noise(2, 3)), is_known(path, noise(2, 3)[1:])) == (True, False)
    document["about"]["trained_on_passages"] = "abf6395f09b51b9d"
    path.write_text(json.dumps(document))
    assert is_known(path, np.r_[noise(7), np.arange(64) ** 2 % 17 / 4])
    ranking = "aBcDeFgHiJkLmNoPqRsTuVwXyZ-_0918273645AbCdEfGhIjKlMnOpQrStUvWxYz"
    document["about"]["trained_on_rankings"] = ranking
    path.write_text(json.dumps(document))
    ranks = [ranking.index(place) for place in digits + ascii_letters + "-_"]
    assert is_known(path, np.r_[noise(7), np.divide(ranks, 10)])


def test_overlapping_frames_are_no_more_proof_than_their_samples():
    data = {"worn": [noise(seed, 3) for seed in (1, 2, 3)], "healthy": [*map(noise, (4, 5, 6))]}
    model = train(data, READING, options=TrainOptions(frame=1024)).model
    new = {"worn": [noise(7, 3)[:2048]], "healthy": [noise(8)]}
    scores = evaluate(model, new, READING, hop=64)
    assert scores.distinct_frames == {"healthy": 16, "worn": 2}
    assert evaluation_report(scores).verdict.status == "Not yet proven"
