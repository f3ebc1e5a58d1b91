"""A folder point's state file: a short head, which is all that a quiet poll reads, and a ledger."""

import struct
import zlib
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

from msgspec import DecodeError, Struct, msgpack

from rotorwatch.errors import InputError
from rotorwatch.files import write_bytes
from rotorwatch.plant.listing import Stamp, checksum_of
from rotorwatch.plant.points import RecordedRepair
from rotorwatch.plant.results import Heard, PointResult, Sign

MAGIC = b"RWPT"
VERSION = 1

_START = struct.Struct("<4sI")
#: Before the head and before the ledger: the length and the CRC-32 of its MessagePack.
_PART = struct.Struct("<II")

Part = TypeVar("Part", bound=Struct)


class DamagedStateError(InputError):
    """The file is not what was written."""


class Head(Struct, frozen=True):
    """The result for the files and the settings that have this `digest`.

    Attributes:
        last: The last recording that was judged.
        longest_step_s: Between two of its recordings, or 0 if they have no dates.
        recorded: The repairs that it was judged with, other than those in the plant file.
        dated_last: The file with the latest date, and that date.
        folder: Where the recordings were.
        first_key: The key that the folder had before it was renamed, if it was.
        left: Its point has gone on to a copy of the folder.
        oldest: The checksum of the folder's first file.
        newest: That of its last, if that could be judged.
        point: The full name of the point that had it last.
    """

    digest: bytes
    result: PointResult
    last: Stamp
    longest_step_s: float
    recorded: tuple[RecordedRepair, ...] = ()
    dated_last: tuple[str, datetime] | None = None
    folder: bytes = b""
    first_key: bytes = b""
    left: bool = False
    oldest: int = 0
    newest: int = 0
    point: str = ""


class Origin(Struct, frozen=True, array_like=True):
    """A file as it was first seen. A copy of it has other times, and the same origin.

    Attributes:
        arrived_ns: When it came into the folder, whatever time it brought along.
        batch: Counts the polls that found new files, so no clock has a say in it.
    """

    checksum: int
    written_ns: int
    arrived_ns: int
    batch: int


class Reference(Struct, frozen=True, array_like=True):
    """The first recording at a speed, which `is_learned` if it went into the baseline.

    `rms` has its levels, velocities, octaves and gear meshes. `mode` stands for an unknown speed.
    """

    file: str
    rpm: float | None
    mode: int | None
    is_learned: bool
    rms: dict[str, float]


class Entry(Struct, frozen=True, array_like=True):
    """One recording that was judged.

    Attributes:
        problem: Why it could not be read.
        follows_repair: A new baseline began with it.
        latched: The alarm or the danger that stood after it, with the fault that it named.
        learned: The baseline was complete when it came.
        signs: What `analyze` found in it, as far as that counts.
        is_withdrawn: Someone has withdrawn its alarm, so it is passed over.
        is_alarming: It speaks for an alarm itself.
        reference: Its figures, if later ones are held against them.
        comparison: "compared" with what was learned, the "first" at its speed, or "repeated" at a
            speed outside the learned ones; or none of these.
    """

    stamp: Stamp
    date: datetime | None
    seconds: float
    problem: str | None
    follows_repair: bool
    latched: tuple[str, Heard | None] | None
    origin: Origin = Origin(0, 0, 0, 0)
    learned: bool = False
    signs: tuple[Sign, ...] = ()
    is_withdrawn: bool = False
    is_alarming: bool = False
    reference: Reference | None = None
    comparison: str | None = None

    @property
    def written_ns(self) -> int:
        """Its time before any copying."""
        return self.origin.written_ns or self.stamp.written_ns

    @property
    def content(self) -> tuple[int, int]:
        """Alike only for a copy."""
        return self.stamp.size, self.origin.checksum

    def is_in(self, folder: Path, now: Stamp | None) -> bool:
        """Whether that file is this recording, or a copy of it. Only a new time has it opened."""
        if now is None or now.size != self.stamp.size:
            return False
        same_time = now.written_ns == self.stamp.written_ns
        return same_time or 0 != self.origin.checksum == checksum_of(folder, now.name)


class Inherited(Struct, frozen=True):
    """What `count` recordings left, which had gone from the folder when it was judged anew.

    `baseline` is the table of the one that they began. If that is `lost`, later files stand in.
    `causes` are the checksums of those that spoke for the `latched` alarm.
    """

    count: int
    baseline: bytes | None = None
    latched: tuple[str, Heard | None] | None = None
    lost: bool = False
    causes: tuple[int, ...] = ()
    references: tuple[Reference, ...] = ()


class Terms(Struct, frozen=True):
    """What a point is judged by: its `settings`, and those of its `learning`."""

    settings: str = ""
    learning: str = ""


class Alarm(Struct, frozen=True):
    """An alarm or a danger, as it stood with that last `date` and those known `repairs`.

    Attributes:
        began: The date of the recording that raised it.
        causes: The checksums of the recordings that speak for it.
        latest: Those of them that raised it above an earlier alarm, if there was one.
    """

    severity: str
    faults: tuple[Heard, ...]
    date: datetime | None
    repairs: tuple[str, ...]
    began: datetime | None = None
    causes: tuple[int, ...] = ()
    terms: Terms = Terms()
    latest: tuple[int, ...] = ()


class Revision(Struct, frozen=True):
    """Why an alarm ended or lessened with no repair, when the point had so many `recordings`."""

    number: int
    text: str
    recordings: int
    withdrawals: int = 0  # how many the point had then


class Ledger(Struct, frozen=True):
    """What was judged. Every release reads all of it but `progress`.

    Attributes:
        reading: The reading options that `baseline`, the present one's table, was learned with.
        basis: The build and the settings that can take up `progress`.
        alarm: The one that the files show, if any.
        held: The gravest that they no longer show, since they or the settings have changed.
        also_held: Any others of that kind.
        late: The files that came after the last one, or with it, and sort before older ones.
        placed: The plant file's repairs that have a date, each behind the last file before it came.
    """

    entries: tuple[Entry, ...]
    inherited: Inherited | None
    reading: str
    baseline: bytes | None
    basis: str
    progress: bytes
    alarm: Alarm | None = None
    held: Alarm | None = None
    late: tuple[Stamp, ...] = ()
    placed: tuple[RecordedRepair, ...] = ()
    revision: Revision | None = None
    also_held: tuple[Alarm, ...] = ()
    terms: Terms = Terms()

    @property
    def all_held(self) -> tuple[Alarm, ...]:
        return (self.held, *self.also_held) if self.held else ()

    @property
    def alarms(self) -> tuple[Alarm, ...]:
        return (*self.all_held, self.alarm) if self.alarm else self.all_held

    @property
    def late_checksums(self) -> tuple[int, ...]:
        return tuple(entry.origin.checksum for entry in self.entries if entry.stamp in self.late)


class _Anything(Struct):
    pass


def write_state(path: Path, head: Head, ledger: Ledger) -> None:
    parts = (msgpack.encode(head), msgpack.encode(ledger))
    framed = (_PART.pack(len(part), zlib.crc32(part)) + part for part in parts)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_bytes(path, b"".join([_START.pack(MAGIC, VERSION), *framed]))


def read_head(path: Path) -> Head | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        _check_start(file, path)
        return _part(file, Head)


def read_ledger(path: Path) -> Ledger | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        _check_start(file, path)
        _part(file, _Anything)  # another build's head may not be this one's
        return _part(file, Ledger)


def _check_start(file: BinaryIO, path: Path) -> None:
    magic, version = _START.unpack(file.read(_START.size).ljust(_START.size))
    if magic != MAGIC:
        raise DamagedStateError
    if version > VERSION:
        raise InputError(f"{path} was written by a newer rotorwatch: upgrade, or delete that file")


def _part(file: BinaryIO, kind: type[Part]) -> Part:
    try:
        length, crc = _PART.unpack(file.read(_PART.size))
        if zlib.crc32(data := file.read(length)) == crc:
            return msgpack.decode(data, type=kind)
    except (struct.error, DecodeError):
        pass
    raise DamagedStateError
