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
from rotorwatch.recordings.names import LOWEST_BARE_RATE_HZ, RATE_NAME, STEP_NAME
from rotorwatch.recordings.timing import simplest
from rotorwatch.recordings.units import known_unit, seconds_per_unit

# The version of the files that `write_recording` writes.
FORMAT_VERSION = 1

_BETWEEN = r"[\s:=,;]+"
_RATE_UNITS_HZ = dict.fromkeys(("", "hz", "sps", "s/s", "samples/s", "samples/sec"), 1.0) | (
    dict.fromkeys(("khz", "ks/s", "ksps"), 1e3)
)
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
# LabVIEW's step is in seconds. With few digits it is too rough: 0.000020 stands for 51.2 kHz too.
_LABVIEW_STEP = re.compile(r"Delta_X\t(?:0[.,]0*[1-9]\d{3}|[1-9][.,]\d{3})")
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
    rates: list[float] = []
    step_rate_hz = unit = rpm = started = None
    for raw in lines:
        line = unicodedata.normalize("NFKC", raw[:_LONGEST_LINE])
        if match := _SPEED.search(line):
            rpm = _value(match)
        if match := _RATE.search(line):
            rates += filter(None, [_rate_hz(_value(match), _unit(match).lower())])
        elif match := _STEP.search(line):
            unit_s = 1 if _LABVIEW_STEP.match(line) else seconds_per_unit(known_unit(_unit(match)))
            if step_s := (_value(match) or 0) * (unit_s or 0):
                step_rate_hz = simplest(1 / step_s, 0)
        elif match := _UNIT.fullmatch(line):
            unit = known_unit(match[1])
        elif match := _STARTED.fullmatch(line):
            with suppress(ValueError):
                started = datetime.fromisoformat(match[1])
        elif (match := _VERSION.fullmatch(line)) and int(match[1]) > FORMAT_VERSION:
            raise InputError(f"a newer rotorwatch wrote it (version {match[1]}); upgrade this one")
    # Different rates belong to different things, such as the converter and the log.
    rate_hz = rates[0] if len(set(rates)) == 1 else step_rate_hz
    return Statements(rate_hz, unit, rpm, started)


def _rate_hz(value: float | None, unit: str) -> float | None:
    if not value or unit not in _RATE_UNITS_HZ or (not unit and value < LOWEST_BARE_RATE_HZ):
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
