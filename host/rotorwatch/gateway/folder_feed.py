"""A folder of recordings as a point of the gateway, judged as `survey` judges it."""

import hashlib
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from rotorwatch.errors import InputError, RotorwatchError
from rotorwatch.gateway.documents import Document
from rotorwatch.gateway.feed import Feed, Report, Shared
from rotorwatch.gateway.folder_alarms import LATCHING
from rotorwatch.gateway.folder_news import Reader, time_of
from rotorwatch.gateway.opinion import Waveform
from rotorwatch.gateway.points import Point
from rotorwatch.gateway.verdicts import FOLDER_ID, FolderCursor, FolderNews, Verdict
from rotorwatch.plant import points as plant
from rotorwatch.plant.folder import FolderPoint, usual_date
from rotorwatch.plant.listing import Stamp, stamp_of
from rotorwatch.plant.progress import software
from rotorwatch.plant.renaming import Neighbours
from rotorwatch.plant.repairs import share_repair
from rotorwatch.plant.settling import STALL_S
from rotorwatch.plant.twins import Twins
from rotorwatch.plant.withdrawals import (
    Withdrawal,
    read_withdrawals,
    share_withdrawal,
    withdrawals_path,
)

log = logging.getLogger(__name__)

T = TypeVar("T")

LOOK_EVERY_S = 2.0  # as long as a new file has to settle
_LONGEST_LOOK_S = 120.0  # a file server that is merely slow has listed the largest folder by then
MOST_WAVEFORM_VALUES = 1 << 22  # 16 MB in the history: a minute of three channels at 20 kHz
_JUDGED_AT_ONCE = 2  # so that one long archive holds up no other folder, and memory is bounded

_LONGEST_TURN_S = 60.0  # then it no longer counts: it may hang on a file server that has gone
_LONGEST_JUDGING_S = 1800.0  # a tenth of a second for each recording of the largest folder


class Round:
    """What the folders of one plant file have in common."""

    def __init__(self, plant_file: Path) -> None:
        self.plant_file = plant_file
        software()  # noted now, since an upgrade replaces the files under a running gateway
        self._turns: dict[int, float] = {}  # when each thread's ends
        self._free = threading.Condition()
        self._dates: dict[Feed, datetime | None] = {}
        self._usual: datetime | None = None
        self._lock = threading.Lock()
        self.twins = Twins()
        self.state_names: frozenset[str] = frozenset()  # of the plant's folders
        self._withdrawals: tuple[Stamp | None, tuple[Withdrawal, ...]] = None, ()

    def withdrawals(self) -> tuple[Withdrawal, ...]:
        """As their file has them now, since a survey may add to it; or as it last could be read."""
        path = withdrawals_path(self.plant_file)
        stamp, (seen, known) = stamp_of(path.parent, os.fsencode(path.name)), self._withdrawals
        if stamp != seen:
            try:
                known = read_withdrawals(self.plant_file)
            except InputError as error:
                log.warning("%s", error)
            self._withdrawals = stamp, known
        return known

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._free:
            while sum(end > time.monotonic() for end in self._turns.values()) >= _JUDGED_AT_ONCE:
                self._free.wait(_LONGEST_TURN_S)
            self._turns[threading.get_ident()] = time.monotonic() + _LONGEST_TURN_S
        try:
            yield
        finally:
            with self._free:
                del self._turns[threading.get_ident()]
                self._free.notify()

    def note(self, feed: Feed, last_date: datetime | None) -> None:
        with self._lock:
            if self._dates.get(feed) != last_date:
                self._dates[feed], self._usual = last_date, None
                if last_date is None:
                    del self._dates[feed]

    def usual_date(self) -> datetime:
        with self._lock:
            self._usual = self._usual or usual_date(self._dates.values())
            return self._usual


@dataclass(frozen=True)
class Folder:
    """A `Point.feed`: the point as the plant file has it."""

    point: plant.Point
    round: Round

    def __call__(self, point: Point, shared: Shared) -> Feed:
        return FolderFeed(point, shared, self)


class FolderFeed(Feed):
    """The history's cursor says what is news. The folder's state only spares reading it again."""

    def __init__(self, point: Point, shared: Shared, folder: Folder) -> None:
        super().__init__(point, shared)
        self._round = folder.round
        neighbours = Neighbours(self._is_free, lambda name: name not in folder.round.state_names)
        self._folder = FolderPoint(
            folder.point, shared.state_folder, neighbours=neighbours, stall_s=STALL_S
        )
        self._verdict: Verdict | None = None
        self._reader = self._reader_of(self._id)

    @property
    def _id(self) -> str:
        return _id_of(self._folder.first_key)

    def _is_free(self, first_key: bytes) -> bool:
        names = (name for name, source in list(self.shared.cursors) if source == _id_of(first_key))
        return not any(name != self.point.name and self.shared.is_followed(name) for name in names)

    def _reader_of(self, folder_id: str) -> Reader:
        shared, own = self.shared, self.point.name
        known = [
            cursor
            for (name, source), cursor in list(shared.cursors.items())
            if source == folder_id and (name == own or not shared.is_followed(name))
            if isinstance(cursor, FolderCursor)
        ]
        return Reader(max(known, key=lambda c: c.boot, default=FolderCursor(folder_id)))

    def _follow_renaming(self) -> None:
        """A renamed folder goes on in the history where it was, and so do its repairs."""
        if self._id != self._reader.cursor.node_id:
            self._reader, self._verdict = self._reader_of(self._id), None
            for repair in self._folder.recorded:
                if repair not in self._folder.folder.recorded:
                    self._share(repair)

    def run(self) -> None:
        self._round.note(self, self._folder.stored_date())
        with suppress(RotorwatchError, OSError), self._within(_LONGEST_LOOK_S):
            self._folder.recall()  # if it fails, the first look tells why
        self._follow_renaming()
        # At once, since an archive may take minutes to judge, and no node is to wait for that.
        self.send(Report([], [], self._reader.cursor, False, None, True, FolderNews(Verdict())))
        self.shared.started.wait()
        while not self.halt.is_set():
            try:
                self._look()
            except Exception as error:  # one folder's trouble must not end the watch on it
                self._verdict = None
                self.send_loss(error)
            self.serve_requests()
            self.wake.wait(LOOK_EVERY_S)
            self.wake.clear()
        self._round.note(self, None)
        self._round.twins.note(self._folder, None)

    def learn_again(self, duration_s: float | None) -> None:
        if duration_s is not None:
            raise InputError(
                f"{self.point.name} is a folder, which learns from a number of recordings: give no "
                "duration, and set its baseline in the plant file"
            )
        self._look()
        self._share(self._folder.repair())
        self._look()

    def withdraw_alarm(self, by: str, note: str) -> None:
        share_withdrawal(self._round.plant_file, self._folder.withdrawal(by, note))
        self._look()

    def _share(self, repair: plant.RecordedRepair) -> None:
        try:
            share_repair(self._round.plant_file, self._folder.folder.key, self.point.name, repair)
        except (RotorwatchError, OSError) as error:
            log.warning(
                "%s: `survey` will not know of this repair (%s): write repaired = %s in the plant "
                "file",
                *(self.point.name, error, f"{repair.time or datetime.now():%Y-%m-%dT%H:%M:%S}"),
            )

    def take_waveform(self, channel: str | None) -> Waveform:
        self._look()
        waveform = self._waveform(None, channel)
        if channel not in (None, waveform.channel):
            offered = ", ".join(waveform.recording.names)
            raise InputError(f"{self.point.name} has no channel {channel!r}: choose from {offered}")
        return waveform

    def waveform_of(self, alarm: Document) -> Waveform:
        return self._waveform(alarm.get("file"), alarm["channel"])

    def recordings(self, since: datetime, until: datetime) -> list[Callable[[], Waveform]]:
        judged = self._folder.so_far()
        return [
            partial(self._waveform, entry.stamp.text, None)
            for entry, snapshot in (
                zip(judged.entries, judged.snapshots, strict=True) if judged else ()
            )
            if since <= time_of(snapshot.started, entry) <= until
        ]

    def _waveform(self, file: str | None, channel: str | None) -> Waveform:
        entry, recording, machine = _apart(partial(self._folder.recording, file))
        samples = recording.samples[:, : MOST_WAVEFORM_VALUES // len(recording.channels)]
        started = time_of(recording.started, entry)
        recording = replace(recording, samples=samples, started=started)
        recording = replace(recording, rpm=machine.rpm or recording.rpm)
        names = recording.names
        return Waveform(recording, machine, channel if channel in names else names[0])

    @contextmanager
    def _within(self, patience_s: float) -> Iterator[None]:
        """If it takes longer, the gateway has the point as offline until the next report."""
        self.due = due = time.monotonic() + patience_s
        try:
            yield
        finally:
            self.due = math.inf
            if time.monotonic() > due:
                self._verdict = None

    def _look(self) -> None:
        folder, outcome = self._folder, None
        with self._within(_LONGEST_LOOK_S):
            folder.heed(self._round.withdrawals())
            job = folder.begin()
        self._follow_renaming()
        if job:
            with self._round.turn(), self._within(_LONGEST_JUDGING_S):
                outcome = None if self.halt.is_set() else _apart(job)
        if self.halt.is_set():  # the state may be another feed's by now
            return
        result = folder.end(outcome).result
        self._round.note(self, result.last_date)
        self._round.twins.note(folder, folder.latest_content)
        result = self._round.twins.doubted(folder, folder.lagging(result, self._round.usual_date()))
        if outcome or self._verdict is None:
            with self._round.turn():
                news = self._reader.news(result, folder.so_far())
        elif result != self._verdict.result:
            news = FolderNews(replace(self._verdict, result=result))
        else:
            return
        if news.verdict != self._verdict or news.recorded:
            self._verdict = news.verdict
            latched = result.severity in LATCHING and news.verdict.latest is not None
            snapshots = [each.snapshot for each in news.recorded]
            self.send(Report(snapshots, [], self._reader.cursor, latched, folder=news))


def _id_of(first_key: bytes) -> str:
    return FOLDER_ID + hashlib.sha256(first_key).hexdigest()[:16]


def _apart(work: Callable[[], T]) -> T:
    """Reading a file leaves megabytes of native memory with its thread, so that thread must end.

    It is no pool's, since a pool would keep the process from ending while a file server hangs.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:  # it is raised to the caller
            outcome.set_exception(error)

    threading.Thread(target=run, name="reading", daemon=True).start()
    return outcome.result()
