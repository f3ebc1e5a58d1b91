"""Results and events as the JSON objects that every output carries."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from rotorwatch.bindings.health import Health
from rotorwatch.health.snapshots import describe, snapshot_json
from rotorwatch.node.item_formatting import item_json
from rotorwatch.node.items import Event, Item, Snapshot

Document = dict[str, Any]
"""A JSON object, in the form that the docs give."""

BASELINE_EVENTS = ("learned", "baseline")
"""The kinds of event with which a node's baseline is replaced, as it is after a repair."""
LATCH_ENDS = ("acknowledged", "restored", "erased")
"""The kinds of event after which no earlier alarm is latched."""
URGENT_EVENTS = ("alarm", "watch-lost")
"""The kinds of event that somebody must be told of."""
ACTIONS = ("acknowledgement", "known", "withdrawal", "repair", "waveform", "adopted", "renamed")
"""The kinds of event that record what a person did."""
NO_FIGURES = dict.fromkeys(snapshot_json(0, Health.from_bytes(b"")).keys() - {"index"})
"""A snapshot's keys, for an urgent event that no snapshot raised."""
_MEASUREMENTS = ("rms", "ikl", "velocity_mm_s", "zone")


def time_text(time: datetime | None = None) -> str:
    """That time, or the present one, as every document has it."""
    return (time or datetime.now(UTC)).isoformat(timespec="milliseconds")


def local_text(time: str) -> str:
    """A document's time, for people."""
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def has_signal(health: Health) -> bool:
    """False if its figures are the zeros of a dead sensor, which are no measurement."""
    if health.state != "sensor-fault" or health.sensor_moved:
        return True
    return bool(health.readings) and health.channel not in health.dead_channels


def item_document(item: Item) -> Document:
    health = getattr(item, "health", None)
    return item_json(item) | (
        dict.fromkeys(_MEASUREMENTS) if health and not has_signal(health) else {}
    )


def event_document(machine: str, event: Event) -> Document:
    # The powered time tells apart two events with one number, before and after an erased flash.
    return item_document(event) | {
        "id": f"{event.node_id}-{event.number}-{event.powered_s}",
        "machine": machine,
        "summary": event.summary,
        "evidence": evidence_of(event),
    }


def own_event(machine: str, node_id: str | None, kind: str, summary: str, **more: Any) -> Document:
    """An event that is in no node's log."""
    # The machines on one hub go offline in the same millisecond, and need an ID each.
    head = {"type": "event", "id": f"{kind}-{uuid4().hex}", "time": time_text(), "kind": kind}
    body = {"machine": machine, "node_id": node_id, "summary": summary, "evidence": ""}
    return head | body | {"estimated": False} | more


def evidence_of(item: Snapshot | Event) -> str:
    if item.health is None:
        return ""
    return describe(item.health, item.signal.channel_names, item.signal.rate_hz)
