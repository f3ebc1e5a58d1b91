"""Frames through a scikit-learn pipeline, and that pipeline as a model."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC

from rotorwatch import (
    CoupledHMM,
    CoupledHMMClassifier,
    DiscriminantClassifier,
    DistanceSelector,
    FeatureExtractor,
    InputError,
    KDEKLIDClassifier,
    Node,
    ReadOptions,
    SimulatedMachine,
    WaveletKernelPCA,
    diagnose,
    frames_of,
    load_model,
    machine_from,
    model_from,
    read,
    replay_recording,
)

RATE_HZ, FRAME = 12_000, 1024
CONDITIONS = ("healthy", "inner-race", "outer-race")
CLASSIFIERS = (DiscriminantClassifier, KDEKLIDClassifier, CoupledHMMClassifier)


def frames(seed):
    own = [
        frames_of(SimulatedMachine(RATE_HZ, 2, 1800, name, seed=seed).generate(30 * FRAME), FRAME)
        for name in CONDITIONS
    ]
    return np.concatenate(own), np.repeat(CONDITIONS, 30)


@pytest.fixture(scope="module")
def known():
    return frames(0)


@pytest.fixture(scope="module")
def new():
    return frames(1)


def test_columns_are_the_named_features_of_each_channel(known):
    X = known[0].astype(float)
    extractor = FeatureExtractor(RATE_HZ, ["rms", "peak"]).fit(X)
    assert list(extractor.get_feature_names_out()) == ["ch1.rms", "ch1.peak", "ch2.rms", "ch2.peak"]
    np.testing.assert_allclose(extractor.transform(X)[:, ::2], X.std(axis=2), 1e-4)
    one = clone(extractor).set_output(transform="pandas").fit_transform(X[:, 1])
    np.testing.assert_allclose(one["ch1.rms"], X[:, 1].std(axis=1), 1e-4)


def test_a_search_tunes_the_features_and_its_result_pickles(known, new):
    pipeline = make_pipeline(FeatureExtractor(RATE_HZ), DiscriminantClassifier())
    grid = {"featureextractor__features": [["mean"], "profile"]}
    search = pickle.loads(pickle.dumps(GridSearchCV(pipeline, grid, cv=2).fit(*known)))
    assert search.best_params_ == {"featureextractor__features": "profile"}
    assert search.score(*new) > 0.9


@pytest.mark.parametrize(
    ("features", "change", "cause"),
    [
        ("profile", lambda X: X[:, :, :512], "cannot be compared"),
        ("profile", lambda X: X[0, 0], "frames_of"),
        ("profile", lambda X: X.swapaxes(1, 2), "frames_of"),
        ("profile", lambda X: X * (np.arange(90) != 7)[:, None, None], "index 7"),
        ("rms", lambda X: X, "a list of names"),
        (["outer_race_line"], lambda X: X, "a bearing and one rpm"),
    ],
)
def test_frames_that_cannot_be_described_are_refused(known, features, change, cause):
    with pytest.raises(InputError, match=cause):
        FeatureExtractor(RATE_HZ, features).fit(known[0]).transform(change(known[0]))


@pytest.mark.parametrize(
    "steps",
    [
        [DiscriminantClassifier()],
        [StandardScaler(), SelectKBest(k=20), MinMaxScaler(), DiscriminantClassifier()],
        [make_pipeline(RobustScaler(), DistanceSelector(30)), "passthrough", KDEKLIDClassifier()],
        [DistanceSelector(5), KDEKLIDClassifier(exact=True)],
        [DistanceSelector(6), StandardScaler(), CoupledHMMClassifier(2, sequence_length=3)],
        [
            *(DistanceSelector(20), MinMaxScaler(), WaveletKernelPCA(4, n_landmarks=30)),
            *(StandardScaler(), KDEKLIDClassifier()),
        ],
    ],
)
def test_a_saved_pipeline_decides_alike_on_host_and_node(known, new, steps, tmp_path):
    extractor = FeatureExtractor(RATE_HZ, machine=machine_from(rpm=1800, bearing="6205"))
    pipeline = make_pipeline(extractor, *steps).fit(*known)
    model_from(pipeline, unit="g", channels=("X", "Y")).save(tmp_path / "m.rwm")
    model, X = load_model(tmp_path / "m.rwm"), new[0]
    recording = read(np.hstack(X), rate=RATE_HZ, unit="g")
    on_host = diagnose(model, recording).frames
    assert np.mean([frame.closest for frame in on_host] == pipeline.predict(X)) >= 0.98
    assert np.mean([frame.label for frame in on_host] == new[1]) > 0.8
    assert model.healthy == ("healthy",)
    with Node(f"sim://{tmp_path / 'node.flash'}") as node:
        node.push(model)
        assert [f.label for f in replay_recording(node, recording)] == [f.label for f in on_host]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_scaler_changes_no_novelty_score(known, new, classifier):
    scores = []
    for scaler in ("passthrough", StandardScaler()):
        extractor = FeatureExtractor(RATE_HZ, "statistics").set_output(transform="pandas")
        model = model_from(make_pipeline(extractor, scaler, classifier()).fit(*known), unit=None)
        found = diagnose(model, np.hstack(new[0]), ReadOptions(rate=RATE_HZ))
        scores.append(found.to_frame()["strangeness"])
    np.testing.assert_allclose(*scores, rtol=0.02, atol=0.005)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([SVC()], "no pipeline that a node can run"),
        ([PCA(3), DiscriminantClassifier()], "cannot run this PCA"),
        ([MinMaxScaler(clip=True), DiscriminantClassifier()], "cannot run this MinMaxScaler"),
        ([WaveletKernelPCA(4, n_landmarks=30), DiscriminantClassifier()], "cannot check that"),
    ],
)
def test_a_step_that_a_node_lacks_is_named(known, steps, cause):
    pipeline = make_pipeline(FeatureExtractor(RATE_HZ), *steps).fit(*known)
    with pytest.raises(InputError, match=cause):
        model_from(pipeline, unit="g")


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_table_that_strays_from_its_float_model_is_refused(known, classifier, monkeypatch):
    pipeline = make_pipeline(FeatureExtractor(RATE_HZ, "standard"), classifier()).fit(*known)
    maker = "discriminant" if classifier is DiscriminantClassifier else "table_sections"
    true = getattr(classifier, maker)
    monkeypatch.setattr(classifier, maker, lambda s, c, gain: true(s, c + 1, gain))
    with pytest.raises(InputError, match="decides otherwise"):
        model_from(pipeline, unit="g")


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_nearly_those_of_the_true_gaussians(classifier, classes):
    centres, y = 2 * np.eye(3)[:classes], np.repeat(np.arange(classes), 500)
    X, tested = (np.random.default_rng(seed).normal(centres[y]) for seed in (0, 1))
    likelihoods = np.exp(-((tested[:, None] - centres) ** 2).sum(axis=2) / 2)
    best = log_loss(y, likelihoods / likelihoods.sum(axis=1, keepdims=True))
    model = classifier().fit(X, y)
    probabilities, scores = model.predict_proba(tested), model.decision_function(tested)
    assert log_loss(y, probabilities) < best + 0.1
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(tested))
    chosen = scores > 0 if classes == 2 else scores.argmax(axis=1)
    np.testing.assert_array_equal(chosen, model.predict(tested))


def test_a_coupled_hmm_predicts_each_chains_states():
    states = np.column_stack([np.arange(200) // 20 % 2, np.arange(200) // 50 % 2])
    X = np.random.default_rng(0).normal(states, 0.1)
    found = CoupledHMM(2).fit(X).predict(X, lengths=[120, 80])
    np.testing.assert_array_equal(found ^ found[0], states)
