"""How many of a run's snapshots make its baseline, on the host and in a replay through a node."""

from rotorwatch.bindings.monitor import MAX_LEARNING, MIN_LEARNING
from rotorwatch.errors import InputError


def check_baseline(baseline: int | None, count: int | None = None) -> None:
    """Refuse a `--baseline` that is out of range, or more than the run's `count` snapshots."""
    if baseline is None:
        return
    if not MIN_LEARNING <= baseline <= MAX_LEARNING:
        raise InputError(
            f"--baseline must be {MIN_LEARNING} to {MAX_LEARNING:,} snapshots, not {baseline}; "
            "100 or more is best"
        )
    if count is not None and baseline > count:
        raise InputError(f"there are only {count} snapshots: lower --baseline {baseline}")


def has_learned_enough(seen: int, learned: int, baseline: int) -> bool:
    """If the machine stood still for most of the first `baseline` snapshots, learning goes on."""
    return seen >= baseline and learned >= max(MIN_LEARNING, baseline // 2)
