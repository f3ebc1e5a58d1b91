"""Work out how a text file separates its cells and writes its decimals."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import Kind, kind_of, may_be_grouped

SPACES = " "
# In order of trust: a comma may be a decimal mark, and spaces may be padding.
_DELIMITERS = "\t;|,"
# A cell between spaces: quoted, or a word with its bracketed unit, or a date with its time.
_SPACED_CELL = re.compile(
    r'"([^"]*)"|(\d+[-/.]\d+[-/.]\d+ \d+:\S+|[^\s(\[]\S* [(\[][^)\]]{1,40}[)\]]|\S+)'
)
_COMMA_DECIMAL = r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?"
_SPACED_COMMA_DECIMALS = re.compile(rf"\s*{_COMMA_DECIMAL}(?: +{_COMMA_DECIMAL})*\s*")
# No program writes a whole number as -0, or as 007 while leaving others unpadded.
_SURELY_A_FRACTION = re.compile(r"(?:^|\s)-0,\d|(?:^|\s)-?(?:0|[1-9]\d*),0\d")
# A space follows every other comma.
_LISTED_COMMA_DECIMALS = re.compile(r"\s*(?:[-+]?\d+,\d+, +)+[-+]?\d+,\d+\s*")
_TWICE_USED_COMMA = re.compile(r"(?:-?(?:0|[1-9]\d*),\d+,)+-?\d+,\d+\s*")


@dataclass(frozen=True)
class Dialect:
    """A delimiter, where SPACES stands for any run of blanks, and a decimal mark."""

    delimiter: str
    decimal: str = "."
    quoted: bool = False

    @property
    def odd_mark(self) -> str | None:
        """Why a program that writes this way would rather use that mark for thousands."""
        if (self.delimiter, self.decimal) == (";", "."):
            return "semicolons go with decimal commas"
        if self.quoted and self.decimal == "," and self.delimiter in (",", SPACES):
            return "a comma in quotes goes with decimal points"
        return None

    def split(self, line: str) -> list[str]:
        """Return a line's cells, without quotes and padding."""
        if self.delimiter == SPACES:
            found = _SPACED_CELL.findall(line.replace("# ", "#", 1))  # a comment mark is no cell
            return [quoted or bare for quoted, bare in found]
        if '"' in line:
            cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        else:
            cells = line.split(self.delimiter)
        return list(map(str.strip, cells))


def detect_dialect(sample: Sequence[str], text: str) -> Dialect:
    """Judge from sample lines; `text`, the start of the file, settles what they leave open."""
    joined = "\n".join(sample)
    present = (delimiter for delimiter in _DELIMITERS if delimiter in joined)
    delimiter = next((d for d in present if 2 * sum(d in s for s in sample) > len(sample)), SPACES)
    if delimiter == ",":
        if _commas_are_decimal_marks(sample, text):
            return Dialect(SPACES, ",")
        if '"' not in joined:
            return Dialect(",")
    if delimiter == SPACES and "," not in joined:
        return Dialect(SPACES)
    decimal = decimal_mark(list(map(Dialect(delimiter).split, sample)))
    return Dialect(delimiter, decimal, '"' in joined)


def _commas_are_decimal_marks(sample: Sequence[str], text: str) -> bool:
    """Tell `12,5` the number from `12,5` the two cells."""
    rows = [line for line in sample if "." not in line and line.lstrip(" +-")[:1].isdigit()]
    if 2 * len(rows) <= len(sample):
        return False
    is_packed = all(map(_TWICE_USED_COMMA.fullmatch, rows)) and (
        re.search(r"(?m)(^|,)-0,\d", text) or _has_two_cells_a_name(rows[0], text)
    )
    if is_packed or all(map(_LISTED_COMMA_DECIMALS.fullmatch, rows)):
        raise InputError(
            f"commas serve as both separator and decimal mark in {rows[0]!r}; "
            "export it with semicolons or with decimal points"
        )
    if not all(map(_SPACED_COMMA_DECIMALS.fullmatch, rows)):
        return False
    if any(len(row.split()) > 1 for row in rows) or _SURELY_A_FRACTION.search(text):
        return True
    above = text[: text.find(rows[0])].splitlines()
    names = [line for line in above if line.strip() and not _SPACED_COMMA_DECIMALS.fullmatch(line)]
    if names and "," not in names[-1] and not re.search(r",-\d", text):
        raise InputError(
            f"{rows[0]!r} under {names[-1]!r} may be one number or two; "
            "name both columns, or write the decimals with a point"
        )
    return False


def _has_two_cells_a_name(row: str, text: str) -> bool:
    first = re.search(r"(?m)^([^\r\n]*)\r?\n-?\d+,\d", text)
    names = first[1].split(",") if first else []
    return 2 * len(names) == row.count(",") + 1 and all(kind_of(n) is Kind.TEXT for n in names)


def decimal_mark(rows: Sequence[Sequence[str]]) -> str:
    """Return the decimal mark of sampled rows."""
    commas = [c for cells in rows for c in cells if "," in c and kind_of(c) is Kind.NUMBER]
    if not commas:
        return "."
    if not all(may_be_grouped(cell) or cell.rfind(".") > cell.rfind(",") for cell in commas):
        return ","
    points = (c for cells in rows for c in cells if "." in c and kind_of(c) is Kind.NUMBER)
    return "." if any(points) else ","
