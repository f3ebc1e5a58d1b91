"""Work out how a text file separates its cells and writes its decimals."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import Kind, kind_of

SPACES = " "
# In order of trust: a comma may be a decimal mark, and spaces may be padding.
_DELIMITERS = "\t;|,"
# A cell between spaces: quoted, or a word with its bracketed unit, or a date with its time.
_SPACED_CELL = re.compile(
    r'"([^"]*)"|(\d+[-/.]\d+[-/.]\d+ \d+:\S+|[^\s(\[]\S* [(\[][^)\]]*[)\]]|\S+)'
)
_COMMA_DECIMAL = r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?"
_SPACED_COMMA_DECIMALS = re.compile(rf"\s*{_COMMA_DECIMAL}(?: +{_COMMA_DECIMAL})*\s*")
# No program writes a whole number as -0, or as 007 while leaving others unpadded.
_SURELY_A_FRACTION = re.compile(r"(?:^|\s)-0,\d|(?:^|\s)-?(?:0|[1-9]\d*),0\d")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+")
_TWICE_USED_COMMA = re.compile(r"(?:-?(?:0|[1-9]\d*),\d+,)+-?\d+,\d+\s*")


@dataclass(frozen=True)
class Dialect:
    """A delimiter, where SPACES stands for any run of blanks, and a decimal mark."""

    delimiter: str
    decimal: str = "."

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
    if "," not in joined:
        return Dialect(delimiter)
    cells = [cell for line in sample for cell in Dialect(delimiter).split(line)]
    return Dialect(delimiter, _decimal_mark([c for c in cells if kind_of(c) is Kind.NUMBER]))


def _commas_are_decimal_marks(sample: Sequence[str], text: str) -> bool:
    """Tell `12,5` the number from `12,5` the two cells."""
    rows = [line for line in sample if "." not in line and line.lstrip(" +-")[:1].isdigit()]
    if 2 * len(rows) <= len(sample):
        return False
    if all(map(_TWICE_USED_COMMA.fullmatch, rows)) and re.search(r"(?m)(^|,)-0,\d", text):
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


def _decimal_mark(numbers: Sequence[str]) -> str:
    with_comma = [number for number in numbers if "," in number]
    if not with_comma:
        return "."
    if any("." in number and number.rfind(".") > number.rfind(",") for number in numbers):
        return "."
    short_whole = any(len(number.lstrip("+-")) == 3 and "," not in number for number in numbers)
    if short_whole and all(map(_GROUPED.fullmatch, with_comma)):
        raise InputError(
            f"the comma in {with_comma[0]!r} may mark decimals or thousands; "
            "export it without thousands separators"
        )
    return ","
