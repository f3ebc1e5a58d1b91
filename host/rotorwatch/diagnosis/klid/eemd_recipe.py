"""`--method eemd-klid`: KDE-KLID to the letter of its paper. It runs on the host only."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.bindings.native import Floats
from rotorwatch.bindings.table import Section
from rotorwatch.diagnosis.discriminant.guard import guarded
from rotorwatch.diagnosis.klid.exact import ExactKlid
from rotorwatch.diagnosis.klid.selection import best_columns, effectiveness, shares
from rotorwatch.diagnosis.recipe import Examples, Fitted, Integers, Recipe, Setting
from rotorwatch.features.eemd_features import EemdFeatureSet

KEPT_FEATURES = 10  # the paper's m
MAX_CLASS_ROWS = 256  # the densities' grid resolves the bandwidth of this many
MAX_ROWS = 896  # of all classes: 35 KB of a table's 48, which leaves room for a guard


@dataclass(frozen=True)
class EemdKlidRecipe:
    features: EemdFeatureSet
    name: str = "eemd-klid"

    def fit(self, examples: Examples) -> Fitted:
        columns, klid = fit_paper_method(examples.features, examples.labels)
        return Fitted(columns.tolist(), {Section.HOST_KLID: klid.section()}, klid.weights.tolist())


def recipe(setting: Setting) -> Recipe:
    return guarded(EemdKlidRecipe(EemdFeatureSet.of_channels(setting.channels)), setting)


def fit_paper_method(features: Floats, labels: ArrayLike) -> tuple[Integers, ExactKlid]:
    """The ten most effective columns, and the classifier on them, with its classes sorted."""
    scores = effectiveness(features, labels)
    columns = best_columns(scores, KEPT_FEATURES)
    classes = np.unique(labels)
    most = min(MAX_CLASS_ROWS, MAX_ROWS // len(classes))
    members = tuple(_thinned(features[labels == label][:, columns], most) for label in classes)
    return columns, ExactKlid(shares(scores[columns]).astype(np.float32), members)


def _thinned(rows: Floats, most: int) -> Floats:
    """Each feature has its own density, so quantiles of each can stand in for too many rows."""
    if len(rows) <= most:
        return rows
    return np.quantile(rows, np.linspace(0, 1, most), axis=0).astype(np.float32)
