"""A plant file's tables for a machine and its points, and the point that one describes."""

import math
import os
import re
from collections.abc import Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from rotorwatch.bindings.indicators import Limits, encode_limits
from rotorwatch.bindings.monitor import MAX_LEARNING
from rotorwatch.errors import InputError, located
from rotorwatch.node.formatting import parse_duration
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.ports import is_port
from rotorwatch.node.status import RANGES_G, Settings
from rotorwatch.parameters import require_whole
from rotorwatch.physics import Machine
from rotorwatch.physics.machine_file import (
    MachineTable,
    converted,
    like,
)
from rotorwatch.physics.notation import each_of
from rotorwatch.plant.points import (
    FolderSettings,
    NodeSettings,
    Point,
    Repair,
)
from rotorwatch.recordings import ReadOptions

MAX_NAME = 100
#: Of a device on a serial line, and so of a unit behind a gateway (Modbus over serial line, 2.2).
MAX_MODBUS_NUMBER = 247

REPAIRED = like("2025-06-01", '[2024-03-05, "2025-06-01.csv"]')
OVERDUE = like('"45d"', '"off"')
_VIRTUAL = re.compile(r"(sim|emu|simline)://([^?]+)(.*)", re.DOTALL)
_LIMIT_WORDS = {"auto": None, "off": math.inf}


class PlantMachineTable(MachineTable, kw_only=True):
    repaired: Annotated[Any, REPAIRED] = None
    point: Annotated[
        list[dict[str, Any]], Meta(description="[[machine.point]], in double brackets")
    ] = field(default_factory=list)


class _PointTable(Struct, forbid_unknown_fields=True, kw_only=True):
    name: Annotated[str | int, like('"Motor DE"')]
    modbus_unit: Annotated[int | None, like("7")] = None
    interval: Annotated[str | int | None, like('"5min"', '"30d"')] = None
    limits: Annotated[dict[str, list[float | str] | str], like('{ peak = [2, 5, "off"] }')] = {}


class NodeTable(_PointTable, kw_only=True):
    port: Annotated[str, like('"/dev/ttyUSB0"')]
    address: Annotated[int | None, like("3")] = None
    baud: Annotated[int | None, like("115200")] = None
    parity: Annotated[str | None, like('"even"', '"none"')] = None
    range: Annotated[int | None, like("16")] = None
    ppr: Annotated[int | None, like("1")] = None


class FolderTable(_PointTable, kw_only=True):
    folder: Annotated[str, like('"route/P2/NDE"')]
    rate: Annotated[float | None, like("20480")] = None
    unit: Annotated[str | None, like('"g" (a Modbus unit number is modbus_unit)')] = None
    scale: Annotated[float, like("0.1")] = 1.0
    channel: Annotated[str | int | list[str | int] | None, like("1", '["x", "y"]')] = None
    force: Annotated[bool, like("true")] = False
    baseline: Annotated[int | None, like("3")] = None
    model: Annotated[str | None, like('"pump.rwm"')] = None
    repaired: Annotated[Any, REPAIRED] = None
    overdue: Annotated[str | None, OVERDUE] = None


def refuse(given: Mapping[str, Any], own: type[Struct], other: type[Struct], why: str) -> None:
    """Refuse a key that is not one of `own`, but is one of `other`."""
    for key in given:
        if key in other.__struct_fields__ and key not in own.__struct_fields__:
            raise InputError(f"{key} {why}")


def name_of(given: str | int) -> str:
    name = " ".join(str(given).split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"a name is 1 to {MAX_NAME} printable characters: choose another")
    return name


def point_of(
    given: Mapping[str, Any], machine: Machine, repaired: tuple[Repair, ...], folder: Path
) -> Point:
    if "port" in given and "folder" in given:
        raise InputError("it has a port and a folder: make a point of each")
    kind, other = (NodeTable, FolderTable) if "port" in given else (FolderTable, NodeTable)
    if "port" not in given and "folder" not in given:
        known = {*kind.__struct_fields__, *other.__struct_fields__}
        odd = "".join(f" ({key!r} is no key of a point)" for key in given if key not in known)
        raise InputError(f'write port = "/dev/ttyUSB0" for a node, or folder = "route/P2"{odd}')
    refuse(given, kind, other, f"is for a {'folder' if 'port' in given else 'node'}: take it out")
    refuse(given, kind, PlantMachineTable, "is the machine's: move it above its first point")
    table: _PointTable
    source: NodeSettings | FolderSettings
    if "port" in given:
        source = _node(table := converted(given, NodeTable), folder)
    else:
        source = _folder(table := converted(given, FolderTable), repaired, folder)
    if table.modbus_unit is not None:
        require_whole("modbus_unit", table.modbus_unit, 1, MAX_MODBUS_NUMBER)
    with located("limits"):
        limits = _limits(table.limits)
    return Point(name_of(table.name), machine, source, limits, table.modbus_unit)


def _node(table: NodeTable, folder: Path) -> NodeSettings:
    if table.baud is not None:
        require_whole("baud", table.baud, 1)
    LineSettings.given(table.address, table.baud, table.parity)
    interval_s = _seconds("interval", table.interval)
    Settings(
        RANGES_G[0] if table.range is None else table.range,
        interval_s or 1,
        Machine(),
        ppr=table.ppr or 0,
    )
    port = table.port.strip()
    if virtual := _VIRTUAL.fullmatch(port):
        port = f"{virtual[1]}://{_beside(folder, 'port', virtual[2])}{virtual[3]}"
    elif not is_port(port):
        port = str(_beside(folder, "port", port))
    return NodeSettings(
        port, table.address, table.baud, interval_s, table.range, table.ppr, table.parity
    )


def _folder(table: FolderTable, repaired: tuple[Repair, ...], folder: Path) -> FolderSettings:
    if table.baseline is not None:
        require_whole("baseline", table.baseline, 1, MAX_LEARNING)
        if table.model is not None:
            raise InputError("baseline learns one, and model names a saved one: keep either")
    channels = tuple(map(str, each_of(table.channel)))
    path = _beside(folder, "folder", table.folder)
    return FolderSettings(
        path,
        os.path.relpath(path, folder) if path.drive == folder.drive else str(path),
        ReadOptions(table.rate, table.unit, table.scale, channels, table.force),
        table.baseline,
        None if table.model is None else _beside(folder, "model", table.model),
        _seconds("interval", table.interval),
        repaired + repairs_of(table.repaired),
        overdue_of(table.overdue),
    )


def _beside(folder: Path, key: str, written: str) -> Path:
    if not written.strip():
        raise InputError(f"{key} is empty: give a path, from the plant file's folder")
    if re.search(r"[\x00-\x1f]", written):  # such as "route\north", in which TOML sees a line feed
        raise InputError(f"{key} {written!r} holds a control character: write / in place of \\")
    path = Path(os.fsdecode(written.replace("\\", "/").encode()))  # also in an ASCII locale
    return path.expanduser() if path.parts[:1] == ("~",) else folder / path


def _seconds(key: str, given: str | int | None) -> int | None:
    with located(key):
        seconds = None if given is None else parse_duration(str(given))
        if seconds == 0:
            raise InputError("it must be a second or more")
    return seconds


def overdue_of(given: str | None) -> float | None:
    return math.inf if given == "off" else _seconds("overdue", given)


def repairs_of(given: object) -> tuple[Repair, ...]:
    return tuple(map(_repair, each_of(given)))


def _repair(given: object) -> Repair:
    if isinstance(given, str) and re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?", given):
        try:
            given = datetime.fromisoformat(given)
        except ValueError:
            raise InputError(f"repaired: {given} is no date: write year-month-day") from None
    if isinstance(given, datetime):
        return given.replace(tzinfo=None)
    if isinstance(given, date):
        return datetime.combine(given, time())
    if isinstance(given, str) or (type(given) is int and given >= 0):
        return given
    raise InputError(
        f"repaired cannot be {given!r:.80}: write its date, as in repaired = 2025-06-01, or the "
        "name or the number of the first file after it"
    )


def _limits(given: Mapping[str, list[float | str] | str]) -> Limits:
    limits = {}
    for name, three in given.items():
        words = [str(w).strip() for w in (three.split(",") if isinstance(three, str) else three)]
        try:
            limits[name] = tuple(_LIMIT_WORDS[w] if w in _LIMIT_WORDS else float(w) for w in words)
        except ValueError:
            raise InputError(f'each of {name} is a number, "off" or "auto"') from None
    if limits:
        encode_limits(limits)
    return limits
