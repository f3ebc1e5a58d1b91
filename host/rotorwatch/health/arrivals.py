"""What a snapshot's predecessors say of it: how long after them it came, and whether it is new."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from rotorwatch.bindings.health import Health
from rotorwatch.bindings.monitor import ALONE_S, LASTING, judges_alone
from rotorwatch.health.times import date_of
from rotorwatch.recordings import Recording

log = logging.getLogger(__name__)

#: From Thursday evening to Tuesday morning, as at Easter.
LONG_WEEKEND_S = 5 * 86_400.0


@dataclass(frozen=True)
class Arrival:
    """`recording` is None if there is none to judge, and `problem` may say why.

    `since_s` is 0 where it is not known.
    """

    recording: Recording | None
    since_s: float
    repeated: bool = False
    problem: str | None = None


@dataclass
class Arrivals:
    """Takes a run's snapshots in turn. Nothing that it says depends on a later one.

    Attributes:
        interval_s: Between snapshots that have no dates.
        first_alone: The next snapshot is the first for a saved baseline, and may stay the only one.
        burst: How many have come since the last pause, or since the start unless it `has_paused`.
        step_s: Between the last two of those.
    """

    interval_s: float | None = None
    first_alone: bool = False
    last: datetime | None = None
    burst: int = 0
    has_paused: bool = False
    step_s: float = 0.0
    checksum: int | None = None
    has_repeated: bool = False

    def take(self, recording: Recording | str | None, last: Health | None) -> Arrival:
        """A repeat is passed over, unless that would keep the `last` one's excess from lasting."""
        if not isinstance(recording, Recording):
            return Arrival(None, self.interval_s or 0.0, problem=recording)
        before = self.checksum
        self.checksum = zlib.crc32(np.ascontiguousarray(recording.samples).data)
        # A constant signal repeats too, and the monitor names its channels.
        repeated = self.checksum == before and bool(np.ptp(recording.samples, axis=1).any())
        if repeated and not (last and _shows_excess(last)):
            if not self.has_repeated:
                log.warning(
                    "passed over %s, and any later one like it: it repeats the one before",
                    recording.source or "one",
                )
            self.has_repeated = True
            return Arrival(None, self.interval_s or 0.0, repeated=True)
        since_s = self._since_s(date_of(recording.started, recording.source))
        return Arrival(recording, since_s, repeated)

    def _since_s(self, time: datetime | None) -> float:
        last, self.last = self.last, time
        alone, self.first_alone = self.first_alone, False
        burst, self.burst = self.burst, self.burst + 1
        if not (time and last):
            return self.interval_s or ALONE_S * alone
        # Two files with one date are not days apart, whatever the baseline's were.
        since_s = max((time - last).total_seconds(), 1)
        if not judges_alone(since_s):
            self.step_s = since_s
            return since_s
        # More are due to bear it out after a weekend, or if they did after the last pause.
        more_due = burst >= LASTING and (self.has_paused or since_s <= LONG_WEEKEND_S)
        self.burst, self.has_paused = 1, True
        return self.step_s if more_due else since_s


def starts_alone(opening: Sequence[Recording]) -> bool:
    """Whether too few of a run's first snapshots come soon enough to bear out the very first."""
    times = [date_of(each.started, each.source) for each in opening[:LASTING]]
    if len(times) < LASTING:
        return True
    return bool(times[0] and times[-1] and judges_alone((times[-1] - times[0]).total_seconds()))


def _shows_excess(health: Health) -> bool:
    return not health.knock and any(each.severity != "normal" for each in health.indicators)
