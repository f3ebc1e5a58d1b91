"""What lines above a table declare, such as `Sample rate: 25600 Hz`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import TypeVar

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import may_be_grouped
from rotorwatch.recordings.names import LOWEST_BARE_RATE_HZ, RATE_NAME, STEP_NAME
from rotorwatch.recordings.timing import rate_of_rounded_step, simplest
from rotorwatch.recordings.units import known_unit, seconds_per_unit

# The version of the files that `write_recording` writes.
FORMAT_VERSION = 1

Fact = TypeVar("Fact")

_BETWEEN = r"[\s:=,;]+"
_RATE_UNITS_HZ = dict.fromkeys(("", "hz", "sps", "s/s", "samples/s", "samples/sec"), 1.0) | (
    dict.fromkeys(("khz", "ks/s", "ksps"), 1e3) | dict.fromkeys(("ms/s", "msps"), 1e6)
)
# Statements are short, and the patterns below take quadratic time on a run of blanks.
_LONGEST_LINE = 300


def _quantity(name: str) -> re.Pattern[str]:
    """Match `name (unit): 12.5` and `name = 12.5 unit` at the start of any cell."""
    return re.compile(
        rf"(?:^|[,;\t])\s*(?:{name})\s*(?:[(\[](?P<before>[\w/]+)[)\]])?{_BETWEEN}"
        r"(?P<value>\d+(?:[.,]\d+|[ '\u2019_]\d{3}(?!\d))*(?:e[-+]?\d+)?)"
        r"(?:\t(?P<next>[\d.,]+))?\s?(?P<after>[a-zμ/]*)",
        re.IGNORECASE,
    )


# A plain `rate` counts only at the start of a line, since `baud rate` is something else.
_RATE = _quantity(f"{RATE_NAME}|^rate")
_STEP = _quantity(STEP_NAME)
_SPEED = _quantity(r"rpm|(?:shaft\s)?speed(?=[\d\s:=,;.'\u2019_(\[]*rpm)")
# What follows a number that is only the start of a range, a sum or a share.
_GOES_ON = re.compile(r"\s*(?:%|(?:[-\u2013+*x\u00d7/^~]+|to|\.\.+)\s*\d)")
UNIT_NAME = r"(?:(?:y|vertical)[\s_]?)?units?(?:_label)?"
_UNIT = re.compile(rf"{UNIT_NAME}{_BETWEEN}(\S+)(?:\s+(?:\1|{UNIT_NAME}))*\s*", re.IGNORECASE)
_AXIS = re.compile(
    rf"(?:(?:x|horizontal|time)[\s_]?units?(?:_label)?|x_dimension){_BETWEEN}(\S+)", re.IGNORECASE
)
_STARTED = re.compile(
    rf"(?:start(?:ed|[\s_]?time)?|recorded|date(?:[\s_/]?time)?){_BETWEEN}"
    r"(\d{4}-\d\d-\d\d[T ]\d\S+)\s*",
    re.IGNORECASE,
)
_VERSION = re.compile(r"rotorwatch\srecording:\sversion\s(\d{1,9})\s*")


@dataclass(frozen=True)
class Statements:
    """The facts found; each is None if it is not stated, or not beyond doubt."""

    rate_hz: float | None = None
    unit: str | None = None
    rpm: float | None = None
    started: datetime | None = None
    time_unit: str | None = None


def find_statements(lines: Sequence[str]) -> Statements:
    """Collect the facts from lines whose cells are joined by tabs."""
    rates: set[float | None] = set()
    step_rates: set[float | None] = set()
    speeds: set[float | None] = set()
    units: set[str | None] = set()
    started = None
    lines = [unicodedata.normalize("NFKC", line[:_LONGEST_LINE]) for line in lines]
    time_unit = _time_unit(lines)
    for line in lines:
        if (match := _SPEED.search(line)) and _unit(match).lower() not in ("k", "krpm", "hz"):
            speeds.add(_value(match))
        if match := _RATE.search(line):
            rates.add(_rate_hz(_value(match), _unit(match).lower()))
        elif match := _STEP.search(line):
            unit_s = seconds_per_unit(known_unit(_unit(match)) or time_unit)
            # LabVIEW prints six decimals unless it is told otherwise.
            if line.startswith("Delta_X"):
                step_rates.add(rate_of_rounded_step(match["value"].replace(",", "."), unit_s or 1))
            elif step_s := (_value(match) or 0) * (unit_s or ("tinc" in line.lower())):
                step_rates.add(simplest(1 / step_s, 0))
        elif match := _UNIT.fullmatch(line) or _UNIT.fullmatch(_mirrored(line)):
            units.add(known_unit(match[1]))
        elif match := _STARTED.fullmatch(line):
            with suppress(ValueError):
                started = datetime.fromisoformat(match[1])
        elif (match := _VERSION.fullmatch(line)) and int(match[1]) > FORMAT_VERSION:
            raise InputError(f"a newer rotorwatch wrote it (version {match[1]}); upgrade this one")
    unit = _agreed({unit for unit in units if not seconds_per_unit(unit)})
    rate_hz = _agreed(rates) or _agreed(step_rates)
    return Statements(rate_hz, unit, _agreed(speeds), started, time_unit)


def _agreed(stated: set[Fact | None]) -> Fact | None:
    """Different values belong to different things, such as two channels, or converter and log."""
    known = stated - {None}
    return known.pop() if len(known) == 1 else None


def with_increment_stated(above: list[Sequence[str]]) -> list[Sequence[str]]:
    """Move the `Start` and `Increment` that Rigol puts into its two heading rows above them."""
    keys = [cell.lower() for cell in above[-2]] if len(above) > 1 else []
    if "increment" not in keys or "start" not in keys:
        return above
    names, units = map(list, zip(*zip_longest(*above[-2:], fillvalue=""), strict=True))
    step = units[keys.index("increment")]
    for index, key in enumerate(keys):
        if key in ("start", "increment"):
            names[index] = units[index] = ""
        elif (key == "x" or units[index].lower() == "sequence") and not known_unit(units[index]):
            names[index], units[index] = "index", ""
    return [*above[:-2], [f"dt = {step} s"], names, units]


def _mirrored(line: str) -> str:
    """For a table whose columns were put in reverse order, with each value before its name."""
    return "\t".join(reversed(line.strip().split("\t")))


def _time_unit(lines: Sequence[str]) -> str | None:
    words = [match[1] for line in lines if (match := _AXIS.match(line))]
    units = [known_unit(word) for word in words]
    if "Frequency" in words or "Hz" in units or "kHz" in units:
        raise InputError("it holds a spectrum, not a waveform; export the time signal")
    return next(filter(seconds_per_unit, units), "s" if "Time" in words else None)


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
    if match["next"] not in (None, text) or _GOES_ON.match(match.string, match.end("value")):
        return None
    if may_be_grouped(text) and _RATE_UNITS_HZ.get(_unit(match).lower(), 1) == 1:
        return None
    try:
        return float(re.sub("[ '\u2019_]", "", text.replace(",", ".")))
    except ValueError:
        return None
