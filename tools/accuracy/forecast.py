"""How often a forecast is given, how wide it is, and how often it holds the truth.

Each channel is followed alone, and each run's range is calibrated on the other runs. A forecast
whose range outlasts a run that never reached danger is not scored. Six runs are few, and their
cut-off points are not independent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rotorwatch import read
from rotorwatch.health import HealthRun, assess_health
from rotorwatch.health.forecast import whole_snapshots
from rotorwatch.health.growth import RANGE_FACTOR, Growth, growth_of
from rotorwatch.recordings import list_snapshots
from tools.accuracy.tables import print_heading, print_row

#: Each with its rate, its baseline, and the end of its quiet span, which is model-labelled.
RUNS = {
    "ims": (20480, 200, 525),
    "femto/Bearing1_2": (25600, 100, 700),
    "femto/Bearing2_2": (25600, 100, 150),
    "femto/Bearing3_1": (25600, 100, 470),
    "femto-more/Bearing1_3": (25600, 100, 350),
    "femto-more/Bearing2_6": (25600, 100, 660),
    "ims1": (20480, 100, 600),
}
EVERY = 3
TARGET = (0.7, 0.9)
SIMULATED_RUNS = 300


@dataclass(frozen=True)
class Cut:
    """A history up to some snapshot. If danger never `came`, `left` is the rest of the run."""

    growth: Growth | None
    quiet: bool
    left: float
    came: bool = True

    def holds(self, factor: float) -> bool | None:
        """None if there is no forecast, or the run ended before its range did."""
        if not (self.growth and (left := self.growth.left(factor))):
            return None
        early, _, late = whole_snapshots(left)
        if self.came:
            return early <= self.left <= late
        return False if late < self.left else None


def until(run: HealthRun, count: int) -> HealthRun:
    """The run as it stood after so many snapshots. The monitor never looks ahead."""
    trends = [
        replace(t, db=t.db[:count], limits_db=t.limits_db[:count]) for t in run.trends.indicators
    ]
    shorter = replace(run.trends, indicators=tuple(trends))
    return replace(run, snapshots=run.snapshots[:count], trends=shorter)


def cuts_of(folder: Path, rate_hz: float, baseline: int, quiet_until: int) -> Iterator[Cut]:
    """Each channel is a machine of its own, cut off at many snapshots before its danger."""
    whole = [read(path, rate=rate_hz, unit="g") for path in list_snapshots(folder)]
    for row, name in enumerate(whole[0].channels):
        alone = [
            replace(r, samples=r.samples[row : row + 1], channels=(name,), source="", started=None)
            for r in whole
        ]
        run = assess_health(alone, baseline)
        end = run.first_danger or len(whole)
        for last in range(baseline, end, EVERY):
            forecast = until(run, last + 1).forecast
            growth = forecast.growth if forecast else None
            yield Cut(growth, last < quiet_until, end - last, run.first_danger is not None)


def calibrated(cuts: Sequence[Cut]) -> float:
    """The factor, either way, that holds 80% of the errors."""
    errors = [cut.growth.error(cut.left) for cut in cuts if cut.growth and cut.came]
    return float(np.exp(np.percentile(np.abs(np.log(errors)), 80)))


def simulated(rng: np.random.Generator, grows: bool) -> Iterator[Cut]:
    """A level 12 dB under its limit, with AR(1) noise, that may start to rise evenly in dB."""
    onset, rise = rng.integers(50, 200), int(np.exp(rng.uniform(np.log(30), np.log(400))))
    memory, spread_db = rng.uniform(0.5, 0.95), rng.uniform(0.2, 1.0)
    db = rng.normal(0, spread_db, onset + 2 * rise)
    for n in range(1, len(db)):
        db[n] = memory * db[n - 1] + np.sqrt(1 - memory**2) * db[n]
    db += grows * 12 * np.maximum(np.arange(len(db)) - onset, 0) / rise
    over = np.flatnonzero((db[1:] > 12) & (db[:-1] > 12))
    end = int(over[0]) + 1 if len(over) else len(db)
    for last in rng.integers(onset, end, 10).tolist():
        growth = growth_of(db[: last + 1], 12)
        told = growth if growth and growth.likely is not None else None
        yield Cut(told, not grows, end - last, bool(len(over)))


def _row(name: str, tried: Sequence[tuple[Cut, float]]) -> float:
    def given(quiet: bool) -> str:
        cuts = [cut for cut, _ in tried if cut.quiet == quiet]
        return f"{sum(cut.growth is not None for cut in cuts)} of {len(cuts)}" if cuts else ""

    held = [holds for cut, factor in tried if (holds := cut.holds(factor)) is not None]
    ranges = [left for cut, factor in tried if cut.growth and (left := cut.growth.left(factor))]
    widths = [(late - early) / likely for early, likely, late in map(whole_snapshots, ranges)]
    late = sum(
        cut.came and cut.left < whole_snapshots(left)[0]
        for cut, factor in tried
        if cut.growth and (left := cut.growth.left(factor))
    )
    share = float(np.mean(held)) if held else np.nan
    outcome = [
        f"{sum(held)} of {len(held)} ({share:.0%})",
        str(late),
        f"{np.median(widths or 0):.1f}",
    ]
    print_row(name, given(True), given(False), *(outcome if held else [""] * 3))
    return share


def tables(data: Path) -> bool:
    """Whether the range holds the truth as often as it is meant to, on runs that were left out."""
    runs = {name: list(cuts_of(data / name, *facts)) for name, facts in RUNS.items()}
    print_heading(
        "Run", "Given while quiet", "Given later", "Range held", "Danger came sooner", "Width"
    )
    left_out = []
    for name, cuts in runs.items():
        factor = calibrated([cut for other in runs if other != name for cut in runs[other]])
        tried = [(cut, factor) for cut in cuts]
        _row(name, tried)
        left_out += tried
    share = _row("**All, each left out**", left_out)
    rng = np.random.default_rng(0)
    cuts = [
        c for grows in (True, False) for _ in range(SIMULATED_RUNS) for c in simulated(rng, grows)
    ]
    _row("Simulated", [(cut, RANGE_FACTOR) for cut in cuts])
    factor = calibrated([cut for cut, _ in left_out])
    print(f"\nAll runs give the factor {factor:.2f}; in use is {RANGE_FACTOR}.")
    return TARGET[0] <= share <= TARGET[1]
