"""The result of following a run of snapshots."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import Any

from rotorwatch.bindings.families import BEARING_PARTS
from rotorwatch.bindings.health import Health
from rotorwatch.bindings.indicators import BANDS
from rotorwatch.bindings.monitor import Monitor
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.bindings.table import MAX_CHANNELS
from rotorwatch.errors import InputError
from rotorwatch.health.arrivals import Arrival
from rotorwatch.health.comparison import Comparison
from rotorwatch.health.components import Components
from rotorwatch.health.forecast import Forecast, growing_in, outlook
from rotorwatch.health.slow_shafts import slow_shaft_caveat
from rotorwatch.health.snapshots import FAINT, channel_name, describe, is_faint, snapshot_json
from rotorwatch.health.times import date_of
from rotorwatch.health.trends import Trends
from rotorwatch.models import Model
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import shortened
from rotorwatch.physics.hearing import low_rate_caveat
from rotorwatch.recordings import SignalSpec
from rotorwatch.results import Result, Rows, brief

_CSV_FIELDS = (
    *("state", "alarm_latched", "fault", "ikl", "ikl_limit", "rms", "rms_limit"),
    *("velocity_mm_s", "velocity_limit_mm_s", "zone", "mode", "clipped", "knock"),
)
_LATER_FIELDS = ("component", "severity", "indicator", "rpm")
_STUCK = "the file repeats the one before, so the data collector may be stuck"
_UNUSABLE = "the file could not be used"
_RACES = {"outer-race", "inner-race", "bearing"}
_TOO_SHORT = (
    " The snapshots are too short or too coarse to show a bearing's lines, so damage that the"
    " baseline already had was not assessed: run `analyze` on a longer recording."
)
_RISING = " But a trend or repeated impacts were learned into the baseline: look for a fault."


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One snapshot. One that is not `readable` has the state `sensor-fault`, and its `problem`.

    One that is `repeated` has the very samples of the one before. It is used only if those are
    over a limit.
    """

    index: int
    file: str
    started: datetime | None
    readable: bool
    health: Health
    repeated: bool = False
    problem: str | None = None

    @classmethod
    def of(cls, index: int, file: str, arrival: Arrival, health: Health) -> "Snapshot":
        started = arrival.recording.started if arrival.recording else None
        readable = arrival.recording is not None
        problem = None if readable else _STUCK if arrival.repeated else arrival.problem or _UNUSABLE
        return cls(index, file, started, readable, health, arrival.repeated, problem)

    @property
    def word(self) -> str:
        """Its state, in which `alarm` gives way to `danger`."""
        return self.health.severity if self.health.state == "alarm" else self.health.state

    def __repr__(self) -> str:
        told = {name: getattr(self.health, name) for name in ("state", "severity", "fault")}
        return brief(self, index=self.index, file=self.file or None, **told)


@dataclass(frozen=True)
class OperatingState:
    """A speed and load of the baseline.

    `speed` is a multiple of the machine's stated speed, and `lines_hz` are what it is known by.
    """

    number: int
    snapshots: int
    speed: float
    lines_hz: tuple[float, ...]


def operating_states(monitor: Monitor) -> tuple[OperatingState, ...]:
    return tuple(OperatingState(m.slot, m.snapshots, m.speed, m.lines_hz) for m in monitor.modes())


@dataclass(frozen=True)
class HealthRun(Result):
    """`components` holds each channel's PCA of the EEMD features, where those were asked for.

    `repairs` are the snapshots at which a new baseline began. The properties tell of the time since
    the last of them, while `snapshots` and `trends` keep all. `doubts` say, in sentences, why the
    files as a whole can earn no all-clear.
    """

    signal: SignalSpec
    machine: Machine
    snapshots: tuple[Snapshot, ...]
    trends: Trends
    modes: tuple[OperatingState, ...]
    components: tuple[Components, ...]
    baseline: Model | None
    repairs: tuple[int, ...] = ()
    interval_s: float | None = None
    comparison: Comparison = field(default_factory=Comparison)
    doubts: tuple[str, ...] = ()

    @cached_property
    def dates(self) -> tuple[datetime | None, ...]:
        """Of the snapshots, from their files or their names. Dates out of order are not used."""
        dates = tuple(date_of(s.started, s.file) for s in self.snapshots)
        known = [date for date in dates if date]
        return dates if known == sorted(known) else (None,) * len(dates)

    @cached_property
    def growing(self) -> tuple[Forecast, ...]:
        """The indicators that grow steadily, the most pressing first."""
        healths, names = [s.health for s in self.since_repair], self.signal.channel_names
        return growing_in(self.trends, healths, self.dates, names, self.interval_s)

    @property
    def forecast(self) -> Forecast | None:
        """The one that will reach `danger` first, if that can be told and has not yet happened."""
        return next((each for each in self.growing if each.snapshots), None)

    @property
    def model(self) -> Model:
        """The baseline, to be saved or pushed to a node."""
        if self.baseline is None and len(self.signal.channel_names) <= MAX_CHANNELS:
            raise InputError("too few snapshots have come since the repair to make a baseline")
        if self.baseline is None:
            raise InputError(
                f"a model takes at most {MAX_CHANNELS} channels: choose some with --channel"
            )
        return self.baseline

    @property
    def since_repair(self) -> tuple[Snapshot, ...]:
        return self.snapshots[max(self.repairs, default=0) :]

    @property
    def monitor_severity(self) -> str:
        """What the snapshots that could be judged have left standing."""
        return self.snapshots[-1].health.severity

    @property
    def standing_since(self) -> Snapshot:
        """The snapshot from which that severity has stood."""
        severity = self.monitor_severity
        *_, first = takewhile(lambda s: s.health.severity == severity, reversed(self.since_repair))
        return first

    @property
    def unjudged_since(self) -> int | None:
        """The snapshot from which none could be judged in full, if the run ends so."""
        lost = takewhile(lambda s: s.health.state == "sensor-fault", reversed(self.snapshots))
        return min((s.index for s in lost), default=None)

    @property
    def severity(self) -> str:
        """As it stands after the last snapshot. One that could not be judged earns no all-clear."""
        doubted = self.unjudged_since is not None or self.doubts or self._is_as_loud_as_doubted
        return max(self.monitor_severity, "warning" if doubted else "normal", key=SEVERITIES.index)

    @property
    def _is_as_loud_as_doubted(self) -> bool:
        """What made the baseline look unhealthy has lasted already, if it is still there."""
        last = self.snapshots[-1].health
        return last.baseline_rising and (last.indicator is not None or last.ikl is None)

    def first(self, severity: str) -> int | None:
        """The first snapshot with that severity or a worse one."""
        worse = SEVERITIES[SEVERITIES.index(severity) :]
        return next((s.index for s in self.since_repair if s.health.severity in worse), None)

    @property
    def first_warning(self) -> int | None:
        firsts = self.first("warning"), self.unjudged_since
        return min((index for index in firsts if index is not None), default=None)

    @property
    def first_alarm(self) -> int | None:
        return self.first("alarm")

    @property
    def first_danger(self) -> int | None:
        return self.first("danger")

    @property
    def _naming(self) -> Health:
        alarms = (s.health for s in self.since_repair if s.health.alarm_latched)
        return next((health for health in alarms if health.fault), self.snapshots[-1].health)

    @property
    def fault(self) -> str | None:
        """The first that an alarm named, or else that of a warning that stands."""
        return self._naming.fault

    @property
    def component(self) -> str | None:
        """What has that fault."""
        return self._naming.component

    @property
    def damaged_bearing(self) -> str:
        """What to call `component` in a sentence: a machine's only bearing needs no name."""
        return self.component if self.component and shortened(self.machine).shafts else "bearing"

    @property
    def baseline_fault(self) -> str | None:
        """A fault that was there while the baseline was learned."""
        return self.snapshots[-1].health.baseline_fault

    @property
    def worst_channel(self) -> str:
        """The channel that raised the alarm, or else the last running snapshot's worst."""
        running = [s for s in self.snapshots if s.health.mode is not None] or self.snapshots
        alarm = self.first_alarm
        telling = running[-1] if alarm is None else self.snapshots[alarm]
        return channel_name(telling.health, self.signal.channel_names)

    def evidence(self, snapshot: Snapshot) -> str:
        if snapshot.problem:
            return snapshot.problem
        found = describe(snapshot.health, self.signal.channel_names, self.signal.rate_hz)
        return "; ".join(filter(None, (found, _STUCK * snapshot.repeated)))

    def verdict(self) -> str:
        """The outcome in a few sentences."""
        last, doubts = self.snapshots[-1], list(self.doubts)
        if (since := self.unjudged_since) is not None:
            what = "Nothing was judged" if last.problem else "Not all was judged"
            doubts.insert(0, f"{what} from {self._named(since)} on: {self.evidence(last)}.")
        if doubts and self.monitor_severity == "normal":
            return " ".join(["No all-clear.", *doubts])
        is_stale = since is not None and self.first_alarm is None
        return " ".join(["A warning stands." if is_stale else self._outcome(), *doubts])

    def _named(self, index: int) -> str:
        file = self.snapshots[index].file
        return f"snapshot {index}" + f" ({file})" * bool(file)

    def _outcome(self) -> str:
        last = self.snapshots[-1]
        if (alarm := self.first_alarm) is not None:
            where = f"Alarm from {self._named(alarm)} on {self.worst_channel}."
            danger = self.first_danger
            worse = "" if danger is None else f" DANGER from snapshot {danger}: act now."
            return f"{where} {self._part()}{worse}"
        if last.health.severity == "warning" or (
            last.health.indicator and last.health.baseline_rising
        ):
            why = f"{self._unrepaired()}{self.evidence(last)}"
            return f"No alarm, but a warning stands. {why}".strip()
        doubt = _RISING * last.health.baseline_rising
        doubt += f" {low_rate_caveat(self.signal.rate_hz)}".rstrip()
        doubt += _TOO_SHORT * bool(last.health.rpm and _RACES & {*last.health.not_assessed})
        if last.health.ikl is None:
            done = "is learned. No snapshot came after it" if self.modes else "is yet to be learned"
            return f"The baseline {done}.{doubt}"
        if last.health.indicator and last.health.state == "ok":
            return (
                f"No alarm yet. The last snapshot's {last.health.indicator} is over a limit, but "
                "that has not lasted: measure again."
            )
        if is_faint(last.health):
            return f"No alarm, but {FAINT}.{doubt}"
        endings = {
            "ok": f"The machine is as it was learned.{doubt} {slow_shaft_caveat(self.machine)}",
            "stopped": f"The machine is stopped.{doubt}",
        }
        return f"No alarm. {endings[last.health.state]}".strip()

    def outlook(self) -> str:
        """The forecast in words, or why there is none. It may be empty."""
        if not (self.growing or self.snapshots[-1].readable):
            return ""
        return outlook(self.growing, self.snapshots[-1].health)

    def _unrepaired(self) -> str:
        """A sentence and a space, if an alarm limit of before the repair is still passed."""
        last, earlier = self.snapshots[-1].health, self.snapshots[: self.since_repair[0].index]
        judged = (
            s.health for s in reversed(earlier) if s.health.state in ("ok", "changed", "alarm")
        )
        before = next(judged, None)
        if before is None or not last.baseline_rising:
            return ""
        limits_db = {(each.name, each.channel): each.limits_db[1] for each in before.indicators}
        still = any(
            each.severity != "normal"
            and (limit_db := limits_db.get((each.name, each.channel))) is not None
            and each.db >= limit_db
            for each in last.indicators
        )
        return "Since the repair, the machine is past the alarm limits that it had before. " * still

    def _part(self) -> str:
        if self.fault is None:
            return "No part is named."
        if self.fault in BEARING_PARTS:
            return f"Damage to the {self.damaged_bearing}: {self.fault}."
        if self.fault == "bearing":
            return f"Damage to the {self.damaged_bearing}."
        return f"The fault is {self.fault}, in the {self.component}."

    def json(self) -> dict[str, Any]:
        names = self.signal.channel_names
        return {
            "severity": self.severity,
            "first_warning": self.first_warning,
            "first_alarm": self.first_alarm,
            "first_danger": self.first_danger,
            "unjudged_since": self.unjudged_since,
            "doubts": self.doubts,
            "fault": self.fault,
            "component": self.component,
            "channel": self.worst_channel,
            "baseline_fault": self.baseline_fault,
            "repairs": self.repairs,
            "forecast": self.forecast and self.forecast.json(),
            "growing": [each.json() for each in self.growing],
            "rate": self.signal.rate_hz,
            "unit": self.signal.unit,
            "band_edges_hz": self.trends.band_edges_hz.tolist(),
            "modes": [vars(operating_state) for operating_state in self.modes],
            "snapshots": [
                snapshot_json(s.index, s.health, names)
                | {
                    "file": s.file,
                    "readable": s.readable,
                    "problem": s.problem,
                    "repeated": s.repeated,
                }
                for s in self.snapshots
            ],
        }

    def table(self) -> tuple[list[str], list[list[object]]]:
        """A header, and a row for each snapshot."""
        bands = [f"band_{number}_change_db" for number in range(1, BANDS + 1)]
        told = list(dict.fromkeys(trend.name for trend in self.trends.indicators))
        later = [*_LATER_FIELDS, "not_assessed", *(f"{n.replace('-', '_')}_db" for n in told)]
        rows: list[list[object]] = [
            [
                *(s.index, s.file, channel_name(s.health, self.signal.channel_names)),
                *(getattr(s.health, name) for name in _CSV_FIELDS),
                *s.health.band_change_db,
                self.evidence(s),
                *(getattr(s.health, name) for name in _LATER_FIELDS),
                " ".join(s.health.not_assessed),
                *map({each.name: each.db for each in s.health.indicators}.get, told),
            ]
            for s in self.snapshots
        ]
        return ["index", "file", "channel", *_CSV_FIELDS, *bands, "evidence", *later], rows

    def tables(self) -> dict[str, Rows]:
        """The "snapshots", as `table` with dates, and the "indicators" with their limits."""
        header, rows = self.table()
        dated = [[*row, date] for row, date in zip(rows, self.dates, strict=True)]
        names = self.signal.channel_names
        readings = [
            [s.index, trend.name, trend.component, names[channel], db, *limits_db]
            for trend in self.trends.indicators
            for s, channel, db, limits_db in zip(
                self.snapshots, trend.channels, trend.db, trend.limits_db, strict=True
            )
        ]
        limits = [f"{severity}_db" for severity in SEVERITIES[1:]]
        return {
            "snapshots": ([*header, "date"], dated),
            "indicators": (["index", "indicator", "component", "channel", "db", *limits], readings),
        }

    def __repr__(self) -> str:
        return brief(
            self,
            snapshots=len(self.snapshots),
            severity=self.severity,
            state=self.snapshots[-1].health.state,
            fault=self.fault,
            first_alarm=self.first_alarm,
        )
