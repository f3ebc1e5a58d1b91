"""A run whose latest snapshots could not be judged."""

import numpy as np
import pytest

from rotorwatch import ReadOptions
from rotorwatch.health import assess_health
from rotorwatch.views.health_verdict import verdict_of

RATE_HZ = 12_800
READING = ReadOptions(unit="g")


def write(folder, numbers, rate_hz=RATE_HZ, length=4000, level=0.1):
    for n in numbers:
        x = level * np.random.default_rng(n).standard_normal(length)
        np.savez(folder / f"s{n:02}.npz", x=x, fs=rate_hz)


def tear(folder, numbers):
    for n in numbers:
        (folder / f"s{n:02}.npz").write_bytes(b"torn")


@pytest.mark.parametrize(
    ("spoil", "cause", "cure"),
    [
        (lambda *at: write(*at, rate_hz=5120), "5120 samples a second", "new baseline"),
        (lambda *at: write(*at, length=100), "too short", "collector"),
        (tear, "", ""),
    ],
)
def test_unusable_files_at_the_end_are_a_warning_told_once(tmp_path, caplog, spoil, cause, cure):
    write(tmp_path, range(12))
    spoil(tmp_path, range(12, 18))
    run = assess_health(tmp_path, 10, READING)
    told = run.json()
    assert (told["severity"], told["first_warning"], told["unjudged_since"]) == ("warning", 12, 12)
    assert run.verdict().startswith("No all-clear. Nothing was judged from snapshot 12 (s12.npz)")
    assert cause in run.verdict()
    verdict = verdict_of(run)
    assert "snapshot 12" in verdict.headline
    assert cause in verdict.reasons[0]
    assert cure in verdict.steps[0]
    assert "cable" not in verdict.steps[0]
    assert caplog.text.count("passed over") == 1
    assert "train" not in caplog.text

    write(tmp_path, [18])
    run = assess_health(tmp_path, 10, READING)
    assert (run.severity, run.first_warning, run.unjudged_since) == ("normal", None, None)


def test_a_dead_sensor_at_the_end_is_a_warning(tmp_path):
    write(tmp_path, range(12))
    write(tmp_path, [12, 13], level=0)
    run = assess_health(tmp_path, 10, READING)
    assert (run.severity, run.unjudged_since) == ("warning", 12)


def test_an_alarm_stands_and_says_since_when_nothing_was_judged(tmp_path):
    write(tmp_path, range(12))
    write(tmp_path, range(12, 20), level=0.3)
    write(tmp_path, [20, 21], rate_hz=5120)
    run = assess_health(tmp_path, 10, READING)
    assert run.severity == "alarm"
    assert run.verdict().startswith("Alarm from")
    assert "Nothing was judged from snapshot 20" in run.verdict()
    assert "From snapshot 20 on" in " ".join(verdict_of(run).reasons)
