"""Telling steady tones that beat, such as an inverter's, from a bearing's impacts.

Evenly spaced tones swell together once in each beat, and their envelope is that of impacts. Most
bearings slip, which smears their high lines. Those of one that hardly does are as sharp as tones,
but they are harmonics of its rate, and they lie on the slopes of a resonance.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from rotorwatch.bindings.evidence import CLEAR_SCORE, GRADES, PowerSpectrum
from rotorwatch.bindings.families import Family, slips
from rotorwatch.physics.spectrum import Floats, hann, quick_length

Bins = NDArray[np.intp]

#: Tones that hold less of a band than this cannot make it swell deeply enough for a sign.
LEAST_TONAL_SHARE = 0.05
#: Under a Hann window a steady tone lies within this many bins to each side.
TONE_BINS = 2
#: It has this many times the mean power of the bins beside it, out to the second figure.
SHARPNESS, SHOULDER_BINS = 10.0, 8
#: No two impacts are alike, so a swell is left without their tones. It counts if it is over this
#: share of the whole, which is more than tones leak, and this many times what noise gives. Only
#: tones that leave less than that share of their band leak into a whitened envelope.
LEAKED_SHARE, NOISE_MARGIN = 0.01, 5.0
#: A harmonic lies within this share of the rate from its place. Sidebands take much of an inner
#: race's or a ball's swell, but leave its harmonics the second figure.
HARMONIC_REACH, HARMONIC_SHARE = 0.05, 0.1
#: On no resonance's slope has a line this many times the power of all that lies a step below it.
STEEPEST = 100.0
_WEAK = GRADES.index("weak")
_TONE = np.arange(-TONE_BINS, TONE_BINS + 1)


def with_beats(
    weigh: Callable[[Sequence[PowerSpectrum]], NDArray[np.void]],
    families: Sequence[Family],
    envelopes: Sequence[tuple[int, PowerSpectrum]],
    channels: Sequence[Sequence[Floats]],
    rate_hz: float,
) -> tuple[NDArray[np.void], list[tuple[float, ...]]]:
    """The evidence, once the core knows where a sign is only a beat; and each channel's beats.

    Args:
        weigh: The evidence test, given the envelopes. Its first rows are theirs.
        families: Its columns.
        envelopes: Each with its channel's index.
        channels: Each in time and by angle. A changing speed distorts a race's lines in the one
            and its resonance in the other, so both must show the tones.
        rate_hz: Of the channels.
    """
    beats_hz: list[tuple[float, ...]] = [()] * len(channels)
    owners = np.array([owner for owner, _ in envelopes], int)
    whitened = np.array([envelope.whitened for _, envelope in envelopes], bool)
    while True:
        found = weigh(
            [replace(each, beats_hz=beats_hz[n]) if beats_hz[n] else each for n, each in envelopes]
        )
        grades = set()
        for family, signs in zip(families, found[: len(envelopes)].T, strict=True):
            # Impacts that keep step are steady tones themselves.
            if not ((signs["grade"] >= _WEAK).any() and slips(family)):
                continue
            best_first = np.lexsort((signs["score"], signs["grade"]))[::-1]
            for owner in dict.fromkeys(owners[best_first].tolist()):
                row = best_first[owners[best_first] == owner][0]
                hz, envelope = float(signs["line_hz"][row]), envelopes[row][1]
                if signs["grade"][row] < _WEAK or hz in beats_hz[owner]:
                    continue
                random = bool((signs["score"][whitened & (owners == owner)] >= CLEAR_SCORE).any())
                views = channels[owner]
                if not all(_is_beat(x, rate_hz, envelope, hz, random=random) for x in views):
                    break
                beats_hz[owner] += (hz,)
                grades.add(signs["grade"][row])
        if grades <= {_WEAK}:
            return found, beats_hz


def _is_beat(
    samples: Floats, rate_hz: float, envelope: PowerSpectrum, line_hz: float, *, random: bool
) -> bool:
    """Whether steady tones, and no impacts, make that envelope's band swell at that rate.

    `random` says that a whitened envelope swells so too.
    """
    length = quick_length(len(samples))
    step = line_hz * length / rate_hz
    if envelope.tonal_share < LEAST_TONAL_SHARE or step < 2 * SHOULDER_BINS:
        return False
    lines = fft.rfft(samples[:length] * (hann(length) / np.abs(samples).max()).astype(np.float32))
    power = lines.real**2 + lines.imag**2
    low, high = (round(hz * length / rate_hz) for hz in envelope.band)
    low, high = max(low, SHOULDER_BINS), min(high, len(lines) - SHOULDER_BINS)
    if high - low <= step + TONE_BINS + 1:
        return False
    tones = _steady_tones(power, low, high)
    whole = _swell(lines[low:high], round(step))
    lines[tones[:, None] + _TONE] = 0
    power_left = np.abs(lines[low:high]).astype(np.float64) ** 2
    if random and power_left.sum() > LEAKED_SHARE * power[low:high].sum():
        return False
    noise = math.sqrt(power_left[: -round(step)] @ power_left[round(step) :])
    if _swell(lines[low:high], round(step)) >= max(LEAKED_SHARE * whole, NOISE_MARGIN * noise):
        return False
    return not _are_of_impacts(power, tones, step)


def _steady_tones(power: Floats, low: int, high: int) -> Bins:
    def beside(away: int) -> Floats:
        return power[low + away : high + away]

    shoulder = range(TONE_BINS + 1, SHOULDER_BINS + 1)
    mean = sum(beside(-away) + beside(away) for away in shoulder) / (2 * len(shoulder))
    tops = (beside(0) > beside(-1)) & (beside(0) >= beside(1))
    return low + np.flatnonzero(tops & (beside(0) > SHARPNESS * mean))


def _swell(lines: NDArray[np.complex64], step: int) -> float:
    """The envelope's line at about that many bins."""
    return max(abs(complex(np.vdot(lines[:-lag], lines[lag:]))) for lag in step + _TONE)


def _are_of_impacts(power: Floats, tones: Bins, step: float) -> bool:
    """Whether the tones that lie a step apart are harmonics, and rise from below by degrees."""
    spread = power[tones[:, None] + _TONE].astype(np.float64)
    powers = spread.sum(axis=1)
    places = tones + spread @ _TONE / powers
    above = np.searchsorted(places, places + step - TONE_BINS).clip(max=len(tones) - 1)
    paired = np.abs(places[above] - places - step) <= TONE_BINS
    if not paired.any():
        return True
    weights = np.sqrt(powers * powers[above])[paired]
    step = float(np.average((places[above] - places)[paired], weights=weights**2))
    orders = places[paired] / step
    harmonic = np.abs(orders - np.rint(orders)) < HARMONIC_REACH
    if weights[harmonic].sum() < HARMONIC_SHARE * weights.sum():
        return False
    return not _starts_at_once(
        power, int(tones[paired][harmonic][weights[harmonic].argmax()]), step
    )


def _starts_at_once(power: Floats, tallest: int, step: float) -> bool:
    """Whether the row ends, below that tone, with no slope."""
    below = np.rint(np.arange(tallest, step / 2, -step)).astype(int)
    powers = power[below[:, None] + _TONE].max(axis=1)
    # Two resonances may cancel each other at one line.
    rest = np.maximum(powers[1:-1], powers[2:])
    faint = np.flatnonzero(STEEPEST * rest < powers[0])
    return bool(len(faint)) and bool(powers[faint[0]] > STEEPEST * rest[faint[0]])
