"""Columns that a logger computed from its signals: magnitudes, running levels and the like.

Rectifying folds a vibration down to low frequencies, where it would pass for a high velocity.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.recordings.limits import FEW_COLUMNS
from rotorwatch.recordings.names import Hint, meaning_of, named_as_derived, triaxial
from rotorwatch.recordings.sheet import Column
from rotorwatch.recordings.units import conversion, g_per_unit

_MAGNITUDE_ROWS, _LEVEL_ROWS = 256, 8192
# A magnitude differs from that of its axes by rounding: by at most the first share of its swing,
# and by at most the second beyond its last digit.
_ROUNDING, _EXACT = 0.1, 0.002
# A running RMS is tried at so many rows, and must be right to this share of its swing.
_PROBES, _LEVEL_ERROR = 16, 0.05
# A scaled copy of counts errs by less than this share of its RMS, however coarsely it is printed.
_ROUNDING_OF_COPY = 0.15


def find_derived(signals: list[Column]) -> Column | None:
    """One of the signals that its name or its values show to be computed from the others."""
    if not 2 <= len(signals) <= FEW_COLUMNS:
        return None
    after_another, statistics = named_as_derived(tuple(column.name for column in signals))
    for column in signals:
        is_unsigned = _is_unsigned(column.values[:_MAGNITUDE_ROWS])
        # A unit of its own keeps a velocity's waveform from being taken for an acceleration's.
        is_other_quantity = column.unit and not (g_per_unit(column.unit) or is_unsigned)
        if column.name in after_another and not is_other_quantity:
            return column
        if not is_unsigned:
            continue
        if column.name in statistics:
            return column
        if not column.waveform and any(
            _is_running_rms(column.values, c.values) for c in signals if c is not column
        ):
            return column
    return _raw_counts(signals) or _magnitude(signals)


def _raw_counts(signals: list[Column]) -> Column | None:
    """Whole numbers beside the same signal in a unit, which `--unit` would give to both."""
    heads = {
        c: c.values[:_MAGNITUDE_ROWS] for c in signals if not c.waveform and len(c.values) > _PROBES
    }
    whole = [c for c, head in heads.items() if float(head[0]).is_integer() and _is_whole(head)]
    scaled = [head for c, head in heads.items() if c not in whole]
    for column in whole:
        if column.unit in (None, "counts") and any(_is_copy(s, heads[column]) for s in scaled):
            return column
    return None


def _is_copy(scaled: NDArray[Any], counts: NDArray[Any]) -> bool:
    """Whether only rounding tells them apart. A filtered copy is close too, but lacks a band."""
    if len(scaled) != len(counts):
        return False
    table = np.array([scaled, counts], np.float64)
    table = table[:, np.isfinite(table).all(axis=0)]
    if table.shape[1] <= _PROBES or not np.ptp(table, axis=1).all():
        return False
    own, other = table - table.mean(axis=1, keepdims=True)
    gain = own @ other / (other @ other)
    rounding = np.diff(np.unique(own)).min() + abs(gain)
    return bool(np.std(own - gain * other) < min(rounding / 2, _ROUNDING_OF_COPY * np.std(own)))


def _is_whole(head: NDArray[Any]) -> bool:
    return not np.any(np.abs(np.modf(head)[0]) > 0)


def _is_unsigned(head: NDArray[Any]) -> bool:
    return len(head) > 2 and not (head[0] < 0 or np.fmin.reduce(head) < 0)


def _is_running_rms(level: NDArray[Any], signal: NDArray[Any]) -> bool:
    """Over any window, which may slide or step, and lie before, about or after its row."""
    if len(level) != len(signal) or not np.nanmax(level[:_LEVEL_ROWS], initial=0) > 0:
        return False
    own, x = (values[:_LEVEL_ROWS].astype(np.float64) for values in (level, signal))
    steps, third = np.abs(np.diff(own)), len(own) // 3
    if not np.nansum(steps) < np.nansum(np.abs(np.diff(x))) / 2:
        return False
    rows = third + 1 + np.flatnonzero(steps[third : 2 * third - 1] > 0)
    if len(rows) < 2 or not (swing := np.ptp(own[rows])) > 0:
        return False
    rows = rows[:: -(-len(rows) // _PROBES)]
    sums, squares = (np.cumsum(np.nan_to_num(np.r_[0, x**power])) for power in (1, 2))
    widths = np.arange(2, third)[:, None]
    for after in (0 * widths, 0 * widths + 1, widths // 2, (widths + 1) // 2, widths):
        stop = rows + after
        mean, power = ((total[stop] - total[stop - widths]) / widths for total in (sums, squares))
        variance = np.maximum(power - mean**2, 0)
        fits = np.sqrt([power, variance, variance * widths / (widths - 1)])
        if np.any(np.abs(fits - own[rows]).max(axis=2) < _LEVEL_ERROR * swing):
            return True
    return False


def _magnitude(signals: list[Column]) -> Column | None:
    """The column that best fits the root of the squares of a sensor's axes, or of up to three
    others side by side."""
    heads = {c: c.values[:_MAGNITUDE_ROWS] for c in signals if not c.waveform and len(c.values) > 2}
    so_named = [c for c in heads if meaning_of(c.name).hint is Hint.MAGNITUDE]
    sensors = triaxial(tuple(column.name for column in heads))
    best, least = None, _ROUNDING
    for column, head in heads.items():
        named = column in so_named and len(so_named) < len(heads)
        is_axis = not named and any(column.name in axes for axes in sensors)
        if not (named or _is_unsigned(head) or (sensors and not is_axis)):
            continue
        rest = {
            c: values * (conversion(c.unit or "", column.unit or "") or 1.0)
            for c, values in heads.items()
            if c is not column and len(values) == len(head)
        }
        misfits = []
        if rest and (named or _is_unsigned(head)):
            # The axis that bears gravity is all but the magnitude of the axes in another unit.
            table = np.array([head, *rest.values()])
            misfits.append(_misfit(table, named, offset=named, sums=not is_axis))
        for axes in () if is_axis else sensors:
            table = np.array([head, *(values for c, values in rest.items() if c.name in axes)])
            misfits.append(_misfit(table, named=False, offset=True, sums=True))
        if (misfit := min(misfits, default=math.inf)) <= least:
            best, least = column, misfit
    return best


def _misfit(table: NDArray[np.float64], named: bool, offset: bool, sums: bool) -> float:
    """How far the first row is from a magnitude of others, as a share of its own swing.

    It may have an `offset`, as when gravity is taken off. Without `sums` it is of one other.
    """
    table = table[:, np.isfinite(table).all(axis=0)].astype(np.float64)
    own, middle = table[0], table.shape[1] // 2
    ordered = np.sort(own)
    if middle == 0 or not (swing := ordered[-1 - middle // 2] - ordered[middle // 2]):
        return math.inf
    if named and ordered[0] >= 0:
        return 0.0
    totals = np.cumsum(np.square([0 * own, *table[1:]]), axis=0)[: None if sums else 0]
    signed = table[1:][table[1:].min(axis=1) < 0]  # or else a copy would be a magnitude
    squares = np.concatenate([signed**2, totals[2:] - totals[:-2], totals[3:] - totals[:-3]])
    if len(squares) == 0:
        return math.inf
    fits = np.concatenate([np.sqrt(squares), squares])  # a logger may spare itself the root
    # It may be in g beside axes in counts.
    scales = own.sum() / np.maximum(fits.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    errors = np.concatenate([fits[: len(squares)], fits * scales]) - own
    if offset:
        errors -= np.sort(errors)[:, middle, None]
    error, steps = np.sort(np.abs(errors))[:, middle].min(), ordered[1:] - ordered[:-1]
    # Two sensors that move alike are close too, but not to the last digit.
    return error / swing if error <= steps[steps > 0].min() + _EXACT * swing else math.inf
