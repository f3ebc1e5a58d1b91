"""How far a folder has been judged, in a form that only the same build can take up."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from msgspec import DecodeError, msgpack

from rotorwatch.bindings.monitor_image import build_identity
from rotorwatch.health.follower import Mark, Opening, Record
from rotorwatch.health.run import Snapshot
from rotorwatch.plant.opinion import Opinion
from rotorwatch.plant.state import Entry, Ledger
from rotorwatch.recordings import SignalSpec


@cache
def software() -> str:
    """Another may judge the same files otherwise, and means other things by what it stores."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    digest = hashlib.sha256(b"".join(sources)).hexdigest()
    return f"{version('rotorwatch')} {build_identity()} {digest}"


@dataclass(frozen=True)
class Progress:
    """`marks` lie before and after the last recording, which is the one most likely to change."""

    opening: Opening
    baseline: int | None
    record: Record
    marks: tuple[Mark, ...]
    opinion: Opinion | None
    late: tuple[Opinion, ...] = ()
    cause: str | None = None

    @classmethod
    def of(cls, ledger: Ledger) -> "Progress | None":
        """None if another build wrote it."""
        try:
            return msgpack.decode(ledger.progress, type=cls) if software() in ledger.basis else None
        except DecodeError:
            return None


@dataclass(frozen=True)
class SoFar:
    """Each recording that a ledger has, with its snapshot. The first has `first_number`.

    `cause` is the file that gives the severity, if that came out of order.
    """

    first_number: int
    entries: tuple[Entry, ...]
    snapshots: tuple[Snapshot, ...]
    signal: SignalSpec
    own_speeds: bool
    cause: str | None

    @classmethod
    def of(cls, ledger: Ledger) -> "SoFar | None":
        """None if another build wrote it."""
        if (progress := Progress.of(ledger)) is None:
            return None
        first, opening = ledger.inherited.count if ledger.inherited else 0, progress.opening
        snapshots = progress.record.snapshots
        return cls(
            first, ledger.entries, snapshots, opening.signal, opening.own_speeds, progress.cause
        )
