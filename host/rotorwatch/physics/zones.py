"""Vibration severity zones, from A (as new) to D (damaging)."""

from dataclasses import dataclass

from rotorwatch.errors import InputError

HIGHEST_LIMIT_MM_S = 10_000  # a hundred times what wrecks any machine

ZONE_MEANINGS = {
    "A": "usual for a new machine",
    "B": "fit to run without restriction",
    "C": "fit to run for a limited time",
    "D": "severe enough to cause damage",
}


@dataclass(frozen=True)
class ZoneLimits:
    """The velocity RMS at each boundary between zones."""

    ab_mm_s: float
    bc_mm_s: float
    cd_mm_s: float

    def __post_init__(self) -> None:
        if not 0 < self.ab_mm_s < self.bc_mm_s < self.cd_mm_s <= HIGHEST_LIMIT_MM_S:
            raise InputError(
                f"zone limits must be above 0 and rise, to {HIGHEST_LIMIT_MM_S:,} mm/s at most, "
                "as in --zones 1.4,2.8,4.5"
            )


#: ISO 20816-3: medium is 15 to 300 kW and large is above; rigid or flexible is the support.
ISO_CLASSES = {
    "medium-rigid": ZoneLimits(1.4, 2.8, 4.5),
    "medium-flexible": ZoneLimits(2.3, 4.5, 7.1),
    "large-rigid": ZoneLimits(2.3, 4.5, 7.1),
    "large-flexible": ZoneLimits(3.5, 7.1, 11.0),
}
