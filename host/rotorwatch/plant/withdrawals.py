"""False alarms that someone has withdrawn. They lie beside the plant file, for all who read it."""

import json
import threading
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct, convert, to_builtins

from rotorwatch.errors import InputError
from rotorwatch.files import write_bytes

VERSION = 1
_writing = threading.Lock()


class Withdrawal(Struct, frozen=True):
    """The recordings with these `checksums` are not to count, at the point or the folder's key.

    With an `edit`, they count on: only the alarm that they gave before that edit is withdrawn.
    """

    point: str
    folder: str
    channels: tuple[str, ...]
    checksums: tuple[int, ...]
    by: str
    note: str
    time: datetime
    edit: str = ""

    @property
    def text(self) -> str:
        return f"withdrawn by {self.by} on {self.time:%Y-%m-%d}: {self.note.rstrip('.')}"


class _Shared(Struct):
    version: int
    withdrawn: tuple[Withdrawal, ...]


def signed(by: str, note: str) -> tuple[str, str, datetime]:
    """The `by`, `note` and `time` of a withdrawal that is made now."""
    by, note = " ".join(by.split()), " ".join(note.split())
    if not (by and note and (by + note).isprintable()):
        raise InputError("to withdraw an alarm, give your name and a note on why it is false")
    return by, note, datetime.now().replace(microsecond=0)


def withdrawals_path(plant_file: Path) -> Path:
    return plant_file.with_suffix(".withdrawn.json")


def read_withdrawals(plant_file: Path) -> tuple[Withdrawal, ...]:
    path = withdrawals_path(plant_file)
    try:
        known = json.loads(path.read_bytes())
        if known["version"] <= VERSION:
            return convert(known, _Shared).withdrawn
    except FileNotFoundError:
        return ()
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"the withdrawn alarms, {path}, cannot be read ({error}): restore that file, or delete "
            "it and withdraw them again"
        ) from error
    raise InputError(f"{path} was written by a newer rotorwatch: upgrade to use it")


def share_withdrawal(plant_file: Path, withdrawal: Withdrawal) -> None:
    with _writing:
        known = _Shared(VERSION, (*read_withdrawals(plant_file), withdrawal))
        write_bytes(withdrawals_path(plant_file), json.dumps(to_builtins(known), indent=1).encode())


def withdrawal_of(
    causes: Sequence[int], withdrawn: Sequence[Withdrawal], edit: str = ""
) -> Withdrawal | None:
    """The latest that names one of these recordings, if all of them are withdrawn."""
    withdrawn = [each for each in withdrawn if each.edit in ("", edit)]
    if set(causes).difference(*(each.checksums for each in withdrawn)):
        return None
    return next((w for w in reversed(withdrawn) if not set(causes).isdisjoint(w.checksums)), None)
