"""KDE-KLID to the letter of its paper, from the training values themselves.

Without a floor under the bandwidth, a class's divergence curve is too narrow and too steep for the
splines that a node reads. So a host-only table holds the values, and each sample is added to them.
A class with over 256 frames, or over an equal share of 896, is held as that many quantiles. A
sample is unfamiliar if it disturbs its closest class more than one would that stood six of that
class's standard deviations out in every feature.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotorwatch.bindings.discriminant import apply_guard
from rotorwatch.bindings.klid import Grid, Rule, exact_divergences
from rotorwatch.bindings.native import Floats, floats
from rotorwatch.bindings.pipeline import (
    DIAGNOSIS,
    SENSOR_FAULT,
    UNKNOWN,
    Diagnoses,
    classify_features,
)
from rotorwatch.bindings.table import Section, Table
from rotorwatch.errors import InputError

# Lengths here are in ranges of one class's values of one feature.
GRID_POINTS = 256  # at least one to a bandwidth, for classes of up to a few hundred values
PAPER_RULE = Rule(min_bandwidth=1e-3)  # only a class whose values are all equal gets down to this
FURTHEST = 1e4  # the core counts distances up to a million bandwidths
#: Such a class is given this share of the range of all classes.
LEAST_RANGE = 1e-4
#: The paper has no `unknown`. Here a sample is unfamiliar if it disturbs a class more than one
#: would that stood this many of the class's standard deviations out in every feature.
FAMILIAR_DEVIATIONS = 6.0


@dataclass(frozen=True)
class ExactKlid:
    """Each feature's weight, and for each class its training rows."""

    weights: Floats
    members: tuple[Floats, ...]

    def section(self) -> bytes:
        """The payload of a HOST_KLID section: rows in each class, the weights, then the rows."""
        counts = np.array([len(rows) for rows in self.members], "<u4")
        return counts.tobytes() + np.vstack([self.weights, *self.members]).astype("<f4").tobytes()

    @classmethod
    def from_section(cls, section: bytes, classes: int, inputs: int) -> "ExactKlid":
        words = np.frombuffer(section, "<u4", len(section) // 4)
        counts, values = words[:classes].astype(np.int64), words[classes:].view("<f4")
        whole = len(values) == (1 + counts.sum()) * inputs and counts.all()
        if not (whole and np.isfinite(values).all() and (values[:inputs] >= 0).all()):
            raise InputError("the model's training values are damaged: train it again")
        rows = values[inputs:].reshape(-1, inputs)
        return cls(values[:inputs], tuple(np.split(rows, np.cumsum(counts)[:-1])))

    def scores(self, features: ArrayLike) -> NDArray[np.float64]:
        """(samples, classes): the integrated KLID of finite rows. The smallest wins."""
        rows = floats(features, 2).astype(np.float64)
        return np.column_stack([self._integrated(member, rows) for member in self.members])

    def diagnose(self, rows: Floats) -> Diagnoses:
        """A diagnosis for each row, as the core's classifiers give them."""
        diagnoses = np.zeros(len(rows), DIAGNOSIS)
        diagnoses["label"] = diagnoses["closest"] = SENSOR_FAULT
        sound = np.isfinite(rows).all(axis=1)
        scores = self.scores(rows[sound])
        closest, best_two = scores.argmin(axis=1), np.sort(scores)[:, :2]
        novelty_scores = best_two[:, 0] / self.limits[closest]
        diagnoses["label"][sound] = np.where(novelty_scores <= 1, closest, UNKNOWN)
        diagnoses["closest"][sound] = closest
        diagnoses["strangeness"][sound] = novelty_scores
        diagnoses["margin"][sound] = best_two[:, -1] - best_two[:, 0]
        return diagnoses

    @cached_property
    def limits(self) -> NDArray[np.float64]:
        """For each class, the integrated KLID above which a sample is unfamiliar."""
        limits = []
        for member in self.members:
            values = member.astype(np.float64)
            deviation = np.maximum(values.std(axis=0), self._least_ranges)
            out = values.mean(axis=0) + np.outer([-1, 1], FAMILIAR_DEVIATIONS * deviation)
            limits.append(self._integrated(member, out).mean())
        return np.maximum(limits, np.finfo(np.float32).eps)

    @cached_property
    def _least_ranges(self) -> NDArray[np.float64]:
        overall = np.ptp(np.vstack(self.members).astype(np.float64), axis=0)
        return np.where(overall > 0, LEAST_RANGE * overall, 1.0)

    def _integrated(self, member: Floats, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        low, high = member.min(axis=0).astype(np.float64), member.max(axis=0).astype(np.float64)
        centre, span = (low + high) / 2, np.maximum(high - low, self._least_ranges)
        values = (member - centre) / span
        probes = np.clip((rows - centre) / span, -FURTHEST, FURTHEST)
        return self.weights @ np.array(list(map(_divergences, values.T, probes.T)))


def classify_rows(
    table: Table, rows: Floats, runs: ArrayLike, shaft_hz: ArrayLike = 0.0
) -> Diagnoses:
    """Diagnose rows of features with any classifier: here if it is host-only, else in the core."""
    if not table.host_only:
        return classify_features(table, rows, runs, shaft_hz)
    from rotorwatch.features.eemd_features import EemdFeatureSet

    sections, classes = table.sections(), len(table.labels)
    inputs = len(EemdFeatureSet.from_section(sections[Section.HOST_FEATURES]).eemd_columns)
    section = sections[Section.HOST_KLID]
    if inputs == rows.shape[1]:
        return ExactKlid.from_section(section, classes, inputs).diagnose(rows)
    counts = np.frombuffer(section, "<u4", min(classes, len(section) // 4))
    size = 4 * (classes + (1 + int(counts.sum())) * inputs)
    diagnoses = ExactKlid.from_section(section[:size], classes, inputs).diagnose(rows[:, :inputs])
    apply_guard(section[size:], rows[:, inputs:], diagnoses)
    return diagnoses


def _divergences(values: NDArray[np.float64], probes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Probes about equally far out share a grid, which leaves room for their kernels."""
    reaches = np.exp2(np.ceil(np.log2(np.maximum(np.abs(probes), 1))))
    divergences = np.empty(len(probes))
    for reach in np.unique(reaches):
        grid, chosen = Grid(-1.5 * reach, 1.5 * reach, GRID_POINTS), reaches == reach
        divergences[chosen] = exact_divergences(values, probes[chosen], grid, PAPER_RULE)
    return divergences
