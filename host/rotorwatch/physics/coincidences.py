"""Which of a train's lines cannot be told from each other, a shaft's harmonics or the mains."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from rotorwatch.bindings.families import BEARING_PARTS, Family
from rotorwatch.bindings.lines import BEARING_SLIP
from rotorwatch.physics.families import SAME_LINE
from rotorwatch.physics.machine import Machine

#: A line this many orders from a harmonic is resolved in ten turns, however high its order.
RESOLVED_ORDERS = 0.1
#: Above this harmonic another shaft's lines are faint, and so dense that one is always near.
STRONG_HARMONICS = 4
#: A motor hums at the mains frequency, and its magnetic forces pulse at twice that.
MAINS_HZ = (50, 60)

#: A family, with the analyst's name for its first line.
Named = tuple[str, Family]


def coincidences(lines: Sequence[Named], machine: Machine) -> Iterator[str]:
    """A sentence for each component or pair of them. Impacts are not compared with tones."""
    yield from _with_each_other(lines)
    shafts = [family for _, family in lines if family.fault == "unbalance"]
    for component in dict.fromkeys(family.component for _, family in lines):
        near = [
            f"{name} beside {rivals}"
            for name, family in lines
            if family.component == component and (rivals := _rivals(family, shafts, machine))
        ]
        if near:
            yield f"{component} has {', '.join(near)}."
    if machine.rpm is None and machine.rpm_range:
        low_hz, high_hz = (rpm / 60 for rpm in machine.rpm_range)
        parts = [family.order for _, family in lines if _strikes(family)]
        if any(order * low_hz <= 2 * hz <= order * high_hz for order in parts for hz in MAINS_HZ):
            yield "Bearing lines cross 100 or 120 Hz, twice the mains: check a speed with --rpm N."


def _rivals(family: Family, shafts: Sequence[Family], machine: Machine) -> str:
    near = _harmonic_near(family, shafts), _mains_near(family, machine.shaft_hz)
    return " and ".join(filter(None, near))


def _strikes(family: Family) -> bool:
    return family.fault in BEARING_PARTS


def _with_each_other(lines: Sequence[Named]) -> Iterator[str]:
    pairs: dict[tuple[str, str], list[str]] = {}
    for (name, one), (other_name, other) in combinations(lines, 2):
        share = BEARING_SLIP if _strikes(one) else SAME_LINE
        if _strikes(one) != _strikes(other) or abs(one.order / other.order - 1) >= share:
            continue
        mates = name == other_name == "mesh" and math.isclose(one.order, other.order)
        if not mates:
            shared = name if name == other_name else f"{name} with {other_name}"
            pairs.setdefault((one.component, other.component), []).append(shared)
    for components, names in pairs.items():
        # Most cages turn at 0.4 times their shaft, so that alone is no news.
        if names != ["FTF"]:
            owners = " and ".join(dict.fromkeys(components))
            yield f"Lines of {owners} coincide: {', '.join(names)}."


def _harmonic_near(family: Family, shafts: Sequence[Family]) -> str | None:
    """Its own shaft is tried first. Blades and gears are on that one's harmonics by nature."""
    for shaft in sorted(shafts, key=lambda shaft: shaft.order != family.shaft_order):
        own = shaft.order == family.shaft_order
        orders = family.order / shaft.order
        k = round(orders)
        if own:
            near = _strikes(family) and abs(orders - k) < min(BEARING_SLIP * k, RESOLVED_ORDERS)
        else:  # a tone on another shaft's 1x is a coincidence of two listed lines
            share = BEARING_SLIP if family.fault == "cage" else SAME_LINE
            near = 2 - _strikes(family) <= k <= STRONG_HARMONICS and abs(orders / k - 1) < share
        if near:
            return f"{k}x {shaft.component}"
    return None


def _mains_near(family: Family, shaft_hz: float) -> str | None:
    """Impacts are sought in the envelope, which the hum itself does not reach."""
    share, multiples = (BEARING_SLIP, [2]) if _strikes(family) else (SAME_LINE, [1, 2])
    for hz in (k * mains_hz for k in multiples for mains_hz in MAINS_HZ):
        if abs(family.order * shaft_hz / hz - 1) < share:
            return f"{hz} Hz hum"
    return None
