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


def pump(rig):
    return analyze(rig.tones(24.7, 0.6, 0.3).recording(), machine_from(rpm=1482, bearing="6205"))


def test_a_short_burst_of_a_races_impacts_is_no_mishap():
    found = pump(Rig().impacts(3.585 * 24.7, 2, from_s=3.87))
    assert found.transients
    (finding,) = found.findings
    assert "rate of outer-race" in finding.reason


@pytest.mark.parametrize("ringing_hz", [40, 150, 400])
@pytest.mark.parametrize("decay", [0, 20, 80])
def test_one_knock_that_rings_is_no_burst(ringing_hz, decay):
    rig = Rig()
    age_s = rig.time_s[: RATE_HZ // 12]
    rig.x[RATE_HZ:][: len(age_s)] += (
        3 * np.exp(-decay * age_s) * np.sin(2 * np.pi * ringing_hz * age_s)
    )
    found = pump(rig)
    assert found.transients
    assert not found.findings


def test_a_tool_that_bounces_is_no_burst():
    bounces = 0.7 ** np.arange(8)
    assert not pump(Rig().strikes(1 + 0.035 * np.cumsum(bounces), 8 * bounces)).findings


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
