"""The results of several nodes as one stream."""

import logging
import selectors
import time
from collections.abc import Iterator, Sequence

from rotorwatch.node.client import Node
from rotorwatch.node.exchange import UnreachableError
from rotorwatch.node.following import Follower
from rotorwatch.node.items import Event, Frame, Item, Snapshot
from rotorwatch.node.item_wording import item_line

log = logging.getLogger(__name__)


def stream_results(nodes: Sequence[Node]) -> Iterator[tuple[Node, Frame | Snapshot]]:
    """Each result as it comes, for ever. Events, and an alarm that still stands, are logged."""
    statuses = {node: node.status() for node in nodes}
    for node, status in statuses.items():
        for kind, table in (("classifier", status.classifier), ("baseline", status.baseline)):
            if table and table.idle_because:
                log.warning("%s: the %s is not running: %s", node.name, kind, table.idle_because)
        if not (status.classifier or status.baseline or status.wanted):
            log.info("%s has no model yet: see `node learn` and `node push`", node.name)
        if status.alarm_latched:
            for alarm in [event for event in node.events() if event.kind == "alarm"][-1:]:
                log.warning("%s: not acknowledged: %s", node.name, item_line(alarm))
    for node, item in _merge([node.follow() for node in nodes]):
        status = statuses[node]
        if isinstance(item, Event):
            if item.number >= status.next_event and item.kind != "state":
                log.info("%s: %s", node.name, item_line(item))
        elif not (_says_nothing(item) and status.classifier and not status.classifier.idle_because):
            yield node, item


def _says_nothing(result: Frame | Snapshot) -> bool:
    """A snapshot with no baseline to judge it by is only clutter among a classifier's labels."""
    if isinstance(result, Frame) or result.health.alarm_latched:
        return False
    return result.health.no_baseline and result.health.state == "learning"


def _merge(followers: Sequence[Follower]) -> Iterator[tuple[Node, Item]]:
    if len(followers) == 1:  # which also serves ports that have no file descriptor
        yield from ((followers[0].node, item) for item in followers[0])
    with selectors.DefaultSelector() as selector:
        for follower in followers:
            selector.register(follower, selectors.EVENT_READ, follower)
        while True:
            timeout_s = min(follower.due for follower in followers) - time.monotonic()
            ready = {key.data for key, _ in selector.select(timeout_s)}
            for follower in followers:
                if follower in ready or follower.due <= time.monotonic():
                    yield from ((follower.node, item) for item in follower.pump())
                    if not follower.online:
                        raise UnreachableError(f"the node on {follower.node.name} has gone silent")
