"""Tell a file's signals from its clocks, counters and annotations."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.sheet import Column, is_placeholder
from rotorwatch.recordings.units import seconds_per_unit

_TIME_NAME = re.compile(
    r"(elapsed|relative|rel|sample|unix|epoch|utc|local|system)?[ _]?"
    r"(t|time|times|time[ _]?stamps?|date|date[ _]?time|zeit|temps|tiempo|tempo|时间|x_value)",
    re.IGNORECASE,
)
_COUNTER_NAME = re.compile(
    r"index|idx|row|#|no\.?|seq|sequence|counter|unnamed: 0|sample[ _]?(no\.?|number|index|#)|"
    r"year|month|day|hours?|minutes?|(milli|micro|[uμµ][ -]?)?seconds?",
    re.IGNORECASE,
)
_CLIMATE_NAME = re.compile(r"temperature|humidity", re.IGNORECASE)
_LABEL_NAME = re.compile(r"labels?|class|target|fault|condition|status|id|temp", re.IGNORECASE)
_SPEED_NAME = re.compile(r"(.*[ _.])?rpm", re.IGNORECASE)
_FREQUENCY_NAME = re.compile(r"f|freq|frequency", re.IGNORECASE)
# A signal turns within this many samples, even one oversampled a hundred times.
_TURNING_ROWS = 256
# The first column is where clocks are kept, so less evidence will do there.
_TURNING_ROWS_FIRST_COLUMN = 24
# A clock steps back only where it rolls over or restarts.
_RISES_PER_FALL = 20
_MOST_LABELS = 32
# Seconds since 1970 are beyond this, and no sensor's reading is.
_EPOCH_SIZED = 1e9

CLOCK = "is a time or a counter"
EMPTY = "is empty"
MOSTLY_EMPTY = "is mostly empty"


@dataclass(frozen=True)
class Clock:
    """The columns that tell the time: their sum with `weights` is one reading per row.

    Attributes:
        unit_s: the reading's unit, or None if the file does not state it.
        may_be_seconds: it has no stated unit, but is a time rather than a count.
    """

    columns: tuple[Column, ...]
    weights: tuple[float, ...]
    unit_s: float | None
    may_be_seconds: bool = False

    def __str__(self) -> str:
        first, last = self.columns[0], self.columns[-1]
        return str(first) if first is last else f"columns {first.number} to {last.number}"

    def ticks(self, values: dict[int, NDArray[Any]]) -> NDArray[np.float64]:
        """Return a block's readings, given its values by column number."""
        parts = [values[column.number] for column in self.columns]
        if len(parts) == 1:
            return np.asarray(parts[0], dtype=np.float64)
        return np.asarray(np.dot(self.weights, parts), dtype=np.float64)


@dataclass(frozen=True)
class Roles:
    """Each column of a file in its role; `others` gives the reason why one is no signal."""

    signals: tuple[Column, ...]
    clocks: tuple[Clock, ...]
    others: dict[Column, str]
    rpm: float | None


def assign_roles(columns: Sequence[Column]) -> Roles:
    """Sort columns by their names, their units and the way their values move."""
    clocks = _split_clock(columns)
    others = {column: CLOCK for clock in clocks for column in clock.columns}
    signals = []
    rpm = None
    for column in columns[len(others) :]:
        name, values = column.name, column.values
        if column.waveform:
            signals.append(column)
        elif (share := _empty_share(values)) > 0.5:
            others[column] = EMPTY if share == 1 else MOSTLY_EMPTY
        elif column.unit == "rpm" or _SPEED_NAME.fullmatch(name):
            others[column] = "is the shaft speed"
            rpm = float(np.nanmedian(values))
        elif _is_annotation(column):
            others[column] = "is an annotation"
        elif clock := _single_clock(column):
            others[column] = CLOCK
            clocks.append(clock)
        else:
            signals.append(column)
    clocks.sort(key=lambda clock: (clock.unit_s is None, not clock.may_be_seconds))
    return Roles(tuple(signals), tuple(clocks), others, rpm)


def _empty_share(values: NDArray[Any]) -> float:
    if len(values) == 0:
        return 1.0
    if not any(map(math.isnan, values[:: len(values) // 7 + 1].tolist())):
        return 0.0  # a glance spares most columns the full count
    return float(np.mean(np.isnan(values)))


def _is_annotation(column: Column) -> bool:
    if column.unit in ("°C", "°F") or _CLIMATE_NAME.fullmatch(column.name):
        return True
    # These are also names that people give to a waveform, which has many more levels.
    if _LABEL_NAME.fullmatch(column.name):
        return len(np.unique(column.values[:_TURNING_ROWS])) <= _MOST_LABELS
    return False


def _single_clock(column: Column) -> Clock | None:
    unit_s = seconds_per_unit(column.unit)
    is_time = unit_s is not None or _TIME_NAME.fullmatch(column.name) is not None
    if not (is_time or _COUNTER_NAME.fullmatch(column.name)):
        is_frequency = column.unit in ("Hz", "kHz") or _FREQUENCY_NAME.fullmatch(column.name)
        if (column.unit and not is_frequency) or not _counts_up(column):
            return None
        if is_frequency:
            raise InputError(
                f"{column} is a frequency axis: this is a spectrum, not a waveform; "
                "export the time signal"
            )
    fractional = bool(np.any(np.modf(column.values[:_TURNING_ROWS])[0]))
    unnamed = column.number == 1 or is_placeholder(column.name)
    return Clock((column,), (1.0,), unit_s, fractional and (is_time or unnamed))


def _counts_up(column: Column) -> bool:
    head = column.values[:_TURNING_ROWS]
    if np.count_nonzero(head[1:] < head[:-1]) * _RISES_PER_FALL > _TURNING_ROWS:
        return False  # nearly every signal leaves here, without a pass over all of it
    steps = np.diff(np.asarray(column.values, dtype=np.float64))
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    first = column.number == 1
    if len(steps) < (_TURNING_ROWS_FIRST_COLUMN if first else _TURNING_ROWS):
        return bool(rises == len(steps) > 1 and np.ptp(steps) < 0.01 * steps[0])
    # A dead sensor that flickers once also never falls, and has to stay a signal.
    return bool(
        rises > (0 if first and column.values[0] > _EPOCH_SIZED else 2) + falls * _RISES_PER_FALL
    )


def _split_clock(columns: Sequence[Column]) -> list[Clock]:
    """Recognise hours, minutes, seconds and a fraction in the four leading columns."""
    if len(columns) < 5 or any(c.waveform or len(c.values) < 3 for c in columns[:4]):
        return []
    if any(len(c.values) != len(columns[0].values) for c in columns[1:4]):
        return []
    for column, top in zip(columns, (23, 59, 60), strict=False):
        named = not is_placeholder(column.name) and len(column.name) > 3
        if named and not _COUNTER_NAME.fullmatch(column.name):
            return []
        if not all(0 <= value <= top and value % 1 == 0 for value in column.values[:3].tolist()):
            return []
    fraction = columns[3].values
    if np.count_nonzero(fraction[1:] < fraction[:-1]) * _RISES_PER_FALL > len(fraction):
        return []
    largest = np.fmax.reduce(fraction)
    if not largest > fraction[0] and not largest > fraction[-1]:
        return []
    # Only microseconds run past 1000 within a second; below that the unit is open.
    weights = (3600e6, 60e6, 1e6, 1.0) if largest > 1000 else (3600e3, 60e3, 1e3, 1.0)
    return [Clock(tuple(columns[:4]), weights, 1e-6 if 1000 < largest <= 1e6 else None)]
