"""Delimited text as columns of numbers: the parser of host/kernels/text_rows.h."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.native import ffi, lib

#: Given an odd line and its number, returns its row, or None if it has none.
Judge = Callable[[str, int], Sequence[float] | None]


class RowParser:
    """Parses the blocks of one text.

    Attributes:
        lines: counts those that have been read.
        forms: for each column, the RW_FORM bits of the numbers in its regular rows so far.
    """

    def __init__(
        self, kinds: Sequence[int], delimiter: str, decimal: str, skips_blank_lines: bool
    ) -> None:
        self._kinds = ffi.new("uint8_t[]", kinds)
        self.forms = ffi.new("uint32_t[]", len(kinds))
        fields = (self._kinds, len(kinds), delimiter.encode(), decimal.encode(), skips_blank_lines)
        self._format = ffi.new("rw_text_format *", (*fields, self.forms))
        self._width = len(kinds) - kinds.count(lib.RW_CELL_TEXT)
        self.lines = 0

    def parse(self, text: str, judge: Judge, all_odd: Callable[[], bool]) -> NDArray[np.float64]:
        """A row for each column that is not text. While `all_odd`, `judge` sees every line."""
        data = (text if text.endswith("\n") or not text else text + "\n").encode()
        # A row takes a character for each cell, whereas a blank line takes one in all.
        capacity = min(lib.rw_text_lines(data, len(data)), len(data) // len(self._kinds) + 1)
        table = np.empty((self._width, capacity))
        out, at = ffi.from_buffer("double[]", table), ffi.new("rw_text_position *")
        while at.offset < len(data):
            if not all_odd():
                lib.rw_text_rows(self._format, data, len(data), out, capacity, at)
            if at.offset == len(data):
                break
            start, at.offset = at.offset, data.index(b"\n", at.offset) + 1
            for line in data[start : at.offset - 1].decode().rstrip("\r").split("\r"):
                at.lines += 1
                if (row := judge(line, self.lines + at.lines)) is None:
                    continue
                if at.rows + 1 >= capacity:  # short rows, or lone carriage returns
                    table = np.pad(table, ((0, 0), (0, capacity // 8 + 2)))
                    out, capacity = ffi.from_buffer("double[]", table), table.shape[1]
                table[:, at.rows] = row
                at.rows += 1
        self.lines += at.lines
        return table[:, : at.rows]
