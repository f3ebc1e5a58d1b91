"""A survey of a thousand folders, run as a user runs it, and the poll of a quiet folder."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rotorwatch import SimulatedMachine, write_recording
from rotorwatch.plant import FolderPoint, read_plant
from tools.bench.bench_commands import command_cost
from tools.bench.timing import Figure, best_seconds

POINTS, FEWER_POINTS, POINTS_PER_MACHINE, MONTHS = 1000, 250, 4, 12
RATE_HZ = 20_480
#: The folders are links to this many different years of recordings, the last with a fault.
YEARS = 10


def _write_months(root: Path, months: range) -> None:
    for year in range(YEARS):
        for month in months:
            condition = "outer-race" if year == YEARS - 1 and month > 8 else "healthy"
            machine = SimulatedMachine(RATE_HZ, condition=condition, seed=100 * year + month)
            source = root / "source.csv"
            write_recording(source, machine.record(1.0))
            os.utime(source, (time.time() - 60,) * 2)
            for point in range(year, POINTS, YEARS):
                (folder := root / str(point)).mkdir(exist_ok=True)
                (folder / f"{2024 + month // 12}-{month % 12 + 1:02}-01.csv").hardlink_to(source)
            source.unlink()


def _plant(root: Path, points: int) -> Path:
    lines = []
    for point in range(points):
        if point % POINTS_PER_MACHINE == 0:
            lines += ["[[machine]]", f'name = "Pump {point}"', "rpm = 1800", 'bearing = "6205"']
        lines += ["[[machine.point]]", f'name = "P{point}"', f'folder = "{point}"']
    (path := root / f"{points}.toml").write_text("\n".join(lines))
    return path


def _surveyed(name: str, plant: Path, target: float | None) -> Figure:
    cost = command_cost(f"survey {plant.name} --json --state {plant.stem}.state", plant.parent)
    detail = f"{cost.cpu_s:.1f} s of CPU; {cost.peak_bytes / 1e6:.0f} MB in its largest process"
    return Figure(name, cost.wall_s, "s", target, at_most=True, detail=detail)


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        _write_months(root, range(MONTHS))
        what = "points of twelve one-second CSV files"
        yield _surveyed(f"survey of {FEWER_POINTS} {what}", _plant(root, FEWER_POINTS), None)
        plant = _plant(root, POINTS)
        yield _surveyed(f"survey of {POINTS:,} {what}", plant, 60)
        yield _surveyed("the same again", plant, 5)
        _write_months(root, range(MONTHS, MONTHS + 1))
        yield _surveyed("with a new file for each", plant, None)
        state = plant.with_suffix(".state")
        size = sum(path.stat().st_size for path in state.iterdir())
        yield Figure("state of a point", size / POINTS / 1e3, "KB")
        points = [FolderPoint(point, state) for point in read_plant(plant).points[:500]]
        (took_s,) = best_seconds(lambda: [point.poll() for point in points])
        yield Figure("poll of 500 folders with nothing new", took_s * 1e3, "ms")
