"""Whether `unknown` and the printed score can be trusted. Every result is a share of frames."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.diagnosis.running import diagnose
from rotorwatch.models import Model
from rotorwatch.physics import Machine
from rotorwatch.recordings import ReadOptions
from tools.accuracy.rigs import HEALTHY, Bench, Record, at, conditions_of, without_speeds
from tools.accuracy.tasks import Trial

FRAME = 4096
IMBALANCE = 10
SHUFFLES = 20  # whole recordings change labels, so one shuffle's score is 7 points off or so


@dataclass(frozen=True)
class LeftOut:
    """What models said of a fault that they were not taught, and of healthy frames held back."""

    fault_healthy: float
    fault_unknown: float
    healthy_healthy: float


def fault_left_out(bench: Bench, sets: Iterable[list[Record]]) -> LeftOut:
    """In each set, leave out each fault in turn and train on the first halves of the others."""
    of_faults: list[str] = []
    of_healthy: list[str] = []
    for records in sets:
        first, second = bench.halves(records)
        for fault in sorted({record.label for record in records} - {HEALTHY}):
            model = bench.train(r for r in first if r.label != fault).model
            of_faults += _labels(model, (r for r in records if r.label == fault))
            of_healthy += _labels(model, (r for r in second if r.label == HEALTHY))
    return LeftOut(
        _share(of_faults, HEALTHY), _share(of_faults, "unknown"), _share(of_healthy, HEALTHY)
    )


def unbalance_left_out(bench: Bench, known: list[Record], method: str) -> LeftOut:
    """Train on the first halves of `known`, and show the model all of ADI's unbalance.

    It is given speeds only if `known` has them.
    """
    first, second = bench.halves(known)
    model = bench.train(first, options=TrainOptions(method)).model
    shown = bench.adi if known[0].rpm else without_speeds(bench.adi)
    of_fault = _labels(model, (r for r in shown if r.part == "unbalance"))
    of_healthy = _labels(model, (r for r in second if r.label == HEALTHY))
    return LeftOut(
        _share(of_fault, HEALTHY), _share(of_fault, "unknown"), _share(of_healthy, HEALTHY)
    )


def each_speed(records: list[Record]) -> list[list[Record]]:
    return [at(records, speed) for speed in conditions_of(records)]


def speed_left_out(bench: Bench, records: list[Record]) -> tuple[float, float]:
    """At each middle speed, left out in turn: the share of healthy frames that stay healthy, and
    the largest share of any fault that is called healthy by the models that were not taught it."""
    of_healthy: list[str] = []
    of_faults: dict[str, list[str]] = {r.label: [] for r in records if r.label != HEALTHY}
    for speed in conditions_of(records)[1:-1]:
        known, new = [r for r in records if r.condition != speed], at(records, speed)
        for fault, labels in of_faults.items():
            model = bench.train(r for r in known if r.label != fault).model
            labels += _labels(model, (r for r in new if r.label == fault))
            of_healthy += _labels(model, (r for r in new if r.label == HEALTHY))
    return _share(of_healthy, HEALTHY), max(_share(own, HEALTHY) for own in of_faults.values())


def unknown_share(bench: Bench, trials: Iterable[Trial]) -> float:
    scores = [bench.evaluate(bench.train(known).model, new) for known, new in trials]
    return float(np.mean([score.unknown_share for score in scores]))


def healthy_stays(bench: Bench, trials: Iterable[Trial]) -> float:
    """The share of healthy frames that are labelled so, under conditions that were not taught."""
    labels: list[str] = []
    for known, new in trials:
        labels += _labels(bench.train(known).model, (r for r in new if r.label == HEALTHY))
    return _share(labels, HEALTHY)


def between_loads(bench: Bench) -> list[Trial]:
    faults = bench.cwru_faults
    return [(at(faults, load - 1, load + 1), at(faults, load)) for load in (1, 2)]


def recall_lost_to_imbalance(bench: Bench, known: list[Record], new: list[Record]) -> float:
    """The most that the other classes' mean recall falls when one has ten times the frames.

    The rigs do not hold that much. So every recording is framed ten times, from starts a tenth of a
    frame apart, for the large class, and once for the others.
    """
    options = TrainOptions(frame=FRAME)
    even = bench.evaluate(bench.train(known, options=options).model, new).recall
    losses = []
    for large in even:
        more = [
            bench.changed(record, np.load(record.path)[:, step * FRAME // IMBALANCE :])
            for record in known
            if record.label == large
            for step in range(1, IMBALANCE)
        ]
        recall = bench.evaluate(bench.train(known + more, options=options).model, new).recall
        losses.append(np.mean([even[label] - recall[label] for label in even if label != large]))
    return float(max(losses))


def shuffled_score(bench: Bench, records: list[Record]) -> float:
    """The score that `train` prints when the recordings' labels are dealt out at random."""
    scores = []
    for seed in range(SHUFFLES):
        order = np.random.default_rng(seed).permutation(len(records))
        pairs = zip(records, order, strict=True)
        dealt = [replace(r, part=records[i].part, size=records[i].size) for r, i in pairs]
        scores.append(bench.train(dealt).scores.balanced_accuracy)
    return float(np.mean(scores))


def _labels(model: Model, records: Iterable[Record]) -> list[str]:
    frames = (
        diagnose(model, r.path, ReadOptions(rate_hz=r.rate_hz), Machine(rpm=r.rpm)) for r in records
    )
    return [frame.label for own in frames for frame in own]


def _share(labels: list[str], label: str) -> float:
    return labels.count(label) / len(labels)
