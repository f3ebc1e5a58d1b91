"""What a format's reader hands over: columns of numbers, with what the file says of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.limits import block_rows

#: A shorter table beside a recording is one of settings or results.
FEWEST_WAVEFORM_ROWS = 256
_PLACEHOLDER = re.compile(r"ch\d+")


class NoRecordingError(InputError):
    """A file is something else altogether, such as a note, rather than a damaged recording."""


@dataclass(frozen=True, eq=False)
class Column:
    """A column of real numbers, which may turn out to be a signal or a clock.

    Attributes:
        values: this block's part, with NaN for an empty cell.
        length: the rows in the whole file, or 0 where that is not known in advance.
        heading: the name as the file writes it, with its unit.
        waveform: the format itself says that this is a signal.
        among: how many like it there are, if so many that they may be frames of one signal.
        rival_unit: another unit that the file states for it too.
        forms: how its numbers so far are written, if they are text; see `thousands.Form`.
    """

    number: int
    name: str
    values: NDArray[Any]
    unit: str | None = None
    rate_hz: float | None = None
    length: int = 0
    heading: str = ""
    waveform: bool = False
    among: int = 0
    rival_unit: str | None = None
    forms: int = 0

    def __str__(self) -> str:
        return f"column {self.number}" + ("" if is_placeholder(self.name) else f" ({self.name})")


@dataclass(frozen=True, eq=False)
class Sheet:
    """One block of a file. All blocks of a file have the same columns."""

    columns: tuple[Column, ...]
    rpm: float | None = None
    started: datetime | None = None
    notes: tuple[str, ...] = ()
    unit: str | None = None  # of the signals that name none themselves
    share_read: float = 1.0  # of the file, by the end of this block
    odd_mark: str | None = None  # why the mark in its numbers is unlikely as a decimal mark
    wordy: tuple[Column, ...] = ()  # the columns of text, without their values
    unread: tuple[str, ...] = ()  # the long worksheets and arrays that are not among the columns

    def blocks(self) -> Iterator[Sheet]:
        """Cut columns that are read on demand into blocks."""
        longest = max((column.length for column in self.columns), default=0)
        rows = block_rows(len(self.columns))
        for start in range(0, longest, rows):
            columns = tuple(replace(c, values=c.values[start : start + rows]) for c in self.columns)
            yield replace(self, columns=columns, share_read=min(1.0, (start + rows) / longest))


def placeholder(number: int) -> str:
    """Name a column that the file leaves unnamed."""
    return f"ch{number}"


def is_placeholder(name: str) -> bool:
    """Tell whether a name says no more than a position."""
    return _PLACEHOLDER.fullmatch(name) is not None
