"""Choose a file's channels as `--channel` asks."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence

from rotorwatch.errors import InputError
from rotorwatch.recordings.options import ReadOptions
from rotorwatch.recordings.roles import BLANK, DERIVED, EMPTY, MOSTLY_EMPTY, OTHER_SENSOR, Roles
from rotorwatch.recordings.sheet import Column, is_placeholder
from rotorwatch.recordings.wrapped import is_one_signal_wrapped

log = logging.getLogger(__name__)

_MOST_LISTED = 12
# A recorder may stop between two channels' blocks. Mere arrays may be different runs, unless they
# are all but equal in length.
_WAVEFORMS_SHARE, _ARRAYS_SHARE = 0.9, 0.9999
# These are signals to whoever asks for them by name.
_ON_REQUEST = (DERIVED, OTHER_SENSOR)
# A part of a name starts with a word, or with the direction that ends a short one, as in "accx".
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DIRECTED = re.compile(r"(?i)[a-z]{1,5}[ahvxyz]")
# To cut one of these names another place: the end that is not driven, or another number.
_UNCUT = re.compile(r"(?i:(?<![a-z])(n|non|not|opp|opposite)[\W_]*d)|\d+|\b[IV]+\b")


class LostChannelError(InputError):
    """A channel is absent or blank. `left` chooses the others, which may yet be read."""

    def __init__(self, message: str, left: Iterable[str] = (), blank: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.left, self.blank = tuple(left), tuple(blank)


class NoSuchChannelError(LostChannelError):
    """An option names a channel that is not there."""


def select_channels(roles: Roles, options: ReadOptions, source: str) -> list[Column]:
    """Return the columns asked for, or else the signals sampled along with the longest one."""
    if not options.channels:
        chosen = _simultaneous(roles, source)
        if (among := max(column.among for column in chosen)) and not options.force:
            raise InputError(
                f"its {among} series may be channels, or frames of one signal; save frames end to "
                "end in one column, choose with --channel, or add --force if they are channels"
            )
        unnamed = [c.values for c in chosen if _is_unnamed(c) and not c.waveform]
        is_bare = len(unnamed) == len(chosen) and not roles.clocks
        if is_bare and not options.force and is_one_signal_wrapped(unnamed):
            raise InputError(
                f"each row runs on into the next, like one signal with {len(chosen)} samples to a "
                "line; save it in one column, or add --force if they are channels"
            )
        return chosen
    chosen = []
    for wish in options.channels:
        try:
            chosen.append(_find(wish.strip(), roles, options.force))
        except LostChannelError as error:
            error.left = tuple(other for other in options.channels if other != wish)
            raise
    for index, column in enumerate(chosen):
        if column in chosen[:index]:
            left = options.channels[:index] + options.channels[index + 1 :]
            raise LostChannelError(f"{column} is chosen twice; give each --channel once", left)
        check_simultaneous(chosen[0], column, "read them one at a time")
    return chosen


def check_simultaneous(one: Column, other: Column, advice: str) -> None:
    """Refuse two columns that were not sampled together."""
    if not _are_simultaneous(one, other):
        raise InputError(f"{one} and {other} differ in length or rate; {advice}")


def find_column(wish: str, columns: Sequence[Column], option: str) -> Column:
    """The column that an option names, whatever its role."""
    return _find(wish.strip(), Roles(tuple(columns), (), {}, None, None), False, option)


def _is_unnamed(column: Column) -> bool:
    """Whether it is known only by its place in a table, or in a matrix as `data[2]` is."""
    return is_placeholder(column.name) or column.name.endswith(f"[{column.number}]")


def _are_simultaneous(one: Column, other: Column) -> bool:
    shorter, longer = sorted((one.length, other.length))
    are_waveforms = one.rate_hz and all(each.waveform or each.unit for each in (one, other))
    share = _WAVEFORMS_SHARE if are_waveforms else _ARRAYS_SHARE
    return one.rate_hz == other.rate_hz and shorter >= int(share * longer)


def _simultaneous(roles: Roles, source: str) -> list[Column]:
    if not roles.signals:
        reasons = "".join(f"; {column} {why}" for column, why in list(roles.others.items())[:4])
        raise InputError(
            f"it holds no signal{reasons}; to read one anyway, pass --channel and --force"
        )
    for column, why in roles.others.items():
        if why == MOSTLY_EMPTY or (why == EMPTY and not is_placeholder(column.name)):
            log.warning("%s: %s %s, and is left out", source, column, why)
    longest = max(roles.signals, key=lambda column: column.length)
    if others := [column for column in roles.signals if not _are_simultaneous(column, longest)]:
        log.warning(
            "%s: left out for another length or rate (choose with --channel): %s",
            source,
            _listed(others),
        )
    return [column for column in roles.signals if column not in others]


def _find(wish: str, roles: Roles, force: bool, option: str = "--channel") -> Column:
    columns = (*roles.signals, *roles.others)
    folded = wish.casefold()
    if wish.isdecimal():
        found = [c for c in columns if str(c.number) == wish.lstrip("0")]
    else:
        found = (
            [c for c in columns if wish in (c.name, c.heading)]
            or [c for c in columns if folded == c.name.casefold()]
            or [c for c in roles.signals if _is_part(wish, c.name)]
            or [c for c in roles.signals if _is_part(wish, c.name, re.IGNORECASE)]
            or [
                c
                for c, why in roles.others.items()
                if why in _ON_REQUEST and _is_part(wish, c.name, re.IGNORECASE)
            ]
        )
    if not found:
        raise NoSuchChannelError(
            f"it has no channel {wish!r}; pass {option} with one of: {_listed(roles.signals)}"
        )
    if len(found) > 1:
        raise InputError(f"channel {wish!r} is ambiguous; choose one of: {_listed(found)}")
    if roles.others.get(found[0], DERIVED) not in _ON_REQUEST and not force:
        raise (LostChannelError if roles.others[found[0]] in BLANK else InputError)(
            f"{found[0]} {roles.others[found[0]]}, not a signal; add --force to read it anyway, "
            f"or choose from: {_listed(roles.signals)}"
        )
    return found[0]


def _is_part(wish: str, name: str, flags: int = 0) -> bool:
    inside = {at for m in _UNCUT.finditer(name) for at in range(m.start() + 1, m.end())}
    within_words = {
        at
        for word in _WORD.finditer(name)
        for at in range(word.start() + 1, word.end() - bool(_DIRECTED.fullmatch(word[0])))
    }
    parts = re.finditer(re.escape(wish), name, flags)
    return any(
        inside.isdisjoint(part.span()) and part.start() not in within_words for part in parts
    )


def _listed(columns: Iterable[Column]) -> str:
    entries = [f"{column.number} ({column.name})" for column in columns]
    return ", ".join(entries[:_MOST_LISTED]) + (", ..." if entries[_MOST_LISTED:] else "")
