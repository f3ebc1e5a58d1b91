"""What the rows above a table say: the names and units of its columns."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from rotorwatch.recordings.formats.statements import UNIT_NAME
from rotorwatch.recordings.names import Hint, is_remark, meaning_of
from rotorwatch.recordings.sheet import placeholder
from rotorwatch.recordings.units import canonical_unit, known_unit

_BRACKETED = re.compile(r"(.*?)\s*(?:\((.*)\)|\[(.*)\])", re.DOTALL)
# An ending is taken for a unit only where it cannot be a position, as the V of `motor_V` can.
_UNIT_ENDING = re.compile(
    r".+?(?:_|, ?| in | ?/ ?)((?:m|mi(?:lli|cro)[-_ ]?)?g|m_?s2|mps2|m/s\^?2)|"
    r".+?(?:,| in| ?/) ?(m?V)|.+? (mg|m/s\^?2)",
    re.IGNORECASE,
)
# These can be nothing else wherever they stand, but for a leading mg, which may be a magnetometer.
# They must not be part of a longer unit or of a sensitivity, as in `m/s^3` and `3.9 mg/LSB`.
_UNIT_WITHIN = re.compile(
    r"(?<![^\W_])(?<![\ufffd/])(?<!\d )"
    r"((?<=.)m[gG]|mi(?:lli|cro)[-_ ]?[gG]|(?:[cmuμ]?m|in)/s(?:ec)?(?:[*^]*2|/s)?|mm_s2?|m\.s\^?-2)"
    r"(?![^\W_]|[\ufffd/*^]|.\d|.per)"
)
_INDEX = re.compile(r"\d+|[xyzXYZ]")
_BEFORE_NAMES = re.compile(
    r"\W*|.*:|headers?|headings?|col(umn)?s?|names?|fields?|labels?|channels?|format|data|units?",
    re.IGNORECASE,
)
# A third heading row says how each column is stored, or how Campbell's loggers sampled it.
_DATA_TYPE = re.compile(
    r"|(float|u?int|real)\d*|double|number|numeric|string|date ?time|smp|avg|min|max|std|tot",
    re.IGNORECASE,
)
# No real heading is longer, and the patterns above take quadratic time.
_LONGEST_HEADING = 200


@dataclass(frozen=True)
class Heading:
    """A column's name and unit, and the text that they came from."""

    name: str
    unit: str | None = None
    text: str = ""


@lru_cache(maxsize=256)  # a folder of snapshots repeats its headings
def parse_heading(text: str, number: int) -> Heading:
    """Split `Accel x (m/s^2)`, `x [g]` or `x_mg` into a name and a unit."""
    name = text = unicodedata.normalize("NFKC", text).strip()[:_LONGEST_HEADING]
    unit = None
    if match := _BRACKETED.fullmatch(text):
        # Round brackets also hold remarks, as in `Sensor (left)`; square ones, indices.
        unit = known_unit(match[2]) if match[2] else canonical_unit(match[3])
        if unit and not _INDEX.fullmatch(unit):
            name = match[1]
        else:
            unit = None
    elif match := _UNIT_ENDING.fullmatch(text):
        unit = known_unit(next(filter(None, match.groups())))
    if not unit and (match := _UNIT_WITHIN.search(text)):
        unit = known_unit(match[1].replace("mm_", "mm/"))
    return Heading(name or placeholder(number), unit, text)


def find_headings(rows: Sequence[Sequence[str]], width: int) -> list[Heading]:
    """Name `width` columns from the rows above the data that could be headings."""
    if len(rows) > 2 and all(map(_DATA_TYPE.fullmatch, rows[-1])):
        rows = rows[:-1]
    names: Sequence[str] = rows[-1] if rows else ()
    units: Sequence[str] = ()
    if _is_units_row(names, under_names=len(rows) > 1):
        names, units = (rows[-2] if len(rows) > 1 else ()), names
    headings = []
    for index in range(width):
        heading = parse_heading(names[index] if index < len(names) else "", index + 1)
        if index < len(units) and (unit := canonical_unit(units[index].strip("[]() "))):
            heading = Heading(heading.name, unit, heading.text)
        headings.append(heading)
    return headings


def aligned(cells: Sequence[str], width: int, timed: bool) -> Sequence[str] | None:
    """Fit a row with too many names to its columns, or return None if that is a guess.

    `timed` says that the first column could be a clock.
    """
    extra = max(i for i, cell in enumerate(["x", *cells]) if cell) - width
    if extra <= 0:
        return cells

    def is_clock(cell: str) -> bool:
        heading = parse_heading(cell, 1)
        return meaning_of(heading.name).hint in (Hint.TIME, Hint.COUNTER) or heading.unit == "s"

    if all(is_remark(cell) or "=" in cell for cell in cells[width:] if cell):
        return cells
    if (timed and is_clock(cells[extra])) or _BEFORE_NAMES.fullmatch(" ".join(cells[:extra])):
        return cells[extra:]
    if is_clock(cells[0]):
        return cells if timed else cells[1:] if extra == 1 else None
    return None


def with_stated_units(
    headings: list[Heading], above: Sequence[Sequence[str]], time_unit: str | None
) -> list[Heading]:
    """Add the units of a row like `Y_Unit_Label, g, V`, and the unit stated for the time."""
    units: Sequence[str] = ()
    for key, *cells in above:
        if (count := sum(map(bool, cells))) > 1 and re.fullmatch(UNIT_NAME, key, re.IGNORECASE):
            units = cells if count == len(headings) else ["", *cells]
    if not units and not time_unit:
        return headings
    stated = (
        time_unit
        if meaning_of(heading.name).hint is Hint.TIME and len(heading.name) > 1
        else known_unit("".join(units[index : index + 1]))
        for index, heading in enumerate(headings)
    )
    return [replace(h, unit=h.unit or unit) for h, unit in zip(headings, stated, strict=True)]


def _is_units_row(cells: Sequence[str], *, under_names: bool) -> bool:
    filled = [cell for cell in cells if canonical_unit(cell)]
    units = [cell for cell in filled if known_unit(cell) or cell[0] + cell[-1] in ("[]", "()")]
    if under_names:
        # Lone capitals that all differ are rather names, as in `H, V, A`.
        capitals = all(len(cell) == 1 and cell in "AMNV" for cell in units)
        return not (capitals and len(set(filled)) == len(filled) > 1) and (
            2 * len(units) >= len(filled) or known_unit(filled[0]) == "s" or filled[0] == "TS"
        )
    return len(units) == len(filled) and any(known_unit(cell) in ("g", "m/s2") for cell in units)
