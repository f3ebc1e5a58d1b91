"""Each geared shaft's synchronous average, and which of its gears a damaged tooth is on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from rotorwatch.analysis.findings import (
    damage_severity,
    finding_in,
    level_of,
    merged,
)
from rotorwatch.analysis.inspection import CLEAR_KURTOSIS, WEAK_KURTOSIS, Inspection
from rotorwatch.analysis.results import Finding, GearAverage
from rotorwatch.bindings.evidence import MIN_TURNS
from rotorwatch.physics.families import SYNCHRONOUS_TOLERANCE
from rotorwatch.physics.machine import Machine
from rotorwatch.physics.train import Gear, Rotor, gears_component

#: The average holds this many harmonics of the mesh, as FM4's does.
MESH_HARMONICS = 3.5
#: A sound gear runs a little eccentric, which gives the mesh its first sidebands.
REGULAR_SIDEBANDS = 1
#: A damaged tooth spreads the mesh over at least this many further sidebands to each side.
DAMAGE_SIDEBANDS = 5
#: One gear is blamed if its mesh has this many times the other's power in those.
TELLING_RATIO = 4.0
#: An order counts in the residual for at most this many times the median of those around it.
LONE_RATIO = 2.0
#: Beside other impacts, an odd tooth must stand this many times as high as what they leave.
REPEATING_RATIO = 2.0
#: A line this near a whole order is that order's: the coarsest resolution, of 12 turns.
ECHO_ORDERS = 1 / 12


def gear_averages(
    part: Inspection, names: Sequence[str], rate_hz: float, findings: Sequence[Finding]
) -> Iterator[GearAverage]:
    """Of the channel that shows a shaft's damaged tooth, or else that shows its mesh best."""
    for rotor in part.rotors if part.running else ():
        turns = rotor.order * part.speed.shaft_hz * part.speed.duration_s
        if rotor.gears and turns >= MIN_TURNS:
            blamed = [names.index(f.channel) for f in findings if _is_tooth_of(f, rotor)]
            shaft_hz, channel = _by_the_mesh(part, rotor)
            channel = blamed[0] if blamed else channel
            teeth = tuple(gear.teeth for gear in rotor.gears)
            count = int(min(MESH_HARMONICS * max(teeth), rate_hz / 2 / shaft_hz))
            if count > min(teeth):
                halves = _orders(part.by_angle[channel], shaft_hz / rate_hz / 2, 2 * count + 1)
                yield _average(halves, rotor.name, teeth, names[channel], int(turns))


def with_odd_tooth(
    findings: Sequence[Finding], averages: Sequence[GearAverage], part: Inspection, machine: Machine
) -> list[Finding]:
    """With the tooth that differs most in its average, and without the signs that a tooth gives."""
    struck = [f for f in findings if f.confidence == "clear" and f.is_of_impacts]
    # One tooth shows in its mate's average too, wherever the two gears share a factor.
    if not any(finding.fault == "gear-tooth" for finding in struck):
        own = (gear for gear in averages if not struck or _repeats(gear))
        odd = max(own, key=lambda gear: gear.fm4 or 0, default=None)
        if odd and (odd.fm4 or 0) >= WEAK_KURTOSIS:
            findings = merged([*findings, _odd_tooth(odd, part, machine)])
    teeth = [f for f in findings if (f.fault, f.confidence) == ("gear-tooth", "clear")]
    return [f for f in findings if not any(_is_echo(f, tooth) for tooth in teeth)]


def _repeats(gear: GearAverage) -> bool:
    """An inner race strikes hardest in one stretch of the turn, but never twice alike."""
    return float(np.abs(gear.residual).max()) > REPEATING_RATIO * gear.chance_peak


def _odd_tooth(gear: GearAverage, part: Inspection, machine: Machine) -> Finding:
    clear, component = (gear.fm4 or 0) >= CLEAR_KURTOSIS, gears_component(gear.shaft, gear.teeth)
    reason = (
        f"On channel {gear.channel}, one stretch of the turn differs from the rest: the "
        f"synchronous average has an FM4 of {gear.fm4:.0f}, where a sound gear has 3."
    )
    grade = ("clear", damage_severity(level_of(part, machine))) if clear else ("weak", "warning")
    row = next(f for f in part.families if (f.fault, f.component) == ("gear-tooth", component))
    found = finding_in(part, "gear-tooth", *grade, reason, gear.channel)
    return replace(found, component=component, line_hz=row.order * part.speed.shaft_hz, family=row)


def _is_echo(sign: Finding, tooth: Finding) -> bool:
    """Whether a weak sign's line is one of the row that a damaged tooth gives."""
    if sign.confidence == "clear" or not (sign.is_of_impacts and sign.line_hz and tooth.line_hz):
        return False
    return abs(math.remainder(sign.line_hz / tooth.line_hz, 1)) < ECHO_ORDERS


def with_gear_told(
    finding: Finding, rotors: Sequence[Rotor], averages: Sequence[GearAverage]
) -> Finding:
    """A damaged tooth on a shaft with several gears, put on the one whose mesh it disturbs."""
    for rotor in rotors:
        for average in averages:
            if _is_tooth_of(finding, rotor) and average.shaft == rotor.name and rotor.gears[1:]:
                power = np.abs(np.fft.rfft(average.residual)) ** 2
                *_, second, first = sorted(rotor.gears, key=lambda g: _sideband_power(power, g))
                if _sideband_power(power, first) > TELLING_RATIO * _sideband_power(power, second):
                    return replace(finding, component=first.component)
    return finding


def _is_tooth_of(finding: Finding, rotor: Rotor) -> bool:
    return finding.fault == "gear-tooth" and finding.component.startswith(f"{rotor.name} gear (")


def _by_the_mesh(part: Inspection, rotor: Rotor) -> tuple[float, int]:
    """The shaft's speed as its clearest mesh line gives it, and that line's channel."""
    shaft_hz = rotor.order * part.speed.shaft_hz
    lines = [
        (peak.ratio, peak.hz / gear.teeth, index)
        for index, channel in enumerate(part.channels)
        if channel.state == "running"
        for gear in rotor.gears
        for peak in channel.spectrum.peaks_near(
            gear.teeth * shaft_hz, min(SYNCHRONOUS_TOLERANCE * gear.teeth, 0.4) * shaft_hz
        )
    ]
    running = [channel.state for channel in part.channels].index("running")
    return max(lines, default=(0.0, shaft_hz, running))[1:]


def _orders(samples: NDArray[np.float32], turns_a_sample: float, count: int) -> NDArray[np.cdouble]:
    """The amplitude and phase of each order from 0 up, which is the average's transform."""
    # Few orders are wanted, so sums within blocks and then over them beat any FFT.
    width = math.isqrt(len(samples)) + 1
    window = 1 - np.cos(np.linspace(0, 2 * np.pi, len(samples), dtype=np.float32))
    weighted = samples * (window / window.sum())
    blocks = np.pad(weighted, (0, width**2 - len(samples))).reshape(width, width)
    within, across = (
        np.vander(np.exp(-2j * np.pi * turns * np.arange(width)), count + 1, increasing=True)
        for turns in (turns_a_sample, turns_a_sample * width)
    )
    sums = (blocks @ within.astype(np.complex64).view(np.float32)).view(np.complex64)
    return np.asarray((sums * across).sum(axis=0))


def _average(
    halves: NDArray[np.cdouble], shaft: str, teeth: tuple[int, ...], channel: str, turns: int
) -> GearAverage:
    """The odd half orders are the average with every other turn negated."""
    orders = halves[::2]
    average = _turn_of(orders * (np.arange(len(orders)) > 0))
    residual, chance = _residual(orders, teeth), _residual(halves[1::2], teeth)
    squares = residual.astype(np.float64) ** 2
    fm4 = float(np.mean(squares**2) / np.mean(squares) ** 2) if squares.any() else None
    chance_peak = float(np.abs(chance).max())
    return GearAverage(shaft, teeth, channel, turns, average, residual, fm4, chance_peak)


def _residual(orders: NDArray[np.cdouble], teeth: tuple[int, ...]) -> NDArray[np.float32]:
    numbers = np.arange(len(orders))
    off_mesh = np.min([np.abs((numbers + z // 2) % z - z // 2) for z in teeth], axis=0)
    irregular = (off_mesh > REGULAR_SIDEBANDS) & (numbers > 2)
    # One tooth spreads over many orders. A line by itself is a harmonic of the rotor, or of blades.
    sizes = np.abs(orders) + np.finfo(float).tiny
    most = LONE_RATIO * median_filter(sizes, 4 * DAMAGE_SIDEBANDS + 1, mode="mirror")
    return _turn_of(orders * irregular * np.minimum(most / sizes, 1))


def _turn_of(orders: NDArray[np.cdouble]) -> NDArray[np.float32]:
    length = 4 * len(orders)
    return (length * np.fft.irfft(orders, length)).astype(np.float32)


def _sideband_power(power: NDArray[np.floating], gear: Gear) -> float:
    reach = REGULAR_SIDEBANDS + DAMAGE_SIDEBANDS
    return float(power[max(gear.teeth - reach, 0) : gear.teeth + reach + 1].sum())
