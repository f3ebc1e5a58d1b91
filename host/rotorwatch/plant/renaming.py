"""Finds a folder's state again after the folder was renamed, moved or copied.

Three small files name each state file: for its point's name, its folder's inode and its oldest
recording. Each is only a hint. The state is taken over if its last recording is in the new folder.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from rotorwatch.errors import RotorwatchError
from rotorwatch.files import write_bytes
from rotorwatch.plant import state
from rotorwatch.plant.listing import checksum_of, list_folder, stamp_of
from rotorwatch.plant.points import FolderSettings, RecordedRepair


def file_name(key: str, suffix: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()[:24] + suffix


@dataclass(frozen=True)
class Neighbours:
    """A plant's other points.

    Attributes:
        is_free: Whether a copy of a folder may go on under that folder's first key.
        is_left: Whether no folder of the plant has the state file of that name.
    """

    is_free: Callable[[bytes], bool] = bool
    is_left: Callable[[str], bool] = lambda _: False


def state_name(folder: FolderSettings) -> str:
    return file_name(folder.key or str(folder.path), ".point")


def leave_hints(
    state_path: Path,
    point_name: str,
    folder: FolderSettings,
    head: state.Head,
    before: state.Head | None = None,
) -> None:
    name = state_path.name.encode()
    if before and before.oldest != head.oldest:
        _content_hint(state_path, folder, before.oldest).unlink(missing_ok=True)
    by_content = _content_hint(state_path, folder, head.oldest)
    for hint in (*_hints(state_path, point_name, folder), by_content):
        if not (hint.exists() and hint.read_bytes() == name):
            write_bytes(hint, name)


def take_over(
    state_path: Path, point_name: str, folder: FolderSettings, neighbours: Neighbours
) -> state.Head | None:
    """Put the state that the folder had under another path at `state_path`, if there is one."""
    for former in _formers(state_path, point_name, folder, neighbours):
        with suppress(RotorwatchError, OSError, ValueError):
            was, ledger = state.read_head(former), state.read_ledger(former)
            if former == state_path or not (was and ledger and _holds(folder.path, ledger)):
                continue
            was_copied = _holds(Path(os.fsdecode(was.folder)), ledger)
            head, key = structs.replace(was, folder=bytes(folder.path)), os.fsencode(folder.key)
            if was_copied and not neighbours.is_free(was.first_key):
                head = structs.replace(head, first_key=key)
            state.write_state(state_path, head, ledger)
            leave_hints(state_path, point_name, folder, head)
            if not was_copied:
                former.unlink()
            elif head.first_key == was.first_key:  # another point may yet be given the first folder
                spare_key = b"%b left for %b" % (was.first_key, key)
                was = structs.replace(was, first_key=spare_key, left=True)
                state.write_state(former, was, ledger)
            return head
    return None


def last_state_name(state_path: Path, point_name: str) -> str:
    """Of the folder that the point was last judged by, if any."""
    with suppress(OSError, ValueError):
        return _name_hint(state_path, point_name).read_text("ascii")
    return ""


def left_alarms(state_path: Path, name: str, neighbours: Neighbours) -> tuple[state.Alarm, ...]:
    """Those of the state with that name, unless a point has its folder."""
    with suppress(RotorwatchError, OSError, ValueError):
        if neighbours.is_left(name) and (ledger := state.read_ledger(state_path.with_name(name))):
            return ledger.alarms
    return ()


def forget(state_path: Path, point_name: str) -> None:
    for path in state_path, _name_hint(state_path, point_name):
        path.unlink(missing_ok=True)


def copy_states(former: Path, kept: Path, folders: Sequence[FolderSettings]) -> bool:
    """Whether the state folder `former` had any of these, as when the whole plant has moved."""
    names, found = {path.name for path in former.iterdir()}, False
    for folder in (each for each in folders if state_name(each) in names):
        path = former / state_name(folder)
        with suppress(RotorwatchError, OSError):
            if (ledger := state.read_ledger(path)) and _holds(folder.path, ledger):
                kept.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_bytes(kept / path.name, path.read_bytes())
                found = True
    return found


def moved_repairs(folder: FolderSettings) -> list[RecordedRepair]:
    """Those of the point's former folder whose recordings are now here."""
    return [
        repair
        for repair in folder.recorded_elsewhere
        if (stamp := stamp_of(folder.path, repair.after)) and stamp.size == repair.size
        if repair.time
        or stamp.written_ns == repair.written_ns
        or checksum_of(folder.path, repair.after) in repair.checksums
    ]


def _formers(
    state_path: Path, point_name: str, folder: FolderSettings, neighbours: Neighbours
) -> Iterator[Path]:
    """Two points may have the same recordings, so these only lead to a state that is left."""
    if not state_path.parent.is_dir():
        return
    for hint in _hints(state_path, point_name, folder):
        with suppress(OSError, ValueError):
            yield state_path.with_name(hint.read_text("ascii"))
    with suppress(RotorwatchError, OSError, ValueError):
        for oldest in list_folder(folder.path, 0, 0, folder.nested).settled[:1]:
            hint = _content_hint(state_path, folder, checksum_of(folder.path, oldest.name))
            if neighbours.is_left(name := hint.read_text("ascii")):
                yield state_path.with_name(name)


def _content_hint(state_path: Path, folder: FolderSettings, checksum: int) -> Path:
    return state_path.with_name(file_name(f"oldest {checksum} {folder.reading.channels}", ".hint"))


def _name_hint(state_path: Path, point_name: str) -> Path:
    return state_path.with_name(file_name(f"name {point_name}", ".hint"))


def _hints(state_path: Path, point_name: str, folder: FolderSettings) -> list[Path]:
    hints = [_name_hint(state_path, point_name)]
    with suppress(OSError):
        key = f"inode {folder.path.stat().st_ino} {folder.reading.channels}"
        hints.append(state_path.with_name(file_name(key, ".hint")))
    return hints


def _holds(folder: Path, ledger: state.Ledger) -> bool:
    last = ledger.entries[-1]
    return last.is_in(folder, stamp_of(folder, last.stamp.name))
