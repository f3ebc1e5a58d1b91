"""A plant file as the points of a gateway, and taking up its edits."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rotorwatch.errors import InputError, RotorwatchError, located
from rotorwatch.gateway.folder_feed import Folder, Round
from rotorwatch.gateway.points import Point, points_of
from rotorwatch.gateway.problems import Problems
from rotorwatch.gateway.settings import Wanted
from rotorwatch.node.relay import is_virtual, port_identity
from rotorwatch.plant import points as plant
from rotorwatch.plant.listing import Stamp, stamp_of
from rotorwatch.plant.plant_file import read_plant
from rotorwatch.plant.renaming import state_name

log = logging.getLogger(__name__)

LOOK_EVERY_S = 1.0  # an edit counts once two looks agree, so that half a saved file is not taken up
_RETRY_LOOKS = 10  # a mistake may be mended elsewhere, as by putting a catalogue in its place
_PART = "plant"


class PlantFile:
    """Raises if the file has a mistake at the start. Later ones are problems of the gateway."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._round = Round(self.path)
        self._files: tuple[Path, ...] = (self.path,)
        self._halt = threading.Event()
        self._seen = self._stamps()
        self.points = self._read()

    def watch(self, follow: Callable[[dict[str, Point]], None], problems: Problems) -> None:
        """Give `follow` the points after each edit, from a thread of its own."""
        threading.Thread(target=self._run, args=(follow, problems), name=_PART, daemon=True).start()

    def close(self) -> None:
        self._halt.set()

    def _stamps(self) -> list[Stamp | None]:
        return [stamp_of(path.parent, os.fsencode(path.name)) for path in self._files]

    def _read(self) -> dict[str, Point]:
        read = read_plant(self.path)
        self._files = (self.path, *read.catalogues)
        with located(f"plant file {self.path}"):
            if not read.points:
                raise InputError("it has no point: give a machine a [[machine.point]]")
            points = points_of([self._point(each) for each in read.points])
        folders = (p.source for p in read.points if isinstance(p.source, plant.FolderSettings))
        self._round.state_names = frozenset(map(state_name, folders))
        return points

    def _point(self, point: plant.Point) -> Point:
        source = point.source
        named = Point(point.full_name, "", point.machine.name, point.modbus_unit)
        named = replace(named, unit_by_place=point.unit_by_place)
        if isinstance(source, plant.FolderSettings):
            place = f"{source.path} {source.reading.channels}"  # points may share a folder
            feed = Folder(replace(point, modbus_unit=None, unit_by_place=False), self._round)
            return replace(named, port=str(source.path), feed=feed, place=place)
        wanted = Wanted(point.machine, source.interval_s, source.range_g, point.limits, source.ppr)
        place = port_identity(source.port) if is_virtual(source.port) else source.port
        place += f" #{source.address}" * bool(source.line)
        return replace(
            named, port=source.port, baud=source.baud, line=source.line, wanted=wanted, place=place
        )

    def _run(self, follow: Callable[[dict[str, Point]], None], problems: Problems) -> None:
        last, failed_looks = self._seen, 0
        while not self._halt.wait(LOOK_EVERY_S):
            before, last = last, self._stamps()
            failed_looks += bool(failed_looks)
            if last != before or (last == self._seen and failed_looks <= _RETRY_LOOKS):
                continue
            self._seen, failed_looks = last, 0
            try:
                points = self._read()
                if points != self.points and not self._halt.is_set():
                    follow(points)
                    log.info("%s has changed: %s", self.path, _changes(self.points, points))
                    self.points = points
                problems.clear(_PART)
            except Exception as error:  # no mistake may end the watch on the file
                failed_looks = 1
                why = str(error) if isinstance(error, RotorwatchError | OSError) else repr(error)
                if not self._halt.is_set():
                    problems.report(_PART, f"{why.rstrip('.')}. The last good file stays in force")


def _changes(before: dict[str, Point], after: dict[str, Point]) -> str:
    kept = [(before[name], point) for name, point in after.items() if name in before]
    names = {
        "added": [name for name in after if name not in before],
        "removed": [name for name in before if name not in after],
        "changed": [new.name for old, new in kept if replace(old, unit=new.unit) != new],
        "given another Modbus unit": [new.name for old, new in kept if old.unit != new.unit],
    }
    return "; ".join(
        found[0] + f" and {len(found) - 1} more" * bool(found[1:]) + f" {verb}"
        for verb, found in names.items()
        if found
    )
