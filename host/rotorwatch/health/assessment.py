"""The `health` workflow: learn from a run's first snapshots, and follow the rest."""

import logging
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from rotorwatch.bindings.indicators import Limits
from rotorwatch.bindings.native import Floats
from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.health.arrivals import Arrivals, starts_alone
from rotorwatch.health.components import Components
from rotorwatch.health.eemd_index import eemd_index, snapshot_features, with_index
from rotorwatch.health.follower import Follower, Opening, worst_of
from rotorwatch.health.plan import check_baseline
from rotorwatch.health.run import HealthRun
from rotorwatch.health.sources import Source, open_snapshots
from rotorwatch.health.watch import Watch
from rotorwatch.models import Model, load_model
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import knows_a_bearing
from rotorwatch.progress import Progress
from rotorwatch.recordings import ReadOptions, Recording, map_ordered
from rotorwatch.recordings.options import as_options

log = logging.getLogger(__name__)

FEATURES = ("standard", "eemd")


def assess_health(
    snapshots: Source,
    baseline: int | None = None,
    reading: ReadOptions | None = None,
    machine: Machine | None = None,
    *,
    model: StrPath | Model | None = None,
    add: bool = False,
    features: str = "standard",
    limits: Limits | None = None,
    repaired: Collection[int | str] = (),
    interval_s: float | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> HealthRun:
    """Give each snapshot a state, from that snapshot and those before it.

    Args:
        snapshots: A folder with a file for each, or recordings, arrays or DataFrames in order.
        baseline: How many of the first snapshots to learn from.
        reading: How to read the files.
        machine: With its speed and bearing, alarms come earlier and name the part.
        model: A saved baseline to follow with, in place of learning one.
        add: With `model` and `baseline`, add what is learned to the model's speeds and loads.
        features: "eemd" computes the index on the paper's 95 features; alarms stay the same.
        limits: Your own, by an indicator's name, in place of the monitor's.
        repaired: The number or the file name of the first snapshot after each repair. There the
            alarm is cleared, and a new baseline is learned.
        interval_s: The time between snapshots, where neither they nor their names have dates.
        executor: Reads the files, and computes EEMD features.
        progress: Told of each snapshot.
    """
    _check_plan(baseline, model is not None, add, features)
    if repaired and features == "eemd":
        raise InputError("--features eemd takes one baseline: leave out --repaired")
    saved = None if model is None else load_model(model).require("baseline")
    source = open_snapshots(
        snapshots, as_options(reading), saved.signal if saved else None, executor, progress
    )
    check_baseline(baseline, source, interval_s)
    machine = machine or Machine()
    arrivals = Arrivals(interval_s, first_alone=baseline is None and starts_alone(source.opening))
    opening = Opening.of(source, machine, saved)
    follower = Follower(opening, machine, baseline, saved, limits, arrivals)
    repairs: set[int | str] = set()
    unread: list[str] = []  # of the latest snapshot

    def follow() -> Iterator[Recording | None]:
        for index, (name, recording) in enumerate(source.items):
            if keys := [key for key in repaired if key in (index, name)]:
                repairs.update(keys)
                follower.repair()
            if used := follower.take(name, recording):
                unread[:] = (each.reason for each in used.left_out)
            yield used

    rows: list[Floats] = []
    if features == "eemd":
        channels = len(source.signal.channel_names)
        rows += map_ordered(partial(snapshot_features, channels=channels), follow(), executor)
    else:
        deque(follow(), maxlen=0)
    if missing := [key for key in repaired if key not in repairs]:
        raise InputError(f"--repaired {missing[0]} is no snapshot's number or file name")
    for watch in follower.watches:
        watch.close(sum(snapshot.repeated for snapshot in follower.snapshots))
    run = follower.run(interval_s, as_options(reading).force)
    if run.unjudged_since is None:
        run = replace(run, doubts=(*run.doubts, *unread))
    if rows:
        run = _with_eemd_index(run, follower.watches, np.array(rows))
    if add and any(
        s.health.raised and s.health.learning_percent is not None for s in run.snapshots
    ):
        log.warning("an alarm came before the learning had ended, so nothing was added")
        run = replace(run, baseline=run.baseline if repairs else saved)
    _warn(run, baseline)
    return run


def _check_plan(baseline: int | None, has_model: bool, add: bool, features: str) -> None:
    if features not in FEATURES:
        raise InputError(f"features must be {' or '.join(FEATURES)}, not {features!r}")
    if baseline is None and not has_model:
        raise InputError(
            "give --baseline N to learn from the first N snapshots, or --model to use a saved one"
        )
    check_baseline(baseline)
    if add != (has_model and baseline is not None):
        raise InputError(
            "--model, --baseline and --add go together, to add to a saved baseline; "
            "otherwise give only one of the first two"
        )
    if features == "eemd" and has_model:
        raise InputError("a model holds no EEMD features: use --features eemd with --baseline only")


def _with_eemd_index(run: HealthRun, watches: Sequence[Watch], features: Floats) -> HealthRun:
    """Put that index into the verdicts and the trends."""
    trends = run.trends
    components: tuple[Components, ...] = ()
    for watch in watches:
        index = eemd_index(watch, features[:, watch.rows])
        watch.verdicts = list(with_index(watch.verdicts, index))
        for curves, values in ((trends.ikl, index.ikl), (trends.ikl_limit, index.limits)):
            own = curves[:, watch.rows]
            np.copyto(own, values, where=~np.isnan(own))
        components += index.components
    snapshots = (replace(each, health=worst_of(watches, each.index)) for each in run.snapshots)
    return replace(run, snapshots=tuple(snapshots), components=components)


def _warn(run: HealthRun, baseline: int | None) -> None:
    verdicts = [snapshot.health for snapshot in run.snapshots]
    learning = sum(verdict.ikl is None for verdict in verdicts)
    if baseline and learning > baseline and not run.repairs:
        log.warning(
            "the machine ran in under half of the first %d snapshots, so learning took %d",
            baseline,
            learning,
        )
    if run.baseline_fault:
        log.warning(
            "the baseline already shows %s lines: repair the machine, and then learn it anew",
            run.baseline_fault,
        )
    if verdicts[-1].baseline_rising:
        log.warning(
            "the vibration rose or fell far during the learning, rose since the baseline before, "
            "or held repeated impacts throughout, and a warning stands whenever it is so high: "
            "look for a fault, or if this is how the machine works, confirm it with --add"
        )
    if not all(operating_state.lines_hz for operating_state in run.modes):
        log.info("no shaft line stands out below 200 Hz, so a faster speed could raise an alarm")
    if bool(run.machine.slowest_hz) != knows_a_bearing(run.machine):
        log.info("naming a part takes both --rpm and --bearing or --orders")
