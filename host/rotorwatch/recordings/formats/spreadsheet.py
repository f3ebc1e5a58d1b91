"""Excel's xlsx and xls workbooks, through python-calamine."""

from __future__ import annotations

import logging
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import reduce
from pathlib import Path

import numpy as np

from rotorwatch.errors import InputError, require_extra
from rotorwatch.recordings.formats.dialect import decimal_mark
from rotorwatch.recordings.formats.layout import find_layout
from rotorwatch.recordings.formats.table import Table
from rotorwatch.recordings.limits import MAX_BYTES, check_bytes
from rotorwatch.recordings.sheet import FEWEST_WAVEFORM_ROWS, Sheet
from rotorwatch.recordings.thousands import Form, form_of
from rotorwatch.recordings.transforms import SPECTRUM_NAME

log = logging.getLogger(__name__)

# Every cell becomes a Python object; these still admit Excel's million rows of five columns.
MAX_UNPACKED_BYTES = MAX_BYTES // 4
MAX_CELLS = 1 << 23
_SAMPLE_ROWS = 15
_CELL_ADDRESS = re.compile(rb""" r=["']([A-Z]+)(\d+)["']""")


def load(path: Path, source: str) -> Iterator[Sheet]:
    """Yield the worksheet that has the most rows as one block."""
    _check_size(path)
    values, others = _longest_worksheet(path, source)
    later = [row for row in values[len(values) // 3 :] if any(cell != "" for cell in row)]
    sample = later[:: len(later) // _SAMPLE_ROWS + 1]
    # Only numbers that were stored as text have a decimal mark of their own.
    decimal = decimal_mark([[c if isinstance(c, str) else "" for c in row] for row in sample])

    def as_text(row: list[object]) -> list[str]:
        return [_as_text(cell, decimal) for cell in row]

    layout = find_layout(list(map(as_text, sample)), map(as_text, values), source)
    table = Table(layout, decimal, source, "they are stored as text")
    body = enumerate(values[layout.rows_above :], layout.rows_above + 1)
    rows = [row for line, cells in body if (row := table.parse(as_text(cells), line))]
    forms = [
        _forms(row[i] for row in values[layout.rows_above :]) for i in range(len(layout.kinds))
    ]
    sheet = table.sheet(np.array(rows, np.float64).reshape(-1, len(table.wanted)).T, forms)
    unread = (f"worksheet {name!r}" for name in others if not SPECTRUM_NAME.search(name))
    yield replace(sheet, unread=tuple(unread))
    table.finish()


def worksheet_rows(path: Path) -> list[list[str]]:
    """The cells of the worksheet that has the most rows, as text."""
    _check_size(path)
    rows, _ = _longest_worksheet(path, str(path))
    return [[_as_text(cell, ".") for cell in row] for row in rows]


def _forms(column: Iterable[object]) -> int:
    """A fraction that is stored as a number says nothing of the marks in text."""
    forms = 0
    for cell in column:
        if isinstance(cell, str):
            forms |= form_of(cell.strip())
        elif isinstance(cell, int | float) and 0 < abs(cell) < 999 and cell % 1 == 0:
            forms |= Form.SHORT_WHOLE
    return forms


def _as_text(cell: object, decimal: str) -> str:
    if type(cell) is float:
        return str(cell).removesuffix(".0").replace(".", decimal)
    if type(cell) is date:  # calamine gives a time stamp at midnight as a date
        return f"{cell} 00:00:00"
    return str(cell).strip()


def _check_size(path: Path) -> None:
    """Measure the worksheets first: calamine fills the whole rectangle up to the farthest cell."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":  # xls packs nothing, and has at most 65,536 rows of 256 cells
            check_bytes(path.stat().st_size, "its size is", MAX_UNPACKED_BYTES // 4)
            return
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename == "xl/workbook.xml" for member in members):
            raise InputError("it is a zip archive, but no xlsx; unpack or convert it")
        check_bytes(sum(m.file_size for m in members), "it unpacks to", MAX_UNPACKED_BYTES)
        cells = sum(_extent(archive.read(m)) for m in members if m.filename.endswith(".xml"))
    if cells > MAX_CELLS:
        raise InputError(
            f"its worksheets span {cells:,} cells, over the limit of {MAX_CELLS:,}; save it as CSV"
        )


def _extent(xml: bytes) -> int:
    columns, rows = {b""}, {b"0"}
    for address in _CELL_ADDRESS.finditer(xml):
        columns.add(address[1])
        rows.add(address[2])
    numbers = (reduce(lambda n, letter: 26 * n + letter - ord("@"), name, 0) for name in columns)
    return max(numbers) * max(map(int, rows))


def _longest_worksheet(path: Path, source: str) -> tuple[list[list[object]], tuple[str, ...]]:
    """Its rows, and the names of the others that are long enough to hold a waveform."""
    calamine = require_extra("python_calamine", "formats")
    with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        ]
        if not (sheets := [sheet for sheet in sheets if sheet.height]):
            raise InputError("its worksheets are empty; export the recording again")
        sheet = max(sheets, key=lambda sheet: sheet.height)
        if len(sheets) > 1:
            log.warning("%s: reading only its longest worksheet, %r", source, sheet.name)
        others = (s.name for s in sheets if s is not sheet and s.height >= FEWEST_WAVEFORM_ROWS)
        return sheet.to_python(skip_empty_area=False), tuple(others)
