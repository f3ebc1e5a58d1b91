"""The one test of how strongly spectra point to each family: the core's evidence.h."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.families import DOMAINS, Family, c_families
from rotorwatch.bindings.native import Floats, c_words, ffi, floats, lib

MIN_TURNS: int = lib.RW_EVIDENCE_MIN_TURNS
#: Lines are not chance from this score on.
CLEAR_SCORE: int = lib.RW_CLEAR_SCORE
#: Sidebands of this share of a family's strength are those of its shaft or its cage.
OWN_SIDEBANDS: float = lib.RW_OWN_SIDEBANDS_PER_CENT / 100
#: The `rank` of a family whose lines a rattling shaft drowns.
MASKED: int = lib.RW_RANK_MASKED
#: From the least to the most: "untested", "none", "weak", "clear".
GRADES = tuple(c_words("RW_GRADE_").values())
#: One `rw_evidence`.
EVIDENCE = np.dtype(
    [
        (name, "u1" if field.type.cname == "uint8_t" else "f4")
        for name, field in ffi.typeof("rw_evidence").fields
    ]
)


class Band(NamedTuple):
    """The part of the spectrum whose envelope is taken."""

    low_hz: float
    high_hz: float


@dataclass(frozen=True, eq=False)
class PowerSpectrum:
    """A spectrum in which lines are looked for. `rw_power_spectrum` explains the fields."""

    power: Floats
    bin_hz: float
    resolution_hz: float
    averages: float
    domain: str = "envelope"
    band: Band = Band(0.0, 0.0)  # noqa: RUF009
    tonal_share: float = 0.0
    whitened: bool = False
    quiet: bool = False
    beats_hz: tuple[float, ...] = ()


def weigh(
    spectra: Sequence[PowerSpectrum],
    families: Sequence[Family],
    shaft_hz: float,
    zone_limits_mm_s: Sequence[float] = (0.0, 0.0, 0.0),
) -> NDArray[np.void]:
    """What each spectrum shows of each family, as `EVIDENCE` of shape (spectra, families)."""
    powers = [floats(spectrum.power, 1) for spectrum in spectra]
    beats = [ffi.new("float[]", spectrum.beats_hz) for spectrum in spectra]
    work = ffi.new("float[]", sum(map(len, powers)))
    array = ffi.new("rw_power_spectrum[]", len(spectra))
    used = 0
    for index, (spectrum, power) in enumerate(zip(spectra, powers, strict=True)):
        array[index] = {
            "power": ffi.from_buffer("float[]", power),
            "work": work + used,
            "bins": len(power),
            "domain": DOMAINS.index(spectrum.domain),
            "bin_hz": spectrum.bin_hz,
            "resolution_hz": spectrum.resolution_hz,
            "averages": spectrum.averages,
            "width_hz": spectrum.band.high_hz - spectrum.band.low_hz,
            "tonal_share": spectrum.tonal_share,
            "whitened": spectrum.whitened,
            "quiet": spectrum.quiet,
            "beat_count": len(beats[index]),
            "beats_hz": beats[index],
        }
        used += len(power)
    held = c_families(families)
    train = ffi.new("rw_train *", (held, len(families), shaft_hz, list(zone_limits_mm_s)))
    found = np.zeros((len(spectra), len(families)), EVIDENCE)
    lib.rw_evidence_weigh(array, len(spectra), train, ffi.from_buffer("rw_evidence[]", found))
    return found
