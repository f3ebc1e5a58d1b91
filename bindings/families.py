"""The lines that one fault of one component would show: the core's family.h."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rotorwatch.bindings.native import c_words, ffi, lib
from rotorwatch.errors import InputError

#: In the order of the core's `rw_fault`.
FAULTS = tuple(c_words("RW_FAULT_").values())
#: The faults of a bearing whose geometry is known.
BEARING_PARTS = FAULTS[: lib.RW_BEARING_PARTS]
#: The cage of any radial bearing turns at between these shares of its shaft's speed.
ANY_CAGE = (lib.RW_SLOWEST_CAGE_PER_CENT / 100, lib.RW_FASTEST_CAGE_PER_CENT / 100)
DOMAINS = tuple(c_words("RW_DOMAIN_").values())


@dataclass(frozen=True)
class Family:
    """Orders are multiples of the first shaft's speed. `rw_family` explains the fields."""

    fault: str
    component: str
    order: float
    shaft_order: float
    harmonics: tuple[int, ...]
    tolerance: float
    sideband: float = 0.0
    domain: str = "envelope"


def _family(raw: Any, component: str) -> Family:
    harmonics = tuple(k + 1 for k in range(raw.harmonics.bit_length()) if raw.harmonics >> k & 1)
    return Family(
        FAULTS[raw.fault],
        component,
        raw.order,
        raw.shaft_order,
        harmonics,
        raw.tolerance,
        raw.sideband,
        DOMAINS[raw.domain],
    )


def shaft_family(component: str, order: float, tolerance: float) -> Family:
    """The row that one impact in each turn of a shaft or a belt gives."""
    return _family(lib.rw_family_of_shaft(order, tolerance), component)


def standard_families(
    component: str, order: float, tolerance: float, bearings_are_known: bool
) -> list[Family]:
    """What every shaft has: its row, a search for bearings' lines, and its rotor's tones."""
    found = ffi.new("rw_family[]", lib.RW_SHAFT_FAMILIES)
    lib.rw_families_of_shaft(order, tolerance, bearings_are_known, found)
    return [_family(raw, component) for raw in found]


def search_between(family: Family, low: float, high: float) -> Family:
    """The family with its fundamental anywhere between two orders, the second thrice the first."""
    search = lib.rw_family_between({}, low, high)
    return replace(family, order=search.order, tolerance=search.tolerance)


def bearing_may_strike(order: float) -> bool:
    """Whether a race, a ball or the cage of some bearing has that order of its shaft."""
    return bool(lib.rw_bearing_may_strike(order, False))


def is_search(family: Family) -> bool:
    """Whether its lines may lie anywhere in a wide range, and are due nowhere."""
    return family.fault in ("bearing", "unexplained-impacts", "unexplained-vibration") and (
        family.order != family.shaft_order
    )


def slips(family: Family) -> bool:
    """Whether it is of impacts that keep no step with a shaft, as a tooth's or a belt's do."""
    return bool(lib.rw_family_slips(c_families([family])))


def races_are_known(orders: Sequence[float]) -> bool:
    """Whether a bearing with these four orders leaves nothing for a search to find."""
    return bool(lib.rw_races_are_known(list(orders)))


def bearing_tolerance(own: float, shaft: float, speed: float) -> float:
    """For a bearing's families: from its own, its shaft's and that of the first shaft's speed."""
    return float(lib.rw_bearing_tolerance(own, shaft, speed))


def bearing_families(
    component: str, orders: Sequence[float], shaft_order: float, tolerance: float
) -> list[Family]:
    """A family for each of BPFO, BPFI, BSF and FTF that is not 0."""
    return [
        _family(lib.rw_family_of_bearing(list(orders), part, shaft_order, tolerance), component)
        for part, order in enumerate(orders)
        if order
    ]


def components_of(families: Sequence[Family]) -> list[str]:
    """The components' names, by the numbers that `c_families` gives them."""
    return list(dict.fromkeys(family.component for family in families))


def c_families(families: Sequence[Family]) -> Any:
    """An array of valid `rw_family`."""
    components = components_of(families)
    array = ffi.new("rw_family[]", len(families))
    for index, family in enumerate(families):
        array[index] = {
            "order": family.order,
            "shaft_order": family.shaft_order,
            "sideband": family.sideband,
            "tolerance": family.tolerance,
            "harmonics": sum(1 << (k - 1) for k in family.harmonics),
            "fault": FAULTS.index(family.fault),
            "domain": DOMAINS.index(family.domain),
            "component": components.index(family.component),
        }
        if not lib.rw_family_is_valid(array + index):
            raise InputError(
                f"the {family.fault} line of the {family.component}, at {family.order:g} times "
                "the first shaft's speed, is out of range"
            )
    return array


def top_order(families: Sequence[Family]) -> float:
    """How far an envelope spectrum should reach for these families; 0 if none shows there."""
    return float(lib.rw_evidence_top_order(c_families(families), len(families)))
