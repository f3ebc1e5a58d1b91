"""A train's forcing frequencies: the rows of lines that its parts can put in a spectrum."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rotorwatch.bindings.families import BEARING_PARTS, Family, is_search
from rotorwatch.physics.families import SYNCHRONOUS_TOLERANCE
from rotorwatch.physics.train import ONLY_SHAFT, Rotor

#: A motor's rotor bars and slots put lines at up to about this harmonic of its shaft.
SHAFT_HARMONICS = 60
#: What analysts mark of a mesh, of blades and of a belt.
FEW_HARMONICS = 4
#: Impacts ring a housing at a few kilohertz, which a damaged race reaches by this harmonic.
IMPACT_HARMONICS = 40
#: Sidebands to each side of a harmonic.
SIDEBANDS = 3


class Sign(NamedTuple):
    """A family's lines as they were found."""

    fault: str
    hz: float
    clear: bool


@dataclass(frozen=True)
class Forcing:
    """One rate, with its harmonics and their sidebands.

    Attributes:
        source: "shaft", "mesh", "blade-pass", "belt", a bearing's fault or "unexplained-impacts".
        tolerance: How far, as a share, the true rate may lie from `hz`.
        sidebands_hz: Each spacing, by the name of what turns at that rate.
        found: Whether there are clear impacts at this rate.
    """

    source: str
    component: str
    hz: float
    tolerance: float
    harmonics: int
    sidebands_hz: tuple[tuple[str, float], ...] = ()
    found: bool = False

    @property
    def name(self) -> str:
        """Such as "motor", "fan blade pass" or "motor bearing 6205 inner race"."""
        if self.source in ("shaft", "bearing"):
            return part_name(self.component)
        return part_name(f"{self.component} {self.source.replace('-', ' ')}")


def part_name(component: str) -> str:
    """Without the word "shaft", where that is all the name that a machine's only shaft has."""
    return component.removeprefix(f"{ONLY_SHAFT} ")


def forcings_of(
    rotors: Sequence[Rotor],
    shaft_hz: float,
    families: Sequence[Family],
    signs: Mapping[Family, Sign],
) -> tuple[Forcing, ...]:
    """Those of the shafts, then of the bearings. With no speed, only impacts that were found.

    Args:
        rotors: The train.
        shaft_hz: The first shaft's speed, or 0.
        families: The train's.
        signs: Of the families whose evidence is weak or clear.
    """
    turning = (each for rotor in rotors if shaft_hz for each in _of_rotor(rotor, rotors, shaft_hz))
    return (*turning, *_of_impacts(families, signs, shaft_hz))


def _of_rotor(rotor: Rotor, rotors: Sequence[Rotor], shaft_hz: float) -> Iterator[Forcing]:
    hz, name = rotor.order * shaft_hz, rotor.name
    tolerance = rotor.tolerance + SYNCHRONOUS_TOLERANCE
    yield Forcing("shaft", name, hz, rotor.tolerance, SHAFT_HARMONICS)
    if blades := rotor.shaft.blades:
        yield Forcing("blade-pass", name, blades * hz, tolerance, FEW_HARMONICS, ((name, hz),))
    if belt := rotor.belt:
        yield Forcing("belt", name, belt.order * shaft_hz, tolerance, FEW_HARMONICS)
    for gear in rotor.gears:
        mates = [
            (other, mate)
            for other in rotors
            for mate in other.gears
            if abs(mate.mesh_order / gear.mesh_order - 1) < 1e-6
        ]
        if mates[0][1] == gear:
            teeth = ":".join(str(mate.teeth) for _, mate in mates)
            spacings = tuple((other.name, other.order * shaft_hz) for other, _ in mates)
            mesh_hz = gear.mesh_order * shaft_hz
            yield Forcing(
                "mesh", f"{name} gear ({teeth})", mesh_hz, tolerance, FEW_HARMONICS, spacings
            )


def _of_impacts(
    families: Sequence[Family], signs: Mapping[Family, Sign], shaft_hz: float
) -> Iterator[Forcing]:
    """Each part of a described bearing, and what a search for other impacts found."""
    for family in families:
        sign = signs.get(family)
        search = family.domain == "envelope" and is_search(family)
        described = shaft_hz and family.fault in BEARING_PARTS and family.domain == "envelope"
        if not (sign if search else described):
            continue
        fault, hz, clear = sign or Sign(family.fault, family.order * shaft_hz, False)
        carrier = "cage" if fault == "ball" else "shaft"
        modulated = family.sideband and fault != "outer-race"
        yield Forcing(
            fault,
            family.component,
            hz,
            SYNCHRONOUS_TOLERANCE if sign else family.tolerance,
            IMPACT_HARMONICS if clear else max(family.harmonics),
            ((carrier, family.sideband * shaft_hz),) if modulated else (),
            clear,
        )
