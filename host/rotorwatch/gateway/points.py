"""Measuring points: what a gateway follows, and what they are called."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from rotorwatch.errors import InputError
from rotorwatch.files import StrPath, legible
from rotorwatch.gateway.options import (
    LONGEST_FULL_NAME,
    LONGEST_NAME,
    MOST_PORTS,
    VIRTUAL_PORT_COUNTS,
    check_name,
)
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.relay import is_virtual, port_identity

if TYPE_CHECKING:
    from rotorwatch.gateway.settings import Wanted

MOST_UNITS = 247  # Modbus has no more addresses


@dataclass(frozen=True)
class Point:
    """A place on a machine where vibration is measured.

    Attributes:
        name: Unique in its gateway. Every output has it as `machine`.
        port: The node's port or, with a `feed`, where else the measurements come from.
        part_of: The machine that it belongs to, if that has a name of its own.
        unit: Its Modbus unit number. By default its place among the points, from 1.
        feed: For a point that is no node: makes its `Feed` from the point and a `Shared`. The feed
            is started anew when this compares unequal.
        baud: Of a node, in place of the gateway's.
        line: Of a node on a shared line, whose baud rate then counts.
        wanted: The settings that a node is to be kept at.
        place: In a plant file, its port or folder, which stays when it is given another name.
        unit_by_place: Nobody has stated its `unit`.
    """

    name: str
    port: str
    part_of: str | None = None
    unit: int | None = None
    feed: Callable[["Point", Any], Any] | None = None
    baud: int | None = None
    wanted: "Wanted | None" = None
    place: str | None = None
    line: LineSettings | None = None
    unit_by_place: bool = False

    @property
    def spot(self) -> tuple[str, int | None]:
        """No two nodes can have the same."""
        return port_identity(self.port), self.line.address if self.line else None


Ports = Mapping[str, str] | Sequence[str | Point]
"""Each machine's port by its name, or a list of `PORT`, `NAME=PORT` and `Point`."""


def plant_file_in(given: Ports | StrPath) -> Path | None:
    """The plant file, if that is what is given: a path, or a list of one that ends in `.toml`."""
    if isinstance(given, str | PathLike):
        return Path(given)
    words = [] if isinstance(given, Mapping) else [w for w in given if not isinstance(w, Point)]
    files = [word for word in words if str(word).lower().endswith(".toml")]
    if files and len(given) > 1:
        raise InputError(f"a plant file comes alone: put the other points into {files[0]}")
    return Path(files[0]) if files else None


def points_of(ports: Ports) -> dict[str, Point]:
    """Checked and numbered, by name. A port with no name is called after itself."""
    given = [*ports.items()] if isinstance(ports, Mapping) else [_split(port) for port in ports]
    short = Counter(_short_name(str(port)) if name is None else name for name, port in given)
    points = []
    for name, port in given:
        if isinstance(port, Point):
            points.append(port)
            continue
        if name is None:
            unique = _short_name(port) and short[_short_name(port)] == 1
            name = (_short_name(port) if unique else port.partition("?")[0])[-LONGEST_NAME:]
        points.append(Point(legible(name), port))
    _check(points)
    return {point.name: point for point in _numbered(points)}


def points_on_line(given: Sequence[str], lines: Sequence[LineSettings]) -> list[Point]:
    """The nodes at these places on one `PORT` or `NAME=PORT`."""
    name, port = _split(given[0])
    if len(given) > 1 or plant_file_in(given) or not isinstance(port, str):
        raise InputError("--address goes with one port: for more, write a plant file")
    stem = legible(name or _short_name(port))
    alone = name and len(lines) == 1
    return [Point(stem if alone else f"{stem} {each.address}", port, line=each) for each in lines]


def _check(points: Sequence[Point]) -> None:
    ports = [point.port for point in points if point.feed is None]
    count = sum(VIRTUAL_PORT_COUNTS if is_virtual(port) else 1 for port in ports)
    if not points or count > MOST_PORTS:
        virtual = f" (a virtual one counts as {VIRTUAL_PORT_COUNTS})" * (count > len(ports))
        raise InputError(
            f"a gateway follows 1 to {MOST_PORTS} ports, not {count}{virtual}: for more, run "
            "several"
        )
    names, places = set(), set()
    framings: dict[str, str | None] = {}
    for point in points:
        if not point.port:
            raise InputError("a port is empty: write PORT or NAME=PORT")
        if point.feed is None:
            device, address = point.spot
            framing = point.line.framing if point.line else None
            if (device, address) in places:
                at = f" with address {address}" * bool(address)
                raise InputError(f"the port {point.port} is given twice{at}")
            if framings.setdefault(device, framing) != framing:
                raise InputError(
                    f"the nodes on {point.port} each need an address, and one baud and parity"
                )
            places.add((device, address))
        check_name(point.name, LONGEST_FULL_NAME if point.part_of else LONGEST_NAME)
        if point.name in names:
            raise InputError(f"two machines are named {point.name!r}: give each its own NAME=PORT")
        names.add(point.name)


def _numbered(points: Sequence[Point]) -> list[Point]:
    owners: dict[int, str] = {}
    numbered = []
    for place, point in enumerate(points, 1):
        if point.unit is not None and not 1 <= point.unit <= MOST_UNITS:
            raise InputError(f"{point.name}: a Modbus unit is 1 to {MOST_UNITS}, not {point.unit}")
        unit = point.unit or (place if place <= MOST_UNITS else None)
        if unit and owners.setdefault(unit, point.name) != point.name:
            raise InputError(
                f"{owners[unit]} and {point.name} are both Modbus unit {unit}: change one"
            )
        by_place = point.unit_by_place or point.unit is None
        numbered.append(replace(point, unit=unit, unit_by_place=by_place))
    return numbered


def _split(given: str | Point) -> tuple[str | None, str | Point]:
    if isinstance(given, Point):
        return given.name, given
    name, equals, port = given.partition("=")
    return (name, port) if equals and "://" not in name else (None, given)


def _short_name(port: str) -> str:
    return PurePath(port.partition("?")[0]).name.removesuffix(".flash")
