"""Turn a file's columns into a Recording: settle rate and unit, and mark what is missing."""

from __future__ import annotations

import logging
import math
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.clock_choice import clocks_of
from rotorwatch.recordings.clock_units import epoch_time, infer_unit
from rotorwatch.recordings.missing import SMALLEST_MARK, are_counts, marked_as_missing, wraps_around
from rotorwatch.recordings.omissions import channels_left_out, rows_left_out
from rotorwatch.recordings.options import ReadOptions
from rotorwatch.recordings.recording import Channel, Recording
from rotorwatch.recordings.roles import BLANK, CLOCK, SPEED, Clock, assign_roles
from rotorwatch.recordings.selection import LostChannelError, check_simultaneous, select_channels
from rotorwatch.recordings.sheet import Column, Sheet
from rotorwatch.recordings.spectra import check_waveforms
from rotorwatch.recordings.thousands import check_thousands
from rotorwatch.recordings.timing import Timing, measure_timing, simplest
from rotorwatch.recordings.units import conversion, g_per_unit

log = logging.getLogger(__name__)

# Two statements of a rate or a factor agree if they differ by no more than rounding explains.
_AGREEMENT = 0.01
# SCPI instruments write 9.9e37 for an overload, and 9.91e37 for no reading.
_OVERLOAD = 9e37
_SUMMARY_ROWS = 32


class Assembler:
    """Decides from a file's first block what the file holds, then converts each block alike."""

    def __init__(
        self, first: Sheet, options: ReadOptions, source: str, tach: Column | None = None
    ) -> None:
        """`tach` is a column that `first` lacks. It becomes the last channel, as it stands."""
        roles = assign_roles(first.columns)
        self._source = source
        self._options = options
        self._columns = select_channels(roles, options, source)
        for column in () if options.force else self._columns:
            if wraps_around(column.values):
                raise InputError(
                    f"{column} leaps between 0 and 65535, as signed counts do that were written "
                    "unsigned; take 65536 off those over 32767, or add --force"
                )
        self._rows_chosen = [first.columns.index(column) for column in self._columns]
        self._channels = tuple(
            Channel(c.name, self._unit(c, c.unit or first.unit), c.number) for c in self._columns
        )
        self._scales = [np.float64(options.scale)] * len(self._columns)
        if tach:
            check_simultaneous(self._columns[0], tach, "give the times of its pulses instead")
            self._columns.append(tach)
            self._channels += (Channel(tach.name, tach.unit, tach.number),)
            self._scales.append(np.float64(1))
        self._notes = [
            *first.notes,
            *(f"{c} {why}" for c, why in roles.others.items() if why != CLOCK),
        ]
        blank = (column for column, why in roles.others.items() if why in BLANK)
        self._blank = tuple(column.name for column in (*blank, *first.wordy))
        self._left_out = (
            () if options.channels else tuple(channels_left_out(first, roles, self._columns))
        )
        rpm = first.rpm or roles.rpm
        self._rpm = rpm if rpm and 0 < rpm < math.inf else None
        self._started = first.started

        self._clock: Clock | None = None
        self._timing = Timing(None)
        self._last_tick = first_tick = math.nan
        values = _by_number(first)
        for clock in clocks_of(self._columns[: len(self._rows_chosen)], roles):
            if clock.columns[0].length == max(column.length for column in self._columns):
                timing = measure_timing(ticks := clock.ticks(values))
                if self._clock is None or (timing.step and not self._timing.step):
                    self._clock, self._timing, self._last_tick = clock, timing, ticks[-1]
                    first_tick = ticks[0]
        self._notes += [f"{c} is a time or a counter" for c in roles.clocks if c is not self._clock]
        if self._timing.flaw:
            log.warning("%s: %s %s", source, self._clock, self._timing.flaw)
        settings = (column for column, why in roles.others.items() if why in (CLOCK, SPEED))
        self._used = [column.number for column in (*self._columns, *settings)]
        self._signals = [column.number for column in roles.signals]
        self._check_thousands(first)
        self._rate_hz = self._rate(roles.rate_hz or self._columns[0].rate_hz, first_tick)
        if self._clock and not self._started:
            self._started = epoch_time(first_tick)
        if not options.force:
            check_waveforms(roles, self._clock, self._rate_hz)

        self._rows = 0  # read so far, whether kept or not
        self._last_kept_row: int | None = None
        self._mark: float | None = None
        self._lost_rows = _Tally()
        self._has_numbers = np.zeros(len(self._columns), np.bool_)
        self._clock_gaps = _Tally()

    def convert(self, sheet: Sheet) -> Recording:
        """Return the next block. A row with a hole in it is left out and becomes a gap."""
        if self._rows:
            self._check_thousands(sheet)
        values = _by_number(sheet)
        rows = max(len(values[column.number]) for column in self._columns)
        for number in (column.number for column in self._columns):
            if (lacking := rows - len(values[number])) > 0:
                values[number] = np.append(values[number], np.full(lacking, math.nan))
        samples = np.empty((len(self._columns), rows), dtype=np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for row, column, scale in zip(samples, self._columns, self._scales, strict=True):
                row[:] = values[column.number] if scale == 1 else values[column.number] * scale
        gaps = self._find_clock_gaps(values)
        self._clock_gaps.add(gaps + self._rows)
        samples[:, rows - self._untimed_end(values) :] = math.nan

        peaks = np.maximum(samples.max(axis=1, initial=0), -samples.min(axis=1, initial=0)).tolist()
        sound = all(peak < _OVERLOAD for peak in peaks)
        for index, peak in enumerate(peaks[: len(self._rows_chosen)]):
            if not peak < SMALLEST_MARK * abs(self._options.scale):
                own = values[self._columns[index].number]
                if len(marked := marked_as_missing(own)):
                    self._mark = self._mark or float(own[marked[0]])
                    samples[index, marked], sound = math.nan, False
        left_out = self._left_out
        if sound and self._last_kept_row in (None, self._rows - 1):
            self._last_kept_row = self._rows + rows - 1
        else:
            numbers = np.abs(samples) < _OVERLOAD
            self._has_numbers |= numbers.any(axis=1)
            whole = np.logical_and.reduce(numbers)
            vibrates = numbers[: len(self._rows_chosen)].any(axis=0)
            left_out += rows_left_out(int(np.count_nonzero(vibrates & ~whole)), rows)
            samples, gaps = np.compress(whole, samples, axis=1), self._close_up(whole, gaps)
        self._rows += rows
        return Recording(
            samples,
            self._rate_hz,
            self._channels,
            self._source,
            tuple(gaps.tolist()),
            self._rpm,
            self._started,
            tuple(self._notes),
            self._blank,
            left_out,
            bool(self._options.channels),
        )

    def chosen_from(self, recording: Recording) -> Recording:
        """Apply the options to the recording whose rows the first block's columns are."""
        return replace(
            recording,
            samples=recording.samples[self._rows_chosen] * np.float32(self._options.scale),
            rate_hz=self._rate_hz,
            channels=self._channels,
            source=self._source,
        )

    def finish(self) -> None:
        """Tell the user what was missing, once for the whole file."""
        if self._lost_rows.count == self._rows:
            blank = [column.name for column in compress(self._columns, ~self._has_numbers)]
            left = [str(column.number) for column in compress(self._columns, self._has_numbers)]
            raise LostChannelError(
                "no row has a number in every channel; choose some with --channel",
                left if blank else (),
                blank,
            )
        if self._lost_rows.count:
            log.warning(
                "%s: %d row(s) with an empty or non-finite cell%s left out, the first at data "
                "row %d; nothing is joined across them",
                self._source,
                self._lost_rows.count,
                f", or {self._mark:.10g} for a missing value," if self._mark else "",
                self._lost_rows.first + 1,
            )
        if self._clock_gaps.count:
            log.warning(
                "%s: %d gap(s) in %s, the first before data row %d; nothing is joined across them",
                self._source,
                self._clock_gaps.count,
                self._clock,
                self._clock_gaps.first + 1,
            )

    def _check_thousands(self, sheet: Sheet) -> None:
        options = self._options
        if not options.force:
            unit = sheet.unit or (options.unit if options.scale == 1 else None)
            check_thousands(sheet, self._used, self._signals, unit)

    def _untimed_end(self, values: dict[int, NDArray[Any]]) -> int:
        """How many last rows lack the time that all others have, as sums under a table do."""
        if self._clock is None or not math.isnan(values[self._clock.columns[0].number][-1:].sum()):
            return 0
        untimed = np.isnan(values[self._clock.columns[0].number])
        count = int(untimed.sum())
        return count if count <= _SUMMARY_ROWS and untimed[-count:].all() else 0

    def _find_clock_gaps(self, values: dict[int, NDArray[Any]]) -> NDArray[np.intp]:
        if self._clock is None or (self._rows == 0 and self._timing.unbroken):
            return np.empty(0, dtype=np.intp)
        before = self._last_tick if self._rows else math.nan
        ticks = np.concatenate([[before], self._clock.ticks(values)])
        ticks[np.isinf(ticks)] = math.nan
        self._last_tick = ticks[-1]
        if np.isnan(ticks[1:]).any():
            # Step over missing readings, so that a gap beside one still shows.
            rows = np.arange(len(ticks))
            known = np.maximum.accumulate(np.where(np.isnan(ticks), 0, rows))
            ticks = ticks[known] + (rows - known) * (self._timing.step or 0.0)
        return self._timing.gaps(ticks) - 1

    def _close_up(self, whole: NDArray[np.bool_], gaps: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the gaps among the rows that are `whole`, given those among all rows."""
        self._lost_rows.add(np.flatnonzero(~whole) + self._rows)
        kept = np.flatnonzero(whole)
        if len(kept) == 0:
            return kept
        before = kept[0] - 1 if self._last_kept_row is None else self._last_kept_row - self._rows
        after_hole = np.diff(kept, prepend=before) > 1
        self._last_kept_row = self._rows + int(kept[-1])
        return np.flatnonzero(after_hole | np.isin(kept, gaps))

    def _rate(self, stated: float | None, first_tick: float) -> float | None:
        given = self._options.rate_hz
        if given and self._options.force:
            return given
        if stated is not None and not 0 < stated < math.inf:
            raise InputError(f"it states a rate of {stated} Hz; pass --rate HZ and --force")
        timed = self._clock_rate(given or stated, first_tick)
        if stated and timed and not _agree(stated, timed):
            raise InputError(
                f"it states {stated:g} Hz but {self._clock} gives {timed:g} Hz; "
                "pass the right one with --rate HZ and --force"
            )
        found = stated or timed
        if given and found and not _agree(given, found):
            raise InputError(
                f"its rate is {found:g} Hz, not the {given:g} Hz given; "
                "drop --rate, or add --force if the file is wrong"
            )
        return given or found

    def _clock_rate(self, claimed_hz: float | None, first_tick: float) -> float | None:
        clock, step = self._clock, self._timing.step
        if clock is None or step is None:
            return None
        if clock.unit_s is not None:
            self._notes.append(f"the time is read from {clock}")
            return simplest(1 / (step * clock.unit_s), self._timing.error)
        per_tick = simplest(1 / step, self._timing.error)
        other_unit = claimed_hz and any(_agree(claimed_hz, k * per_tick) for k in (1e3, 1e6, 1e9))
        unit = None if other_unit else infer_unit(clock, first_tick, per_tick)
        if unit is None or (unit.doubtful and not claimed_hz):
            self._notes.append(f"{clock} is a clock in an unstated unit, so it gives no rate")
            if (clock.named_time or unit) and clock.may_be_seconds and not claimed_hz:
                self._notes.append(
                    f"pass --rate {per_tick:g} for seconds, or {1e3 * per_tick:g} for milliseconds"
                )
            return None
        self._notes.append(f"the time is read from {clock}, as {unit.name}")
        return simplest(1 / (step * unit.seconds), self._timing.error)

    def _unit(self, column: Column, stated: str | None) -> str | None:
        given, scale = self._options.unit, abs(self._options.scale)
        if column.rival_unit and given is None:
            raise InputError(
                f"{column} is labelled {stated}, but the file's unit system makes it "
                f"{column.rival_unit}; say which with --unit"
            )
        is_unchecked = given is None and scale == 1 and not self._options.force
        if is_unchecked and (size_g := g_per_unit(stated)) and are_counts(column.values, size_g):
            raise InputError(
                f"{column} is labelled {stated}, but its large whole numbers look like counts; "
                f"pass --scale X, or --unit {stated} if they need none"
            )
        if given and given == column.rival_unit:
            return given
        if given is None or stated is None or given == stated or self._options.force:
            return given or stated
        factor = conversion(stated, given)
        calibrates = (
            scale != 1 and g_per_unit(stated) is None
        )  # volts or counts times a sensitivity
        if _agree(scale, factor) if factor else calibrates:
            return given
        raise InputError(
            f"{column} is in {stated}, not the {given} given; drop --unit, convert with "
            f"--scale {f'{factor:.6g}' if factor else 'X'}, or add --force if the file is wrong"
        )


class _Tally:
    """How many rows had some defect, and the first of them."""

    count = 0
    first = 0

    def add(self, rows: NDArray[np.intp]) -> None:
        if len(rows) and not self.count:
            self.first = int(rows[0])
        self.count += len(rows)


def _by_number(sheet: Sheet) -> dict[int, NDArray[Any]]:
    return {column.number: column.values for column in sheet.columns}


def _agree(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_AGREEMENT)
