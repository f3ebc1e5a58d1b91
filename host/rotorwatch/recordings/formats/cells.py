"""The meaning of one cell of a table: a number, a time of day, nothing, or other text."""

from __future__ import annotations

import enum
import math
import re
import unicodedata
from collections.abc import Sequence

from rotorwatch.bindings.native import lib
from rotorwatch.recordings.units import g_per_unit, known_unit

EMPTY_CELLS = (
    *("", " ", "-", "--", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NV", "#WERT!", "#ZAHL!"),
    *("1.#QNAN", "-1.#IND", "1.#INF", "-1.#INF"),  # as Microsoft's C library long printed them
)
# The end of a time stamp. Only a zone, AM or PM, or a year may follow: more could be a sample.
TIME_OF_DAY = (
    r"(?P<hours>\d{1,2}):(?P<minutes>\d\d):(?P<seconds>\d\d(?:[.,]\d+|:\d{3}(?!\d))?)(?::\d+)?"
    r" ?[A-Za-z]{0,4}(?:[-+]\d\d:?\d\d| ?\d{4})?[\]\s]*$"
)

_NUMBER = re.compile(
    r"[-+]?(?:(?:\d++(?:[.,]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|inf|infinity)", re.I
)
_NUMBERS = re.compile(r"(?:-?[0-9]++[.,]?[0-9]*+(?:[eE][-+]?[0-9]+)?\n)+")
# (5), 5-, 5 000, 5'000, [0.5, 0.5D+01 and 5 g: numbers that must be refused by name, not left out
# as if they were text.
_DRESSED_NUMBER = re.compile(
    r"\([\d.,]+\)|[\d.,]+-|-?\d{1,3}([ ']\d{3})+([.,]\d+)?|"
    r"[(\[]+-?\d+\.\d+|-?\d+\.\d+[)\]]+|[-+]?\d*\.\d+D[-+]\d+"
)
_NUMBER_AND_WORD = re.compile(r"[-+]?\d*[.,]\d+ ?(?P<unit>[^\d.,].*)|[-+]?\d+ (?P<spaced>.+)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_TIME = re.compile(TIME_OF_DAY)
_DURATION = re.compile(r"(\d+(?:\.\d+)?(?:e[-+]\d+)?) sec")  # as in MATLAB's timetables
_HOLDS_TIME = re.compile(r"\d:\d\d:\d\d")


class Kind(enum.IntEnum):
    """What a cell, or a column, holds."""

    EMPTY = lib.RW_CELL_EMPTY
    NUMBER = lib.RW_CELL_NUMBER
    TIME = lib.RW_CELL_TIME
    TEXT = lib.RW_CELL_TEXT


def kind_of(cell: str) -> Kind:
    """Classify a cell that has no space around it."""
    if not cell.isascii():
        cell = _in_ascii(cell)
    if _NUMBER.fullmatch(cell) or _DRESSED_NUMBER.fullmatch(cell):
        return Kind.NUMBER
    if _DURATION.fullmatch(cell):
        return Kind.TIME
    if (match := _NUMBER_AND_WORD.fullmatch(cell)) and _is_measured(
        match["unit"] or match["spaced"]
    ):
        return Kind.NUMBER
    if cell in EMPTY_CELLS:
        return Kind.EMPTY
    return Kind.TIME if _HOLDS_TIME.search(cell) else Kind.TEXT


def kinds_of(cells: Sequence[str]) -> tuple[Kind, ...]:
    """Classify the cells of a row; one of plain numbers takes a single match."""
    if _NUMBERS.fullmatch("\n".join(cells) + "\n"):
        return (Kind.NUMBER,) * len(cells)
    return tuple(map(kind_of, cells))


def may_be_grouped(number: str) -> bool:
    """Tell whether a number's point or comma could separate thousands, as in 1,250."""
    return _GROUPED.fullmatch(number) is not None


def parse_number(cell: str, decimal: str) -> float:
    """Return a cell's number, or NaN if it is empty. Anything else raises ValueError.

    The other decimal mark is accepted where it cannot be a thousands separator.
    """
    if cell in EMPTY_CELLS:
        return math.nan
    if not cell.isascii():
        cell = _in_ascii(cell)
    if "_" in cell or (decimal not in cell and may_be_grouped(cell)):
        raise ValueError(cell)
    return float(cell.replace(",", "."))


def parse_time(cell: str) -> float:
    """Return the seconds since midnight in a time stamp, or NaN if the cell is empty.

    The date is passed over, so that the order of day and month never has to be guessed.
    """
    if cell in EMPTY_CELLS:
        return math.nan
    if match := _DURATION.fullmatch(cell):
        return float(match[1])
    if not (match := _TIME.search(cell)):
        raise ValueError(cell)
    return int(match[1]) * 3600 + int(match[2]) * 60 + float(re.sub("[,:]", ".", match[3]))


def _in_ascii(cell: str) -> str:
    """Replace full-width digits, no-break spaces and the typographic minus."""
    return unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


def _is_measured(unit: str) -> bool:
    """Tell the units of samples and clocks from those of settings, such as `1800 rpm`."""
    return g_per_unit(unit) is not None or known_unit(unit) in ("V", "mV", "mm/s", "s", "ms", "us")
