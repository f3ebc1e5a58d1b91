"""What has changed since an earlier recording of the same machine."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rotorwatch.analysis.channel import ChannelAnalysis
from rotorwatch.analysis.findings import concern, merged
from rotorwatch.analysis.results import Analysis, Change, Finding, NotAssessed
from rotorwatch.bindings.families import Family
from rotorwatch.bindings.monitor import FAINT_DB
from rotorwatch.errors import InputError
from rotorwatch.physics.families import SYNCHRONOUS_TOLERANCE
from rotorwatch.recordings.units import conversion

#: Half as much again is more than load and temperature do, and twice as much is a clear change.
WEAK_RISE_DB, CLEAR_RISE_DB = 3.5, 6.0
#: Vibration goes about as the square of the speed, so this share of it is under 1 dB.
SAME_SPEED = 0.05
#: Two recordings of one state differ by less than this, so a mesh that gains more is ahead.
OUTGROWN_DB = 1.0
#: Under this share of the level, what is left beside a mesh is only the rounding of the two.
LEAST_REST = 1e-3
#: An octave swings more than the whole, so its limits lie this many times as far, as a monitor's.
OCTAVE_FACTOR = 1.5
#: Below these octaves the velocity tells of a change. Above this share of half the rate, a
#: recorder's filter would.
OCTAVES_HZ, FLAT_SHARE = (250, 500, 1000, 2000, 4000, 8000, 16_000), 0.8
MESH, OCTAVE = "gear mesh", "octave noise"


def compared(now: Analysis, before: Analysis) -> Analysis:
    """`now` with its changes since `before`, and what those say of the machine."""
    pairs = list(paired_channels(now, before))
    changes = tuple(change for pair in pairs for change in _changes(now, before, *pair))
    missing = (*now.not_assessed, *_faint_channels(now, before))
    now = replace(now, reference=before, changes=changes, not_assessed=missing)
    if obstacle := _obstacle(now, before, bool(pairs)):
        missed = NotAssessed("the change since the reference", obstacle)
        return replace(now, not_assessed=(*now.not_assessed, missed))
    known = {finding.likeliest for finding in before.findings}
    findings = [
        replace(f, reason=f"{f.reason} {_NEWS[f.likeliest in known]}") for f in now.findings
    ]
    rises = list(findings_of_rises(now))
    if not (now.speed.measured and before.speed.measured):
        rises = [replace(f, reason=f"{f.reason} {_UNSURE_SPEEDS}") for f in rises]
        now = now if rises else replace(now, remarks=(*now.remarks, _UNSURE_SPEEDS))
    others = (each for each in now.not_assessed if each.what != "gear wear")
    return replace(
        now,
        findings=tuple(merged([*findings, *rises])),
        not_assessed=(*others, *_unheard_meshes(now, min(now.rate_hz, before.rate_hz))),
    )


def _faint_channels(now: Analysis, before: Analysis) -> Iterator[NotAssessed]:
    """Those of a running machine that have fallen further than its load or its speed explains."""
    if now.state != "running":
        return
    new_rpm, old_rpm = now.machine.rpm, before.machine.rpm
    slowing = min(new_rpm / old_rpm, 1.0) if new_rpm and old_rpm else 1.0
    band = now.velocity_band_hz[0], min(now.rate_hz, before.rate_hz) / 2
    for new, old in _matched_channels(now, before):
        if old.state != "running" or new.state == "sensor-fault":
            continue
        usual = _gain(new, old) * old.spectrum.rms_between(*band) * slowing**2
        if new.spectrum.rms_between(*band) < usual * 10 ** (-FAINT_DB / 20):
            yield NotAssessed(
                f"channel {new.name}",
                f"Channel {new.name} is under a third of the reference's level: check that its "
                "sensor is still mounted, and its gain.",
                "warning",
            )


def _unheard_meshes(now: Analysis, rate_hz: float) -> Iterator[NotAssessed]:
    for mesh, *_ in _meshes(now).values():
        if (second_hz := 2 * mesh.order * now.speed.shaft_hz) >= rate_hz / 2:
            yield NotAssessed(
                f"{mesh.component}: early wear",
                f"Wear raises a mesh's harmonics first, and they start at {second_hz:.0f} Hz: take "
                f"both recordings at {2 * second_hz / FLAT_SHARE:.0f} samples a second or more.",
            )


_NEWS = ("The reference does not show it.", "The reference shows it too.")
_UNSURE_SPEEDS = (
    "The two recordings' speeds were not both measured, and a faster machine is louder: check "
    "that the reference ran as fast."
)


def paired_channels(
    now: Analysis, before: Analysis
) -> Iterator[tuple[ChannelAnalysis, ChannelAnalysis]]:
    """The channels that run in both."""
    pairs = _matched_channels(now, before)
    return ((new, old) for new, old in pairs if new.state == old.state == "running")


def _matched_channels(
    now: Analysis, before: Analysis
) -> list[tuple[ChannelAnalysis, ChannelAnalysis]]:
    """The channels of one name or, where no names agree, of one place."""
    earlier = {channel.name: channel for channel in before.channels}
    pairs = [(each, earlier[each.name]) for each in now.channels if each.name in earlier]
    if not pairs and len(now.channels) != len(before.channels):
        raise InputError(
            f"the reference has the channels {', '.join(earlier)}, and the recording has none of "
            "them: choose the same with --channel"
        )
    return pairs or list(zip(now.channels, before.channels, strict=True))


def _gain(new: ChannelAnalysis, old: ChannelAnalysis) -> float:
    """From the reference's unit to the recording's."""
    gain = 1.0 if new.unit == old.unit else conversion(old.unit or "", new.unit or "")
    if not gain:
        raise InputError(
            f"channel {new.name} is in {new.unit or 'no known unit'}, and the reference's in "
            f"{old.unit or 'no known unit'}: give both one with --unit"
        )
    return gain


def _changes(
    now: Analysis, before: Analysis, new: ChannelAnalysis, old: ChannelAnalysis
) -> Iterator[Change]:
    gain, top_hz = _gain(new, old), min(now.rate_hz, before.rate_hz) / 2
    earlier = {
        (each.what, each.component): each.after * (1 if each.what == "velocity" else gain)
        for each in _figures(now, old, before.speed.shaft_hz, top_hz)
    }
    found = [
        replace(each, before=earlier[key])
        for each in _figures(now, new, now.speed.shaft_hz, top_hz)
        if (key := (each.what, each.component)) in earlier
    ]
    octaves = sorted((each for each in found if each.what == OCTAVE), key=lambda each: each.db)
    return (each for each in found if each not in octaves[:-1])


def figures_of(analysis: Analysis) -> Iterator[Change]:
    """All that a later recording can be compared with, each as a change of 0 dB."""
    for channel in analysis.channels:
        if channel.state == "running":
            yield from _figures(analysis, channel, analysis.speed.shaft_hz, analysis.rate_hz / 2)


def _figures(
    now: Analysis, channel: ChannelAnalysis, shaft_hz: float, top_hz: float
) -> Iterator[Change]:
    # A spectrum leaves transients out, and is of the same band however the rates differ.
    level = channel.spectrum.rms_between(now.velocity_band_hz[0], top_hz)
    found = [("level", "", level), ("velocity", "", channel.steady_velocity_mm_s or 0.0)]
    for hz, noise in zip(OCTAVES_HZ, _noise_of(channel, top_hz), strict=False):
        found.append((OCTAVE, f"{hz} Hz", max(noise, LEAST_REST * level)))
    for mesh, *_ in _meshes(now).values():
        found.append((MESH, mesh.component, _mesh_rms(channel, mesh, shaft_hz, top_hz)))
    for what, component, rms in found:
        unit = "mm/s" if what == "velocity" else channel.unit
        if rms:
            yield Change(what, component, channel.name, rms, rms, unit)


def _noise_of(channel: ChannelAnalysis, top_hz: float) -> list[float]:
    """Each octave's RMS without its tones, which swing with the load and hide a roughening race."""
    spectrum, end_hz = channel.spectrum, FLAT_SHARE * top_hz
    power = (spectrum.amplitudes**2 - spectrum.tone_powers()).clip(0)
    noise = replace(spectrum, amplitudes=np.sqrt(power).astype(np.float32))
    return [
        noise.rms_between(hz / math.sqrt(2), min(hz * math.sqrt(2), end_hz))
        for hz in OCTAVES_HZ
        if hz < end_hz
    ]


def _meshes(analysis: Analysis) -> dict[float, list[Family]]:
    meshes: dict[float, list[Family]] = {}
    for family in analysis.families:
        if family.fault == "gear-wear":
            meshes.setdefault(round(family.order, 3), []).append(family)
    return meshes


def _mesh_rms(channel: ChannelAnalysis, mesh: Family, shaft_hz: float, top_hz: float) -> float:
    lines_hz = [k * mesh.order * shaft_hz for k in mesh.harmonics]
    reach = max(mesh.tolerance, SYNCHRONOUS_TOLERANCE)
    bin_hz = channel.spectrum.bin_hz
    return math.hypot(
        *(
            channel.spectrum.rms_between(
                hz * (1 - reach) - 2 * bin_hz, hz * (1 + reach) + 2 * bin_hz
            )
            for hz in lines_hz
            if 0 < hz < top_hz
        )
    )


def _obstacle(now: Analysis, before: Analysis, paired: bool) -> str | None:
    if not paired:
        return "The machine does not run on any one channel of both recordings."
    new_rpm, old_rpm = now.machine.rpm, before.machine.rpm
    if new_rpm and old_rpm and abs(new_rpm / old_rpm - 1) > SAME_SPEED:
        return f"The reference ran at {old_rpm:.0f} rpm, so its levels differ anyway."
    if now.machine.rpm_range and not (new_rpm and old_rpm):
        return "The two recordings' speeds are not both known, so their levels may differ anyway."
    if now.speed.measured and before.nominal_rpm and not old_rpm:
        return (
            f"The reference's lines contradict {before.nominal_rpm:g} rpm, so its levels may "
            "differ anyway."
        )
    return None


def findings_of_rises(now: Analysis) -> Iterator[Finding]:
    """Wear where a mesh has risen, unless a tooth explains it; and any other rise."""
    risen = sorted(now.changes, key=_weighed_db, reverse=True)
    risen = [change for change in risen if _weighed_db(change) >= WEAK_RISE_DB]
    known = [finding for finding in now.findings if finding.confidence == "clear"]
    teeth = {f.family.shaft_order for f in known if f.fault == "gear-tooth" and f.family}
    for mesh in _meshes(now).values():
        own = (change for change in risen if change.component == mesh[0].component)
        worn = next((change for change in own if _outgrows_the_rest(change, now)), None)
        if worn and not any(family.shaft_order in teeth for family in mesh):
            component = " and ".join(family.component for family in mesh)
            line_hz = mesh[0].order * now.speed.shaft_hz
            wear = _rise(now, "gear-wear", component, worn)
            known.append(replace(wear, line_hz=line_hz, family=mesh[0]))
            yield known[-1]
    # A finding explains a rise only if it is as grave, or more vibration could seem milder.
    others = merged(
        _rise(now, "unexplained-vibration", now.machine.train[0].name, c) for c in risen
    )
    yield from (f for f in others if all(concern(f) > concern(each) for each in known))


def _weighed_db(change: Change) -> float:
    return change.db / (OCTAVE_FACTOR if change.what == OCTAVE else 1)


def _outgrows_the_rest(mesh: Change, now: Analysis) -> bool:
    """Whatever raises all the vibration alike, such as load, raises the mesh with it."""
    for level in now.changes:
        if (level.what, level.channel) == ("level", mesh.channel):
            before, after = (
                max(whole**2 - own**2, (LEAST_REST * whole) ** 2)
                for whole, own in ((level.before, mesh.before), (level.after, mesh.after))
            )
            return mesh.db > 10 * math.log10(after / before) + OUTGROWN_DB
    return True


def _rise(now: Analysis, fault: str, component: str, change: Change) -> Finding:
    clear = _weighed_db(change) >= CLEAR_RISE_DB
    what = f"{change.component} {OCTAVE}" if change.what == OCTAVE else change.what
    reason = (
        f"The {what} on channel {change.channel} is {change.db:.0f} dB above the "
        f"reference's: {change.after:.3g} for {change.before:.3g} {change.unit or ''}".rstrip()
    )
    severity = "alarm" if clear and change.what == MESH else "warning"
    confidence = "clear" if clear else "weak"
    return Finding(
        fault, component, confidence, severity, f"{reason}.", change.channel, *now.shown_s
    )
