"""A score proves nothing on the training recordings, or on a few frames that overlap."""

import numpy as np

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


def test_overlapping_frames_are_no_more_proof_than_their_samples():
    data = {"worn": [noise(seed, 3) for seed in (1, 2, 3)], "healthy": [*map(noise, (4, 5, 6))]}
    model = train(data, READING, options=TrainOptions(frame=1024)).model
    new = {"worn": [noise(7, 3)[:2048]], "healthy": [noise(8)]}
    scores = evaluate(model, new, READING, hop=64)
    assert scores.distinct_frames == {"healthy": 16, "worn": 2}
    assert evaluation_report(scores).verdict.status == "Not yet proven"
