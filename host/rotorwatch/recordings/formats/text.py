"""Delimited text under any name.

Arrow parses the regular rows. Whatever it refuses is read cell by cell, which either copes or
names the line at fault.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import webencodings
from numpy.typing import NDArray
from pyarrow import csv

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import EMPTY_CELLS, TIME_OF_DAY, Kind
from rotorwatch.recordings.formats.dialect import SPACES, Dialect, detect_dialect
from rotorwatch.recordings.formats.table import Table, is_summary
from rotorwatch.recordings.sheet import Sheet

log = logging.getLogger(__name__)

# Large enough to hold a usual snapshot and any preamble, small enough to stay in the cache.
BLOCK_BYTES = 1 << 21
# An odd number of lines, so that a few titles or damaged rows among them are outvoted.
_SAMPLE_LINES = 7
# Below this, reading cell by cell is quicker than halving a block to corner its odd line.
_FEW_CHARACTERS = 2048
_PADDING = " \t\n,;"
_LINE = re.compile(r".*\n")
_DIGIT = re.compile(r"\d")

Columns = list[NDArray[np.float64]]


def load(path: Path) -> Iterator[Sheet]:
    """Yield the table in blocks of whole lines."""
    parser = None
    for block in _blocks(path):
        if parser is None:
            parser = _Parser(block, str(path))
            yield parser.first(block)
        else:
            yield parser.next(block)
    if parser is None:
        raise InputError("it is empty; export the recording again")
    parser.table.finish()


def _blocks(path: Path) -> Iterator[str]:
    """Yield the text in runs of lines that each end in a line feed."""
    with path.open("rb", buffering=0) as file:
        size = min(BLOCK_BYTES, path.stat().st_size + 1)
        chunks, _ = webencodings.iter_decode(iter(partial(file.read, size), b""), "utf-8")
        text = ""
        for chunk in chunks:
            if "\0" in chunk.rstrip("\0"):
                raise InputError(
                    "it is neither text in UTF-8 or UTF-16 nor a known binary format; "
                    "export it as CSV, xlsx, MAT, WAV, FLAC, TDMS, UFF58, NPY or NPZ"
                )
            if text:
                end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
                if len(text) - end > BLOCK_BYTES:
                    raise InputError("it has a line of megabytes; write one row per sample")
                if end and len(chunk) > _FEW_CHARACTERS:
                    yield _with_line_feeds(text[:end])
                    text = text[end:]
            text += chunk.rstrip("\0")  # a logger that lost power leaves zeros at the end
        if text:
            yield _with_line_feeds(text if text.endswith("\n") else text + "\n")


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _sample_lines(text: str) -> list[str]:
    """Pick lines from the later part of a block, where a preamble is least likely to be."""
    end = len(text.rstrip(_PADDING)) if text[-2:-1] in _PADDING else len(text) - 1
    if end < _FEW_CHARACTERS:
        lines = [line for line in text.split("\n") if _DIGIT.search(line)]
        return lines[len(lines) // 3 :][-2 * _SAMPLE_LINES - 1 :]
    lines = []
    for step in range(_SAMPLE_LINES):
        start = text.rfind("\n", 0, end - end * step // (2 * _SAMPLE_LINES)) + 1
        lines.append(text[start : text.find("\n", start)])
    return [line for line in reversed(lines) if _DIGIT.search(line)]


class _Parser:
    """Reads the blocks of one file."""

    def __init__(self, first_block: str, source: str) -> None:
        sample = _sample_lines(first_block)
        self._source = source
        self._dialect = dialect = detect_dialect(sample, first_block)
        rows = (dialect.split(line[0][:-1]) for line in _LINE.finditer(first_block))
        self.table = Table([dialect.split(line) for line in sample], rows, dialect.decimal, source)
        self._aligned = dialect.delimiter == SPACES and any(
            line != " ".join(line.split()) for line in sample
        )
        self._options = _arrow_options(dialect, self.table.kinds)
        self._lines_before = 0
        self._previous = ""

    def first(self, block: str) -> Sheet:
        """Read the block that holds the preamble."""
        start = 0
        for _ in range(self.table.first_row):
            start = block.index("\n", start) + 1
        self._lines_before = self.table.first_row
        return self.next(block[start:])

    def next(self, block: str) -> Sheet:
        """Read the block that follows the last one."""
        self._lines_before += self._previous.count("\n")
        self._previous = block
        if len(self.table.kinds) == 1 and (at := block.rstrip().find("\n\n")) >= 0:
            line = self._lines_before + block.count("\n", 0, at) + 2
            log.warning(
                "%s: blank line %d is taken as no sample, not a lost one", self._source, line
            )
        parts = list(self._parts(block, 0, len(block)))
        columns = (
            parts[0] if len(parts) == 1 else [np.concatenate(c) for c in zip(*parts, strict=True)]
        )
        return self.table.sheet(columns)

    def _parts(self, block: str, start: int, end: int) -> Iterator[Columns]:
        """Parse a range of lines, halving it until what Arrow refuses is only a few lines."""
        text = block[start:end]
        if not self.table.has_ended:
            try:
                yield self._parse_regular(text)
                return
            except pa.ArrowInvalid:
                pass
        # The first and the last lines are the usual odd ones, so they are split off first.
        if start == 0:
            middle = block.find("\n") + 1
        elif end == len(block) and len(text) > len(block) // 2:
            middle = block.rfind("\n", start, end - _FEW_CHARACTERS // 2) + 1
        else:
            middle = block.find("\n", (start + end) // 2, end) + 1
        if len(text) > _FEW_CHARACTERS and start < middle < end:
            yield from self._parts(block, start, middle)
            yield from self._parts(block, middle, end)
        else:
            rows = map(self._dialect.split, text.split("\n"))
            yield self.table.parse(rows, self._lines_before + block.count("\n", 0, start) + 1)

    def _parse_regular(self, text: str) -> Columns:
        data = _single_spaced(text) if self._aligned else text.encode()
        arrow = csv.read_csv(pa.BufferReader(pa.py_buffer(data)), *self._options)
        kinds = self.table.kinds
        if kinds[0] is Kind.TEXT and any(map(is_summary, arrow.column(0).unique().to_pylist())):
            raise pa.ArrowInvalid("a summary row")
        columns = [
            _seconds(arrow.column(i)) if kinds[i] is Kind.TIME else arrow.column(i).to_numpy()
            for i in self.table.wanted
        ]
        if all(arrow.column(i).null_count for i in self.table.wanted):
            self._check_blank_rows(text)
        return columns

    def _check_blank_rows(self, text: str) -> None:
        """Leave rows of bare separators, which Arrow reads as lost samples, to the other path."""
        if re.search(rf"(?m)^[ {re.escape(self._dialect.delimiter)}]+$", text):
            raise pa.ArrowInvalid("a row of bare separators")


@lru_cache(maxsize=16)
def _arrow_options(dialect: Dialect, kinds: tuple[Kind, ...]) -> tuple[Any, Any, Any]:
    names = [str(index) for index in range(len(kinds))]
    types = [pa.string() if kind in (Kind.TIME, Kind.TEXT) else pa.float64() for kind in kinds]
    return (
        # Callers work on many files at once; threads within a file only get in their way.
        csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * BLOCK_BYTES),
        csv.ParseOptions(delimiter=dialect.delimiter),
        csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=EMPTY_CELLS,
            decimal_point=dialect.decimal,
        ),
    )


def _single_spaced(text: str) -> NDArray[np.uint8]:
    """Reduce the padding of aligned columns to one space between cells."""
    codes = np.frombuffer(f"\n{text}".encode(), dtype=np.uint8)
    space, line_feed = ord(SPACES), ord("\n")
    codes = codes[:-1][(codes[:-1] != space) | (codes[1:] > space)]
    return codes[1:][(codes[1:] != space) | (codes[:-1] != line_feed)]


def _seconds(stamps: pa.ChunkedArray) -> NDArray[np.float64]:
    """Do what `parse_time` does, for a whole column."""
    from pyarrow import compute

    fields = compute.extract_regex(compute.replace_substring(stamps, ",", "."), TIME_OF_DAY)
    if fields.null_count:
        raise pa.ArrowInvalid("a cell without a time")
    hours, minutes, seconds = (part.cast(pa.float64()).to_numpy() for part in fields.flatten())
    return np.asarray(hours * 3600 + minutes * 60 + seconds)
