"""The default classifier as a scikit-learn estimator."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from rotorwatch.bindings.discriminant import Discriminant, Doubles, signal_costs, verdicts
from rotorwatch.bindings.table import MAX_CLASSES
from rotorwatch.diagnosis.discriminant.clusters import healthy_mask
from rotorwatch.diagnosis.discriminant.fitting import (
    SHRINKAGE,
    TIE_NATS,
    Problem,
    fit_discriminant,
    importance,
)
from rotorwatch.diagnosis.table_check import check_table, checked_rows
from rotorwatch.errors import InputError

FURTHEST = 1e30  # a standardised value beyond this would not survive float32


class DiscriminantClassifier(ClassifierMixin, BaseEstimator):
    """A shrunk linear discriminant that can tell when a sample is like no class.

    Every class counts alike, however many samples it has. The node's C code makes the decisions.

    Args:
        shrinkage: How far the covariance is drawn towards its diagonal, from 0 to 1.
        healthy: The labels that are no fault. They are given only to samples very like them.
            By default their words tell, as they do in `train`.

    Attributes:
        classes_: The labels.
        feature_importances_: Each feature's share in what sets the classes apart.
    """

    def __init__(
        self, shrinkage: float = SHRINKAGE, healthy: Collection[Any] | None = None
    ) -> None:
        self.shrinkage = shrinkage
        self.healthy = healthy

    def fit(self, X: ArrayLike, y: ArrayLike, runs: ArrayLike | None = None) -> Self:
        """`runs` says which recording each sample is from. Without it, each class is one."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        if not 0 <= self.shrinkage <= 1:
            raise InputError(f"shrinkage must be from 0 to 1, not {self.shrinkage}")
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) > MAX_CLASSES:
            raise InputError(f"there can be {MAX_CLASSES} classes, not {len(self.classes_)}")
        healthy = healthy_mask(self.classes_, self.healthy)
        run_of = numbers if runs is None else column_or_1d(runs)
        if len(run_of) != len(rows):
            raise InputError(f"{len(rows)} samples need as many runs, not {len(run_of)}")

        model = fit_discriminant(
            Problem(rows, numbers, run_of, healthy, rows[:, :0]), self.shrinkage
        )
        self.feature_importances_ = importance(model)
        # Standardising in float64 first lets features of any size through the float32 core.
        self._centres, self._scales = model.centres, model.scales
        count = len(model.centres)
        self._model = replace(model, centres=np.zeros(count), scales=np.ones(count))
        self._section = self._model.section()
        sample = self._scaled(rows[checked_rows(len(rows))])
        closest, _ = verdicts(self._section, len(self.classes_), sample)
        check_table(closest, self._model.costs(sample) / TIE_NATS)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The closest class, however unfamiliar the sample. See `is_familiar`."""
        closest = self._scores(X).argmax(axis=1)
        return self.classes_[closest]

    def decision_function(self, X: ArrayLike) -> Doubles:
        """Each class's log-likelihood, less a constant; of two classes, the second's lead."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """With equal priors, and supposing that the sample is of one of the classes."""
        return softmax(self._scores(X), axis=1)

    def strangeness(self, X: ArrayLike) -> NDArray[np.float32]:
        """The novelty score: each sample's distance from its closest class, over its limit."""
        rows = self._standardised(X)
        return verdicts(self._section, len(self.classes_), rows)[1]

    def is_familiar(self, X: ArrayLike) -> NDArray[np.bool_]:
        """False where a sample is unlike even its closest class."""
        return self.strangeness(X) <= 1

    def table_sections(self, centre: Doubles, gain: Doubles) -> dict[int, bytes]:
        """Its part of a table, for inputs x of which it was fitted on (x - centre) * gain."""
        return self.discriminant(centre, gain).sections()

    def discriminant(self, centre: Doubles, gain: Doubles) -> Discriminant:
        """What `table_sections` holds."""
        centres, scales = centre + self._centres / gain, self._scales * gain
        return replace(self._model, centres=centres, scales=scales)

    def float_costs(self, X: ArrayLike) -> Doubles:
        """What `check_table` holds that table against."""
        return self._model.costs(self._standardised(X)) / TIE_NATS

    def _scores(self, X: ArrayLike) -> Doubles:
        rows = self._standardised(X)
        return -signal_costs(self._section, len(self.classes_), rows).astype(np.float64)

    def _standardised(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self)
        return self._scaled(validate_data(self, X, reset=False, dtype=np.float64))

    def _scaled(self, rows: Doubles) -> Doubles:
        return np.clip((rows - self._centres) * self._scales, -FURTHEST, FURTHEST)
