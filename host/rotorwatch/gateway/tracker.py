"""Keeping each point's state up to date from what its feed says, and finding the news in it."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rotorwatch.bindings.protocol import REFUSAL
from rotorwatch.errors import InputError
from rotorwatch.gateway.alarms import Alarms
from rotorwatch.gateway.documents import Document, local_text, own_event, time_text
from rotorwatch.gateway.feed import Loss, Report
from rotorwatch.gateway.folder_alarms import FolderAlarms
from rotorwatch.gateway.machines import MachineState, Memory
from rotorwatch.gateway.moves import chain_from, moves_of, spare_name
from rotorwatch.gateway.points import Point
from rotorwatch.gateway.problems import Problems
from rotorwatch.gateway.recorder import Recorder
from rotorwatch.gateway.units import units_of
from rotorwatch.gateway.verdicts import FOLDER_ID
from rotorwatch.gateway.watching import Watchman
from rotorwatch.node.exchange import RefusedError
from rotorwatch.node.formatting import duration_text
from rotorwatch.node.items import Event
from rotorwatch.node.relay import is_virtual
from rotorwatch.node.status import Status

log = logging.getLogger(__name__)

# A node that answers but sends no snapshot for so many intervals, and a capture's worth, is silent.
OVERDUE_INTERVALS, OVERDUE_MARGIN_S = 3, 60.0
_UNITS = "modbus"
_REMOVED = "it has left the plant file with its alarm standing: acknowledge that, or put it back"


class Tracker:
    """One thread at a time may change it. Any may read `states` and `cursors`, and ask `objection`.

    Args:
        recorder: It is given all results and events, and what each point has to remember.
        announce: It is given each event that is news.
        rename: It is given each old name and the new one, in the order in which they are to move.
        modbus: Where to report the units that are withheld, if units are served at all.
    """

    def __init__(
        self,
        recorder: Recorder,
        announce: Callable[[Document], None],
        rename: Callable[[str, str], None],
        modbus: Problems | None = None,
    ) -> None:
        self._modbus = modbus
        self._recorder, self._announce, self._rename_owed = recorder, announce, rename
        self.states: dict[str, MachineState] = {}
        self.cursors = recorder.cursors()
        self._resting = recorder.memories()  # of the points that are not followed
        self._watchman = Watchman()
        self._last_snapshots: dict[str, float] = {}  # of the points whose feeds answer
        self._tried: set[str] = set()
        self._points: Mapping[str, Point] = {}
        # Cables may have been swapped instead, so these wait until the node is found there.
        self._moves: dict[str, str] = {}

    def is_followed(self, name: str) -> bool:
        """False for a point that is shown only for the alarm that it left behind."""
        return name in self._points

    def holds_its_node(self, name: str) -> bool:
        """Whether it is followed, and its port has not gone to another point."""
        return self.is_followed(name) and name not in self._moves

    def follow(self, points: Mapping[str, Point], *, keep_alarms: bool = False) -> None:
        """With `keep_alarms`, any other point that has one is shown until `dismiss`."""
        self._points = points
        for name in self.states.keys() - points.keys():
            self._last_snapshots.pop(name, None)
            if not (keep_alarms and self.states[name].episode):
                if episode := self.states[name].episode:
                    log.warning("%s is no longer followed, and is %s", name, episode.text)
                self._rest(name)
        for name, point in points.items():
            is_new = name not in self.states and name not in self._resting
            known = self.states.get(name) or MachineState(name, point.port).remembering(
                self._resting.pop(name, Memory())
            )
            unit = known.unit if known.unit == point.unit else None  # until it is found to be free
            place = {"port": point.port, "part_of": point.part_of, "unit": unit}
            self.states[name] = known.changed(**place, dismissed=False)
            # A `stream` by hand may have renamed it, and its node may now be out of reach.
            for old, memory in list(self._resting.items()) if is_new else ():
                if old not in points and memory.formerly == (name, point.port):
                    self._move({old: name})
                    self._recorder.flush()
                    break
        moves = moves_of(self._resting | self.states, points)
        self._moves = moves
        for old, new in list(moves.items()):
            has_folder = points[new].feed or (old in points and points[old].feed)
            if has_folder and old in self._moves:  # it is known by its place alone
                self._move(chain_from(old, self._moves))
        if self._moves != moves:
            self._recorder.flush()
        if keep_alarms:
            self._show_left_alarms()
        self._give_units()

    def _give_units(self) -> None:
        served = {name: point.unit for name, point in self._points.items()}
        if self._modbus:
            units = units_of(self._points, self._resting | self.states, self._moves)
            served = units.served
            for name, own in units.changed.items():
                if name in self.states:
                    self.change(name, served_units=own)
                else:
                    self._resting[name] = replace(self._resting[name], served_units=own)
                    self._recorder.remember(name, self._resting[name])
            if units.problem:
                self._modbus.report(_UNITS, units.problem)
            else:
                self._modbus.clear(_UNITS)
        for name, unit in served.items():
            self.states[name] = self.states[name].changed(unit=unit)

    def _show_left_alarms(self) -> None:
        for name, memory in list(self._resting.items()):
            if memory.episode and not memory.dismissed:
                left = MachineState(name, "", name.rpartition("/")[0] or None)
                self.states[name] = left.remembering(self._resting.pop(name))
        for name in self.states.keys() - self._points.keys():
            self.states[name] = self.states[name].changed(unit=None, silence=_REMOVED)

    def dismiss(self, name: str) -> None:
        """Stop showing a point that is no longer followed."""
        self.change(name, dismissed=True)
        self._rest(name)

    def _rest(self, name: str) -> None:
        self._resting[name] = self.states.pop(name)
        self._tried.discard(name)
        self._watchman.forget(name)

    def objection(self, name: str, owner: str | None, found: str) -> str | None:
        """Why the node `found` is not this point's, if it is not."""
        machine = self.states.get(name)
        owner = owner or (machine.node_id if machine else None)
        if owner and owner.startswith(FOLDER_ID):  # the plant file has made it a node
            return None
        if owner == found or self._adopter(name, found) is not None or self._mover(name, found):
            return None
        others = [m.name for m in list(self.states.values()) if m.node_id == found]
        if owner is None and not any(self._keeps_from(other, name) for other in others):
            return None
        whose = f" (that of {others[0]})" if others else ""
        return (
            f"another node is on its port: {found}{whose}{f', not {owner}' * bool(owner)}. If that "
            f"is meant, run {self._recorder.adoption_command(name, found)}"
        )

    def _keeps_from(self, owner: str, name: str) -> bool:
        """Whether a node's owner is still followed. Virtual nodes may have one ID."""
        own, point, known = self._points.get(owner), self._points.get(name), self.states.get(owner)
        if not (own and point and known) or own.feed:
            return False
        return not is_virtual(point.port) or bool(point.place and known.place == point.place)

    def take_report(self, name: str, report: Report) -> None:
        node_id = str(report.cursor.node_id)
        if report.first:
            report = self._greet(name, report)
        before = self.states[name]
        results = [item for item in report.items if not isinstance(item, Event)]
        folder = report.folder
        if folder and folder.replaces:
            new = [each.snapshot for each in folder.recorded]
            self._recorder.void(name, node_id, *folder.replaces, new)
        if folder and not folder.verdict.latest:  # with nothing to go by, an alarm stands
            report = replace(report, alarm_latched=before.alarm_latched)
        self._recorder.add(name, results, report.cursor)
        self.cursors[name, node_id] = report.cursor
        status = report.status or before.status
        machine = before.after(results, alarm_latched=report.alarm_latched, status=status)
        if machine.frame and not machine.classifies:
            machine = replace(machine, frame=None)
        if report.status:  # it was asked for after the snapshots came
            had_baseline = machine.had_baseline or bool(report.status.modes)
            machine = replace(machine, graded=report.status.severity, had_baseline=had_baseline)
        if folder:
            machine = machine.with_verdict(folder.verdict)
        came_from = self._alarmed_elsewhere(name, node_id) if report.first else None
        alarms = (FolderAlarms if folder else Alarms)(machine, report, came_from)
        self.states[name] = machine = alarms.machine
        if report.first and status:
            _tell_of_idleness(name, status)
        if report.first and machine.episode and not alarms.raised:
            log.warning("%s: %s: %s", name, machine.episode.alarm["summary"], machine.episode.text)
        if folder:
            if folder.verdict.result or not machine.watch_lost:
                self._set_silence(name, folder.verdict.silence)
        elif report.first or machine.snapshot is not before.snapshot:
            self._last_snapshots[name] = time.monotonic()
            self._set_silence(name, None)
        for event, is_news in alarms.events:
            self._recorder.add_event(event)
            if is_news:
                self._announce(event)
        self.change(name, **({"last_online": time_text()} if self.states[name].online else {}))
        self._check_watch(name)

    def _alarmed_elsewhere(self, name: str, node_id: str) -> str | None:
        for other, memory in (self._resting | self.states).items():
            if other != name and memory.episode and memory.episode.alarm["node_id"] == node_id:
                return other
        return None

    def take_loss(self, name: str, loss: Loss) -> None:
        self._last_snapshots.pop(name, None)
        # Such a node cannot read its latch, and shows it as set.
        if isinstance(loss.error, RefusedError) and loss.error.status == REFUSAL.NEWER_STORE:
            self.states[name] = self.states[name].changed(alarm_latched=True)
        stranger = None if name in self._moves else loss.stranger  # it may be its own in a moment
        self.states[name] = self.states[name].changed(stranger=stranger)
        self._set_silence(name, str(loss.error) or repr(loss.error))
        self._check_watch(name)

    def take_opinion(self, alarm: Document) -> None:
        """Show an alarm's second opinion, unless a later alarm has taken its place."""
        machine = self.states.get(alarm["machine"])
        if machine and machine.episode and machine.episode.alarm["id"] == alarm["id"]:
            shown = machine.episode.alarm | {"second_opinion": alarm["second_opinion"]}
            self.change(machine.name, episode=replace(machine.episode, alarm=shown))

    def change(self, name: str, **changes: Any) -> None:
        """Change what a point remembers."""
        self.states[name] = machine = self.states[name].changed(**changes)
        self._recorder.remember(name, machine)

    def record(self, name: str, kind: str, summary: str, **more: Any) -> Document:
        """Store and announce an event of the gateway's own."""
        return self._tell(own_event(name, self.states[name].node_id, kind, summary, **more))

    def tick(self) -> None:
        now = time.monotonic()
        for name, last in self._last_snapshots.items():
            machine = self.states[name]
            if machine.online and machine.status:
                limit_s = OVERDUE_INTERVALS * machine.status.settings.interval_s + OVERDUE_MARGIN_S
                if now - last > limit_s:
                    self._set_silence(name, f"no snapshot for over {duration_text(limit_s)}")
        for name in self.states:
            self._check_watch(name)

    def stop(self) -> None:
        """Every point is offline from now on, which is no event."""
        for name, machine in self.states.items():
            last_online = time_text() if machine.online else machine.last_online
            self.change(name, silence="its gateway has been stopped", last_online=last_online)

    def _tell(self, event: Document) -> Document:
        level = logging.WARNING if event["kind"] in ("offline", "watch-lost") else logging.INFO
        evidence = f"  ({event['evidence']})" if event["evidence"] else ""
        log.log(level, "%s: %s%s", event["machine"], event["summary"], evidence)
        self._recorder.add_event(event)
        self._announce(event)
        return event

    def _check_watch(self, name: str) -> None:
        machine = self.states[name]
        if event := self._watchman.news(machine):
            lost = event["kind"] == "watch-lost"
            kept = {key: event[key] for key in ("id", "time", "cause", "evidence")}
            self.change(name, watch_lost=kept if lost else None, losses=machine.losses + lost)
            self._tell(event)

    def _adopter(self, name: str, node_id: str) -> str | None:
        with suppress(InputError):  # the recorder reports a database that has failed
            return self._recorder.history.adopter(name, node_id)
        return None

    def _greet(self, name: str, report: Report) -> Report:
        """Settle whose node this is. Returns what of the report is the point's own."""
        node_id = str(report.cursor.node_id)
        adopter = self._adopter(name, node_id)
        if adopter is None and (mover := self._mover(name, node_id)):
            self._move(chain_from(mover, self._moves))
            self._show_left_alarms()
        moves = self._moves
        self._moves = {old: new for old, new in moves.items() if name not in (old, new)}
        machine = self.states[name]
        former_node = machine.node_id
        former = [
            old
            for old, memory in (*self._resting.items(), *self.states.items())
            if memory.node_id == node_id and not self.is_followed(old)
        ]
        if former and former_node is None and adopter is None:
            self._move({former[-1]: name})
            machine = self.states[name]
        # What was heard before the silence says nothing of now.
        self.states[name] = replace(
            machine,
            snapshot=None,
            frame=None,
            status=None,
            verdict=None,
            stranger=None,
            node_id=node_id,
            place=self._points[name].place,
        )
        if former or moves:
            self._give_units()
        if adopter is not None:
            self._recorder.end_adoption(name)
        if former_node == node_id or (former_node is None and adopter is None):
            return report
        summary = f"its node is now {node_id}, and was {former_node or 'none'}"
        if report.folder:
            summary = f"its folder is now {machine.port}"
        self.record(name, "adopted", summary, by=adopter, former=former_node)
        return replace(report, items=report.news)  # the rest happened on some other machine

    def _mover(self, name: str, node_id: str) -> str | None:
        """The name under which that node was last found on the port that `name` now has."""
        for old, new in self._moves.items():
            memory = new == name and (self.states.get(old) or self._resting.get(old))
            if memory and memory.node_id == node_id:
                return old
        return None

    def _move(self, moves: dict[str, str]) -> None:
        """Give each name's history and memory to another, all at once, since two may swap."""
        for new in set(moves.values()) - moves.keys():
            if self.states[new].node_id:
                known = {*self.states, *self._resting, *self._recorder.history.machines()}
                moves = moves | {new: spare_name(new, known)}
        memories = {old: self._vacate(old) for old in moves}
        # By way of names that no point can have.
        steps = [(old, f"\n{old}") for old in moves] + [(f"\n{o}", n) for o, n in moves.items()]
        for step in steps:
            self._recorder.rename(*step)
            self._rename_owed(*step)
        moved = {(moves[n], i): cursor for (n, i), cursor in self.cursors.items() if n in moves}
        self.cursors.update(moved)
        for source in [each for each in self.cursors if each[0] in moves and each not in moved]:
            del self.cursors[source]
        for old, new in moves.items():
            machine, memory = self.states.get(new) or MachineState(new, ""), memories[old]
            self.states[new] = machine.remembering(memory)
            # A loss of the watch may already have been told under the new name.
            lost = machine.watch_lost or memory.watch_lost
            if self.is_followed(new):
                self.change(new, watch_lost=lost, dismissed=False, formerly=(old, machine.port))
            self.record(new, "renamed", f"renamed from {old}", former=old)
            if not self.is_followed(new):
                self._rest(new)
        self._moves = {old: new for old, new in self._moves.items() if old not in moves}

    def _vacate(self, name: str) -> Memory:
        """Take all that is known of a name. If it is followed, it begins anew."""
        if name not in self.states:
            return self._resting.pop(name)
        machine = self.states[name]
        if self.is_followed(name):
            self.states[name] = MachineState(name, machine.port, machine.part_of)
        else:
            del self.states[name]
        self._last_snapshots.pop(name, None)
        self._tried.discard(name)
        self._watchman.forget(name)
        return machine

    def _set_silence(self, name: str, reason: str | None) -> None:
        before, first_try = self.states[name], name not in self._tried
        self._tried.add(name)
        if reason == before.silence:
            return
        online, changed = reason is None, (reason is None) != before.online
        self.change(name, silence=reason, **({"last_online": time_text()} if changed else {}))
        if online and before.last_online:
            cause = "the gateway was not following it" if first_try else str(before.silence)
            summary = f"not watched since {local_text(before.last_online)}"
            more = {"since": before.last_online, "evidence": cause}
            self._recorder.add_event(own_event(name, before.node_id, "outage", summary, **more))
        if not online if first_try else changed:
            kind = "online" if online else "offline"
            self.record(name, kind, "back online" if online else f"offline: {reason}")


def _tell_of_idleness(name: str, status: Status) -> None:
    for kind, table in (("classifier", status.classifier), ("baseline", status.baseline)):
        if table and table.idle_because:
            log.warning("%s: the %s is not running: %s", name, kind, table.idle_because)
    if not (status.classifier or status.baseline or status.wanted):
        log.info("%s has no model yet: see `node learn` and `node push`", name)
