"""Keeping a row of harmonics that one of the machine's parts makes from passing for its speed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rotorwatch.analysis.speed.comb import REACH
from rotorwatch.analysis.speed.search import (
    BEYOND_CHANCE,
    LEAST_OWN,
    RIVAL_SHARE,
    SAME_SPEED,
    SHOWN,
    Fit,
    Search,
)
from rotorwatch.bindings.families import ANY_CAGE
from rotorwatch.physics.train import BELT_SLIP, ONLY_SHAFT, Rotor, Shaft, rotors_of

Span = tuple[float, float]

#: A cage's row passes for a speed by up to this harmonic.
HARMONICS = 4
#: A loose shaft's first order scores this much more than its half order: 10 dB.
OVER_HALF_ORDER = 2.3


def without_parts(search: Search, stated_hz: Span, reach_hz: Span) -> Search:
    """Without the rows that parts give at the stated speed, and that pass for another in reach."""
    rotors = rotors_of(search.train)
    others = list(_other_parts(rotors))
    for low, high in (*_cages(rotors), *others, *_any_cages(rotors)):
        found = search.fit(*reach_hz)
        agrees = stated_hz[0] <= found.hz <= stated_hz[1]
        # Of all these rows, only a cage's third harmonic comes near the shaft's own speed.
        if not found.shown or (agrees and not low < 1 / 3 * (1 + SAME_SPEED) < high):
            continue
        behind = _row_behind(found, search, low * stated_hz[0], high * stated_hz[1])
        if not behind:
            continue
        row, rest = behind
        shaft = rest.fit(*stated_hz)
        # Half orders look like a cage's row, so that must strike, or have its shaft's lines.
        vouched = shaft.shown or (not agrees and ((low, high) in others or row.struck >= SHOWN))
        if vouched and _explains(found, row, shaft):
            search = rest
    return search


def in_range(search: Search, hz: Span) -> Fit:
    """The best speed of a range. If its lines are a bearing's, its shaft, or none for sure."""
    found, rotors = search.fit(*hz), rotors_of(search.train)
    if not found.shown:
        return found
    cages, best = list(_cages(rotors)), found
    # A ball strikes both races, so its row of impacts is that of twice its spin.
    struck = list(_races_and_balls(rotors, (2,)))
    for low, high in (*struck, *cages, *_any_cages(rotors)):
        if not (behind := _row_behind(found, search, low * hz[0], high * hz[1])):
            continue
        row, rest = behind
        driving_hz = max(row.hz / high, hz[0]), min(row.hz / low, hz[1])
        if driving_hz[0] >= driving_hz[1]:
            continue
        shaft, may_be_shaft = rest.fit(*driving_hz), abs(found.hz / row.hz - 1) < SAME_SPEED
        if row.struck < SHOWN or not _explains(found, row, shaft):
            continue
        if (low, high) in struck:
            # Impacts make a first order of their own, so the row's says nothing for a shaft.
            if shaft.first >= SHOWN:
                return replace(shaft, score=shaft.score + row.score)
            if row.struck < BEYOND_CHANCE:
                continue
        elif shaft.first >= max(SHOWN, row.first * may_be_shaft):
            # A row with some tone above it is a cage's for sure only if the geometry agrees.
            if not may_be_shaft or (low, high) in cages:
                return replace(shaft, score=shaft.score + row.score)
        elif may_be_shaft or found.first > row.first + OVER_HALF_ORDER:
            continue
        best = replace(found, rival=found.score)
    return best


def _explains(found: Fit, row: Fit, shaft: Fit) -> bool:
    """Whether a part's row and its shaft's own lines are together as good an account as `found`."""
    return row.turning + max(shaft.turning, 0) >= RIVAL_SHARE * found.turning


def _row_behind(
    found: Fit, search: Search, low_hz: float, high_hz: float
) -> tuple[Fit, Search] | None:
    """A row that starts between those frequencies and has most of `found`'s lines, and the rest."""
    lone = replace(search, train=(Shaft(ONLY_SHAFT),))
    fractions = (found.hz / n for n in range(1, HARMONICS + 1))
    spans = [_span(hz, REACH) for hz in fractions if low_hz <= hz <= high_hz]
    for span in ((low_hz, high_hz), *spans):
        if (row := lone.fit(*span)).locked >= BEYOND_CHANCE:
            rest = search.without(row.hz)
            if rest.fit(found.hz, found.hz).locked < LEAST_OWN * found.locked:
                return row, rest
    return None


def _cages(rotors: Sequence[Rotor]) -> Iterator[Span]:
    for rotor in rotors:
        for bearing in dict.fromkeys(rotor.shaft.bearings):
            if bearing.orders and bearing.orders.ftf:
                yield _span(bearing.orders.ftf * rotor.order, bearing.tolerance + rotor.tolerance)


def _any_cages(rotors: Sequence[Rotor]) -> Iterator[Span]:
    """Even a shaft with a described bearing has another, which may differ."""
    for rotor in rotors:
        low, high = _span(rotor.order, rotor.tolerance)
        yield ANY_CAGE[0] * low, ANY_CAGE[1] * high


def _races_and_balls(rotors: Sequence[Rotor], spins: Sequence[int]) -> Iterator[Span]:
    for rotor in rotors:
        for bearing in dict.fromkeys(rotor.shaft.bearings):
            if orders := bearing.orders:
                balls = (k * (orders.bsf or 0) for k in spins)
                for order in filter(None, (orders.bpfo, orders.bpfi, *balls)):
                    yield _span(order * rotor.order, bearing.tolerance + rotor.tolerance)


def _other_parts(rotors: Sequence[Rotor]) -> Iterator[Span]:
    """A ball strikes both races, and a belt both pulleys, so their rows may start at twice."""
    yield from (_span(rotor.order, rotor.tolerance) for rotor in rotors if rotor.tolerance)
    yield from _races_and_balls(rotors, (1, 2))
    for rotor in rotors:
        if rotor.order != 1 and not rotor.tolerance:
            yield rotor.order, rotor.order
        for k in (1, 2):
            if rotor.belt:
                yield _span(k * rotor.belt.order, max(rotor.tolerance, BELT_SLIP))


def _span(order: float, tolerance: float) -> Span:
    return order * (1 - tolerance), order * (1 + tolerance)
