"""Excel and OpenDocument workbooks, through python-calamine."""

from __future__ import annotations

import logging
import zipfile
from collections.abc import Iterator
from pathlib import Path

from rotorwatch.errors import InputError, require_extra
from rotorwatch.recordings.formats.cells import Kind, kind_of
from rotorwatch.recordings.formats.table import Table
from rotorwatch.recordings.limits import MAX_BYTES, check_bytes
from rotorwatch.recordings.sheet import Sheet

log = logging.getLogger(__name__)

# Every cell becomes a Python object; this still admits Excel's million rows of five columns.
_MAX_UNPACKED_BYTES = MAX_BYTES // 4
_SAMPLE_ROWS = 15


def load(path: Path) -> Iterator[Sheet]:
    """Yield the worksheet that has the most rows as one block."""
    rows = _worksheet_rows(path)
    filled = [cells for cells in rows if any(cells)]
    later = filled[len(filled) // 3 :]
    sample = later[:: len(later) // _SAMPLE_ROWS + 1]
    commas = any("," in cell and kind_of(cell) is Kind.NUMBER for cells in sample for cell in cells)
    table = Table(sample, rows, "," if commas else ".", str(path))
    yield table.sheet(table.parse(rows[table.first_row :], table.first_row + 1))
    table.finish()


def _worksheet_rows(path: Path) -> list[list[str]]:
    """Return the cells of the longest worksheet as text, from cell A1 on."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_bytes(size, "it unpacks to", _MAX_UNPACKED_BYTES)
    calamine = require_extra("python_calamine", "formats")
    with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
        sheets = [workbook.get_sheet_by_name(name) for name in workbook.sheet_names]
        if not (sheets := [sheet for sheet in sheets if sheet.height]):
            raise InputError("its worksheets are empty; export the recording again")
        sheet = max(sheets, key=lambda sheet: sheet.height)
        if len(sheets) > 1:
            log.warning("%s: reading only its longest worksheet, %r", path, sheet.name)
        return [[str(c).strip() for c in row] for row in sheet.to_python(skip_empty_area=False)]
