"""What a plant file describes: machines, and the points at which each is measured."""

import difflib
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from rotorwatch.bindings.indicators import Limits
from rotorwatch.errors import InputError
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.physics import Machine
from rotorwatch.recordings import ReadOptions
from rotorwatch.results import brief

#: The first snapshot after a repair: its number or its file's name, or the time of the repair.
Repair = int | str | datetime


@dataclass(frozen=True)
class RecordedRepair:
    """One that a gateway recorded, when the file `after`, of that size and time, was the last.

    It has a `time` if that file is dated before it, so that dates can tell what follows it.
    `checksums` are those of that file, and then of any that had come out of order.
    """

    after: bytes
    size: int
    written_ns: int
    time: datetime | None
    checksums: tuple[int, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class NodeSettings:
    """How to reach a node, and what it is to be set to. None leaves a setting as it is."""

    port: str
    address: int | None = None
    baud: int | None = None
    interval_s: int | None = None
    range_g: int | None = None
    ppr: int | None = None
    parity: str | None = None

    @property
    def line(self) -> LineSettings | None:
        return LineSettings.given(self.address, self.baud, self.parity)


@dataclass(frozen=True)
class FolderSettings:
    """A folder of recordings, with the options of `health`.

    Attributes:
        key: Tells it from the plant's other folders, and outlasts a change of the point's name.
        overdue_s: So long with no new recording is a warning. None goes by their spacing.
        recorded: The repairs that gateways recorded for it.
        recorded_elsewhere: Those for this point, under a folder that the plant no longer has.
        nested: The folders right within it that are other points', or lead to those.
    """

    path: Path
    key: str = ""
    reading: ReadOptions = field(default_factory=ReadOptions)
    baseline: int | None = None
    model: Path | None = None
    interval_s: float | None = None
    repaired: tuple[Repair, ...] = ()
    overdue_s: float | None = None
    recorded: tuple[RecordedRepair, ...] = ()
    recorded_elsewhere: tuple[RecordedRepair, ...] = ()
    nested: tuple[str, ...] = ()


@dataclass(frozen=True)
class Point:
    """One place on a machine. `modbus_unit` is None past the last number that Modbus has.

    With `unit_by_place`, the file does not state it.
    """

    name: str
    machine: Machine
    source: NodeSettings | FolderSettings
    limits: Limits = field(default_factory=dict)
    modbus_unit: int | None = None
    unit_by_place: bool = False

    @property
    def full_name(self) -> str:
        """Such as "Pump 2/Motor DE". No two in a plant are alike."""
        return f"{self.machine.name}/{self.name}"


@dataclass(frozen=True)
class PlantMachine:
    """A machine with its points."""

    name: str
    machine: Machine
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Plant:
    """A plant file's contents, in its order, and the `catalogues` that it names."""

    path: Path
    name: str | None
    machines: tuple[PlantMachine, ...]
    catalogues: tuple[Path, ...] = ()

    @property
    def points(self) -> list[Point]:
        return [point for machine in self.machines for point in machine.points]

    def node_named(self, name: str) -> tuple[Point, NodeSettings]:
        """The node with that full name, or the only one with that name or on that machine."""
        wanted, points = folded(name), self.points
        found = [p for p in points if folded(p.full_name) == wanted] or [
            p for p in points if wanted in (folded(p.name), folded(p.machine.name or ""))
        ]
        nodes = [(p, p.source) for p in found if isinstance(p.source, NodeSettings)]
        if len(nodes) == 1:
            return nodes[0]
        if nodes:
            first, second, *_ = (point.full_name for point, _ in nodes)
            raise InputError(
                f"{name!r} fits {len(nodes)} nodes: give machine and point, "
                f"as in {first!r} or {second!r}"
            )
        if found:
            raise InputError(f"{found[0].full_name!r} is a folder, not a node: `survey` judges it")
        known = [p.full_name for p in points if isinstance(p.source, NodeSettings)]
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.4)
        cure = f"did you mean {close[0]!r}?" if close else "give a node's name, or its port"
        raise InputError(f"there is no point or port {name!r}: {cure}")

    def __repr__(self) -> str:
        return brief(self, name=self.name, machines=len(self.machines), points=len(self.points))


def folded(name: str) -> str:
    """Names that differ only in case or in their spaces are one name."""
    return "/".join(" ".join(part.split()) for part in name.casefold().split("/"))
