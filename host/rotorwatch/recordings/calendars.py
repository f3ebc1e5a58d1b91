"""Names that hold only a part of a date, and sort wrongly once the rest of it has moved on."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from rotorwatch.errors import InputError

_DAY_S = 86_400
_LEAP_YEAR = datetime(2000, 1, 1)
_MONTHS, _WEEKS = 12, 53
# Only 2010 to 2039 pass as years.
_YEARS = range(10, 40)
# A series has no step this many times another: a long weekend among working days.
_UNEVEN = 5
# The step at which a series starts, on a calendar that goes round, is this many times any other.
_PAUSE = 1.5
_NUMBERS = re.compile(r"\d+(?:[-_.: hT]+\d+)*(?=\D*$)")
_WEEK = re.compile(r"(?<![a-z])(?:[kc]w|wk?|week)[-_ ]?(\d\d?)\D*$", re.IGNORECASE)


def _in_year_s(month: int, day: int, *time: int) -> float:
    return (datetime(_LEAP_YEAR.year, month, day) - _LEAP_YEAR).total_seconds() + _in_day_s(*time)


def _in_day_s(hour: int = 0, minute: int = 0, second: int = 0) -> float:
    return (_LEAP_YEAR.replace(hour=hour, minute=minute, second=second) - _LEAP_YEAR).seconds


def _in_months(month: int, year: int) -> float:
    return _MONTHS * _YEARS.index(year) + range(1, _MONTHS + 1).index(month)


@dataclass(frozen=True)
class _Calendar:
    """It takes so many pairs of digits to a time, which goes round after any `period`."""

    holds: str
    pairs: range
    time_of: Callable[..., float]
    period: float = 0


_CALENDARS = (
    _Calendar("a day and a month but no year", range(2, 6), _in_year_s, 366 * _DAY_S),
    _Calendar(
        "a day and a month but no year",
        range(2, 6),
        lambda day, month, *time: _in_year_s(month, day, *time),
        366 * _DAY_S,
    ),
    _Calendar("a month before its year", range(2, 3), _in_months),
    _Calendar("a year before its month", range(2, 3), lambda year, month: _in_months(month, year)),
    _Calendar("a time but no day", range(2, 4), _in_day_s, _DAY_S),
)


def check_calendars(ordered: Sequence[str]) -> None:
    """Refuse names that make their most even series in another order than this."""
    fields = [_pairs(name) for name in ordered]
    readings = [_Reading.of([int("".join(f"{n:02}" for n in own) or 0) for own in fields], 0, "")]
    if all(weeks := [_WEEK.search(name) for name in ordered]):
        readings.append(_Reading.of([int(w[1]) for w in weeks if w], _WEEKS, "a week but no year"))
    for calendar in _CALENDARS if len(set(map(len, fields))) == 1 else ():
        with suppress(ValueError):
            if len(fields[0]) in calendar.pairs:
                times = [calendar.time_of(*own) for own in fields]
                readings.append(_Reading.of(times, calendar.period, calendar.holds))
    best = min(readings)
    is_doubtful = best.holds and best.is_misordered and best.unevenness <= _UNEVEN
    if is_doubtful and not _start_with_years(fields):
        raise InputError(
            f"names such as {ordered[0]!r} seem to hold {best.holds}, so their order is unknown; "
            "rename them as year-month-day"
        )


def _start_with_years(fields: Sequence[Sequence[int]]) -> bool:
    """Whether they are an even series of dates such as 240315, which sort rightly."""
    with suppress(ValueError):
        dates = (datetime(2010 + _YEARS.index(year), month, day) for year, month, day, *_ in fields)
        days = sorted({date.toordinal() for date in dates})
        return _Reading.of(days, 0, "").unevenness <= _UNEVEN
    return False


class _Reading(NamedTuple):
    """`unevenness` is the series' longest step over its shortest."""

    unevenness: float
    is_misordered: bool
    holds: str

    @classmethod
    def of(cls, times: Sequence[float], period: float, holds: str) -> "_Reading":
        rising = sorted(set(times))
        if not len(rising) == len(times) > 2:
            return cls(math.inf, False, holds)
        steps = [later - earlier for earlier, later in pairwise(rising)]
        start = 0
        if period and max(steps) > _PAUSE * (across := rising[0] + period - rising[-1]):
            start = steps.index(max(steps)) + 1
            steps[start - 1] = across
        return cls(max(steps) / min(steps), list(times) != rising[start:] + rising[:start], holds)


def _pairs(name: str) -> list[int]:
    """The last numbers of a name, two digits at a time. A lone digit before them is a label's."""
    found = _NUMBERS.search(re.sub(r"\.[a-z]\w*$", "", name, flags=re.IGNORECASE))
    numbers = re.findall(r"\d+", re.sub(r"^\d\D+", "", found[0]) if found else "")
    if any(len(number) % 2 for number in numbers):
        return []
    return [int(pair) for pair in re.findall(r"\d\d", "".join(numbers))]
