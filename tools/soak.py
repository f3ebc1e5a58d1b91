"""Soak a virtual node and the gateway: `python -m tools.soak [FRAMES]`.

The node labels a looped recording while its power fails, its counters and clock wrap, faults come
and go, and the line damages bytes. Each label that the gateway gives is compared with the host's
for the very same samples, and the history's alarms with what the node's alarm pin did.
"""

import argparse
import logging
import random
import select
import sys
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any
from unittest.mock import patch

import numpy as np

from rotorwatch import system
from rotorwatch.bindings.native import Floats
from rotorwatch.bindings.protocol import BENCH
from rotorwatch.diagnosis.frames import FrameDiagnosis
from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.diagnosis.running import diagnose
from rotorwatch.diagnosis.training import train
from rotorwatch.gateway import Gateway, GatewayOptions, History, link
from rotorwatch.hil_tests.lines import NoisyLine
from rotorwatch.node import Node, following
from rotorwatch.node.bench import Bench
from rotorwatch.node.items import Frame, Snapshot, Stamp
from rotorwatch.node.ports import open_port
from rotorwatch.node.scenario import Scenario
from rotorwatch.physics import machine_from
from rotorwatch.recordings import write_recording
from rotorwatch.simulation import SimulatedMachine

log = logging.getLogger(__name__)

HEALTHY, FAULT = "healthy", "outer-race"
# A frame lasts a whole number of milliseconds, so that the node's clock tells which one it is.
FRAME, RATE_HZ, FRAME_MS = 256, 12_800, 20
STEP_FRAMES = BENCH.MAX_SAMPLES // FRAME
LOOP_FRAMES = 4001  # a prime, so that snapshots keep falling on other samples
INTERVAL_S = 4
SNAPSHOT_FRAMES = INTERVAL_S * 1000 // FRAME_MS
SNAPSHOTS_TO_ALARM = 60  # a plain fault that has raised none by then counts as a lost alarm
SNAPSHOTS_TO_RECOVER = 60  # for the fault to leave the moving window
FRAMES_PER_RESET = 20_000  # on average
DAMAGED_SHARE = 1e-5  # of the bytes: about one reply in a hundred
RESULTS_AT_REST = 1000  # more than can be on their way, so the last alarm has come before them
WRAP = 2**32
# The node runs hundreds of times faster than real time, so the host's patience is cut to match.
PROBE_AFTER_S = 0.1
UNWATCHED_STEP_S = 0.05  # a real node does not wait for its host either
MOST_GROWTH_MB = 8.0  # under one byte a frame in the full run; SQLite's cache alone may take 2

Place = tuple[int, int]
"""A boot, and the frames' worth of time since it."""


@dataclass(frozen=True)
class Loop:
    """One condition's samples, and what the host makes of each frame of them."""

    samples: Floats
    diagnoses: list[FrameDiagnosis]


@dataclass
class Figures:
    counts: Counter[str] = field(default_factory=Counter)
    memory_mb: list[float] = field(default_factory=list)
    """Resident, after each tenth of the frames."""
    failures: list[str] = field(default_factory=list)

    def require(self, holds: object, kind: str, *evidence: object) -> None:
        self.counts[kind] += not holds
        if not holds and self.counts[kind] <= 5:
            self.failures.append(f"{kind}: {evidence}")
            log.error(self.failures[-1])


def commission(flash: Path) -> tuple[dict[str, Loop], int]:
    """Give a new node a classifier and a baseline. Returns the loops, and its last boot."""
    data = flash.with_name("data")
    for condition in (HEALTHY, FAULT):
        (data / condition).mkdir(parents=True)
        for seed in (1, 2):
            machine = SimulatedMachine(RATE_HZ, condition=condition, seed=seed)
            write_recording(data / condition / f"{seed}.csv", machine.record(2))
    model = train(data, options=TrainOptions("klid", frame=FRAME)).model
    with Node(f"sim://{flash}") as node:
        node.push(model)
        learning_s = 100 * INTERVAL_S
        node.learn(
            learning_s, machine=machine_from(rpm=1800, bearing="6205"), interval_s=INTERVAL_S
        )
        node.port.device.run(learning_s + INTERVAL_S)  # type: ignore[attr-defined]
        status = node.status()
    loops = {}
    for condition in (HEALTHY, FAULT):
        made = SimulatedMachine(RATE_HZ, condition=condition).record(LOOP_FRAMES * FRAME_MS / 1000)
        count_g = np.float32(status.settings.range_g / 2**15)
        sensed = replace(made, samples=np.round(made.samples / count_g) * count_g)
        looped = np.pad(sensed.samples[0], (0, BENCH.MAX_SAMPLES), "wrap")
        loops[condition] = Loop(looped, list(diagnose(model, sensed)))
    return loops, status.boot


class Plant(Bench):
    """The node's surroundings. It notes what it has played, for the results to be held against."""

    def __init__(self, flash: Path, line: int, figures: Figures, seed: int) -> None:
        # Apart, or the libraries that training loads would be most of the memory that is measured.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            self.loops, last_boot = process.submit(commission, flash).result()
        self.boot, self.frame = last_boot + 1, 0
        self.conditions: list[tuple[Place, str]] = [((0, 0), HEALTHY)]
        self.faults: list[tuple[Place, Place]] = []
        """From the start of each that raised the alarm pin, until it was acknowledged."""
        self.resting = False
        """Whether the last fault has been played."""
        self._figures, self._random = figures, random.Random(seed)
        super().__init__(flash, Scenario(), line)

    @property
    def place(self) -> Place:
        return self.boot, self.frame

    def step(self, data: bytes = b"", **fields: int) -> None:
        self.frame += fields.get("samples", 0) // FRAME + fields.get("skip_ms", 0) // FRAME_MS
        super().step(data, **fields)

    def power_cycle(self) -> None:
        super().power_cycle()
        self.boot, self.frame = self.boot + 1, 0
        self._figures.counts["resets"] += 1

    def expected(self, place: Place) -> FrameDiagnosis:
        condition = self.conditions[bisect_right(self.conditions, place, key=lambda c: c[0]) - 1][1]
        return self.loops[condition].diagnoses[place[1] % LOOP_FRAMES]

    def run(self, ending: Event, ended: Event) -> None:
        """Play whole cycles of a fault until `ending`, and then a sound machine until `ended`."""
        require = self._figures.require
        self._wake_near_the_wrap()
        while not (ending.is_set() and self.faults):
            start = self.place
            raised = any(self._play(FAULT, SNAPSHOTS_TO_ALARM))
            require(raised, "alarms not raised", start)
            held = all(self._play(HEALTHY, SNAPSHOTS_TO_RECOVER))
            require(held, "latches lost", self.place)
            self.press_button()
            if self.report.alarm_pin:  # the power has failed meanwhile
                self.press_button()
            self.faults.append((start, self.place))
            quiet = not any(self._play(HEALTHY, self._random.randint(10, 60)))
            require(quiet, "false alarms", self.place)
        self.resting = True
        while not ended.is_set():
            self._feed(HEALTHY)

    def _play(self, condition: str, snapshots: int) -> Iterator[bool]:
        """Gives the alarm pin after each step."""
        self.conditions.append((self.place, condition))
        for _ in range(snapshots * SNAPSHOT_FRAMES // STEP_FRAMES):
            if self._random.random() < STEP_FRAMES / FRAMES_PER_RESET:
                self._random.choice((self._cut_power_in_a_write, self._wake_near_the_wrap))()
            self._feed(condition)
            yield bool(self.report.alarm_pin)

    def _cut_power_in_a_write(self) -> None:
        self.step(cut_in=self._random.randint(1, 6), tear_seed=self._random.getrandbits(16))

    def _wake_near_the_wrap(self) -> None:
        """Restart the node with its millisecond clock and its sequence numbers about to wrap."""
        self.power_cycle()
        frames_left = self._random.randint(SNAPSHOT_FRAMES, 5 * SNAPSHOT_FRAMES)
        self.step(
            skip_ms=(WRAP // FRAME_MS - frames_left) * FRAME_MS,
            skip_results=WRAP - self._random.randint(2, SNAPSHOTS_TO_RECOVER),
        )

    def _feed(self, condition: str) -> None:
        while not self.report.watched and select.select([self.socket], [], [], UNWATCHED_STEP_S)[0]:
            self.receive()
        first = self.frame % LOOP_FRAMES * FRAME
        samples = self.loops[condition].samples[first : first + BENCH.MAX_SAMPLES]
        self.step(samples.tobytes(), samples=len(samples), channels=1)


class Checker:
    """Holds each result that the gateway gives against what the plant has played."""

    def __init__(self, plant: Plant, figures: Figures) -> None:
        self._plant, self._figures = plant, figures
        self._last: dict[type, Stamp] = {}

    def check(self, result: Frame | Snapshot) -> None:
        stamp, counts, require = result.stamp, self._figures.counts, self._figures.require
        before = self._last.get(type(result))
        self._last[type(result)] = stamp
        if before:
            self._check_order(before, stamp, isinstance(result, Frame))
        if isinstance(result, Snapshot):
            counts["snapshots"] += 1
            sound = result.health.state in ("ok", "changed", "alarm")
            require(sound and result.health.fault in (None, FAULT), "wrong results", result)
            return
        counts["frames"] += 1
        number, offset = divmod(stamp.first_sample, FRAME)
        wanted = self._plant.expected((stamp.boot, number))
        same = (result.label, result.closest, round(result.strangeness, 3)) == (
            (wanted.label, wanted.closest, wanted.strangeness)
        )
        on_time = 0 <= round(1000 * stamp.uptime_s) - number * FRAME_MS <= FRAME_MS
        require(same and on_time and not offset, "wrong results", result, wanted)

    def _check_order(self, before: Stamp, stamp: Stamp, is_frame: bool) -> None:
        counts, require = self._figures.counts, self._figures.require
        if stamp.boot != before.boot:
            require(stamp.boot > before.boot, "results repeated or out of order", before, stamp)
            require(stamp.after_gap, "gaps not marked", before, stamp)
            return
        passed = stamp.first_sample - before.first_sample - before.samples
        require(passed >= 0, "results repeated or out of order", before, stamp)
        counts["sequence wraps"] += stamp.sequence < before.sequence
        if is_frame:
            counts["clock wraps"] += before.uptime_s < WRAP / 1000 <= stamp.uptime_s
            counts["frames marked as missed"] += stamp.missed
            marked = stamp.missed * FRAME <= passed and (stamp.after_gap or not passed)
            require(marked, "gaps not marked", before, stamp)

    def check_alarms(self, alarms: list[dict[str, Any]]) -> None:
        """Every fault has its alarm in the history, and every alarm there has its fault."""
        seconds = [(alarm["boot"], alarm["uptime_s"]) for alarm in alarms]
        unexplained = set(seconds)
        for fault in self._plant.faults:
            start, end = ((boot, frame * FRAME_MS // 1000) for boot, frame in fault)
            found = {second for second in seconds if start <= second <= end}
            self._figures.require(found, "alarms lost", fault)
            unexplained -= found
        self._figures.require(not unexplained, "false alarms", unexplained)
        self._figures.counts.update(faults=len(self._plant.faults), alarms=len(alarms))


@contextmanager
def noisy_lines(figures: Figures, seed: int) -> Iterator[None]:
    """While it lasts, each port that a gateway opens flips, drops and repeats bytes."""
    lines: list[NoisyLine] = []

    def open_noisily(*arguments: Any) -> NoisyLine:
        mishaps = ("flipped", "dropped", "repeated")
        lines.append(NoisyLine(open_port(*arguments), mishaps, DAMAGED_SHARE, seed + len(lines)))
        return lines[-1]

    with (
        patch.object(link, "open_port", open_noisily),
        patch.object(following, "PROBE_AFTER_S", PROBE_AFTER_S),
    ):
        yield
    figures.counts.update({"damaged bytes": sum(line.count for line in lines)})


def resident_mb() -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def soak(frames: int, seed: int = 0) -> Figures:
    """Run until the gateway has given so many frames, and the last fault has been dealt with."""
    figures, ending, ended = Figures(), Event(), Event()
    with (
        TemporaryDirectory() as folder,
        closing(system.PseudoTerminal()) as terminal,
        closing(Plant(Path(folder, "node.flash"), terminal.line, figures, seed)) as plant,
        noisy_lines(figures, seed),
        ThreadPoolExecutor(1) as thread,
    ):
        checker, playing = Checker(plant, figures), thread.submit(plant.run, ending, ended)
        options = GatewayOptions(database=Path(folder, "history.db"), keep_frames_s=10)
        try:
            with Gateway({"pump": terminal.path}, options) as gateway:
                at_rest = 0
                while at_rest < RESULTS_AT_REST and not playing.done():
                    for _, result in gateway.step():
                        checker.check(result)
                        at_rest += plant.resting
                    if len(figures.memory_mb) < min(10, 10 * figures.counts["frames"] // frames):
                        figures.memory_mb.append(round(resident_mb(), 1))
                        log.info("%s, %s MB", dict(+figures.counts), figures.memory_mb[-1])
                    if figures.counts["frames"] >= frames:
                        ending.set()
                figures.require(not gateway.problems.standing(), "problems")
        finally:
            ending.set()
            ended.set()
        playing.result()
        with History(options.database) as history:
            checker.check_alarms(list(history.rows("alarms")))
    # By the middle, the first alarm has loaded all that a second opinion needs.
    growth_mb = max(figures.memory_mb[5:]) - max(figures.memory_mb[:5])
    figures.require(growth_mb < MOST_GROWTH_MB, "growth in memory", figures.memory_mb)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=int, nargs="?", default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    logging.getLogger("rotorwatch").setLevel(logging.ERROR)
    figures = soak(given.frames, given.seed)
    for name, count in figures.counts.items():
        print(f"{count:12,}  {name}")
    print(f"Resident MB after each tenth: {figures.memory_mb}")
    print(f"The gateway and the plant took {time.process_time():.0f} s of processor time.")
    sys.exit("\n".join(figures.failures) or None)


if __name__ == "__main__":
    main()
