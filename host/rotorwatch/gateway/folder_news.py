"""Which of a folder's judged recordings the history lacks, as the snapshots that a node sends."""

import math
import zlib
from array import array
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate, pairwise, takewhile

from msgspec import msgpack

from rotorwatch.bindings.monitor import judges_alone
from rotorwatch.gateway.documents import has_signal
from rotorwatch.gateway.history import milliseconds
from rotorwatch.gateway.machines import RECENT_SNAPSHOTS
from rotorwatch.gateway.schema import SUMMARY_MS
from rotorwatch.gateway.verdicts import FolderCursor, FolderNews, Recorded, Verdict
from rotorwatch.health.snapshots import was_measured
from rotorwatch.node.items import Monitored, Snapshot, Stamp
from rotorwatch.plant.progress import SoFar
from rotorwatch.plant.results import PointResult
from rotorwatch.plant.state import Entry
from rotorwatch.recordings import g_per_unit


def time_of(started: datetime | None, entry: Entry) -> datetime:
    """Its own or its name's, which is local unless it has a zone; or else when it was written."""
    written = datetime.fromtimestamp(entry.written_ns / 1e9, UTC)
    try:
        return (started or entry.date or written).astimezone(UTC)
    except (ValueError, OverflowError):  # such as the year 1 of a collector with no clock
        return written


class Reader:
    """Gives each recording once, and again only if its verdict has changed."""

    def __init__(self, cursor: FolderCursor) -> None:
        self.cursor = cursor
        self._digests = array("L")  # of the recordings up to each that was given

    def news(self, result: PointResult, judged: SoFar | None) -> FolderNews:
        if judged is None:
            return FolderNews(Verdict(result))
        before, first = self.cursor, judged.first_number
        recorded = self._recorded(judged)
        facts = (
            msgpack.encode((entry.stamp.name, entry.follows_repair, each.snapshot))
            for entry, each in zip(judged.entries, recorded, strict=True)
        )
        digests = array("L", accumulate(facts, lambda crc, f: zlib.crc32(f, crc), initial=0))[1:]
        had, replaces = (before.next_snapshot or 0) - first, None
        if 0 < had <= len(digests) and digests[had - 1] == before.digest:
            kept = had
        elif before.next_snapshot:
            pairs = zip(digests, self._digests, strict=False)
            kept = _whole_summaries(recorded, len(list(takewhile(lambda p: p[0] == p[1], pairs))))
            # Older rows are of recordings that have left the folder, whatever their numbers.
            oldest_ms = min(milliseconds(each.snapshot.stamp.time) for each in recorded)
            replaces = (first + kept, -math.inf if kept else oldest_ms)
        else:
            kept = 0
        self._digests = digests
        self.cursor = FolderCursor(
            before.node_id,
            before.boot + 1,
            next_snapshot=first + len(recorded),
            last_file=recorded[-1].file,
            digest=digests[-1],
        )
        verdict = _verdict(result, recorded, judged.signal.unit)
        if cause := next((each for each in recorded if each.file == judged.cause), None):
            verdict = replace(verdict, measured=cause, raised=None)
        return FolderNews(verdict, tuple(recorded[kept:]), not before.next_snapshot, replaces)

    def _recorded(self, judged: SoFar) -> list[Recorded]:
        cursor, signal = self.cursor, judged.signal
        monitored = Monitored(signal.channel_names, signal.rate_hz)
        pairs = list(zip(judged.entries, judged.snapshots, strict=True))
        names = [entry.stamp.text for entry in judged.entries]
        fresh_from = cursor.next_snapshot or math.inf
        if cursor.last_file in names:  # a late file changes the numbers
            fresh_from = judged.first_number + names.index(cursor.last_file) + 1
        times = [time_of(snapshot.started, entry) for entry, snapshot in pairs]
        steps_s = ((later - earlier).total_seconds() for earlier, later in pairwise(times))
        # One stopped recording on a monthly round is no month-long stop.
        uptimes_s = accumulate((max(s, 0) * (not judges_alone(s)) for s in steps_s), initial=0.0)
        recorded = []
        for index, ((entry, judgement), uptime_s) in enumerate(zip(pairs, uptimes_s, strict=True)):
            number, samples = judged.first_number + index, round(entry.seconds * signal.rate_hz)
            source, time = str(cursor.node_id), times[index]
            stamp = Stamp(source, 0, number, time, uptime_s, 0, samples, 0, 0, False)
            snapshot = Snapshot(stamp, judgement.health, monitored)
            recorded.append(
                Recorded(snapshot, names[index], entry.follows_repair, number >= fresh_from)
            )
        return recorded


def _whole_summaries(recorded: list[Recorded], kept: int) -> int:
    """Without the last ten minutes' worth, whose stored peaks may be those of a void snapshot."""
    periods = [milliseconds(each.snapshot.stamp.time) // SUMMARY_MS for each in recorded[:kept]]
    return periods.index(periods[-1]) if periods else 0


def _verdict(result: PointResult, recorded: list[Recorded], unit: str | None) -> Verdict:
    start = max((n for n, each in enumerate(recorded) if each.follows_repair), default=0)
    latest_first = recorded[start:][::-1]
    healths = (each.snapshot.health for each in recorded[-RECENT_SNAPSHOTS:])
    return Verdict(
        result,
        recorded[-1],
        next((each for each in latest_first if was_measured(each.snapshot.health)), None),
        next((each for each in latest_first if each.snapshot.health.raised), None),
        tuple(health.rms for health in healths if has_signal(health)),
        unit,
        g_per_unit(unit),
    )
