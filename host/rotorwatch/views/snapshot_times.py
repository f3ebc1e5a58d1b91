"""When snapshots were taken, for readers who think in days and not in snapshots."""

import re
from dataclasses import replace
from datetime import datetime

from rotorwatch.health.run import HealthRun

# Only the year-first order cannot be misread.
_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)" + r"\D?(\d\d)" * 4 + r"(?:\D?(\d\d))?(?!\d| ?[ap]m)", re.I
)


def with_times(run: HealthRun) -> HealthRun:
    """Where no file states its time, use those in the names if all have one, in order."""
    if any(snapshot.started for snapshot in run.snapshots):
        return run
    times = [time for snapshot in run.snapshots if (time := _time_in(snapshot.file))]
    if len(times) < len(run.snapshots) or times != sorted(times):
        return run
    timed = (replace(s, started=time) for s, time in zip(run.snapshots, times, strict=True))
    return replace(run, snapshots=tuple(timed))


def _time_in(name: str) -> datetime | None:
    if (stamp := _STAMP.search(name)) is None:
        return None
    try:
        return datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*stamp.groups("00")))
    except ValueError:
        return None
