"""Compiling a train into families: what may show, at which order, and what it means."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace

from rotorwatch.bindings.families import (
    Family,
    bearing_families,
    bearing_tolerance,
    races_are_known,
    shaft_family,
    standard_families,
)
from rotorwatch.bindings.lines import BEARING_SLIP, SYNCHRONOUS_PER_MILLE
from rotorwatch.physics.estimates import SIZE_SPREAD
from rotorwatch.physics.train import BELT_SLIP, Bearing, Rotor, gears_component

#: A line that turns with a shaft of known speed lies within this share of where it is due.
SYNCHRONOUS_TOLERANCE = SYNCHRONOUS_PER_MILLE / 1000
#: A search takes as many harmonics as a race's family has.
SEARCH_HARMONICS = (1, 2, 3, 4)
#: Two lines nearer than this share cannot be told apart in a velocity spectrum.
SAME_LINE = 0.01
#: Orders that counts of teeth make equal differ by no more than this, from rounding.
SAME_ORDER = 1e-5


def families_of(rotors: Sequence[Rotor], speed_tolerance: float = 0.0) -> list[Family]:
    """The families of a train whose first shaft's speed may be off by that share.

    The first is the row of the first shaft, by which the core corrects that speed.
    """
    families = [family for rotor in rotors for family in _of_rotor(rotor, speed_tolerance)]
    tones = (family for family in families if family.domain == "velocity")
    sources = [f.order for f in tones if f.fault in ("unbalance", "blade-pass", "belt")]
    families = [_with_own_row(family, rotors) for family in families]
    return [kept for family in families if (kept := _without_shared(family, sources)).harmonics]


def worn_races(families: Sequence[Family]) -> list[Family]:
    """The races among them as tones in the velocity, where late damage shows."""
    races = (f for f in families if f.fault in ("outer-race", "inner-race"))
    known = filter(is_exact, races)
    return [replace(race, domain="velocity", harmonics=(1, 2, 3), sideband=0) for race in known]


def is_exact(family: Family) -> bool:
    """The range of an estimate or a search is so wide that some other row would often fit it."""
    return family.tolerance <= 3 * BEARING_SLIP


def _of_rotor(rotor: Rotor, speed_tolerance: float) -> Iterator[Family]:
    name, shaft = rotor.name, rotor.shaft
    unknown = [each for each in shaft.bearings if not _is_known(each)]
    all_known = bool(shaft.bearings) and not unknown
    tolerance = rotor.tolerance + speed_tolerance
    row, search, *rotor_tones = standard_families(name, rotor.order, tolerance, all_known)
    order = row.order  # as the core holds it, so that equal orders compare equal
    if not rotor.gears:
        yield row
    else:
        gears = gears_component(name, [gear.teeth for gear in rotor.gears])
        yield replace(row, fault="gear-tooth", component=gears)

    for bearing in dict.fromkeys(shaft.bearings):
        orders = astuple(bearing.orders) if bearing.orders else ()
        component = rotor.component_of(bearing)
        tolerance = bearing_tolerance(bearing.tolerance, rotor.tolerance, speed_tolerance)
        # Most of an estimate's doubt is the count of elements, on which a cage does not depend.
        cage = bearing_tolerance(SIZE_SPREAD + BEARING_SLIP, rotor.tolerance, speed_tolerance)
        for part in bearing_families(component, orders, order, tolerance):
            narrower = bearing.estimated and part.fault == "cage"
            yield replace(part, tolerance=cage) if narrower else part
    suspect = rotor.component_of(unknown[0] if len(unknown) == 1 else Bearing())
    yield search if all_known else replace(search, component=suspect)

    yield from rotor_tones
    tones = replace(row, domain="velocity", harmonics=(1, 2, 3))
    if shaft.blades:
        blades = f"{name} blades ({shaft.blades})"
        yield replace(tones, fault="blade-pass", component=blades, order=shaft.blades * order)
    for gear in rotor.gears:
        mesh = replace(tones, fault="gear-wear", component=gear.component, order=gear.mesh_order)
        yield replace(mesh, sideband=order)
    if belt := rotor.belt:
        tolerance = speed_tolerance + BELT_SLIP
        knocks = replace(shaft_family(belt.component, belt.order, tolerance), fault="belt")
        yield knocks
        # A defect that strikes both pulleys alike has no odd harmonics.
        yield replace(shaft_family(belt.component, 2 * belt.order, tolerance), fault="belt")
        yield replace(knocks, domain="velocity", harmonics=(1, 2, 3, 4))


def _is_known(bearing: Bearing) -> bool:
    return bool(
        bearing.orders and not bearing.estimated and races_are_known(astuple(bearing.orders))
    )


def _with_own_row(family: Family, rotors: Sequence[Rotor]) -> Family:
    """Where teeth share a factor, a wheel's row leaves to the pinion the harmonics of both."""
    if family.fault != "gear-tooth":
        return family
    faster = (r.order for r in rotors if r.gears and r.order > (1 + SAME_LINE) * family.order)
    theirs = [k * order for order in faster for k in family.harmonics]
    tried = range(1, 2 * len(family.harmonics) + 1)
    own = [k for k in tried if not _is_among(k * family.order, theirs, SAME_ORDER)]
    return replace(family, harmonics=tuple(own[: len(family.harmonics)]))


def _without_shared(family: Family, sources: Sequence[float]) -> Family:
    """A harmonic that is another part's first line is that part's: the simpler explanation."""
    if family.fault not in ("misalignment", "looseness", "belt") or family.domain != "velocity":
        return family
    sources = [order for order in sources if order != family.order or family.fault != "belt"]
    reach = SAME_LINE + family.tolerance
    own = (k for k in family.harmonics if not _is_among(k * family.order, sources, reach))
    return replace(family, harmonics=tuple(own))


def _is_among(order: float, others: Sequence[float], reach: float) -> bool:
    return any(abs(order / other - 1) < reach for other in others)
