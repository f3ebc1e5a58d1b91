"""Dates for the events of a node, which has a clock but no calendar."""

from collections.abc import Sequence
from typing import Protocol


class Moment(Protocol):
    """A time as a node knows it. `unix_s` is 0 if no host had yet given the date in that boot."""

    @property
    def boot(self) -> int: ...
    @property
    def powered_s(self) -> float: ...
    @property
    def unix_s(self) -> float: ...


def date_events(events: Sequence[Moment], now: Moment) -> list[tuple[float, bool]]:
    """For each of `events`, oldest first, its Unix time and whether that is an estimate.

    Each is counted back, in powered time, from the next moment whose date is known. Within a boot
    that is exact. Across boots it leaves out the time without power, so it is the latest possible.
    """
    known, dates = now, []
    for event in reversed(events):
        if event.unix_s and event.boot != now.boot:  # in this boot the host's clock is the better
            known = event
        dates.append((known.unix_s - (known.powered_s - event.powered_s), known.boot != event.boot))
    return dates[::-1]
