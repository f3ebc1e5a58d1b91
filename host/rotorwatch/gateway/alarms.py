"""What one report does to a point's episode, and which of its events are news."""

import logging
from dataclasses import replace

from rotorwatch.gateway.documents import (
    BASELINE_EVENTS,
    LATCH_ENDS,
    NO_FIGURES,
    Document,
    event_document,
    evidence_of,
    item_document,
    own_event,
)
from rotorwatch.gateway.episodes import QUIET_FOR, WORSE_FOR, Signature, with_alarm
from rotorwatch.gateway.feed import Report
from rotorwatch.gateway.machines import MachineState
from rotorwatch.node.item_formatting import item_line
from rotorwatch.node.items import Event, Snapshot

log = logging.getLogger(__name__)

_SILENT_LATCHES = ("unreadable", "restored")  # these can latch a node with no alarm in its log


class Alarms:
    """Works through a report. `machine` is given with the report's results and latch.

    `came_from` is another point, whose open episode was raised by this one's node.

    Attributes:
        machine: With its episode brought up to date.
        events: All that are to be stored, each with whether it is to be announced.
    """

    def __init__(self, machine: MachineState, report: Report, came_from: str | None) -> None:
        self.machine, self._was_open = machine, machine.episode is not None
        self._came_from = came_from
        self.events: list[tuple[Document, bool]] = []
        self.raised = False
        self._take(report)

    def _take(self, report: Report) -> None:
        events = [item for item in report.items if isinstance(item, Event)]
        news = {event.number for event in report.news}
        for event in events:
            self._take_event(event, event.number in news)
        unexplained = report.first or any(event.kind in _SILENT_LATCHES for event in events)
        if report.alarm_latched and unexplained and not self.machine.episode:
            why = "the node's log does not say why"
            if self._came_from:  # nothing tells a moved node from a corrected name
                why = (
                    f"its node brought this alarm from {self._came_from}. If the node has moved to "
                    "another machine, record a repair here, so that it learns this one"
                )
            found = {"severity": self.machine.severity, "evidence": why}
            self._raise(NO_FIGURES | self._own("alarm", "ALARM: found latched") | found)
        for item in report.items:
            if isinstance(item, Snapshot):
                if item.health.alarm_latched and report.alarm_latched and not report.first:
                    self._raise_if_unlogged(item)
                self._take_snapshot(item)
        if self.machine.episode and not report.alarm_latched:
            self._check_end(events, news)

    def _own(self, kind: str, summary: str) -> Document:
        return own_event(self.machine.name, self.machine.node_id, kind, summary)

    def _take_event(self, event: Event, is_news: bool) -> None:
        document, episode = event_document(self.machine.name, event), self.machine.episode
        if is_news and event.kind not in ("state", "dated"):
            level = logging.WARNING if event.kind == "alarm" else logging.INFO
            log.log(level, "%s: %s", self.machine.name, item_line(event))
        if event.kind == "alarm":
            self._raise(document, is_news=is_news)
            return
        if episode and event.kind in LATCH_ENDS:
            document["episode"] = episode.id
            if not (is_news or self._was_open):  # it was dealt with before our time
                episode = None
            elif event.kind == "acknowledged" and not episode.acknowledged:
                episode = replace(episode, acknowledged=Signature(document["time"]))
            self.machine = replace(self.machine, episode=episode)
        self.events.append((document, is_news))

    def _raise(self, alarm: Document, *, is_news: bool = True, grown: bool = False) -> None:
        machine = self.machine
        episode = with_alarm(machine.episode, alarm, grown=grown)
        is_news = is_news and not episode.is_attended
        self.machine = replace(
            machine,
            episode=episode,
            alarms=machine.alarms + is_news,
            escalations=machine.escalations + (is_news and episode.alarm["escalation"]),
        )
        self.events.append((episode.alarm, is_news))
        self.raised |= is_news
        if is_news and "number" not in alarm:
            log.warning("%s: %s  (%s)", machine.name, alarm["summary"], alarm["evidence"])

    def _take_snapshot(self, snapshot: Snapshot, **more: str) -> None:
        if self.machine.episode is None:
            return
        episode = self.machine.episode.after_snapshot(snapshot.health)
        self.machine = replace(self.machine, episode=episode)
        if episode.louder >= WORSE_FOR:
            evidence = "; ".join(
                filter(None, (episode.growth(snapshot.health), evidence_of(snapshot)))
            )
            alarm = self._alarm_of(snapshot, "worse", "ALARM: getting worse")
            alarm |= {"severity": self.machine.severity, "evidence": evidence}
            self._raise(alarm | more, grown=True)

    def _raise_if_unlogged(self, snapshot: Snapshot) -> None:
        """A node's event comes ahead of its snapshot, unless its store would not take it."""
        if self.machine.episode and not snapshot.health.raised:
            return
        alarm = self._alarm_of(snapshot, "unlogged", "ALARM: not in the node's log")
        if not with_alarm(self.machine.episode, alarm).alarm["repeat"]:
            self._raise(alarm)

    def _alarm_of(self, snapshot: Snapshot, kind: str, summary: str) -> Document:
        stamp, figures = snapshot.stamp, item_document(snapshot)
        return (figures | self._own("alarm", summary)) | {
            # The same if the snapshot is read again, as it is after a crash.
            "id": f"{stamp.node_id}-{kind}-{stamp.boot}-{stamp.sequence}",
            "time": figures["time"],
            "evidence": evidence_of(snapshot),
        }

    def _check_end(self, events: list[Event], news: set[int]) -> None:
        episode = self.machine.episode
        assert episode
        last_alarm = max((n for n, e in enumerate(events) if e.kind == "alarm"), default=-1)
        since_alarm = [event for event in events[last_alarm + 1 :] if event.number in news]
        if any(event.kind in BASELINE_EVENTS and event.detail for event in since_alarm):
            self._end("it has a new baseline")
        elif episode.has_recovered:
            self._end(f"it has passed no alarm limit in {QUIET_FOR} snapshots")

    def _end(self, reason: str) -> None:
        episode = self.machine.episode
        assert episode
        log.info("%s: no longer faulty: %s", self.machine.name, reason)
        event = self._own("recovered", "no longer faulty")
        self.events.append((event | {"evidence": reason, "episode": episode.id}, True))
        self.machine = replace(self.machine, episode=None)
