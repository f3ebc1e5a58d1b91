"""What is known of a measuring point now, as every output shows it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rotorwatch.bindings.health import Health
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.gateway.documents import (
    Document,
    evidence_of,
    has_signal,
    item_document,
    local_text,
    time_text,
)
from rotorwatch.gateway.episodes import Episode
from rotorwatch.gateway.stops import Stops
from rotorwatch.gateway.verdicts import Verdict
from rotorwatch.node.items import Event, Frame, Item, Snapshot
from rotorwatch.node.status import Status
from rotorwatch.recordings.ordering import NaturalKey, natural_key
from rotorwatch.states import NO_BASELINE_ADVICE, UNMEASURED, WORST_FIRST, machine_state

if TYPE_CHECKING:
    from rotorwatch.plant.results import PointResult

RECENT_SNAPSHOTS = 60  # an hour, at a node's default interval
_OF_A_FOLDER = ("recordings", "last_file", "doubts", "notes", "not_assessed", "simulated")


@dataclass(frozen=True, kw_only=True)
class Memory:
    """What a point remembers through a restart of the gateway. The history has it as JSON.

    Attributes:
        node_id: The node that the point belongs to.
        formerly: The name that it last had, and its port then.
        place: `Point.place`, when its node or its folder was last found.
        watch_lost: The `id`, `time`, `cause` and `evidence` of the loss that was last told.
        warned_since: When the warning began, if the latest snapshot has one.
        last_online: Where an outage begins.
        dismissed: It left the plant file with an alarm, and someone has acknowledged that since.
        alarms: How many were told, `escalations` among them; and as many `losses` of the watch.
        revisions: Those of a folder's result, as last heard.
        served_units: The Modbus units at which a PLC may have learned to read it.
    """

    node_id: str | None = None
    formerly: tuple[str, str] | None = None
    place: str | None = None
    alarm_latched: bool = False
    episode: Episode | None = None
    watch_lost: Document | None = None
    had_baseline: bool = False
    stops: Stops = field(default_factory=Stops)
    warned_since: datetime | None = None
    last_online: str | None = None
    dismissed: bool = False
    alarms: int = 0
    escalations: int = 0
    losses: int = 0
    revisions: int = 0
    served_units: tuple[int, ...] = ()

    def remembered(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Memory)}


@dataclass(frozen=True)
class MachineState(Memory):
    """One point. While it is offline, the other fields are the last that was heard.

    Attributes:
        silence: Why the point counts as offline; None while it does not.
        stranger: The ID of another node that is on its port.
        status: None for a point that is no node.
        verdict: None for a point that is no folder.
        graded: The last severity that the node gave, which an acknowledgement may have outdated.
        recent_rms: Of the latest snapshots, oldest first.
    """

    name: str
    port: str
    part_of: str | None = None
    unit: int | None = None
    silence: str | None = "not yet reached"
    stranger: str | None = None
    status: Status | None = None
    verdict: Verdict | None = None
    snapshot: Snapshot | None = None
    frame: Frame | None = None
    graded: str | None = None
    recent_rms: tuple[float, ...] = ()
    results: int = 0
    missed: int = 0

    def remembering(self, memory: Memory) -> "MachineState":
        return replace(self, **memory.remembered())

    def changed(self, **changes: Any) -> "MachineState":
        """Itself if nothing changes, which is how a sink knows that it has nothing to send."""
        same = all(getattr(self, name) == value for name, value in changes.items())
        return self if same else replace(self, **changes)

    @property
    def online(self) -> bool:
        return self.silence is None

    @property
    def alarm(self) -> Document | None:
        """The latest alarm while it is latched, with its `second_opinion` once there is one."""
        return self.episode.alarm if self.episode and self.alarm_latched else None

    @property
    def health(self) -> Health | None:
        """The latest snapshot's, if its figures are measurements and stand for the present."""
        health = self.snapshot.health if self.snapshot and self.online else None
        return health if health and has_signal(health) else None

    @property
    def result(self) -> "PointResult | None":
        """A folder's, as `survey` gives it."""
        return self.verdict.result if self.verdict else None

    @property
    def g_per_unit(self) -> float | None:
        """Of its RMS and its levels. None unless they are of a known acceleration."""
        if self.verdict:
            return self.verdict.g_per_unit
        return 1.0 if self.status and self.status.sensor.g_per_count else None

    @property
    def signal_unit(self) -> str | None:
        return self.verdict.unit if self.verdict else "g" if self.g_per_unit else None

    @property
    def classifies(self) -> bool:
        classifier = self.status and self.status.classifier
        return bool(classifier and not classifier.idle_because)

    @property
    def state(self) -> str:
        """One of `WORST_FIRST`."""
        if not self.online:
            return "offline"
        state = machine_state(self._node_state, alarm_latched=self.alarm_latched)
        # After an acknowledgement a node says "ok" until it has counted the exceedance again.
        return "waiting" if state == "ok" and self.episode and not self.episode.quiet else state

    @property
    def _node_state(self) -> str | None:
        if not self.online:
            return None
        if self.result:
            return self.result.state
        last = self.snapshot.health.state if self.snapshot else None
        if not self.status:
            return last
        return self.status.state_after(
            last or (None if self.status.sensor_present else "sensor-fault")
        )

    @property
    def measured_state(self) -> str | None:
        """That of the latest snapshot, even one that was read before this connection."""
        if self.result and self.result.state == "waiting":  # its latest recording does not count
            return "waiting"
        if self.snapshot:
            return self.snapshot.health.state
        return self.status.state if self.status else None

    @property
    def blind_because(self) -> str | None:
        """Why the point could not raise an alarm now: the `cause` of a lost watch, or None."""
        if not self.online:
            return "other-node" if self.stranger else "offline"
        if "sensor-fault" in (self._node_state, self.measured_state):
            return "sensor-fault"
        if self.had_baseline and self.status and not (self.status.modes or self.status.wanted):
            return "no-baseline"
        return "long-stop" if self.stops.too_long else None

    @property
    def watched(self) -> bool:
        """Whether a fault would raise an alarm now, so that having none means something."""
        if (self.verdict and not self.snapshot) or (self.result and self.result.provisional):
            return False
        return not self.blind_because and self._node_state not in ("no-baseline", "learning")

    @property
    def sensor_trouble(self) -> str:
        if self.verdict and self.verdict.doubts:
            return self.verdict.doubts
        return self._latest_evidence(severity="normal") or "the sensor gives no signal"

    @property
    def unmeasured(self) -> str | None:
        """The state "stopped" or "sensor-fault", even while a latch makes `state` "alarm"."""
        return self._node_state if self._node_state in UNMEASURED else None

    @property
    def severity(self) -> str | None:
        """Whatever the state, and through an acknowledgement. None until the point is heard."""
        if self.alarm_latched or self.episode:
            heard = (self.graded or "alarm", self.episode.severity if self.episode else "alarm")
            return max("alarm", *heard, key=SEVERITIES.index)
        was_latched = not self.verdict and self.snapshot and self.snapshot.health.alarm_latched
        return self.graded if self.graded in ("normal", "warning") and not was_latched else None

    @property
    def since(self) -> str | None:
        """When the machine reached its severity, if that is known and is not normal."""
        if self.episode:
            return self.episode.severity_since
        warned = self.warned_since if self.severity == "warning" else None
        return time_text(warned) if warned else None

    @property
    def parts(self) -> list[Document]:
        """Each `fault` and `component` that the episode or the warning names."""
        named: list[tuple[str | None, str | None]] = [*self.episode.parts] if self.episode else []
        if self.result and not named:
            named = [(each.fault, each.component) for each in self.result.faults]
        elif self.snapshot and self.severity not in (None, "normal") and not named:
            named = [(self.snapshot.health.fault, self.snapshot.health.component)]
        return [{"fault": f, "component": c} for f, c in dict.fromkeys(named) if f]

    @cached_property
    def evidence(self) -> str:
        """The reason for `state` and `severity`, in a line. It is empty if there is none."""
        episode = self.episode
        signed = episode.text if episode and episode.status != "unacknowledged" else ""
        stop = self.watch_lost if self.blind_because == "long-stop" else None
        return "; ".join(filter(None, (signed, self._reason, stop["evidence"] if stop else "")))

    @property
    def _reason(self) -> str:
        state, snapshot = self.state, self.snapshot
        if state == "offline":
            return "ALARM latched when last heard; " * self.alarm_latched + str(self.silence)
        if self.result and (self.alarm_latched or not self.episode):
            said = [self.result.reason] * (self.severity != "normal" or state != "ok")
            return " ".join(dict.fromkeys([*said, *self.result.doubts]))
        if self.episode and not self._shows_alarm:  # so old evidence is given with its own time
            alarm = self.episode.alarm
            now = {"stopped": "; now stopped", "sensor-fault": f"; now {self.sensor_trouble}"}
            then = f"at {local_text(alarm['time'])}, {alarm['evidence']}"
            return then + now.get(str(self.unmeasured), "")
        if self.verdict:
            return "its recordings are being judged"
        latest = self._latest_evidence()
        if state == "no-baseline" and self.severity != "warning":
            return NO_BASELINE_ADVICE
        if state == "waiting" or snapshot is None:
            return "" if state == "alarm" else "the next snapshot will tell"
        if state == "learning":
            progress = f"{snapshot.health.learning_percent or 0}% of the baseline learned"
            return f"{progress}; {latest}" if latest and self.severity == "warning" else progress
        return latest

    def _latest_evidence(self, **changes: Any) -> str:
        if self.snapshot is None:
            return ""
        health = replace(self.snapshot.health, alarm_latched=False, **changes)
        return evidence_of(replace(self.snapshot, health=health))

    @property
    def _shows_alarm(self) -> bool:
        return self.snapshot is not None and self.snapshot.health.state == "alarm"

    @property
    def heard(self) -> datetime | None:
        """The time of the latest result."""
        return max((r.stamp.time for r in (self.snapshot, self.frame) if r), default=None)

    def after(self, items: Sequence[Item], **changes: Any) -> "MachineState":
        """This machine once those items have come in."""
        results = [item for item in items if not isinstance(item, Event)]
        snapshots = [result for result in results if isinstance(result, Snapshot)]
        frames = [result for result in results if isinstance(result, Frame)]
        levels = tuple(snapshot.health.rms for snapshot in snapshots if has_signal(snapshot.health))
        graded, warned, stops = self.graded, self.warned_since, self.stops
        for snapshot in snapshots:
            stops = stops.after(snapshot)
            graded = snapshot.health.severity
            warned = (warned or snapshot.stamp.time) if graded == "warning" else None
        return replace(
            self,
            snapshot=snapshots[-1] if snapshots else self.snapshot,
            frame=frames[-1] if frames else self.frame,
            graded=graded,
            warned_since=warned,
            stops=stops,
            recent_rms=(self.recent_rms + levels)[-RECENT_SNAPSHOTS:],
            results=self.results + len(results),
            missed=self.missed + sum(result.stamp.missed for result in results),
            **changes,
        )

    def with_verdict(self, verdict: Verdict) -> "MachineState":
        """A folder's result counts before its snapshots, since it has the analysis too."""
        latest = verdict.latest.snapshot if verdict.latest else None
        graded = verdict.result.severity if verdict.result else None
        warned = self.warned_since or (latest.stamp.time if latest else None)
        return replace(
            self,
            verdict=verdict,
            snapshot=latest,
            graded=graded,
            warned_since=warned if graded in (None, "warning") else None,
            recent_rms=verdict.recent_rms,
        )

    @cached_property
    def document(self) -> Document:
        snapshot = self.snapshot and item_document(self.snapshot)
        measured = snapshot if snapshot and self.health else {}
        return {
            "machine": self.name,
            "part_of": self.part_of,
            "port": self.port,
            "node_id": self.node_id,
            "state": self.state,
            "severity": self.severity,
            "since": self.since,
            "parts": self.parts,
            "unmeasured": self.unmeasured,
            "episode": self.episode and self.episode.document,
            "watched": self.watched,
            "watch_lost": self.watch_lost,
            "other_node": self.stranger,
            "zone": measured.get("zone"),
            "indicators": measured.get("indicators", {}),
            "online": self.online,
            "alarm_latched": self.alarm_latched,
            "evidence": self.evidence,
            "time": self.heard and time_text(self.heard),
            "snapshot": snapshot,
            "frame": self.frame and item_document(self.frame),
            "alarm": self.alarm,
            "folder": self.result and {key: getattr(self.result, key) for key in _OF_A_FOLDER},
        }


def worst_first(machines: Iterable[MachineState]) -> list[MachineState]:
    """An alarm leads even if its node has since gone offline, and an unacknowledged one first."""

    def urgency(machine: MachineState) -> tuple[int, bool, int, NaturalKey]:
        states = (machine.state, "changed") if machine.severity == "warning" else (machine.state,)
        place = min(map(WORST_FIRST.index, (*states, *["offline"] * bool(machine.watch_lost))))
        grade = {"danger": 0, "alarm": 1}.get(str(machine.severity), 2)
        seen = bool(machine.episode and machine.episode.status != "unacknowledged")
        return grade, seen, place, natural_key(machine.name)

    return sorted(machines, key=urgency)
