"""Tell a spectrum that is not labelled as one from a waveform, by its values."""

from __future__ import annotations

import math
import statistics
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_LINES, GLANCE, _MOST_LINES = 128, 256, 32_768
_PARTS = 8
# Magnitudes in decibels stay within the first, and spread over more than the second.
_MOST_DB, _LEAST_SPREAD_DB = 400, 10
# Unrelated lines differ by 7.9 dB, and by a little more where there are many peaks.
_MOST_STEP_DB = 12
# A window widens a peak to less than so many lines either side.
_SKIRT, _LEAST_PEAK_DB, _COMB_DB = 4, 3.5, 14
# Only a clipped signal or a pulse reaches its very top more often.
_MOST_TOPS = 3
# Noise gives each line of one transform a Rayleigh magnitude. In decibels it strays from the mean
# of two others by this much, from the first decile to the last, and with over twice this skew.
_RAYLEIGH_DB, _LEAST_SKEW = 16.7, 0.3
# With fewer lines, a waveform may scatter so by chance.
_HISS_LINES = 300
# Two standard errors of a skew, times the root of the count.
_CHANCE_SKEW = 2 * math.sqrt(6)
# A level wanders by swings of so many cycles in all.
_SWINGS, _WINDOW = slice(2, 14), np.hanning(64) ** 2


def is_unsteady(values: NDArray[Any]) -> bool:
    lines = _lines(values)
    with np.errstate(all="ignore"):
        return len(lines) >= LEAST_LINES and (_rest_on_zero(lines) or _wander(lines) > 2)


def looks_like_spectrum(values: NDArray[Any]) -> bool:
    """Whether they are magnitudes, powers or decibels.

    A waveform swings both ways about a level that is steady, or settles smoothly. A spectrum's
    level wanders, and it is lopsided: it has narrow peaks, and between them sharp nulls.
    """
    if len(values) < LEAST_LINES:
        return False
    glance = values[:_MOST_LINES][:: min(len(values), _MOST_LINES) // GLANCE + 1]
    low, high = float(np.fmin.reduce(glance)), float(np.fmax.reduce(glance))
    if not high - low > _LEAST_SPREAD_DB / 2 and (low < 0 or 2 * low > high):
        return False  # as most signals do
    lines = _lines(values)
    if len(lines) < LEAST_LINES or np.count_nonzero(lines == lines.max()) > _MOST_TOPS:
        return False
    if lines.min() > 0 and np.count_nonzero(lines == lines.min()) > _MOST_TOPS:
        return False  # clipped from below, since lines that are rounded reach zero
    with np.errstate(all="ignore"):
        if _rest_on_zero(lines):
            if _are_magnitudes(lines):
                return True
            if 10 * np.count_nonzero(2 * lines < lines.mean()) > len(lines):
                return False  # an envelope has sharp nulls too, and they all reach for zero
        return _are_decibels(lines[1:])


def _lines(values: NDArray[Any]) -> NDArray[np.float64]:
    lines = values[:_MOST_LINES].astype(np.float64)
    return lines[np.isfinite(lines)]


def _rest_on_zero(lines: NDArray[np.float64]) -> bool:
    return bool(lines.min() >= 0 and lines.max() > 2 * lines.mean())


def _are_magnitudes(lines: NDArray[np.float64]) -> bool:
    """Rather than an envelope, which keeps its floor, and whose peaks recur or else trail off."""
    least = lines[lines > 0].min()
    # A clipped signal meets zero far more often than the next value, to which lines round too.
    meetings = np.count_nonzero((lines[1:] == 0) & (lines[:-1] > 0))
    if meetings > 3 * np.count_nonzero(lines == least) or _settle(lines) or _are_pulses(lines):
        return False
    parts = np.sort(_parts(lines).astype(np.float32))
    lows, floors, tops = parts[:, [parts.shape[1] // 10, parts.shape[1] // 2, -1]].T
    # Averaging lifts the floor off zero, and leaves a peak two lines wide.
    top = lines.max() if 2 * lows.mean() < floors.mean() else _paired_top(lines)
    if not top > 3 * _middle(floors):
        return False
    decibels = 20 * np.log10(np.maximum(lines, least))
    # A spectrum is even about 0 Hz, which makes a peak of its first line.
    peak_db = _peak(np.concatenate([decibels[_SKIRT:0:-1], decibels]))
    if not peak_db > _LEAST_PEAK_DB:
        return False
    if floors.max() > 2 * floors.min() and _wander(decibels) > 2:
        return True
    # Harmonics recur too, but are sharper. So are a rectified signal's crests, between its zeros.
    is_comb = peak_db > _COMB_DB and 4 * lows.mean() > floors.mean()
    if top > 2 * (tops.min() if is_comb else _middle(tops)) and not _trails_off(lines):
        return True
    # The lines of hiss are unrelated, and an envelope's neighbours are alike.
    return _are_hiss(decibels, 1) and _are_hiss(decibels, _SKIRT)


def _are_decibels(lines: NDArray[np.float64]) -> bool:
    """Lopsided about a level that wanders, or else scattered just as the lines of hiss are."""
    if np.abs(lines).max() > _MOST_DB or np.ptp(lines) < _LEAST_SPREAD_DB:
        return False
    steps = [lines[apart:] - lines[:-apart] for apart in (1, _SKIRT)]
    step, far_step = (np.std(each) for each in steps)
    # An oversampled signal is smoother than lines are, and an impact rises faster than it falls.
    if not 0.3 * far_step < step or far_step > _MOST_STEP_DB or max(map(_skew, steps)) > 0.5:
        return False
    strays = _strays(lines, 1)
    most = 3 * strays.std()  # nulls lie all along, so that no few samples may decide
    least = max(_LEAST_SKEW, _CHANCE_SKEW / math.sqrt(len(lines)))
    has_nulls = -_skew(strays) > least and -_skew(strays.clip(-most, most)) > least / 2
    if has_nulls and _are_hiss(lines, _SKIRT):
        return True
    if abs(lines.mean()) < lines.std() / 10:
        return False  # zero is nothing special in decibels
    # Averaging fills the nulls in. It goes with a window, which makes neighbours alike.
    has_peaks = step < 0.75 * far_step and _peak(lines) > max(_LEAST_PEAK_DB, 3 * _peak(-lines))
    return bool((has_nulls or has_peaks) and _wander(lines) > (0.75 if has_peaks else 1.5))


def _settle(lines: NDArray[np.float64]) -> bool:
    """Whether they begin near their top and stay a while, as from a sensor that warms up."""
    start = lines[: max(len(lines) // 50, 8 * _SKIRT)]
    return bool(lines.max() < 2.5 * start.mean() < 2.5**2 * start.min())


def _wander(lines: NDArray[np.float64]) -> float:
    """The usual power of their slowest swings, over what hiss of their size has.

    A tone lifts too few of those, and a smooth drift only the very slowest.
    """
    edges = np.linspace(0, len(lines), len(_WINDOW) + 1).astype(int)
    means = np.add.reduceat(lines, edges[:-1]) / np.diff(edges)
    powers = np.abs(np.fft.rfft((means - means.mean()) * _WINDOW)) ** 2 / (_WINDOW @ _WINDOW)
    within = np.var(lines - np.repeat(means, np.diff(edges)))
    rest = within + 2 * powers[_SWINGS.start :].sum() / len(means)
    return float(_middle(powers[_SWINGS]) * len(lines) / len(means) / rest)


def _are_hiss(decibels: NDArray[np.float64], apart: int) -> bool:
    """Whether each strays from those so far either side as unrelated Rayleigh magnitudes do."""
    strays = np.sort(_strays(decibels, apart).astype(np.float32))
    low, high = strays[len(strays) // 10], strays[-len(strays) // 10]
    return len(strays) > _HISS_LINES and math.isclose(high - low, _RAYLEIGH_DB, rel_tol=0.08)


def _trails_off(lines: NDArray[np.float64]) -> bool:
    """Whether the tallest peak does, like an impact. A line is the same on both sides."""
    flanks = lines.argmax() + np.outer([-1, 1], np.arange(_SKIRT, 6 * _SKIRT))
    before, after = lines.take(np.abs(flanks), mode="clip").sum(axis=1)
    return bool(after > 2 * before)


def _strays(lines: NDArray[np.float64], apart: int) -> NDArray[np.float64]:
    return lines[apart:-apart] - (lines[: -2 * apart] + lines[2 * apart :]) / 2


def _skew(deviations: NDArray[np.float64]) -> float:
    squares = deviations * deviations
    return float(squares @ deviations / len(squares) / squares.mean() ** 1.5)


def _peak(lines: NDArray[np.float64]) -> float:
    """The most that two neighbours stand over the lines a skirt's width to either side."""
    sides = np.maximum(lines[: -2 * _SKIRT], lines[2 * _SKIRT :])
    return _paired_top(lines[_SKIRT:-_SKIRT] - sides)


def _are_pulses(lines: NDArray[np.float64]) -> bool:
    """Whether they leap between two levels, and rest on the upper one."""
    high, raised = (np.count_nonzero(lines > share * lines.max()) for share in (0.75, 0.25))
    return bool(high > _PARTS and 2 * high > raised)


def _paired_top(lines: NDArray[np.float64]) -> float:
    """The highest level of two neighbours, which no lone glitch sets."""
    return float(np.minimum(lines[1:], lines[:-1]).max())


def _middle(few: NDArray[Any]) -> float:
    return float(statistics.median(few.tolist()))


def _parts(lines: NDArray[np.float64]) -> NDArray[np.float64]:
    return lines[: len(lines) // _PARTS * _PARTS].reshape(_PARTS, -1)
