"""What the rows above a table say: column names, units, the rate and the speed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from rotorwatch.recordings.sheet import placeholder
from rotorwatch.recordings.units import canonical_unit, conversion, known_unit

RATE_NAME = r"fs|sr|f_?samp|rate[ _]?hz|sampl(?:e|ing)[ _]?(?:rate|freq|frequency)(?:[ _]?hz)?"
STEP_NAME = r"dt|delta[ _]?[tx]|sampl(?:e|ing)[ _]?(?:interval|period)|time[ _]?step"

_BRACKETED = re.compile(r"(.*?)\s*(?:\((.*)\)|\[(.*)\])", re.DOTALL)
_UNIT_SUFFIX = re.compile(r".+?(?:_| in | ?/ ?)(m?g|m_?s2|mps2|m/s\^?2|[mun]?s|sec|m?V)")
_BARE_TIME_UNITS = ("s", "ms", "us", "ns")
_SEPARATOR = r"""[\s:=,;"]"""
_UNIT_STATEMENT = re.compile(rf"[#%\s\"]*(?:y[ _])?units?{_SEPARATOR}+(.+?){_SEPARATOR}*", re.I)


def _statement(name: str) -> re.Pattern[str]:
    """Match `Sample rate (Hz): 25600` and `fs = 25.6 kHz`, also after other words."""
    return re.compile(
        rf"(?:^|[#%,;\t\"])\s*(?:{name})\s*(?:[(\[](?P<before>[\w/]+)[)\]])?{_SEPARATOR}+"
        r"(?P<value>\d+(?:[.,]\d+|[ \xa0\u202f]\d{3}(?!\d))*(?:e[-+]?\d+)?) ?(?P<after>[a-zμ/]*)",
        re.IGNORECASE,
    )


_RATE_STATEMENT = _statement(f"{RATE_NAME}|rate")
_STEP_STATEMENT = _statement(STEP_NAME)
_SPEED_STATEMENT = _statement(r"rpm|(?:shaft )?speed(?=.*rpm)")
_RATE_UNITS_HZ = {"": 1.0, "hz": 1.0, "sps": 1.0, "s/s": 1.0, "khz": 1e3, "ks/s": 1e3}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Heading:
    """A column's name and unit, and the text that they came from."""

    name: str
    unit: str | None = None
    text: str = ""


@lru_cache(maxsize=256)  # a folder of snapshots repeats its headings
def parse_heading(text: str, number: int) -> Heading:
    """Split `Accel x (m/s^2)`, `x [g]` or `time_ms` into a name and a unit."""
    name = text = unicodedata.normalize("NFKC", text).strip()
    unit = None
    if match := _BRACKETED.fullmatch(text):
        # Round brackets also hold remarks, as in `Sensor (left)`; square ones, indices.
        unit = known_unit(match[2]) if match[2] else canonical_unit(match[3])
        if unit and not unit.isdecimal():
            name = match[1]
        else:
            unit = None
    elif match := _UNIT_SUFFIX.fullmatch(text):
        unit = known_unit(match[1])
    elif len(text) > 1 and known_unit(text) in _BARE_TIME_UNITS:
        unit = known_unit(text)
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
    if under_names:
        # A lone capital may as well be a name, as in `t, A, B`.
        return any(not (len(cell) == 1 and cell in "ANM") for cell in units) and (
            2 * len(units) >= len(filled) or known_unit(filled[0]) == "s"
        )
    return len(units) == len(filled) and any(known_unit(cell) in ("g", "m/s2") for cell in units)


@dataclass(frozen=True)
class Statements:
    """What lines such as `Sample rate: 25600 Hz` declare."""

    rate_hz: float | None = None
    unit: str | None = None
    rpm: float | None = None


def find_statements(lines: Sequence[str]) -> Statements:
    """Collect the rate, the unit and the shaft speed from the lines above a table."""
    rate_hz = unit = rpm = None
    for raw in lines:
        line = unicodedata.normalize("NFKC", raw)
        if match := _RATE_STATEMENT.search(line):
            value, scale = _value(match), _RATE_UNITS_HZ.get(_unit(match).lower())
            rate_hz = value * scale if value and scale else rate_hz
        elif match := _STEP_STATEMENT.search(line):
            value, scale = _value(match), conversion(known_unit(_unit(match)) or "", "s")
            rate_hz = rate_hz or (1 / (value * scale) if value and scale else None)
        elif match := _SPEED_STATEMENT.search(line):
            rpm = _value(match)
        elif match := _UNIT_STATEMENT.fullmatch(line):
            unit = known_unit(match[1])
    return Statements(rate_hz, unit, rpm)


def _unit(match: re.Match[str]) -> str:
    return match["before"] or match["after"]


def _value(match: re.Match[str]) -> float | None:
    """Return a statement's number, unless it can be read in two ways, as 25,600 can."""
    text = match["value"]
    if _THOUSANDS.fullmatch(text) and _unit(match).lower() not in ("khz", "ks/s"):
        return None
    try:
        return float(text.replace(",", ".").replace(" ", ""))
    except ValueError:
        return None
