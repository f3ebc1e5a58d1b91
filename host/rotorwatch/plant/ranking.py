"""A survey's result: the machines in order of urgency, as JSON and as a table."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import to_builtins

from rotorwatch.analysis.results import fault_in_words
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.health.times import span_in_words
from rotorwatch.physics.hearing import EARLY_DAMAGE
from rotorwatch.plant.changes import Change
from rotorwatch.plant.points import Plant
from rotorwatch.plant.results import MachineResult, PointResult, point_rows, urgency
from rotorwatch.recordings.ordering import in_natural_order
from rotorwatch.results import Result, Rows, brief

#: The severity says as much as these.
PLAIN_STATES = ("ok", "changed", "alarm")
_COLUMNS = (
    *("name", "severity", "state", "fault", "component", "point", "since", "trend", "indicator"),
    *("change_db", "danger_earliest_days", "danger_likely_days", "danger_latest_days", "change"),
    *("severity_before", "fault_before", "new_recordings", "last_date", "reason", "not_judged"),
)


def ranked(
    machines: Sequence[MachineResult], changes: Mapping[str, Change]
) -> tuple[MachineResult, ...]:
    """By severity. Then the soonest in danger, a known fault, what got worse and what rises."""
    places = {name: n for n, name in enumerate(in_natural_order(m.name for m in machines))}

    def key(machine: MachineResult) -> tuple[float, ...]:
        trend = machine.worst and machine.worst.trend
        return (
            -urgency(machine.severity),
            machine.soonest.seconds_left if machine.soonest else math.inf,
            not machine.faults,
            changes[machine.name].kind != "worse",
            not (trend and trend.direction == "rising"),
            places[machine.name],
        )

    return tuple(sorted(machines, key=key))


@dataclass(frozen=True)
class Survey(Result):
    """`machines` are worst first, and `changes` are by their names."""

    plant: Plant
    machines: tuple[MachineResult, ...]
    changes: Mapping[str, Change]

    def counts(self) -> dict[str | None, int]:
        """How many machines have each severity, from the worst. None is for not surveyed."""
        counts = Counter(machine.severity for machine in self.machines)
        return {severity: counts[severity] for severity in (*SEVERITIES[::-1], None)}

    @property
    def learning(self) -> int:
        """How many of the `normal` machines have a point that earns no all-clear yet."""
        normal = (machine for machine in self.machines if machine.severity == "normal")
        return sum(any(point.provisional for point in machine.points) for machine in normal)

    def json(self) -> dict[str, Any]:
        return {"name": self.plant.name, "machines": [self._json(each) for each in self.machines]}

    def _json(self, machine: MachineResult) -> dict[str, Any]:
        named, worst, soonest = machine.named, machine.worst, machine.soonest
        fields: dict[str, Any] = to_builtins(
            {
                "name": machine.name,
                "severity": machine.severity,
                "state": machine.state,
                "fault": machine.fault,
                "component": named and named.component,
                "point": point_of(machine),
                "reason": reason_of(machine),
                "since": worst and worst.since,
                "trend": worst and worst.trend,
                "forecast": soonest and soonest.forecast,
                "change": self.changes[machine.name],
                "faults": machine.faults,
                "not_judged": not_judged(machine),
                "points": [vars(point) | {"fault": point.fault} for point in machine.points],
            }
        )
        return fields

    def table(self) -> tuple[list[str], list[list[object]]]:
        """A header, and a row for each machine."""
        return list(_COLUMNS), [self._row(machine) for machine in self.machines]

    def tables(self) -> dict[str, Rows]:
        """The "machines", which is `table`, and their "points"."""
        return {"machines": self.table(), "points": point_rows(self.machines)}

    def __repr__(self) -> str:
        counts = {severity or "not_surveyed": n for severity, n in self.counts().items() if n}
        return brief(self, name=self.plant.name or None, machines=len(self.machines), **counts)

    def _row(self, machine: MachineResult) -> list[object]:
        named, worst, change = machine.named, machine.worst, self.changes[machine.name]
        trend, soonest = worst and worst.trend, machine.soonest
        seconds = soonest and soonest.forecast and soonest.forecast["seconds"]
        return [
            *(machine.name, machine.severity, machine.state, machine.fault),
            *(named and named.component, point_of(machine), worst and worst.since),
            *((trend.direction, trend.indicator, trend.change_db) if trend else [None] * 3),
            *([round(each / 86_400, 2) for each in seconds] if seconds else [None] * 3),
            *(change.kind, change.severity_before, change.fault_before, change.new_recordings),
            *(worst and worst.last_date, reason_of(machine), " ".join(not_judged(machine))),
        ]


def point_of(machine: MachineResult) -> str | None:
    """Where its fault is strongest or, with none, its worst point."""
    if heard := machine.named or next(iter(machine.faults), None):
        return heard.point
    return machine.worst.name if machine.worst and machine.severity else None


def reason_of(machine: MachineResult) -> str:
    return machine.worst.reason if machine.worst else "It has no point."


def not_judged(machine: MachineResult) -> list[str]:
    """Each point that earns no all-clear or was not surveyed, with the reason."""
    return [
        f"{point.name}: {doubt}"
        for point in machine.points
        for doubt in (_reservations(point) if point.severity else remarks_on(point))
    ]


def _reservations(point: PointResult) -> tuple[str, ...]:
    if point.severity != "normal":
        return point.doubts
    unheard = (reason for reason in point.not_assessed if EARLY_DAMAGE in reason)
    return tuple(filter(None, (point.provisional, *unheard)))


def part_in_words(machine: MachineResult) -> str:
    """Such as "outer-race on fan bearing 6205, and 1 more"."""
    if not machine.faults:
        return ""
    first, more = machine.named or machine.faults[0], len(machine.faults) - 1
    return fault_in_words(first.fault, first.component) + f", and {more} more" * bool(more)


def trend_in_words(point: PointResult | None) -> str:
    if point is None or point.trend is None:
        return ""
    trend = point.trend
    moved = f": {trend.indicator} {trend.change_db:+.0f} dB"
    return trend.direction + moved * (trend.direction != "steady")


def forecast_in_words(point: PointResult | None) -> str:
    """The likely time until `danger`, and its range."""
    if point is None or point.forecast is None:
        return ""
    if seconds := point.forecast["seconds"]:
        early, likely, late = map(span_in_words, seconds)
        return f"{likely} ({early if seconds[0] else 'now'} to {late})"
    return "{1} recording(s) ({0} to {2})".format(*point.forecast["snapshots"])


def change_in_words(change: Change) -> str:
    if change.kind in ("worse", "better"):
        return f"{change.kind}: was {change.severity_before}"
    if change.kind == "other-fault":
        return f"fault was {change.fault_before or 'not named'}"
    return "first survey" if change.kind == "first" else "same"


def severity_in_words(machine: MachineResult) -> str:
    """With the state, where that says more."""
    telling = machine.state not in PLAIN_STATES
    return (
        machine.severity + f" ({machine.state})" * telling if machine.severity else "not surveyed"
    )


def recorded_in_words(point: PointResult | None) -> str:
    """The date of its last recording, or else that file's name."""
    if point is None:
        return ""
    return f"{point.last_date:%Y-%m-%d}" if point.last_date else point.last_file or ""


def remarks_on(point: PointResult) -> list[str]:
    """Why it is not normal, and what could not be judged or was passed over."""
    if point.severity is None:
        return [f"Not surveyed. {point.reason}"]
    why = [point.reason] * (point.severity != "normal")
    return list(dict.fromkeys([*why, *_reservations(point), *point.notes]))
