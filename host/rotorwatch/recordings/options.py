"""What the user says about a file, beyond what the file says itself."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rotorwatch.errors import InputError
from rotorwatch.recordings.units import canonical_unit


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
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise InputError(f"the rate must be a positive number of hertz, not {self.rate_hz}")
        if self.scale == 0 or not math.isfinite(self.scale):
            raise InputError(f"the scale must be a finite number other than 0, not {self.scale}")
        object.__setattr__(self, "unit", canonical_unit(self.unit))
