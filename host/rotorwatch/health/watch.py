"""One monitor of the core, taken through a run: it learns, follows, and learns after a repair."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.evidence import Band
from rotorwatch.bindings.health import Health
from rotorwatch.bindings.indicators import READING, Limits
from rotorwatch.bindings.monitor import CHANNEL_HEALTH, Mode, Monitor
from rotorwatch.bindings.monitor_image import MonitorImage
from rotorwatch.errors import InputError
from rotorwatch.health.plan import fewest_learned, has_learned_enough
from rotorwatch.health.snapshots import channel_name
from rotorwatch.models import Model
from rotorwatch.models.model import signal_fields
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import core_fields
from rotorwatch.physics.spectrum import Floats
from rotorwatch.recordings import Recording, SignalSpec


@dataclass(frozen=True)
class WatchMark:
    """A watch between two snapshots."""

    image: bytes
    baseline: int
    learning_from: int


@dataclass(frozen=True)
class WatchRecord:
    """What a watch has found in each snapshot."""

    verdicts: tuple[Health, ...]
    figures: bytes
    readings: bytes


class Watch:
    """Follows the channels `rows` of a signal. `verdicts` has one entry for each snapshot."""

    def __init__(
        self,
        signal: SignalSpec,
        rows: slice,
        machine: Machine,
        model: Model | None,
        limits: Limits | None,
    ) -> None:
        self.rows = rows
        self.verdicts: list[Health] = []
        self._names = signal.channel_names[rows]
        self._baseline = self._learning_from = 0
        self._figures, self._readings = bytearray(), bytearray()
        fields = signal_fields(replace(signal, channel_names=self._names))
        table = model.table if model else None
        self.monitor = Monitor(fields, core_fields(machine), table, limits, hears_all=True)
        self._image = MonitorImage(self.monitor)

    def learn(self, baseline: int, add: bool, envelope_band: Band | None) -> None:
        """Learn from the next `baseline` snapshots."""
        self._baseline, self._learning_from = baseline, len(self.verdicts)
        self.monitor.learn(baseline, add, envelope_band)

    def take(self, recording: Recording | None, rpm: float | None, interval_s: float) -> None:
        """The next snapshot, which may be missing."""
        stretches = [part[self.rows] for part in recording.stretches()] if recording else []
        stretches[-1:] = map(_without_padding, stretches[-1:])
        self.verdicts.append(self.monitor.snapshot(stretches, rpm, interval_s))
        self._figures += self.monitor.channels()
        self._readings += self.monitor.readings()
        status, seen = self.monitor.status, len(self.verdicts) - self._learning_from
        if status.wanted and has_learned_enough(seen, status.learned, self._baseline):
            self.monitor.finish_learning()

    def mark(self) -> WatchMark:
        return WatchMark(self._image.take(), self._baseline, self._learning_from)

    def record(self, with_verdicts: bool) -> WatchRecord:
        verdicts = tuple(self.verdicts) if with_verdicts else ()
        return WatchRecord(verdicts, bytes(self._figures), bytes(self._readings))

    def resume(self, record: WatchRecord, mark: WatchMark, count: int) -> None:
        """Become the watch that had that mark after the first `count` snapshots of its record."""
        self._image.put(mark.image)
        self._baseline, self._learning_from = mark.baseline, mark.learning_from
        self.verdicts = list(record.verdicts[:count])
        self._figures, self._readings = (
            bytearray(rows[: len(rows) // len(record.verdicts) * count])
            for rows in (record.figures, record.readings)
        )

    def close(self, repeated: int) -> None:
        """The run is over. Learning that began at a repair may be left unfinished.

        `repeated` is how many of its snapshots were copies of the one before.
        """
        status, fewest = self.monitor.status, fewest_learned(self._baseline)
        if status.wanted and status.learned >= fewest:
            self.monitor.finish_learning()
        elif status.wanted and not self._learning_from:
            raise InputError(
                f"a baseline needs {fewest} snapshots of a running machine, and "
                f"{status.learned} of these {len(self.verdicts)} are; {self._cure(repeated)}"
            )

    def figures(self) -> NDArray[np.void]:
        """CHANNEL_HEALTH for each snapshot and channel."""
        return np.frombuffer(self._figures, CHANNEL_HEALTH).reshape(len(self.verdicts), -1)

    def readings(self) -> NDArray[np.void]:
        """For each snapshot, a READING of each channel's indicators and then of each family."""
        return np.frombuffer(self._readings, READING).reshape(len(self.verdicts), -1)

    def learned_in(self, operating_state: Mode) -> list[int]:
        """The snapshots that an operating state was learned from. Its slot may have been reused."""
        return [
            index
            for index, verdict in enumerate(self.verdicts)
            if verdict.learning_percent is not None and verdict.mode == operating_state.slot
        ][-operating_state.snapshots :]

    def _cure(self, repeated: int) -> str:
        faults = [verdict for verdict in self.verdicts if verdict.state == "sensor-fault"]
        stops = sum(verdict.state == "stopped" for verdict in self.verdicts)
        if named := next(filter(None, (verdict.fault for verdict in self.verdicts)), None):
            return f"those that show a fault ({named}) are not added: repair it first"
        if 2 * repeated >= len(faults) > stops:
            return f"{repeated} repeat the one before: see whether the data collector is stuck"
        if len(faults) > stops:
            name = channel_name(faults[-1], self._names)
            return f"{name} is missing or constant: choose sound channels with --channel"
        if stops:
            return "the rest are as quiet as a sensor at rest: check --unit and --scale"
        return "record more of them"


def _without_padding(rows: Floats) -> Floats:
    """A logger's buffer that was not filled ends in zeros, and the step to them is no vibration."""
    padding = int(rows[:, ::-1].any(axis=0).argmax()) if not rows[:, -1:].any() else 0
    return rows[:, : rows.shape[1] - padding] if 2 * padding < rows.shape[1] else rows
