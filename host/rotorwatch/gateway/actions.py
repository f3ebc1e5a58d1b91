"""What people do about a point. Any thread may call these, and each is stored with who did it."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from rotorwatch.errors import InputError, NodeError, RotorwatchError
from rotorwatch.gateway.documents import Document, time_text
from rotorwatch.gateway.episodes import Episode, Signature
from rotorwatch.gateway.feed import Feed, Request
from rotorwatch.gateway.machines import MachineState
from rotorwatch.gateway.opinion import Waveform
from rotorwatch.gateway.options import check_name
from rotorwatch.gateway.tracker import Tracker

log = logging.getLogger(__name__)

LONGEST_NOTE = 2000  # a page of text


class Actions(ABC):
    """The part of a `Gateway` that acts. Each method returns the event that it has stored.

    They raise `InputError` for what cannot be done as asked, and `NodeError` if the node fails.
    """

    _tracker: Tracker

    def acknowledge(
        self, name: str, by: str, note: str = "", *, alarm_id: str | None = None
    ) -> Document:
        """Take an alarm on, and clear the node's latch if it can be reached.

        The machine stays faulty, and nobody is called again unless it gets worse. With `alarm_id`,
        this is refused if the machine has got worse since that alarm.
        """
        return self._sign(name, "acknowledgement", "acknowledged", by, note, alarm_id)

    def mark_known(
        self, name: str, by: str, note: str = "", *, alarm_id: str | None = None
    ) -> Document:
        """As `acknowledge`, but it also holds for a fault that goes and comes back."""
        return self._sign(name, "known", "marked as known", by, note, alarm_id)

    def record_repair(
        self, name: str, by: str, note: str = "", *, duration_s: float | None = None
    ) -> Document:
        """End the episode, and learn a new baseline over so much running time."""
        signed = _signed(by, note)
        with self._changing():
            episode = self._point(name).episode

        def record(_: None) -> Document:
            if not self._point(name).alarm_latched:  # or it has failed again already
                self._tracker.change(name, episode=None)
            more = signed | {"episode": episode and episode.id}
            return self._tracker.record(name, "repair", f"repair recorded by {by}", **more)

        return self._ask(name, Request(lambda feed: feed.learn_again(duration_s), record))

    def withdraw_alarm(
        self, name: str, by: str, note: str, *, alarm_id: str | None = None
    ) -> Document:
        """Declare a folder's alarm false. Its baseline stays, and the `note` has to say why.

        It is as `plant.withdraw_alarm`. A node's ends by itself once acknowledged.
        """
        signed = _signed(by, note)
        with self._changing():
            episode = _episode_of(self._point(name), alarm_id)

        def record(_: None) -> Document:
            more = signed | {"episode": episode.id}
            return self._tracker.record(name, "withdrawal", f"alarm withdrawn by {by}", **more)

        return self._ask(name, Request(lambda feed: feed.withdraw_alarm(by, note), record))

    def take_waveform(
        self, name: str, by: str, note: str = "", *, channel: str | None = None
    ) -> Document:
        """Pull a burst, by default of the worst channel. It has the event's `id`."""
        signed = _signed(by, note)
        with self._changing():
            machine = self._point(name)
        offered = machine.status.sensor.channels if machine.status else None
        if channel and offered and channel not in offered:
            raise InputError(f"{name} has no channel {channel!r}: choose from {', '.join(offered)}")
        worst = channel or (machine.document["snapshot"] or {}).get("channel")

        def record(waveform: Waveform) -> Future[Document]:
            more = signed | {"episode": machine.episode and machine.episode.id}
            event = self._tracker.record(name, "waveform", f"waveform taken by {by}", **more)
            return self._analyse(event, waveform)

        return self._outcome(
            self._ask(name, Request(lambda feed: feed.take_waveform(worst), record))
        )

    def ask_feed(self, name: str, work: Callable[[Feed], Any]) -> Any:
        """What `work` gives when the point's own thread runs it. It is to change nothing."""
        return self._ask(name, Request(work))

    def _sign(
        self, name: str, kind: str, verb: str, by: str, note: str, alarm_id: str | None
    ) -> Document:
        signed, signature = _signed(by, note), Signature(time_text(), by, note)
        with self._changing():
            machine = self._point(name)
            episode = _episode_of(machine, alarm_id)
            known = signature if kind == "known" else episode.known
            self._tracker.change(
                name, episode=replace(episode, acknowledged=signature, known=known)
            )
            event = self._tracker.record(
                name, kind, f"{verb} by {by}", episode=episode.id, **signed
            )
            if not self._tracker.is_followed(name):
                self._tracker.dismiss(name)
                return event
        if machine.alarm_latched and not machine.verdict:  # a folder's stands until its repair
            try:
                self._ask(name, Request(lambda feed: feed.clear_latch()))
            except RotorwatchError as error:
                log.warning("%s: its latch stays set: %s", name, error)
        return event

    def _point(self, name: str) -> MachineState:
        if (machine := self._tracker.states.get(name)) is None:
            raise InputError(f"this gateway has no machine {name!r}")
        return machine

    def _reachable(self, name: str) -> None:
        machine = self._point(name)
        # A folder that is overdue still has its recordings.
        if not (machine.online or (machine.verdict and self._tracker.is_followed(name))):
            raise NodeError(f"{name} is offline: {machine.silence}")

    @abstractmethod
    def _changing(self) -> AbstractContextManager[None]:
        """Keeps the loop out meanwhile, and commits afterwards."""

    @abstractmethod
    def _ask(self, name: str, request: Request) -> Any:
        """Wait for the point's feed to do this."""

    @abstractmethod
    def _analyse(self, event: Document, waveform: Waveform) -> Future[Document]:
        """The event with its second opinion, once both are stored."""

    @abstractmethod
    def _outcome(self, future: Future[Any]) -> Any:
        """Wait for it."""


def _signed(by: str, note: str) -> dict[str, Any]:
    check_name(by)
    if len(note) > LONGEST_NOTE or not "".join(note.split()).isprintable():
        raise InputError(f"a note is up to {LONGEST_NOTE:,} printable characters")
    return {"by": by, "note": note, "evidence": " ".join(note.split())}


def _episode_of(machine: MachineState, alarm_id: str | None) -> Episode:
    episode = machine.episode
    if episode is None:
        raise InputError(f"{machine.name} has no alarm")
    if alarm_id not in (None, episode.alarm["id"], episode.told):
        raise InputError(f"{machine.name} has had a worse alarm since: look at that first")
    return episode
