"""Every saved model calls a frame healthy only if it is near a healthy cluster."""

import struct

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import rotorwatch as rw
from rotorwatch import InputError, Model, ReadOptions, TrainOptions, diagnose, train
from rotorwatch.bindings.table import Section, encode_table
from rotorwatch.models.export.parts import needed_parts

READING = ReadOptions(rate=12_000, unit="g")


def noise(seed, gain=1.0):
    return gain * np.random.default_rng(seed).standard_normal(24_000)


@pytest.fixture(scope="module", params=["klid", "chmm"])
def model(request):
    data = {"worn": [noise(seed, 3) for seed in (1, 2, 3)], "healthy": [*map(noise, (4, 5, 6))]}
    return train(data, READING, options=TrainOptions(request.param, 1024)).model


def share_healthy(model, samples):
    return np.mean([frame.label == "healthy" for frame in diagnose(model, samples, READING)])


def test_an_untaught_fault_is_not_healthy(model):
    hum = sum(np.sin(np.arange(24_000) * step) for step in np.geomspace(0.02, 0.3, 8))
    assert share_healthy(model, noise(7) + 0.5 * hum) == 0
    assert share_healthy(model, noise(7)) > 0.8


def test_the_guard_overrules_only_a_healthy_label(model):
    sections = model.table.sections()
    # The three clusters' positions end the section. Move them far away.
    inputs = model.table.c.classifier.guard.inputs
    size = 3 * inputs + -3 * inputs % 4
    sections[Section.GUARD] = sections[Section.GUARD][:-size] + b"\x7f" * size
    moved = Model.from_table(encode_table(sections))
    assert {f.label for f in diagnose(moved, noise(7), READING)} == {"unknown"}
    assert "worn" in {f.label for f in diagnose(moved, noise(8, 3), READING)}


def test_an_export_builds_the_guard_in(model):
    assert "discriminant" in needed_parts(model)


@pytest.mark.parametrize("first_input", [0, 1, 600, 2**32 - 1])
def test_a_damaged_guard_is_refused(model, first_input):
    sections = model.table.sections()
    guard = sections[Section.GUARD]
    sections[Section.GUARD] = guard[:4] + struct.pack("<I", first_input) + guard[8:]
    with pytest.raises(InputError):
        Model.from_table(encode_table(sections))


def reshaped(seed):
    """Noise as loud as a healthy machine's, with a fifth of its spectrum missing."""
    spectrum = np.fft.rfft(noise(seed))
    spectrum[4000:6400] /= 10
    samples = np.fft.irfft(spectrum)
    return samples / samples.std()


@pytest.mark.long
@pytest.mark.parametrize("method", ["eemd-klid", "chmm"])
def test_a_papers_method_is_guarded_too(method, tmp_path):
    data = {"worn": [noise(seed, 3) for seed in (1, 2, 3)], "healthy": [*map(noise, (4, 5, 6))]}
    train(data, READING, options=TrainOptions(method, 1024, paper=True)).model.save(tmp_path / "m")
    assert share_healthy(tmp_path / "m", reshaped(7)) == 0
    assert share_healthy(tmp_path / "m", noise(7)) > 0.8


@pytest.mark.parametrize(
    "classifier", [rw.DiscriminantClassifier(), rw.KDEKLIDClassifier(), rw.CoupledHMMClassifier(1)]
)
def test_a_saved_pipeline_sees_what_its_features_miss(classifier):
    X = rw.frames_of(np.hstack([noise(1), noise(2), noise(3, 3), noise(4, 3)])[None], 1000)
    y = np.repeat(["healthy", "worn"], 48)
    pipeline = make_pipeline(rw.FeatureExtractor(12_000, ["log_rms", "crest"]), classifier).fit(
        X, y
    )
    assert set(pipeline.predict(rw.frames_of(reshaped(7)[None], 1000))) == {"healthy"}
    model = rw.model_from(pipeline, unit="g")
    assert share_healthy(model, reshaped(7)) == 0
    assert share_healthy(model, noise(7)) > 0.8
    pipeline[0].fit(X)
    with pytest.raises(InputError, match="fit the pipeline as a whole"):
        rw.model_from(pipeline, unit="g")


def running(condition, seed, severity=1.0):
    return rw.SimulatedMachine(12_000, 1, 1500, condition, severity, seed).generate(8 * 4096)


@pytest.fixture(scope="module")
def taught():
    return {label: [running(label, s) for s in (1, 2, 3)] for label in ("healthy", "inner-race")}


def assert_tells_slight_unbalance(model):
    """It raises only the shaft's band."""
    assert share_healthy(model, running("unbalance", 9, severity=0.15)) == 0
    assert share_healthy(model, running("healthy", 9)) > 0.8


@pytest.mark.parametrize("rpm", [1500, None])
def test_slight_unbalance_shows_with_or_without_a_speed(taught, rpm):
    assert_tells_slight_unbalance(train(taught, READING, rw.Machine(rpm=rpm)).model)


@pytest.mark.parametrize("features", ["profile", "statistics"])
def test_slight_unbalance_shows_to_a_saved_pipeline(taught, features):
    X = np.concatenate([rw.frames_of(x, 4096) for own in taught.values() for x in own])
    pipeline = make_pipeline(rw.FeatureExtractor(12_000, features), rw.DiscriminantClassifier())
    pipeline.fit(X, np.repeat(list(taught), len(X) // 2))
    assert_tells_slight_unbalance(rw.model_from(pipeline, unit="g"))
