"""Sort file names by the time that they spell, or else naturally: 2 before 10."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from rotorwatch.errors import InputError
from rotorwatch.recordings.clutter import unpacked_name
from rotorwatch.recordings.name_dates import MONTH_WORD, check_months, dates_in

_ENDING_MONTH = re.compile(f"{MONTH_WORD}$")
_NUMBERED = re.compile(r"(?P<word>[^\W\d_]*).*?\d.*?(?P<extension>\.[a-z]\w*)?")
_EXTENSION = re.compile(r"\.[A-Za-z]\w*$")
_TAGGED = re.compile(r"^[^\W\d_]{2}\D*\d[-_ ]\d+$")  # pump2_031
_SETTING = re.compile(r"\d+(\.\d+)? ?(rpm|hz)", re.IGNORECASE)
_DIGITS = re.compile(r"(\d+)")

NaturalKey = list[str | int]


def main_series(names: Sequence[str]) -> list[str]:
    """Return in order the names that follow the pattern of most, or all if there is none.

    Series under other prefixes belong to it if they carry on its dates or its numbering, as
    `worn_061.csv` does after `new_060.csv`, and not if they run beside it.
    """
    patterns = {name: _pattern(name) for name in names}
    sizes = Counter(patterns.values())
    numbered = [pattern for pattern, size in sizes.most_common() if size > 1 and pattern]
    if 2 * sum(sizes[pattern] for pattern in numbered) <= len(names):
        return in_time_order(names) or check_months(in_natural_order(names))
    extension = numbered[0][1]
    alike = [name for name in names if (p := patterns[name]) and p[1] == extension]
    joined = [name for name in alike if sizes[patterns[name]] > 1]
    if len(joined) < len(alike):
        joined += _fitting(set(alike).difference(joined), joined)
    # The same series may go on in another format. A file beside each snapshot is no part of it.
    taken = {tuple(_numbers(name)) for name in alike}
    for pattern in sizes:
        if pattern and pattern[0] == numbered[0][0] and pattern[1] != extension:
            others = [name for name in names if patterns[name] == pattern]
            if taken.isdisjoint(tuple(_numbers(name)) for name in others):
                joined += others if len(others) > 1 else _fitting(others, joined)
    if len({patterns[name] for name in joined}) > 1 and _distinctly_numbered(joined):
        return in_time_order(joined) or check_months(_by_counter(joined))
    main = [name for name in names if patterns[name] == numbered[0]]
    if 2 * len(main) <= len(names):
        other = next(name for name in names if patterns[name] not in (numbered[0], None))
        raise _mixed(main[0], other)
    return in_time_order(main) or check_months(_by_counter(main))


def _by_counter(names: Sequence[str]) -> list[str]:
    """Sort by the number that counts the files, which need not be the first, as in `pump1_031`."""
    if any(map(_SETTING.search, names)):
        plain = {name: _SETTING.sub("", name) for name in names}
        if all(map(_numbers, plain.values())) and _distinctly_numbered(list(plain.values())):
            return sorted(names, key=lambda name: _numbers(plain[name]))
    ordered = sorted(in_natural_order(names), key=_numbers)
    numbers = {name: list(map(int, _numbers(name))) for name in names}
    if not all(numbers.values()):
        return in_natural_order(names)
    by_last = sorted(ordered, key=lambda name: numbers[name][-1])
    lasts = [numbers[name][-1] for name in by_last]
    prefixes = {name: tuple(natural_key(_stem(name))[:-2]) for name in names}
    forms = Counter(prefix[::2] for prefix in prefixes.values())
    runs = len(list(groupby(by_last, prefixes.__getitem__)))
    if len(set(lasts)) == len(lasts) > runs == len(set(prefixes.values())):
        # Where all names have one form, their numbers may be a year and a month, or a time of day.
        is_renamed = len(forms) > 1 or all(_TAGGED.search(_stem(name)) for name in names)
        is_dense = lasts[-1] - lasts[0] < 2 * len(lasts)
        if is_renamed and (is_dense or (len(forms) > 1 and 2 * runs <= len(names))):
            return by_last
    if len({each[0] for each in numbers.values()}) == len(names):
        return ordered
    if len(series := [form for form, size in forms.most_common() if size > 1]) > 1:
        one, other = (next(n for n in ordered if prefixes[n][::2] == form) for form in series[:2])
        raise _mixed(one, other)
    return ordered


def _mixed(one: str, other: str) -> InputError:
    return InputError(
        f"it mixes series such as {one} and {other}, whose order is unknown; "
        "keep one series, or number the files consecutively"
    )


def _stem(name: str) -> str:
    return _EXTENSION.sub("", unpacked_name(name))


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort names, comparing the numbers within them by value."""
    return sorted(names, key=lambda name: (natural_key(name), name))


def _fitting(singles: Iterable[str], series: Sequence[str]) -> list[str]:
    """Return the names whose number fills a hole in a series, or is the next one."""
    taken = {tuple(_numbers(name)) for name in series} - {()}
    followers = {(*numbers[:-1], int(numbers[-1]) + 1) for numbers in taken} - taken
    return [name for name in singles if tuple(_numbers(name)) in followers]


def _distinctly_numbered(names: Sequence[str]) -> bool:
    return len({tuple(_numbers(name)) for name in names}) == len(names)


def _pattern(name: str) -> tuple[str, str] | None:
    """Return a numbered name's first word, less a month, and its extension if that is a word."""
    match = _NUMBERED.fullmatch(unpacked_name(name).lower())
    return (_ENDING_MONTH.sub("", match["word"]), match["extension"] or "") if match else None


def in_time_order(names: Sequence[str]) -> list[str] | None:
    """Sort by the date that every name holds and by what follows it, if they all hold one."""
    ordered = in_natural_order(names)
    orders = []
    for dates in dates_in(ordered):
        keys = {n: (day, natural_key(rest)) for n, (day, rest) in zip(ordered, dates, strict=True)}
        orders.append(sorted(ordered, key=keys.__getitem__))
    if any(order != orders[0] for order in orders):
        raise InputError(
            f"the date in {ordered[0]!r} may start with the day or the month or the year, and the "
            "order of the files depends on it; rename them as year-month-day, such as 2024-03-15"
        )
    return orders[0] if orders else None


def _numbers(name: str) -> NaturalKey:
    return natural_key(_stem(name))[1::2]


def natural_key(name: str) -> NaturalKey:
    """By it, "Pump 2" comes before "Pump 10"."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
