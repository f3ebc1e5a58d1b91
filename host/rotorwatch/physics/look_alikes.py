"""Which other components of a train could give the very lines of a family."""

from collections.abc import Sequence
from dataclasses import replace

from rotorwatch.bindings.families import BEARING_PARTS, Family
from rotorwatch.bindings.lines import BEARING_SLIP, MOTOR_SLIP
from rotorwatch.bindings.train import MAX_COMPONENT_BYTES
from rotorwatch.physics.coincidences import STRONG_HARMONICS
from rotorwatch.physics.families import SAME_LINE

_STRIKING = (*BEARING_PARTS, "gear-tooth", "belt")


def look_alikes(family: Family, families: Sequence[Family]) -> list[Family]:
    """Those of other components, among all the families of its train."""
    others = (other for other in families if other.component != family.component)
    return [o for o in others if _strikes_alike(family, o) or _shakes_alike(family, o, families[0])]


def naming_look_alikes(families: Sequence[Family]) -> list[Family]:
    """Each with a component that says what else it may be."""

    def named(family: Family) -> Family:
        rivals = list(dict.fromkeys(other.component for other in look_alikes(family, families)))
        names = (" or ".join([family.component, *them]) for them in (rivals, ["another part"], []))
        fitting = (name for name in names if len(name.encode()) <= MAX_COMPONENT_BYTES)
        return replace(family, component=next(fitting, family.component))

    return list(map(named, families))


def _strikes_alike(family: Family, other: Family) -> bool:
    """An estimate's range is so wide that it would be like everything."""
    pair = family, other
    return (
        all(f.domain == "envelope" and f.fault in _STRIKING for f in pair)
        and other.tolerance <= 2 * MOTOR_SLIP
        and abs(family.order / other.order - 1) < BEARING_SLIP
    )


def _shakes_alike(family: Family, other: Family, first_row: Family) -> bool:
    """A first order may be a harmonic of a slower shaft or a belt, and a row any shaft's."""
    if other.domain != "velocity" or other.fault not in ("unbalance", "belt"):
        return False
    times = family.shaft_order / other.order
    if family.fault == "looseness" and other.fault == "unbalance":
        times = max(times, 1 / times)
    elif family.fault != "unbalance":
        return False
    # Each line's own width, and what belts add to the doubt of the first shaft's speed.
    share = 2 * SAME_LINE + max(family.tolerance, other.tolerance) - first_row.tolerance
    return 1 <= round(times) <= STRONG_HARMONICS and abs(times / round(times) - 1) < share
