"""The data sets of the KDE-KLID paper's Table 2, or what stands in for them, as 95 features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.native import Floats
from rotorwatch.features.eemd_features import eemd_features
from rotorwatch.recordings import read
from rotorwatch.simulation import GEAR_FAULTS, Condition, SimulatedMachine, wandering_levels

FRAME = 4096
FRAMES_PER_CLASS = 35
CWRU_RATE_HZ = 12_000
#: That of the paper's gear rig. The rate of the public gearbox set is not published.
GEAR_RATE_HZ = 20_000
#: At this severity a broken tooth raises the level by about twice the wander's deviation.
GEAR_SEVERITY = 0.3

#: CWRU drive-end faults of 0.007, 0.014 and 0.021 inch. A record's number is this plus its load.
CWRU_RECORDS = {
    "inner race 0.007": 105,
    "inner race 0.014": 169,
    "inner race 0.021": 209,
    "ball 0.007": 118,
    "ball 0.014": 185,
    "ball 0.021": 222,
    "outer race 0.007": 130,
    "outer race 0.014": 197,
    "outer race 0.021": 234,
}
#: The paper's 1750 rpm.
PAPER_LOAD_HP = 2


@dataclass(frozen=True)
class Rows:
    features: Floats
    labels: NDArray[np.str_]

    @classmethod
    def of(cls, by_label: Mapping[str, Floats]) -> "Rows":
        sizes = [len(rows) for rows in by_label.values()]
        return cls(np.vstack(list(by_label.values())), np.repeat(list(by_label), sizes))


@dataclass(frozen=True)
class Split:
    train: Rows
    test: Rows


def set_a_gearbox(data: Path) -> Split:
    """Healthy and broken tooth on channel a1: train at 0 and 60% load, test at 30 and 90%."""

    def frames(label: str, load: int, count: int) -> Floats:
        path = data / "gearbox" / label / f"{label[0]}30hz{load}.csv"
        return _spread_frames(read(path, channel="a1").samples[0], GEAR_RATE_HZ, count)

    def side(light: int, heavy: int) -> Rows:
        half = FRAMES_PER_CLASS // 2
        rest = FRAMES_PER_CLASS - half
        return Rows.of(
            {
                label: np.vstack([frames(label, light, rest), frames(label, heavy, half)])
                for label in ("healthy", "broken-tooth")
            }
        )

    return Split(side(0, 60), side(30, 90))


def set_a_simulated() -> Split:
    """The paper's four gear conditions at its speed and rate, with a level that wanders."""
    conditions = (Condition.HEALTHY, *GEAR_FAULTS)

    def frames(condition: Condition, seed: int) -> Floats:
        machine = SimulatedMachine(GEAR_RATE_HZ, 1, 1800, condition, GEAR_SEVERITY, seed)
        rows = []
        for level in wandering_levels(FRAMES_PER_CLASS, seed=seed):
            machine.level = level
            rows.append(eemd_features(machine.generate(FRAME)[0], GEAR_RATE_HZ))
        return np.array(rows)

    def side(first_seed: int) -> Rows:
        return Rows.of({c: frames(c, seed) for seed, c in enumerate(conditions, first_seed)})

    return Split(side(0), side(len(conditions)))


def set_b1(data: Path) -> Split:
    """Inner race against ball: train on 0.007 inch faults, test on 0.021."""
    small, large = (
        Rows.of({part: _cwru_rows(data, f"{part} {size}") for part in ("inner race", "ball")})
        for size in ("0.007", "0.021")
    )
    return Split(small, large)


def set_b2(data: Path) -> Split:
    """B1 the other way round."""
    b1 = set_b1(data)
    return Split(b1.test, b1.train)


def set_c(data: Path) -> Split:
    """Three sizes of inner-race fault: train on each record's first half, test on its second."""
    faults = [fault for fault in CWRU_RECORDS if fault.startswith("inner race")]
    halves = {fault: np.array_split(_cwru(data, fault, PAPER_LOAD_HP), 2) for fault in faults}
    first, second = (
        Rows.of({fault: _spread_frames(halves[fault][half], CWRU_RATE_HZ) for fault in faults})
        for half in (0, 1)
    )
    return Split(first, second)


def nine_faults(data: Path, load_hp: int) -> Rows:
    """Three parts by three sizes at one load, which the paper does not try."""
    return Rows.of({fault: _cwru_rows(data, fault, load_hp) for fault in CWRU_RECORDS})


def _cwru(data: Path, fault: str, load_hp: int) -> Floats:
    return read(data / "cwru" / f"{CWRU_RECORDS[fault] + load_hp}.mat", channel="DE").samples[0]


@cache
def _cwru_rows(data: Path, fault: str, load_hp: int = PAPER_LOAD_HP) -> Floats:
    return _spread_frames(_cwru(data, fault, load_hp), CWRU_RATE_HZ)


def _spread_frames(x: Floats, rate_hz: float, count: int = FRAMES_PER_CLASS) -> Floats:
    """The features of frames spread evenly over `x`. They overlap if it is short."""
    starts = np.linspace(0, len(x) - FRAME, count).astype(int)
    return np.array([eemd_features(x[start : start + FRAME], rate_hz) for start in starts])
