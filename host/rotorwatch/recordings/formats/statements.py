"""What lines above a table declare, such as `Sample rate: 25600 Hz`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import may_be_grouped
from rotorwatch.recordings.units import known_unit, seconds_per_unit

# The version of the files that `write_recording` writes.
FORMAT_VERSION = 1
RATE_NAME = r"fs|sr|f_?samp|rate[\s_]?hz|sampl(?:e|ing)[\s_]?(?:rate|freq|frequency)(?:[\s_]?hz)?"
STEP_NAME = r"dt|delta[\s_]?[tx]|sampl(?:e|ing)[\s_]?(?:interval|period)|time[\s_]?step"

_BETWEEN = r"[\s:=,;]+"
_RATE_UNITS_HZ = {"": 1.0, "hz": 1.0, "sps": 1.0, "s/s": 1.0, "khz": 1e3, "ks/s": 1e3}
# A smaller bare number is rather in kilohertz, or is the full scale that `FS` also stands for.
_LOWEST_BARE_RATE_HZ = 100
# Statements are short, and the patterns below take quadratic time on a run of blanks.
_LONGEST_LINE = 300


def _quantity(name: str) -> re.Pattern[str]:
    """Match `name (unit): 12.5` and `name = 12.5 unit` at the start of any cell."""
    return re.compile(
        rf"(?:^|[,;\t])\s*(?:{name})\s*(?:[(\[](?P<before>[\w/]+)[)\]])?{_BETWEEN}"
        r"(?P<value>\d+(?:[.,]\d+| \d{3}(?!\d))*(?:e[-+]?\d+)?)"
        r"(?:\t(?P<next>[\d.,]+))?\s?(?P<after>[a-zμ/]*)",
        re.IGNORECASE,
    )


# A plain `rate` counts only at the start of a line, since `baud rate` is something else.
_RATE = _quantity(f"{RATE_NAME}|^rate")
_STEP = _quantity(STEP_NAME)
_SPEED = _quantity(r"rpm|(?:shaft\s)?speed(?=.*rpm)")
_UNIT = re.compile(rf"(?:y[\s_])?units?(?:_label)?{_BETWEEN}(\S+)(?:\s+\1)*\s*", re.IGNORECASE)
_STARTED = re.compile(rf"started{_BETWEEN}(\S+)\s*")
_VERSION = re.compile(r"rotorwatch\srecording:\sversion\s(\d{1,9})\s*")


@dataclass(frozen=True)
class Statements:
    """The facts found; each is None if it is not stated, or not beyond doubt."""

    rate_hz: float | None = None
    unit: str | None = None
    rpm: float | None = None
    started: datetime | None = None


def find_statements(lines: Sequence[str]) -> Statements:
    """Collect the facts from lines whose cells are joined by tabs."""
    rate_hz = unit = rpm = started = None
    for raw in lines:
        line = unicodedata.normalize("NFKC", raw[:_LONGEST_LINE])
        if match := _RATE.search(line):
            rate_hz = _rate_hz(_value(match), _unit(match).lower()) or rate_hz
        elif match := _STEP.search(line):
            step_s = (_value(match) or 0) * (seconds_per_unit(known_unit(_unit(match))) or 0)
            rate_hz = rate_hz or (1 / step_s if step_s else None)
        elif match := _SPEED.search(line):
            rpm = _value(match)
        elif match := _UNIT.fullmatch(line):
            unit = known_unit(match[1])
        elif match := _STARTED.fullmatch(line):
            with suppress(ValueError):
                started = datetime.fromisoformat(match[1])
        elif (match := _VERSION.fullmatch(line)) and int(match[1]) > FORMAT_VERSION:
            raise InputError(f"a newer rotorwatch wrote it (version {match[1]}); upgrade this one")
    return Statements(rate_hz, unit, rpm, started)


def _rate_hz(value: float | None, unit: str) -> float | None:
    if not value or unit not in _RATE_UNITS_HZ or (not unit and value < _LOWEST_BARE_RATE_HZ):
        return None
    return value * _RATE_UNITS_HZ[unit]


def _unit(match: re.Match[str]) -> str:
    return match["before"] or match["after"]


def _value(match: re.Match[str]) -> float | None:
    """Return the number, unless it can be read in two ways, as 25,600 can."""
    text = match["value"]
    # Another number in the next cell is the rest of this one, or another channel's own.
    if match["next"] not in (None, text):
        return None
    if may_be_grouped(text) and _RATE_UNITS_HZ.get(_unit(match).lower(), 1) == 1:
        return None
    try:
        return float(text.replace(",", ".").replace(" ", ""))
    except ValueError:
        return None
