"""What an analysis could not judge, and what else limits it, in words for the user."""

from collections.abc import Iterator, Sequence

import numpy as np

from rotorwatch.analysis.channel import ChannelAnalysis
from rotorwatch.analysis.inspection import Inspection
from rotorwatch.analysis.interference import Interference
from rotorwatch.analysis.parts import MOST_SAMPLES
from rotorwatch.analysis.results import Analysis, NotAssessed
from rotorwatch.analysis.speed.following import FEWEST_FRAMES, FRAME_TURNS
from rotorwatch.analysis.velocity import TOP_HZ, VELOCITY_CYCLES, is_below_band
from rotorwatch.bindings.envelope import default_band
from rotorwatch.bindings.evidence import MASKED, MIN_TURNS
from rotorwatch.bindings.families import BEARING_PARTS, Family
from rotorwatch.bindings.lines import is_mains
from rotorwatch.physics.hearing import EARLY_DAMAGE, low_rate_caveat
from rotorwatch.physics.train import Rotor
from rotorwatch.physics.zones import ISO_CLASSES
from rotorwatch.recordings import Recording

#: A machine's noise does not fall this far from a sensor's low range to the envelope's band.
#: A sensor's low-pass filter does.
CUT_OFF_RATIO = 100.0
LOW_RANGE_HZ = (100.0, 1000.0)
#: A bearing's line is lost in a shaft harmonic within this many steps of the resolution.
SAME_LINE_CELLS = 1.5


def not_assessed(analysis: Analysis, part: Inspection) -> Iterator[NotAssessed]:
    """What the part that decided could not show."""
    if analysis.worst.state == "stopped":
        reason = "It is at rest, so no fault could show."
        if not analysis.machine.rpm:
            reason += " If it does turn, slowly or very quietly, pass --rpm."
        yield NotAssessed("the machine", reason)
    if not part.running:
        return
    if part.speed.duration_s < part.needed_s:
        yield _too_short(part, analysis.rate_hz)
    elif _is_out_of_reach(part):
        yield NotAssessed(
            f"{part.rotors[0].name}: nearly every fault",
            f"The spectrum cannot show the {part.rotors[0].name}'s own line: record for "
            f"{2 * part.needed_s:.3g} s or more, at 10,000 samples a second or more.",
            "warning",
        )
    yield from _of_velocity(analysis, part)
    yield from _of_unplaced_vibration(analysis)
    yield from _of_bandwidth(analysis)
    if not part.speed.rpm:
        reason = part.speed.doubt or "To name a part, pass --rpm, and --bearing or --orders."
        yield NotAssessed("which part", reason)
        return
    yield from _of_families(part)
    for rotor in part.rotors:
        yield from _of_rotor(rotor)
    if any(rotor.gears for rotor in part.rotors):
        reason = "Wear raises lines that every gear has: pass an earlier recording as --reference."
        yield NotAssessed("gear wear", reason)


def of_dead_channels(names: Sequence[str], dead_s: Sequence[float]) -> Iterator[NotAssessed]:
    """The channels that are exactly constant for those times."""
    for name, seconds in zip(names, dead_s, strict=True):
        if seconds:
            reason = f"Channel {name} is exactly constant for {seconds:.3g} s"
            reason += ": check the sensor and its cable."
            yield NotAssessed(f"channel {name}", reason, "warning")


def of_interference(names: Sequence[str], found: Sequence[Interference]) -> Iterator[NotAssessed]:
    """Each rate once, however many parts show it."""
    for each in {(each.block, round(each.hz, -1)): each for each in found}.values():
        reason = f"Channel {names[each.channel]} "
        if each.block:
            reason += (
                f"has a step every {each.block} samples, so the logger loses samples between its "
                "blocks. Record again without gaps, such as at a lower rate."
            )
        else:
            reason += (
                f"has {each.hz:.4g} pulses a second, in step with the mains, as a DC drive or a "
                "rectifier gives, or else a damaged bearing at that very rate. Record at another "
                "speed, which a bearing's rate follows, and check the sensor's shield and earth."
            )
        yield NotAssessed(f"damage at multiples of {each.hz:.4g} Hz", reason, "warning")


def remarks(analysis: Analysis, recording: Recording, stopped_s: float) -> Iterator[str]:
    """What else limits the findings."""
    start_s, end_s = analysis.shown_s
    if len(analysis.speeds) > 1:
        yield (
            f"The recording was judged in {len(analysis.speeds)} parts. The speed and the spectra "
            f"are those from {start_s:.3g} to {end_s:.3g} s."
        )
    if stopped_s and analysis.worst.state == "running":
        yield (
            f"The machine appears to be stopped for {stopped_s:.3g} s of "
            f"{analysis.duration_s:.3g} s. The velocity and the findings are of the rest."
        )
    if recording.gaps:
        yield f"The recording has {len(recording.gaps)} gap(s); no spectrum spans one."
    for channel in analysis.channels:
        if channel.clipped_samples:
            yield (
                f"Channel {channel.name} clips in {channel.clipped_samples:,} samples, so its "
                "levels are not exact: use a wider range."
            )
    if analysis.transients:
        times = sorted({round(each.time_s, 1) for each in analysis.transients})
        yield (
            f"A transient was set aside at {', '.join(f'{t:g}' for t in times[:8])} s"
            f"{' and later' * (len(times) > 8)}. The levels include it, and the severity does not."
        )
    if analysis.worst.state == "running":
        yield from _on_velocity(analysis)
        if analysis.speed.doubt:
            yield analysis.speed.doubt
        yield from _on_bearings(analysis)


def without_reference(analysis: Analysis) -> Iterator[str]:
    """What no finding can rule out, where there is nothing to compare with."""
    if analysis.worst.state == "running" and not analysis.findings:
        yield (
            "One recording cannot rule out damage that does not ring, or a bent or misaligned "
            "shaft that only makes the machine louder. A comparison can show those: pass a "
            "recording of the sound machine as --reference."
        )


def _too_short(part: Inspection, rate_hz: float) -> NotAssessed:
    name = part.rotors[0].name
    reason = (
        f"{part.speed.duration_s:.3g} s is too short to judge the {name}, which must turn "
        f"{MIN_TURNS} times: record at least {part.needed_s:.3g} s without a gap"
    )
    # Parts are of even length, so one may be half as long as the most.
    if (most_hz := MOST_SAMPLES / 2 / part.needed_s) < rate_hz:
        reason += f", at no more than {most_hz:.0f} samples a second"
    return NotAssessed(f"{name}: nearly every fault", f"{reason}.", "warning")


def _is_out_of_reach(part: Inspection) -> bool:
    """Whether there is a velocity, in which no order of the first shaft could be tested."""
    grades = {
        found.grade
        for channel in part.channels
        for family, found in zip(part.families, channel.families, strict=False)
        if channel.velocity_spectrum and family.domain != "envelope" and family.order == 1
    }
    return grades == {"untested"}


def _of_velocity(analysis: Analysis, part: Inspection) -> Iterator[NotAssessed]:
    what = "the velocity, unbalance, misalignment and looseness"
    unit, (low_hz, _) = analysis.worst.unit, analysis.velocity_band_hz
    if analysis.velocity_rms_mm_s is None and unit is None:
        reason = "The unit is not known, so there is no velocity: pass --unit."
        yield NotAssessed(what, reason, "warning")
    elif analysis.velocity_rms_mm_s is None:
        yield NotAssessed(
            what,
            f"There is no velocity for this signal in {unit}. It needs an acceleration or a "
            "velocity, sampled at 50 Hz or more; --scale, --unit and --force convert one.",
            "warning",
        )
    else:
        for rotor in part.rotors:
            hz = rotor.order * part.speed.shaft_hz
            if is_below_band(hz, low_hz):
                yield NotAssessed(
                    f"{rotor.name} velocity zone",
                    f"The {rotor.name} turns at {hz:.3g} Hz, below the velocity's band, which "
                    f"starts at {low_hz:g} Hz. The velocity includes its harmonics where they "
                    "stand out, but the zones were not made for so slow a shaft.",
                )


def _of_unplaced_vibration(analysis: Analysis) -> Iterator[NotAssessed]:
    """No rotor's fault is named in zone A, so only there can it be ruled out without a speed."""
    mm_s = max(channel.steady_velocity_mm_s or 0.0 for channel in analysis.channels)
    zones = [analysis.machine.zones] if analysis.machine.zones else ISO_CLASSES.values()
    named = any(each.family and not each.is_of_impacts for each in analysis.findings)
    if not (analysis.speed.measured or named) and mm_s >= min(each.ab_mm_s for each in zones):
        yield NotAssessed(
            "unbalance, misalignment and looseness",
            f"{mm_s:.3g} mm/s is enough for a fault of the rotor, and its speed was not measured: "
            "pass the true speed as --rpm, or record a tachometer and pass --tach.",
            "warning",
        )
    # A change of speed that was not followed smears lines to under the limits for a fault.
    speed, turns = analysis.speed, FEWEST_FRAMES * FRAME_TURNS
    steady = speed.source == "spectrum" and speed.rpm_over_time is None
    loud = mm_s >= max(each.ab_mm_s for each in (*zones, *ISO_CLASSES.values()))
    if steady and loud and speed.shaft_hz * speed.duration_s < turns and not analysis.findings:
        yield NotAssessed(
            "unbalance, misalignment and looseness",
            f"{mm_s:.3g} mm/s is enough for a fault of the rotor, and a change of speed would hide "
            f"its lines: record {2 * turns / speed.shaft_hz:.2g} s or more, or pass --tach.",
            "warning",
        )


def _of_bandwidth(analysis: Analysis) -> Iterator[NotAssessed]:
    if reason := low_rate_caveat(analysis.rate_hz):
        yield NotAssessed(EARLY_DAMAGE, reason)
        return
    for channel in analysis.channels:
        if _is_muffled(channel, analysis.rate_hz):
            yield NotAssessed(
                EARLY_DAMAGE,
                f"Channel {channel.name} holds almost nothing above "
                f"{default_band(analysis.rate_hz).low_hz:.0f} Hz: the sensor's bandwidth may be "
                f"too low for envelopes, so {EARLY_DAMAGE} was not assessed.",
            )


def _is_muffled(channel: ChannelAnalysis, rate_hz: float) -> bool:
    if channel.state != "running":
        return False
    band = default_band(rate_hz)
    low, high = channel.spectrum.between(*LOW_RANGE_HZ), channel.spectrum.between(*band)
    return bool(np.median(low) > CUT_OFF_RATIO * np.median(high))


def _of_families(part: Inspection) -> Iterator[NotAssessed]:
    """The families that no channel could test, by component and reason."""
    heard = [each.families for each in part.channels if each.families]
    has_velocity = any(each.velocity_spectrum for each in part.channels)
    missed: dict[tuple[str, str], dict[str, None]] = {}
    for index, family in enumerate(part.families):
        # What these lack is said elsewhere.
        if family.fault in ("gear-wear", "unexplained-impacts", "unexplained-vibration"):
            continue
        if family.domain == "envelope" or (family.domain == "velocity" and has_velocity):
            grades = {evidence[index].grade for evidence in heard}
            if reason := _obstacle(family, grades, part.ranks[index], part):
                fault = "any damage" if family.fault == "bearing" else family.fault
                missed.setdefault((family.component, reason), {})[fault] = None
    for (component, reason), faults in missed.items():
        yield NotAssessed(f"{component}: {', '.join(faults)}", reason)


def _obstacle(family: Family, grades: set[str], rank: int, part: Inspection) -> str | None:
    shaft_hz, seconds = family.shaft_order * part.speed.shaft_hz, part.speed.duration_s
    order = family.order / family.shaft_order
    if rank == MASKED:
        return "Its shaft rattles where these lines would be. Record again once that is mended."
    if grades <= {"untested"}:
        return (
            f"That takes at least {MIN_TURNS} turns of the shaft without a gap "
            f"({MIN_TURNS / shaft_hz:.2g} s; better several times that), and a bandwidth of "
            "several times the fault's frequency."
        )
    if "clear" in grades or family.fault not in BEARING_PARTS:
        return None
    if family.fault == "cage" and order * shaft_hz * seconds < MIN_TURNS:
        return (
            "The cage turns too few times here to rule out a cage fault: record "
            f"{MIN_TURNS / (order * shaft_hz):.2g} s or more."
        )
    if order > 1 and abs(order - round(order)) * shaft_hz * seconds < SAME_LINE_CELLS:
        return (
            f"The line ({order:.3f}x) is close to the shaft's {round(order)}x, which can hide it. "
            "A longer recording parts them best."
        )
    return None


def _of_rotor(rotor: Rotor) -> Iterator[NotAssessed]:
    bearings = rotor.shaft.bearings
    if not bearings or not all(bearing.orders for bearing in bearings):
        yield NotAssessed(
            f"{rotor.name} bearings: ball, cage and faint damage",
            "Without a bearing's geometry only plain damage is found: name it in the machine file, "
            "or pass --bearing or --orders for the first shaft.",
        )
    if rotor.shaft.pulleys and not rotor.belt:
        yield NotAssessed(f"{rotor.name} belt", "Its rate follows from belt_length: give that.")


def _on_velocity(analysis: Analysis) -> Iterator[str]:
    if analysis.velocity_rms_mm_s is None:
        return
    low_hz, high_hz = analysis.velocity_band_hz
    if high_hz < TOP_HZ:
        yield f"At this rate the velocity ends at {high_hz:.0f} Hz, not ISO 20816-3's 1000 Hz."
    if analysis.speed.duration_s < VELOCITY_CYCLES / low_hz:
        yield f"The velocity is rough from less than {VELOCITY_CYCLES / low_hz:g} s."
    if not analysis.machine.zones:
        yield (
            "The limits are those of the most lenient ISO class. For this machine's own, pass "
            "--iso-class or --zones."
        )


def _on_bearings(analysis: Analysis) -> Iterator[str]:
    bearings = (bearing for shaft in analysis.machine.train for bearing in shaft.bearings)
    for bearing in dict.fromkeys(bearings):
        if bearing.estimated:
            yield (
                f"The orders of bearing {bearing.name} are estimated from its outer dimensions, so "
                f"its lines were sought within {bearing.tolerance:.0%}. Its maker's are better."
            )
        elif bearing.part:
            yield f"The orders are those of the {bearing.part}; they vary by maker."
    for finding in analysis.findings:
        if finding.confidence == "weak" and is_mains(finding.line_hz or 0.0):
            yield (
                f"The {finding.fault} line is at a multiple of the mains frequency, so it may be "
                "electrical. Record again at another speed or load."
            )
