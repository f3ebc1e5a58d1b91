"""The plant file: a list of machine files, each with its points."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from rotorwatch.errors import InputError, located
from rotorwatch.files import StrPath
from rotorwatch.physics.catalogue import OwnCatalogue
from rotorwatch.physics.machine_file import (
    MachineTable,
    catalogue_of,
    converted,
    like,
    machine_of,
    read_toml,
)
from rotorwatch.physics.notation import each_of
from rotorwatch.plant.point_tables import (
    MAX_MODBUS_NUMBER,
    MAX_NAME,
    OVERDUE,
    FolderTable,
    NodeTable,
    PlantMachineTable,
    name_of,
    overdue_of,
    point_of,
    refuse,
    repairs_of,
)
from rotorwatch.plant.points import (
    FolderSettings,
    Plant,
    PlantMachine,
    Point,
    RecordedRepair,
    folded,
)
from rotorwatch.plant.repairs import SharedRepair, shared_repairs
from rotorwatch.plant.sharing import check_folders, check_ports, plain

#: As many as the largest machine file has room for, at 200 bytes each.
MAX_POINTS = 5000


class _PlantTable(Struct, forbid_unknown_fields=True, kw_only=True):
    name: Annotated[str | None, like('"North works"')] = None
    catalogue: Annotated[str | None, like('"bearings.csv"')] = None
    overdue: Annotated[str | None, OVERDUE] = None
    machine: Annotated[list[dict[str, Any]], Meta(description="[[machine]], in double brackets")]


def read_plant(path: StrPath) -> Plant:
    """The plant that a file describes. Neither its folders nor its ports are opened."""
    path = Path(path)
    with located(f"plant file {path}"):
        top = _top(read_toml(path))
        folder = path.absolute().parent

        catalogues: list[Path] = []

        @cache
        def catalogue(name: str | None) -> OwnCatalogue | None:
            if written := name or top.catalogue:
                catalogues.append(folder / written)
            return catalogue_of(MachineTable(catalogue=name or top.catalogue), folder)

        machines = []
        for number, given in enumerate(top.machine, 1):
            with located(_place("machine", given, number)):
                machines.append(_machine(given, folder, catalogue))
        _require_distinct("machines", [machine.name for machine in machines])
        plant = Plant(
            path,
            name_of(top.name) if top.name else None,
            _completed(machines, overdue_of(top.overdue)),
            tuple(catalogues),
        )
        _require_distinct("points", [point.full_name for point in plant.points])
        check_ports(plant.points)
        check_folders(plant.points)
        return _with_repairs(plant, shared_repairs(path))


def _top(given: Mapping[str, Any]) -> _PlantTable:
    for key in ("point", "shaft"):
        if key in given and "machine" in given:
            raise InputError(f"[[{key}]] belongs to no machine: write [[machine.{key}]]")
    stray = [key for key in given if key not in _PlantTable.__struct_fields__]
    if not given.get("machine") and set(stray) <= set(PlantMachineTable.__struct_fields__):
        raise InputError(
            "it lists no machine: begin each with a line [[machine]], and each of its points with "
            "[[machine.point]]"
        )
    refuse(given, _PlantTable, PlantMachineTable, "is a machine's: move it under its [[machine]]")
    refuse(given, _PlantTable, FolderTable, "is a point's: move it under each [[machine.point]]")
    top = converted(given, _PlantTable)
    counts = (len(each_of(machine.get("point"))) or 1 for machine in top.machine)
    if (count := sum(counts)) > MAX_POINTS:
        raise InputError(f"it has {count:,} points, over the limit of {MAX_POINTS:,}: split it")
    return top


def _place(kind: str, given: Mapping[str, Any], number: int) -> str:
    name = given.get("name")
    return f"{kind} {name!r:.{MAX_NAME + 2}}" if name else f"{kind} number {number}"


def _require_distinct(what: str, names: Sequence[str]) -> None:
    counts = Counter(map(folded, names))
    if twice := next((name for name in names if counts[folded(name)] > 1), None):
        raise InputError(f"two {what} are called {twice!r}: rename one")


def _machine(
    given: Mapping[str, Any], folder: Path, catalogue: Callable[[str | None], OwnCatalogue | None]
) -> PlantMachine:
    for kind in (NodeTable, FolderTable):
        refuse(given, PlantMachineTable, kind, "is a point's: move it under a [[machine.point]]")
    table = converted(given, PlantMachineTable)
    if table.name is None:
        raise InputError('name is missing: write name = "Pump 2"')
    name = name_of(table.name)
    machine = replace(machine_of(table, catalogue(table.catalogue)), name=name)
    repaired = repairs_of(table.repaired)
    if not all(isinstance(each, datetime) for each in repaired):
        raise InputError(
            "a machine's repair is a date, as in repaired = 2025-06-01: a file's name or number "
            "goes under its [[machine.point]]"
        )
    points = []
    for number, each in enumerate(table.point, 1):
        with located(_place("point", each, number)):
            points.append(point_of(each, machine, repaired, folder))
    return PlantMachine(name, machine, tuple(points))


def _completed(
    machines: Sequence[PlantMachine], overdue_s: float | None
) -> tuple[PlantMachine, ...]:
    """Each point with its Modbus unit, and each folder with its key and the plant's `overdue_s`."""
    units: dict[int, Point] = {}
    folders: Counter[str] = Counter()
    places = iter(range(1, MAX_POINTS + 1))
    sources = (point.source for machine in machines for point in machine.points)
    nested: dict[Path, set[str]] = {}
    for path in (plain(each.path) for each in sources if isinstance(each, FolderSettings)):
        for inner in (path, *path.parents):
            nested.setdefault(inner.parent, set()).add(inner.name)

    def numbered(point: Point) -> Point:
        place, source = next(places), point.source
        unit = point.modbus_unit or (place if place <= MAX_MODBUS_NUMBER else None)
        if unit and (other := units.setdefault(unit, point)) is not point:
            raise InputError(
                f"{other.full_name!r} and {point.full_name!r} are both Modbus unit {unit}: give "
                "one of them another modbus_unit. A point without one has its place in the file"
            )
        if isinstance(source, FolderSettings):
            folders[source.key] += 1
            key = f"{folders[source.key]}:{source.key}"
            source = replace(source, key=key, overdue_s=source.overdue_s or overdue_s)
            source = replace(source, nested=tuple(sorted(nested.get(plain(source.path), ()))))
        return replace(point, source=source, modbus_unit=unit, unit_by_place=not point.modbus_unit)

    return tuple(replace(each, points=tuple(map(numbered, each.points))) for each in machines)


def _with_repairs(plant: Plant, repairs: Sequence[SharedRepair]) -> Plant:
    """A repair is its folder's or, once the plant has no such folder, its point's."""
    keys = {p.source.key for p in plant.points if isinstance(p.source, FolderSettings)}
    by_folder: dict[str, list[RecordedRepair]] = {}
    by_point: dict[str, list[RecordedRepair]] = {}
    for each in repairs:
        known, key = (by_folder, each.folder) if each.folder in keys else (by_point, each.point)
        known.setdefault(key, []).append(each.repair)

    def repaired(point: Point) -> Point:
        if not isinstance(source := point.source, FolderSettings):
            return point
        own, other = by_folder.get(source.key, ()), by_point.get(point.full_name, ())
        source = replace(source, recorded=tuple(own), recorded_elsewhere=tuple(other))
        return replace(point, source=source)

    machines = (replace(m, points=tuple(map(repaired, m.points))) for m in plant.machines)
    return replace(plant, machines=tuple(machines))
