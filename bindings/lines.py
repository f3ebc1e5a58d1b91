"""Where a spectral line lies, and whether it is hum: the core's peak.h, slip.h and mains.h."""

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.bindings.native import Floats, floats, lib, pointer

BEARING_SLIP: float = lib.RW_BEARING_SLIP_PERCENT / 100
MOTOR_SLIP: float = lib.RW_MOTOR_SLIP_PERCENT / 100
SYNCHRONOUS_PER_MILLE: int = lib.RW_SYNCHRONOUS_PER_MILLE


def peak_offset(left: float, top: float, right: float) -> float:
    """How many bins a peak lies from its highest one, given the three powers."""
    return float(lib.rw_peak_offset(left, top, right))


def peak_offsets(powers: ArrayLike) -> Floats:
    """The same for each row of three powers."""
    rows = floats(powers, 2).reshape(-1, 3)
    offsets = np.empty(len(rows), np.float32)
    lib.rw_batch_peak_offsets(pointer(rows), len(rows), pointer(offsets))
    return offsets


def is_mains(hz: float, resolution_hz: float = 0.0) -> bool:
    """Whether a line is mains hum. With no resolution, `hz` is taken as exact."""
    return bool(lib.rw_mains_harmonic(hz, resolution_hz))


def mains_pulses(hz: float) -> bool:
    """Whether a rectifier or a DC drive may fire at that rate."""
    return bool(lib.RW_MAINS_PULSES >> lib.rw_mains_harmonic(hz, 0) & 1)
