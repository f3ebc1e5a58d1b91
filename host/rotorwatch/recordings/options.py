"""What the user says about a file, beyond what the file says itself."""

from __future__ import annotations

from dataclasses import dataclass

from rotorwatch.errors import InputError
from rotorwatch.recordings.units import canonical_unit

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 1e-6, 1e7  # from a weekly reading to acoustic emission
LARGEST_SCALE = 1e12  # beyond what 32-bit counts need, and squares still fit in float32


@dataclass(frozen=True)
class ReadOptions:
    """The reading options of every command.

    Attributes:
        unit: the unit of the samples after `scale` is applied.
        channels: each a name, a unique part of one, or a 1-based column number.
        force: let `rate_hz`, `unit` and `channels` overrule the file.
    """

    rate_hz: float | None = None
    unit: str | None = None
    scale: float = 1.0
    channels: tuple[str, ...] = ()
    force: bool = False

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not LOWEST_RATE_HZ <= self.rate_hz <= HIGHEST_RATE_HZ:
            raise InputError(
                f"the rate must be a positive number of hertz, from {LOWEST_RATE_HZ:g} to "
                f"{HIGHEST_RATE_HZ:,.0f}, not {self.rate_hz:g}"
            )
        if not 1 / LARGEST_SCALE <= abs(self.scale) <= LARGEST_SCALE:
            raise InputError(
                f"the scale must be from {1 / LARGEST_SCALE:g} to {LARGEST_SCALE:g}, "
                f"with either sign, not {self.scale:g}"
            )
        object.__setattr__(self, "unit", canonical_unit(self.unit))
