"""One port, kept open by a thread of its own, so that no node can hold up another."""

import selectors
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from operator import itemgetter

from serial import SerialBase

from rotorwatch import system
from rotorwatch.errors import NodeError, RotorwatchError
from rotorwatch.gateway.devices import serial_for
from rotorwatch.gateway.documents import LATCH_ENDS
from rotorwatch.gateway.feed import Capture, Feed, Loss, Report, Shared
from rotorwatch.gateway.opinion import Waveform, take_waveform
from rotorwatch.gateway.points import Point
from rotorwatch.gateway.relay import Relay
from rotorwatch.gateway.settings import Keeper
from rotorwatch.health.snapshots import channel_name
from rotorwatch.node.client import Node
from rotorwatch.node.exchange import UnreachableError
from rotorwatch.node.following import Cursor, Follower, is_in_log
from rotorwatch.node.formatting import WORN_OUT_TEXT
from rotorwatch.node.items import Event, Item
from rotorwatch.node.ports import READ_SLICE_S, open_port
from rotorwatch.node.relay import is_virtual
from rotorwatch.node.status import Settings, Status

RECONNECT_AFTER_S = 1.0
LAST_CALL_S = 1.0  # for a node that has been silent for longer than any erase takes
REQUEST_CHECK_S = 0.5  # a bell for each link would take descriptors that the ports need
HANDOVER_S = 5.0  # for the feed that had the port, unless that waits for a dead node
STATUS_EVERY_S = 600.0  # a store that wears out can log no event to say so
_NO_NEWS_OF_STATUS = ("dated", "alarm", "acknowledged")


class Link(Feed):
    """Follows the node on a port, and comes back to it after any failure."""

    def __init__(self, point: Point, shared: Shared) -> None:
        super().__init__(point, shared)
        self._cursor: Cursor | None = None  # of the last report, which may yet be on its way
        self._node_id: str | None = None
        self._connection: tuple[Node, Follower] | None = None
        self._settings: Settings | None = None
        self._unpulled: list[Event] = []  # alarms that wait for their waveforms
        self._cleared = -1  # the last event that has ended a latch meanwhile
        self._pulling = False
        self._status_read = 0.0
        self._store_part = f"store {point.name}"

    def run(self) -> None:
        with self.shared.lines.keeping(self.point.port) if self.point.line else nullcontext():
            if self.predecessor:
                self.predecessor.join(HANDOVER_S)
                self.predecessor = None
            self._keep_following()
        self.shared.problems.withdraw(self._store_part)

    def _open(self) -> SerialBase:
        point = self.point
        if point.line:
            return self.shared.lines.attach(point.port, point.line)
        return open_port(point.port, point.baud or self.shared.baud, serial_for)

    def _keep_following(self) -> None:
        while not self.halt.is_set():
            try:
                with (
                    closing(self._open()) as port,
                    closing(Keeper(self.point.name, self.shared.problems)) as keeper,
                ):
                    self._follow(Node(port), keeper)
            except Exception as error:  # one node's trouble must not end the watch on the others
                self._connection = None
                self.send_loss(error)
                self.serve_requests()
                self.halt.wait(RECONNECT_AFTER_S)

    def clear_latch(self) -> None:
        node, follower = self._connected()
        node.acknowledge()
        self._report(node, follower, follower.drain(), node.status())

    def learn_again(self, duration_s: float | None) -> None:
        self._connected()[0].learn(duration_s)  # first, or the old baseline could latch it again
        self.clear_latch()

    def take_waveform(self, channel: str | None) -> Waveform:
        node, follower = self._connected()
        with self._pulling_waveforms(node, follower):
            return take_waveform(node, channel, self.shared.model)

    def _connected(self) -> tuple[Node, Follower]:
        if self._connection is None:
            raise NodeError(f"the node of {self.point.name} cannot be reached")
        return self._connection

    def _follow(self, node: Node, keeper: Keeper) -> None:
        with system.new_selector() as selector, closing(Relay(self.point, selector)) as relay:
            selector.register(self.shared.bell, selectors.EVENT_READ)
            if not self._await_own_node(node, relay, selector):
                return
            follower = self._catch_up(node)
            self._connection = (node, follower)
            self.shared.started.wait()
            longest_wait_s = READ_SLICE_S
            with suppress(OSError):  # some of pyserial's URLs have no descriptor to wait on
                selector.register(follower.fileno(), selectors.EVENT_READ)
                longest_wait_s = REQUEST_CHECK_S
            while not self.halt.is_set():
                self.serve_requests()
                # Not in the midst of a `node` command, whose transfer it would spoil.
                held = None if relay.has_guest else self._settings
                if held and keeper.keep(node, self.point.wanted, held):
                    self._report(node, follower, follower.drain(), node.status())
                if items := follower.pump():
                    self._report(node, follower, items)
                    if node.exchange.pending is None:  # a request has displaced the poll
                        continue
                if not follower.online:
                    node.hello(LAST_CALL_S)
                    self._report(node, follower, follower.drain())
                    continue
                ready = selector.select(min(follower.due - time.monotonic(), longest_wait_s))
                while not self.halt.is_set() and relay.serve(ready, node.exchange):
                    items = follower.drain()
                    status = None if relay.is_in_transfer else node.status()
                    self._report(node, follower, items, status)
                    ready = selector.select(0)

    def _await_own_node(self, node: Node, relay: Relay, selector: selectors.BaseSelector) -> bool:
        """Nothing is read from another node, but `node` commands reach it. False after a halt."""
        name = self.point.name
        while reason := self.shared.objection(name, self._node_id, node.identity.node_id):
            latched = "; an alarm is latched on that node" * node.status().alarm_latched
            self.send(Loss(NodeError(reason + latched), node.identity.node_id))
            self.serve_requests()
            ready = selector.select(RECONNECT_AFTER_S)
            while not self.halt.is_set() and relay.serve(ready, node.exchange):
                ready = selector.select(0)
            if self.halt.is_set():
                return False
            node.hello()
        return True

    def _catch_up(self, node: Node) -> Follower:
        self._node_id = node.identity.node_id
        self.reached = True
        status = node.status()
        if status.alarm_latched:
            node.exchange.hurry()
        cursor = next((c for c in self._known_cursors() if is_in_log(node, c)), None)
        follower = node.follow(cursor)
        node.exchange.between_pieces = lambda: self._look_up(node, follower)
        items = follower.drain()
        news = [item for item in items if isinstance(item, Event)]
        if cursor is None:  # of a log that is new to us, only an alarm that still stands is news
            past = [event for event in news if event.number < status.next_event]
            standing = [e for e in past if e.kind == "alarm"][-1:] if status.alarm_latched else []
            news = standing + news[len(past) :]
        self._send(node, follower, items, news, node.status(), first=True)
        return follower

    def _known_cursors(self) -> list[Cursor]:
        """Furthest first. The node may have been read under a former name, or on another port."""
        own, cursors = self.point.name, dict(self.shared.cursors)
        if self._cursor:
            cursors[own, str(self._cursor.node_id)] = self._cursor
        # A virtual node stays on its port, and a copy of its file is another node with its ID.
        virtual = is_virtual(self.point.port)
        known = [
            ((cursor.next_event or 0, name == own), cursor)
            for (name, node_id), cursor in cursors.items()
            if node_id == self._node_id
            and (name == own or not (virtual and self.shared.is_followed(name)))
        ]
        return [cursor for _, cursor in sorted(known, key=itemgetter(0), reverse=True)]

    def _report(
        self, node: Node, follower: Follower, items: list[Item], status: Status | None = None
    ) -> None:
        kinds = (item.kind for item in items if isinstance(item, Event))
        is_old = time.monotonic() - self._status_read > STATUS_EVERY_S
        if status is None and (is_old or any(kind not in _NO_NEWS_OF_STATUS for kind in kinds)):
            # An event comes ahead of snapshots that wait, and the status must not be ahead of them.
            items = [*items, *follower.drain()]
            status = node.status()
        if follower.cursor.node_id != self._node_id:  # its old log must not be taken for news
            raise NodeError("another node has taken its place")
        events = [item for item in items if isinstance(item, Event)]
        self._send(node, follower, items, events, status, first=False)

    def _take_note_of(self, status: Status) -> None:
        self._settings, self._status_read = status.settings, time.monotonic()
        if status.store.worn_out:
            self.shared.problems.report(self._store_part, WORN_OUT_TEXT)
        else:
            self.shared.problems.clear(self._store_part)

    def _send(
        self,
        node: Node,
        follower: Follower,
        items: list[Item],
        news: list[Event],
        status: Status | None,
        first: bool,
    ) -> None:
        self._cursor, latched = follower.cursor, bool(follower.alarm_latched)
        if status:
            self._take_note_of(status)
        self.send(Report(items, news, self._cursor, latched, status, first))
        self._unpulled += [event for event in news if event.kind == "alarm"]
        ends = (event.number for event in news if event.kind in LATCH_ENDS)
        self._cleared = max(ends, default=self._cleared)
        if not self._pulling:
            with self._pulling_waveforms(node, follower):
                pass

    @contextmanager
    def _pulling_waveforms(self, node: Node, follower: Follower) -> Iterator[None]:
        """Afterwards, each alarm that has come by then gets its own."""
        self._pulling = True
        try:
            yield
            while self._unpulled:
                self._pull_waveform(node, self._unpulled.pop(0), bool(follower.alarm_latched))
        finally:
            for alarm in self._unpulled:
                self.send(Capture(alarm, "the node was lost before a waveform could be taken"))
            self._pulling, self._unpulled, self._cleared = False, [], -1

    def _pull_waveform(self, node: Node, alarm: Event, latched: bool) -> None:
        outcome: Waveform | str = "the alarm was over before the gateway heard of it"
        if latched and alarm.number > self._cleared:
            outcome = "a later alarm came with it, and has the waveform"
        try:
            if latched and not self._unpulled:
                health, names = alarm.health, alarm.signal.channel_names
                raised = channel_name(health, names) if health else None
                outcome = take_waveform(node, raised, self.shared.model)
        except Exception as error:
            outcome = f"no waveform could be taken: {error}"
            if isinstance(error, UnreachableError) or not isinstance(error, RotorwatchError):
                raise
        finally:
            self.send(Capture(alarm, outcome))

    def _look_up(self, node: Node, follower: Follower) -> None:
        """A waveform can take minutes on a shared line, and the node's next alarm must not wait."""
        if self._pulling and node.exchange.take_alarm_sign():
            self._report(node, follower, follower.drain())
