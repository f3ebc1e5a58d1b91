"""The host's side of the link, against the virtual node, whose line has no speed limit."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from rotorwatch.bindings.protocol import DEFAULT_BAUD
from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.diagnosis.training import train
from rotorwatch.node import Node
from rotorwatch.node.capture import capture_to_files
from rotorwatch.node.replay import replay_recording
from rotorwatch.simulation import SimulatedMachine
from tools.bench.timing import Figure, best_seconds

RESULTS = 2000


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as folder, Node(f"sim://{folder}/node.flash") as node:
        for condition in ("healthy", "ball"):
            node.port.device.steer(condition=condition)  # type: ignore[attr-defined]
            capture_to_files(node, Path(folder, "data"), label=condition, channels=["X"])
        model = train(Path(folder, "data"), options=TrainOptions(method="klid")).model
        (push_s,) = best_seconds(lambda: node.push(model))
        yield Figure("push a model", 1e3 * push_s, "ms", detail=f"{len(model.table.data):,} bytes")

        for seconds in (10, 100):
            yield _replay(node, seconds, model.signal.rate_hz)

        started_s = time.thread_time()
        for _ in islice(node.follow(), RESULTS):
            pass
        spent_us = 1e6 * (time.thread_time() - started_s) / RESULTS
        yield Figure("follow a node", spent_us, "µs of processor a result")


def _replay(node: Node, seconds: int, rate_hz: float) -> Figure:
    recording = SimulatedMachine(rate_hz).record(seconds)
    (replay_s,) = best_seconds(lambda: list(replay_recording(node, recording)))
    line_s = recording.samples.nbytes * 10 / DEFAULT_BAUD
    return Figure(
        f"replay {seconds} s of one channel",
        recording.length / replay_s / 1e6,
        "million samples a second",
        detail=f"{1e3 * replay_s:.1f} ms; a real line needs {line_s:.0f} s",
    )
