"""What is known of a point, and what its points say of a machine."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rotorwatch.analysis.results import UNEXPLAINED
from rotorwatch.bindings.health import Health
from rotorwatch.bindings.indicators import db_per_decade
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.results import Result, Rows, brief
from rotorwatch.states import WORST_FIRST

NOT_SURVEYED = "not-surveyed"
#: What was not looked at comes before what was found sound.
_URGENCY = ("normal", None, *SEVERITIES[1:])
#: The indicator that shows a finding which has none of its own.
_SHOWN_BY = {"unexplained-vibration": "velocity"}
_POINT_COLUMNS = (
    *("severity", "state", "fault", "since", "velocity_mm_s", "zone", "recordings", "last_file"),
    *("last_date", "outlook", "reason"),
)


def urgency(severity: str | None) -> int:
    return _URGENCY.index(severity)


def is_latching(severity: str | None) -> bool:
    return urgency(severity) >= urgency("alarm")


@dataclass(frozen=True)
class Heard:
    """A fault as one point hears it. `strength_db` compares it with itself at other points."""

    fault: str
    component: str | None
    severity: str
    point: str = ""
    strength_db: float | None = None


@dataclass(frozen=True)
class Sign:
    """A finding. One that is not `clear` names no fault."""

    heard: Heard
    clear: bool
    reason: str


def strength_db(fault: str, health: Health, g_per_unit: float | None = 1.0) -> float | None:
    """A rotor's fault by its velocity, and impacts by their lines' height and the level together.

    The height is over the noise, so it stops rising once the impacts are most of the signal. From
    there on the level rises.
    """
    db = {reading.name: reading.db for reading in health.indicators}
    name = fault if fault in db else _SHOWN_BY.get(fault, "envelope-line")
    if name not in db or db_per_decade(name):
        return db.get(name)
    return db[name] + db.get("level", 0.0) + 20 * math.log10(g_per_unit or 1.0)


@dataclass(frozen=True)
class Trend:
    """The course of the indicator that matters most, in its own unit, up to the last recording.

    `direction` is "rising", "steady" or "falling", and `change_db` is from the few before the last.
    """

    indicator: str
    unit: str | None
    values: tuple[float, ...]
    direction: str
    change_db: float


@dataclass(frozen=True)
class PointResult:
    """A point as it stands. Its `severity` is None only if it was not looked at.

    Attributes:
        reason: Why it has that severity, in a sentence or two.
        since: The file from which the monitor has had that severity.
        forecast: As in the JSON of `health`, and `outlook` in words.
        doubts: Why it earns no all-clear, whatever its recordings show. Each is a warning.
        notes: What was passed over, or is out of the ordinary.
        not_assessed: Why some faults could not be looked for in the latest recording.
        last_running: The last file since the repair in which the machine ran.
        provisional: Why a `normal` is no all-clear yet, which is no warning.
        revisions: How many of its alarms were withdrawn, or named otherwise after an edit.
        revision: Tells of the last of those, until another recording comes.
    """

    name: str
    severity: str | None
    state: str
    reason: str
    faults: tuple[Heard, ...] = ()
    since: str | None = None
    trend: Trend | None = None
    forecast: dict[str, Any] | None = None
    outlook: str = ""
    velocity_mm_s: float | None = None
    zone: str | None = None
    recordings: int = 0
    last_file: str | None = None
    last_date: datetime | None = None
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    not_assessed: tuple[str, ...] = ()
    simulated: bool = False
    last_running: str | None = None
    provisional: str | None = None
    revisions: int = 0
    revision: str | None = None

    def doubted(self, doubt: str, state: str | None = None) -> "PointResult":
        """At least a warning. A worse severity keeps its reason."""
        calm = urgency(self.severity) < urgency("warning")
        return replace(
            self,
            severity="warning" if calm else self.severity,
            state=state or ("changed" if self.state == "ok" else self.state),
            reason=doubt if calm else self.reason,
            doubts=(*self.doubts, doubt),
        )

    def awaiting(self, doubt: str) -> "PointResult":
        """Without its findings, which are of a machine that has been changed since."""
        blank = replace(self, severity=None, faults=(), since=None, doubts=())
        return replace(blank, trend=None, forecast=None, outlook="").doubted(doubt, "waiting")

    def noted(self, *notes: str) -> "PointResult":
        return replace(self, notes=(*self.notes, *notes)) if notes else self

    @property
    def fault(self) -> str | None:
        return next((each.fault for each in self.faults if each.fault not in UNEXPLAINED), None)

    @property
    def seconds_left(self) -> float:
        """The likely running time until `danger`, or infinity if that is not known."""
        seconds = (self.forecast or {}).get("seconds")
        return float(seconds[1]) if seconds else math.inf

    def __repr__(self) -> str:
        return _brief(self)


@dataclass(frozen=True)
class MachineResult(Result):
    """`faults` are worst first, each once and where it is strongest.

    `worst` is the point that gives the severity, or None for a machine with no point.
    """

    name: str
    severity: str | None
    state: str
    faults: tuple[Heard, ...]
    worst: PointResult | None
    points: tuple[PointResult, ...]

    @property
    def named(self) -> Heard | None:
        """The worst fault that has a name."""
        return next((each for each in self.faults if each.fault not in UNEXPLAINED), None)

    @property
    def fault(self) -> str | None:
        return self.named.fault if self.named else None

    @property
    def soonest(self) -> PointResult | None:
        """The point whose forecast reaches `danger` first, unless one is there."""
        if self.severity == "danger":
            return None
        ahead = [(p.seconds_left, p.forecast["snapshots"], p) for p in self.points if p.forecast]
        return min(ahead, key=lambda each: each[:2])[2] if ahead else None

    def tables(self) -> dict[str, Rows]:
        """Its "points"."""
        return {"points": point_rows([self])}

    def __repr__(self) -> str:
        return _brief(self)


def _brief(of: PointResult | MachineResult) -> str:
    return brief(of, name=of.name, severity=of.severity, state=of.state, fault=of.fault)


def point_rows(machines: Iterable[MachineResult]) -> Rows:
    """A row for each point of each machine."""
    rows = [
        [
            *(machine.name, point.name, *(getattr(point, name) for name in _POINT_COLUMNS)),
            *(" ".join(texts) for texts in (point.doubts, point.not_assessed)),
        ]
        for machine in machines
        for point in machine.points
    ]
    return ["machine", "point", *_POINT_COLUMNS, "doubts", "not_assessed"], rows


def machine_result(name: str, points: Sequence[PointResult]) -> MachineResult:
    """A machine is as bad as its worst point, and each fault is put where it is strongest."""
    judged = [point for point in points if point.severity]
    faults = worst_first(replace(each, point=p.name) for p in judged for each in p.faults)
    placed = faults[0].point if faults else None

    def concern(point: PointResult) -> tuple[int, bool, bool]:
        rising = point.trend is not None and point.trend.direction == "rising"
        return urgency(point.severity), point.name == placed, rising

    worst = max(judged or points, key=concern, default=None)
    state = min((point.state for point in judged), key=WORST_FIRST.index, default=NOT_SURVEYED)
    severity = worst.severity if worst else None
    return MachineResult(name, severity, state, faults, worst, tuple(points))


def worst_first(heard: Iterable[Heard]) -> tuple[Heard, ...]:
    """Each fault of each part once: where it is strongest, and as bad as it is anywhere."""
    alike: dict[tuple[str, str | None], list[Heard]] = {}
    for each in heard:
        alike.setdefault((each.fault, each.component), []).append(each)
    merged = [
        replace(
            max(group, key=lambda h: -math.inf if h.strength_db is None else h.strength_db),
            severity=max((each.severity for each in group), key=urgency),
        )
        for group in alike.values()
    ]
    merged.sort(key=lambda h: (-urgency(h.severity), h.fault in UNEXPLAINED, h.fault == "bearing"))
    return tuple(merged)
