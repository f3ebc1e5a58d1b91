"""Refuse a table in long form, whose one column of values would mix several signals."""

import re
from collections.abc import Sequence

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import EMPTY_CELLS

# Enough to see up to eight sensors take three turns each.
TURN_ROWS = 24
_ADVICE = "save it with one column per channel and one row per sample"
_SOURCE_NAME = re.compile(r"(sensor|axis|channel|device|node)[ _]?(id|no|name)?", re.IGNORECASE)
# These may as well number the rows or the runs, so only taking turns gives them away.
_VAGUE_NAME = re.compile(
    r".*(id|addr|address)|(ch|chan|imu|acc|accel|source|location|position|point)[ _]?(no|nr|num)?",
    re.IGNORECASE,
)


def names_a_source(name: str) -> bool:
    """Whether a column of numbers may say where each row's value comes from."""
    return bool(_SOURCE_NAME.fullmatch(name) or _VAGUE_NAME.fullmatch(name))


def labels_sources(name: str, is_text: bool) -> bool:
    """Whether a column surely does. Numbers under a plain `sensor` are rather its readings."""
    match = _SOURCE_NAME.fullmatch(name)
    return match is not None and (is_text or match[2] is not None)


def refuse_stack(first: str, later: str, number: int) -> None:
    """Judge by two cells of such a column. A name may be written in the first row alone."""
    if first != later and first not in EMPTY_CELLS and later not in EMPTY_CELLS:
        raise InputError(
            f"it holds the rows of both {first[:30]!r} and {later[:30]!r} in column {number}; "
            f"{_ADVICE}"
        )


def refuse_turns(cells: Sequence[str], number: int, is_text: bool) -> None:
    """Judge by the first cells of such a column, or of one of text."""
    turn, named = len(set(cells)), is_text or all(map(str.isdecimal, cells))
    if named and 1 < turn <= len(cells) // 3 and cells[turn:] == cells[:-turn]:
        raise InputError(
            f"its rows take turns between {' '.join(sorted(set(cells)))[:60]!r} in column "
            f"{number}; {_ADVICE}"
        )
