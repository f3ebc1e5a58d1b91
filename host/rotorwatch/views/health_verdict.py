"""The first screen of a health report: how bad, since when, which part, and how long is left."""

from dataclasses import replace

import numpy as np

from rotorwatch.analysis.forcing import part_name
from rotorwatch.bindings.families import FAULTS
from rotorwatch.bindings.health import Health
from rotorwatch.bindings.severity import limits_in_force
from rotorwatch.bindings.velocity import velocity_zone
from rotorwatch.health.run import HealthRun, Snapshot
from rotorwatch.health.slow_shafts import slow_shaft_caveat
from rotorwatch.health.snapshots import is_faint, was_measured
from rotorwatch.health.times import span_in_words
from rotorwatch.physics.compiled import knows_a_bearing
from rotorwatch.physics.hearing import EARLY_DAMAGE, low_rate_caveat
from rotorwatch.physics.zones import ZONE_MEANINGS
from rotorwatch.views.advice import STOP, headline_of, steps_for
from rotorwatch.views.analysis_verdict import MOST_ISSUES, SEVERITY_BADGES, STRICTEST_MM_S
from rotorwatch.views.content import Issue, Reading, Verdict
from rotorwatch.views.formatting import CHECK_SENSOR, counted, figure, listed, short_name

_ANALYZE = "Run rotorwatch analyze on a late snapshot to look for the source."


def name_of(run: HealthRun, index: int) -> str:
    """A snapshot's date, or else its file, or else its number."""
    if (date := run.dates[index]) is None:
        return short_name(run.snapshots[index].file) or str(index)
    return f"{date:%d %b %Y, %H:%M}".removesuffix(", 00:00")


def last_running(run: HealthRun) -> Snapshot | None:
    """The last since the repair in which any channel was measured."""
    return next((s for s in reversed(run.since_repair) if was_measured(s.health)), None)


def verdict_of(run: HealthRun) -> Verdict:
    """It is green only if all was judged, and nothing casts doubt on that."""
    missed = _not_judged(run)
    verdict = _calm(run, bool(missed)) if run.monitor_severity == "normal" else _raised(run)
    return replace(verdict, not_judged=missed)


def _when(run: HealthRun, index: int) -> str:
    return f"snapshot {index}" + (f" ({name_of(run, index)})" if run.dates[index] else "")


def _parts(run: HealthRun) -> dict[tuple[str, str], int]:
    """Each fault and component that stands, with the snapshot that first named it."""
    start = run.standing_since.index if run.first_alarm is None else run.first_alarm
    named: dict[tuple[str, str], int] = {}
    for each in run.snapshots[start:]:
        if each.health.fault and each.health.component:
            named.setdefault((each.health.fault, each.health.component), each.index)
    return named


def _raised(run: HealthRun) -> Verdict:
    parts, severity, since = _parts(run), run.monitor_severity, run.standing_since.index
    course = f"The {severity} has stood since {_when(run, since)}."
    if severity == "danger":
        course = f"The machine has been in danger since {_when(run, since)}."
        if run.first_alarm is not None and run.first_alarm < since:
            course += f" The alarm came at {_when(run, run.first_alarm)}."
    reasons = [course, run.outlook(), *_present(run), _zone(run)]
    issues = [
        Issue(severity, headline_of(*part, False), f"First named at {_when(run, index)}.")
        for part, index in parts.items()
    ]
    if parts:
        headline = issues[0].title
        headline += f", and {counted(len(parts) - 1, 'more finding')}" * (len(parts) > 1)
        each_part = (steps_for(*part, severity, False) for part in list(parts)[:MOST_ISSUES])
        steps = list(dict.fromkeys(step for own in each_part for step in own))
    elif _only_a_new_speed(run):
        headline = "The machine runs at a speed that was not learned"
        steps = [
            "Run rotorwatch analyze on a snapshot at this speed.",
            "Only if that finds no fault, add this speed to the baseline with --add.",
        ]
    else:
        headline = f"The vibration passed its {severity} limit, and no part is named"
        steps = _unnamed_steps(run)
    steps += [_cure(run.snapshots[-1])] * (run.unjudged_since is not None)
    steps += run.doubts
    if severity != "warning":
        steps.append("After the repair, pass --repaired to start a new baseline.")
    shown = issues[:MOST_ISSUES] if len(issues) > 1 else []
    return Verdict(*SEVERITY_BADGES[severity], headline, [r for r in reasons if r], steps, shown)


def _only_a_new_speed(run: HealthRun) -> bool:
    last = run.snapshots[-1].health
    calm = run.monitor_severity == "warning" and not (
        _passed(last) or run.growing or run.baseline_fault
    )
    return calm and bool(last.new_speed_ratio)


def _passed(health: Health) -> list[str]:
    """The indicators that are over a limit."""
    return [each.name for each in health.indicators if each.severity != "normal"]


def _unnamed_steps(run: HealthRun) -> list[str]:
    """No step adds to the baseline: a failing machine would be learned as sound."""
    steps = [STOP] * (run.monitor_severity == "danger")
    steps += ["Inspect the machine, and check that the sensor is still firmly mounted.", _ANALYZE]
    if run.monitor_severity == "warning":
        steps.append("Ask whether the speed, the load or the process changed.")
    return steps + ["Measure more often until the cause is known."] * (
        run.monitor_severity != "danger"
    )


def _present(run: HealthRun) -> list[str]:
    """What the last snapshots show. Quiet is no sign that damage has gone."""
    last, running, told = run.snapshots[-1], last_running(run), []
    if running and (_passed(running.health) or running.health.state == "changed"):
        told.append(f"At {_when(run, running.index)}, {evidence_of(run, running)}.")
    elif running and last.health.alarm_latched:
        told.append(
            "The last running snapshot passed no limit. That does not clear the alarm: damage "
            "does not heal, and its signs come and go."
        )
    if last.health.state == "stopped":
        told.append("The machine is now stopped.")
    elif run.unjudged_since is not None and last is not running:
        told.append(_unjudged(run, run.unjudged_since))
    return told


def _unjudged(run: HealthRun, since: int) -> str:
    last = run.snapshots[-1]
    cause = last.problem.partition("; ")[0] if last.problem else evidence_of(run, last)
    return f"From {_when(run, since)} on, not all could be judged: {cause}."


def _cure(snapshot: Snapshot) -> str:
    """For one that could not be judged. An error's message gives its cure after a semicolon."""
    if not snapshot.problem:
        return CHECK_SENSOR
    cure = snapshot.problem.partition("; ")[2] or "check the data collector and its files"
    return f"{cure[0].upper()}{cure[1:]}."


def evidence_of(run: HealthRun, snapshot: Snapshot) -> str:
    """As the command prints it, less the severity, for which a page has a badge."""
    words = run.evidence(snapshot).replace("; danger: act now", "")
    component = snapshot.health.component or ""
    return words.replace(f"in the {component}", f"in the {part_name(component)}")


def _velocity(run: HealthRun) -> tuple[float, str, str] | None:
    """The last running velocity as measured, with its channel and its zone."""
    running = last_running(run)
    if running is None or np.isnan(mm_s := run.trends.velocity_mm_s[running.index]).all():
        return None
    channel = int(np.nanargmax(mm_s))
    limits = limits_in_force(run.machine.zone_limits_mm_s)
    zone = running.health.zone or velocity_zone({"zone_limits_mm_s": limits}, float(mm_s[channel]))
    return float(mm_s[channel]), run.signal.channel_names[channel], zone or ""


def _zone(run: HealthRun) -> str:
    if (velocity := _velocity(run)) is None:
        return ""
    zone = velocity[2]
    level = f"The velocity is in zone {zone}"
    level += "" if run.machine.zones else " of the most lenient ISO class"
    if zone in "CD":
        return f"{level}: {ZONE_MEANINGS[zone]}."
    damaged = run.monitor_severity in ("alarm", "danger")
    return level + (
        ", but bearings and gears are damaged long before that rises." if damaged else "."
    )


def _calm(run: HealthRun, incomplete: bool) -> Verdict:
    last = run.snapshots[-1]
    judged = sum(s.health.state in ("ok", "changed") for s in run.since_repair)
    calm = f"No alarm came in {counted(judged, 'running snapshot')}"
    calm += " since the repair." if run.repairs else "."
    if (since := run.unjudged_since) is not None:
        headline = "The last snapshot has no usable signal"
        if last.problem:
            headline = f"Nothing was judged from {_when(run, since)} on"
        reasons = [_unjudged(run, since), calm]
        return Verdict(*SEVERITY_BADGES["warning"], headline, reasons, [_cure(last)])
    if run.doubts:
        headline = "The files earn no all-clear"
        return Verdict(*SEVERITY_BADGES["warning"], headline, [calm], list(run.doubts))
    if fault := run.baseline_fault:
        reason = f"The baseline already shows {fault} lines, so it is not of a sound machine."
        steps = [_ANALYZE, "Repair the machine, and then learn it anew."]
        return Verdict(
            "caution", "Inspect", "The machine was suspect from the start", [reason], steps
        )
    if run.severity == "warning":
        reason = "A trend or repeated impacts were learned into the baseline, and are still there."
        headline = "The machine was suspect from the start"
        return Verdict(*SEVERITY_BADGES["warning"], headline, [reason], [_ANALYZE])
    if last.health.state == "stopped":
        step = "Go on measuring when the machine runs again."
        return Verdict("neutral", "Stopped", "No alarm; the machine is stopped", [calm], [step])
    if not judged:
        reason = "No running snapshot came after the baseline, so nothing was compared with it."
        if run.repairs:
            headline = "A new baseline follows the repair"
            return Verdict("neutral", "Learning", headline, [reason], ["Go on measuring."])
        step = "Save the baseline with -o, and follow later snapshots with --model."
        return Verdict("neutral", "Learned", "The baseline is learned", [reason], [step])
    reasons = [each for each in (calm, run.outlook(), _zone(run)) if each]
    if passed := _passed(last.health):
        reason = f"Over a limit, though that has not yet lasted: {listed(passed)}."
        headline = "The last snapshot is over a limit"
        return Verdict("caution", "Unconfirmed", headline, [reason, *reasons], ["Measure again."])
    if run.growing:
        headline = "No limit is passed, but the vibration grows steadily"
        return Verdict("caution", "Rising", headline, reasons, [_ANALYZE, "Measure more often."])
    if doubts := _doubts(run, incomplete):
        reason = "This is not an all-clear: a fault could hide in what was not judged."
        headline = "No change in what could be judged"
        return Verdict("neutral", "Incomplete", headline, [reason, *reasons], doubts)
    steps = ["No work is needed on this evidence.", "Go on measuring at the same interval."]
    return Verdict("good", "Normal", "The machine runs as it did in the baseline", reasons, steps)


def _doubts(run: HealthRun, incomplete: bool) -> list[str]:
    """A step for each thing that stands in the way of an all-clear."""
    last, (mm_s, *_) = run.snapshots[-1].health, _velocity(run) or (0.0,)
    steps = {
        "Supply what the list under Not judged asks for, and run this again.": incomplete,
        f"Pass --iso-class or --zones: {figure(mm_s)} mm/s is too much for some machines.": (
            not run.machine.zones and mm_s > STRICTEST_MM_S
        ),
        "Check the sensor and its gain: the level has fallen to under a third.": is_faint(last),
        "Record with a wider range, so that the signal does not clip.": last.clipped,
        "Look for a fault: the baseline holds a trend or repeated impacts.": last.baseline_rising,
        "Measure at a speed that was learned: limits are wider at this one.": last.new_speed_ratio,
    }
    return [step for step, applies in steps.items() if applies]


def _not_judged(run: HealthRun) -> list[tuple[str, str]]:
    if (running := last_running(run)) is None:
        return []
    health, names, missed = running.health, run.signal.channel_names, []
    if health.dead_channels:
        dead = listed([names[channel] for channel in health.dead_channels])
        missed.append((f"Channel {dead}", "It is missing, constant or not finite."))
    if not health.rpm:
        reason = "The speed is not known: give --rpm, and --bearing or --orders."
        missed.append(("Which part is at fault", reason))
    elif not knows_a_bearing(run.machine):
        missed.append(
            ("The bearing's parts", "No bearing is described: give --bearing or --orders.")
        )
    if health.rpm and (faults := [fault for fault in health.not_assessed if fault in FAULTS]):
        reason = (
            "The last running snapshot could not show these lines. They need a longer snapshot, a "
            "higher sample rate or, if they are velocities, --unit."
        )
        missed.append((listed(faults, len(faults)).replace("-", " ").capitalize(), reason))
    if caveat := low_rate_caveat(run.signal.rate_hz):
        missed.append((EARLY_DAMAGE.capitalize(), caveat))
    if caveat := slow_shaft_caveat(run.machine):
        missed.append(("Early damage on the slowest shaft", caveat.replace("`", "")))
    if _velocity(run) is None:
        missed.append(("Velocity and zone", "They need an acceleration in a known --unit."))
    return missed


def readings_of(run: HealthRun) -> list[Reading]:
    """The figures under the verdict."""
    readings = []
    if run.monitor_severity != "normal":
        since = run.standing_since.index
        value, remark = f"snapshot {since}", name_of(run, since)
        first, last = run.dates[since], run.dates[-1]
        if first and last:
            ago = f", {span_in_words((last - first).total_seconds())} before the last"
            value, remark = f"{first:%d %b %Y}", value + ago * (last > first)
        readings.append(Reading(f"{run.monitor_severity.capitalize()} since", value, remark))
    if forecast := run.forecast:
        readings.append(Reading("Likely until danger", *forecast.left_in_words))
    if velocity := _velocity(run):
        mm_s, channel, zone = velocity
        readings.append(
            Reading("Last velocity RMS", f"{figure(mm_s)} mm/s", f"zone {zone}, on {channel}")
        )
    running = last_running(run)
    if running and not np.isnan(levels := run.trends.rms[running.index]).all():
        highest = int(np.nanargmax(levels))
        value = f"{figure(levels[highest])} {run.signal.unit or ''}"
        readings.append(Reading("Last RMS", value, f"on {run.signal.channel_names[highest]}"))
    return readings


def cautions_of(run: HealthRun) -> list[str]:
    """What limits the verdict."""
    healths = [s.health for s in run.since_repair]
    read = [s.health for s in run.since_repair if s.readable]
    counts = {
        "could not be used": len(healths) - len(read),
        "had a channel without a usable signal": sum(h.state == "sensor-fault" for h in read),
        "clipped, so the true levels were higher": sum(h.clipped for h in healths),
    }
    running = last_running(run)
    remarks = {
        **{f"{counted(count, 'snapshot')} {what}.": count for what, count in counts.items()},
        "The last running snapshot holds a transient, which its measured figures include.": (
            running and running.health.knock and run.monitor_severity == "normal"
        ),
        f"The baseline already shows {run.baseline_fault} lines.": (
            run.baseline_fault and run.monitor_severity != "normal"
        ),
        "A trend or repeated impacts were learned into the baseline.": healths[-1].baseline_rising,
        "A sensor also hears the parts nearby. Confirm which one before a repair.": run.fault,
        "A forecast carries a trend on. It is no promise: a bearing can fail without one.": (
            run.forecast
        ),
    }
    return [remark for remark, applies in remarks.items() if applies]
