"""What the rows above a table say: the names and units of its columns."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from rotorwatch.recordings.sheet import placeholder
from rotorwatch.recordings.units import canonical_unit, known_unit

_BRACKETED = re.compile(r"(.*?)\s*(?:\((.*)\)|\[(.*)\])", re.DOTALL)
# An ending is taken for a unit only where it cannot be a position, as the V of `motor_V` can.
_UNIT_ENDING = re.compile(
    r".+?(?:_|, ?| in | ?/ ?)(m?g|m_?s2|mps2|m/s\^?2)|.+?(?:,| in| ?/) ?(m?V)|.+? (m/s\^?2)",
    re.IGNORECASE,
)
_INDEX = re.compile(r"\d+|[xyzXYZ]")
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
    return Heading(name or placeholder(number), unit, text)


def find_headings(rows: Sequence[Sequence[str]], width: int) -> list[Heading]:
    """Name `width` columns from the rows above the data that could be headings."""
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


def _is_units_row(cells: Sequence[str], *, under_names: bool) -> bool:
    filled = [cell for cell in cells if canonical_unit(cell)]
    units = [cell for cell in filled if known_unit(cell) or cell[0] + cell[-1] in ("[]", "()")]
    if under_names and not filled:
        return True
    if under_names:
        # Lone capitals that all differ are rather names, as in `H, V, A`.
        capitals = all(len(cell) == 1 and cell in "AMNV" for cell in units)
        return not (capitals and len(set(filled)) == len(filled) > 1) and (
            2 * len(units) >= len(filled) or known_unit(filled[0]) == "s"
        )
    return len(units) == len(filled) and any(known_unit(cell) in ("g", "m/s2") for cell in units)
