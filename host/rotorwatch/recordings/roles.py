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
from rotorwatch.recordings.derived import find_derived
from rotorwatch.recordings.names import (
    LOWEST_BARE_RATE_HZ,
    RATING,
    Hint,
    is_accelerometer,
    meaning_of,
    of_other_sensors,
    triaxial,
)
from rotorwatch.recordings.sheet import Column, is_placeholder
from rotorwatch.recordings.transforms import transforms_among
from rotorwatch.recordings.units import g_per_unit, seconds_per_unit

# A signal turns within this many samples, even one oversampled a hundred times.
_TURNING_ROWS = 256
# The first column is where clocks are kept, so less evidence will do there.
_TURNING_ROWS_FIRST_COLUMN = 24
# A clock steps back only where it rolls over or restarts.
_RISES_PER_FALL = 20
_MOST_LABELS = 16
# A setting or a slow reading strays from its mean by less than this share of it.
_STEADY = 0.05
# A name this short may be meant otherwise: T is also the tangential axis, and MS the motor side.
_SHORT_NAME = 2
# A dead sensor may flicker between 0 and 1 in this share of its rows, and must stay a signal.
_FLICKER = 0.002
# Seconds since 1970 are beyond this, and no sensor's reading is.
_EPOCH_SIZED = 1e9

CLOCK = "is a time or a counter"
SPEED = "is the shaft speed"
DERIVED = "is a magnitude, a level or otherwise derived from other columns"
OTHER_SENSOR = "is named as another kind of sensor"
FLAG = "holds only 0 and 1"
_FREQUENCY = "is a frequency"
EMPTY = "is empty"
MOSTLY_EMPTY = "is mostly empty"
BLANK = (EMPTY, MOSTLY_EMPTY)


@dataclass(frozen=True)
class Clock:
    """The columns that tell the time: their sum with `weights` is one reading per row.

    Attributes:
        unit_s: the reading's unit, or None if the file does not state it.
        named_time: its name says that it is a time rather than a count.
        may_be_seconds: it has no stated unit, but has fractions and may be a time.
    """

    columns: tuple[Column, ...]
    weights: tuple[float, ...]
    unit_s: float | None
    named_time: bool = False
    may_be_seconds: bool = False

    def __str__(self) -> str:
        first, last = self.columns[0], self.columns[-1]
        return str(first) if first is last else f"columns {first.number} to {last.number}"

    def ticks(self, values: dict[int, NDArray[Any]]) -> NDArray[np.float64]:
        """Return a block's readings, given its values by column number."""
        parts = [values[column.number] for column in self.columns]
        if len(parts) == 1:
            ticks = np.asarray(parts[0], dtype=np.float64)
            return ticks if self.weights[0] > 0 else -ticks
        return np.asarray(np.dot(self.weights, parts), dtype=np.float64)


@dataclass(frozen=True)
class Roles:
    """Each column of a file in its role; `others` gives the reason why one is no signal."""

    signals: tuple[Column, ...]
    clocks: tuple[Clock, ...]
    others: dict[Column, str]
    rpm: float | None
    rate_hz: float | None


def assign_roles(columns: Sequence[Column]) -> Roles:
    """Sort columns by their names, their units and the way their values move."""
    clocks = _split_clock(columns)
    others = {column: CLOCK for clock in clocks for column in clock.columns}
    signals = []
    speeds: dict[str, float] = {}
    rate_hz = None
    for column in columns[len(others) :]:
        values, hint = column.values, meaning_of(column.name).hint
        if column.waveform:
            signals.append(column)
        elif column.unit is None and hint in (Hint.UNNAMED, Hint.OTHER) and swings(values):
            signals.append(column)  # as most do, which spares them the tests below
        elif (share := _empty_share(values)) > 0.5:
            others[column] = EMPTY if share == 1 else MOSTLY_EMPTY
        elif g_per_unit(column.unit):
            signals.append(column)
        elif column.unit == "rpm" or (hint is Hint.RPM and not np.any(values < 0)):
            others[column] = SPEED
            speeds[column.name.lower()] = float(np.nanmedian(values))
        elif hint is Hint.RATE and values[0] >= LOWEST_BARE_RATE_HZ and np.ptp(values) == 0:
            others[column] = "is the sample rate"
            rate_hz = float(values[0]) * (1e3 if column.unit == "kHz" else 1)
        elif _is_frequency_axis(column, hint):
            others[column] = _FREQUENCY
        elif _is_annotation(column, hint):
            others[column] = "is an annotation"
        elif clock := _single_clock(column):
            others[column] = CLOCK
            clocks.append(clock)
        elif not column.unit and _counts(column, hint, down=True):
            others[column] = "counts down"
        else:
            signals.append(column)
    axes = [column for column, why in others.items() if why == _FREQUENCY]
    for column in transforms_among(signals, axes, any(c.unit_s or c.named_time for c in clocks)):
        signals.remove(column)
        others[column] = "is a spectrum, a correlation or a filter"
    for column in [c for c in signals if _is_flag(c, signals)]:
        signals.remove(column)
        others[column] = FLAG
    while derived := find_derived(signals):
        signals.remove(derived)
        others[derived] = DERIVED
    # With no unit of their own they would be given the accelerometer's, and could set the zone.
    foreign = of_other_sensors(tuple(column.name for column in signals))
    for column in [c for c in signals if c.name in foreign and not (c.unit or c.waveform)]:
        signals.remove(column)
        others[column] = OTHER_SENSOR
    clocks.sort(key=lambda clock: (clock.unit_s is None, not clock.may_be_seconds))
    return Roles(tuple(signals), tuple(clocks), others, _shaft_rpm(speeds), rate_hz)


def _shaft_rpm(speeds: dict[str, float]) -> float | None:
    """Of the speed columns' medians, by name. Two shafts leave open which one was measured."""
    running = [rpm for name, rpm in speeds.items() if not re.search(RATING, name)]
    agree = running and max(running) <= (1 + _STEADY) * min(running)
    return speeds.get("rpm", running[-1] if agree else None)


def _is_frequency_axis(column: Column, hint: Hint) -> bool:
    is_named = column.unit in ("Hz", "kHz") or (hint is Hint.FREQUENCY and not column.unit)
    return is_named and hint not in (Hint.TIME, Hint.COUNTER) and _counts(column, hint)


def _is_flag(column: Column, signals: Sequence[Column]) -> bool:
    """A switch, a digital pulse or a label of 0 and 1, beside a signal that is none."""
    values = column.values
    if column.unit or column.waveform or not len(values) or values[0] not in (0, 1):
        return False
    ones = np.count_nonzero(values == 1)
    if ones + np.count_nonzero(values == 0) < len(values):
        return False
    names = tuple(signal.name for signal in signals)
    return bool(
        _FLICKER < ones / len(values) < 1 - _FLICKER
        and not (is_placeholder(column.name) or is_accelerometer(column.name))
        and not any(column.name in axes for axes in triaxial(names))
        and any(np.any(signal.values[:_TURNING_ROWS] % 1 > 0) for signal in signals)
    )


def swings(values: NDArray[Any]) -> bool:
    """Whether the values often rise and often fall, and are so no counter and not mostly empty."""
    head = values[:_TURNING_ROWS]
    rises, falls = np.count_nonzero(head[1:] > head[:-1]), np.count_nonzero(head[1:] < head[:-1])
    return 4 * int(min(rises, falls)) > _TURNING_ROWS and not math.isnan(values[len(values) // 2])


def _empty_share(values: NDArray[Any]) -> float:
    if len(values) == 0:
        return 1.0
    if not any(map(math.isnan, values[:: len(values) // 7 + 1].tolist())):
        return 0.0  # a glance spares most columns the full count
    return float(np.mean(np.isnan(values)))


def _is_annotation(column: Column, hint: Hint) -> bool:
    if column.unit in ("°C", "°F", "Hz") or hint is Hint.AUXILIARY:
        return True
    if hint not in (Hint.LABEL, Hint.SETTING):
        return False
    values = np.asarray(column.values, dtype=np.float64)
    if len(np.unique(values[:_TURNING_ROWS])) <= _MOST_LABELS:
        return True
    return hint is Hint.SETTING and bool(np.nanstd(values) < _STEADY * np.nanmean(values))


def _single_clock(column: Column) -> Clock | None:
    meaning = meaning_of(column.name)
    hint, head = meaning.hint, column.values[:_TURNING_ROWS]
    falls = int(np.count_nonzero(head[1:] < head[:-1]))
    unit_s = seconds_per_unit(column.unit)
    named = hint in (Hint.TIME, Hint.COUNTER) and (
        len(column.name) > _SHORT_NAME or 4 * falls < len(head)
    )
    if (
        named
        and column.name.lower() in ("time", "timestamp")
        and column.number > 1
        and 4 * falls > len(head) > _TURNING_ROWS_FIRST_COLUMN
        and head.min() < 0
    ):
        raise InputError(
            f"{column} is named as a time but swings like a signal; check that each name stands "
            "above its own column"
        )
    if not (named or unit_s) and (column.unit or not _counts(column, hint)):
        return None
    named_time = hint in (Hint.TIME, Hint.TIMELIKE)
    # Brackets hold a unit, if one that is not known or could not be decoded.
    other_unit = column.unit or meaning.other_unit or column.heading.endswith((")", "]"))
    fractional = bool(np.any(np.modf(head)[0]))
    may_be_seconds = fractional and not other_unit and (named_time or hint is Hint.UNNAMED)
    sign = -1.0 if falls and _counts(column, hint, down=True) else 1.0  # the newest row is first
    return Clock((column,), (sign,), unit_s or meaning.unit_s, named_time, may_be_seconds)


def _counts(column: Column, hint: Hint, down: bool = False) -> bool:
    """Tell whether the values move as only those of a clock or a counter do."""
    head = column.values[:_TURNING_ROWS]
    before, after = (head[1:], head[:-1]) if down else (head[:-1], head[1:])
    if np.count_nonzero(after < before) * _RISES_PER_FALL > _TURNING_ROWS:
        # Nearly every signal leaves here, without a pass over all of it. What is left to find is
        # a counter of a few bits, which rolls over often.
        return bool(4 * np.count_nonzero(after == before + 1) > 3 * len(head))
    values = np.asarray(column.values, dtype=np.float64)
    steps = values[:-1] - values[1:] if down else values[1:] - values[:-1]
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    likely = column.number == 1 or hint is Hint.TIMELIKE
    if len(steps) < (_TURNING_ROWS_FIRST_COLUMN if likely else _TURNING_ROWS):
        return bool(rises == len(steps) > 1 and np.ptp(steps) < 0.01 * steps[0])
    # A dead sensor that flickers once also never falls, and has to stay a signal.
    return bool(rises > (0 if column.values[0] > _EPOCH_SIZED else 2) + falls * _RISES_PER_FALL)


def _split_clock(columns: Sequence[Column]) -> list[Clock]:
    """Recognise hours, minutes, seconds and a fraction in the four leading columns."""
    if len(columns) < 5 or any(c.waveform or len(c.values) < 3 for c in columns[:4]):
        return []
    if any(len(c.values) != len(columns[0].values) for c in columns[1:4]):
        return []
    for column, top in zip(columns, (23, 59, 60), strict=False):
        hint = meaning_of(column.name).hint
        if len(column.name) > 3 and hint not in (Hint.UNNAMED, Hint.COUNTER):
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
