"""`Feed`: the thread that brings a point's results to the gateway, and the messages it sends."""

import logging
import math
import queue
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotorwatch.errors import InputError, NodeError, RotorwatchError
from rotorwatch.gateway.documents import Document
from rotorwatch.gateway.lines import Lines
from rotorwatch.gateway.opinion import Waveform
from rotorwatch.gateway.points import Point
from rotorwatch.gateway.problems import Problems
from rotorwatch.gateway.verdicts import FolderNews
from rotorwatch.node.following import Cursor
from rotorwatch.node.items import Event, Item
from rotorwatch.node.status import Status

if TYPE_CHECKING:
    from rotorwatch.models import Model

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """What a point has said since the last report.

    Attributes:
        items: All that is to be stored.
        news: The events among them that nobody has been told of.
        cursor: Just past `items`. Its `node_id` names the source, also one that is no node.
        status: A node's, if it may have changed, and always in a connection's `first` report.
        folder: What a folder has in place of a status and a log.
    """

    items: Sequence[Item]
    news: Sequence[Event]
    cursor: Cursor
    alarm_latched: bool
    status: Status | None = None
    first: bool = False
    folder: FolderNews | None = None


@dataclass(frozen=True)
class Loss:
    """The point cannot be reached. `stranger` is the ID of another node that is in its place."""

    error: Exception
    stranger: str | None = None


@dataclass(frozen=True)
class Capture:
    """The waveform that was pulled for an alarm, or why there is none."""

    alarm: Event
    outcome: Waveform | str


@dataclass(frozen=True)
class Request:
    """Work for a feed's own thread.

    Attributes:
        then: Given the outcome in the gateway's loop, after all that the feed had reported by then.
        future: Gets what `then` returns, or the failure.
    """

    work: Callable[["Feed"], Any]
    then: Callable[[Any], Any] = lambda outcome: outcome
    future: Future[Any] = field(default_factory=Future)


@dataclass(frozen=True)
class Done:
    request: Request
    outcome: Any


Message = Report | Loss | Capture | Done


@dataclass(frozen=True)
class Shared:
    """What all feeds of a gateway have in common.

    Attributes:
        send: Passes a feed's message to the gateway. It blocks while the gateway is behind.
        is_followed: Whether a point has that name now, and has kept its port or folder.
        cursors: How far the gateway has taken reports, by point and node ID.
        objection: Given a point, the node that it had so far and the one found: why the two do not
            belong together, or None.
        started: Set once every point has been tried, so that all start together.
        bell: Becomes readable when the gateway closes.
        state_folder: The gateway's own, for what its folder points have judged.
    """

    send: Callable[["Feed", Message], None]
    is_followed: Callable[[str], bool]
    cursors: Mapping[tuple[str, str], Cursor]
    objection: Callable[[str, str | None, str], str | None]
    started: threading.Event
    bell: socket.socket
    baud: int | None
    model: "Model | None"
    problems: Problems
    state_folder: Path
    lines: Lines = field(default_factory=Lines)


class Feed(threading.Thread):
    """A subclass's `run` first sends a `Report` with `first`, or a `Loss`, and ends at `halt`.

    Meanwhile it calls `serve_requests`, and it overrides the actions that its point can take.

    Attributes:
        wake: Set with each request, and with `halt`.
        due: When a call that has no time-out should have ended, by `time.monotonic()`.
        reached: Whether its node has answered, though its first report may be a while yet.
        predecessor: The feed that had its port, and may not have let go of it yet.
    """

    def __init__(self, point: Point, shared: Shared) -> None:
        super().__init__(name=f"feed from {point.port}", daemon=True)
        self.point, self.shared = point, shared
        self.halt, self.wake = threading.Event(), threading.Event()
        self.due = math.inf
        self.reached = False
        self._told_bug: str | None = None
        self.predecessor: Feed | None = None
        self.requests: queue.SimpleQueue[Request] = queue.SimpleQueue()

    def send(self, message: Message) -> None:
        self.shared.send(self, message)

    def send_loss(self, error: Exception) -> None:
        if not isinstance(error, RotorwatchError | OSError) and repr(error) != self._told_bug:
            self._told_bug = repr(error)
            log.error("%s: this is a bug in rotorwatch", self.point.name, exc_info=error)
        self.send(Loss(error))

    def serve_requests(self) -> None:
        while not self.requests.empty():
            request = self.requests.get()
            if request.future.set_running_or_notify_cancel():
                try:
                    self.send(Done(request, request.work(self)))
                except Exception as error:  # it is the asker's to handle
                    request.future.set_exception(error)

    def clear_latch(self) -> None:
        """Each of these four reports what it has changed before it returns."""
        raise NodeError(f"{self.point.name} has no latch to clear")

    def learn_again(self, duration_s: float | None) -> None:
        """Clear the latch, and start on a new baseline."""
        raise NodeError(f"{self.point.name} cannot be told to learn")

    def withdraw_alarm(self, by: str, note: str) -> None:
        raise InputError(
            f"{self.point.name} is a node: acknowledge its alarm, which then ends by itself if the "
            "machine is sound"
        )

    def take_waveform(self, channel: str | None) -> Waveform:
        raise NodeError(f"{self.point.name} cannot take a waveform on request")

    def recordings(self, since: datetime, until: datetime) -> list[Callable[[], Waveform]]:
        """What reads each that the point itself keeps from that time, oldest first."""
        return []

    def waveform_of(self, alarm: Document) -> Waveform:
        return self.take_waveform(alarm["channel"])
