"""The first screen of an analysis: what is wrong, how badly, what to do, what was not judged."""

from dataclasses import replace

from rotorwatch.analysis.forcing import part_name
from rotorwatch.analysis.results import Analysis, Finding
from rotorwatch.physics.zones import ISO_CLASSES, ZONE_MEANINGS
from rotorwatch.views.advice import headline_of, steps_for
from rotorwatch.views.content import Issue, Reading, Tone, Verdict
from rotorwatch.views.formatting import CHECK_SENSOR, counted, figure, listed

SEVERITY_BADGES: dict[str, tuple[Tone, str]] = {
    "warning": ("caution", "Warning: look at it"),
    "alarm": ("bad", "Alarm: plan a repair"),
    "danger": ("danger", "Danger: act now"),
}
#: More would push the rest off the first screen. The table of findings has all.
MOST_ISSUES = 3
#: Below this a machine of any ISO class is in zone A or B.
STRICTEST_MM_S = min(limits.bc_mm_s for limits in ISO_CLASSES.values())
SPEED_ORIGINS: dict[str | None, str] = {
    "tachometer": "from the tachometer",
    "spectrum": "measured in the spectrum",
    None: "",
    "stated": "as given, not confirmed",
}


def verdict_of(analysis: Analysis) -> Verdict:
    """It is green only if all was judged, and nothing casts doubt on that."""
    by_reason: dict[str, list[str]] = {}
    for each in analysis.not_assessed:
        by_reason.setdefault(each.reason, []).append(part_name(each.what))
    missed = [("; ".join(what), reason) for reason, what in by_reason.items()]
    verdict = _of_findings(analysis) if analysis.findings else _without_findings(analysis)
    return replace(verdict, not_judged=missed)


def readings_of(analysis: Analysis) -> list[Reading]:
    """The figures under the verdict."""
    worst, readings = analysis.worst, []
    if analysis.velocity_rms_mm_s is not None:
        value = f"{figure(analysis.velocity_rms_mm_s)} mm/s"
        zone = f"zone {analysis.zone}, " if _runs(analysis) else ""
        readings.append(Reading("Velocity RMS", value, f"{zone}on {analysis.fastest.name}"))
    unit = worst.unit or ""
    peak = f"peak {figure(worst.peak)} {unit}"
    readings.append(Reading(f"RMS of {worst.name}", f"{figure(worst.rms)} {unit}", peak))
    if worst.kurtosis is not None:
        hint = "3 is noise; impacts raise it"
        readings.append(Reading("Kurtosis", f"{worst.kurtosis:.1f}", hint))
    if _runs(analysis):
        rpm, train = analysis.speed.rpm, analysis.machine.train
        name = f"Speed of {train[0].name}" if train[1:] else "Shaft speed"
        value = f"{rpm:,.5g} rpm" if rpm else "not known"
        name = f"Mean {name[0].lower()}{name[1:]}" if analysis.speed.time_s is not None else name
        readings.append(Reading(name, value, SPEED_ORIGINS[analysis.speed.source]))
    return readings


def _runs(analysis: Analysis) -> bool:
    return analysis.worst.state == "running"


def _of_findings(analysis: Analysis) -> Verdict:
    findings = analysis.findings
    tone, status = SEVERITY_BADGES[analysis.severity]
    # One finding needs no list: the headline names it.
    issues = [Issue(f.severity, _headline(f), _reason(f, analysis)) for f in findings]
    reasons = [issues.pop().reason] if len(issues) == 1 else []
    if more := len(issues[MOST_ISSUES:]):
        reasons.append(f"The table below has {counted(more, 'more finding')}.")
    headline = _headline(findings[0])
    if len(findings) > 1:
        headline += f", and {counted(len(findings) - 1, 'more finding')}"

    first, *others = (
        steps_for(f.fault, f.component, f.severity, f.confidence == "weak")
        for f in findings[:MOST_ISSUES]
    )
    steps = list(first)
    for finding, own in zip(findings[1:], others, strict=False):
        fresh = [
            step for step in own[: 1 if finding.confidence == "weak" else 2] if step not in steps
        ]
        if fresh:
            about = finding.fault.replace("-", " ")
            steps.append(f"For the {about}: {fresh[0][0].lower()}{' '.join(fresh)[1:]}")
    steps += [CHECK_SENSOR] * bool(analysis.dead_channels)
    return Verdict(tone, status, headline, reasons + _level(analysis), steps, issues[:MOST_ISSUES])


def _headline(finding: Finding) -> str:
    return headline_of(finding.fault, finding.component, finding.confidence == "weak")


def _reason(finding: Finding, analysis: Analysis) -> str:
    if len(analysis.speeds) == 1 or finding.end_s - finding.start_s > 0.99 * analysis.duration_s:
        return finding.reason
    return f"{finding.reason} It shows from {finding.start_s:.3g} to {finding.end_s:.3g} s."


def _level(analysis: Analysis) -> list[str]:
    if not analysis.zone:
        return []
    level = f"Overall vibration is in zone {analysis.zone}"
    if not analysis.machine.zones:
        level += " of the most lenient ISO class"
    damaged = any(f.confidence == "clear" and f.is_of_impacts for f in analysis.findings)
    if damaged and analysis.zone in "AB":
        return [f"{level}, but bearings and gears are damaged long before that rises."]
    # The zone's meaning must not read as leave to run a machine with a finding, or of no class.
    plain = analysis.zone in "CD" or (analysis.machine.zones and not analysis.findings)
    return [f"{level}: {ZONE_MEANINGS[analysis.zone]}." if plain else f"{level}."]


def _without_findings(analysis: Analysis) -> Verdict:
    if analysis.worst.state == "sensor-fault":
        reason = "The signal is exactly constant, so nothing can be said of the machine."
        return Verdict(
            "caution", "No signal", "The sensor gives no signal", [reason], [CHECK_SENSOR]
        )
    if dead := analysis.dead_channels:
        headline = f"There is no signal on {listed(dead)}"
        reason = "The rest shows no fault, but a fault may show in one direction only."
        return Verdict(*SEVERITY_BADGES["warning"], headline, [reason], [CHECK_SENSOR])
    if not _runs(analysis):
        reason = "The signal is no more than a sensor's noise, so no fault could show."
        step = "Record again while the machine runs at its usual speed and load."
        return Verdict("neutral", "Stopped", "The machine appears to be stopped", [reason], [step])

    reasons = ["This is not an all-clear: a fault could hide in what was not judged."]
    if steps := [each.reason for each in analysis.obstacles]:
        return Verdict(*SEVERITY_BADGES["warning"], "Too little could be judged", reasons, steps)
    if doubts := _doubts(analysis):
        headline = "No fault found in what could be judged"
        reasons += filter(None, [analysis.bandwidth_caveat])
        return Verdict("neutral", "Incomplete", headline, reasons + _level(analysis), doubts)
    reason = "No described part shows a fault, and nothing strong is left unexplained."
    steps = [
        "The machine needs no work on this evidence. Measure again at the usual interval.",
        "Keep this recording, and pass it as --reference next time.",
    ]
    return Verdict("good", "Normal", "No fault found", [reason, *_level(analysis)], steps)


def _doubts(analysis: Analysis) -> list[str]:
    """A step for each thing that stands in the way of an all-clear."""
    mm_s = max(channel.steady_velocity_mm_s or 0.0 for channel in analysis.channels)
    steps = {
        "Supply what the list under Not judged asks for, and analyse again.": analysis.not_assessed,
        "Confirm the speed: every part's lines are sought by it.": analysis.speed.doubt,
        f"Pass --iso-class or --zones: {figure(mm_s)} mm/s is too much for some machines.": (
            not analysis.machine.zones and mm_s > STRICTEST_MM_S
        ),
        "Record again with a wider range, so that the signal does not clip.": any(
            channel.clipped_samples for channel in analysis.channels
        ),
    }
    return [step for step, applies in steps.items() if applies]
