"""Recordings with stops, gaps, knocks, clipping or a dead channel."""

import numpy as np
import pytest

from rotorwatch import analyze, machine_from
from support.analyses import (
    HZ,
    MOTOR,
    PUMP,
    RATE_HZ,
    notes,
    recording_of,
    simulated,
    tones,
)
from support.signals import Rig


def test_a_stopped_machine_and_a_dead_sensor_say_so():
    assert analyze(simulated("stopped"), MOTOR).worst.state == "stopped"
    dead = analyze(recording_of(np.full(5000, 0.9)), MOTOR)
    assert (dead.worst.state, dead.zone, dead.fault) == ("sensor-fault", None, None)


def test_clipping_is_noted_and_hides_no_fault():
    x = simulated("outer-race").samples[0]
    found = analyze(recording_of(np.minimum(x, 1.3)), MOTOR)
    assert (found.fault, found.worst.clipped_samples) == ("outer-race", (x >= 1.3).sum())
    assert analyze(recording_of(np.round(tones(hz50=100))), MOTOR).worst.clipped_samples == 0


def test_nothing_is_joined_across_a_gap():
    x = simulated("inner-race").samples[0]
    whole = analyze(recording_of(x), MOTOR)
    gapped = analyze(recording_of(np.r_[x[:11_000], x[12_345:] + 1], gaps=(11_000,)), MOTOR)
    assert gapped.fault == "inner-race"
    assert gapped.velocity_rms_mm_s == pytest.approx(whole.velocity_rms_mm_s, rel=0.1)


def test_a_long_recording_is_analysed_where_the_machine_runs():
    parts = [simulated(c, s).samples[0] for c, s in [("stopped", 60), ("ball", 20), ("stopped", 9)]]
    found = analyze(recording_of(np.concatenate(parts)), MOTOR)
    (finding,) = found.findings
    assert (finding.fault, found.duration_s) == ("ball", 89)
    assert 60 - 12 < finding.start_s <= 60 < 78 <= finding.end_s < 80 + 12


@pytest.mark.parametrize("machine", [PUMP, machine_from()])
@pytest.mark.parametrize(("start_s", "end_s"), [(11, 12), (0, 0.7), (4.33, 6.1), (1, 12)])
def test_a_run_is_judged_without_the_time_at_rest(machine, start_s, end_s):
    rig = Rig(12).tones(HZ, 15)
    rig.x = rig.x * ((start_s <= rig.time_s) & (rig.time_s < end_s)) + Rig(12, 0.002, 1).x
    found = analyze(rig.recording(), machine)
    assert (found.severity, found.transients) == ("alarm", ())
    assert found.velocity_rms_mm_s == pytest.approx(15, rel=0.05)
    assert found.shown_s == pytest.approx((start_s, end_s), abs=0.02)
    assert f"stopped for {12 - end_s + start_s:.3g} s of 12 s" in notes(found)


@pytest.mark.parametrize("backwards", [False, True], ids=["coast-down", "run-up"])
@pytest.mark.parametrize(("run_s", "coast_s"), [(3, 6), (2, 10), (6, 3)])
@pytest.mark.parametrize(("mm_s", "severity"), [(12, "alarm"), (1, "normal")])
def test_a_run_is_judged_without_its_coast_down(mm_s, severity, run_s, coast_s, backwards):
    rig = Rig(12, 0.003)
    share = np.clip(1 - (rig.time_s - run_s) / coast_s, 0, 1)
    peak_g = np.sqrt(2) * mm_s * 2 * np.pi * HZ / 9806.65
    rig.x += peak_g * share**2 * np.sin(2 * np.pi * HZ * share.cumsum() / rig.rate_hz)
    rig.x = (rig.x + share * Rig(12, seed=1).x)[:: -1 if backwards else 1]
    found = analyze(rig.recording(), PUMP)
    assert (found.velocity_rms_mm_s, found.severity) == (pytest.approx(mm_s, rel=0.06), severity)
    assert [finding.fault for finding in found.findings] == ["unbalance"] * (mm_s > 1)


@pytest.mark.parametrize("coast_s", [6, 40])
def test_a_coast_down_puts_a_fault_on_no_other_part(coast_s):
    rig = Rig(coast_s + 5, 0.003, rate_hz=12_800)
    share = np.clip(1 - (rig.time_s - 3) / coast_s, 0, 1)
    turns = HZ * share.cumsum() / rig.rate_hz
    rig.x += share * rig.random.normal(0, 0.05, len(turns))
    rig.x += share**2 * (0.03 * np.sin(2 * np.pi * turns) + 0.01 * np.sin(4 * np.pi * turns))
    struck = np.arange(1 / 5.415, turns[-1], 1 / 5.415)
    peaks_g = np.interp(struck, turns, share) * (0.55 + 0.45 * np.cos(2 * np.pi * struck))
    found = analyze(rig.strikes(np.interp(struck, turns, rig.time_s), peaks_g).recording(), PUMP)
    assert {finding.fault for finding in found.findings} - {"unexplained-impacts"} == {"inner-race"}


@pytest.mark.parametrize(("start_s", "end_s"), [(1, 5), (0, 4), (2, 2.5), (0.1, 5)])
def test_a_channel_that_is_constant_for_a_while_is_reported(start_s, end_s):
    rig = Rig(5).tones(HZ, 1)
    rig.x[(start_s <= rig.time_s) & (rig.time_s < end_s)] = 0.3
    found = analyze(rig.recording(), PUMP)
    assert (found.severity, found.findings, found.dead_channels) == ("warning", (), ("a",))
    assert f"exactly constant for {end_s - start_s:g} s" in notes(found)
    rough = 5 - end_s + start_s < 3 / 10  # three cycles of the band's start
    assert ("velocity is rough" in notes(found)) == rough
    assert found.velocity_rms_mm_s == pytest.approx(1, rel=0.3 if rough else 0.2)


@pytest.mark.parametrize("rpm", [None, 12])
@pytest.mark.parametrize("step_g", [1e-6, 0.05])
def test_the_lulls_between_a_slow_bearings_impacts_are_no_stops(rpm, step_g):
    rig = Rig(12, 0.002).impacts(3.585 * 12 / 60, 2)
    rig.x = np.round(rig.x / step_g) * step_g
    found = analyze(rig.recording(), machine_from(rpm=rpm))
    assert (found.shown_s, found.dead_channels) == ((0, 12), ())


def test_a_still_sensor_with_coarse_steps_is_not_dead():
    found = analyze(recording_of(np.round(tones(8, 0.14)) / 100), MOTOR)
    assert (found.worst.state, found.dead_channels) == ("stopped", ())


def knocked(x, rate_hz, at_s, peak_g, decay_s, ringing_hz=0):
    age_s = np.arange(len(x)) / rate_hz - at_s
    tail = np.exp(-age_s.clip(0) / decay_s) * np.cos(2 * np.pi * ringing_hz * age_s)
    return recording_of(x + peak_g * tail * (age_s >= 0), rate_hz=rate_hz)


TAILS = [(10, 0.1, 0), (-50, 0.02, 0), (10, 1, 0), (1, 0.3, 0), (10, 0.1, 40), (10, 0.2, 300)]


@pytest.mark.parametrize("tail", TAILS)
def test_a_knocks_tail_is_set_aside_with_it(tail):
    rig = Rig().tones(HZ, 1)
    found = analyze(knocked(rig.x, rig.rate_hz, 1.95, *tail), PUMP)
    assert (found.severity, len(found.transients)) == ("normal", 1)
    assert found.worst.steady_velocity_mm_s == pytest.approx(1, rel=0.3)


def test_a_knock_that_holds_the_sensor_at_its_ranges_end_is_set_aside():
    rig = Rig().tones(HZ, 1)
    x = knocked(rig.x, rig.rate_hz, 1.95, 100, 0.1).samples[0].clip(-16, 16)
    found = analyze(recording_of(x, rate_hz=rig.rate_hz), PUMP)
    assert (found.severity, len(found.transients)) == ("normal", 1)


@pytest.mark.parametrize("tail", TAILS)
def test_a_knocks_tail_changes_no_verdict(tail):
    for rig, fault in [
        (Rig().tones(HZ, 12), "unbalance"),
        (Rig().tones(HZ, 1).impacts(3.585 * HZ, 0.5), "outer-race"),
    ]:
        found = analyze(knocked(rig.x, rig.rate_hz, 0.8, *tail), PUMP)
        assert (found.severity, found.fault) == ("alarm", fault)


@pytest.mark.parametrize("tail", TAILS)
def test_a_knock_on_a_stopped_machine_is_no_run(tail):
    found = analyze(knocked(tones(8), RATE_HZ, 3, *tail), PUMP)
    assert (found.worst.state, found.shown_s, found.severity) == ("stopped", (0, 8), "normal")


def test_random_impacts_that_ring_below_the_machines_noise_are_a_finding():
    rig = Rig(noise_g=0.1).tones(HZ, 0.6)
    rig.strikes(rig.random.uniform(0, 3.9, 80), 1.3, ringing_hz=600)
    assert [each.fault for each in analyze(rig.recording(), PUMP).findings] == [
        "unexplained-impacts"
    ]
