"""The unit of a clock column whose heading gives none, where its readings leave little doubt."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from rotorwatch.recordings.roles import Clock

# Seconds since 1970 from 2008 to 2039. Such a number gives its unit away by its size.
_EPOCH_S = (1.2e9, 2.2e9)
_EPOCH_UNITS = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
# The slowest that accelerometers are logged at. A slower result means a misjudged unit.
_LOWEST_RATE_HZ = 10.0
# In milliseconds these would be 90 kHz, which few instruments pass, and 260 kHz, which none does.
_LIKELY_SECONDS_HZ, _SURELY_SECONDS_HZ = 90.0, 260.0
# Over these rows an even clock spans at most two decades, and rounding leaves two steps in each.
_JITTER_ROWS, _ROUNDED_STEPS = slice(128, 512), 4
# Spreadsheets and MATLAB count days, which have been past this number since 1970.
_FIRST_SERIAL_DAY = 25_569
_DAY_S = 86_400


@dataclass(frozen=True)
class ClockUnit:
    """A unit and its size. `doubtful` says that milliseconds would make sense too."""

    name: str
    seconds: float
    doubtful: bool = False


def infer_unit(clock: Clock, first_tick: float, samples_per_tick: float) -> ClockUnit | None:
    """Return the unit of a clock, or None if the user has to give the rate."""
    if unit := _epoch_unit(first_tick):
        return unit if samples_per_tick / unit.seconds >= _LOWEST_RATE_HZ else None
    may_be_days = first_tick > _FIRST_SERIAL_DAY and samples_per_tick > 0.99 * _DAY_S
    if may_be_days or not clock.may_be_seconds:
        return None
    if samples_per_tick >= _SURELY_SECONDS_HZ:
        return ClockUnit("seconds", 1.0)
    if samples_per_tick >= _LIKELY_SECONDS_HZ:
        return ClockUnit("seconds", 1.0, doubtful=not _jitters(clock, samples_per_tick))
    return None


def epoch_time(tick: float) -> datetime | None:
    """The local time of a clock's reading, if that is counted from 1970."""
    unit = _epoch_unit(tick)
    return datetime.fromtimestamp(tick * unit.seconds).astimezone() if unit else None


def _epoch_unit(tick: float) -> ClockUnit | None:
    for name, seconds in _EPOCH_UNITS.items():
        if _EPOCH_S[0] < tick * seconds < _EPOCH_S[1]:
            return ClockUnit(f"{name} since 1970", seconds)
    return None


def _jitters(clock: Clock, samples_per_tick: float) -> bool:
    """Whether a program stamped each sample as it came, which none does at 90 kHz."""
    with np.errstate(invalid="ignore"):
        steps = np.abs(np.diff(clock.columns[0].values[_JITTER_ROWS])) * samples_per_tick
    return len(np.unique(steps[(steps > 0.25) & (steps < 1.75)].round(2))) > _ROUNDED_STEPS
