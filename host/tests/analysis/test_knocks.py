"""Knocks that are too seldom for an envelope spectrum."""

import numpy as np
import pytest

from rotorwatch import analyze, machine_from
from rotorwatch.analysis.knocks import even_knocks
from support.signals import RATE_HZ, Rig
from tools.accuracy.train_cases import draw

HZ = 1.8
CAGE_HZ = 0.398 * HZ


def slow():
    return Rig(seconds=10, seed=1).tones(HZ, 0.6, 0.3, 0.2)


def test_a_slow_cages_faint_knocks_get_no_all_clear():
    machine = machine_from(rpm=60 * HZ, bearing="6205")
    assert analyze(slow().recording(), machine).severity == "normal"
    (finding,) = analyze(slow().impacts(CAGE_HZ, 0.4, jitter=0.02).recording(), machine).findings
    assert (finding.fault, finding.confidence) == ("unexplained-impacts", "weak")
    assert finding.line_hz == pytest.approx(CAGE_HZ, rel=0.03)
    assert "rate of cage on the shaft bearing 6205" in finding.reason


def test_knocks_show_under_a_far_louder_tone():
    rig = slow().impacts(CAGE_HZ, 0.5)
    rig.x += 2 * np.sin(2 * np.pi * 5003 * rig.time_s)
    assert even_knocks(np.float32(rig.x), RATE_HZ).hz == pytest.approx(CAGE_HZ, rel=0.03)


@pytest.mark.parametrize("count", [0, 5, 8, 20])
def test_knocks_at_random_are_not_even(count):
    for seed in range(15):
        rig = Rig(seed=seed)
        rig.strikes(rig.random.uniform(0, 3.9, count), 0.6)
        assert even_knocks(np.float32(rig.x), RATE_HZ) is None


@pytest.mark.long
@pytest.mark.parametrize("number", [5345, 7440, 8250])
def test_a_trains_slow_cage_gets_no_all_clear(number):
    assert draw(number).analysis().severity == "warning"
