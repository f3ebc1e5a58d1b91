"""Refuse a file of spectra that is not labelled as one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.roles import Clock, Roles
from rotorwatch.recordings.spectrum_shape import (
    GLANCE,
    LEAST_LINES,
    is_unsteady,
    looks_like_spectrum,
)

# An analyser's frequency axis ends at the rate over one of these.
_RATE_OVER_TOP = (1, 2, 2.56)


def check_waveforms(roles: Roles, clock: Clock | None, rate_hz: float | None) -> None:
    """Refuse signals that lie along an axis that is no time, or have none and look like spectra."""
    if clock and (clock.unit_s or clock.named_time):
        return
    verdicts = (not c.waveform and looks_like_spectrum(c.values) for c in roles.signals)
    if clock and rate_hz and (axis := _odd_axis(clock, rate_hz)) is not None:
        is_span = any(math.isclose(k * axis[-1], rate_hz, rel_tol=0.01) for k in _RATE_OVER_TOP)
        # Along such an axis, less will do than a spectrum's whole shape.
        doubts = (not c.waveform and is_unsteady(c.values) for c in roles.signals)
        if not (is_span or any(verdicts) or (_is_even(axis) and any(doubts))):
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
    if len(axis) < LEAST_LINES:
        return None
    step = float(np.median(np.diff(axis[:GLANCE])))
    is_time = any(math.isclose(step * rate_hz, k, rel_tol=0.05) for k in (1, 1e3, 1e6, 1e9))
    return None if is_time or step in (0, 1) or not 0 <= axis[0] < axis[-1] / 10 else axis


def _is_even(axis: NDArray[Any]) -> bool:
    """Whether its steps differ by no more than rounding explains, unlike a logger's stamps."""
    steps = np.diff(axis[:GLANCE])
    return bool(np.ptp(steps) < steps.mean() / 4)
