"""How long the command takes to start."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from tools.bench.timing import Figure, best_seconds


def run() -> Iterator[Figure]:
    python = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    ours_s, numpy_s = best_seconds(
        partial(python, [sys.executable, "-m", "rotorwatch", "--help"]),
        partial(python, [sys.executable, "-c", "import numpy"]),
        budget_s=2,
    )
    detail = f"{ours_s * 1e3:.0f} ms against {numpy_s * 1e3:.0f} ms"
    name = "`rotorwatch --help`, over the time to import NumPy"
    yield Figure(name, ours_s / numpy_s, target=2, at_most=True, detail=detail)
