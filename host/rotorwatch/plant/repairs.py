"""Which of a folder's recordings is the first after each repair.

One that comes after a repair and is dated before it is a late upload, or else the collector's clock
is behind. Nothing tells which, so a baseline begins with it, and damage in it counts. The baseline
begins once more with the first that is dated after the repair, unless that would lose a sound one.
"""

import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, convert, to_builtins

from rotorwatch.errors import InputError
from rotorwatch.files import write_bytes
from rotorwatch.health.times import date_of
from rotorwatch.plant.listing import Stamp
from rotorwatch.plant.points import RecordedRepair, Repair

if TYPE_CHECKING:
    from rotorwatch.plant.state import Alarm, Entry, Ledger

VERSION = 1
_EARLIEST = datetime(1971, 1, 1)  # Windows has no timestamp before 1970
_writing = threading.Lock()


class SharedRepair(Struct, frozen=True):
    """A `RecordedRepair`, with its folder's key and its point's full name."""

    folder: str
    point: str
    after: str
    size: int
    written_ns: int
    time: datetime | None
    checksums: tuple[int, ...] = ()

    @property
    def repair(self) -> RecordedRepair:
        after = os.fsencode(self.after)
        return RecordedRepair(after, self.size, self.written_ns, self.time, self.checksums)


class _Shared(Struct):
    version: int
    repairs: list[SharedRepair]


def _shared_path(plant_file: Path) -> Path:
    return plant_file.with_suffix(".repairs.json")


def shared_repairs(plant_file: Path) -> list[SharedRepair]:
    """Those that gateways have recorded. They lie beside the plant file, for all who read that."""
    path = _shared_path(plant_file)
    try:
        known = json.loads(path.read_bytes())
        if known["version"] > VERSION:
            raise InputError(f"{path} was written by a newer rotorwatch: upgrade to use it")
        return convert(known, _Shared).repairs
    except FileNotFoundError:
        return []
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"its recorded repairs, {path}, cannot be read ({error}): restore that file, or delete "
            "it and write each repair as repaired = DATE"
        ) from error


def share_repair(plant_file: Path, key: str, point: str, repair: RecordedRepair) -> None:
    after = os.fsdecode(repair.after)
    new = SharedRepair(
        key, point, after, repair.size, repair.written_ns, repair.time, repair.checksums
    )
    with _writing:
        known = _Shared(VERSION, list(dict.fromkeys([*shared_repairs(plant_file), new])))
        write_bytes(_shared_path(plant_file), json.dumps(to_builtins(known), indent=1).encode())


def predates(date: datetime | None, time: datetime | None) -> bool:
    """A recording that has only a day counts as after a repair on that day."""
    if date is None or time is None:
        return False
    return date.date() < time.date() if date.time() == datetime.min.time() else date < time


def placed_repairs(
    stated: Sequence[Repair], files: Sequence[Stamp], old: "Ledger | None"
) -> tuple[RecordedRepair, ...]:
    """Each stated time that has passed, as if a gateway had recorded it then, or else now."""
    known = {each.time: each for each in old.placed} if old else {}
    seen = {entry.stamp.name: entry.origin.arrived_ns for entry in old.entries} if old else {}

    def place(time: datetime) -> RecordedRepair:
        time_ns = max(time, _EARLIEST).timestamp() * 1e9
        before = [each for each in files if (seen.get(each.name) or each.touched_ns) < time_ns]
        last, late = (before or files)[-1], old.late_checksums if old else ()
        return RecordedRepair(last.name, last.size, last.written_ns, time, (0, *late))

    return tuple(known.get(time) or place(time) for time in times_passed(stated))


def times_passed(stated: Sequence[Repair]) -> list[datetime]:
    return [each for each in stated if isinstance(each, datetime) and each <= datetime.now()]


def _has_replaced(repair: RecordedRepair, entry: "Entry") -> bool:
    """Whether another recording has the name of the one that was the last."""
    was = repair.checksums[0] if repair.checksums else 0
    return entry.stamp.name == repair.after and was != 0 and entry.origin.checksum not in (0, was)


def _lies_behind(repair: RecordedRepair, entry: "Entry") -> bool | None:
    """Whether it sorts behind the file that was the last. None if their names do not tell."""
    then, now = date_of(None, os.fsdecode(repair.after)), date_of(None, entry.stamp.text)
    return then < now if then and now and then != now else None


def _came_next(repair: RecordedRepair, entry: "Entry", previous: "Entry") -> bool:
    """The file that was the last may be gone."""
    if previous.stamp.name == repair.after:
        return not _has_replaced(repair, previous)
    across = _lies_behind(repair, previous) is False and _lies_behind(repair, entry)
    return across or _has_replaced(repair, entry)


def _kept_pace(entries: Sequence["Entry"]) -> bool:
    """Whether they came about as they were taken, where late uploads come all at once."""
    first, last = entries[0], entries[-1]
    taken_s = (last.date - first.date).total_seconds() if first.date and last.date else 0.0
    return 0 < taken_s < 2 * (last.origin.arrived_ns - first.origin.arrived_ns) / 1e9


@dataclass(frozen=True)
class Repairs:
    """Those that the plant file has `stated` and that are `placed`, and those `recorded`."""

    stated: tuple[Repair, ...]
    recorded: tuple[RecordedRepair, ...]
    placed: tuple[RecordedRepair, ...] = ()

    def awaited(self, entries: Sequence["Entry"]) -> bool:
        """Whether no recording lies behind one that was recorded."""
        last = entries[-1]
        for repair in self.recorded:
            if last.stamp.name == repair.after:
                if not _has_replaced(repair, last):
                    return True
            elif predates(last.date, repair.time) and self._start(repair, entries) is None:
                behind = _lies_behind(repair, last)
                if not (last.written_ns > repair.written_ns if behind is None else behind):
                    return True
        return False

    def pending(self, entries: Sequence["Entry"]) -> RecordedRepair | None:
        """The latest, if no recording is dated after it. One yet to come had a wrong clock."""
        last, now = entries[-1], datetime.now()
        placed = sorted(self.placed, key=lambda each: each.time or now)
        for repair in (*self.recorded[-1:], *placed[-1:]):
            is_early = repair.time and repair.time <= now and predates(last.date, repair.time)
            if is_early or (repair in self.recorded and self.awaited(entries)):
                return repair
        return None

    def misdated(self, entries: Sequence["Entry"]) -> bool:
        """Whether the last came after a repair, and is dated before it."""
        repair = self.pending(entries)
        return repair is not None and self._start(repair, entries) is not None

    def before(self, number: int, entry: "Entry", earlier: Sequence["Entry"]) -> bool:
        """Whether one lies between the recordings that came `earlier` and this one."""
        if not earlier or not (self.stated or self.recorded):
            return False
        if number in self.stated or entry.stamp.text in self.stated:
            return True
        if any(self._is_next(each, entry, earlier[-1]) for each in (*self.recorded, *self.placed)):
            return True
        date, last = entry.date, next((e.date for e in reversed(earlier) if e.date), None)
        if date is None or last is None:
            return False
        crossed: list[RecordedRepair | datetime] = [
            *(r for r in self.recorded if predates(last, r.time) and not predates(date, r.time)),
            *(time for time in self.stated if isinstance(time, datetime) and last < time <= date),
        ]
        return not all(self._has_begun(each, earlier) for each in crossed)

    def _is_next(self, repair: RecordedRepair, entry: "Entry", previous: "Entry") -> bool:
        """A stated time goes by the dates, wherever they can be right."""
        is_early = predates(previous.date, repair.time) and predates(entry.date, repair.time)
        return (is_early or repair not in self.placed) and _came_next(repair, entry, previous)

    def _start(self, repair: RecordedRepair, entries: Sequence["Entry"]) -> int | None:
        """The place of the first that came after it."""
        starts = (n for n, entry in enumerate(entries) if n and entry.follows_repair)
        return next((n for n in starts if self._is_next(repair, entries[n], entries[n - 1])), None)

    def _has_begun(self, crossed: RecordedRepair | datetime, earlier: Sequence["Entry"]) -> bool:
        """Whether a baseline that is to stay began before the dates reached that repair."""
        time = crossed if isinstance(crossed, datetime) else crossed.time
        if any(e.follows_repair and e.date and time and e.date >= time for e in earlier):
            return True  # the collector's clock was set back for a while
        placed = {each.time: each for each in self.placed}
        repair = placed.get(crossed) if isinstance(crossed, datetime) else crossed
        if repair is None or (start := self._start(repair, earlier)) is None:
            return False
        since, was_recorded = earlier[start:], repair in self.recorded
        if was_recorded and any(entry.follows_repair for entry in since[1:]):
            return True
        return since[-1].learned and (_kept_pace(since) or bool(was_recorded and since[-1].latched))

    @property
    def known(self) -> tuple[str, ...]:
        return tuple(map(repr, (*self.stated, *self.recorded, *self.placed)))

    def end(self, alarm: "Alarm", entries: Sequence["Entry"], first_number: int) -> bool:
        """Whether a recording follows one that was made since the alarm stood."""

        def is_since(each: Repair | RecordedRepair) -> bool:
            if isinstance(each, datetime) and alarm.date:
                is_new = repr(each) not in alarm.repairs  # it may be written down rounds later
                return each > ((is_new and alarm.began) or alarm.date)
            return repr(each) not in alarm.repairs

        since = Repairs(
            tuple(filter(is_since, self.stated)),
            tuple(filter(is_since, self.recorded)),
            tuple(filter(is_since, self.placed)),
        )
        causes = (n for n, entry in enumerate(entries) if entry.origin.checksum in alarm.causes)
        began, first = next(causes, -1), entries[0].date
        times = (each for each in since.stated if isinstance(each, datetime))
        if began < 0 and first and any(time <= first for time in times):
            return True  # the folder has nothing from before it
        return any(
            since.before(first_number + n, entry, entries[:n])
            for n, entry in enumerate(entries)
            if entry.follows_repair and n > began
        )

    def unmet(self, entries: Sequence["Entry"], first_number: int) -> list[str]:
        """A note on each that no recording is known to follow."""
        names = {entry.stamp.text for entry in entries}
        last = max((entry.date for entry in entries if entry.date), default=datetime.min)
        notes = []
        for each in self.stated:
            if isinstance(each, datetime) and each > last:
                notes.append(f"No recording is dated after the repair of {each:%Y-%m-%d}.")
            elif isinstance(each, int) and each >= first_number + len(entries):
                notes.append(f"There is no recording number {each} yet, as repaired has it.")
            elif isinstance(each, str) and each not in names and not first_number:
                notes.append(f"There is no file {each}, as repaired has it.")
        return notes
