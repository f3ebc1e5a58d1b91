"""A machine's train: its shafts, what they carry, and how each drives the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rotorwatch.bindings.lines import BEARING_SLIP
from rotorwatch.physics.bearings import BearingOrders

#: The name of the only shaft of a machine that is written the short way.
ONLY_SHAFT = "shaft"
#: A V-belt creeps by 1 to 2%, and rides on a diameter that differs from the pulley's own.
BELT_SLIP = 0.03


@dataclass(frozen=True)
class Bearing:
    """A rolling bearing.

    Attributes:
        name: What the user calls it, such as "6205" or "fan end". It may be empty.
        orders: In multiples of its own shaft's speed. None if the geometry is not known.
        part: The catalogue's part that `orders` came from.
        tolerance: How far, as a share, its lines may lie from `orders`.
        estimated: Whether `orders` rest on its outer dimensions alone.
    """

    name: str = ""
    orders: BearingOrders | None = None
    part: str | None = None
    tolerance: float = BEARING_SLIP
    estimated: bool = False


@dataclass(frozen=True)
class Shaft:
    """A shaft. Each but the first is `driven_by` an earlier one: by `gear`, `pulleys` or `ratio`.

    Attributes:
        blades: The blades or vanes that it carries.
        teeth: Those of a gear whose mate is not described.
        gear: The teeth of the driving gear, and of the driven one on this shaft.
        pulleys: The diameters of the driving pulley, and of the driven one on this shaft.
        belt_length: In the unit of `pulleys`.
        ratio: This shaft's speed over that of the shaft that drives it.
    """

    name: str
    bearings: tuple[Bearing, ...] = ()
    blades: int | None = None
    teeth: int | None = None
    driven_by: str | None = None
    gear: tuple[int, int] | None = None
    pulleys: tuple[float, float] | None = None
    belt_length: float | None = None
    ratio: float | None = None


@dataclass(frozen=True)
class Gear:
    """A gear on a shaft. Its mate, if that is described, has the same `mesh_order`."""

    shaft: str
    teeth: int
    mesh_order: float

    @property
    def component(self) -> str:
        """Its name in a finding."""
        return gears_component(self.shaft, [self.teeth])


@dataclass(frozen=True)
class Belt:
    """A belt whose length is known. `order` counts its own circuits."""

    driver: str
    driven: str
    order: float

    @property
    def component(self) -> str:
        """Its name in a finding."""
        return f"{self.driven} belt (from {self.driver})"


@dataclass(frozen=True)
class Rotor:
    """A shaft as it turns. Orders are multiples of the first shaft's speed.

    Attributes:
        tolerance: How far, as a share, belts on the way may move `order`.
    """

    shaft: Shaft
    order: float
    tolerance: float
    gears: tuple[Gear, ...]
    belt: Belt | None

    @property
    def name(self) -> str:
        """The shaft's."""
        return self.shaft.name

    def component_of(self, bearing: Bearing) -> str:
        """The name of one of its bearings in a finding."""
        return f"{self.name} bearing {bearing.name}".rstrip()


def gears_component(shaft: str, teeth: Sequence[int]) -> str:
    """The name in a finding of one of a shaft's gears, which have those numbers of teeth."""
    return f"{shaft} gear ({' or '.join(map(str, teeth))} teeth)"


def rotors_of(shafts: Sequence[Shaft], measured: dict[str, float] | None = None) -> list[Rotor]:
    """How each shaft turns. `measured` gives the true orders of shafts that a belt drives."""
    orders: dict[str | None, float] = {None: 1.0}
    tolerances: dict[str | None, float] = {None: 0.0}
    for shaft in shafts:
        sizes = shaft.gear or shaft.pulleys or (shaft.ratio or 1.0, 1.0)
        orders[shaft.name] = orders[shaft.driven_by] * sizes[0] / sizes[1]
        tolerances[shaft.name] = tolerances[shaft.driven_by] + BELT_SLIP * bool(shaft.pulleys)
        if measured and shaft.name in measured:
            orders[shaft.name], tolerances[shaft.name] = measured[shaft.name], 0.0
    return [
        Rotor(
            shaft,
            orders[shaft.name],
            tolerances[shaft.name],
            tuple(Gear(shaft.name, z, z * orders[shaft.name]) for z in _teeth_on(shaft, shafts)),
            _belt_to(shaft, orders[shaft.driven_by]),
        )
        for shaft in shafts
    ]


def _teeth_on(shaft: Shaft, shafts: Sequence[Shaft]) -> Iterator[int]:
    """Each count once, since an idler is both driven and driving."""
    driving = (each.gear[0] for each in shafts if each.gear and each.driven_by == shaft.name)
    counts = dict.fromkeys([shaft.gear and shaft.gear[1], *driving, shaft.teeth])
    return (teeth for teeth in counts if teeth)


def _belt_to(shaft: Shaft, driver_order: float) -> Belt | None:
    if not (shaft.pulleys and shaft.belt_length and shaft.driven_by):
        return None
    order = driver_order * math.pi * shaft.pulleys[0] / shaft.belt_length
    return Belt(shaft.driven_by, shaft.name, order)
