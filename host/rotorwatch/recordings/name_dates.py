"""The dates that file names spell, in each way in which they can be read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from rotorwatch.errors import InputError
from rotorwatch.recordings.calendars import check_calendars

MONTH_WORD = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    r"oct(ober)?|(nov|dec)(ember)?)"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# Where a number may be something else, only 2008 to 2039 pass as years.
_SHORT_YEARS = range(8, 40)
_RECENT = r"(?:0[89]|[1-3]\d)"
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_DAY = r"(?P<day>\d\d?)"
_TWO_DIGIT_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_NUMERIC_DATES = (
    re.compile(rf"(?<!\d){_DAY}([-_. ])(?P<month>\d\d?)\2{_YEAR}(?!\d)"),
    re.compile(
        rf"(?<!\d)(?P<day>{_TWO_DIGIT_DAY})(?P<month>{_TWO_DIGIT_DAY})(?P<year>20{_RECENT})"
        r"(?=(\d{4}|\d{6})?(?!\d))"
    ),
)
_PLAIN_DATES = (
    re.compile(rf"(?<!\d){_YEAR}[-_. ]?(?P<month>0[1-9]|1[0-2])[-_. ]?(?P<day>[0-3]\d)"),
    re.compile(rf"(?<!\d){_YEAR}[-_. ]{_MONTH_NAME}[-_. ]{_DAY}"),
    re.compile(rf"(?<!\d){_DAY}[-_. ]?{_MONTH_NAME}[-_. ]?{_YEAR}"),
    re.compile(rf"{_MONTH_NAME}[-_. ]{_DAY},?[-_. ]{_YEAR}"),
    re.compile(rf"{_MONTH_NAME}[-_., ]*{_YEAR}(?!\d)(?P<day>)"),
    re.compile(rf"(?<!\d){_YEAR}[-_. ]*{_MONTH_NAME}(?P<day>)"),
    re.compile(rf"(?<!\d){_DAY}(-?){_MONTH_NAME}\2(?P<year>{_RECENT})(?!\d)"),
    # A month, a week or a quarter before its year.
    re.compile(
        r"(?<![a-z\d])(?:[kc]?w|week|q|(?=0[1-9]|1[0-2]))(?P<month>\d\d?)[-_. ]"
        rf"(?P<year>20{_RECENT})(?![a-z\d])(?P<day>)"
    ),
)
_SHORT_DATES = (
    re.compile(rf"(?<!\d){_DAY}([-_. ])(?P<month>\d\d?)\2(?P<year>\d\d)(?!\d)"),
    re.compile(r"(?<!\d)(?P<day>\d\d)(?P<month>\d\d)(?P<year>\d\d)(?!\d)"),
)
_LONE_MONTH = re.compile(rf"(?<![a-z]){MONTH_WORD}(?![a-z])")
_TWELVE_HOURS = re.compile(r"(?<!\d)(\d\d?)((?:[-_.:]?\d\d){0,2})[-_ ]?([ap])m(?![a-z])")
_TIME = re.compile(r"[-_ t]+\d\d?[-_.:h]?\d\d")
_LAST_HOUR, _LAST_DAY = 23, 31

Found = Sequence[re.Match[str]]
#: For each name its year, month and day, and the text that follows them.
Dates = list[tuple[tuple[int, int, int], str]]


def dates_in(names: Sequence[str]) -> list[Dates]:
    """Every way to read a date in all the names. There is none if some name holds no date."""
    for pattern in _NUMERIC_DATES:
        if (found := _find_all(pattern, names)) and (readings := _with_year_last(found)):
            return readings
    for pattern in _PLAIN_DATES:
        if found := _find_all(pattern, names):
            return [_dates(found, "year", "month", "day")]
    for pattern in _SHORT_DATES:
        if found := _find_all(pattern, names):
            return _with_short_year(found)
    return []


def check_months(ordered: list[str]) -> list[str]:
    """Return names that hold no whole date, unless this order runs against their months."""
    months = [_MONTHS.index(found[0][:3]) for found in _find_all(_LONE_MONTH, ordered)]
    for index, (one, other) in enumerate(pairwise(months)):
        if (other - one) % len(_MONTHS) > len(_MONTHS) // 2:
            raise InputError(
                f"names such as {ordered[index]!r} and {ordered[index + 1]!r} hold a month but no "
                "clear year, so their order is unknown; rename them as year-month-day"
            )
    check_calendars(ordered)
    return ordered


def _find_all(pattern: re.Pattern[str], names: Sequence[str]) -> Found:
    dates = []
    for name in names:
        if not (date := pattern.search(name.lower())):
            return []
        dates.append(date)
    return dates


def _with_year_last(found: Found) -> list[Dates]:
    readings = (_dates(found, "year", *fields) for fields in (("month", "day"), ("day", "month")))
    return [dates for dates in readings if _are_days(dates)]


def _with_short_year(found: Found) -> list[Dates]:
    """15.01.24 may also start with its year, or be a time of day. A year changes least."""
    firsts, lasts = ([int(date[field]) for date in found] for field in ("day", "year"))
    readings = _with_year_last(found)
    if not readings or any(year not in _SHORT_YEARS for year in lasts):
        return []
    as_written = _dates(found, "day", "month", "year")
    lead = (max(firsts) - min(firsts)) - (max(lasts) - min(lasts))
    may_be_year = _are_days(as_written) and all(year in _SHORT_YEARS for year in firsts)
    if may_be_year and lead < -1:
        return [as_written]
    is_timed = all(_TIME.match(rest) for _, rest in as_written)
    may_be_hour = max(firsts) <= _LAST_HOUR and not is_timed
    return [*readings, as_written] if may_be_hour or (may_be_year and lead <= 1) else readings


def _are_days(dates: Dates) -> bool:
    return all(0 < month <= len(_MONTHS) and 0 < day <= _LAST_DAY for (_, month, day), _ in dates)


def _dates(found: Found, year: str, month: str, day: str) -> Dates:
    dates = []
    for date in found:
        number = int(date[month]) if date[month].isdigit() else _MONTHS.index(date[month]) + 1
        rest = _TWELVE_HOURS.sub(_in_24_hours, date.string[date.end() :])
        dates.append(((int(date[year]), number, int(date[day] or 0)), rest))
    return dates


def _in_24_hours(time: re.Match[str]) -> str:
    return f"{int(time[1]) % 12 + (12 if time[3] == 'p' else 0)}{time[2]}"
