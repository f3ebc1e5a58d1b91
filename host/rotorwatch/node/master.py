"""The master of a shared line: a thread that gives each node its turn, a frame at a time."""

import math
import queue
import selectors
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

from rotorwatch import system
from rotorwatch.bindings.modbus import CHARACTER_BITS, silence_s
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.station import Station, TunnelSerial
from rotorwatch.node.wire import Asker, NoReplyError

# On a busy line, a node that had nothing to say goes first once it has waited so long.
LONGEST_WAIT_S = 0.6
LONGEST_WAIT_IN_UPLOAD_S = 1.5  # which is rare and short, and so gets more of the line
DEAD_SHARE = 0.1  # of the line's time, at most, goes to nodes that do not answer
_UPLOAD_PAUSE_S = 0.25  # between two of its requests, an upload still goes on
_IDLE_TURN_CHARACTERS = 14
_READ_BYTES = 65536

_Errand = tuple[int, bytes, float, Future[bytes]]


class Master:
    """Any thread may use it. `line` gives the baud rate and the parity, and its address is unused.

    Attributes:
        failure: Why the port is of no more use. All that were attached have then been closed.
    """

    def __init__(self, wire: Asker, name: str, line: LineSettings) -> None:
        self.name, self.line = name, line
        self.failure: Exception | None = None
        self._wire = wire
        self._clock: Callable[[], float] = getattr(wire, "clock", time.monotonic)
        self._stations: dict[int, Station] = {}
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._errands: list[_Errand] = []
        self._errand_done = self._dead_due = -math.inf
        self._lock = threading.Lock()
        self._bell, self._pull = system.socket_pair()
        self._selector = system.new_selector()
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._run, name=f"master of {name}", daemon=True)
        self._thread.start()

    def attach(self, address: int) -> TunnelSerial:
        """The port of the node at that address. It takes the place of any earlier one."""
        with self._lock:
            station = self._stations.setdefault(address, Station(address))
        port = TunnelSerial(self.name, replace(self.line, address=address), station)
        near, far = system.socket_pair()
        port.take(near)
        self._do(lambda: self._admit(station, far))
        return port

    def ask(self, address: int, pdu: bytes, patience_s: float = 0.0) -> bytes:
        """As an `Asker`, in its turn among the nodes."""
        outcome: Future[bytes] = Future()
        self._do(lambda: self._errands.append((address, pdu, patience_s, outcome)))
        return outcome.result()

    def close(self) -> None:
        with suppress(OSError):
            self._do(lambda: setattr(self, "failure", OSError("the line has been closed")))
        self._thread.join()
        self._pull.close()

    def _do(self, job: Callable[[], object]) -> None:
        with self._lock:
            if self.failure:
                raise OSError(str(self.failure))
            self._jobs.put(job)
            self._pull.send(b"!")

    def _admit(self, station: Station, user: socket.socket | None) -> None:
        if station.user:
            self._selector.unregister(station.user)
        station.admit(user)
        if user:
            self._selector.register(user, selectors.EVENT_READ, station)

    def _run(self) -> None:
        try:
            wait_s: float | None = None
            while not self.failure:
                self._listen(wait_s)
                wait_s = self._take_turn()
        except Exception as error:  # each user is told, and may open the port again
            self.failure = error
        with self._lock:
            self._do_jobs()
            for station in self._stations.values():
                self._admit(station, None)
            for *_, outcome in self._errands:
                outcome.set_exception(OSError(str(self.failure)))
            self._selector.close()
            self._bell.close()

    def _do_jobs(self) -> None:
        while not self._jobs.empty():
            self._jobs.get()()

    def _listen(self, wait_s: float | None) -> None:
        for key, _ in self._selector.select(wait_s):
            if key.data is None:
                self._bell.recv(_READ_BYTES)
                continue
            data = b""
            with suppress(OSError):
                data = key.data.user.recv(_READ_BYTES)
            key.data.hear(data, self._clock()) if data else self._admit(key.data, None)
        self._do_jobs()

    def _take_turn(self) -> float | None:
        """Ask whoever is next. Gives how long it is until someone else may be."""
        now = self._clock()
        used = [each for each in [*self._stations.values()] if each.user]
        wanting = [each for each in used if each.tunnel.state is not None]
        live = [each for each in wanting if not each.is_dead]
        dead = min((each for each in wanting if each.is_dead), key=attrgetter("due"), default=None)
        spared = -math.inf if all(each.is_dead for each in used) else self._dead_due
        dead_due = max(dead.due, spared) if dead else math.inf
        ready = sorted((each for each in live if each.due <= now), key=attrgetter("asked"))
        longest_s = self._longest_wait_s(live, now)
        first = [each for each in ready if each.urgent] or [
            each for each in ready if each.is_held and now - each.asked > longest_s
        ]
        busy = [each for each in ready if not each.is_held]
        if first:
            self._serve(first[0])
        elif dead and dead_due <= now:
            self._serve(dead)
            self._dead_due = now + dead.is_dead * (self._clock() - now) / DEAD_SHARE
        elif self._errands and not (busy and busy[0].asked < self._errand_done):
            self._run_errand(*self._errands[0])
        elif ready:
            self._serve((busy or ready)[0])
        else:
            due = min([dead_due, *(each.due for each in live)])
            return None if due == math.inf else due - now
        return 0.0

    def _longest_wait_s(self, live: list[Station], now: float) -> float:
        """On a slow or crowded line it is longer, or nothing else would get through."""
        baud = self.line.baud
        turn_s = _IDLE_TURN_CHARACTERS * CHARACTER_BITS / baud + 2 * silence_s(baud)
        uploading = any(
            now - each.uploaded < _UPLOAD_PAUSE_S for each in [*self._stations.values()]
        )
        return max(
            LONGEST_WAIT_IN_UPLOAD_S if uploading else LONGEST_WAIT_S, 3 * len(live) * turn_s
        )

    def _serve(self, station: Station) -> None:
        try:
            pdu = self._wire.ask(station.address, station.next_pdu())
        except NoReplyError as error:
            station.fail("garbled" if error.garbled else "silent", self._clock())
            return
        if (reply := station.take(pdu, self._clock())) and station.user:
            with suppress(OSError):  # it has left, as the selector will tell
                station.user.sendall(reply)

    def _run_errand(
        self, address: int, pdu: bytes, patience_s: float, outcome: Future[bytes]
    ) -> None:
        try:
            outcome.set_result(self._wire.ask(address, pdu, patience_s))
        except NoReplyError as error:
            outcome.set_exception(error)
        self._errands.pop(0)
        self._errand_done = self._clock()
