"""Read the rows of a table cell by cell, and label its columns."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import Kind, kind_of, parse_number, parse_time
from rotorwatch.recordings.formats.layout import Layout, Row, shown
from rotorwatch.recordings.sheet import Column, Sheet

log = logging.getLogger(__name__)

_SUMMARY_ROW = re.compile(r"(grand )?totals?|sum|mean|average|min|max|rms|std", re.IGNORECASE)
_DAY_S = 86_400.0
# Up to this many columns are channels, however few the rows.
_FEW_COLUMNS = 32

Columns = list[NDArray[np.float64]]


class Table:
    """The state of reading through a table from top to bottom.

    Attributes:
        wanted: the indices of the columns that hold numbers or times, or might.
        single: there is one column, so that an empty cell looks like a blank line.
    """

    def __init__(self, layout: Layout, decimal: str, source: str) -> None:
        self.wanted = [i for i, kind in enumerate(layout.kinds) if kind is not Kind.TEXT]
        self.single = sum(kind is not Kind.EMPTY for kind in layout.kinds) == 1
        self._layout = layout
        self._decimal = decimal
        self._source = source
        self._notes = [
            f"column {i + 1} is text" for i, k in enumerate(layout.kinds) if k is Kind.TEXT
        ]
        self._least_cells = 1 + max(
            i for i, kind in enumerate(layout.kinds) if kind in (Kind.NUMBER, Kind.TIME)
        )
        self._footer: tuple[int, Row] | None = None
        self._last_time_s: dict[int, float] = {}
        self._rows = 0
        self._first_empty_line = math.inf

    @property
    def has_ended(self) -> bool:
        """Whether text has followed the numbers, so that any further number is an error."""
        return self._footer is not None

    def parse(self, rows: Iterable[Row], first_line: int) -> Columns:
        """Read the wanted columns of rows that are numbered from `first_line`."""
        parsed = []
        for line, cells in enumerate(rows, first_line):
            if not any(cells):
                if len(cells) > 1 or self.single:
                    self.note_empty_row(line)
                continue
            if self._is_remark(cells):
                self._footer = self._footer or (line, cells)
            elif self._footer:
                raise InputError(
                    f"line {self._footer[0]} interrupts the numbers with "
                    f"{shown(self._footer[1])}; correct it, or split the file there"
                )
            else:
                parsed.append(self._parse_row(cells, line))
        return list(np.array(parsed, dtype=np.float64).reshape(-1, len(self.wanted)).T)

    def note_empty_row(self, line: int) -> None:
        """A row that may be layout or a lost sample is passed over, and the user is told."""
        self._first_empty_line = min(self._first_empty_line, line)

    def sheet(self, values: Columns, share_read: float = 1.0) -> Sheet:
        """Label one block of the wanted columns."""
        layout, stated = self._layout, self._layout.stated
        self._rows += len(values[0])
        if share_read == 1 and len(values) > max(self._rows, _FEW_COLUMNS):
            raise InputError(
                f"it has {len(values)} columns and only {self._rows} row(s); "
                "save it with one column per channel and one row per sample"
            )
        columns = []
        for index, part in zip(self.wanted, values, strict=True):
            heading = layout.headings[index]
            unit = heading.unit
            if layout.kinds[index] is Kind.TIME:
                part, unit = self._past_midnight(index, part), "s"
            columns.append(
                Column(index + 1, heading.name, part, unit, stated.rate_hz, heading=heading.text)
            )
        notes = tuple(self._notes)
        return Sheet(tuple(columns), stated.rpm, layout.started, notes, stated.unit, share_read)

    def finish(self) -> None:
        """Tell the user of empty rows within the table, and of text below it."""
        if self._first_empty_line <= self._layout.rows_above + self._rows:
            log.warning(
                "%s: row(s) of empty cells passed over, the first on line %d; "
                "write nan where a sample was lost",
                self._source,
                self._first_empty_line,
            )
        if self._footer:
            line, cells = self._footer
            log.warning("%s: passed over %s from line %d on", self._source, shown(cells), line)

    def _is_remark(self, cells: Row) -> bool:
        first = cells[0]
        if is_summary(first) or (first.startswith("#") and kind_of(first) is Kind.TEXT):
            return True
        has_text = False
        for index in self.wanted:
            kind = kind_of(cells[index]) if index < len(cells) else Kind.EMPTY
            if kind is Kind.NUMBER:
                return False
            has_text |= kind is Kind.TEXT
        return has_text or (len(cells) < self._least_cells and kind_of(first) is Kind.TEXT)

    def _parse_row(self, cells: Row, line: int) -> list[float]:
        width = len(self._layout.kinds)
        if any(cells[width:]):
            if line != self._layout.rows_above + 1:
                raise InputError(
                    f"line {line} has {len(cells)} cells where the table has {width}; correct it"
                )
            self._notes.append(f"the first row's cells past column {width} are passed over")
        if len(cells) < self._least_cells:
            return [math.nan] * len(self.wanted)  # cut short, and there is no telling where
        return [
            self._parse_cell(cells[index], index, line) if index < len(cells) else math.nan
            for index in self.wanted
        ]

    def _parse_cell(self, cell: str, index: int, line: int) -> float:
        kind = self._layout.kinds[index]
        try:
            return parse_time(cell) if kind is Kind.TIME else parse_number(cell, self._decimal)
        except ValueError:
            if kind is Kind.EMPTY:  # a column of occasional remarks
                return math.nan
            expected = (
                "a time" if kind is Kind.TIME else f"a plain number like -1234{self._decimal}5"
            )
            raise InputError(
                f"line {line}, column {index + 1}: {cell[:40]!r} is not {expected}; "
                "correct or empty the cell"
            ) from None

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


def is_summary(first_cell: str) -> bool:
    """Tell whether a row holds a statistic of the rows above it, going by its first cell."""
    return _SUMMARY_ROW.fullmatch(first_cell.strip(": ")) is not None
