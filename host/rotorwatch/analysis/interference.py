"""Pulses that keep time with the mains or with a logger's blocks, and so are not the machine's.

A DC drive's thyristors fire in step with the mains. A logger that loses samples between two blocks
leaves a step there. Either gives a row of envelope lines, as a damaged bearing does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import remainder

import numpy as np
from numpy.typing import NDArray

from rotorwatch.analysis.coherence import whiten
from rotorwatch.analysis.speed import Speed
from rotorwatch.bindings.evidence import GRADES, MIN_TURNS, PowerSpectrum
from rotorwatch.bindings.families import Family, shaft_family
from rotorwatch.bindings.lines import BEARING_SLIP, mains_pulses
from rotorwatch.physics.families import is_exact
from rotorwatch.physics.spectrum import Floats, Peak, Spectrum

#: This many of the lowest tall lines are tried as the rate of a logger's blocks. The work grows
#: with the square of their length, which the second figure bounds.
TRIED_LINES, LONGEST_BLOCK = 3, 10_000
#: A step between two blocks lies within this many samples to each side, and has this many times the
#: power that any other place in a block has.
STEP_SAMPLES, STEP_RATIO = 4, 2.0
#: After an impact the slope rings: over this many samples it has this many times the power that it
#: had before.
RING_SAMPLES, RING_RATIO = 16, 1.5
#: A row's first line has at least this share of the tallest line's amplitude, and so has no line
#: beneath it that would make it a harmonic, up to the second figure.
ROW_SHARE, HIGHEST_HARMONIC = 0.5, 16
#: A line needs `MIN_TURNS` cycles in a segment, whose spectrum has two bins for each.
LOWEST_BIN = 2 * MIN_TURNS


@dataclass(frozen=True)
class Interference:
    """Pulses at that rate: the mains', or those of a logger with blocks of that many samples."""

    channel: int
    hz: float
    block: int = 0

    def family(self, speed: Speed) -> Family:
        """Their row, which a changing speed smears, since envelopes are taken by angle."""
        rpm = speed.rpm_over_time
        swing = 0.0 if rpm is None else float(np.ptp(rpm) / rpm.mean())
        return shaft_family("interference", self.hz / speed.shaft_hz, min(swing, BEARING_SLIP))


def interference_in(
    envelopes: Sequence[tuple[int, PowerSpectrum]],
    evidence: NDArray[np.void],
    rows: Floats,
    rate_hz: float,
    families: Sequence[Family],
    shaft_hz: float,
) -> tuple[Interference, ...]:
    """The pulses in any band that shows a sign of impacts.

    Each envelope comes with its channel's index among the `rows`, and has a row of the `evidence`.
    """
    own = [f for f in families if f.domain == "envelope" and is_exact(f)]
    shafts_hz = {family.shaft_order * shaft_hz for family in own}
    due = [(f.order * f.harmonics[0] * shaft_hz, f.tolerance) for f in own]
    white = cache(lambda channel: whiten(rows[channel]) ** 2)
    found: dict[float, Interference] = {}
    for channel, envelope in _with_signs(envelopes, evidence):
        spectrum = Spectrum(envelope.bin_hz, np.sqrt(envelope.power))
        lines = _foreign_lines(spectrum, shafts_hz)
        for line in lines:
            pulses = mains_pulses(line.hz) and _begins_a_row(spectrum, line)
            # A described part that strikes at this very rate is the likelier cause.
            if pulses and all(abs(line.hz / at - 1) > off for at, off in due):
                found.setdefault(round(line.hz, -1), Interference(channel, line.hz))
        for line in lines[:TRIED_LINES]:
            reach_hz = spectrum.bin_hz / 2
            fewest, most = (round(rate_hz / (line.hz + off)) for off in (reach_hz, -reach_hz))
            if block := _block_among(range(fewest, most + 1), rows[channel], white(channel)):
                found.setdefault(rate_hz / block, Interference(channel, rate_hz / block, block))
                break
    return tuple(found.values())


def _with_signs(
    envelopes: Sequence[tuple[int, PowerSpectrum]], found: NDArray[np.void]
) -> list[tuple[int, PowerSpectrum]]:
    """For each family with a sign, the sharpest envelope of the band that shows it best."""
    chosen = set()
    for signs in found[: len(envelopes)].T:
        if (signs["grade"] >= GRADES.index("weak")).any():
            owner, best = envelopes[np.lexsort((signs["score"], signs["grade"]))[-1]]
            kind = owner, best.band, best.whitened
            alike = (
                (each.resolution_hz, n)
                for n, (channel, each) in enumerate(envelopes)
                if (channel, each.band, each.whitened) == kind
            )
            chosen.add(min(alike)[1])
    return [envelopes[n] for n in sorted(chosen)]


def _foreign_lines(spectrum: Spectrum, shafts_hz: set[float]) -> list[Peak]:
    """The tall ones that are no shaft's. To explain a faint row would only hide a fault's lines."""
    heights = spectrum.amplitudes[LOWEST_BIN:]
    tall = (heights > np.roll(heights, 1)) & (heights >= np.roll(heights, -1))
    tall &= heights >= ROW_SHARE * heights.max(initial=0)
    tops_hz = (LOWEST_BIN + np.flatnonzero(tall)) * spectrum.bin_hz
    return [
        line
        for hz in tops_hz.tolist()
        for line in spectrum.peaks_near(hz, spectrum.bin_hz)[:1]
        if all(abs(remainder(line.hz, each)) > spectrum.bin_hz for each in shafts_hz)
    ]


def _begins_a_row(spectrum: Spectrum, line: Peak) -> bool:
    beneath_hz = (line.hz * (1 - 1 / k) for k in range(2, HIGHEST_HARMONIC + 1))
    return all(spectrum.between(hz, hz)[0] < ROW_SHARE * line.amplitude for hz in beneath_hz)


def _block_among(lengths: range, samples: Floats, powers: Floats) -> int:
    """The length after which a step comes again and again in the whitened `powers`, or 0."""
    longest = min(len(powers) / MIN_TURNS, LONGEST_BLOCK)
    if not 2 * (STEP_SAMPLES + RING_SAMPLES) < lengths[0] <= longest:
        return 0
    block = max(lengths, key=lambda length: _in_blocks(powers, length).mean(axis=0).max())
    usual = np.median(_in_blocks(powers, block), axis=0)
    step = int(usual.argmax())
    if usual[step] <= STEP_RATIO * _away_from(usual, step).max():
        return 0
    slope = _away_from(np.median(_in_blocks(np.gradient(samples) ** 2, block), axis=0), step)
    return block * bool(slope[:RING_SAMPLES].sum() < RING_RATIO * slope[-RING_SAMPLES:].sum())


def _in_blocks(values: Floats, block: int) -> Floats:
    return values[: len(values) // block * block].reshape(-1, block)


def _away_from(places: Floats, step: int) -> Floats:
    """From just after that place in a block, round to just before it."""
    return np.roll(places, STEP_SAMPLES - step)[2 * STEP_SAMPLES + 1 :]
