"""What is familiar: the clusters that each class's frames form, and how far each one reaches.

A class recorded at several loads or severities lies in several tight spots, with room between them
for faults that nobody recorded. So each recording is a cluster of its own. Distances are root mean
squares over the features, each in its deviations from frame to frame within a recording.

Every cluster reaches as far as nearly all of its class's own frames, and a fault's about as far as
a change of load moves a machine. A frame that leads the other classes by about as much as its class
usually does may lie further: twice the distance between the class's neighbouring clusters. A wrong
"healthy" is the costly mistake, so a healthy cluster stops short of halfway to the nearest fault.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from rotorwatch.bindings.discriminant import Doubles
from rotorwatch.diagnosis.recipe import Integers
from rotorwatch.errors import InputError
from rotorwatch.models.healthy import decided_by_name

MIN_CLUSTER_FRAMES = 3  # a cluster needs about this many for its spread to be known

# These were set on the public rigs together; docs/maintainers/accuracy.md has what they give.
OWN_QUANTILE, OWN_FACTOR = 0.9, 1.08  # a limit takes in nearly all of the class's own rows
SPACING_FACTOR = 2.0  # a far limit is this many times the distance between the class's clusters
HEALTHY_SHARE = 0.45  # a healthy cluster reaches no more than this share of the way to any fault
KEPT_ROOM = 0.5  # in squares: what reweighing leaves a healthy cluster for another load


@dataclass(frozen=True)
class Clusters:
    """Clusters of rows, each within one class."""

    labels: Integers
    means: Doubles
    of_rows: Integers
    residuals: Doubles
    """Each row less its cluster's mean, widened to what a new row of that cluster would show."""

    @property
    def alone(self) -> NDArray[np.bool_]:
        """The rows that are a whole cluster. Their residual of 0 says nothing of any spread."""
        return np.bincount(self.of_rows)[self.of_rows] == 1

    @property
    def deviations(self) -> Doubles:
        """Each feature's spread within a cluster. Every class counts alike, however large."""
        telling = ~self.alone | self.alone.all()
        row_labels = self.labels[self.of_rows[telling]]
        shares = 1 / np.bincount(row_labels)[row_labels]
        return np.sqrt(np.average(self.residuals[telling] ** 2, axis=0, weights=shares))


def healthy_mask(classes: NDArray[Any], healthy: Collection[Any] | None) -> NDArray[np.bool_]:
    """Which of an estimator's `classes` are among its `healthy` labels, or with None named so."""
    if healthy is None:
        return np.array(decided_by_name(list(map(str, classes)), "healthy=[...]"))
    named: list[Any] = [healthy] if np.isscalar(healthy) else list(healthy)
    mask = np.isin(classes, named)
    if mask.sum() != len(set(named)):
        raise InputError(f"healthy must be a list of labels of y, not {healthy!r}")
    return mask


def group_means(rows: Doubles, groups: Integers) -> Doubles:
    """The mean row of each group, where every number from 0 to the largest is a group."""
    counts = np.bincount(groups)
    sums = np.add.reduceat(rows[np.argsort(groups, kind="stable")], np.cumsum(counts) - counts)
    return sums / counts[:, None]


def find_clusters(rows: Doubles, labels: Integers, runs: Integers, most: int) -> Clusters:
    """A cluster for each run. If that makes more than `most`, alike runs of a class share one."""
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    own_runs = [np.unique(runs[member], return_inverse=True)[1] for member in members]
    spare = np.array([min(r.max(), max(len(r) // MIN_CLUSTER_FRAMES - 1, 0)) for r in own_runs])
    room = max(most - len(members), 0)
    counts = 1 + (spare if spare.sum() <= room else spare * room // spare.sum())
    of_rows, cluster_labels = np.empty(len(rows), np.intp), list[int]()
    for label, (member, run_of) in enumerate(zip(members, own_runs, strict=True)):
        cluster_of = _farthest_first(group_means(rows[member], run_of), counts[label])
        of_rows[member] = len(cluster_labels) + cluster_of[run_of]
        cluster_labels += [label] * (cluster_of.max() + 1)
    means, sizes = group_means(rows, of_rows), np.bincount(of_rows)[of_rows, None]
    residuals = (rows - means[of_rows]) * np.sqrt((sizes + 1) / np.maximum(sizes - 1, 1))
    return Clusters(np.array(cluster_labels), means, of_rows, residuals)


class Reach:
    """How far each cluster reaches, and the distances behind that. All are in `deviations`.

    Args:
        healthy: Marks the classes that are no fault.
        shift: How far conditions that were not recorded may move a cluster.

    Attributes:
        positions: Of each cluster.
        apart: The distance between each two, and infinity from one to itself.
        to_fault: From each to the nearest other that is a fault's.
        mean_variances: How far off each position is by chance, as a square.
        usual: For each class, the distance that nearly all of its rows stay within.
        limits: (clusters, 2): the limit and the far limit.
        needs: (clusters, 1): the limit that takes in nearly all of its class's rows.
        healthy_room: The least by which a healthy cluster's limit exceeds its need, in squares.
    """

    def __init__(
        self, clusters: Clusters, deviations: Doubles, healthy: NDArray[np.bool_], shift: float
    ) -> None:
        self.clusters, self.shift, self._healthy = clusters, shift, healthy
        self.positions = (clusters.means - clusters.means.mean(axis=0)) / deviations
        self.apart = cdist(self.positions, self.positions) / np.sqrt(len(deviations))
        np.fill_diagonal(self.apart, np.inf)
        self.to_fault = self.apart[:, ~healthy[clusters.labels]].min(axis=1, initial=np.inf)
        same_class = np.equal.outer(clusters.labels, clusters.labels)
        self._to_own_class = np.where(same_class, self.apart, np.inf).min(axis=1)

        own, row_labels = self._own_distances(deviations), clusters.labels[clusters.of_rows]
        of_classes = [own[row_labels == label] for label in range(len(healthy))]
        self.usual = np.array(list(map(_nearly_all, of_classes, healthy)))
        squares = np.array([np.mean(distances**2) for distances in of_classes])
        self.mean_variances = squares[clusters.labels] / (np.bincount(clusters.of_rows) + 1)
        self.needs = OWN_FACTOR * self.usual[clusters.labels, None]
        self.limits = np.maximum(self._limits(healthy), self.needs)
        rooms = self.limits**2 - self.needs**2
        self.healthy_room = float(min(rooms[healthy[clusters.labels], 0], default=0))

    def reweighed(self, deviations: Doubles, added: float) -> "Reach":
        """In finer deviations, which add so much to a usual row's squared distance.

        A fault's limits grow by no more than that. A healthy cluster keeps some of the room it had,
        since a few heavy features scatter the distances of its own rows.
        """
        new = Reach(self.clusters, deviations, self._healthy, np.sqrt(self.shift**2 + added))
        kept = np.minimum(self.limits**2 - self.needs**2, KEPT_ROOM)
        new.limits = np.where(
            self._healthy[self.clusters.labels, None],
            np.maximum(new.limits, np.sqrt(new.needs**2 + kept)),
            np.maximum(np.minimum(new.limits, np.sqrt(self.limits**2 + added)), new.needs),
        )
        return new

    def _own_distances(self, deviations: Doubles) -> Doubles:
        """For each row, how far a new one like it would lie from the nearest cluster."""
        clusters = self.clusters
        own = np.sqrt(np.mean((clusters.residuals / deviations) ** 2, axis=1))
        # A row that is alone shows how far from the other clusters a new recording can fall.
        neighbour = np.minimum(self._to_own_class, np.hypot(1, self.shift))
        own = np.where(clusters.alone, neighbour[clusters.of_rows], own)
        # Deviations that were measured on few rows make new rows seem further out.
        freedom = max(len(own) - len(self.positions), 3)
        return own * np.sqrt(freedom / (freedom - 2))

    def _limits(self, healthy: NDArray[np.bool_]) -> Doubles:
        limits = np.full((len(self.positions), 2), np.hypot(1, self.shift))
        for label, is_healthy in enumerate(healthy):
            alike = self.clusters.labels == label
            if alike.sum() > 1:
                spacing = np.median(self._to_own_class[alike])
                limits[alike, 1] = SPACING_FACTOR * np.hypot(1, spacing)
            if is_healthy:
                nearest = HEALTHY_SHARE * self.to_fault[alike, None]
                limits[alike] = np.minimum(limits[alike], nearest)
        return limits


def _nearly_all(distances: Doubles, healthy: bool) -> float:
    """A healthy class may get no other room, so its quantile is one that holds for new rows too:
    below the kth of n rows falls k / (n + 1) of them."""
    return float(np.quantile(distances, OWN_QUANTILE, method="weibull" if healthy else "linear"))


def _farthest_first(points: Doubles, count: int) -> Integers:
    """Each point's cluster, of at most `count`, by farthest-first traversal (Gonzalez, 1985).

    It keeps the widest cluster narrow, so a run unlike the others stays a cluster of its own.
    """
    if count >= len(points):
        return np.arange(len(points))
    spread = points.std(axis=0)
    scaled = (points - points.mean(axis=0)) / np.where(spread > 0, spread, 1)
    nearest, cluster_of = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    seed = int(np.argmin(np.linalg.norm(scaled, axis=1)))
    for cluster in range(count):
        (distances,) = cdist(scaled[[seed]], scaled)
        cluster_of[distances < nearest] = cluster
        nearest = np.minimum(nearest, distances)
        seed = int(np.argmax(nearest))
    return cluster_of
