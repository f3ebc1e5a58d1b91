"""Find the table among the rows of a text file or a worksheet, and read it cell by cell."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import Kind, kind_of, kinds_of, parse_number, parse_time
from rotorwatch.recordings.formats.headings import find_headings, find_statements
from rotorwatch.recordings.limits import check_columns
from rotorwatch.recordings.sheet import Column, Sheet

log = logging.getLogger(__name__)

# Analysers write up to a few hundred lines of settings above the data.
MAX_PREAMBLE_ROWS = 1000
_SUMMARY_ROW = re.compile(r"(grand )?totals?|sum|mean|average|min|max|rms|std", re.IGNORECASE)
_DAY_S = 86_400.0

Row = Sequence[str]


@dataclass(frozen=True)
class _Start:
    """Where the data starts: the rows above it, and its first row."""

    preamble: list[Row]
    row: Row


class Table:
    """The layout of a table, and the state of reading through it.

    Attributes:
        kinds: what each column holds.
        first_row: the number of rows above the data.
        starts_oddly: the first row has more cells, or fewer, than the rest.
        wanted: the indices of the columns that hold numbers or times.
    """

    def __init__(self, sample: Sequence[Row], rows: Iterable[Row], decimal: str, source: str):
        """Learn the columns from a `sample` of rows, and find their start in `rows`."""
        self.kinds = _column_kinds(sample)
        self.wanted = [i for i, kind in enumerate(self.kinds) if kind is not Kind.TEXT]
        self._decimal = decimal
        self._source = source
        start = self._find_start(rows, sample)
        self.first_row = len(start.preamble)
        self._first_cells = start.row
        self.starts_oddly = len(start.row) != len(self.kinds)
        self._describe(start.preamble)
        self._footer: tuple[int, Row] | None = None
        self._last_time_s: dict[int, float] = {}

    def parse(self, rows: Iterable[Row], first_number: int) -> list[NDArray[np.float64]]:
        """Read the wanted columns of rows that are numbered from `first_number`."""
        parsed = []
        for number, cells in enumerate(rows, first_number):
            if not any(cells):
                continue
            if self._is_remark(cells):
                self._footer = self._footer or (number, cells)
            elif self._footer:
                raise InputError(
                    f"line {self._footer[0]} interrupts the numbers with "
                    f"{_shown(self._footer[1])}; remove it, or split the file there"
                )
            else:
                parsed.append(self._parse_row(cells, number))
        return list(np.array(parsed, dtype=np.float64).reshape(-1, len(self.wanted)).T)

    @property
    def has_ended(self) -> bool:
        """Whether text has followed the numbers, so that any further number is an error."""
        return self._footer is not None

    def finish(self) -> None:
        """Tell the user of any text below the table."""
        if self._footer:
            number, cells = self._footer
            log.warning("%s: passed over %s from line %d on", self._source, _shown(cells), number)

    def sheet(self, values: Sequence[NDArray[Any]]) -> Sheet:
        """Label one block of the wanted columns."""
        columns = []
        for index, part in zip(self.wanted, values, strict=True):
            heading = self._headings[index]
            unit = heading.unit
            if self.kinds[index] is Kind.TIME:
                part, unit = self._past_midnight(index, part), "s"
            columns.append(
                Column(index + 1, heading.name, part, unit, self._stated.rate_hz, 0, heading.text)
            )
        return Sheet(
            tuple(columns), self._stated.rpm, self._started(), self._notes, self._stated.unit
        )

    def _find_start(self, rows: Iterable[Row], sample: Sequence[Row]) -> _Start:
        preamble: list[Row] = []
        for cells in islice(rows, MAX_PREAMBLE_ROWS + 1):
            if self._is_data(cells) and not _are_positions(cells, sample):
                return _Start(preamble, cells)
            preamble.append(cells)
        raise InputError(
            f"no table of numbers starts in its first {MAX_PREAMBLE_ROWS} lines; "
            "remove the text above the table"
        )

    def _is_data(self, cells: Row) -> bool:
        if (found := kinds_of(cells)) == self.kinds:
            return True
        filled = [i for i, kind in enumerate(self.kinds) if kind in (Kind.NUMBER, Kind.TIME)]
        return (
            len(found) > filled[-1]
            and any(found[i] is Kind.NUMBER for i in filled)
            and all(found[i] in (self.kinds[i], Kind.EMPTY) for i in filled)
            and Kind.TEXT not in found[len(self.kinds) :]
        )

    def _describe(self, preamble: Sequence[Row]) -> None:
        """Take names, units and statements from the rows above the data."""
        width = 1 + max(i for i, kind in enumerate(self.kinds) if kind is Kind.NUMBER)
        rows = [_uncommented(cells) for cells in preamble if any(cells)]
        self._stated = find_statements(["\t".join(cells) for cells in rows])
        if len(self.kinds) == 1:  # a name may contain what would otherwise be a delimiter
            rows = [[" ".join(cells)] for cells in rows]
        titles = [cells for cells in rows if len(cells) >= width and _could_name_columns(cells)]
        self._headings = find_headings(titles, len(self.kinds))
        self._notes = tuple(
            f"column {i + 1} is text" for i, kind in enumerate(self.kinds) if kind is Kind.TEXT
        )
        if rows and rows[-1] not in titles and _looks_like_damaged_data(rows[-1], width):
            log.warning("%s: passed over %s above the table", self._source, _shown(rows[-1]))
        if any("\ufffd" in cell for cells in titles[-2:] for cell in cells):
            log.warning(
                "%s: a heading is not UTF-8; save it as UTF-8, or pass --unit", self._source
            )

    def _is_remark(self, cells: Row) -> bool:
        if is_summary(cells[0]):
            return True
        kinds = {kind_of(cells[i]) for i in self.wanted if i < len(cells)}
        return (cells[0].startswith("#") and kind_of(cells[0]) is Kind.TEXT) or (
            Kind.NUMBER not in kinds and Kind.TEXT in kinds
        )

    def _parse_row(self, cells: Row, number: int) -> list[float]:
        width = len(self.kinds)
        if any(cells[width:]):
            if number != self.first_row + 1:
                raise InputError(
                    f"line {number} has {len(cells)} cells where the table has {width}; mend it"
                )
            self._notes += (f"the cells past column {width} in the first row are passed over",)
        if any(kind is not Kind.EMPTY for kind in self.kinds[len(cells) :]):
            return [np.nan] * len(self.wanted)  # cut short, and there is no telling where
        values = []
        for index in self.wanted:
            cell = cells[index] if index < len(cells) else ""
            try:
                is_time = self.kinds[index] is Kind.TIME
                values.append(parse_time(cell) if is_time else parse_number(cell, self._decimal))
            except ValueError:
                raise InputError(
                    f"line {number}, column {index + 1}: {cell[:40]!r} is not a plain number "
                    f"with {self._decimal!r} as its decimal mark; correct or empty the cell"
                ) from None
        return values

    def _past_midnight(self, index: int, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Make a time of day run on into the next day."""
        known = np.flatnonzero(~np.isnan(seconds))
        if len(known) == 0:
            return seconds
        steps = np.diff(seconds[known], prepend=self._last_time_s.get(index, seconds[known[0]]))
        continued = seconds.copy()
        continued[known] += _DAY_S * np.cumsum(np.floor(0.5 - steps / _DAY_S))
        self._last_time_s[index] = continued[known[-1]]
        return continued

    def _started(self) -> datetime | None:
        if Kind.TIME in self.kinds:
            with suppress(ValueError):
                return datetime.fromisoformat(self._first_cells[self.kinds.index(Kind.TIME)])
        return None


def is_summary(first_cell: str) -> bool:
    """Tell whether a row holds a statistic of the rows above it, going by its first cell."""
    return _SUMMARY_ROW.fullmatch(first_cell.strip(": ")) is not None


def _column_kinds(sample: Sequence[Row]) -> tuple[Kind, ...]:
    """Let the sampled rows vote, since some may be titles, footers or damaged."""
    shapes = [shape for cells in sample if Kind.NUMBER in (shape := kinds_of(cells))]
    if not shapes:
        raise InputError("it holds no table of numbers; give a recording with a row per sample")
    if shapes.count(shapes[0]) == len(shapes):
        kinds = shapes[0]
    else:
        width = Counter(map(len, reversed(shapes))).most_common(1)[0][0]
        columns = zip(*(shape for shape in reversed(shapes) if len(shape) == width), strict=True)
        votes = (Counter(kind for kind in column if kind is not Kind.EMPTY) for column in columns)
        kinds = tuple(vote.most_common(1)[0][0] if vote else Kind.EMPTY for vote in votes)
    check_columns(len(kinds))
    if Kind.NUMBER not in kinds:
        raise InputError("no column holds only numbers; give a recording with a row per sample")
    return kinds


def _are_positions(cells: Row, sample: Sequence[Row]) -> bool:
    """Recognise the heading 0, 1, 2, ... that pandas gives to unnamed columns."""
    if not _is_count(cells) or (len(cells) < 2):
        return False
    firsts = [row[0].replace(",", ".") for row in sample if row and kind_of(row[0]) is Kind.NUMBER]
    with suppress(ValueError):
        numbers = list(map(float, firsts))
        fractions = any(not cell.lstrip("+-").isdigit() for row in sample for cell in row if cell)
        return not cells[0] or (fractions and (len(cells) > 2 or numbers != sorted(numbers)))
    return False


def _is_count(cells: Row) -> bool:
    names = cells[1:] if cells and not cells[0] else cells
    return bool(names) and all(name == str(i) for i, name in enumerate(names))


def _could_name_columns(cells: Row) -> bool:
    if len(cells) == 1:
        return kind_of(cells[0]) is Kind.TEXT and not re.search(r"[:=]|\s\d|^```", cells[0])
    return all(kind_of(cell) in (Kind.TEXT, Kind.EMPTY) for cell in cells) and (
        sum(map(bool, cells)) * 2 >= len(cells)
    )


def _looks_like_damaged_data(cells: Row, width: int) -> bool:
    if _is_count(cells):
        return False
    numbers = sum(kind_of(cell) is Kind.NUMBER for cell in cells)
    return numbers >= max(width - 1, 1) or re.match(r"[-+.]?\d", cells[0]) is not None


def _uncommented(cells: Row) -> Row:
    return [cells[0].lstrip("#% ") or cells[0], *cells[1:]]


def _shown(cells: Row) -> str:
    return repr(" ".join(cells).strip()[:60])
