"""Spectra, correlations and filters that were saved beside the waveforms that they are of."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.sheet import Column
from rotorwatch.recordings.spectrum_shape import LEAST_LINES, looks_like_spectrum

SPECTRUM_NAME = re.compile(r"(?<![a-z])(fft|psd|spectr(um|a))(?![a-z])", re.IGNORECASE)
# A waveform has about twice as many samples as one side of its spectrum has lines, or more.
_LONGER = 1.9
# Rounding leaves the two halves of a transform this far apart, as a share of its peak.
_ROUNDING = 1e-4


def transforms_among(
    signals: Sequence[Column], axes: Sequence[Column], is_timed: bool
) -> list[Column]:
    """Those of the `signals` that are no waveforms, given the columns of rising frequencies.

    Such a column may be a drive's output, if the rows are timed.
    """
    if not axes and len(signals) < 2:
        return []
    found = [c for c in signals if _is_named_spectrum(c) or _is_mirrored(c, signals)]
    for axis in axes:
        lines = _count(axis)
        is_short = any(_count(c) >= _LONGER * lines for c in signals)
        along = (c for c in signals if _count(c) == lines and c not in found)
        found += [c for c in along if is_short or not is_timed or looks_like_spectrum(c.values)]
        if len(found) == len(signals) or not (is_short or is_timed):
            raise InputError(
                f"{axis} is a frequency axis: this is a spectrum, not a waveform; "
                "export the time signal"
            )
    return found if len(found) < len(signals) else []


def _count(column: Column) -> int:
    return int(np.count_nonzero(~np.isnan(column.values)))


def _rests_on_zero(values: NDArray[Any]) -> bool:
    return bool(0 <= np.nanmin(values) < np.nanmean(values) / 10)


def _is_named_spectrum(column: Column) -> bool:
    """The values must agree, since `PSD` may be a place."""
    values = column.values
    return bool(SPECTRUM_NAME.search(column.name)) and (
        _rests_on_zero(values) or looks_like_spectrum(values)
    )


def _is_mirrored(column: Column, signals: Sequence[Column]) -> bool:
    """Whether it reads the same backwards. So does a made-up cosine among others as long, but that
    does not rest on zero.
    """
    values = column.values
    if column.waveform or len(values) < LEAST_LINES or column.length > len(values):
        return False
    for start in (0, 1):  # a transform's first line has no twin
        first, last = float(values[start]), float(values[-1])
        if abs(first - last) <= _ROUNDING * max(abs(first), 1) and np.ptp(values) > 0:
            own = values[start:].astype(np.float64)
            if np.abs(own - own[::-1]).max() <= _ROUNDING * np.abs(own).max():
                lengths = [len(each.values) for each in signals]
                return lengths.count(len(values)) == 1 or _rests_on_zero(own)
    return False
