"""What a folder's report does to its episode.

A folder has no log, and may be judged anew at any time. So its alarm is told by how it differs from
the episode, which is committed along with the outbox: nothing is lost, and nothing comes twice.
"""

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING

from rotorwatch.gateway.alarms import Alarms
from rotorwatch.gateway.documents import Document, evidence_of, item_document, time_text
from rotorwatch.gateway.episodes import with_alarm
from rotorwatch.gateway.feed import Report
from rotorwatch.gateway.verdicts import Recorded, Verdict

if TYPE_CHECKING:
    from rotorwatch.plant.results import PointResult

LATCHING = ("alarm", "danger")


class FolderAlarms(Alarms):
    """Works through a report that has `folder`."""

    def _take(self, report: Report) -> None:
        assert report.folder
        verdict, recorded = report.folder.verdict, report.folder.recorded
        self._untold, self._alarmed_at = False, -1
        if verdict.latest is None:
            return
        if verdict.result:
            self._take_revision(verdict.result)
        replaying = report.folder.is_past and not self._was_open
        for each in recorded:
            if each.follows_repair:
                self._begin_baseline(each, ends_episode=each.fresh or replaying)
            is_standing = report.alarm_latched and each == verdict.raised
            if each.snapshot.health.raised and (each.fresh or replaying) and not is_standing:
                self._raise_if_worse(self._alarm(each), each, is_news=each.fresh)
        if report.alarm_latched:
            self._take_standing(verdict)
        elif self._untold or self._has_recovered(verdict):
            self._end("its recordings no longer show an alarm")
        for each in recorded:
            if each.fresh and each.snapshot.stamp.sequence > self._alarmed_at:
                self._take_snapshot(each.snapshot, file=each.file)

    def _take_revision(self, result: "PointResult") -> None:
        """Whatever alarm is left after it is told anew."""
        if result.revisions > self.machine.revisions:
            self._end(result.revision or "it was withdrawn, or is named otherwise")
        self.machine = replace(self.machine, revisions=result.revisions)

    def _has_recovered(self, verdict: Verdict) -> bool:
        """A point's new folder may have learned the damage, so someone has to have seen to that."""
        episode = self.machine.episode
        if episode is None or episode.known or verdict.doubts:
            return False
        return episode.alarm["node_id"] == self.machine.node_id or episode.is_attended

    def _begin_baseline(self, first: Recorded, *, ends_episode: bool) -> None:
        event = self._own("baseline", f"a new baseline began with {first.file}")
        stamp = first.snapshot.stamp
        event |= {"id": self._id("baseline", first.file), "time": time_text(stamp.time)}
        self.events.append((event | {"file": first.file}, first.fresh))
        if ends_episode:
            self._alarmed_at = stamp.sequence - 1
            self._end("it has a new baseline")

    def _end(self, reason: str) -> None:
        if self._untold:
            self.machine, self._untold = replace(self.machine, episode=None), False
        elif self.machine.episode:
            super()._end(reason)

    def _take_standing(self, verdict: Verdict) -> None:
        """One alarm for all that the result has and the episode lacks."""
        result, episode, raised = verdict.result, self.machine.episode, verdict.raised
        cause = verdict.measured or verdict.latest
        assert result
        assert cause
        parts = [(h.fault, h.component) for h in result.faults if h.severity in LATCHING]
        new = [part for part in parts if not (episode and episode.names(*part))]
        health = raised.snapshot.health if raised else None
        named = health and (health.fault, health.component)
        if raised and health and health.severity == result.severity and (not new or named in new):
            cause, alarm = raised, self._alarm(raised)
        else:
            fault, component = next(iter(new or parts), (None, None))
            found = {"severity": result.severity, "fault": fault, "component": component}
            alarm = self._alarm(cause, **found) | {"evidence": result.reason}
        self._raise_if_worse(alarm, cause, is_news=True)
        if episode := self.machine.episode:
            others = tuple(part for part in new if not episode.names(*part))
            episode = replace(episode, parts=others + episode.parts)
            self.machine = replace(self.machine, episode=episode)

    def _raise_if_worse(self, alarm: Document, cause: Recorded, *, is_news: bool) -> None:
        if with_alarm(self.machine.episode, alarm).alarm["repeat"] and not (
            self._untold and is_news
        ):
            return
        self._untold, self._alarmed_at = not is_news, cause.snapshot.stamp.sequence
        self._raise(alarm, is_news=is_news)

    def _alarm(self, cause: Recorded, **found: str | None) -> Document:
        figures = item_document(cause.snapshot) | found
        what = (cause.file, figures["severity"], figures["fault"], self.machine.alarms)
        summary = "ALARM" + f": {figures['fault']}" * bool(figures["fault"])
        return (figures | self._own("alarm", summary)) | {
            "id": self._id("alarm", what),
            "time": figures["time"],
            "state": "alarm",
            "alarm_latched": True,
            "file": cause.file,
            "evidence": f"in {cause.file}, {evidence_of(cause.snapshot)}",
        }

    def _id(self, kind: str, what: object) -> str:
        """The same if the recording is reported again, as it is after a crash."""
        return f"{self.machine.node_id}-{kind}-{zlib.crc32(ascii(what).encode()):08x}"
