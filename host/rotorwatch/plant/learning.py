"""A rise that the monitor cannot see, since it learns its baseline from the risen recordings."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rotorwatch.analysis.reference import WEAK_RISE_DB
from rotorwatch.bindings.indicators import Limits
from rotorwatch.bindings.monitor import LASTING
from rotorwatch.health.run import HealthRun, Snapshot
from rotorwatch.health.snapshots import was_measured

#: 6 dB, the step from a usual level to its alarm limit. Loads and remounts move a level by less.
LOUDER_BY = 2.0
#: Vibration grows at most with the cube of the speed, as the monitor also takes it.
SPEED_EXPONENT = 3
#: A band swings more than the whole, so the monitor's limits for it lie this many times as far.
_BAND_FACTOR = 1.5
#: Wear rises from each of this many parts of a baseline to the next, by at least half of an even
#: share. A warm-up levels off, and loads come and go.
_PARTS, _LEAST_SHARE = 4, 0.5


def learned_rise(run: HealthRun, often: bool) -> str | None:
    """Why the present level is too high for the baseline's start, or for the one before a repair.

    Where recordings come `often` it has to last, and a whole baseline is the monitor's to doubt.
    """
    running = [each for each in run.since_repair if was_measured(each.health)]
    if not (learned := _learned(running)):
        return None
    latest = running[-LASTING if often else -1 :]
    firsts = {each.health.mode: each for each in reversed(learned)}
    own = [] if often and learned[-1] is not running[-1] else list(firsts.values())
    for references, words in (
        (
            _before_repair(run),
            "before the repair: look at the machine. If it is sound, record another repair",
        ),
        (own, "when the baseline began: look at the machine"),
    ):
        for reference in references:
            if all(_is_louder(run, each, reference) for each in latest):
                return (
                    f"The level in {latest[-1].file} is over twice that of {reference.file}, "
                    f"from {words}."
                )
    return None


def steady_rise(run: HealthRun, limits: Limits) -> str | None:
    """Why a level that grew all through a long baseline, by a warning's step, is still too high."""
    running = [each for each in run.since_repair if was_measured(each.health)]
    alike = [each for each in running if each.health.mode == running[-1].health.mode]
    learned = _learned(alike)
    if len(learned) < _PARTS * LASTING or learned[-1] is alike[-1]:
        return None  # the start of a baseline may be all warm-up
    for trend in run.trends.indicators:
        if trend.name in limits or not trend.name.startswith(("level", "band-")):
            continue
        db = trend.db[[each.index for each in learned]]
        steps_db = np.diff([np.median(part) for part in np.array_split(db, _PARTS)])
        rise_db = trend.db[[each.index for each in alike[-LASTING:]]] - np.median(db[:LASTING])
        least_db = WEAK_RISE_DB * (1 if trend.name == "level" else _BAND_FACTOR)
        is_steady = steps_db.min() >= _LEAST_SHARE * least_db / _PARTS
        if is_steady and rise_db.min() >= least_db:
            return (
                f"The {trend.name} grew all through the baseline, and in {alike[-1].file} is "
                f"{rise_db[-1]:.0f} dB over that of {learned[0].file}: look at the machine."
            )
    return None


def _learned(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    return [
        each
        for each in snapshots
        if was_measured(each.health) and each.health.learning_percent is not None
    ]


def _before_repair(run: HealthRun) -> list[Snapshot]:
    """The loudest at each speed of the last whole baseline, and of those begun since."""
    found: list[Snapshot] = []
    for start, end in reversed(list(pairwise((0, *run.repairs)))):
        span = run.snapshots[start:end]
        usual = _learned(span) or [each for each in span if each.health.state == "ok"]
        found += {s.health.mode: s for s in sorted(usual, key=lambda s: s.health.rms)}.values()
        if usual and usual[-1].health.learning_percent in (None, 100):
            break
    return found


def _is_louder(run: HealthRun, now: Snapshot, then: Snapshot) -> bool:
    """On any channel, by the alarm's step and by more than a faster speed can explain."""
    if now.health.rpm and then.health.rpm:
        ratio = now.health.rpm / then.health.rpm
    elif now.health.mode == then.health.mode:
        ratio = now.health.new_speed_ratio or 1.0
    else:
        return False
    factor = max(LOUDER_BY, math.pow(ratio, SPEED_EXPONENT))
    level, usual = run.trends.rms[now.index], run.trends.rms[then.index]
    return not now.health.knock and bool(np.any((usual > 0) & (level > factor * usual)))
