"""`python -m tools.accuracy.trains`: how `analyze` does on simulated trains, as Markdown.

A fault is right if a clear finding names it and its component. Of a bearing with no geometry,
`bearing` on its shaft is enough. "One of several" is a finding that names other components beside
it. "Right shaft" is the right fault on that shaft's other bearing or gear, and a wrong part is any
other clear finding that names a fault.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rotorwatch.analysis.results import UNEXPLAINED, Finding
from rotorwatch.simulation import BEARING_FAULTS, Fault
from tools.accuracy.tables import print_heading, print_row
from tools.accuracy.train_cases import CONDITIONS, SEVERITIES, SPEEDS, Case, draw

#: What became of a fault, best first. "Other finding" is a warning that does not name it.
GRADES = ("right", "right, but weak", "one of several", "right shaft", "other finding", "all-clear")
_NAMED = (*(name for name in CONDITIONS if name != "half-orders"), "bearing")


@dataclass(frozen=True)
class Outcome:
    """A case, and what `analyze` said."""

    case: Case
    severity: str
    findings: tuple[Finding, ...]

    @property
    def named(self) -> list[Finding]:
        """The findings that are clear and name a fault, worst first."""
        return [f for f in self.findings if f.confidence == "clear" and f.fault not in UNEXPLAINED]

    @property
    def wrong(self) -> list[Finding]:
        """Those of them that name a fault or a shaft that is sound."""
        faults = self.case.faults
        return [f for f in self.named if not any(_is_near(f, x) or _lists(f, x) for x in faults)]

    def grade(self, fault: Fault) -> str:
        """One of `GRADES`."""
        right = [f for f in self.findings if self._is_right(f, fault) and not f.components[1:]]
        if right:
            return GRADES[all(finding.confidence == "weak" for finding in right)]
        if any(_lists(finding, fault) for finding in self.findings):
            return "one of several"
        if any(_is_near(finding, fault) for finding in self.named):
            return "right shaft"
        return "all-clear" if self.severity == "normal" else "other finding"

    def _is_right(self, finding: Finding, fault: Fault) -> bool:
        """Of a bearing with no geometry, no more is asked than a bearing fault on its shaft."""
        undescribed = [
            f"{shaft.name} bearing {bearing.name}"
            for shaft in self.case.told.shafts
            for bearing in shaft.bearings
            if not bearing.orders
        ]
        if fault.component in undescribed:
            return _is_near(finding, fault) and f"{fault.component} ".startswith(
                f"{finding.component} "
            )
        return finding.fault == _name(fault) and fault.component in _components(finding)

    def __str__(self) -> str:
        case = self.case
        faults = [
            f"{f.condition} {f.severity:g} on {f.component}: {self.grade(f)}" for f in case.faults
        ]
        found = [f"{f.confidence} {f.title}{' (wrong)' * (f in self.wrong)}" for f in self.findings]
        return (
            f"{case.number}: {case.true.rpm:g} rpm, {case.speed}; "
            f"{'; '.join(faults) or 'healthy'} -> {'; '.join([self.severity, *found])}"
        )


def _name(fault: Fault) -> str:
    return "looseness" if fault.condition == "half-orders" else fault.condition


def _components(finding: Finding) -> list[str]:
    """Wear names both gears of a mesh."""
    return finding.component.split(" and ")


def _lists(finding: Finding, fault: Fault) -> bool:
    """Whether the faulty component is among several. "motor bearing" is any of the motor's."""
    listed = finding.components
    named = fault.component, (fault.component or "").rpartition(" ")[0]
    bearing = fault.condition in BEARING_FAULTS
    return len(listed) > 1 and any(each in listed for each in named[: 1 + bearing])


def _is_near(finding: Finding, fault: Fault) -> bool:
    """The right fault on the right shaft, if perhaps on its other bearing or gear."""
    names = (_name(fault), "bearing") if fault.condition in BEARING_FAULTS else (_name(fault),)
    shafts = [component.split()[0] for component in _components(finding)]
    return finding.fault in names and (fault.component or "").split()[0] in shafts


def sweep(numbers: Iterable[int]) -> list[Outcome]:
    """Analyse the cases of those numbers."""
    cases = map(draw, numbers)
    return [Outcome(c, (said := c.analysis()).severity, said.findings) for c in cases]


def print_confusion(outcomes: Sequence[Outcome]) -> None:
    """The worst fault named, in cases with one fault or none."""
    columns = (*_NAMED, "weak or unexplained", "all-clear")
    print_heading("Simulated", *columns)
    for condition in ("healthy", *CONDITIONS):
        counts = Counter(
            each.named[0].fault if each.named else columns[-1 if each.severity == "normal" else -2]
            for each in outcomes
            if ([f.condition for f in each.case.faults] or ["healthy"]) == [condition]
        )
        print_row(condition, *(str(counts[column] or "") for column in columns))


def print_grades(outcomes: Sequence[Outcome]) -> None:
    """What became of each fault, and how often a sound part was named beside it."""
    faults = [(each, fault) for each in outcomes for fault in each.case.faults]
    groups = {f"Severity {x:g}": [p for p in faults if p[1].severity == x] for x in SEVERITIES}
    plain = [(each, fault) for each, fault in faults if fault.severity >= 0.5]
    groups |= {f"0.5 or 1: {x}": [p for p in plain if p[1].condition == x] for x in CONDITIONS}
    groups |= {f"0.5 or 1: speed {x}": [p for p in plain if p[0].case.speed == x] for x in SPEEDS}
    groups["0.5 or 1: one of two"] = [p for p in plain if len(p[0].case.faults) == 2]
    print_heading("Faults", "Count", *map(str.capitalize, GRADES), "Wrong part named")
    for name, group in groups.items():
        counts = Counter(each.grade(fault) for each, fault in group)
        wrong = sum(bool(each.wrong) for each, _ in group)
        print_row(name, *map(str, (len(group), *(counts[grade] for grade in GRADES), wrong)))


def print_healthy(outcomes: Sequence[Outcome]) -> None:
    """False findings."""
    print_heading("Healthy machines", "Count", "All-clear", "Weak or unexplained", "Fault named")
    for speed in SPEEDS:
        group = [each for each in outcomes if not each.case.faults and each.case.speed == speed]
        clear = sum(each.severity == "normal" for each in group)
        named = sum(bool(each.named) for each in group)
        print_row(
            f"Speed {speed}", *map(str, (len(group), clear, len(group) - clear - named, named))
        )


def replay(number: int) -> None:
    """All that is known of one case."""
    case = draw(number)
    analysis = case.analysis()
    print(Outcome(case, analysis.severity, analysis.findings), case, sep="\n")
    print(f"Speed: {analysis.machine.rpm} rpm, {analysis.speed.source}", analysis.level, sep="\n")
    print(*(f"{f.title}: {f.reason}" for f in analysis.findings), *analysis.notes, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=400, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the first case's number and seed")
    parser.add_argument("--failures", action="store_true", help="also list what was not right")
    parser.add_argument("--replay", type=int, metavar="NUMBER", help="show one case in full")
    options = parser.parse_args()
    if options.replay is not None:
        replay(options.replay)
        return
    outcomes = sweep(range(options.first, options.first + options.cases))
    for table in (print_confusion, print_grades, print_healthy):
        table(outcomes)
    for each in outcomes if options.failures else ():
        grades = {each.grade(fault) for fault in each.case.faults}
        if each.wrong or grades - {"right"} or (not grades and each.severity != "normal"):
            print(each)


if __name__ == "__main__":
    main()
