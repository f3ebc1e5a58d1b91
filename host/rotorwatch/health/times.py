"""When snapshots were taken."""

import os
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

# Only the year-first order cannot be misread. A month alone needs its hyphen to be one.
_YEAR = r"(?<!\d)((?:19|20)\d\d)"
_STAMP = re.compile(_YEAR + r"\D?(\d\d)" * 4 + r"(?:\D?(\d\d))?(?!\d| ?[ap]m)", re.I)
_DATE = re.compile(_YEAR + r"(?:\D?(\d\d)\D?(\d\d)|-(\d\d))(?!\d)")
# A clock that has lost its battery starts again from 1970, 1980 or 2000.
_FIRST_SET_YEAR = 2002
_SUMMER_TIME = timedelta(hours=1)


def time_in(name: str) -> datetime | None:
    """The date and the time of day in a file's name, if it has both."""
    stamp = _STAMP.search(name)
    return _checked("{}-{}-{}T{}:{}:{}".format(*stamp.groups("00"))) if stamp else None


def date_in(name: str) -> datetime | None:
    """The start of the day or the month in a file's name."""
    if (date := _DATE.search(name)) is None:
        return None
    year, month, day, month_alone = date.groups()
    return _checked(f"{year}-{month or month_alone}-{day or '01'}")


def date_of(started: datetime | None, name: str) -> datetime | None:
    """A snapshot's own time, or else one in its file's name, as the clock on the wall shows it."""
    name = name.rpartition(os.sep)[2]
    time = started or time_in(name) or date_in(name)
    return time and time.replace(tzinfo=None)


def order_doubt(names: Sequence[str], starts: Sequence[datetime | None]) -> str | None:
    """Why snapshots seem to be out of order, by their own times. Dates in the names are trusted."""
    timed = [
        (name, started.replace(tzinfo=None))
        for name, started in zip(names, starts, strict=True)
        if started and started.year >= _FIRST_SET_YEAR and date_of(None, name) is None
    ]
    for (before, earlier), (name, later) in pairwise(timed):
        if later < max(earlier - _SUMMER_TIME, min(earlier, timed[0][1])):
            return (
                f"{name} was recorded before {before}, but is taken after it, so the baseline may "
                "hold damage: put them in order, such as by year-month-day in their names, or pass "
                "--force if the clock was wrong."
            )
    return None


def span_in_words(seconds: float) -> str:
    """Such as "3.5 hours", in the largest unit of which there are two."""
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, size = next((each for each in units if seconds >= 2 * each[1]), ("second", 1))
    count = f"{seconds / size:,.{int(seconds < 10 * size)}f}".removesuffix(".0")
    return f"{count} {unit}{'s' * (count != '1')}"


def _checked(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None
