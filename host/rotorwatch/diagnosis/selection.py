"""Feature selection by distance evaluation (Lei, He, Zi and Chen, 2008)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rotorwatch.errors import InputError

# A feature that is constant within every class would otherwise take all the weight.
MAX_EFFECTIVENESS = 1e3


def mean_distance(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each column, the mean |a - b| over pairs of different rows, in n log n."""
    n = len(values)
    if n < 2:
        return np.zeros(values.shape[1])
    # In sorted order, the gap after the kth value lies between k * (n - k) pairs.
    pairs_across = np.arange(1, n) * np.arange(n - 1, 0, -1.0)
    return pairs_across @ np.diff(np.sort(values, axis=0), axis=0) / (n * (n - 1) / 2)


def effectiveness(features: ArrayLike, labels: ArrayLike) -> NDArray[np.float64]:
    """Each feature's mean distance between class means, over its mean distance within classes."""
    rows, classes = np.asarray(features, np.float64), np.asarray(labels)
    members = [rows[classes == label] for label in np.unique(classes)]
    within = np.mean([mean_distance(member) for member in members], axis=0)
    between = mean_distance(np.array([member.mean(axis=0) for member in members]))
    spread = np.maximum(within, between / MAX_EFFECTIVENESS)
    varies = (spread > 0) & (np.ptp(rows, axis=0) > 0)
    return np.divide(between, spread, out=np.zeros_like(between), where=varies)


def shares(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """`scores` scaled to add up to 1; equal shares if all are 0."""
    total = scores.sum()
    return scores / total if total > 0 else np.full(len(scores), 1 / len(scores))


class DistanceSelector(SelectorMixin, BaseEstimator):
    """Keep the `k` features whose classes lie furthest apart for their spread.

    Attributes:
        scores_: Each feature's effectiveness factor.
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.k < 1:
            raise InputError(f"k must be at least 1, not {self.k}")
        rows, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.scores_ = effectiveness(rows, labels)
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        kept = np.zeros(len(self.scores_), bool)
        kept[np.argsort(-self.scores_, kind="stable")[: self.k]] = True
        return kept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
