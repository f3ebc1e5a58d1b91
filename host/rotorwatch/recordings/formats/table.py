"""Read the rows of a table cell by cell, and label its columns."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import Kind, kind_of, parse_number, parse_time
from rotorwatch.recordings.formats.layout import Layout, Row, shown
from rotorwatch.recordings.formats.long_form import refuse_stack
from rotorwatch.recordings.formats.statements import Statements
from rotorwatch.recordings.limits import FEW_COLUMNS
from rotorwatch.recordings.sheet import Column, NoRecordingError, Sheet

log = logging.getLogger(__name__)

_SUMMARY_ROW = re.compile(r"(grand )?totals?|sum|mean|average|min|max|rms|std", re.IGNORECASE)
_DAY_S = 86_400.0
# A table this short, under far more lines of other text, is a log that ends in a few numbers.
_FEW_ROWS = 16


class Table:
    """The state of reading through a table from top to bottom.

    Attributes:
        wanted: the indices of the columns that hold numbers or times, or might.
    """

    def __init__(self, layout: Layout, decimal: str, source: str, odd_mark: str | None) -> None:
        self._odd_mark = odd_mark
        self.wanted = [i for i, kind in enumerate(layout.kinds) if kind is not Kind.TEXT]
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
        self._last_empty_line = 0

    @property
    def has_ended(self) -> bool:
        """Whether text has followed the numbers, so that any further number is an error."""
        return self._footer is not None

    def parse(self, cells: Row, line: int) -> list[float] | None:
        """Return a row's wanted cells, or None if it holds no sample."""
        layout, lost = self._layout, [math.nan] * len(self.wanted)
        if not any(cells):
            if layout.blank_is_gap and not self._footer:
                return lost
            if len(cells) > 1 and layout.empty_row_is_gap and not self._footer:
                follows_one, self._last_empty_line = line == self._last_empty_line + 1, line
                return None if follows_one else lost
        elif layout.segments and kind_of(cells[0]) is Kind.TEXT:
            return lost if layout.segments.follows_gap(cells, line) else None
        elif self._is_remark(cells):
            self._footer = self._footer or (line, cells)
        elif self._footer:
            raise InputError(
                f"line {self._footer[0]} interrupts the numbers with "
                f"{shown(self._footer[1])}; correct it, or split the file there"
            )
        else:
            self.check_source(cells)
            return self._parse_row(cells, line)
        return None

    def check_source(self, cells: Row) -> None:
        """Refuse a row that belongs to another sensor or axis than the first row."""
        if len(cells) == len(self._layout.kinds):
            for index, first in self._layout.sources.items():
                if not self._is_remark(cells):
                    refuse_stack(first, cells[index], index + 1)

    def sheet(
        self, values: NDArray[np.float64], forms: Sequence[int], share_read: float = 1.0
    ) -> Sheet:
        """Label one block of the wanted columns. `forms` are those of all the columns."""
        layout, stated = self._layout, self._layout.stated
        has_blanks = layout.blank_is_gap or self._last_empty_line
        if share_read == 1 and has_blanks and np.isnan(values[:, -1:]).all():
            filled = np.flatnonzero(~np.isnan(values).all(axis=0))
            values = values[:, : filled.max(initial=0) + 1]  # blank lines at the end lose nothing
        self._rows += values.shape[1]
        if share_read == 1:
            self._check_shape()
        among = len(values) if len(values) > FEW_COLUMNS and not layout.is_named else 0
        columns = []
        for index, part in zip(self.wanted, values, strict=True):
            if index in layout.beside:
                continue
            heading = layout.headings[index]
            unit = heading.unit
            if layout.kinds[index] is Kind.TIME:
                part, unit = self._past_midnight(index, part), "s"
            columns.append(
                Column(
                    index + 1,
                    heading.name,
                    part,
                    unit,
                    stated.rate_hz,
                    0,
                    heading.text,
                    among=among,
                    forms=forms[index],
                )
            )
        notes = tuple(self._notes)
        wordy = tuple(
            Column(number, heading.name, np.empty(0), heading.unit)
            for number, (heading, kind) in enumerate(
                zip(layout.headings, layout.kinds, strict=False), 1
            )
            if kind is Kind.TEXT
        )
        return Sheet(
            tuple(columns),
            stated.rpm,
            layout.started,
            notes,
            stated.unit,
            share_read,
            self._odd_mark,
            wordy,
        )

    def finish(self) -> None:
        """Tell the user of text below the table."""
        if self._footer:
            line, cells = self._footer
            log.warning("%s: passed over %s from line %d on", self._source, shown(cells), line)

    def _check_shape(self) -> None:
        layout, rows = self._layout, self._rows
        if len(self.wanted) > max(rows, FEW_COLUMNS):
            raise InputError(
                f"it has {len(self.wanted)} columns and only {rows} row(s); "
                "save it with one column per channel and one row per sample"
            )
        is_outnumbered = rows < _FEW_ROWS and layout.rows_above > 2 * rows + 2
        if rows < 2 or (is_outnumbered and layout.stated == Statements()):
            raise NoRecordingError(
                f"it holds no table of numbers, only {rows} row(s) from line "
                f"{layout.rows_above + 1}; give a recording with a row per sample"
            )

    def _is_remark(self, cells: Row) -> bool:
        first = cells[0]
        if _SUMMARY_ROW.fullmatch(first.strip(": ")) or (
            first.startswith("#") and kind_of(first) is Kind.TEXT
        ):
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
            if (
                line > self._layout.rows_above + self._layout.long_rows
                and not self._layout.segments
            ):
                raise InputError(
                    f"line {line} has {len(cells)} cells where the table has {width}; correct it"
                )
            if (note := f"cells past column {width} are passed over") not in self._notes:
                self._notes.append(note)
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
