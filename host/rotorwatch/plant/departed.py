"""The alarms of folders that have left the plant file, which a survey goes on showing."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import DecodeError, Struct, json

from rotorwatch.errors import InputError, RotorwatchError
from rotorwatch.files import write_bytes
from rotorwatch.plant import state
from rotorwatch.plant.folder import FolderPoint
from rotorwatch.plant.points import Plant
from rotorwatch.plant.renaming import file_name
from rotorwatch.plant.results import PointResult, is_latching

log = logging.getLogger(__name__)

_REASON = "Its folder has left the plant file with the alarm standing: put it back, or withdraw it."


class Alarmed(Struct, frozen=True):
    """A point that had an alarm in the last survey, and the name of the state file that has it."""

    machine: str
    name: str
    state_name: str

    @property
    def full_name(self) -> str:
        return f"{self.machine}/{self.name}"


class Departed:
    """Keeps the alarmed points of each survey in its state folder, for the next."""

    def __init__(self, plant: Plant, kept: Path) -> None:
        self._plant, self._kept = plant, kept
        # Two plants may be given one state folder.
        self._path = kept / file_name(f"alarmed {plant.path.resolve()}", ".json")
        self.known: list[Alarmed] = []
        try:
            self.known = json.decode(self._path.read_bytes(), type=list[Alarmed])
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, DecodeError) as error:
            log.warning("%s cannot be read, so no removed point is shown: %s", self._path, error)

    def results(self, folders: Sequence[FolderPoint]) -> dict[Alarmed, PointResult]:
        """Of those that no folder has taken on. One whose name is in use gets another."""
        used = {name for f in folders for name in (f.state_path.name, f.former_state_name)}
        names, found = {point.full_name for point in self._plant.points}, {}
        for each in (known for known in self.known if known.state_name not in used):
            with suppress(RotorwatchError, OSError):
                head = state.read_head(self._kept / each.state_name)
                if head is None or head.left or not is_latching(head.result.severity):
                    continue
                while each.full_name in names:
                    each = Alarmed(each.machine, f"{each.name} (former)", each.state_name)
                names.add(each.full_name)
                result = replace(head.result, name=each.name, notes=(), forecast=None, outlook="")
                found[each] = replace(result, state="offline", reason=_REASON, doubts=(_REASON,))
        return found

    def keep(self, alarmed: Sequence[Alarmed]) -> None:
        if list(alarmed) != self.known:
            write_bytes(self._path, json.encode(alarmed))
            self.known = list(alarmed)

    def keep_with(
        self, results: Mapping[FolderPoint, PointResult], left: Sequence[Alarmed]
    ) -> None:
        """At the end of a survey."""
        alarmed = [
            Alarmed(str(folder.point.machine.name), folder.point.name, folder.alarm_state_name)
            for folder, result in results.items()
            if is_latching(result.severity)
        ]
        try:
            self.keep([*left, *alarmed])
        except (InputError, OSError) as error:
            log.warning("the next survey will not know of these alarms: %s", error)
