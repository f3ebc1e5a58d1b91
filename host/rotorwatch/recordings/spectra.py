"""Tell a spectrum that is not labelled as one from a waveform."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.roles import Clock, Roles

_LEAST_LINES, _GLANCE, _MOST_LINES = 128, 256, 32_768
_PARTS = 8
# Magnitudes in decibels stay within the first, and spread over more than the second.
_MOST_DB, _LEAST_SPREAD_DB = 400, 15
# A window widens a peak to less than so many lines either side.
_SKIRT, _LEAST_PEAK_DB = 4, 6
# Noise gives each line of one transform a Rayleigh magnitude, whose decibels differ from the mean
# of two others by these quantiles.
_SHARES, _RAYLEIGH_DB = np.array([0.01, 0.1, 0.9, 0.99]), (-18.9, -8.6, 8.1, 15.0)
# With fewer lines, a waveform may scatter as unevenly by chance.
_SCATTERED_LINES = 1000
# An analyser's frequency axis ends at the rate over one of these.
_RATE_OVER_TOP = (1, 2, 2.56)


def check_waveforms(roles: Roles, clock: Clock | None, rate_hz: float | None) -> None:
    """Refuse signals that lie along an axis that is no time, or have none and look like spectra."""
    if clock and (clock.unit_s or clock.named_time):
        return
    verdicts = (not c.waveform and looks_like_spectrum(c.values) for c in roles.signals)
    if clock and rate_hz and (axis := _odd_axis(clock, rate_hz)) is not None:
        is_span = any(math.isclose(k * axis[-1], rate_hz, rel_tol=0.01) for k in _RATE_OVER_TOP)
        if not (is_span or any(verdicts)):
            return
        cause = f"{clock} rises like a frequency, not like the time at {rate_hz:g} Hz"
    elif roles.signals and all(verdicts):
        cause = f"{roles.signals[0]} looks like magnitudes or decibels"
    else:
        return
    raise InputError(
        f"{cause}: this may be a spectrum, not a waveform; "
        "export the time signal, or add --force if it is one"
    )


def _odd_axis(clock: Clock, rate_hz: float) -> NDArray[Any] | None:
    """Its values, if they rise from near zero, and are neither times at that rate nor a count."""
    axis = clock.columns[0].values
    if len(axis) < _LEAST_LINES:
        return None
    step = float(np.median(np.diff(axis[:_GLANCE])))
    is_time = any(math.isclose(step * rate_hz, k, rel_tol=0.05) for k in (1, 1e3, 1e6, 1e9))
    return None if is_time or step in (0, 1) or not 0 <= axis[0] < axis[-1] / 10 else axis


def looks_like_spectrum(values: NDArray[Any]) -> bool:
    """Whether they are magnitudes, powers or decibels. A waveform swings both ways instead."""
    if len(values) < _LEAST_LINES:
        return False
    glance = values[:_MOST_LINES][:: min(len(values), _MOST_LINES) // _GLANCE + 1]
    low, high = float(np.fmin.reduce(glance)), float(np.fmax.reduce(glance))
    if low < 0 and not high - low > _LEAST_SPREAD_DB:
        return False  # as most signals do
    lines = values[:_MOST_LINES].astype(np.float64)
    lines = lines[np.isfinite(lines)]
    if len(lines) < _LEAST_LINES:
        return False
    with np.errstate(all="ignore"):
        return _are_magnitudes(lines) or _are_decibels(lines)


def _are_magnitudes(lines: NDArray[np.float64]) -> bool:
    """Never negative, mostly near zero, and with a level or peaks that change along the way."""
    if lines.min() < 0 or not lines.max() > 2 * lines.mean() or _are_pulses(lines):
        return False
    low, middle = np.quantile(lines, [0.1, 0.5])
    # Averaging lifts the floor off zero, and leaves a peak two lines wide.
    top = lines.max() if 2 * low < middle else _paired_top(lines)
    if not top > 3 * middle:
        return False
    parts = _parts(lines)
    levels = parts.mean(axis=1)
    # A rectified or clipped signal keeps its level, and comes near its top all along.
    changes = levels.max() > 2 * levels.min() or top > 3 * np.median(parts.max(axis=1))
    return bool(changes or (lines.min() > 0 and _scatter_as_lines(20 * np.log10(lines))))


def _are_decibels(lines: NDArray[np.float64]) -> bool:
    """Scattered as one transform is, or else far below zero with narrow peaks, as an average is."""
    if np.abs(lines).max() > _MOST_DB or np.ptp(lines) < _LEAST_SPREAD_DB:
        return False
    if _scatter_as_lines(lines):
        return True
    if lines.mean() > -_LEAST_SPREAD_DB or _are_pulses(lines - lines.min()):
        return False
    # A waveform may lie there and drift too, but swings evenly about its drift.
    peak, dip = (_paired_top(_prominences(sign * lines)) for sign in (1, -1))
    return peak > max(_LEAST_PEAK_DB, 2 * dip) and _wander(lines) > 1


def _scatter_as_lines(decibels: NDArray[np.float64]) -> bool:
    """Whether each strays from its neighbours as Rayleigh magnitudes do, at whatever level."""
    if len(decibels) < _SCATTERED_LINES:
        return False
    # A waveform's mean seldom moves, so less evidence will do where this one does.
    error, lopsided = (0.4, 1.1) if _wander(decibels) > 0.5 else (0.17, 1.2)
    for apart in (_SKIRT - 1, _SKIRT):
        around = (decibels[: -2 * apart] + decibels[2 * apart :]) / 2
        ordered = np.sort((decibels[apart:-apart] - around).astype(np.float32))
        scatter = ordered[(_SHARES * len(ordered)).astype(int)]
        if not np.allclose(scatter, _RAYLEIGH_DB, error) or -scatter[0] < lopsided * scatter[-1]:
            return False
    return True


def _wander(lines: NDArray[np.float64]) -> float:
    """How far the mean moves from part to part, over the usual deviation within one."""
    parts = _parts(lines)
    return float(np.ptp(parts.mean(axis=1)) / np.median(parts.std(axis=1)))


def _prominences(lines: NDArray[np.float64]) -> NDArray[np.float64]:
    return lines[_SKIRT:-_SKIRT] - np.maximum(lines[: -2 * _SKIRT], lines[2 * _SKIRT :])


def _are_pulses(lines: NDArray[np.float64]) -> bool:
    """Whether they leap between two levels, and rest on the upper one."""
    _, between, high = np.histogram(lines, np.array([0, 0.25, 0.75, 1]) * lines.max())[0]
    return bool(high > max(between, _PARTS) or len(np.unique(lines)) < _PARTS)


def _paired_top(lines: NDArray[np.float64]) -> float:
    """The highest level of two neighbours, which no lone glitch sets."""
    return float(np.minimum(lines[1:], lines[:-1]).max())


def _parts(lines: NDArray[np.float64]) -> NDArray[np.float64]:
    return lines[: len(lines) // _PARTS * _PARTS].reshape(_PARTS, -1)
