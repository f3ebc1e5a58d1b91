"""The core's health monitor, run through its pipeline, and the index on any features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.bindings.evidence import Band
from rotorwatch.bindings.health import FAULTS, Health
from rotorwatch.bindings.indicators import READING, Limits, encode_limits
from rotorwatch.bindings.native import Floats, check, ffi, floats, lib, pointer
from rotorwatch.bindings.pipeline import Fields, Pipeline
from rotorwatch.bindings.table import Table
from rotorwatch.bindings.train import component_name
from rotorwatch.errors import InputError

WINDOW: int = lib.RW_DRIFT_WINDOW
MIN_SNAPSHOT: int = lib.RW_MIN_SNAPSHOT
MIN_LEARNING: int = lib.RW_MIN_LEARNING
MAX_LEARNING: int = lib.RW_MAX_LEARNING
ALONE_S: float = lib.rw_monitor_alone_s()
FAINT_DB: float = lib.rw_monitor_faint_db()
LASTING: int = lib.rw_monitor_lasting()

CHANNEL_HEALTH = np.dtype(
    [
        (name, "f4", (field.type.length,) if field.type.kind == "array" else ())
        for name, field in ffi.typeof("rw_channel_health").fields
    ]
)


@dataclass(frozen=True)
class Mode:
    """One learned operating state. `speed` is a multiple of the stated speed, if there is one."""

    slot: int
    snapshots: int
    speed: float
    lines_hz: tuple[float, ...]


def _steady_lines_hz(mode: Any) -> tuple[float, ...]:
    at = ffi.addressof
    return tuple(
        sorted(line.hz for line in mode.lines if lib.rw_line_is_steady(at(line), at(mode)))
    )


def shaft_hz_of(rpm: float | None) -> float:
    """A snapshot's own speed as the core takes it: 0 unless it is within the core's range."""
    return rpm / 60 if rpm and 0 < rpm / 60 <= lib.RW_MAX_SHAFT_HZ else 0.0


def judges_alone(interval_s: float) -> bool:
    """Whether a snapshot that comes so long after the last is judged by itself."""
    return interval_s >= ALONE_S


class Monitor:
    """An `rw_monitor`. `signal` and `machine` are as for `Pipeline`.

    Unless it `hears_all`, the channels' envelopes take turns, as on a live node.
    """

    def __init__(
        self,
        signal: Fields | None = None,
        machine: Fields | None = None,
        baseline: Table | None = None,
        limits: Limits | None = None,
        *,
        hears_all: bool = False,
    ) -> None:
        self._pipeline = Pipeline(
            baseline=baseline, monitor=True, signal=signal, machine=machine, hears_all=hears_all
        )
        self.c = self._pipeline.monitor
        self._rows = ffi.from_buffer("rw_user_limit[]", encode_limits(limits or {}))
        self._limits = self.c.user_limits = ffi.new(
            "rw_user_limits *", (self._rows, len(self._rows))
        )
        self._summary = ffi.new("rw_reading[]", lib.RW_SUMMARY_READINGS)

    def snapshot(
        self, stretches: Iterable[ArrayLike], rpm: float | None = None, interval_s: float = 0.0
    ) -> Health:
        """Judge one snapshot, its gap-free (channels, n) stretches, and learn from it if due.

        `rpm` is the first shaft's speed in it, and `interval_s` the time since the last, if known.
        """
        self.c.shaft_hz, self.c.interval_s = shaft_hz_of(rpm), interval_s
        for index, stretch in enumerate(stretches):
            if index:
                self._pipeline.gap()
            self._pipeline.push(stretch)
        if (verdict := self._pipeline.end_snapshot()) is None:
            empty = ffi.new("rw_health *")
            lib.rw_monitor_end_snapshot(self.c, empty)
            verdict = bytes(ffi.buffer(empty))
        count = lib.rw_monitor_summarise(self.c, self._summary)
        return Health.from_bytes(
            verdict,
            component_name(self.c.train, self.c.component),
            bytes(ffi.buffer(ffi.addressof(self.c.finding))),
            bytes(ffi.buffer(self._summary, count * READING.itemsize)),
        )

    @property
    def snapshot_s(self) -> float:
        """How long a snapshot of this machine should be."""
        return float(lib.rw_monitor_snapshot_s(self.c))

    def readings(self) -> bytes:
        """The latest snapshot's, as records of READING: each channel's, and then the `families`."""
        return bytes(ffi.buffer(self.c.readings, self.c.reading_count * READING.itemsize))

    def families(self) -> list[tuple[str, str]]:
        """The fault and the component of each."""
        room = ffi.new("rw_family[]", lib.RW_SHORT_FAMILIES)
        train = lib.rw_train_of(ffi.addressof(self.c.machine), self.c.train, room)
        return [
            (
                FAULTS[each.fault],
                ffi.string(lib.rw_component_name(self.c.train, each.component)).decode(),
            )
            for each in train.families[0 : train.count]
        ]

    def channels(self) -> bytes:
        """Each channel's figures for the latest snapshot, as records of CHANNEL_HEALTH."""
        return bytes(ffi.buffer(self.c.channels, self.c.signal.channels * CHANNEL_HEALTH.itemsize))

    def learn(self, snapshots: int, add: bool = False, envelope_band: Band | None = None) -> None:
        if not 1 <= snapshots <= MAX_LEARNING:
            raise InputError(f"a baseline takes 1 to {MAX_LEARNING:,} snapshots, not {snapshots}")
        edges_hz = (envelope_band.low_hz, envelope_band.high_hz) if envelope_band else (0, 0)
        settings = ffi.new("rw_learning_settings *", (snapshots, add, edges_hz))
        check(lib.rw_monitor_learn(self.c, settings), "cannot learn")

    def finish_learning(self) -> None:
        check(lib.rw_monitor_finish_learning(self.c), "cannot end learning")

    def acknowledge(self) -> None:
        lib.rw_monitor_acknowledge(self.c)

    @property
    def status(self) -> Any:
        """Its `rw_monitor_status`."""
        status = ffi.new("rw_monitor_status *")
        lib.rw_monitor_get_status(self.c, status)
        return status

    @property
    def baseline(self) -> Any:
        """The `rw_baseline_head` of what it has learned."""
        return ffi.cast("rw_baseline_head *", self.c.baseline.bytes)

    def modes(self) -> list[Mode]:
        head = self.baseline
        scale = head.shaft_hz / head.stated_shaft_hz if head.stated_shaft_hz else 1.0
        return [
            Mode(slot, mode.snapshots, scale * mode.speed, _steady_lines_hz(mode))
            for slot, mode in enumerate(head.modes)
            if mode.snapshots
        ]

    def checkpoint(self) -> bytes:
        """The latch, and any learning that is under way, as a node would store them."""
        size = ffi.new("size_t *")
        return bytes(ffi.buffer(lib.rw_monitor_checkpoint(self.c, size), size[0]))

    def memory(self) -> list[Any]:
        """Buffers of all that the core writes to, the arena last."""
        return self._pipeline.memory()

    def table(self) -> Table:
        """What it has learned, as a node would store it."""
        data = ffi.new("uint8_t[]", lib.rw_monitor_table_size(self.c))
        sink, cursor = ffi.addressof(lib, "rw_memory_sink"), ffi.new("uint8_t **", data)
        check(lib.rw_monitor_write_table(self.c, sink, cursor), "there is no baseline")
        return Table(bytes(ffi.buffer(data)))


class Drift:
    """The index of drift.h. Scores have a row per snapshot and a column per component."""

    def __init__(self, reference: ArrayLike, weights: ArrayLike) -> None:
        self._weights = floats(weights, 1)
        self._scores = self._by_component(reference)
        fields = (pointer(self._weights), pointer(self._scores), *self._scores.shape)
        self._reference = ffi.new("rw_drift_reference *", fields)
        self.limit: float = lib.rw_drift_limit(self._reference)

    def index(self, window: ArrayLike) -> float:
        scores = self._by_component(window)
        return float(lib.rw_drift_index(self._reference, pointer(scores), scores.shape[1]))

    def _by_component(self, scores: ArrayLike) -> Floats:
        rows = floats(scores, 2)
        if not rows.size or rows.shape[1] != len(self._weights) or not np.isfinite(rows).all():
            raise InputError(f"expected rows of {len(self._weights)} finite scores")
        return np.ascontiguousarray(rows.T)


def is_changed(index: float, limit: float, was_changed: bool) -> bool:
    return bool(lib.rw_drift_is_changed(index, limit, was_changed))
