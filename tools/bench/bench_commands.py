"""Every command and the main functions, on a small input and on one ten times as large.

A command is a real process, start-up included, and its memory is that process's peak. A function
is called with its imports done, and its memory is what Python and NumPy allocate for it. The
inputs are simulated, at a rate and a speed that no test or other benchmark uses.
"""

import compileall
import shlex
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.io import savemat

import rotorwatch
from rotorwatch.simulation import SimulatedMachine, run_to_failure
from tools.bench.timing import Figure

RATE_HZ, CHANNELS, RPM = 15_625, 2, 1_630
MACHINE = f"--rpm {RPM} --bearing 6205"
CONDITIONS = ("healthy", "outer-race", "inner-race")
GROWTH = 10
# The small input. The large one has GROWTH times as much of each.
RECORDING_S = 8
EXAMPLE_S = 1.0
SNAPSHOTS, SNAPSHOT_S, LEARNED = 30, 0.5, 20
BURSTS, RESULTS = 2, 300

# In order, since some use what earlier ones wrote.
COMMANDS = (
    "info long.csv",
    "info long.csv --report out.html",
    f"info long.mat --rate {RATE_HZ}",
    f"analyze long.csv {MACHINE}",
    f"analyze long.csv {MACHINE} --report out.html",
    f"health life --baseline {LEARNED} {MACHINE}",
    f"health life --baseline {LEARNED} {MACHINE} --report out.html",
    "train examples -o other.rwm --method klid",
    "train examples -o other.rwm --method chmm",
    "train examples -o other.rwm --method eemd-klid",
    "train examples -o other.rwm --resample 12000",
    f"train examples -o model.rwm {MACHINE}",
    f"train examples -o model.rwm {MACHINE} --report out.html",
    "evaluate model.rwm examples",
    "evaluate model.rwm examples --report out.html",
    "diagnose model.rwm long.csv",
    "diagnose model.rwm long.csv --report out.html",
    "node push sim://node.flash model.rwm",
    "node replay sim://node.flash long.csv",
    f"node replay sim://node.flash life --baseline {LEARNED} {MACHINE}",
    "node capture sim://node.flash -o bursts --count {bursts}",
    "stream sim://node.flash --count {results} --db history.db",
    "history history.db --show frames --json",
)
# These have no input that could grow.
FIXED_COMMANDS = (
    "export model.rwm -o exported",
    "node status sim://node.flash",
    "flash emu://chip.flash",
)

# A child's peak memory starts at its parent's, so the parent has to be a small process.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: float

    def __str__(self) -> str:
        return f"{self.wall_s:.3g} s ({self.cpu_s:.3g} s of CPU), {self.peak_bytes / 1e6:,.0f} MB"


def write_inputs(folder: Path, size: int) -> None:
    def machine(condition: str, seed: int) -> SimulatedMachine:
        return SimulatedMachine(RATE_HZ, CHANNELS, RPM, condition, seed=seed)

    for condition in CONDITIONS:
        (folder / "examples" / condition).mkdir(parents=True)
        for seed in (11, 12, 13):
            example = machine(condition, seed).record(EXAMPLE_S * size)
            rotorwatch.write_recording(folder / "examples" / condition / f"{seed}.csv", example)
    recording = machine("inner-race", 14).record(RECORDING_S * size)
    rotorwatch.write_recording(folder / "long.csv", recording)
    savemat(folder / "long.mat", {"vibration": recording.samples[0].astype(np.float64)})
    (folder / "life").mkdir()
    life = run_to_failure(machine("healthy", 15), snapshots=SNAPSHOTS * size, seconds=SNAPSHOT_S)
    for index, snapshot in enumerate(life):
        rotorwatch.write_recording(folder / "life" / f"{index:04}.csv", snapshot)


def command_cost(line: str, folder: Path, size: int = 1) -> Cost:
    words = shlex.split(line.format(bursts=BURSTS * size, results=RESULTS * size))
    command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, "-m", "rotorwatch", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"rotorwatch {line} failed: {done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def functions(folder: Path) -> dict[str, Callable[[], object]]:
    long, examples = folder / "long.csv", folder / "examples"
    recording, model = rotorwatch.read(long), rotorwatch.load_model(folder / "model.rwm")
    machine = rotorwatch.machine_from(rpm=RPM, bearing="6205")
    return {
        "read": lambda: rotorwatch.read(long),
        "write_recording": lambda: rotorwatch.write_recording(folder / "copy.csv", recording),
        "summarize": lambda: rotorwatch.summarize(long, rotorwatch.ReadOptions()),
        "analyze": lambda: rotorwatch.analyze(long, machine=machine),
        "assess_health": lambda: rotorwatch.assess_health(
            folder / "life", LEARNED, machine=machine
        ),
        "train": lambda: rotorwatch.train(examples, machine=machine),
        "evaluate": lambda: rotorwatch.evaluate(model, examples),
        "diagnose": lambda: list(rotorwatch.diagnose(model, long)),
        "eemd": lambda: rotorwatch.eemd(recording.samples[0, : recording.length // 50], threads=1),
    }


def function_cost(function: Callable[[], object]) -> Cost:
    tracemalloc.start()  # slows Python down, so the call that is timed comes afterwards
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    function()
    return Cost(time.perf_counter() - wall_s, time.process_time() - cpu_s, peak_bytes)


def growth_figure(name: str, small: Cost, large: Cost) -> Figure:
    detail = f"{small}; {GROWTH} times the input: {large}, {large.wall_s / small.wall_s:.1f}x"
    return Figure(name, small.wall_s, "s", detail=detail)


def command_name(line: str) -> str:
    return f"`{line.replace(f' {MACHINE}', '').format(bursts='N', results='N')}`"


def run() -> Iterator[Figure]:
    for folder in rotorwatch.__path__:
        compileall.compile_dir(folder, quiet=1)  # as an installer does
    with TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write_inputs(small, 1)
        write_inputs(large, GROWTH)
        for line in COMMANDS:
            costs = command_cost(line, small), command_cost(line, large, GROWTH)
            yield growth_figure(command_name(line), *costs)
        for line in FIXED_COMMANDS:
            cost = command_cost(line, small)
            yield Figure(command_name(line), cost.wall_s, "s", detail=str(cost))
        on_large = functions(large)
        for name, on_small in functions(small).items():
            costs = function_cost(on_small), function_cost(on_large[name])
            yield growth_figure(f"`rotorwatch.{name}()`", *costs)
