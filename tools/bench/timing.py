"""What every benchmark measures with and reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass

MIN_ROUNDS = 3


@dataclass(frozen=True)
class Figure:
    """One measurement, beside the target that it is meant to reach."""

    name: str
    value: float
    unit: str = "x"
    target: float | None = None
    at_most: bool = False
    detail: str = ""

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.value <= self.target if self.at_most else self.value >= self.target


def best_seconds(*jobs: Callable[[], object], budget_s: float = 1.0) -> list[float]:
    """Each job's best time. The jobs take turns, so that a busy spell hits them alike."""
    best = [float("inf")] * len(jobs)
    deadline = time.perf_counter() + budget_s
    rounds = 0
    while rounds < MIN_ROUNDS or time.perf_counter() < deadline:
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
        rounds += 1
    return best


def speedup(
    name: str, ours: Callable[[], object], peer: Callable[[], object], target: float | None
) -> Figure:
    """How many times faster `ours` does the same work as `peer`."""
    ours_s, peer_s = best_seconds(ours, peer)
    detail = f"{ours_s * 1e3:,.2f} ms against {peer_s * 1e3:,.2f} ms"
    return Figure(name, peer_s / ours_s, target=target, detail=detail)
