"""`train` with no options, as a command: on the 36 CWRU fault records, and on ten times as many."""

import csv
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rotorwatch.files import write_csv
from tools.accuracy.rigs import CWRU_SIZES
from tools.bench.timing import Figure, best_seconds


def manifest(folder: Path, cwru: Path, copies: int) -> Path:
    """Each copy is a file of its own, and is read like any other."""
    with (cwru / "recordings.csv").open() as file:
        records = [row for row in csv.DictReader(file) if row["size_in"] in CWRU_SIZES]
    rows = []
    for copy in range(copies):
        for record in records:
            path = folder / f"{copy}-{record['path']}"
            path.write_bytes((cwru / record["path"]).read_bytes())
            rows.append((path, f"{record['label']}-{record['size_in']}", record["rate"], "DE"))
    write_csv(folder / f"{copies}.csv", ("path", "label", "rate", "channel"), rows)
    return folder / f"{copies}.csv"


def train(data: Path) -> None:
    words = ["train", str(data), "-o", str(data.with_suffix(".rwm"))]
    subprocess.run([sys.executable, "-m", "rotorwatch", *words], check=True, capture_output=True)


def run() -> Iterator[Figure]:
    data = os.environ.get("ROTORWATCH_DATA")
    if not data:
        print("no figures for training: set ROTORWATCH_DATA", file=sys.stderr)
        return
    with TemporaryDirectory() as scratch:
        manifests = [manifest(Path(scratch), Path(data, "cwru"), copies) for copies in (1, 10)]
        small_s, large_s = best_seconds(*(partial(train, path) for path in manifests))
    yield Figure("`train` on 36 CWRU records", small_s, "s", 5, at_most=True)
    detail = f"{large_s:.1f} s"
    yield Figure("On ten times the data", large_s / small_s, "x", 12, at_most=True, detail=detail)
