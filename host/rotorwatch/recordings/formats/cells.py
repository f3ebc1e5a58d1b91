"""The meaning of one cell of a table: a number, a time of day, nothing, or other text."""

from __future__ import annotations

import enum
import math
import re
import unicodedata
from collections.abc import Sequence

EMPTY_CELLS = (
    *("", " ", "-", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"),
)
TIME_OF_DAY = r"(?P<hours>\d{1,2}):(?P<minutes>\d\d):(?P<seconds>\d\d(?:[.,]\d+)?)"

_NUMBER = re.compile(r"[-+\u2212]?(?:(?:\d+(?:[.,]\d*)*|[.,]\d+)(?:e[-+]?\d+)?|inf|infinity)", re.I)
_NUMBERS = re.compile(r"(?:-?[0-9]++[.,]?[0-9]*+(?:[eE][-+]?[0-9]+)?\n)+")
_TIME = re.compile(TIME_OF_DAY)


class Kind(enum.IntEnum):
    """What a cell, or a column, holds."""

    EMPTY = enum.auto()
    NUMBER = enum.auto()
    TIME = enum.auto()
    TEXT = enum.auto()


def kind_of(cell: str) -> Kind:
    """Classify a cell that has no space around it."""
    if _NUMBER.fullmatch(cell):
        return Kind.NUMBER
    if cell in EMPTY_CELLS:
        return Kind.EMPTY
    return Kind.TIME if _TIME.search(cell) else Kind.TEXT


def kinds_of(cells: Sequence[str]) -> tuple[Kind, ...]:
    """Classify the cells of a row; one of plain numbers takes a single match."""
    if _NUMBERS.fullmatch("\n".join(cells) + "\n"):
        return (Kind.NUMBER,) * len(cells)
    return tuple(map(kind_of, cells))


def parse_number(cell: str, decimal: str) -> float:
    """Return a cell's number, or NaN if it is empty. Anything else raises ValueError."""
    if cell in EMPTY_CELLS:
        return math.nan
    if "_" in cell or (decimal == "," and "." in cell):
        raise ValueError(cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    return float(cell.replace(decimal, "."))


def parse_time(cell: str) -> float:
    """Return the seconds since midnight in a time stamp, or NaN if the cell is empty.

    The date is passed over, so that the order of day and month never has to be guessed.
    """
    if cell in EMPTY_CELLS:
        return math.nan
    if not (match := _TIME.search(cell)):
        raise ValueError(cell)
    return int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
