"""From a fitted scikit-learn pipeline to a model that a node runs."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from rotorwatch.bindings.discriminant import Doubles, fixed_bytes, input_bytes
from rotorwatch.bindings.kernel_pca import kernel_pca_section
from rotorwatch.bindings.pipeline import classify_features
from rotorwatch.bindings.table import MAX_FRAME, MIN_FRAME, Section, labels_section
from rotorwatch.diagnosis.chmm_classifier import CoupledHMMClassifier
from rotorwatch.diagnosis.discriminant.classifier import DiscriminantClassifier
from rotorwatch.diagnosis.discriminant.clusters import healthy_mask
from rotorwatch.diagnosis.discriminant.fitting import MAX_CLUSTERS, Problem, fit_discriminant
from rotorwatch.diagnosis.discriminant.guard import fitting_beside, with_guard
from rotorwatch.diagnosis.discriminant.recipe import RESOLUTION, SECTION_BYTES, DiscriminantRecipe
from rotorwatch.diagnosis.kernel_pca import WaveletKernelPCA
from rotorwatch.diagnosis.klid.classifier import KDEKLIDClassifier
from rotorwatch.diagnosis.labelled import check_labels
from rotorwatch.diagnosis.node_fit import node_obstacles
from rotorwatch.diagnosis.recipe import Examples
from rotorwatch.diagnosis.table_check import check_table
from rotorwatch.errors import InputError
from rotorwatch.features import profile_features
from rotorwatch.features.extractor import FeatureExtractor
from rotorwatch.models import Model, build_model
from rotorwatch.physics import Machine
from rotorwatch.recordings import SignalSpec
from rotorwatch.recordings.units import canonical_unit

log = logging.getLogger(__name__)

_METHODS = {
    DiscriminantClassifier: "discriminant",
    KDEKLIDClassifier: "klid",
    CoupledHMMClassifier: "chmm",
}
_SCALERS = (StandardScaler, RobustScaler, MinMaxScaler, MaxAbsScaler)
_SHAPE = (
    "a node runs a FeatureExtractor, then any selectors and scalers, then perhaps a "
    "WaveletKernelPCA and more scalers, then one of rotorwatch's three classifiers"
)


def model_from(pipeline: Pipeline, *, unit: str | None, channels: Sequence[str] = ()) -> Model:
    """The model that decides as this fitted pipeline does, for `diagnose`, `save` or a node.

    But it calls a frame `unknown` rather than healthy if the whole spectrum is unlike health's.

    Args:
        unit: Of the frames that it was fitted on, such as "g"; None if that is not known.
        channels: Their names. "X", "Y" and "Z" pick a node's axes.
    """
    steps = list(_steps(pipeline))
    if not steps or type(steps[0]) is not FeatureExtractor or type(steps[-1]) not in _METHODS:
        raise InputError(f"this is no pipeline that a node can run: {_SHAPE}")
    extractor, *middle, classifier = steps
    check_is_fitted(classifier)
    count, length = extractor.frame_shape_
    if not MIN_FRAME <= length <= MAX_FRAME:
        raise InputError(f"a model's frame is {MIN_FRAME} to {MAX_FRAME} samples, not {length}")
    names = tuple(channels) or tuple(str(number + 1) for number in range(count))
    if len(names) != count:
        raise InputError(f"the frames have {count} channel(s), so give as many names")
    labels = tuple(map(str, classifier.classes_))
    check_labels(labels)

    folded = _Folded(extractor)
    with warnings.catch_warnings():  # steps that were fitted on DataFrames get arrays here
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        for step in middle:
            folded.add(step)
        costs = classifier.float_costs(folded.rows)
    features = extractor.feature_set_.take(folded.columns)
    sections = {**folded.sections, **classifier.table_sections(folded.centre, folded.gain)}
    healthy = healthy_mask(classifier.classes_, getattr(classifier, "healthy", None)).tolist()
    if any(healthy):
        more, sections = _guard(extractor, folded, classifier, sections, tuple(healthy))
        features = replace(features, features=features.features + more)
    sections = {
        Section.FEATURES: features.section(),
        Section.LABELS: labels_section(labels),
        **sections,
    }
    model = build_model(
        SignalSpec(float(extractor.rate_hz), canonical_unit(unit), (), names),
        extractor.machine,
        sections,
        {"method": _METHODS[type(classifier)], "features": features.names},
        length,
        healthy,
    )
    sample = extractor.sample_[:, folded.columns]
    sample = np.pad(sample, ((0, 0), (0, len(features) - sample.shape[1])))  # no class needs these
    verdicts = classify_features(model.table, sample, np.arange(len(sample)))
    check_table(verdicts["closest"], costs)
    for obstacle in node_obstacles(model):
        log.warning("%s", obstacle)
    return model


def _guard(
    extractor: FeatureExtractor,
    folded: "_Folded",
    classifier: Any,
    sections: dict[int, bytes],
    healthy: tuple[bool, ...],
) -> tuple[tuple[tuple[int, int], ...], dict[int, bytes]]:
    """The features to add and the sections, so that a fault that the steps ignore still shows."""
    own = extractor.feature_set_.take(folded.columns)
    profile = profile_features(extractor.frame_shape_[0])
    is_linear = isinstance(classifier, DiscriminantClassifier)
    if is_linear and folded.sections:
        raise InputError(
            "after a WaveletKernelPCA, a DiscriminantClassifier cannot check that a frame is "
            "healthy: leave out the WaveletKernelPCA, or use another classifier"
        )
    if extractor.taught_ is None or set(extractor.taught_[0]) != set(classifier.classes_):
        raise InputError(
            "the FeatureExtractor was not fitted with the classifier's labels, so it cannot tell "
            "what is healthy: fit the pipeline as a whole"
        )
    labels, rows, profiles = extractor.taught_
    # Which frames were recorded together is not known, so alike ones form the clusters.
    numbers, runs = np.searchsorted(classifier.classes_, labels), np.arange(len(labels))
    guard = DiscriminantRecipe(profile, healthy, extractor.frame_shape_[1], extractor.rate_hz)
    shaft_hz = np.array([(extractor.machine or Machine()).shaft_hz])
    if is_linear:  # the core takes no guard beside it, but it can have inputs that weigh nothing
        more = np.flatnonzero([feature not in own.features for feature in profile.features])
        if len(more):
            more = more[fitting_beside(len(own), len(more))]
        added = tuple(profile.features[column] for column in more)
        both = np.hstack([rows[:, folded.columns], profiles[:, more]]).astype(np.float64)
        room = SECTION_BYTES - fixed_bytes(len(healthy), MAX_CLUSTERS)
        clusters = min(MAX_CLUSTERS, room // both.shape[1] - input_bytes(len(healthy)))
        shares = guard.shaft_shares(np.arange(len(profile)), shaft_hz)
        share_of = dict(zip(profile.features, shares, strict=True))
        inputs = own.features + added
        problem = Problem(
            both,
            numbers,
            runs,
            np.array(healthy),
            both[:, :0],
            resolution=RESOLUTION * np.array([each in share_of for each in inputs]),
            shift=guard.shift,
            shaft_shares=np.array([share_of.get(each, 0.0) for each in inputs]),
        )
        wider = fit_discriminant(problem, max_clusters=clusters)
        linear = classifier.discriminant(folded.centre, folded.gain)
        return added, linear.with_clusters_of(wider).sections()
    kept = fitting_beside(len(own), len(profile))
    guard = replace(guard, features=profile.take(kept))
    examples = Examples(profiles[:, kept], numbers, runs, runs, shaft_hz)
    columns, sections = with_guard(sections, len(own), guard, examples)
    return guard.features.take(columns).features, sections


def _steps(estimator: Any) -> Iterator[Any]:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif estimator not in (None, "passthrough"):
        yield estimator


class _Folded:
    """The steps before a classifier, as a table holds them.

    The next step takes (x - centre) * gain, where x are the `columns` or their projection.
    `rows` is what it takes for the extractor's sample.
    """

    def __init__(self, extractor: FeatureExtractor) -> None:
        self.rows = extractor.sample_
        self.columns = np.arange(len(extractor.feature_set_))
        self.sections: dict[int, bytes] = {}
        self.centre: Doubles = np.zeros(len(self.columns))
        self.gain: Doubles = np.ones(len(self.columns))

    def add(self, step: Any) -> None:
        if isinstance(step, SelectorMixin) and not self.sections:
            kept = step.get_support()
            self.columns = self.columns[kept]
            self.centre, self.gain = self.centre[kept], self.gain[kept]
        elif type(step) in _SCALERS:
            if getattr(step, "clip", False):
                raise InputError(
                    f"a node cannot run this {type(step).__name__}: give it clip=False"
                )
            centre, gain = _scaling(step)
            self.centre, self.gain = self.centre + centre / self.gain, self.gain * gain
        elif type(step) is WaveletKernelPCA and not self.sections:
            own = step.projection_
            axes = np.array(
                [self.centre + own.centre / self.gain, self.gain * own.gain], np.float32
            )
            moved = replace(own, centre=axes[0], gain=axes[1])
            self.sections[Section.KERNEL_PCA] = kernel_pca_section([moved])
            self.centre, self.gain = np.zeros(len(own.bias)), np.ones(len(own.bias))
        else:
            raise InputError(f"a node cannot run this {type(step).__name__}: {_SHAPE}")
        self.rows = np.asarray(step.transform(self.rows.copy()))


def _scaling(scaler: Any) -> tuple[Doubles, Doubles]:
    """The centre and the gain of a fitted scaler."""
    origin = np.zeros((1, scaler.n_features_in_))
    centre, one = (np.asarray(scaler.inverse_transform(origin + x))[0] for x in (0, 1))
    return centre, 1 / (one - centre)
