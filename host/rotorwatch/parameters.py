"""Checks of the numbers that callers pass to functions and estimators."""

import math
from numbers import Integral, Real

from rotorwatch.errors import InputError


def require_whole(name: str, value: object, lowest: int, highest: float = math.inf) -> None:
    """Refuse anything but a whole number from `lowest` to `highest`."""
    if not (isinstance(value, Integral) and lowest <= int(value) <= highest):
        end = "up" if highest == math.inf else f"to {highest:,}"
        raise InputError(f"{name} must be a whole number from {lowest} {end}, not {value}")


def require_share(name: str, value: object) -> None:
    """Refuse anything but a number from 0 up to, and without, 1."""
    if not (isinstance(value, Real) and 0 <= float(value) < 1):
        raise InputError(f"{name} must be a number from 0 to under 1, not {value!r}")


def require_positive(name: str, value: object, *, or_zero: bool = False) -> None:
    """Refuse anything but a finite number above 0."""
    if not (isinstance(value, Real) and (0 < float(value) < math.inf or (or_zero and value == 0))):
        raise InputError(f"{name} must be a positive number{' or 0' * or_zero}, not {value!r}")
