"""Keeping a part's name no surer than the speed that it rests on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rotorwatch.analysis.findings import findings_of, merged
from rotorwatch.analysis.inspection import Inspection, inspect
from rotorwatch.analysis.parts import Part
from rotorwatch.analysis.results import UNEXPLAINED, Finding
from rotorwatch.analysis.rivals import first_shown
from rotorwatch.analysis.speed import Speed
from rotorwatch.bindings.families import BEARING_PARTS
from rotorwatch.physics.families import SAME_LINE, is_exact
from rotorwatch.physics.machine import Machine
from rotorwatch.recordings import Recording

_RACES = ("outer-race", "inner-race")


def sure_findings(
    seen: Inspection, part: Part, recording: Recording, machine: Machine
) -> list[Finding]:
    """What is wrong in one part. A fault whose name goes by a speed in doubt is unexplained."""

    def judged(speed: Speed) -> list[Finding]:
        again = inspect(part, recording.channels, recording.require_rate(), machine, speed)
        return findings_of(again, recording.names, machine)

    findings = findings_of(seen, recording.names, machine)
    for rival in seen.speed.rivals:
        findings = list(_beside_a_rival(findings, seen, judged(rival), rival))
    if stated := seen.speed.overruled:
        findings = _with_damage_at(stated, findings, seen, judged)
    elif nearby := _off_the_harmonic(findings, seen):
        findings = max(findings, judged(nearby), key=lambda own: any(map(_is_damage, own)))
    doubt = "but the first of its lines is missing"
    return merged(
        _unnamed(f, seen, doubt) if _lacks_its_first_line(f, seen, recording.names) else f
        for f in findings
    )


def _with_damage_at(
    stated: Speed,
    findings: list[Finding],
    seen: Inspection,
    judged: Callable[[Speed], list[Finding]],
) -> list[Finding]:
    """A bearing that is damaged at the stated speed stays an alarm, whatever else turns nearby."""
    if any(map(_is_damage, findings)):
        return findings
    doubt = "but other lines contradict that speed"
    return [*(_unnamed(f, seen, doubt, stated) for f in judged(stated) if _is_damage(f)), *findings]


def _off_the_harmonic(findings: Sequence[Finding], seen: Inspection) -> Speed | None:
    """The speed that a race's line gives, if it was discounted as a mere nameplate's harmonic."""
    speed = seen.speed
    for each in findings if speed.source == "stated" else ():
        if each.family and each.line_hz and each.confidence == "weak" and each.fault in _RACES:
            order = each.line_hz / (each.family.shaft_order * speed.shaft_hz)
            if abs(order - round(order)) < SAME_LINE / 2 * order and is_exact(each.family):
                return speed.scaled_to(60 * each.line_hz / each.family.order)
    return None


def _is_damage(finding: Finding) -> bool:
    return _is_named(finding) and finding.is_of_impacts and finding.fault in BEARING_PARTS


def _beside_a_rival(
    findings: Sequence[Finding], seen: Inspection, others: Sequence[Finding], rival: Speed
) -> Iterator[Finding]:
    """The findings that stand, given the `others` that there would be at a rival speed."""
    new = [f for f in others if f.fault not in UNEXPLAINED and not _is_among(f, findings)]
    for finding in findings:
        other = next((f for f in new if f.is_of_impacts == finding.is_of_impacts), None)
        agreed = any(_is_among(f, [finding]) for f in others if _is_named(f))
        contested = seen.speed.outweighed or (other and not _feigns(finding, rival))
        if _is_named(finding) and contested and not agreed:
            doubt = f"but at {rival.rpm:.0f} rpm it is {other.title if other else 'not'}"
            yield _unnamed(finding, seen, doubt)
        else:
            yield finding
    # A wrong speed hides a fault as easily as it names one.
    hidden = [other for other in others if _is_named(other) or seen.speed.outweighed]
    for other in () if findings else hidden:
        sign = _unnamed(other, seen, f"but at {seen.speed.rpm:.0f} rpm it is no fault", rival)
        yield replace(sign, confidence="weak", severity="warning")


def _feigns(finding: Finding, rival: Speed) -> bool:
    """Whether a fault's own tones, such as half orders, are what passes for that speed."""
    family, line_hz = finding.family, finding.line_hz
    if not (family and line_hz and finding.fault in ("looseness", "belt")):
        return False
    lines_hz = (k * line_hz for k in family.harmonics)
    return any(abs(hz / rival.shaft_hz - 1) < SAME_LINE for hz in lines_hz)


def _is_named(finding: Finding) -> bool:
    return finding.confidence == "clear" and finding.fault not in UNEXPLAINED


def _is_among(other: Finding, findings: Sequence[Finding]) -> bool:
    """Whether one of them clearly names that fault, and every part that it may be on."""
    same = (f for f in findings if _is_named(f) and f.fault == other.fault)
    return any({*other.components} <= {*finding.components} for finding in same)


def _lacks_its_first_line(finding: Finding, seen: Inspection, names: Sequence[str]) -> bool:
    """At a wrong speed, one part's harmonics may fall on some of another's."""
    family, line_hz = finding.family, finding.line_hz
    if seen.speed.measured or not _is_named(finding):
        return False
    if not (family and line_hz and finding.is_of_impacts and family.fault in BEARING_PARTS):
        return False
    envelope = seen.channels[names.index(finding.channel)].envelope
    return first_shown(family, line_hz, envelope) > family.harmonics[0]


def _unnamed(finding: Finding, seen: Inspection, doubt: str, at: Speed | None = None) -> Finding:
    """It is as bad as before, whichever part it is."""
    reason = (
        f"{finding.reason} At {(at or seen.speed).rpm:.0f} rpm that is {finding.title}, {doubt}: "
        "settle the speed before any repair."
    )
    fault = "unexplained-impacts" if finding.is_of_impacts else "unexplained-vibration"
    return replace(finding, fault=fault, component=seen.rotors[0].name, reason=reason)
