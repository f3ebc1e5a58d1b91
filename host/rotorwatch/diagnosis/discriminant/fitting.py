"""Fitting the default classifier: shrunk linear discriminants, and the clusters of each class.

The scatter within a class includes how its recordings differ, so the discriminant learns to look
past whatever speed and load do to the features. It includes a third of a decibel of gain too. A
feature whose class means differ by little more than chance is muted.

Unbalance raises one band of a hundred, which a distance over all of them hardly shows. So where a
healthy limit has room to spare, the bands up to the shaft's speed count for more in distances.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.discriminant import MAX_POSITION, MAX_WEIGHT, Discriminant, Doubles, Linear
from rotorwatch.diagnosis.discriminant.clusters import Reach, find_clusters, group_means
from rotorwatch.diagnosis.discriminant.spans import speed_spans
from rotorwatch.diagnosis.recipe import Integers

SHRINKAGE = 0.15  # the public rigs score alike from 0.05 to 0.3
SHIFT = 2.3  # what a change of load does to a CWRU bearing, in frames of 4096 samples
# The shaft's bands take up a healthy limit's spare room, but none more than this share of it.
# One alone then fills it at three deviations.
SHAFT_BAND_ROOM = 1 / 9
MAX_CLUSTERS = 96  # with nine classes of one channel, a table of 16 KB
STEPS_PER_DEVIATION = 2  # rounding a position then adds 2% to a feature's variance
# On another bearing the signal's discriminant is sure and wrong. This much, as a log-likelihood,
# lets a clear bearing line overrule it; the public rigs score alike from 10 to 20.
MOST_DOUBT = 15.0
CLEAR_RATIO = 80.0  # an F ratio that doubles a feature's shrinkage; the rigs score alike from 20
MOST_SURPRISE = 3.0  # frames at a load between two trained ones stay under 2.3
LEAST_VARIANCE = 1e-6  # in steps squared: keeps a constant feature from dividing by 0
LEAST_LIMIT = 1.0  # in steps: more than rounding can move a position
ROUNDING_NATS = 0.1  # what a table's int16 weights and float32 sums may do to a log-likelihood
TIE_NATS = 5 * ROUNDING_NATS  # rounding may swap two classes that are closer than this


@dataclass(frozen=True)
class Problem:
    """Labelled rows, and what is known of them."""

    signal: Doubles
    labels: Integers
    """Every number from 0 to the largest occurs."""
    runs: Integers
    """Rows of one run were recorded together."""
    healthy: NDArray[np.bool_]
    """For each class."""
    lines: Doubles
    """The bearing lines of each row, which are all 0 where they were not measured."""
    drift: Doubles | float = 0.0
    """A change of the signal's features that says nothing of the class, at its likely size."""
    resolution: Doubles | float = 0.0
    """A change of any one of those features that is too small to make a row unfamiliar."""
    shift: float = SHIFT
    """How far conditions that were not recorded may move a cluster, in deviations within one."""
    shaft_hz: Doubles | float = 0.0
    """The speed of each row, or 0 where it is not known."""
    shaft_shares: Doubles | float = 0.0
    """Each feature's share of the frequencies up to the shaft's speed."""


def fit_discriminant(
    problem: Problem, shrinkage: float = SHRINKAGE, max_clusters: int = MAX_CLUSTERS
) -> Discriminant:
    signal, labels, lines = problem.signal, problem.labels, problem.lines
    clusters = find_clusters(signal, labels, problem.runs, max_clusters)
    centres = (clusters.means.min(axis=0) + clusters.means.max(axis=0)) / 2
    widest = np.abs(clusters.means - centres).max(axis=0)
    least = np.where(np.ptp(signal, axis=0) > 0, widest * STEPS_PER_DEVIATION / MAX_POSITION, 1.0)
    deviations = np.maximum(_widened(clusters.deviations, problem.resolution), least)
    reach = Reach(clusters, deviations, problem.healthy, problem.shift)
    if reach.healthy_room > 0 and (heaviest := np.max(problem.shaft_shares)):
        added = reach.healthy_room * min(1, SHAFT_BAND_ROOM / heaviest)
        weights = 1 + added * len(deviations) * problem.shaft_shares
        deviations = np.maximum(deviations / np.sqrt(weights), least)
        reach = reach.reweighed(deviations, added)
    scales = STEPS_PER_DEVIATION / deviations
    spans = speed_spans(reach, np.broadcast_to(problem.shaft_hz, len(labels)), problem.healthy)

    standardised = (signal - centres) * scales
    doubts = _doubts(standardised, labels, clusters.deviations * scales)
    by_signal = _linear(standardised, labels, shrinkage, problem.drift * scales, doubts)
    classes = len(problem.healthy)
    by_lines = Linear(np.zeros((0, classes)), np.zeros(classes), np.zeros((classes, 0)))
    if lines.size:
        measured = lines.any(axis=1)
        by_lines = _linear(lines[measured], labels[measured], shrinkage)
    return Discriminant(
        centres=np.concatenate([centres, np.zeros(lines.shape[1])]),
        scales=np.concatenate([scales, np.ones(lines.shape[1])]),
        signal=by_signal,
        lines=by_lines,
        most_doubt=MOST_DOUBT,
        most_surprise=MOST_SURPRISE,
        leads=_leads(by_signal),
        cluster_labels=clusters.labels,
        cluster_limits=np.maximum(STEPS_PER_DEVIATION * reach.limits, LEAST_LIMIT),
        positions=(clusters.means - centres) * scales,
        spans=tuple(s._replace(widening=STEPS_PER_DEVIATION**2 * s.widening) for s in spans),
    )


def importance(model: Discriminant) -> Doubles:
    """The share of each feature in what sets the classes apart.

    The signal counts for no more than `most_doubt` against the lines, as it does in a verdict.
    """
    signal, lines = (
        np.abs(part.weights * (part.means - part.means.mean(axis=0)).T).sum(axis=1)
        for part in (model.signal, model.lines)
    )
    if len(lines):
        by_signal, by_lines = (_leads(part) for part in (model.signal, model.lines))
        signal *= np.minimum(by_signal, model.most_doubt).sum() / (signal.sum() or 1)
        lines *= by_lines.sum() / (lines.sum() or 1)
    parts = np.concatenate([signal, lines])
    return parts / (parts.sum() or 1)


def _leads(part: Linear) -> Doubles:
    """(classes, classes): how far a usual row of each class is ahead of each other class."""
    usual = part.means @ part.weights + part.biases
    return usual.diagonal()[:, None] - usual


def _widened(deviations: Doubles, resolution: Doubles | float) -> Doubles:
    """Deviations in which a very steady feature does not outweigh all the others.

    They are scaled so that a row's usual distance from its cluster is still 1.
    """
    widened = np.hypot(deviations, resolution)
    varies = deviations > 0
    ratios = deviations[varies] / widened[varies]
    return widened * np.sqrt(np.mean(ratios**2)) if varies.any() else widened


def _doubts(rows: Doubles, labels: Integers, deviations: Doubles) -> Doubles:
    """A variance for each feature that mutes it if chance could have set its means apart.

    With few rows, a hundred such features would drown the one that tells the classes apart.
    """
    means, sizes = group_means(rows, labels), np.bincount(labels)
    between = means.var(axis=0) * len(sizes) / max(len(sizes) - 1, 1)
    by_chance = deviations**2 * np.mean(1 / sizes)
    return (deviations * CLEAR_RATIO * by_chance / (between + LEAST_VARIANCE)) ** 2


def _linear(
    rows: Doubles,
    labels: Integers,
    shrinkage: float,
    drift: Doubles | float = 0.0,
    doubts: Doubles | float = 0.0,
) -> Linear:
    """Gaussian classes with one covariance. Every class counts alike, however large."""
    means, sizes = group_means(rows, labels), np.bincount(labels)
    scatter = (rows - means[labels]) / np.sqrt(np.maximum(sizes - 1, 1) * len(sizes))[labels, None]
    within = scatter.T @ scatter
    covariance = (1 - shrinkage) * within + np.outer(drift, drift)
    covariance += np.diag(shrinkage * (np.diag(within) + doubts) + LEAST_VARIANCE)
    middle = means.mean(axis=0)
    offsets = (means - middle).T
    weights = np.linalg.solve(covariance, offsets)
    # A table's weights share one gain. A nearly noiseless feature would take all of its range and
    # round the others to 0, so it gets the variance at which its weight is just bearable.
    # It then cannot tell apart classes that differ by under a few thousandths of its range.
    heaviest = _heaviest_weight(np.diag(within), means)
    if np.abs(weights).max() > heaviest:
        covariance += np.diag(np.abs(offsets).max(axis=1) / heaviest)
        weights = np.linalg.solve(covariance, offsets)
    return Linear(weights, -0.5 * ((means + middle).T * weights).sum(axis=0), means)


def _heaviest_weight(variances: Doubles, means: Doubles) -> float:
    """The largest weight at which a table's scores are still within ROUNDING_NATS."""
    of_weights = np.sqrt(variances.sum() / 12) / MAX_WEIGHT
    of_sums = np.finfo(np.float32).eps * np.abs(means).max(axis=0).sum()
    return float(ROUNDING_NATS / (np.hypot(of_weights, of_sums) or np.finfo(float).eps))
