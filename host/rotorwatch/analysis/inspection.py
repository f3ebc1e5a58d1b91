"""Measuring one part of a recording, and having the core weigh every family in it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.analysis.beats import with_beats
from rotorwatch.analysis.channel import Envelope, Evidence
from rotorwatch.analysis.coherence import Reach, envelope_spectra
from rotorwatch.analysis.interference import Interference, interference_in
from rotorwatch.analysis.knocks import BURST_RING_S, Knocks, even_knocks
from rotorwatch.analysis.parts import Part
from rotorwatch.analysis.results import Transient
from rotorwatch.analysis.speed import Speed, find_speed
from rotorwatch.analysis.transients import Steadied, steadied
from rotorwatch.analysis.velocity import (
    TOP_HZ,
    VELOCITY_CYCLES,
    below_band_mm_s,
    velocity_mm_s,
    velocity_spectrum,
)
from rotorwatch.bindings.envelope import default_band
from rotorwatch.bindings.evidence import GRADES, MASKED, MIN_TURNS, PowerSpectrum, weigh
from rotorwatch.bindings.families import (
    FAULTS,
    Family,
    is_search,
    search_between,
    top_order,
)
from rotorwatch.bindings.lines import MOTOR_SLIP, is_mains
from rotorwatch.bindings.standstill import TURNING_PROMINENCE, TURNING_TOP_HZ, is_standstill
from rotorwatch.bindings.velocity import velocity_low_hz
from rotorwatch.physics.families import SEARCH_HARMONICS, families_of, worn_races
from rotorwatch.physics.lines import Line, shaft_lines
from rotorwatch.physics.machine import Machine
from rotorwatch.physics.spectrum import FEWEST_SAMPLES, Floats, Spectrum, spectrum_of
from rotorwatch.physics.train import Rotor, rotors_of
from rotorwatch.recordings import Channel, g_per_unit

#: The spectrum's segments last this long, or this many turns of the slowest shaft if that is
#: longer, which parts an induction motor's lines from the mains' and leaves a few to average.
SEGMENT_S = 4.0
SEGMENT_TURNS = 64
#: With no speed, impacts are sought at these rates, as if a shaft turned at 1500 rpm.
UNKNOWN_IMPACTS_HZ = (4.0, 500.0)
UNKNOWN_TURN_S = 0.04
#: Gaussian noise has a kurtosis of 3, and analysts take twice that for impacts.
WEAK_KURTOSIS, CLEAR_KURTOSIS = 6.0, 12.0
#: How analysts name the channel that lies along the shaft.
AXIAL = re.compile(r"(?i)(^|[^a-z])ax(ial)?([^a-z]|$)")
#: Beside one of these, "ax" is only the acceleration along x.
OTHER_AXES = re.compile(r"(?i)(^|[^a-z])a[yz]([^a-z]|$)")


@dataclass(frozen=True, eq=False)
class ChannelPart:
    """One channel of a part. `results.ChannelAnalysis` explains the fields."""

    state: str
    velocity_mm_s: float | None
    steady_velocity_mm_s: float | None
    impulsiveness: float
    transients: tuple[Transient, ...]
    spectrum: Spectrum
    velocity_spectrum: Spectrum | None
    lines: tuple[Line, ...]
    envelope: Envelope
    families: tuple[Evidence, ...] = ()
    #: Even knocks, sought with the transients left in.
    burst: Knocks | None = None


@dataclass(frozen=True, eq=False)
class Inspection:
    """What one part shows.

    Attributes:
        ranks: For each family, its place among those found clear, 0, or `MASKED`.
        by_angle: Each channel without its transients, at even steps of the first shaft's angle.
        needed_s: The shortest part in which the first shaft can be judged.
        beats_hz: For each channel, the rates at which steady tones beat: at most a weak sign.
        interference: Pulses that are not the machine's, whose lines name no part.
    """

    speed: Speed
    rotors: tuple[Rotor, ...]
    families: tuple[Family, ...]
    ranks: tuple[int, ...]
    channels: tuple[ChannelPart, ...]
    by_angle: Floats
    rate_hz: float
    needed_s: float
    beats_hz: tuple[tuple[float, ...], ...]
    interference: tuple[Interference, ...]

    @property
    def running(self) -> bool:
        """Whether any channel shows the machine turning."""
        return any(channel.state == "running" for channel in self.channels)


def inspect(
    part: Part,
    channels: Sequence[Channel],
    rate_hz: float,
    machine: Machine,
    speed: Speed | None = None,
) -> Inspection:
    """All that is measured of a part, and each family's grade, at that speed or the one found."""
    steady = [steadied(row, rate_hz, machine.longest_turn_s) for row in part.rows]
    rows = np.array([each.samples for each in steady])
    speed = speed or find_speed(rows, rate_hz, part.first / rate_hz, machine, part.tach)
    by_angle = speed.by_angle(rows, rate_hz)
    rotors = rotors_of(machine.train, speed.shaft_orders)
    measured = [
        _measure(*each, rate_hz, speed, rotors, machine)
        for each in zip(channels, part.rows, steady, by_angle, strict=True)
    ]
    live = [index for index, each in enumerate(measured) if each.state != "sensor-fault"]

    families = _families(rotors, speed, machine, measured[0].spectrum.bin_hz)
    reaches = _reaches(families, speed)
    owned = [
        (index, spectrum)
        for index in live
        for spectrum in envelope_spectra(rows[index], by_angle[index], rate_hz, speed, reaches)
    ]
    velocities = _velocity_spectra(channels, measured, live, speed.duration_s)
    spectra = [spectrum for _, spectrum in owned] + velocities
    views = [[row] if by_angle is rows else [row, by_angle[n]] for n, row in enumerate(rows)]
    shaft_hz, zones = speed.shaft_hz or 1.0, machine.zone_limits_mm_s

    def weighed(others: Sequence[Family]) -> tuple[NDArray[np.void], list[tuple[float, ...]]]:
        def test(envelopes: Sequence[PowerSpectrum]) -> NDArray[np.void]:
            sought = [*families, *others]
            return weigh([*envelopes, *velocities], sought, shaft_hz, zones)[:, : len(families)]

        return with_beats(test, families, owned, views, rate_hz)

    found, beats_hz = weighed(())
    interference = interference_in(owned, found, rows, rate_hz, families, shaft_hz)
    if interference and speed.rpm:
        found, beats_hz = weighed([each.family(speed) for each in interference])
    for index in live:
        own = [n for n, (owner, _) in enumerate(owned) if owner == index]
        own += range(len(owned), len(spectra))
        measured[index] = _with_evidence(
            index, measured, [spectra[n] for n in own], found[own], families, speed
        )
    ranks = found["rank"][0].tolist() if spectra else [0] * len(families)
    too_short = _is_too_short_for_a_stop(speed, rotors, machine)
    stated = measured if too_short else map(_with_state, measured, channels, rows)
    first_hz = speed.shaft_hz or machine.slowest_hz / min(rotor.order for rotor in rotors)
    needed_s = MIN_TURNS / first_hz if first_hz else MIN_TURNS * UNKNOWN_TURN_S
    return Inspection(
        speed,
        tuple(rotors),
        tuple(families),
        tuple(ranks),
        tuple(stated),
        by_angle,
        rate_hz,
        needed_s,
        tuple(beats_hz),
        interference,
    )


def _measure(
    channel: Channel,
    samples: Floats,
    steady: Steadied,
    by_angle: Floats,
    rate_hz: float,
    speed: Speed,
    rotors: Sequence[Rotor],
    machine: Machine,
) -> ChannelPart:
    shafts_hz = [rotor.order * speed.shaft_hz for rotor in rotors if speed.rpm]
    segment_s = max([SEGMENT_S, *(SEGMENT_TURNS / hz for hz in shafts_hz)])
    spectrum = spectrum_of([by_angle], rate_hz, max(segment_s, FEWEST_SAMPLES / rate_hz))
    # The band goes by the nameplate, so that it is the same for every recording of a machine.
    velocities = [
        velocity_mm_s([x], channel.unit, rate_hz, machine.slowest_hz)
        for x in ((samples, steady.samples) if steady.spans else (samples,))
    ]
    in_mm_s = velocity_spectrum(spectrum, channel.unit)
    if in_mm_s:
        below = below_band_mm_s(in_mm_s, shafts_hz, velocity_low_hz(machine.slowest_hz))
        velocities = [mm_s and math.hypot(mm_s, below) for mm_s in velocities]
    transients = tuple(
        Transient(
            channel.name,
            speed.start_s + start / rate_hz,
            (stop - start) / rate_hz,
            float(np.abs(samples[start:stop] - samples.mean()).max()),
        )
        for start, stop in steady.spans
    )
    return ChannelPart(
        state="running" if np.ptp(samples) else "sensor-fault",
        velocity_mm_s=velocities[0],
        steady_velocity_mm_s=velocities[-1],
        impulsiveness=steady.kurtosis,
        transients=transients,
        spectrum=spectrum,
        velocity_spectrum=in_mm_s,
        lines=shaft_lines(spectrum, speed.shaft_hz, rotors),
        envelope=Envelope(default_band(rate_hz), 0.0, 0.0, np.empty(0, np.float32)),
        burst=even_knocks(samples, rate_hz, BURST_RING_S) if transients else None,
    )


def _families(
    rotors: Sequence[Rotor], speed: Speed, machine: Machine, bin_hz: float
) -> list[Family]:
    """The train's, and those that catch what is strong and fits none of them."""
    name, shaft_hz = rotors[0].name, speed.shaft_hz or 1.0
    # The zones' band keeps drift out of an RMS. A line is weighed against its own floor, so it can
    # be told from drift wherever a segment holds enough of its cycles.
    low_hz = velocity_low_hz(machine.slowest_hz)
    if not 0 < speed.shaft_hz < MIN_TURNS * bin_hz:  # or the shaft's own line would be a stray
        low_hz = min(low_hz, MIN_TURNS * bin_hz)
    band = (low_hz / shaft_hz, TOP_HZ / shaft_hz)
    stray = Family("unexplained-vibration", name, 0, 0, (1,), 0, domain="velocity")
    if speed.rpm:
        families = families_of(rotors, 0.0 if speed.measured else MOTOR_SLIP)
        families += worn_races(families)
    else:
        impacts = Family("unexplained-impacts", name, 0, 0, SEARCH_HARMONICS, 0)
        families = [search_between(impacts, *UNKNOWN_IMPACTS_HZ)]
    return [*families, search_between(stray, *band)]


def _reaches(families: Sequence[Family], speed: Speed) -> list[Reach]:
    if not speed.rpm:
        return [Reach(UNKNOWN_TURN_S, 2 * UNKNOWN_IMPACTS_HZ[1])]
    # A search for what is unexplained makes do with the reach that the described parts need.
    sought = [f for f in families if f.fault != "unexplained-impacts" or f.order == f.shaft_order]
    orders = {family.shaft_order for family in families if family.domain == "envelope"}
    reaches = []
    for order in sorted(orders):
        own = [family for family in sought if family.shaft_order == order]
        reach = Reach(1 / (order * speed.shaft_hz), speed.shaft_hz * top_order(own))
        reaches.append(reach)
        # Most bearings have their lines in the lower half of a search, where bands can be finer.
        if any(family.fault == "bearing" for family in own):
            reaches.append(replace(reach, top_hz=reach.top_hz / 2))
    return reaches


def _velocity_spectra(
    channels: Sequence[Channel], measured: Sequence[ChannelPart], live: list[int], duration_s: float
) -> list[PowerSpectrum]:
    """The highest of the radial channels at each frequency, and the same of the axial ones."""
    spectra = []
    along = _along_the_shaft([channel.name for channel in channels])
    for domain, axial in (("velocity", False), ("axial-velocity", True)):
        own = [measured[n] for n in live if along[n] == axial]
        if known := [each.velocity_spectrum for each in own if each.velocity_spectrum]:
            bin_hz = known[0].bin_hz
            power = np.max([each.peak_powers() for each in known], axis=0)
            averages = max(duration_s * bin_hz, 1.0)
            spectra.append(PowerSpectrum(power, bin_hz, bin_hz, averages, domain))
    return spectra


def _along_the_shaft(names: Sequence[str]) -> list[bool]:
    axes = any(map(OTHER_AXES.search, names))
    return [bool(AXIAL.search(name)) and (not axes or "axial" in name.lower()) for name in names]


def _with_evidence(
    index: int,
    measured: Sequence[ChannelPart],
    spectra: Sequence[PowerSpectrum],
    found: NDArray[np.void],
    families: Sequence[Family],
    speed: Speed,
) -> ChannelPart:
    """A channel with each family's best evidence, and the envelope that shows the best of all."""
    channel = measured[index]
    if not spectra:
        return channel
    best = np.lexsort((found["score"], found["grade"]), axis=0)[-1]
    evidence = [
        _evidence(family, found[row, column], speed)
        for column, (family, row) in enumerate(zip(families, best, strict=True))
    ]
    # The velocity spectra hold all channels, and a line belongs to the one that has it highest.
    evidence = [
        replace(each, grade="none")
        if each.domain != "envelope"
        and each.grade in ("weak", "clear")
        and _loudest_at(each.line_hz * family.harmonics[0], measured) != index
        else each
        for each, family in zip(evidence, families, strict=True)
    ]
    channel = replace(channel, families=tuple(evidence))
    envelopes = [spectrum for spectrum in spectra if spectrum.domain == "envelope"]
    signs = [
        (GRADES.index(each.grade), each.depth, row)
        for each, row in zip(evidence, best, strict=True)
        if each.domain == "envelope" and each.grade in ("weak", "clear")
    ]
    if not envelopes:
        return channel
    shown = spectra[max(signs)[-1]] if signs else min(envelopes, key=_unlike_a_nodes)
    envelope = Envelope(shown.band, shown.bin_hz, shown.resolution_hz, np.sqrt(shown.power))
    return replace(channel, envelope=envelope)


def _evidence(family: Family, found: np.void, speed: Speed) -> Evidence:
    grade = "untested" if found["rank"] == MASKED else GRADES[found["grade"]]
    return Evidence(
        FAULTS[found["fault"]],
        family.component,
        family.domain,
        grade,
        0.0 if is_search(family) else family.order * speed.shaft_hz,
        float(found["line_hz"]),
        int(found["harmonics"]),
        float(found["height_db"]),
        float(found["strength"]),
        float(found["score"]),
        float(found["sidebands"]),
    )


def _loudest_at(hz: float, measured: Sequence[ChannelPart]) -> int:
    spectra = [each.velocity_spectrum for each in measured]
    heights = [s.between(hz - s.bin_hz, hz + s.bin_hz).max(initial=0) if s else -1 for s in spectra]
    return int(np.argmax(heights))


def _unlike_a_nodes(spectrum: PowerSpectrum) -> tuple[float, ...]:
    """With nothing to show, the plain envelope that reaches furthest, nearest to a node's band."""
    low_hz, high_hz = default_band(2 * max(spectrum.band.high_hz, 1e4))
    distance = abs(spectrum.band.low_hz - low_hz) + abs(spectrum.band.high_hz - high_hz)
    top_hz = round(len(spectrum.power) * spectrum.bin_hz, -2)
    return spectrum.whitened, -top_hz, spectrum.resolution_hz, distance


def _is_too_short_for_a_stop(speed: Speed, rotors: Sequence[Rotor], machine: Machine) -> bool:
    """Whether a turning shaft could show neither in the velocity nor by its line."""
    fastest_hz = (speed.shaft_hz or machine.slowest_hz) * max(rotor.order for rotor in rotors)
    fastest_hz = fastest_hz or 1 / UNKNOWN_TURN_S
    in_band = fastest_hz >= velocity_low_hz(machine.slowest_hz)
    return fastest_hz * speed.duration_s < (VELOCITY_CYCLES if in_band else MIN_TURNS)


def _shows_turning(found: Evidence) -> bool:
    return found.grade == "clear" or (found.grade == "weak" and found.domain == "envelope")


def _with_state(part: ChannelPart, channel: Channel, samples: Floats) -> ChannelPart:
    if part.state != "running" or part.steady_velocity_mm_s is None:
        return part
    levels = float(samples.std()) * (g_per_unit(channel.unit) or 0), part.steady_velocity_mm_s
    if not is_standstill(*levels, any_line=False, own_line=False):
        return part
    bin_hz = part.spectrum.bin_hz
    any_line = any(
        peak.ratio**2 >= TURNING_PROMINENCE and not is_mains(peak.hz, bin_hz)
        for peak in part.spectrum.peaks_near(0, TURNING_TOP_HZ)
    )
    own_hz = [line.hz for line in part.lines if line.amplitude]
    own_hz += [each.line_hz for each in part.families if _shows_turning(each)]
    own_line = not all(is_mains(hz, bin_hz) for hz in own_hz)
    # A still sensor gives noise, and hum has few impacts, whose rate the envelope would show.
    own_line |= not own_hz and (part.impulsiveness >= WEAK_KURTOSIS or part.burst is not None)
    stopped = is_standstill(*levels, any_line=any_line, own_line=own_line)
    return replace(part, state="stopped", families=()) if stopped else part
