"""Steady tones that beat at a bearing's rate, beside impacts that are as steady."""

import numpy as np
import pytest

from rotorwatch import analyze, machine_from
from support.signals import Rig, recording_of

HZ = 24.7
BPFO_HZ = 3.585 * HZ
PUMP = machine_from(rpm=60 * HZ, bearing="6205")


def turning():
    return Rig(noise_g=0.02).tones(HZ, 0.6, 0.2, 0.1)


@pytest.mark.parametrize("count", [11, 15, 25])
@pytest.mark.parametrize("carrier_hz", [4000, 50 * BPFO_HZ])
def test_an_inverters_tones_name_no_bearing(count, carrier_hz):
    rig = turning()
    for k in range(count):
        rig.x += 0.05 * np.cos(2 * np.pi * (carrier_hz + (k - count // 2) * BPFO_HZ) * rig.time_s)
    found = analyze(rig.recording(), PUMP)
    assert (found.fault, found.severity) == (None, "warning")
    assert any("tones that beat" in each.reason for each in found.findings)


@pytest.mark.parametrize("peak_g", [0.3, 5])
@pytest.mark.parametrize(
    ("fault", "hz", "load_hz"), [("outer-race", BPFO_HZ, 0), ("inner-race", 5.415 * HZ, HZ)]
)
def test_a_bearing_that_does_not_slip_is_still_named(fault, hz, load_hz, peak_g):
    rig = turning().impacts(hz, peak_g, load_hz, jitter=0)
    assert analyze(rig.recording(), PUMP).fault == fault


@pytest.mark.parametrize("seconds", [1, 10])
def test_tones_that_beat_deeply_hide_no_lighter_damage(seconds):
    rig = Rig(seconds, noise_g=0.02).tones(HZ, 0.6, 0.2, 0.1).impacts(5.415 * HZ, 0.1, HZ)
    for k in range(11):
        rig.x += 0.05 * np.cos(2 * np.pi * (8000 + k * BPFO_HZ) * rig.time_s)
    found = analyze(rig.recording(), PUMP)
    assert (found.fault, found.severity) == ("inner-race", "alarm")


def whining(size_g, seed):
    rig = Rig(noise_g=0.02, seed=seed).tones(HZ, 0.6, 0.2, 0.1)
    for k in range(15):
        rig.x += size_g * np.cos(2 * np.pi * (4000 + (k - 7) * BPFO_HZ) * rig.time_s)
    return rig


@pytest.mark.parametrize("peak_g", [0.15, 0.4, 2])
def test_a_beat_on_one_channel_excuses_no_damage_on_another(peak_g):
    rigs = {"a": whining(0.05, 1), "b": turning().impacts(BPFO_HZ, peak_g, jitter=0.002)}
    found = analyze(recording_of(rigs), PUMP)
    assert (found.fault, found.severity, found.findings[0].channel) == ("outer-race", "alarm", "b")


@pytest.mark.parametrize("size_g", [0.002, 0.004, 0.01, 0.03])
def test_a_whine_that_another_channel_hears_less_names_no_bearing(size_g):
    found = analyze(recording_of({"a": whining(0.05, 1), "b": whining(size_g, 2)}), PUMP)
    assert (found.fault, found.severity) == (None, "warning")
