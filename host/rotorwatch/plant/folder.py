"""A folder point: its recordings go through the monitor of `health`, each file once."""

import hashlib
import logging
import math
import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from msgspec import msgpack, structs

from rotorwatch.errors import InputError, RotorwatchError
from rotorwatch.files import StrPath, legible
from rotorwatch.health.arrivals import LONG_WEEKEND_S
from rotorwatch.health.run import HealthRun, Snapshot
from rotorwatch.health.sources import as_snapshot
from rotorwatch.health.times import span_in_words
from rotorwatch.physics import Machine
from rotorwatch.plant import renaming, state
from rotorwatch.plant.judging import Judged, Judging
from rotorwatch.plant.listing import Listing, Stamp, list_folder, stamp_of
from rotorwatch.plant.opinion import machine_for
from rotorwatch.plant.points import FolderSettings, Point, RecordedRepair
from rotorwatch.plant.progress import SoFar, software
from rotorwatch.plant.repairs import predates, times_passed
from rotorwatch.plant.results import PointResult
from rotorwatch.plant.settling import Settling
from rotorwatch.plant.standing import to_withdraw
from rotorwatch.plant.summary import longest_step_s, with_held
from rotorwatch.plant.withdrawals import Withdrawal, signed, withdrawal_of
from rotorwatch.recordings import Recording, SignalSpec

log = logging.getLogger(__name__)

#: A file that was written within this time may not be whole. FAT keeps times to 2 s.
SETTLE_S = 2.0
#: A poll looks at the folder's own time and at this many of its latest files,
_WATCHED_FILES = 16
#: and at all of them after this long. A failure is then tried again too.
_FULL_LOOK_S = 300.0
#: With no dates and no interval, recordings are overdue after three monthly rounds.
_UNDATED_OVERDUE_S = 92 * 86_400.0
#: A file outside the series that came this long after its last is no companion of that one.
_COMPANION_S = 3600.0
#: No two time zones lie further apart, so a file that is further ahead has a wrong date.
_AHEAD_S = 26 * 3600.0

#: The work on a point's new files, to be done anywhere. It gives why it failed, if it did.
Job = Callable[[], Judged | str]


@dataclass(frozen=True)
class Poll:
    """A point's `result`, and the `snapshots` that this poll made, which are of that `signal`.

    `replaces_from` is None if every earlier snapshot stands. Otherwise those from that number on
    were judged anew: `snapshots` take their place. `unsettled` are the files that have to wait.
    """

    result: PointResult
    snapshots: tuple[Snapshot, ...] = ()
    signal: SignalSpec | None = None
    replaces_from: int | None = None
    unsettled: tuple[str, ...] = ()


class FolderPoint:
    """Follows one folder. Whatever is wrong with it is told in the result, and never raised.

    Each user needs a `state_folder` of its own, or one would take the other's new snapshots.
    Nobody else may be able to write there: the monitor's memory is loaded from it as it is.
    `neighbours` say whose state a copy of a folder may go on with.
    A file that looks unfinished waits until it has not changed for `stall_s`: under this
    follower's eyes or, with `trusts_times`, by the file's own times.
    """

    def __init__(
        self,
        point: Point,
        state_folder: StrPath,
        settle_s: float = SETTLE_S,
        neighbours: renaming.Neighbours | None = None,
        stall_s: float = 0.0,
        trusts_times: bool = False,
    ) -> None:
        if not isinstance(point.source, FolderSettings):
            raise InputError(f"{point.full_name!r} is a node, not a folder")
        self.point, self.folder, self.settle_s = point, point.source, settle_s
        self.state_path = Path(state_folder, renaming.state_name(self.folder))
        self._neighbours = neighbours or renaming.Neighbours()
        self._settling = Settling(self.folder.path, stall_s, trusts_times)
        self._shared: Sequence[Withdrawal] = ()
        self._recorded: tuple[RecordedRepair, ...] = ()
        self._head: state.Head | None = None
        self._carried: tuple[state.Alarm, ...] = ()
        self.former_state_name = ""  # of the folder whose alarms it has taken on
        self._listing = Listing((), (), ())
        self._digest = self._oldest = b""
        self._handed = 0  # more than the state knows of, if that could not be written
        self._unkept: state.Ledger | None = None
        self._failure: tuple[str, str] | None = None
        self._notes: list[str] = []
        self._watched: list[tuple[Path, bytes, Stamp | None]] = []
        self._looked_s = -math.inf
        self._result = PointResult(point.name, None, "waiting", "")

    def poll(self, now_s: float | None = None) -> Poll:
        """Judge what is new. With nothing new, it opens no file."""
        job = self.begin(now_s)
        return self.end(job() if job else None, now_s)

    def begin(self, now_s: float | None = None) -> Job | None:
        """The first half of a poll: the work that is due, if any."""
        now_s = time.time() if now_s is None else now_s
        quiet = abs(now_s - self._looked_s) < _FULL_LOOK_S
        if quiet and all(stamp_of(folder, name) == was for folder, name, was in self._watched):
            return None
        self._failure, self._notes, self._listing = None, [], Listing((), (), ())
        try:
            job = self._look(now_s)
        except (RotorwatchError, OSError) as error:
            job, self._failure = None, (str(error), "offline")
        self._result = self._described()
        return job

    def end(self, outcome: Judged | str | None, now_s: float | None = None) -> Poll:
        """The second half: keep what the job gave."""
        poll = Poll(self._result)
        if isinstance(outcome, str):
            self._failure = outcome, "sensor-fault"
        elif outcome:
            redone = outcome.kept < max(outcome.known, self._handed)
            self._handed = outcome.kept + len(outcome.snapshots)
            poll = Poll(
                poll.result, outcome.snapshots, outcome.signal, outcome.kept if redone else None
            )
            self._keep(outcome)
        if outcome:
            self._result = self._described()
        result = self._result
        if self._head and not self._failure:
            now_s = time.time() if now_s is None else now_s
            if ahead := _dated_ahead(self._head, now_s):
                result = result.doubted(
                    f"{ahead} is dated in the future, so what is latest or overdue cannot be told: "
                    "correct its date, or move it away."
                )
            silent_s = now_s - self._head.last.written_ns / 1e9
            if silent_s > self.patience_s and (
                self._settling.is_stuck or not self._listing.unsettled
            ):
                result = result.doubted(
                    f"No recording has come for {span_in_words(silent_s)}.", "offline"
                )
        return replace(
            poll, result=result, unsettled=tuple(s.text for s in self._listing.unsettled)
        )

    @property
    def patience_s(self) -> float:
        """How long it may go without a new recording: twice its longest step so far."""
        step_s = max(
            self._head.longest_step_s if self._head else 0.0, self.folder.interval_s or 0.0
        )
        usual_s = max(2 * step_s, LONG_WEEKEND_S) if step_s else _UNDATED_OVERDUE_S
        return self.folder.overdue_s or usual_s

    @property
    def is_stalled(self) -> bool:
        """Whether its last file has stopped changing, and waits because it looks unfinished."""
        return self._settling.is_stalled

    def lagging(self, result: PointResult, usual: datetime) -> PointResult:
        """Copying makes old files look new, but their dates still lag the plant's `usual` one."""
        lag_s = (usual - result.last_date).total_seconds() if result.last_date else -math.inf
        if lag_s <= self.patience_s or result.state == "offline":
            return result
        doubt = f"Its last recording is {span_in_words(lag_s)} older than most in the plant."
        return result.doubted(doubt, "offline")

    def stored_date(self) -> datetime | None:
        """Of the last recording that was judged, without a look at the folder."""
        with suppress(RotorwatchError, OSError):
            head = state.read_head(self.state_path)
            return head.result.last_date if head else None
        return None

    def recall(self) -> None:
        """Take up its state, also if the folder had another path then."""
        self._head = self._head or self._stored(state.read_head)
        name = self.point.full_name
        if self._head.left if self._head else not self.state_path.exists():
            taken = renaming.take_over(self.state_path, name, self.folder, self._neighbours)
            self._head = taken or self._head
        if (last := renaming.last_state_name(self.state_path, name)) == self.state_path.name:
            return
        # Another point's state must not get this one's alarms through a slip.
        if last and (self._head is None or self._head.point == name):
            self._carried = renaming.left_alarms(self.state_path, last, self._neighbours)
            self.former_state_name = last
        # So that it is kept anew, as this point's.
        self._head = self._head and structs.replace(self._head, digest=b"")

    def forget(self) -> None:
        """So that only the files that are there now count."""
        with suppress(RotorwatchError, OSError):
            self.recall()  # or it would yet be found under the folder's former path
        renaming.forget(self.state_path, self.point.full_name)
        self._head, self._carried, self._looked_s = None, (), -math.inf

    @property
    def first_key(self) -> bytes:
        """The folder's key before any renaming, as far as it has recalled."""
        return (self._head and self._head.first_key) or os.fsencode(self.folder.key)

    @property
    def alarm_state_name(self) -> str:
        return self.former_state_name if self._carried else self.state_path.name

    @property
    def latest_content(self) -> tuple[int, int, tuple[str, ...]] | None:
        """Alike for two points only if they have judged the same samples last."""
        head = None if self._failure else self._head
        return (head.last.size, head.newest, self._channels) if head and head.newest else None

    @property
    def recorded(self) -> tuple[RecordedRepair, ...]:
        """The repairs that its state has."""
        return self._head.recorded if self._head else ()

    def so_far(self) -> SoFar | None:
        """All that has been judged up to the last poll."""
        ledger = self._unkept or self._stored(state.read_ledger)
        return SoFar.of(ledger) if ledger else None

    def recording(self, file: str | None = None) -> tuple[state.Entry, Recording, Machine]:
        """One that was judged, by default the latest, and the machine to analyse it with."""
        judged = self.so_far()
        found = [e for e in judged.entries if file in (None, e.stamp.text)] if judged else []
        if not (judged and found):
            raise InputError(f"{self.point.full_name!r} has no recording {file or 'yet'}")
        _, read = Judging(self.point, self.folder, (), None).read(found[-1].stamp)
        if isinstance(read, str):
            raise InputError(read)
        machine = machine_for(read, self.point.machine, judged.own_speeds)
        return found[-1], as_snapshot(read, judged.signal), machine

    def repair(self, now: datetime | None = None) -> RecordedRepair:
        """Begin a new baseline with the next recording that comes."""
        head = self._head or state.read_head(self.state_path)
        ledger = self._unkept or state.read_ledger(self.state_path)
        if head is None or ledger is None:
            raise InputError(f"{self.point.full_name!r} has no recording yet, and so no baseline")
        last, now = head.last, now or datetime.now().replace(microsecond=0)
        when = now if predates(head.result.last_date, now) else None
        checksums = (ledger.entries[-1].origin.checksum, *ledger.late_checksums)
        repair = RecordedRepair(last.name, last.size, last.written_ns, when, checksums)
        head = structs.replace(head, recorded=(*head.recorded, repair))
        state.write_state(self.state_path, head, ledger)
        self._head, self._looked_s = head, -math.inf
        return repair

    def heed(self, withdrawals: Sequence[Withdrawal]) -> None:
        """Those of the whole plant. Its own count from the next poll on."""
        if withdrawals is not self._shared:
            self._shared, self._looked_s = withdrawals, -math.inf

    def withdrawal(self, by: str, note: str, file: str | None = None) -> Withdrawal:
        """Of the alarm as it was last judged, or one `file`. It does nothing until it is heeded."""
        name, ledger = self.point.full_name, self._unkept or state.read_ledger(self.state_path)
        carried = tuple(cause for alarm in self._carried for cause in alarm.causes)
        causes, edit = to_withdraw(ledger, file) if ledger else (carried * (not file), "")
        if not causes:
            raise InputError(f"{name!r} has no alarm to withdraw")
        return Withdrawal(name, self.folder.key, self._channels, causes, *signed(by, note), edit)

    @property
    def _channels(self) -> tuple[str, ...]:
        return tuple(map(str, self.folder.reading.channels))

    @property
    def _withdrawn(self) -> tuple[Withdrawal, ...]:
        keys = self.folder.key, os.fsdecode(self.first_key)
        return tuple(
            each
            for each in self._shared
            if each.point == self.point.full_name or each.folder in keys
            if each.channels == self._channels
        )

    def run(self) -> HealthRun | None:
        """Every snapshot and trend up to the last poll, if any, from the state alone."""
        ledger = state.read_ledger(self.state_path)
        return Judging(self.point, self.folder, (), ledger, (), self._withdrawn).run_so_far()

    def _look(self, now_s: float) -> Job | None:
        folder, model = self.folder.path, self.folder.model
        self._looked_s = -math.inf
        self.recall()
        places = [(folder, b"."), *([(model.parent, bytes(Path(model.name)))] if model else [])]
        self._watched = [(*place, stamp_of(*place)) for place in places]
        own, *model_stamp = (stamp for *_, stamp in self._watched)
        # A folder's time is coarse, so one that has just changed may change again unseen.
        if own is None or abs(now_s - own.written_ns / 1e9) >= SETTLE_S:
            self._looked_s = now_s
        if own is None:
            raise InputError(f"there is no folder {folder}, or it cannot be opened")
        listing = list_folder(folder, now_s, self.settle_s, self.folder.nested)
        listing = self._settling.applied(listing, self._head.last if self._head else None)
        files = listing.settled
        self._listing = replace(listing, settled=files[-1:])
        watched = (*files[-_WATCHED_FILES:], *listing.subfolders)
        self._watched += [(folder, stamp.name, stamp) for stamp in watched]
        if listing.unsettled:
            self._looked_s = -math.inf
            if not files or (
                self._head and any(s.name == self._head.last.name for s in listing.unsettled)
            ):
                return None
        if not files:
            self._failure = "its folder holds no recordings", "offline" if self._head else "waiting"
            return None
        self._oldest = files[0].name
        recorded = (*self.recorded, *self.folder.recorded, *renaming.moved_repairs(self.folder))
        self._recorded = tuple(dict.fromkeys(recorded))
        settings = repr((software(), self.point.machine, self.point.limits, self.folder))
        passed, withdrawn = len(times_passed(self.folder.repaired)), self._withdrawn
        known = msgpack.encode((settings, files, model_stamp, self._recorded, passed, withdrawn))
        self._digest = hashlib.sha256(known).digest()
        if self._head and self._head.digest == self._digest:
            return None
        ledger = self._stored(state.read_ledger)
        given = self.point, self.folder, files, ledger, self._recorded, withdrawn, self._carried
        return partial(_attempt, self.point.full_name, partial(Judging, *given))

    def _stored(self, read: Callable[[Path], state.Part | None]) -> state.Part | None:
        try:
            return read(self.state_path)
        except state.DamagedStateError:
            self._notes = ["Its stored state was damaged, so the folder was judged anew."]
            return None

    def _keep(self, judged: Judged) -> None:
        entries = judged.ledger.entries
        now_s = max(time.time(), entries[-1].stamp.touched_ns / 1e9)  # its clock may be set back
        dated = [(entry.stamp.text, entry.date) for entry in entries if entry.date]
        before = self._head
        self._head = state.Head(
            self._digest,
            judged.result,
            entries[-1].stamp,
            longest_step_s(entries, datetime.fromtimestamp(now_s + _AHEAD_S)),
            self._recorded,
            max(dated, key=lambda each: each[1], default=None),
            bytes(self.folder.path),
            self.first_key,
            oldest=next((e.origin.checksum for e in entries if e.stamp.name == self._oldest), 0),
            newest=entries[-1].origin.checksum if entries[-1].seconds else 0,
            point=self.point.full_name,
        )
        self._unkept, self._carried = None, ()
        try:
            state.write_state(self.state_path, self._head, judged.ledger)
            renaming.leave_hints(
                self.state_path, self.point.full_name, self.folder, self._head, before
            )
        except (RotorwatchError, OSError) as error:
            self._unkept = judged.ledger
            self._notes.append(f"Its state could not be kept: {error}.")

    def _described(self) -> PointResult:
        """The last result, with what the folder now says against it."""
        listing, name = self._listing, self.point.name
        result = (
            replace(self._head.result, name=name)
            if self._head
            else PointResult(name, None, "waiting", "")
        )
        if self._failure:
            why, word = self._failure
            result = result.doubted(f"It cannot be judged: {legible(why).rstrip('.')}.", word)
        elif self._head is None:
            result = result.doubted("Its first recording is still being written.")
        standing = [a for a in self._carried if not withdrawal_of(a.causes, self._withdrawn)]
        result = replace(with_held(result, standing, ()), state=result.state)
        notes = [
            *self._notes,
            *(f"{s.text} is still being written." for s in listing.unsettled[:1]),
        ]
        latest_ns = max((s.written_ns for s in listing.settled + listing.unsettled), default=0)
        if listing.below and listing.below.written_ns > latest_ns:
            result = result.doubted(
                f"The newest recording, {listing.below.text}, is in a subfolder and is not judged: "
                "move it up, or give the point that folder."
            )
        elif listing.below:
            notes.append(f"Passed over the recordings in subfolders, such as {listing.below.text}.")
        if listing.others:
            newest = max(listing.others, key=lambda stamp: stamp.written_ns)
            passed = (
                f"Passed over {len(listing.others):,} file(s) that are not named like the rest, "
                f"such as {newest.text}."
            )
            if (newest.written_ns - latest_ns) / 1e9 > _COMPANION_S:
                result = result.doubted(f"{passed} It is the newest: rename it, or move it away.")
            else:
                notes.append(passed)
        return result.noted(*notes)


def _dated_ahead(head: state.Head, now_s: float) -> str | None:
    """A file whose date, or whose time on the disk, has yet to come."""
    if head.dated_last and head.dated_last[1] > datetime.fromtimestamp(now_s + _AHEAD_S):
        return head.dated_last[0]
    return head.last.text if head.last.written_ns / 1e9 > now_s + _AHEAD_S else None


def usual_date(last_dates: Iterable[datetime | None]) -> datetime:
    """When most of a plant's folders had their last recording."""
    dates = [date for date in last_dates if date]
    return min(statistics.median_high(dates), datetime.now()) if dates else datetime.min


def _attempt(name: str, judging: Callable[[], Judging]) -> Judged | str:
    try:
        return judging().judged()
    except (RotorwatchError, OSError) as error:
        return str(error)
    except Exception as error:  # one point must not stop the others
        log.exception("%s could not be judged", name)
        return f"{type(error).__name__}: {error}"
