"""The report of `survey`."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.files import StrPath
from rotorwatch.plant import ranking
from rotorwatch.plant.ranking import Survey
from rotorwatch.plant.results import MachineResult, PointResult
from rotorwatch.views import charts
from rotorwatch.views.advice import headline_of, steps_for
from rotorwatch.views.analysis_verdict import MOST_ISSUES, SEVERITY_BADGES
from rotorwatch.views.content import (
    Block,
    Chart,
    Column,
    Download,
    Issue,
    Reading,
    Report,
    Section,
    Table,
    Verdict,
)
from rotorwatch.views.formatting import counted, listed, short_name, with_unit
from rotorwatch.views.page import write_page

#: Machines that get a section of their own. The tables list the rest too.
MOST_DETAILED = 20
_CHART_PX = 190
#: Set as a number, which keeps a date on one line.
_RECORDED = Column("Recorded", "s")
_STATE_WORDS = {"offline": "no new recording", "waiting": "no recording"}


def write_survey_report(path: StrPath, survey: Survey) -> None:
    """Write the page for a plant's survey."""
    write_page(path, survey_report(survey))


def survey_report(survey: Survey) -> Report:
    points = [(machine, point) for machine in survey.machines for point in machine.points]
    pressing = [each for each in survey.machines if each.severity not in (None, "normal")]
    surveyed = sum(point.severity is not None for _, point in points)
    return Report(
        kind="Plant survey",
        subject=survey.plant.name or short_name(survey.plant.path),
        simulated=any(point.simulated for _, point in points),
        verdict=_verdict(survey, pressing),
        readings=[
            Reading((severity or "not surveyed").capitalize(), f"{count:,}")
            for severity, count in survey.counts().items()
        ],
        cautions=[],
        sections=[
            Section(
                "The ranking", "", [_ranking(survey), Download("Every figure", *survey.table())]
            ),
            *(_machine(each) for each in pressing[:MOST_DETAILED]),
            Section("Every point", "", [_points("Points", points)] if points else [], folded=True),
        ],
        facts={
            "Plant file": short_name(survey.plant.path),
            "Points": f"{surveyed:,} of {len(points):,} surveyed",
            "Recordings": f"{sum(point.recordings for _, point in points):,}",
        },
    )


def _verdict(survey: Survey, pressing: Sequence[MachineResult]) -> Verdict:
    missed = [(m.name, " ".join(why)) for m in survey.machines if (why := ranking.not_judged(m))]
    missed += [(m.name, ranking.reason_of(m)) for m in survey.machines if not m.points]
    if more := len(missed[MOST_ISSUES:]):
        missed[MOST_ISSUES:] = [(counted(more, "more machine"), "See Every point, below.")]
    worse = [name for name, change in survey.changes.items() if change.kind == "worse"]
    reasons = [f"Worse since the last survey: {listed(worse)}."] if worse else []
    if not pressing:
        normal = survey.counts()["normal"]
        headline = "No surveyed machine needs attention" if normal else "No machine was surveyed"
        steps = ["Survey again after the next round."] * bool(normal)
        steps += ["Follow the nodes with rotorwatch stream."] * any(
            point.severity is None for machine in survey.machines for point in machine.points
        )
        if survey.learning:
            headline = f"No fault found, with {counted(survey.learning, 'machine')} still learning"
        status = "Not all judged" if missed else "Normal"
        return Verdict(
            "neutral" if missed else "good", status, headline, reasons, steps, (), missed
        )
    first = pressing[:MOST_ISSUES]
    issues = [Issue(m.severity or "", f"{m.name}: {_headline(m)}", _course(m)) for m in first]
    steps = [f"{each.name}: {_steps(each)[0]}" for each in first]
    needs = "needs" if len(pressing) == 1 else "need"
    headline = f"{len(pressing):,} of {counted(len(survey.machines), 'machine')} {needs} attention"
    return Verdict(
        *SEVERITY_BADGES[first[0].severity or ""], headline, reasons, steps, issues, missed
    )


def _is_doubted(machine: MachineResult) -> bool:
    """Whether its severity comes only from what could not be judged."""
    return machine.worst is not None and machine.worst.reason in machine.worst.doubts


def _headline(machine: MachineResult) -> str:
    if heard := machine.named or next(iter(machine.faults), None):
        return headline_of(heard.fault, heard.component or "machine", False)
    return "No all-clear" if _is_doubted(machine) else "Something has changed, and no part is named"


def _course(machine: MachineResult) -> str:
    if not machine.faults:
        return f"At {ranking.point_of(machine)}: {ranking.reason_of(machine)}"
    since = machine.worst and machine.worst.since
    left = ranking.forecast_in_words(machine.soonest)
    return (
        f"Strongest at {ranking.point_of(machine)}."
        + f" The {machine.severity} has stood since {since}." * bool(since)
        + f" Danger is likely in {left} of running." * bool(left)
    )


def _steps(machine: MachineResult) -> list[str]:
    if heard := machine.named or next(iter(machine.faults), None):
        return steps_for(heard.fault, heard.component or "machine", heard.severity, False)
    if _is_doubted(machine):
        return [f"See to the recordings of {ranking.point_of(machine)}, and survey again."]
    if file := machine.worst and machine.worst.last_running:
        return [f"Run rotorwatch analyze on {file} of {ranking.point_of(machine)}."]
    return [f"Measure {ranking.point_of(machine)} while the machine runs, and survey again."]


def _ranking(survey: Survey) -> Table:
    columns = [
        Column("Machine"),
        Column("Severity", "state"),
        Column("State"),
        Column("Part", "words"),
    ]
    columns += map(Column, ("Point", "Trend", "Danger in", "Change"))
    columns.append(_RECORDED)
    compared = any(change.kind != "first" for change in survey.changes.values())
    rows = [
        (
            machine.name,
            machine.severity or "not surveyed",
            _telling_state(machine.state, machine.severity),
            ranking.part_in_words(machine) or None,
            ranking.point_of(machine),
            ranking.trend_in_words(machine.worst) or None,
            ranking.forecast_in_words(machine.soonest) or None,
            ranking.change_in_words(survey.changes[machine.name]) if compared else None,
            ranking.recorded_in_words(machine.worst) or None,
        )
        for machine in survey.machines
    ]
    aside = "A forecast is in running time, with its range. Plan by the early end."
    return Table("Machines, worst first", columns, rows, aside=aside)


def _telling_state(state: str, severity: str | None) -> str | None:
    return (
        _STATE_WORDS.get(state, state) if severity and state not in ranking.PLAIN_STATES else None
    )


def _machine(machine: MachineResult) -> Section:
    blocks: list[Block] = [
        _points(f"Points of {machine.name}", [(machine, p) for p in machine.points], False)
    ]
    if machine.worst and (trend := machine.worst.trend):
        count = len(trend.values)
        trace = charts.line(np.arange(1 - count, 1), np.array(trend.values), width=1.6)
        x = charts.axis(
            "Recordings before the last", range=[0.7 - count, 0.3], dtick=1 + count // 13
        )
        y = charts.axis(with_unit(trend.indicator, trend.unit), rangemode="tozero")
        title = f"The trend at {machine.worst.name}"
        data = [trace | {"mode": "lines+markers"}]
        blocks.append(
            Chart(title, data, charts.layout(x, y), _CHART_PX, aside=machine.worst.outlook)
        )
    return Section(f"{machine.name}: {_headline(machine)}", " ".join(_steps(machine)), blocks)


def _points(
    title: str, points: Sequence[tuple[MachineResult, PointResult]], whose: bool = True
) -> Table:
    columns = [Column("Machine", "text" if whose else "csv"), Column("Point")]
    columns += [Column("Severity", "state"), Column("mm/s", "figure"), Column("Zone")]
    columns += [_RECORDED, Column("Evidence", "words")]
    rows = [
        (
            *(machine.name, point.name, point.severity or "not surveyed"),
            *(point.velocity_mm_s, point.zone, ranking.recorded_in_words(point) or None),
            " ".join(
                dict.fromkeys(
                    [
                        point.reason,
                        *ranking.remarks_on(point) * bool(point.severity),
                        *point.not_assessed,
                    ]
                )
            ),
        )
        for machine, point in points
    ]
    return Table(title, columns, rows)
