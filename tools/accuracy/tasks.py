"""Tasks on conditions that training never saw, for `train` and `evaluate` and for the peers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rotorwatch.bindings.native import Floats
from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.features import frames_of, standard_features
from rotorwatch.physics import Machine, machine_from
from tools.accuracy.rigs import CWRU_SIZES, Bench, Record, at, by_part, conditions_of

SEEDS = range(5)
NOISE_DB = 4  # above the signal
CWRU_BEARING = machine_from(bearing="6205")

Trial = tuple[list[Record], list[Record]]
"""What to train on, and what to test on."""


@dataclass(frozen=True)
class Task:
    name: str
    target: float | None
    trials: Callable[[Bench], Iterator[Trial]]
    frame: int = 4096
    machine: Machine = field(default_factory=Machine)

    def ours(self, bench: Bench, trials: Sequence[Trial], method: str = "auto") -> list[float]:
        """The balanced accuracy of each trial. Training draws no random numbers, so has no seed."""
        options = TrainOptions(method, self.frame)
        return [
            bench.evaluate(bench.train(known, self.machine, options).model, new).balanced_accuracy
            for known, new in trials
        ]

    def peers(self, trials: Sequence[Trial], seeds: Sequence[int] = SEEDS) -> dict[str, float]:
        """The mean balanced accuracy of an SVM, which has no seed either, and of a forest."""
        svm, forest = [], []
        for trial in trials:
            known, (rows, truth) = (plain_features(side, self.frame) for side in trial)
            model = make_pipeline(StandardScaler(), SVC(C=10)).fit(*known)
            svm.append(balanced_accuracy_score(truth, model.predict(rows)))
            for seed in seeds:
                model = RandomForestClassifier(100, random_state=seed).fit(*known)
                forest.append(balanced_accuracy_score(truth, model.predict(rows)))
        return {"SVM": float(np.mean(svm)), "forest": float(np.mean(forest))}


def across_loads(bench: Bench) -> Iterator[Trial]:
    for known, new in permutations((1, 2, 3), 2):
        yield at(bench.cwru_faults, known), at(bench.cwru_faults, new)


def to_and_from_no_load(bench: Bench) -> Iterator[Trial]:
    for load in (1, 2, 3):
        yield at(bench.cwru_faults, 0), at(bench.cwru_faults, load)
        yield at(bench.cwru_faults, load), at(bench.cwru_faults, 0)


def in_noise(bench: Bench) -> Iterator[Trial]:
    for seed in SEEDS:
        random, noisy = np.random.default_rng(seed), []
        for record in at(bench.cwru_faults, 2):
            x = np.load(record.path)
            noisy.append(bench.changed(record, random.normal(x, x.std() * 10 ** (NOISE_DB / 20))))
        yield bench.halves(noisy)


def across_bearings(bench: Bench) -> Iterator[Trial]:
    for size in CWRU_SIZES:
        yield (
            by_part(record for record in bench.cwru_faults if record.size != size),
            by_part(record for record in bench.cwru_faults if record.size == size),
        )


def each_condition_left_out(records: list[Record]) -> Iterator[Trial]:
    for condition in conditions_of(records):
        yield [r for r in records if r.condition != condition], at(records, condition)


def each_condition_alone(records: list[Record]) -> Iterator[Trial]:
    return ((new, known) for known, new in each_condition_left_out(records))


def with_another_gain(bench: Bench) -> Iterator[Trial]:
    for known, new in each_condition_left_out(bench.adi):
        for gain in (2**-0.5, 2**0.5):
            yield known, [bench.changed(record, gain * np.load(record.path)) for record in new]


TASKS = (
    Task("CWRU, 9 classes, one load to another", 0.997, across_loads),
    Task("CWRU, 9 classes, noise at -4 dB", 0.986, in_noise, frame=2048),
    Task("CWRU, 3 parts, one size left out", 0.75, across_bearings, machine=CWRU_BEARING),
    Task(
        "ADI, 4 classes, one speed left out",
        0.96,
        lambda b: each_condition_left_out(b.adi_bearings),
    ),
    Task("ADI, 13 classes, one speed left out", 0.90, lambda b: each_condition_left_out(b.adi)),
    Task("Gearbox, one load left out", 1.0, lambda b: each_condition_left_out(b.gearbox)),
)
HARDER_TASKS = (
    Task("CWRU, 9 classes, to and from no load", None, to_and_from_no_load),
    Task(
        "CWRU, 9 classes, one load to another, bearing given",
        None,
        across_loads,
        machine=CWRU_BEARING,
    ),
    Task("CWRU, 3 parts, one size left out, no bearing given", None, across_bearings),
    Task("ADI, 13 classes, one speed left out, gain off by 3 dB", None, with_another_gain),
    Task("ADI, 13 classes, trained at one speed only", None, lambda b: each_condition_alone(b.adi)),
    Task(
        "Gearbox, one load left out, frames of 2048",
        None,
        lambda b: each_condition_left_out(b.gearbox),
        frame=2048,
    ),
    Task("Gearbox, trained at one load only", None, lambda b: each_condition_alone(b.gearbox)),
)


def plain_features(records: list[Record], frame: int) -> tuple[Floats, NDArray[np.str_]]:
    """The peers' 52 features of each channel, and each frame's label."""
    rows = [_rows(record.path, record.rate_hz, frame) for record in records]
    return np.vstack(rows), np.repeat([r.label for r in records], [len(own) for own in rows])


@cache
def _rows(path: Path, rate_hz: float, frame: int) -> Floats:
    samples = np.load(path)
    return standard_features(len(samples)).compute(frames_of(samples, frame), rate_hz)
