"""The `survey` workflow: judge every folder of a plant once, and rank the machines."""

import hashlib
import logging
import operator
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from rotorwatch.errors import InputError
from rotorwatch.files import StrPath, write_bytes
from rotorwatch.plant.changes import changes_since
from rotorwatch.plant.departed import Departed
from rotorwatch.plant.folder import SETTLE_S, FolderPoint, Job, Poll, usual_date
from rotorwatch.plant.plant_file import read_plant
from rotorwatch.plant.points import FolderSettings, Plant, Point, folded
from rotorwatch.plant.ranking import Survey, ranked
from rotorwatch.plant.renaming import Neighbours, copy_states, state_name
from rotorwatch.plant.results import NOT_SURVEYED, PointResult, machine_result
from rotorwatch.plant.settling import STALL_S
from rotorwatch.plant.twins import Twins
from rotorwatch.plant.withdrawals import Withdrawal, read_withdrawals, share_withdrawal, signed
from rotorwatch.progress import Progress
from rotorwatch.recordings import map_ordered

log = logging.getLogger(__name__)

_ROUNDS = "survey.json"


def survey(
    plant: StrPath | Plant,
    *,
    state: StrPath | None = None,
    afresh: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Judge every folder point of a plant, and rank its machines. Only new files are read.

    Args:
        plant: A plant file.
        state: The folder in which it keeps what it has judged; by default one of the user's own.
        afresh: Forget what was judged, so that only the files that are there now count.
        executor: Judges the points that have new files.
        progress: Told of each folder point.
    """
    plant = plant if isinstance(plant, Plant) else read_plant(plant)
    kept = _state_folder(plant, state)
    folders = _folders(plant, kept)
    for folder in folders if afresh else ():
        folder.forget()
    polls = _polled(folders, executor, progress)
    polls |= _settled([folder for folder in folders if polls[folder].unsettled], polls, executor)
    usual = usual_date(poll.result.last_date for poll in polls.values())
    twins = Twins()
    for folder in folders:
        twins.note(folder, folder.latest_content)
    judged = {f: twins.doubted(f, f.lagging(polls[f].result, usual)) for f in folders}
    results = {folder.point.full_name: result for folder, result in judged.items()}
    departed = Departed(plant, kept)
    left = {} if afresh else departed.results(folders)
    departed.keep_with(judged, [*left])

    def result_of(point: Point) -> PointResult:
        node = PointResult(
            point.name, None, NOT_SURVEYED, "It is a node, which rotorwatch stream follows."
        )
        return results.get(point.full_name, node)

    points = {machine.name: [*map(result_of, machine.points)] for machine in plant.machines}
    for each, result in left.items():
        points.setdefault(each.machine, []).append(result)
    machines = [machine_result(name, own) for name, own in points.items()]
    changes = changes_since(kept / _ROUNDS, machines)
    return Survey(plant, ranked(machines, changes), changes)


def withdraw_alarm(
    plant: StrPath | Plant, point: str, by: str, note: str, *, state: StrPath | None = None
) -> None:
    """Declare false the alarm that the last survey gave a folder point. Its baseline stays.

    The recordings that last raised it no longer count, in any survey or gateway of this plant file,
    and an earlier alarm stays. Those that show none under corrected settings count on.

    Args:
        plant: A plant file.
        point: Its full name, such as "Pump 2/DE". "Pump 2/DE/0417.csv" withdraws only that file.
        by: Who says so.
        note: Why the alarm is false.
        state: As for `survey`.
    """
    plant = plant if isinstance(plant, Plant) else read_plant(plant)
    kept, parts = _state_folder(plant, state), point.split("/")
    folders = {folded(folder.point.full_name): folder for folder in _folders(plant, kept)}
    for count in range(len(parts), 0, -1):
        if found := folders.get(folded("/".join(parts[:count]))):
            found.recall()
            share_withdrawal(plant.path, found.withdrawal(by, note, "/".join(parts[count:])))
            return
    departed = Departed(plant, kept)
    left = next((each for each in departed.known if folded(each.full_name) == folded(point)), None)
    if left is None:
        raise InputError(f"{plant.path} has no folder point {point!r}: write MACHINE/POINT")
    # It names no recording, so the alarm is back if the folder is.
    share_withdrawal(plant.path, Withdrawal(left.full_name, "", (), (), *signed(by, note)))
    departed.keep([each for each in departed.known if each != left])


def _folders(plant: Plant, kept: Path) -> list[FolderPoint]:
    points = [(p, p.source) for p in plant.points if isinstance(p.source, FolderSettings)]
    used, withdrawals = {state_name(source) for _, source in points}, read_withdrawals(plant.path)
    neighbours = Neighbours(is_left=lambda name: name not in used)
    folders = [FolderPoint(p, kept, SETTLE_S, neighbours, STALL_S, True) for p, _ in points]
    for folder in folders:
        folder.heed(withdrawals)
    return folders


def default_state_folder(plant_file: Path) -> Path:
    """One for each plant file, under the user's own: an archive may be read-only, or shared."""
    place = hashlib.sha256(bytes(plant_file.resolve())).hexdigest()[:16]
    return user_data_path("rotorwatch") / "surveys" / place


def _state_folder(plant: Plant, given: StrPath | None) -> Path:
    """A plant file in a new place goes on from the latest survey that had its recordings."""
    if given:
        return Path(given)
    kept = default_state_folder(plant.path)
    if not kept.exists():
        folders = [p.source for p in plant.points if isinstance(p.source, FolderSettings)]
        with suppress(InputError, OSError):
            surveys = sorted(kept.parent.glob(f"*/{_ROUNDS}"), key=lambda p: -p.stat().st_mtime)
            if last := next((s for s in surveys if copy_states(s.parent, kept, folders)), None):
                write_bytes(kept / _ROUNDS, last.read_bytes())
    return kept


def _polled(
    folders: Sequence[FolderPoint], executor: Executor | None, progress: Progress | None
) -> dict[FolderPoint, Poll]:
    """Without their snapshots, so that memory does not grow with the archive."""
    polls: dict[FolderPoint, Poll] = {}
    working: deque[FolderPoint] = deque()

    def done(folder: FolderPoint, poll: Poll) -> None:
        polls[folder] = Poll(poll.result, unsettled=poll.unsettled)
        if progress:
            progress(len(polls), len(folders))

    def jobs() -> Iterator[Job]:
        for folder in folders:
            if job := folder.begin():
                working.append(folder)
                yield job
            else:
                done(folder, folder.end(None))

    for outcome in map_ordered(operator.call, jobs(), executor):
        folder = working.popleft()
        done(folder, folder.end(outcome))
    return polls


def _settled(
    folders: Sequence[FolderPoint], before: dict[FolderPoint, Poll], executor: Executor | None
) -> dict[FolderPoint, Poll]:
    """An upload that has stalled gets as long as in a gateway. What still waits is a doubt."""
    polls: dict[FolderPoint, Poll] = {}
    told: set[FolderPoint] = set()
    waiting, deadline = folders, time.monotonic() + STALL_S + 2 * SETTLE_S
    while waiting and time.monotonic() < deadline:
        time.sleep(SETTLE_S)
        stalled = {folder for folder in waiting if folder.is_stalled}
        polls |= _polled(waiting, executor, None)
        waiting = [f for f in waiting if f.is_stalled or (polls[f].unsettled and f in stalled)]
        for folder in (each for each in waiting if each not in told):
            file = folder.folder.path / polls[folder].unsettled[0]
            log.warning("%s looks half-written: waiting up to %.0f s for it", file, STALL_S)
        told.update(waiting)
    for folder, poll in polls.items():
        if poll.unsettled[:1] == before[folder].unsettled[:1] and poll.result.recordings:
            doubt = f"{poll.unsettled[0]} was not judged: run the survey again when it is whole."
            polls[folder] = Poll(poll.result.doubted(doubt))
    return polls
