"""The orders at which a train's lines show its speed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rotorwatch.analysis.speed.track import Doubles
from rotorwatch.physics.spectrum import Floats
from rotorwatch.physics.train import Rotor

SIGNAL, ENVELOPE = 0, 1
#: A shaft's harmonics that are sought, and a mesh's or a blade pass's. A slow shaft's high ones
#: often stand out more than its first.
SHAFT_HARMONICS, MESH_HARMONICS = 20, 3
#: A shaft's lines say this much less in the envelope.
ENVELOPE_WORTH = 0.5


@dataclass(frozen=True, eq=False)
class Teeth:
    """Orders at which one view or the other is expected to have a line, and how much each says."""

    view: NDArray[np.intp]
    harmonic: NDArray[np.intp]
    order: Doubles
    weight: Floats

    def where(self, kept: NDArray[np.bool_]) -> "Teeth":
        """Those that are kept."""
        return Teeth(self.view[kept], self.harmonic[kept], self.order[kept], self.weight[kept])


@lru_cache
def row_of(view: int, order: float, harmonics: tuple[int, ...]) -> Teeth:
    """Those harmonics of one order."""
    return _teeth([(view, k, order, 1) for k in harmonics])


@lru_cache
def teeth_of(*rotors: Rotor) -> Teeth:
    """The shafts' lines, each from its first order on."""
    return _teeth([tooth for rotor in rotors for tooth in _of_rotor(rotor)])


def _of_rotor(rotor: Rotor) -> Iterator[tuple[int, int, float, float]]:
    for k in range(1, SHAFT_HARMONICS + 1):
        yield SIGNAL, k, rotor.order, 1
        yield ENVELOPE, k, rotor.order, ENVELOPE_WORTH
    for count in filter(None, (rotor.shaft.blades, *(gear.teeth for gear in rotor.gears))):
        for k in range(1, MESH_HARMONICS + 1):
            yield SIGNAL, k, count * rotor.order, 1


def _teeth(teeth: Sequence[tuple[int, int, float, float]]) -> Teeth:
    """Higher harmonics say less, as more speeds fit them."""
    view, k, order, worth = np.array(teeth).T
    return Teeth(view.astype(int), k.astype(int), k * order, (worth * k**-0.5).astype(np.float32))
