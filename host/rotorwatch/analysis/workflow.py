"""`analyze`: judge each part of a recording, and put together what they show."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.analysis import caveats
from rotorwatch.analysis.channel import ChannelAnalysis
from rotorwatch.analysis.findings import concern, merged, recurring, without_guesses
from rotorwatch.analysis.gears import gear_averages, with_gear_told, with_odd_tooth
from rotorwatch.analysis.inspection import Inspection, inspect
from rotorwatch.analysis.interference import Interference
from rotorwatch.analysis.naming import sure_findings
from rotorwatch.analysis.parts import parts_of
from rotorwatch.analysis.reference import compared
from rotorwatch.analysis.results import UNEXPLAINED, Analysis, Finding, NotAssessed, Transient
from rotorwatch.analysis.running import shortest_run
from rotorwatch.analysis.speed import Speed, rough_rpm
from rotorwatch.analysis.velocity import TOP_HZ
from rotorwatch.bindings.clipping import Clipping
from rotorwatch.bindings.severity import limits_in_force
from rotorwatch.bindings.velocity import velocity_low_hz, velocity_zone
from rotorwatch.errors import InputError
from rotorwatch.physics.machine import Machine
from rotorwatch.physics.zones import ZoneLimits
from rotorwatch.recordings import Readable, ReadOptions, Recording
from rotorwatch.recordings.options import as_options
from rotorwatch.recordings.selection import NoSuchChannelError
from rotorwatch.recordings.tach import Tach, with_tach

LOWEST_RATE_HZ = 1
#: A scrap between two gaps gives a rough velocity, so a part needs this share of the longest,
#: or the length of a run.
VELOCITY_PART_SHARE = 0.25
_STATES = ("sensor-fault", "stopped", "running")


def analyze(
    recording: Readable,
    machine: Machine | None = None,
    reading: ReadOptions | None = None,
    *,
    reference: Readable | None = None,
    tach: str | ArrayLike | None = None,
    ppr: int = 1,
) -> Analysis:
    """Say what is wrong with a machine, how badly, and what one recording could not judge.

    Args:
        recording: Whatever `read` takes: a file, an array, a DataFrame or a recording.
        machine: What is known of the machine. Without a speed, the recording's own is used.
        reading: The rate, unit and channels, where it does not give them.
        reference: An earlier recording from the same place, to compare with.
        tach: A tachometer on the first shaft: its channel, or its pulses' times in seconds.
        ppr: Its pulses a turn.
    """
    recording, pulses = with_tach(recording, as_options(reading), tach, ppr)
    rate_hz = recording.require_rate()
    if rate_hz < LOWEST_RATE_HZ:
        raise InputError(
            f"{rate_hz:g} samples a second is a trend, not a vibration waveform: "
            f"analyze needs {LOWEST_RATE_HZ} or more, and thousands for a bearing"
        )
    given = machine or Machine()
    low, high = given.rpm_range or (0, np.inf)
    if not given.rpm and recording.rpm and low <= recording.rpm <= high:
        given = replace(given, rpm=recording.rpm)
    nominal_rpm = given.rpm
    if pulses and not given.slowest_hz:
        # How long a part is, and where the velocity's band starts, go by the speed.
        given = replace(given, rpm=rough_rpm(pulses, rate_hz, recording.length))
        pulses = replace(pulses, alone=True)
    tally = _judge_parts(recording, given, pulses)
    part = tally.worst

    findings = without_guesses(tally.findings, tally.speeds)
    findings = merged([*findings, *recurring(tally.transients, part.rotors[0].name)])
    shown_s = part.speed.start_s, part.speed.start_s + part.speed.duration_s
    gears = tuple(gear_averages(part, recording.names, rate_hz, findings))
    findings = with_odd_tooth(findings, gears, part, given)
    limits = limits_in_force(given.zone_limits_mm_s)
    channels = tuple(_channel(recording, n, tally, limits) for n in range(len(recording.channels)))
    named = [each for each in channels if findings and each.name == findings[0].channel]
    dead = tuple(caveats.of_dead_channels(recording.names, tally.dead_s.tolist()))
    analysis = Analysis(
        source=recording.source,
        rate_hz=rate_hz,
        duration_s=recording.length / rate_hz,
        shown_s=shown_s,
        machine=replace(given, rpm=part.speed.rpm),
        nominal_rpm=nominal_rpm,
        speeds=tuple(tally.speeds),
        speed=part.speed,
        families=part.families,
        velocity_band_hz=(velocity_low_hz(given.slowest_hz), min(TOP_HZ, rate_hz / 2)),
        zone_limits=ZoneLimits(*limits),
        channels=channels,
        worst=max(named or channels, key=_liveliness),
        fastest=max(channels, key=lambda channel: channel.velocity_rms_mm_s or 0.0),
        dead_channels=tuple(compress(recording.names, tally.dead_s)),
        findings=tuple(with_gear_told(finding, part.rotors, gears) for finding in findings),
        gears=gears,
        transients=tuple(tally.transients),
    )
    disturbed = caveats.of_interference(recording.names, tally.interference)
    unread = (NotAssessed(*each, "warning") for each in recording.left_out)
    missed = (*dead, *unread, *disturbed, *caveats.not_assessed(analysis, part))
    remarks = tuple(caveats.remarks(analysis, recording, tally.stopped_s))
    analysis = replace(analysis, not_assessed=missed, remarks=remarks)
    if reference is None:
        return replace(analysis, remarks=(*remarks, *caveats.without_reference(analysis)))
    if isinstance(tach, str | int):
        with suppress(NoSuchChannelError):  # the earlier one may have had no tachometer
            return compared(analysis, analyze(reference, machine, reading, tach=tach, ppr=ppr))
    return compared(analysis, analyze(reference, machine, reading))


@dataclass
class _Tally:
    """What the parts add up to. Only the worst is kept whole, so memory does not grow."""

    worst: Inspection
    dead_s: np.typing.NDArray[np.float64]
    #: For each channel, the highest velocity as measured and without transients; -1 for none.
    velocities_mm_s: np.typing.NDArray[np.float64]
    states: list[str]
    stopped_s: float = 0.0
    speeds: list[Speed] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    transients: list[Transient] = field(default_factory=list)
    interference: list[Interference] = field(default_factory=list)


def _judge_parts(recording: Recording, machine: Machine, tach: Tach | None) -> _Tally:
    parts, count = parts_of(recording, machine.longest_turn_s, tach), len(recording.channels)
    longest = max(part.rows.shape[1] * np.ptp(part.rows, axis=1).any() for part in parts)
    run = shortest_run(recording.require_rate(), machine.longest_turn_s)
    enough = min(VELOCITY_PART_SHARE * longest, run)
    tally, highest = None, None
    for part in parts:
        seen = inspect(part, recording.channels, recording.require_rate(), machine)
        findings = sure_findings(seen, part, recording, machine)
        tally = tally or _Tally(seen, np.zeros(count), -np.ones((count, 2)), [_STATES[0]] * count)
        tally.speeds.append(seen.speed)
        tally.findings += findings
        tally.interference += seen.interference
        if not seen.running and any(channel.state == "stopped" for channel in seen.channels):
            tally.stopped_s += seen.speed.duration_s
        ample = part.rows.shape[1] >= enough
        for index, channel in enumerate(seen.channels):
            tally.transients += channel.transients
            tally.states[index] = max(tally.states[index], channel.state, key=_STATES.index)
            tally.dead_s[index] += seen.speed.duration_s * (channel.state == "sensor-fault")
            if ample and channel.velocity_mm_s is not None:
                own = channel.velocity_mm_s, channel.steady_velocity_mm_s or 0.0
                tally.velocities_mm_s[index] = np.maximum(tally.velocities_mm_s[index], own)
        mm_s = max(channel.steady_velocity_mm_s or 0.0 for channel in seen.channels)
        judged = seen.speed.duration_s >= seen.needed_s
        worry = [concern(each) for each in findings[:1]]
        key = (worry, seen.running, judged, ample, bool(worry) and seen.speed.measured, mm_s)
        if highest is None or key > highest:
            tally.worst, highest = seen, key
    assert tally
    return tally


def _channel(
    recording: Recording, index: int, tally: _Tally, limits: tuple[float, ...]
) -> ChannelAnalysis:
    samples, part = recording.samples[index], tally.worst.channels[index]
    rms, peak, kurtosis = _levels(samples)
    measured, steady = (None if x < 0 else x for x in tally.velocities_mm_s[index].tolist())
    clear = {(each.fault, each.component) for each in part.families if each.grade == "clear"}
    faults = (f.fault for f in merged(tally.findings) if f.likeliest in clear)
    return ChannelAnalysis(
        name=recording.names[index],
        unit=recording.channels[index].unit,
        state=tally.states[index],
        waveform=samples,
        rms=rms,
        peak=peak,
        kurtosis=kurtosis,
        clipped_samples=Clipping().push(samples).samples,
        velocity_rms_mm_s=measured,
        steady_velocity_mm_s=steady,
        zone=None if measured is None else velocity_zone({"zone_limits_mm_s": limits}, measured),
        spectrum=part.spectrum,
        velocity_spectrum=part.velocity_spectrum,
        lines=part.lines,
        envelope=part.envelope,
        families=part.families,
        fault=next((fault for fault in faults if fault not in UNEXPLAINED), None),
    )


def _levels(samples: np.typing.NDArray[np.float32]) -> tuple[float, float, float | None]:
    """The RMS, the peak and the kurtosis about the mean, a block at a time."""
    mean = samples.mean(dtype=np.float64)
    squares = fourths = 0.0
    for block in np.array_split(samples, len(samples) // (1 << 16) + 1):
        squared = (block - mean) ** 2
        squares, fourths = squares + squared.sum(), fourths + squared @ squared
    peak = float(max(samples.max() - mean, mean - samples.min()))
    kurtosis = float(len(samples) * fourths / squares**2) if np.ptp(samples) else None
    return float(np.sqrt(squares / len(samples))), peak, kurtosis


def _liveliness(channel: ChannelAnalysis) -> tuple[float, ...]:
    return _STATES.index(channel.state), channel.velocity_rms_mm_s or 0.0, channel.rms
