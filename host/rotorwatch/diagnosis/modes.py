"""What is familiar: the ways in which each class was seen to run, and how far each one reaches.

A class recorded at several loads or severities is several tight clusters, with room between them
for faults that nobody recorded. So each recording is a mode of its own. Distances are root mean
squares over the features, each in its deviations from frame to frame within a recording.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.discriminant import Doubles
from rotorwatch.diagnosis.recipe import Integers

MODE_FRAMES = 3  # a mode needs about this many for its spread to be known

# The origin of these four is in docs/accuracy.md: they were set on the public rigs together.
OWN_FACTOR = 1.25  # a limit always takes in this many times the class's median distance
LEAST_REACH = 2.4  # a change of load moves a machine about this far
SPACING_FACTOR = 1.4  # or this many times as far as the class's recordings lie from each other
HEALTHY_SHARE = 0.45  # but a healthy mode reaches only this share of the way to any fault


@dataclass(frozen=True)
class Modes:
    """Clusters of rows, each within one class."""

    labels: Integers
    means: Doubles
    of_rows: Integers
    residuals: Doubles
    """Each row less its mode's mean, widened to what a new row of that mode would show."""

    @property
    def deviations(self) -> Doubles:
        """Each feature's spread within a mode. Every class counts alike, however large."""
        row_labels = self.labels[self.of_rows]
        shares = 1 / np.bincount(row_labels)[row_labels]
        return np.sqrt(np.average(self.residuals**2, axis=0, weights=shares))


def group_means(rows: Doubles, groups: Integers) -> Doubles:
    """The mean row of each group, where every number from 0 to the largest is a group."""
    counts = np.bincount(groups)
    sums = np.add.reduceat(rows[np.argsort(groups, kind="stable")], np.cumsum(counts) - counts)
    return sums / counts[:, None]


def find_modes(rows: Doubles, labels: Integers, runs: Integers, most: int) -> Modes:
    """A mode for each run; or if that makes more than `most`, for each cluster of alike runs."""
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    own_runs = [np.unique(runs[member], return_inverse=True)[1] for member in members]
    spare = np.array([min(r.max(), max(len(r) // MODE_FRAMES - 1, 0)) for r in own_runs])
    room = max(most - len(members), 0)
    counts = 1 + (spare if spare.sum() <= room else spare * room // spare.sum())
    of_rows, mode_labels = np.empty(len(rows), np.intp), list[int]()
    for label, (member, run_of) in enumerate(zip(members, own_runs, strict=True)):
        cluster_of = _clusters(group_means(rows[member], run_of), counts[label])
        of_rows[member] = len(mode_labels) + cluster_of[run_of]
        mode_labels += [label] * (cluster_of.max() + 1)
    means, sizes = group_means(rows, of_rows), np.bincount(of_rows)[of_rows, None]
    residuals = (rows - means[of_rows]) * np.sqrt((sizes + 1) / np.maximum(sizes - 1, 1))
    return Modes(np.array(mode_labels), means, of_rows, residuals)


def mode_limits(modes: Modes, deviations: Doubles, healthy: NDArray[np.bool_]) -> Doubles:
    """How far each mode reaches, in `deviations`. `healthy` marks the classes that are no fault."""
    positions = (modes.means - modes.means.mean(axis=0)) / deviations
    own = np.sqrt(np.mean((modes.residuals / deviations) ** 2, axis=1))
    apart = np.sqrt(_squared_distances(positions, positions) / positions.shape[1])
    np.fill_diagonal(apart, np.inf)
    # Deviations that were measured on few rows make new rows seem further out.
    freedom = max(len(own) - len(positions), 3)
    caution = np.sqrt(freedom / (freedom - 2))

    limits = np.empty(len(positions))
    for label, is_healthy in enumerate(healthy):
        alike = modes.labels == label
        typical = np.median(own[alike[modes.of_rows]]) * caution
        reach = np.full(alike.sum(), LEAST_REACH)
        if alike.sum() > 1:
            spacing = np.hypot(typical, np.median(apart[alike][:, alike].min(axis=1)))
            reach = np.maximum(reach, SPACING_FACTOR * spacing)
        if is_healthy:
            to_fault = apart[alike][:, ~healthy[modes.labels]].min(axis=1, initial=np.inf)
            reach = np.minimum(reach, HEALTHY_SHARE * to_fault)
        limits[alike] = np.maximum(reach, OWN_FACTOR * typical)
    return limits


def _squared_distances(a: Doubles, b: Doubles) -> Doubles:
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


def _clusters(points: Doubles, count: int) -> Integers:
    """Each point's cluster, of at most `count` that gather round the points furthest apart."""
    if count >= len(points):
        return np.arange(len(points))
    spread = points.std(axis=0)
    scaled = (points - points.mean(axis=0)) / np.where(spread > 0, spread, 1)
    nearest, cluster_of = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    seed = int(np.argmin((scaled**2).sum(axis=1)))
    for cluster in range(count):
        distances = ((scaled - scaled[seed]) ** 2).sum(axis=1)
        cluster_of[distances < nearest] = cluster
        nearest = np.minimum(nearest, distances)
        seed = int(np.argmax(nearest))
    return cluster_of
