"""Whether one indicator grows steadily in dB, how fast, and when it may reach its danger limit.

The range is calibrated on real failures, since a textbook interval is far too narrow for them.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotorwatch.errors import InputError

#: A stretch is cut into this many parts, whose medians must all rise. Noise does so once in 120.
PARTS = 5
#: Each stretch that is tried is this share of the one before.
_SHRINK = 0.8
#: The slope from each part to the next is within this factor of the mean slope. With 5, flat
#: stretches get in, and a simulated rise's doubling time comes out 11% too long.
_EVEN = 2.0
#: However far apart two parts lie, this share of the whole rise between them is a step.
_STEP_SHARE = 0.5
#: Loads and restarts move a level by about this much, so a smaller rise is no trend.
_LEAST_RISE_DB = 3.0
#: The rise must also exceed that by this many standard errors of a part.
_STANDARD_ERRORS = 4.0
#: Growth passes this percentile of all before it by half that rise, as a load's cycle does not.
_EARLIER_PERCENTILE = 95
#: A line is carried on for at most this many times the rise that it rests on.
_FURTHEST = 3.0
#: The median of this many last values is the present level, which one transient does not move.
_PRESENT = 3
#: Over six runs to failure, `Growth.error` lay within this factor of 1 in 80% of the forecasts, as
#: `python -m tools.accuracy forecast` prints. So few runs cannot also tell which way it leans.
RANGE_FACTOR = 4.1
_DOUBLE_DB = 20 * math.log10(2)
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class Growth:
    """A steady rise. Times are running time, in the unit of the history's.

    Attributes:
        first: The place in the history from which it rises.
        span: The time from there to the last value.
        doubling: The time in which the amplitude doubles.
        likely: The time until the line meets the danger limit. None if it has none, or lies too far
            below it to say.
    """

    first: int
    span: float
    doubling: float
    likely: float | None

    def left(self, factor: float = RANGE_FACTOR) -> tuple[float, ...] | None:
        """The earliest, the likely and the latest time until danger: meant as an 80% range."""
        if self.likely is None:
            return None
        early, late = (k * (self.likely + self._part) - self._part for k in (1 / factor, factor))
        return max(early, 0.0), self.likely, late

    def error(self, true_time: float) -> float:
        """The factor by which the forecast was off."""
        return (true_time + self._part) / ((self.likely or 0.0) + self._part)

    @property
    def _part(self) -> float:
        """Errors are counted from the last part's start, so a range stays open near the limit."""
        return self.span / PARTS


def running_time(times: ArrayLike, stopped: ArrayLike) -> NDArray[np.float64]:
    """A clock that stands still from each stopped snapshot to the next snapshot."""
    steps = np.diff(np.asarray(times, np.float64)) * ~np.asarray(stopped, bool)[:-1]
    return np.concatenate([[0.0], np.cumsum(steps)])


def growth_of(
    db: ArrayLike, danger_db: ArrayLike | None = None, times: ArrayLike | None = None
) -> Growth | None:
    """The longest steady rise that lasts until now, if there is one.

    Args:
        db: An indicator since the last repair, oldest first. NaN is a snapshot without it.
        danger_db: Its limit, or one for each value where that follows the speed.
        times: Of the values, in any unit; see `running_time`. By default they are counted.
    """
    values = np.asarray(db, np.float64)
    clock = np.arange(values.size) if times is None else np.asarray(times, np.float64)
    if values.ndim != 1 or clock.shape != values.shape or not (np.diff(clock) >= 0).all():
        raise InputError("a history needs one time for each value, from the oldest to the newest")
    if danger_db is not None:
        values = values - np.asarray(danger_db, np.float64)
    known = np.flatnonzero(np.isfinite(values))
    values, clock = values[known], clock[known]
    if len(values) < PARTS or np.ptp(values) < _LEAST_RISE_DB:
        return None
    present, steps = float(np.median(values[-_PRESENT:])), np.diff(values)
    scatter = _MAD_TO_DEVIATION * np.median(np.abs(steps - np.median(steps))) / math.sqrt(2)
    count = len(values)
    while count >= PARTS:
        first = len(values) - count
        line = _steady_line(values[first:], clock[first:] - clock[-1], scatter)
        if line and _is_new(present, values[:first]):
            slope, end = line
            span = float(clock[-1] - clock[first])
            if present < end - slope * span / 2:  # it has fallen back
                return None
            # After a jump the line lags, and must not promise more time than is left.
            gap = max(-max(end, present), 0.0)
            near = danger_db is not None and gap <= _FURTHEST * slope * span
            return Growth(
                int(known[first]), span, _DOUBLE_DB / slope, gap / slope if near else None
            )
        count = int(count * _SHRINK)
    return None


def _is_new(present: float, earlier: NDArray[np.float64]) -> bool:
    top = np.percentile(earlier, _EARLIER_PERCENTILE) if len(earlier) else -math.inf
    return bool(present > top + _LEAST_RISE_DB / 2)


def _steady_line(
    values: NDArray[np.float64], times: NDArray[np.float64], scatter: float
) -> tuple[float, float] | None:
    """The slope and the value at time 0 of a line through the parts' medians, if they are even."""
    size = len(values) // PARTS
    parts = (np.arange(PARTS) * (len(values) - size) // (PARTS - 1))[:, None] + np.arange(size)
    levels = np.median(values[parts], axis=1)
    rise = levels[-1] - levels[0]
    if rise < _LEAST_RISE_DB + _STANDARD_ERRORS * scatter / math.sqrt(size):
        return None
    middles = np.median(times[parts], axis=1)
    rises, even = np.diff(levels), np.diff(middles) * rise / (np.ptp(middles) or math.inf)
    if not ((rises > even / _EVEN) & (rises < _EVEN * even) & (rises < _STEP_SHARE * rise)).all():
        return None
    slope, end = np.polyfit(middles, levels, 1)
    return float(slope), float(end)
