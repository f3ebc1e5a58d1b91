"""Delimited text under any name.

The C parser takes the regular rows. A line that it stops at is read cell by cell, which either
copes or names the fault.
"""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import webencodings

from rotorwatch.bindings.text_rows import RowParser
from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.dialect import SPACES, detect_dialect
from rotorwatch.recordings.formats.labview import END_OF_HEADER
from rotorwatch.recordings.formats.layout import find_layout
from rotorwatch.recordings.formats.reshaping import monitor_lines, row_as_column
from rotorwatch.recordings.formats.table import Table
from rotorwatch.recordings.sheet import NoRecordingError, Sheet
from rotorwatch.recordings.thousands import check_split, form_of, may_be_split

log = logging.getLogger(__name__)

# Large enough to hold a usual snapshot and any preamble, small enough to stay in the cache.
BLOCK_BYTES = 1 << 20
# An odd number of lines, so that a few titles or damaged rows among them are outvoted.
_SAMPLE_LINES = 5
_FEW_CHARACTERS = 2048
_PADDING = " \t\r\n,;"
_LABVIEW_ROW = re.compile(r"(?m)^[\t,;]?[-+]?\d[^\r\n]*")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n)")
_DIGIT = re.compile(r"\d")
_OPEN_EXPONENT = re.compile(r"\d[eE][-+]?$")
_DECIMALS = re.compile(r"(?:\.\d+|,\d+(?=[eE]))(?:[eE][-+]?\d+)?$")
# Numbers printed without their trailing zeros do not keep one width for this long.
_SAME_FORMAT_LINES = 100
_SPLIT_LINES = 2000  # enough for a smooth signal to rise and fall

# glibc keeps twice the largest block ever freed, and gives the rest back (mallopt(3)). Without
# this one, each file's copies are mapped afresh, and the page faults take a quarter of its time.
np.empty(8 * BLOCK_BYTES, np.uint8)


def load(path: Path, source: str) -> Iterator[Sheet]:
    """Yield the table in blocks of whole lines."""
    blocks = _blocks(path, source)
    first, share_read = next(blocks, ("", 1.0))
    if not first:
        raise InputError("it is empty; export the recording again")
    sample = _sample_lines(first)
    if reshaping := monitor_lines(sample, first):
        first = reshaping.apply(first)
        sample = _sample_lines(first)
        blocks = ((reshaping.apply(block), share) for block, share in blocks)
    dialect = detect_dialect(sample, first)
    sampled = list(map(dialect.split, sample))
    layout = find_layout(
        sampled,
        (dialect.split(line[1]) for line in _LINE.finditer(first)),
        source,
        reshaping.names if reshaping else (),
        of_words=dialect.delimiter == SPACES,
    )
    table = Table(layout, dialect.decimal, source, dialect.odd_mark)
    parser = RowParser(layout.kinds, dialect.delimiter, dialect.decimal, not layout.blank_is_gap)
    parser.lines = layout.rows_above
    start = sum(len(line[0]) for line in islice(_LINE.finditer(first), layout.rows_above))
    if (
        dialect.delimiter in (",", SPACES)
        and not layout.is_named
        and all(map(may_be_split, sampled))
    ):
        lines = (line[1] for line in islice(_LINE.finditer(first, start), _SPLIT_LINES))
        check_split([cells for cells in map(dialect.split, lines) if len(cells) > 1])

    def judge(line: str, number: int) -> list[float] | None:
        row = table.parse(cells := dialect.split(line), number)
        for index, cell in enumerate(cells[: len(layout.kinds)] if row else ()):
            parser.forms[index] |= form_of(cell)
        return row

    for block, share in chain([(first[start:], share_read)], blocks):
        if layout.sources:  # the C parser steps over text
            for line in _sample_lines(block):
                table.check_source(dialect.split(line))
        yield table.sheet(parser.parse(block, judge, lambda: table.has_ended), parser.forms, share)
    table.finish()


def _blocks(path: Path, source: str) -> Iterator[tuple[str, float]]:
    """Yield the text in runs of lines that end in a line feed, with the share read so far."""
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        raw = (file.read(min(BLOCK_BYTES, size - at)) for at in range(0, size, BLOCK_BYTES))
        chunks, _ = webencodings.iter_decode(raw, "utf-8")
        text = ""
        for chunk in row_as_column(chunks):
            if "\0" in chunk.rstrip("\0"):
                raise NoRecordingError(
                    "it has NUL bytes, so it is not text, and it is no known binary format; "
                    "export it as CSV, xlsx, MAT, WAV, TDMS, UFF58, HDF5, Parquet or NPY"
                )
            if text:
                end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
                if len(text) - end > BLOCK_BYTES:
                    raise InputError("it has a line of megabytes; write one row per sample")
                if 2 * end > BLOCK_BYTES and len(chunk) > _FEW_CHARACTERS:
                    yield _with_line_feeds(text[:end]), (file.tell() - 1) / size
                    text = text[end:]
            text += chunk.rstrip("\0")  # a logger that lost power leaves zeros at the end
        if not text.endswith("\n") and _ends_in_cut_number(text):
            text, _, cut = text.rpartition("\n")
            log.warning("%s: its last line, %r, is cut short and is left out", source, cut[:60])
        if text:
            yield _with_line_feeds(text if text.endswith("\n") else text + "\n"), 1.0


def _ends_in_cut_number(text: str) -> bool:
    """Tell whether writing stopped within a number: 9.1e-04 must not be read as 9.1."""
    *before, last = text.rsplit("\n", _SAME_FORMAT_LINES + 1)[1:] or [""]
    if _OPEN_EXPONENT.search(last[-4:]):
        return True
    if len(before) < _SAME_FORMAT_LINES or not last[-1:].isdigit():
        return False
    ending, *endings = (_DECIMALS.search(line[-40:].rstrip()) for line in (last, *before))
    widths = {len(found[0]) if found else 0 for found in endings}
    return len(widths) == 1 and (len(ending[0]) if ending else 0) < widths.pop()


def _with_line_feeds(text: str) -> str:
    """Convert the lone carriage returns of old Macs. CRLF can stay, which saves a slow pass."""
    usual = text.find("\n") < len(text) - 1 and text.endswith("\n")
    return text if usual else text.replace("\r\n", "\n").replace("\r", "\n")


def _sample_lines(text: str) -> list[str]:
    """Pick lines from the later part of a block, where a preamble is least likely to be."""
    if END_OF_HEADER in text[: 2 * _FEW_CHARACTERS]:  # headers may recur all through it
        rows = islice(_LABVIEW_ROW.finditer(text, text.index(END_OF_HEADER)), _SAME_FORMAT_LINES)
        return [row[0] for row in rows][-2 * _SAMPLE_LINES - 1 :]
    end = len(text) - 2 if _DIGIT.search(text[-8:]) else len(text.rstrip(_PADDING))
    if end < _FEW_CHARACTERS:
        lines = [line for line in _LINE.findall(text) if _DIGIT.search(line)]
        return lines[len(lines) // 3 :][-2 * _SAMPLE_LINES - 1 :]
    lines = []
    for step in range(_SAMPLE_LINES):
        start = text.rfind("\n", 0, end - end * step // (2 * _SAMPLE_LINES)) + 1
        lines.append(text[start : text.find("\n", start)].partition("\r")[0])
    return [line for line in reversed(lines) if _DIGIT.search(line)]
