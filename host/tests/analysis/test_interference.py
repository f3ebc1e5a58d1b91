"""Pulses of the mains and of a logger's blocks, beside a bearing's at nearly the same rates."""

import numpy as np
import pytest

from rotorwatch import analyze, machine_from
from rotorwatch.health import assess_health
from support.signals import RATE_HZ, Rig

HZ = 24.7
BPFO, BPFI, BSF, FTF = 3.5848, 5.4152, 2.3568, 0.39828
PUMP = machine_from(rpm=60 * HZ, bearing="6205")
UNDESCRIBED = machine_from(rpm=60 * HZ)


def turning(hz=HZ, seconds=4.0, seed=0):
    return Rig(seconds, noise_g=0.02, seed=seed).tones(hz, 0.6, 0.2, 0.1)


def obstacles(found):
    return " ".join(each.reason for each in found.obstacles)


def with_lost_samples(hz, block):
    """A mesh's tones make a step wherever samples are lost."""
    rig = turning(hz).tones(31 * hz, 3, 1)
    starts = np.cumsum(block + rig.random.integers(1, 18, len(rig.x) // (block + 18) - 1))
    rig.x = rig.x[starts[:, None] + np.arange(block)].ravel()
    return rig.recording()


@pytest.mark.parametrize("pulses_hz", [50.03, 59.97, 99.9, 150.1, 180.1, 300.2, 359.8])
def test_a_rectifiers_pulses_blame_no_bearing(pulses_hz):
    found = analyze(turning().impacts(pulses_hz, 0.5, jitter=0).recording(), UNDESCRIBED)
    assert (found.fault, found.severity) == (None, "warning")
    assert f"{pulses_hz:.4g} pulses a second, in step with the mains" in obstacles(found)


@pytest.mark.parametrize("pulses_hz", [59.97, 300.2, 359.8])
def test_nor_do_they_in_the_monitor(pulses_hz):
    rigs = [turning(seconds=1, seed=n).impacts(pulses_hz, 0.5, jitter=0) for n in range(24)]
    run = assess_health([rig.recording() for rig in rigs], 12, machine=UNDESCRIBED)
    assert run.first_alarm is None


def test_pulses_just_beyond_a_balls_slip_are_not_the_ball():
    hz = 119.9 / 1.03 / (2 * BSF)
    rig = turning(hz).impacts(119.9, 0.5, jitter=0)
    assert analyze(rig.recording(), machine_from(rpm=60 * hz, bearing="6205")).fault is None


@pytest.mark.parametrize("machine", [PUMP, UNDESCRIBED])
@pytest.mark.parametrize("pulses_hz", [100.1, 300.2])
def test_they_hide_no_damage(machine, pulses_hz):
    rig = turning().impacts(pulses_hz, 0.5, jitter=0, ringing_hz=7000).impacts(BPFO * HZ, 0.5)
    found = analyze(rig.recording(), machine)
    assert found.severity == "alarm"
    assert found.findings[0].line_hz == pytest.approx(BPFO * HZ, rel=0.01)


@pytest.mark.parametrize("strikes_hz", [75, 90, 151, 296, 363])
def test_a_bearing_beside_the_mains_or_with_a_harmonic_on_it_is_damage(strikes_hz):
    found = analyze(turning().impacts(strikes_hz, 0.5, jitter=0).recording(), UNDESCRIBED)
    assert (found.severity, obstacles(found)) == ("alarm", "")


def test_a_described_race_at_a_rectifiers_rate_is_still_that_race():
    hz = 300 / BPFI
    rig = turning(hz).impacts(300, 1, hz, jitter=0.005)
    found = analyze(rig.recording(), machine_from(rpm=60 * hz, bearing="6205"))
    assert (found.fault, found.severity, obstacles(found)) == ("inner-race", "alarm", "")


@pytest.mark.parametrize(
    ("block", "order", "bearing"),
    [(256, BPFO, "6205"), (255, BPFO, None), (250, 2 * BSF, "6205"), (2047, FTF, "6205")],
)
def test_a_logger_that_loses_samples_blames_no_bearing(block, order, bearing):
    hz = RATE_HZ / (block + 9) / order
    found = analyze(with_lost_samples(hz, block), machine_from(rpm=60 * hz, bearing=bearing))
    assert (found.fault, found.severity) == (None, "warning")
    assert f"a step every {block} samples" in obstacles(found)


@pytest.mark.parametrize(("period", "jitter"), [(200, 0), (199.8, 0), (200, 0.005)])
def test_a_race_that_strikes_after_a_whole_number_of_samples_is_damage(period, jitter):
    strikes_hz = RATE_HZ / period
    rig = turning(strikes_hz / BPFO).impacts(strikes_hz, 1, jitter=jitter)
    found = analyze(rig.recording(), machine_from(rpm=60 * strikes_hz / BPFO, bearing="6205"))
    assert (found.fault, obstacles(found)) == ("outer-race", "")


def test_a_knock_in_each_turn_of_a_round_number_of_samples_is_the_shafts():
    hz = RATE_HZ / 1024
    rig = turning(hz).strikes(np.arange(1, 99) / hz, 1)
    found = analyze(rig.recording(), machine_from(rpm=60 * hz, bearing="6205"))
    assert "once in each turn" in found.findings[0].reason
    assert not obstacles(found)
