"""Tables that give each signal its own time column: `time, x, time, y`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rotorwatch.errors import InputError
from rotorwatch.recordings.roles import Clock, Roles
from rotorwatch.recordings.sheet import Column
from rotorwatch.recordings.timing import measure_timing

_SAME_STEP = 0.01


def clocks_of(chosen: Sequence[Column], roles: Roles) -> Sequence[Clock]:
    """The clocks that may time the chosen columns, which must have been sampled at one rate."""
    times = [clock for clock in roles.clocks if clock.unit_s or clock.may_be_seconds]
    if len(times) < 2:
        return roles.clocks
    owners = {signal: _last_before(signal, times) for signal in (*roles.signals, *chosen)}
    steps = {clock: _step(clock) for clock in set(owners.values()) if clock}
    if not (own := owners[chosen[0]]) or not steps[own]:
        return roles.clocks
    rivals = [
        clock
        for clock, step in steps.items()
        if step
        and bool(clock.unit_s) == bool(own.unit_s)
        and not math.isclose(step, steps[own], rel_tol=_SAME_STEP)
    ]
    for column in chosen:
        if owners[column] in rivals:
            raise InputError(
                f"{chosen[0]} and {column} differ in rate, by {own} and {owners[column]}; "
                "read them one at a time with --channel"
            )
    return [own] if rivals else roles.clocks


def _last_before(signal: Column, clocks: Sequence[Clock]) -> Clock | None:
    before = (clock for clock in clocks if clock.columns[0].number < signal.number)
    return max(before, key=lambda clock: clock.columns[0].number, default=None)


def _step(clock: Clock) -> float:
    """In seconds if its unit is stated, and 0 if it has no steady one."""
    ticks = clock.ticks({column.number: column.values for column in clock.columns})
    return (measure_timing(ticks).step or 0) * (clock.unit_s or 1)
