"""NumPy's NPY files, mapped into memory a block at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.headings import parse_heading
from rotorwatch.recordings.formats.variables import as_rows
from rotorwatch.recordings.limits import block_rows, check_columns
from rotorwatch.recordings.sheet import Column, Sheet


def load(path: Path) -> Iterator[Sheet]:
    """Yield a vector, a matrix or a record array in blocks."""
    columns = _map(path)
    length, rows = columns[0].length, block_rows(len(columns))
    for start in range(0, length, rows):
        # Mapping afresh lets go of the pages that the last block touched.
        block = (replace(c, values=np.array(c.values[start : start + rows])) for c in _map(path))
        yield Sheet(tuple(block), share_read=min(1.0, (start + rows) / length))


def _map(path: Path) -> list[Column]:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.squeeze().ndim > (1 if array.dtype.names else 2) or array.size == 0:
        raise InputError(f"its array has shape {array.shape}; save samples by channels")
    check_columns(len(array.dtype.names or as_rows(array)))
    if array.dtype.names:
        named = [(name, array[name].reshape(-1)) for name in array.dtype.names]
    else:
        named = [("", row) for row in as_rows(array)]
    columns = []
    for number, (name, values) in enumerate(named, 1):
        if values.dtype.kind in "iuf" and (not name or len(values) == array.size):
            heading = parse_heading(name, number)
            columns.append(Column(number, heading.name, values, heading.unit, None, len(values)))
    if not columns:
        raise InputError(f"its array holds {array.dtype}; save the waveform as real numbers")
    return columns
