"""The recordings of three public rigs, and a bench that trains and scores as a user would."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from rotorwatch.diagnosis.evaluation import evaluate
from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.diagnosis.scores import Scores
from rotorwatch.diagnosis.training import Training, train
from rotorwatch.files import write_csv
from rotorwatch.models import Model
from rotorwatch.physics import Machine
from rotorwatch.recordings import ReadOptions, read

HEALTHY = "healthy"
CWRU_SIZES = ("0.007", "0.014", "0.021")
ADI_BEARING_PARTS = (HEALTHY, "ball", "inner-race", "outer-race")
GEARBOX_RATE_HZ = 20_000  # it is not published


@dataclass(frozen=True)
class Record:
    """One row of a manifest."""

    path: Path
    part: str
    size: str
    condition: int
    """The load or the speed."""
    rate_hz: float
    rpm: float | None = None

    @property
    def label(self) -> str:
        return f"{self.part}-{self.size}" if self.size else self.part


def by_part(records: Iterable[Record]) -> list[Record]:
    """With all sizes of a fault as one class."""
    return [replace(record, size="") for record in records]


def without_speeds(records: Iterable[Record]) -> list[Record]:
    return [replace(record, rpm=None) for record in records]


def at(records: Iterable[Record], *conditions: int) -> list[Record]:
    return [record for record in records if record.condition in conditions]


def conditions_of(records: Iterable[Record]) -> list[int]:
    return sorted({record.condition for record in records})


class Bench:
    """The rigs in `data`. Each record is copied to `scratch` once, in a form that reads quickly."""

    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self._scratch, self._numbers = data, scratch, count()

    @cached_property
    def cwru(self) -> list[Record]:
        """The drive end's channel of the nine fault classes, and the two healthy records."""
        return [
            self._copy(f"cwru/{r['path']}", r, r["size_in"], int(r["load_hp"]), "DE")
            for r in self._rows("cwru")
            if r["size_in"] in ("", *CWRU_SIZES)
        ]

    @property
    def cwru_faults(self) -> list[Record]:
        return [record for record in self.cwru if record.part != HEALTHY]

    @cached_property
    def adi(self) -> list[Record]:
        rows = self._rows("adi")
        return [self._copy(f"adi/{r['path']}", r, r["severity"], int(r["rpm"])) for r in rows]

    @property
    def adi_bearings(self) -> list[Record]:
        return by_part(record for record in self.adi if record.part in ADI_BEARING_PARTS)

    @cached_property
    def gearbox(self) -> list[Record]:
        records = []
        for path in sorted(self.data.glob("gearbox/*/*.csv")):
            row = {"label": path.parent.name, "rate": str(GEARBOX_RATE_HZ), "rpm": "0"}
            load = int(path.stem.split("hz")[1])
            records.append(self._copy(str(path.relative_to(self.data)), row, "", load))
        return records

    def changed(self, record: Record, samples: np.ndarray) -> Record:
        """The record with these (channels, n) samples."""
        path = self._scratch / f"{next(self._numbers)}.npy"
        np.save(path, samples.astype(np.float32))
        return replace(record, path=path)

    def halves(self, records: Iterable[Record]) -> tuple[list[Record], list[Record]]:
        """Each record split in time."""
        parts = [(r, np.array_split(np.load(r.path), 2, axis=1)) for r in records]
        first, second = ([self.changed(r, half[side]) for r, half in parts] for side in (0, 1))
        return first, second

    def manifest(self, records: Iterable[Record]) -> Path:
        path = self._scratch / f"{next(self._numbers)}.csv"
        rows = [(r.path, r.label, r.rate_hz, r.rpm or "") for r in records]
        write_csv(path, ("path", "label", "rate", "rpm"), rows)
        return path

    def train(
        self,
        records: Iterable[Record],
        machine: Machine | None = None,
        options: TrainOptions | None = None,
    ) -> Training:
        return train(self.manifest(records), ReadOptions(), machine, options)

    def evaluate(self, model: Model, records: Iterable[Record]) -> Scores:
        return evaluate(model, self.manifest(records))

    def _rows(self, rig: str) -> list[dict[str, str]]:
        with (self.data / rig / "recordings.csv").open() as file:
            return list(csv.DictReader(file))

    def _copy(
        self, name: str, row: dict[str, str], size: str, condition: int, *channels: str
    ) -> Record:
        path, rate_hz = self.data / name, float(row["rate"])
        record = Record(path, row["label"], size, condition, rate_hz, float(row["rpm"]) or None)
        return self.changed(record, read(path, rate=rate_hz, channel=channels).samples)
