"""Velocity RMS and its zone: the core's velocity.h."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from rotorwatch.bindings.native import c_enum, check, ffi, floats, lib, pointer

MIN_RATE_HZ: int = lib.RW_VELOCITY_MIN_RATE_HZ
_Zone = c_enum("RW_ZONE_")


def velocity_low_hz(shaft_hz: float) -> float:
    """Where the band starts at this speed, which is 0 if unknown."""
    return float(lib.rw_velocity_low_hz(shaft_hz))


def velocity_rms_mm_s(
    stretches: Iterable[ArrayLike], rate_hz: float, g_per_unit: float = 1.0, shaft_hz: float = 0.0
) -> float | None:
    """The RMS over the gap-free stretches of one channel; None if they are too short."""
    velocity = ffi.new("rw_velocity *")
    check(lib.rw_velocity_start(velocity, rate_hz, g_per_unit, shaft_hz), "velocity")
    for stretch in stretches:
        samples = floats(stretch, 1)
        lib.rw_velocity_push(velocity, pointer(samples), len(samples), 1)
        lib.rw_velocity_gap(velocity)
    mm_s = ffi.new("float *")
    status = lib.rw_velocity_rms(velocity, mm_s)
    if status == lib.RW_ERR_STATE:
        return None
    check(status, "velocity")
    return float(mm_s[0])


def velocity_zone(machine: Mapping[str, Any], mm_s: float) -> str | None:
    """The letter A to D, or None if these fields of an `rw_machine` hold no limits."""
    zone = _Zone(lib.rw_velocity_zone(ffi.new("rw_machine *", dict(machine)), mm_s))
    return None if zone is _Zone.NONE else str(zone.name)
