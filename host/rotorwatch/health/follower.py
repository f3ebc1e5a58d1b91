"""Follows a run one snapshot at a time, and can be put away and taken up again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.bindings.evidence import Band
from rotorwatch.bindings.health import Health
from rotorwatch.bindings.indicators import READING, Limits
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.bindings.table import MAX_CHANNELS, Section
from rotorwatch.features.envelope_band import choose_envelope_band
from rotorwatch.health.arrivals import Arrivals
from rotorwatch.health.comparison import Comparison
from rotorwatch.health.plan import takes_own_speeds
from rotorwatch.health.run import HealthRun, Snapshot, operating_states
from rotorwatch.health.sources import Snapshots
from rotorwatch.health.times import order_doubt
from rotorwatch.health.trends import trends_of
from rotorwatch.health.watch import Watch, WatchMark, WatchRecord
from rotorwatch.models import Model, build_model
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import completed, knows_a_bearing
from rotorwatch.recordings import Recording, SignalSpec

#: Where monitors of different channels disagree, the later state here is reported.
_STATES = ("stopped", "ok", "learning", "changed", "alarm", "sensor-fault")


@dataclass(frozen=True)
class Opening:
    """What a run's first few snapshots decide. `own_speeds` says that the files' speeds count."""

    signal: SignalSpec
    own_speeds: bool
    envelope_band_hz: tuple[float, float] | None

    @classmethod
    def of(cls, source: Snapshots, machine: Machine, saved: Model | None) -> "Opening":
        chooses = saved is None and machine.rpm and knows_a_bearing(machine)
        band = choose_envelope_band(source.opening, machine) if chooses else None
        edges_hz = (float(band.low_hz), float(band.high_hz)) if band else None
        return cls(source.signal, takes_own_speeds(source, machine.rpm), edges_hz)


@dataclass(frozen=True)
class Mark:
    """A follower as it was after `count` snapshots. Only the same build can take it up."""

    count: int
    arrivals: Arrivals
    watches: tuple[WatchMark, ...]


@dataclass(frozen=True)
class Record:
    """All that a follower has found."""

    snapshots: tuple[Snapshot, ...]
    repairs: tuple[int, ...]
    watches: tuple[WatchRecord, ...]


class Follower:
    """Learns from the first `baseline` snapshots, or follows with a `saved` one, or adds to it."""

    def __init__(
        self,
        opening: Opening,
        machine: Machine,
        baseline: int | None,
        saved: Model | None,
        limits: Limits | None,
        arrivals: Arrivals,
    ) -> None:
        self.snapshots: list[Snapshot] = []
        self.comparison = Comparison()
        self._repairs: list[int] = []
        self._opening, self._arrivals = opening, arrivals
        self._band = Band(*opening.envelope_band_hz) if opening.envelope_band_hz else None
        self.machine = completed(machine, saved.machine if saved else Machine())
        self.watches = [
            Watch(opening.signal, slice(first, first + MAX_CHANNELS), self.machine, saved, limits)
            for first in range(0, len(opening.signal.channel_names), MAX_CHANNELS)
        ]
        learned = sum(mode.snapshots for mode in self.watches[0].monitor.modes())
        self._baseline = baseline or max(learned, 1)
        for watch in self.watches if baseline else ():
            watch.learn(self._baseline, saved is not None, self._band)

    def repair(self) -> None:
        """Clear the alarm, and learn anew from the next snapshot on."""
        self._repairs.append(len(self.snapshots))
        self.comparison = Comparison()
        for watch in self.watches:
            watch.monitor.acknowledge()
            watch.learn(self._baseline, False, self._band)

    def take(self, name: str, given: Recording | str | None) -> Recording | None:
        """Judge the next snapshot, or note why it is missing. Gives it back if it was used."""
        index = len(self.snapshots)
        arrival = self._arrivals.take(given, self.snapshots[-1].health if index else None)
        recording = arrival.recording
        rpm = recording.rpm if recording and self._opening.own_speeds else None
        for watch in self.watches:
            watch.take(recording, rpm, arrival.since_s)
        self.snapshots.append(Snapshot.of(index, name, arrival, worst_of(self.watches, index)))
        self.comparison = self.comparison.with_next(index, recording, self.watches[0].verdicts[-1])
        return recording

    def run(self, interval_s: float | None, trusts_order: bool) -> HealthRun:
        """The run so far, which has at least one snapshot."""
        signal, (first, *others) = self._opening.signal, self.watches
        names, starts = zip(*((each.file, each.started) for each in self.snapshots), strict=True)
        doubt = None if trusts_order else order_doubt(names, starts)
        return HealthRun(
            signal,
            self.machine,
            tuple(self.snapshots),
            trends_of(self.watches, signal),
            operating_states(first.monitor),
            (),
            None if others else _model_of(first, signal, self.machine),
            tuple(self._repairs),
            interval_s,
            self.comparison,
            (doubt,) if doubt else (),
        )

    def mark(self) -> Mark:
        watches = tuple(watch.mark() for watch in self.watches)
        return Mark(len(self.snapshots), replace(self._arrivals), watches)

    def record(self) -> Record:
        # A lone watch's verdicts are the snapshots' own.
        watches = (watch.record(len(self.watches) > 1) for watch in self.watches)
        return Record(tuple(self.snapshots), tuple(self._repairs), tuple(watches))

    def resume(self, record: Record, mark: Mark) -> None:
        """Carry on from a mark of a follower that was made alike. This one must be new."""
        self.snapshots = list(record.snapshots[: mark.count])
        self._repairs = [index for index in record.repairs if index < mark.count]
        self._arrivals = replace(mark.arrivals)
        verdicts = tuple(snapshot.health for snapshot in record.snapshots)
        for watch, own, own_mark in zip(self.watches, record.watches, mark.watches, strict=True):
            watch.resume(replace(own, verdicts=own.verdicts or verdicts), own_mark, mark.count)


def _renumbered(verdict: Health, first: int) -> Health:
    """With its channels counted from that one. A reading has only a byte for it."""
    readings = np.frombuffer(verdict.readings, READING).copy()
    readings["channel"] = np.minimum(readings["channel"].astype(int) + first, 255)
    dead = tuple(first + channel for channel in verdict.dead_channels)
    return replace(
        verdict, channel=first + verdict.channel, dead_channels=dead, readings=readings.tobytes()
    )


def worst_of(watches: Sequence[Watch], index: int) -> Health:
    """The verdict of all the watches on one snapshot."""
    if len(watches) == 1:
        return watches[0].verdicts[index]
    verdicts = [_renumbered(watch.verdicts[index], watch.rows.start) for watch in watches]
    worst = max(
        verdicts,
        key=lambda v: (SEVERITIES.index(v.severity), _STATES.index(v.state), v.ikl or 0),
    )
    named = next((verdict for verdict in (worst, *verdicts) if verdict.fault), worst)
    return replace(
        worst,
        state=max((verdict.state for verdict in verdicts), key=_STATES.index),
        dead_channels=tuple(c for verdict in verdicts for c in verdict.dead_channels),
        raised=any(verdict.raised for verdict in verdicts),
        baseline_rising=any(verdict.baseline_rising for verdict in verdicts),
        sensor_moved=any(verdict.sensor_moved for verdict in verdicts),
        unheard=any(verdict.unheard for verdict in verdicts),
        alarm_latched=any(verdict.alarm_latched for verdict in verdicts),
        clipped=any(verdict.clipped for verdict in verdicts),
        fault=named.fault,
        component=named.component,
        baseline_fault=next(filter(None, (v.baseline_fault for v in verdicts)), None),
    )


def _model_of(watch: Watch, signal: SignalSpec, machine: Machine) -> Model | None:
    if not watch.monitor.status.has_baseline:
        return None
    payload = watch.monitor.table().sections()[Section.BASELINE]
    modes = [{"snapshots": m.snapshots, "speed": m.speed} for m in watch.monitor.modes()]
    return build_model(signal, machine, {Section.BASELINE: payload}, {"modes": modes})
