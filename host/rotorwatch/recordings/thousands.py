"""Whether the mark in a number like 13.138 sets off its decimals or its thousands."""

from __future__ import annotations

import enum
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.native import lib
from rotorwatch.errors import InputError
from rotorwatch.recordings.missing import MARKS
from rotorwatch.recordings.names import Hint, meaning_of
from rotorwatch.recordings.sheet import Column, Sheet

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE = re.compile(r"[-+]?(\d+)")
_FRACTION = re.compile(r"[-+]?(?:\d|[.,]\d).*")
_THOUSANDS, _UNITS = re.compile(r"[-+]?[1-9]\d{0,2}"), re.compile(r"\d{3}(?:[.,]\d+)?")
# No accelerometer reads thousands of these all the time, and no clock ticks in whole ones.
_LARGE_UNITS = ("g", "m/s2", "V", "s")
_GLANCE, _SAMPLE_ROWS = 8, 4096
# Fewer different whole numbers may be glitches among true decimals.
_LEAST_WHOLES = 3


class Form(enum.IntEnum):
    """How a number is written. A column's `forms` has the bits of all its cells."""

    SHORT_WHOLE = lib.RW_FORM_SHORT_WHOLE
    LONG_WHOLE = lib.RW_FORM_LONG_WHOLE
    GROUPED = lib.RW_FORM_GROUPED
    FRACTION = lib.RW_FORM_FRACTION


#: No column that separates thousands has such a cell.
UNGROUPED = Form.LONG_WHOLE | Form.FRACTION


def form_of(cell: str) -> int:
    """A cell's `Form` as text_rows.h defines it, or 0 if it shows nothing."""
    if whole := _WHOLE.fullmatch(cell):
        if whole[1].lstrip("0") in ("", "999"):
            return 0
        return Form.LONG_WHOLE if len(whole[1]) > 3 else Form.SHORT_WHOLE
    if _GROUPED.fullmatch(cell):
        return Form.GROUPED
    return Form.FRACTION if _FRACTION.fullmatch(cell) else 0


def may_be_split(cells: Sequence[str]) -> list[int]:
    """Where in a row one number may have been cut in two at its thousands, as in `16 050`."""
    pairs = enumerate(pairwise(cells))
    return [i for i, (a, b) in pairs if _UNITS.fullmatch(b) and _THOUSANDS.fullmatch(a)]


def check_split(rows: Sequence[Sequence[str]]) -> None:
    """Refuse unnamed columns if two are the thousands and the units of one signal.

    The units are then padded with zeros. So are a clock's fractions, but those seldom fall.
    """
    found = Counter(index for row in rows for index in may_be_split(row))
    for index in (index for index, count in found.items() if count == len(rows)):
        thousands, units = (
            [int(row[i].partition(",")[0].partition(".")[0]) for row in rows]
            for i in (index, index + 1)
        )
        counts = thousands == sorted(thousands) and thousands[0] < thousands[-1]
        falls = sum(after < before for before, after in pairwise(units))
        if min(units) < 100 and not counts and 4 * falls > len(rows):
            cells = rows[units.index(min(units))][index : index + 2]
            raise InputError(
                f"{' and '.join(cells)} may be one number with a thousands separator, or two; "
                "export it without thousands separators, or name each column"
            )


def check_thousands(
    sheet: Sheet, used: Sequence[int], signals: Sequence[int], unit: str | None
) -> None:
    """Refuse a column in use whose marks may be thousands separators, if the file hints at it.

    Args:
        used, signals: The numbers of the columns that are read, and of all that are signals.
        unit: Of the signals that name none.
    """
    for column in sheet.columns:
        if column.number not in used:
            continue
        hint = None
        if column.forms & (Form.GROUPED | UNGROUPED) == Form.GROUPED:
            axes = [c for c in sheet.columns if c.number in signals] * (column.number in signals)
            hint = _hint(column, column.unit or (unit if axes else None), axes, sheet)
        may_have_marks = column.forms & Form.GROUPED or not column.forms
        if not hint and may_have_marks and _are_mixed(column.values):
            hint = "its larger numbers are whole"
        if hint:
            raise InputError(
                f"every mark in {column} may be a thousands separator, since {hint}; "
                "export it without thousands separators, or add --force if they are decimals"
            )


def _are_mixed(values: NDArray[Any]) -> bool:
    """Whether whole numbers like 987 stand among smaller ones like 13.138, and none is like 0.5.

    That still shows after a spreadsheet or pandas has taken the marks for decimal ones.
    """
    if values.dtype.kind != "f" or any(0 < abs(v) < 1 for v in values[:_GLANCE].tolist()):
        return False
    sizes = np.abs(values[:: len(values) // _SAMPLE_ROWS + 1])
    marked = sizes[sizes != np.rint(sizes)].astype(np.float64)
    marked = marked[~np.isnan(marked)]
    if len(marked) == 0 or not 1 < marked.min() <= marked.max() < 1000:
        return False
    # Only the few samples nearest to zero may be whole, so these are sought in all the rows.
    larger = np.abs(values[np.abs(values) > marked.max() + 1])
    larger = np.setdiff1d(larger[larger == np.rint(larger)], MARKS)
    counts = np.rint(1000 * marked)
    return bool(
        len(larger) >= _LEAST_WHOLES
        and np.allclose(1000 * marked, counts, rtol=2e-7)
        # A signal printed to four figures, as 987.6 and 1024, has few such third decimals.
        and np.mean(counts % 10 > 0) > 0.4
    )


def _hint(column: Column, unit: str | None, axes: Sequence[Column], sheet: Sheet) -> str | None:
    if column.forms & Form.SHORT_WHOLE:
        return "its other numbers are whole"
    if unit in _LARGE_UNITS or any(axis.forms & UNGROUPED for axis in axes):
        return None
    if unit == "counts":
        return "counts are whole"
    is_speed = unit == "rpm" or meaning_of(column.name).hint is Hint.RPM
    if (
        is_speed
        and column.values[0] < 10
        and not any(c.forms & Form.FRACTION for c in sheet.columns)
    ):
        return "the speed would be under 10 rpm, and no number shows otherwise"
    if whole := [a for a in axes if a.forms == Form.SHORT_WHOLE and a.unit == column.unit]:
        return f"the numbers in {whole[0]} are whole"
    if sheet.odd_mark and not any(other.forms & UNGROUPED for other in sheet.columns):
        return f"{sheet.odd_mark}, and no number shows otherwise"
    return None
