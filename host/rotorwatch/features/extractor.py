"""Feature extraction as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from rotorwatch.bindings.native import Floats
from rotorwatch.bindings.table import MAX_CLASSES
from rotorwatch.errors import InputError
from rotorwatch.features.feature_set import (
    FeatureSet,
    named_features,
    profile_features,
    standard_features,
    statistics_features,
)
from rotorwatch.features.packets import DEFAULT_LEVEL, DEFAULT_WAVELET
from rotorwatch.parameters import require_positive
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import knows_a_bearing, train_bytes

SAMPLE_FRAMES = 100
GUARD_FRAMES = 300  # of each class


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Turn frames into rows of features, with the C code that a node runs.

    X is (frames, channels, length), as `frames_of` gives it, or (frames, length) for one channel.

    Args:
        rate_hz: The frames' sample rate.
        features: "profile", "standard" or "statistics"; names such as "log_kurtosis", which are
            taken of every channel; or a `FeatureSet`.
        wavelet, level: Of the wavelet packets, unless `features` is a `FeatureSet`.
        machine: Its speed and bearing, which the bearing lines need. They join "profile".

    Attributes:
        feature_set_: The columns.
        frame_shape_: The channels and the length of a frame.
        sample_: The rows of some training frames, on which `model_from` checks its table.
        taught_: The labels, the rows and the profile set of up to 300 frames of each class, from
            which `model_from` learns what is healthy. None if `fit` had no labels.
    """

    def __init__(
        self,
        rate_hz: float,
        features: str | Sequence[str] | FeatureSet = "profile",
        *,
        wavelet: str = DEFAULT_WAVELET,
        level: int = DEFAULT_LEVEL,
        machine: Machine | None = None,
    ) -> None:
        self.rate_hz = rate_hz
        self.features = features
        self.wavelet = wavelet
        self.level = level
        self.machine = machine

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        require_positive("rate_hz", self.rate_hz)
        frames, machine = _frames(X), self.machine or Machine()
        chosen = self._choose(frames.shape[1], knows_a_bearing(machine))
        if chosen.line_columns and not (knows_a_bearing(machine) and machine.shaft_hz):
            raise InputError("the bearing lines need a machine with a bearing and one rpm")
        self.feature_set_, self.frame_shape_ = chosen, frames.shape[1:]
        rows = self._compute(frames[:: -(-len(frames) // SAMPLE_FRAMES)])
        self.sample_ = rows[np.isfinite(rows).all(axis=1)]
        self.taught_ = None
        if np.shape(y) == (len(frames),) and len(classes := np.unique(y)) <= MAX_CLASSES:
            labels = np.asarray(y)
            members = (np.flatnonzero(labels == label) for label in classes)
            some = np.concatenate([own[:: -(-len(own) // GUARD_FRAMES)] for own in members])
            profile = profile_features(frames.shape[1]).compute(frames[some], self.rate_hz)
            sound = some[np.isfinite(profile).all(axis=1)]
            self.taught_ = (
                labels[sound],
                self._compute(frames[sound]),
                profile[np.isin(some, sound)],
            )
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """(frames, features), all finite."""
        check_is_fitted(self)
        frames = _frames(X)
        if frames.shape[1:] != self.frame_shape_:
            raise InputError(
                f"it was fitted on frames of (channels, length) {self.frame_shape_}, and the "
                f"features of {frames.shape[1:]} cannot be compared with theirs"
            )
        rows = self._compute(frames)
        if len(faulty := np.flatnonzero(np.isnan(rows[:, 0]))):
            raise InputError(
                f"{len(faulty)} frame(s), first that at index {faulty[0]}, have a channel that is "
                "constant or not finite: leave them out"
            )
        return rows

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Such as "ch1.log_kurtosis"."""
        check_is_fitted(self)
        return np.array(self.feature_set_.names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _choose(self, channels: int, lines: bool) -> FeatureSet:
        match self.features:
            case FeatureSet():
                return self.features
            case "profile":
                return profile_features(channels, lines)
            case "standard":
                return standard_features(channels, self.wavelet, self.level)
            case "statistics":
                return statistics_features(channels)
            case str():
                raise InputError(
                    'features must be "profile", "standard", "statistics" or a list of names, '
                    f"not {self.features!r}"
                )
        return named_features(self.features, channels, self.wavelet, self.level)

    def _compute(self, frames: NDArray[Any]) -> Floats:
        machine = self.machine or Machine()
        known = (self.rate_hz, machine.shaft_hz, machine.fields()["orders"])
        return self.feature_set_.compute(frames, *known, train=train_bytes(machine))


def _frames(X: ArrayLike) -> NDArray[Any]:
    frames = check_array(X, allow_nd=True, ensure_2d=False, ensure_all_finite=False)
    if frames.ndim not in (2, 3) or frames.shape[-1] < frames.shape[-2] * (frames.ndim == 3):
        raise InputError(
            f"X must be (frames, channels, length) or (frames, length), not {frames.shape}: "
            "frames_of cuts samples into frames"
        )
    return frames[:, None] if frames.ndim == 2 else frames
