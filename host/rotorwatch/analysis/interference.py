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
from rotorwatch.bindings.lines import BEARING_SLIP, MAINS_HZ, mains_pulses
from rotorwatch.physics.families import SAME_LINE, is_exact
from rotorwatch.physics.spectrum import Floats, Peak, Spectrum

#: Programs count their blocks in powers of two or in round numbers.
BLOCKS = sorted(
    [2**n for n in range(6, 16)] + [k * 10**n for k in (10, 20, 25, 50) for n in (1, 2, 3)]
)
#: A step between two blocks lies within this many samples to each side, and has this many times the
#: power that any other place in a block has. No bearing keeps time with a logger so well.
STEP_SAMPLES, STEP_RATIO = 4, 2.0
#: A row's first line has at least this share of the tallest line's amplitude, and so has no line
#: beneath it that would make it a harmonic, up to the second figure.
ROW_SHARE, HIGHEST_HARMONIC = 0.5, 16
_MAINS_PULSES_HZ = [k * hz for hz in MAINS_HZ for k in range(1, 8) if mains_pulses(k * hz)]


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
        for hz in _MAINS_PULSES_HZ:
            line = _foreign_line(spectrum, hz, shafts_hz)
            pulses = line and mains_pulses(line.hz) and _begins_a_row(spectrum, line)
            # A described part that strikes at this very rate is the likelier cause.
            if line and pulses and all(abs(line.hz / at - 1) > off for at, off in due):
                found.setdefault(hz, Interference(channel, line.hz))
        for block in reversed(BLOCKS):
            hz = rate_hz / block
            known = any(each.block and each.block % block == 0 for each in found.values())
            shown = not known and _foreign_line(spectrum, hz, shafts_hz)
            if shown and _has_steps(white(channel), block):
                found[hz] = Interference(channel, hz, block)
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


def _foreign_line(spectrum: Spectrum, hz: float, shafts_hz: set[float]) -> Peak | None:
    """A tall one that is no shaft's harmonic. To explain a faint row would only hide a fault's."""
    least = ROW_SHARE * spectrum.amplitudes[2 * MIN_TURNS :].max(initial=0)
    for line in spectrum.peaks_near(hz, max(SAME_LINE * hz, spectrum.bin_hz))[:1]:
        apart = all(abs(remainder(line.hz, each)) > spectrum.bin_hz for each in shafts_hz)
        if apart and line.amplitude >= least:
            return line
    return None


def _begins_a_row(spectrum: Spectrum, line: Peak) -> bool:
    beneath_hz = (line.hz * (1 - 1 / k) for k in range(2, HIGHEST_HARMONIC + 1))
    return all(spectrum.between(hz, hz)[0] < ROW_SHARE * line.amplitude for hz in beneath_hz)


def _has_steps(powers: Floats, block: int) -> bool:
    """Whether one place in every block stands out of the whitened signal."""
    count = len(powers) // block
    if count < MIN_TURNS:
        return False
    usual = np.median(powers[: count * block].reshape(count, block), axis=0)
    centred = np.roll(usual, STEP_SAMPLES - int(usual.argmax()))
    return bool(usual.max() > STEP_RATIO * centred[2 * STEP_SAMPLES + 1 :].max())
