"""Numbers that are not what was measured: marks such as -9999, and raw counts."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALLEST_MARK = 98
_NINES = [10.0**n - last for n in range(2, 11) for last in (1, 0.75, 0.1, 0.01, 0.001)]
_REPEATED = [int(digit * count) for digit in "678" for count in range(3, 8)]
_WRITTEN = np.array([*_NINES, *_REPEATED, *(10.0**n for n in range(6, 38))], np.float32)
# The ends of a converter's whole numbers, which a sensor also reaches when it clips.
_TOPS = [2.0**bits - 1 for bits in (*range(10, 17), 23, 24, 31, 32)]
_RAILS = np.array([*_TOPS, 2.0**15, 2.0**23], np.float32)
MARKS = np.concatenate([_WRITTEN, _RAILS])
_MARK_SET = frozenset(MARKS.tolist())
# A real impact rings down, so some other sample comes within this factor of its peak.
_APART = 8
# A signal that is at its rail more often than this is a pulse train, or a sensor at fault.
_MOST_AT_RAIL = 0.25
_WRAP_ROWS, _WRAP_LEVELS = 4096, 8
# No machine spends half its time beyond this.
_MOST_USUAL_G = 20


def are_counts(values: NDArray[Any], g_per_unit: float) -> bool:
    """Whether they are whole, and so violent in their stated unit that a scale must be missing."""
    head = values[:_WRAP_ROWS]
    if len(head) < _WRAP_LEVELS or float(head[0]) % 1 > 0:
        return False
    head = head[np.isfinite(head)].astype(np.float64)
    if len(head) == 0 or np.any(head % 1):
        return False
    return bool(np.median(np.abs(head - np.median(head))) * g_per_unit > _MOST_USUAL_G)


def wraps_around(values: NDArray[Any]) -> bool:
    """Whether they are 16-bit counts about zero, in which -1 has become 65535."""
    head = values[:_WRAP_ROWS]
    if len(head) and float(head[0]) % 1 > 0:
        return False
    if not 3 << 14 < float(np.fmax.reduce(head, initial=0)) < 1 << 16:
        return False
    head = head[~np.isnan(head)].astype(np.float64)
    if head.min() < 0 or np.any(head % 1):
        return False
    signed = np.where(head < 1 << 15, head, head - (1 << 16))
    # A pulse train leaps between the rails too, but rests on them or short of them.
    below, above = np.unique(signed[signed < 0]), np.unique(signed[signed >= 0])
    if min(len(below), len(above)) < _WRAP_LEVELS or above[0] - below[-1] > signed.std() / 2 + 1:
        return False
    return bool(signed.std() < head.std() / 2)


def marked_as_missing(values: NDArray[Any]) -> NDArray[np.intp]:
    """The indices of such numbers, where they stand far outside all the other values."""
    none = np.empty(0, np.intp)
    with np.errstate(over="ignore"):
        ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)], np.float32)
        if not np.isinf(ends).any() and _MARK_SET.isdisjoint(np.abs(ends).tolist()):
            return none
        sizes = np.abs(values.astype(np.float32))
    suspect = np.isin(sizes, MARKS)
    rest = values[~suspect & np.isfinite(sizes)].astype(np.float64)
    if np.isin(sizes, _RAILS).mean() > _MOST_AT_RAIL:
        return none
    indices = np.flatnonzero(suspect)
    if len(rest) == 0:
        return indices
    middle = np.median(rest)
    return indices[np.abs(values[indices] - middle) > _APART * np.abs(rest - middle).max()]
