"""From the core's grades and the overall levels to findings, each with its severity and reason."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rotorwatch.analysis.channel import Evidence
from rotorwatch.analysis.forcing import forcings_of
from rotorwatch.analysis.hiss import HISS_BAND_HZ, HISS_LIMIT_G, Hiss, hiss_of
from rotorwatch.analysis.inspection import CLEAR_KURTOSIS, WEAK_KURTOSIS, Inspection
from rotorwatch.analysis.knocks import EVEN, even_knocks
from rotorwatch.analysis.results import UNEXPLAINED, Finding, Transient
from rotorwatch.analysis.rivals import in_words, races_in_row, rivals_of
from rotorwatch.analysis.speed import Speed
from rotorwatch.analysis.velocity import TOP_HZ, is_below_band, tones_mm_s
from rotorwatch.bindings.evidence import GRADES
from rotorwatch.bindings.families import BEARING_PARTS, Family
from rotorwatch.bindings.lines import MOTOR_SLIP, is_mains
from rotorwatch.bindings.severity import SEVERITIES, limits_in_force, velocity_severity
from rotorwatch.bindings.velocity import velocity_low_hz
from rotorwatch.physics.families import SAME_LINE
from rotorwatch.physics.machine import Machine

#: Two lone impacts may be a tool that was dropped and bounced. This many keep coming.
RECURRING_TRANSIENTS = 3
#: Channels hear one transient within this time.
SAME_TRANSIENT_S = 0.02


def findings_of(part: Inspection, names: Sequence[str], machine: Machine) -> list[Finding]:
    """What is wrong in one part, worst first."""
    if not part.running:
        return []
    mm_s = [channel.steady_velocity_mm_s or 0.0 for channel in part.channels]
    level, low_hz = level_of(part, machine), velocity_low_hz(machine.slowest_hz)
    findings: list[Finding] = []
    first_lines: list[tuple[str, float]] = []
    named_mm_s = []
    for family, channel, found in _graded(part):
        first = family.domain, found.line_hz * family.harmonics[0]
        seen = (hz for domain, hz in first_lines if domain == first[0])
        if found.grade == "weak" and any(_is_near(first[1], hz) for hz in seen):
            continue
        first_lines.append(first)
        envelope = part.channels[channel].envelope
        if found.fault in UNEXPLAINED and family.fault in BEARING_PARTS:
            family = Family(found.fault, part.rotors[0].name, 0, 1, (1,), 0)
            found = replace(found, component=family.component)
        severity = _severity(found, level, machine)
        reason = _reason(family, found, names[channel], part)
        if found.domain != "envelope" and is_below_band(first[1], low_hz):
            reason += f" That is below {low_hz:g} Hz, where the band of the zones starts."
        beats_hz = part.beats_hz[channel]
        if found.grade == "weak" and any(_is_near(found.line_hz, hz) for hz in beats_hz):
            reason += " They come of steady tones that beat, as an inverter's do."
        component = _component(part, family, found)
        rivals = races_in_row(family, part.families, part.speed.shaft_hz * part.speed.duration_s)
        if found.fault not in UNEXPLAINED:
            rivals += rivals_of(family, found, envelope, part.families, part.speed.shaft_hz)
        if rivals:
            reason += f" {in_words(rivals)}"
            component = " or ".join(dict.fromkeys([component, *(f.component for f in rivals)]))
        finding = finding_in(part, found.fault, found.grade, severity, reason, names[channel])
        findings.append(replace(finding, component=component, line_hz=found.line_hz, family=family))
        if found.domain != "envelope":  # looseness raises more orders than its own lines
            named_mm_s.append(math.inf if found.fault == "looseness" else found.depth)

    struck = any(f.confidence == "clear" and f.is_of_impacts for f in findings)
    if level != "normal" and not struck and math.hypot(*named_mm_s) < max(mm_s) / 2:
        name = names[mm_s.index(max(mm_s))]
        reason = f"Channel {name} has {max(mm_s):.3g} mm/s, and no fault's lines hold most of it."
        findings.append(finding_in(part, "unexplained-vibration", "clear", level, reason, name))
    if not findings:
        findings += _many_lines(part, names, machine)
    kurtoses = [each.impulsiveness * (each.state == "running") for each in part.channels]
    shaken = any(f.fault in ("unbalance", "looseness") for f in findings)
    if max(kurtoses) >= WEAK_KURTOSIS and not struck and not shaken:
        most = kurtoses.index(max(kurtoses))
        name, clear = names[most], kurtoses[most] >= CLEAR_KURTOSIS and not part.beats_hz[most]
        confidence = "clear" if clear else "weak"
        reason = (
            f"Channel {name} is struck again and again: it or its slope has a kurtosis of "
            f"{max(kurtoses):.0f}, where noise has 3. No part's rate clearly fits the impacts."
        )
        findings.append(
            finding_in(part, "unexplained-impacts", confidence, "warning", reason, name)
        )
    if not shaken and not any(finding.is_of_impacts for finding in findings):
        findings += _knocks(part, names)
    if not struck:
        findings += _hiss(part, names)
    return merged(findings)


def recurring(transients: Sequence[Transient], shaft: str) -> Iterator[Finding]:
    """A finding if the transients that were set aside are too many to be mishaps."""
    times_s = sorted(each.time_s for each in transients)
    count = sum(b - a > SAME_TRANSIENT_S for a, b in zip([-1.0, *times_s], times_s, strict=False))
    if count >= RECURRING_TRANSIENTS:
        name = max(transients, key=lambda each: each.peak).channel
        reason = f"{count} lone impacts stand far above the machine's own vibration."
        span = times_s[0], times_s[-1]
        yield Finding("unexplained-impacts", shaft, "weak", "warning", reason, name, *span)


def without_guesses(findings: Sequence[Finding], speeds: Sequence[Speed]) -> list[Finding]:
    """Without other names for a fault that is clear at a measured speed, from parts with none.

    In a coast-down, say, a stated speed is wrong, and so is whatever is named by it.
    """
    measured_s = {speed.start_s for speed in speeds if speed.measured}
    sure = [f for f in findings if f.start_s in measured_s and f.confidence == "clear"]

    def is_guess(finding: Finding) -> bool:
        alike = [f for f in sure if f.is_of_impacts == finding.is_of_impacts]
        return (
            finding.start_s not in measured_s
            and any(concern(f) >= concern(finding) for f in alike)
            and all(f.likeliest != finding.likeliest for f in alike)
        )

    return [finding for finding in findings if not is_guess(finding)]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The worst of each fault and component, over all the time that it shows; worst first."""
    kept: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=concern, reverse=True):
        key = finding.likeliest
        worst = kept.setdefault(key, finding)
        if worst.confidence == finding.confidence:
            span = min(worst.start_s, finding.start_s), max(worst.end_s, finding.end_s)
            kept[key] = replace(worst, start_s=span[0], end_s=span[1])
    return list(kept.values())


def concern(finding: Finding) -> tuple[int, bool, bool]:
    """A key that sorts findings from the least worrying up."""
    named = finding.fault not in UNEXPLAINED
    return SEVERITIES.index(finding.severity), finding.confidence == "clear", named


def level_of(part: Inspection, machine: Machine) -> str:
    """The severity of the highest velocity."""
    mm_s = max(channel.steady_velocity_mm_s or 0.0 for channel in part.channels)
    return velocity_severity(machine.zone_limits_mm_s, mm_s)


def damage_severity(level: str) -> str:
    """Damage is an alarm, and a danger in zone D."""
    return "danger" if level in ("alarm", "danger") else "alarm"


def finding_in(
    part: Inspection, fault: str, confidence: str, severity: str, reason: str, channel: str
) -> Finding:
    """One that shows throughout a part, on its first shaft."""
    start_s = part.speed.start_s
    span = start_s, start_s + part.speed.duration_s
    return Finding(fault, part.rotors[0].name, confidence, severity, reason, channel, *span)


def _many_lines(part: Inspection, names: Sequence[str], machine: Machine) -> Iterator[Finding]:
    """Lines that no one fault holds enough of, and that together pass the limit for one."""
    limit_mm_s = max(limits_in_force(own.zone_limits_mm_s)[0] for own in (machine, Machine()))
    band_hz = velocity_low_hz(machine.slowest_hz), TOP_HZ
    for name, channel in zip(names, part.channels, strict=True):
        if channel.velocity_spectrum and (channel.steady_velocity_mm_s or 0) >= limit_mm_s:
            mm_s = tones_mm_s(channel.velocity_spectrum, *band_hz)
            if mm_s >= limit_mm_s:
                reason = f"Channel {name} has {mm_s:.3g} mm/s in lines that fit no one fault."
                yield finding_in(part, "unexplained-vibration", "weak", "warning", reason, name)


def _knocks(part: Inspection, names: Sequence[str]) -> Iterator[Finding]:
    for name, channel, samples in zip(names, part.channels, part.by_angle, strict=True):
        if channel.state != "running":
            continue
        if knocks := channel.burst or even_knocks(samples, part.rate_hz):
            reason = f"Channel {name} has {knocks.count} even knocks, {1 / knocks.hz:.3g} s apart."
            fitting = dict.fromkeys(
                f"{family.fault} on the {family.component}"
                for family in part.families
                if family.domain == "envelope"
                and family.fault not in (*UNEXPLAINED, "bearing")
                and abs(family.order * part.speed.shaft_hz / knocks.hz - 1) < EVEN
            )
            if fitting:
                reason += f" That is the rate of {', or '.join(fitting)}: record for longer."
            finding = finding_in(part, "unexplained-impacts", "weak", "warning", reason, name)
            yield replace(finding, line_hz=knocks.hz)
            return


def _hiss(part: Inspection, names: Sequence[str]) -> Iterator[Finding]:
    forcings = forcings_of(part.rotors, part.speed.shaft_hz, (), {})
    tolerance = 0.0 if part.speed.measured else MOTOR_SLIP
    spectra = [channel.velocity_spectrum for channel in part.channels]
    heard = [hiss_of(each, forcings, tolerance) if each else Hiss() for each in spectra]
    name, hiss = max(zip(names, heard, strict=True), key=lambda each: each[1].g)
    if hiss.g <= HISS_LIMIT_G:
        return
    if hiss.tone_hz:
        reason = (
            f"Channel {name} has {hiss.g:.3g} g RMS above {HISS_BAND_HZ[0]:g} Hz, most of it in "
            f"tones that no described gear or blades give. The tallest is at {hiss.tone_hz:.0f} "
            "Hz. A rub or a dry bearing squeals so; a drive or a gear that is not described whines."
        )
    else:
        reason = (
            f"Channel {name} has {hiss.g:.3g} g RMS of noise above {HISS_BAND_HZ[0]:g} Hz, "
            f"where a sound bearing gives under {HISS_LIMIT_G:g} g. A dry or worn-out bearing "
            "does that, and so does cavitation."
        )
    finding = finding_in(part, "unexplained-vibration", "clear", "warning", reason, name)
    yield replace(finding, line_hz=hiss.tone_hz)


def _graded(part: Inspection) -> Iterator[tuple[Family, int, Evidence]]:
    """Each family that is weak or clear, with its best channel, in the order of their finding."""
    for index in sorted(range(len(part.families)), key=lambda n: part.ranks[n] or math.inf):
        heard = [(n, each.families[index]) for n, each in enumerate(part.channels) if each.families]
        signs = [(n, found) for n, found in heard if found.grade in ("weak", "clear")]
        if signs:
            best = max(signs, key=lambda sign: (GRADES.index(sign[1].grade), sign[1].depth))
            yield part.families[index], *best


def _component(part: Inspection, family: Family, found: Evidence) -> str:
    """Impacts that only may be a bearing's are put on its shaft."""
    if found.fault in UNEXPLAINED and family.fault == "bearing":
        return min(part.rotors, key=lambda rotor: abs(rotor.order - family.shaft_order)).name
    return found.component


def _severity(found: Evidence, level: str, machine: Machine) -> str:
    """A rotor's fault is as bad as its velocity."""
    if found.grade == "weak":
        return "warning"
    if found.domain != "envelope" and found.fault not in BEARING_PARTS:
        own = velocity_severity(machine.zone_limits_mm_s, found.depth)
        return max("warning", own, level, key=SEVERITIES.index)
    if found.fault in UNEXPLAINED:
        return max("warning", level, key=SEVERITIES.index)
    return damage_severity(level)


def _reason(family: Family, found: Evidence, channel: str, part: Inspection) -> str:
    shaft_hz = family.shaft_order * part.speed.shaft_hz
    if found.domain != "envelope":
        return _tones_reason(family, found, channel)
    reason = f"Channel {channel} is struck {found.line_hz:.4g} times a second"
    if family.fault in BEARING_PARTS:
        reason += f", where this part would strike {found.due_hz:.4g} times"
    elif family.order == family.shaft_order:
        reason += ", once in each turn"
    elif shaft_hz:
        reason += f", or {found.line_hz / shaft_hz:.2f} times in each turn"
    return f"{reason}, and the lines stand {found.height_db:.0f} dB over the noise."


def _tones_reason(family: Family, found: Evidence, channel: str) -> str:
    lines_hz = [found.line_hz * k for k in family.harmonics]
    where = f"at {lines_hz[0]:.4g} Hz" + " and above" * (len(lines_hz) > 1)
    meaning = {
        "unbalance": "the shaft's own speed",
        "misalignment": "along the shaft"
        if "axial" in family.domain
        else "twice the shaft's speed",
        "looseness": "a long row of the shaft's harmonics or half orders",
        "outer-race": "the rate at which the outer race is passed, and its harmonics",
        "inner-race": "the rate at which the inner race is passed, and its harmonics",
        "blade-pass": "the rate at which the blades pass",
        "belt": "the rate at which the belt goes round",
        "unexplained-vibration": "a multiple of the mains frequency"
        if is_mains(found.line_hz)
        else "where no described part has a line",
    }[family.fault]
    return f"Channel {channel} has {found.depth:.3g} mm/s {where}: {meaning}."


def _is_near(hz: float, other_hz: float) -> bool:
    return abs(hz - other_hz) < SAME_LINE * hz
