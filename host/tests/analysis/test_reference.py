"""What only a comparison with an earlier recording shows."""

from dataclasses import replace

import pytest
from scipy import signal

from rotorwatch import analyze, machine_from
from rotorwatch.analysis.reference import compared
from support.analyses import HZ, PUMP, notes
from support.signals import Rig, recording_of


def running(seed, rise_db=0.0):
    """With more noise in the octave of 500 Hz, which holds little of the whole."""
    rig = Rig(seed=seed).tones(HZ, 3 / 2, 0.2).tones(3000, 0.1)
    octave = signal.butter(8, (354, 707), "band", fs=rig.rate_hz, output="sos")
    more = signal.sosfilt(octave, Rig(seed=seed + 9).x)
    rig.x += (10 ** (rise_db / 10) - 1) ** 0.5 * more
    return rig.recording()


@pytest.mark.parametrize(("rise_db", "found"), [(0, []), (4, []), (7, ["weak"]), (11, ["clear"])])
def test_one_octave_that_rises_is_a_finding(rise_db, found):
    now = analyze(running(1, rise_db), PUMP, reference=running(2))
    assert [each.confidence for each in now.findings] == found
    assert all("500 Hz octave" in each.reason for each in now.findings)


def test_an_all_clear_from_one_recording_says_what_it_cannot_rule_out():
    assert "cannot rule out" in notes(analyze(running(1), PUMP))
    assert "cannot rule out" not in notes(analyze(running(1), PUMP, reference=running(2)))


@pytest.mark.parametrize(("teeth", "unheard"), [(23, False), (400, True)])
def test_wear_is_not_ruled_out_where_the_meshs_harmonics_are_out_of_band(teeth, unheard):
    machine = machine_from(rpm=60 * HZ, bearing="6205", teeth=teeth)
    now = analyze(running(1), machine, reference=running(2))
    assert any("early wear" in each.what for each in now.not_assessed) == unheard


def two_channels(seed, gain=1.0, hz=HZ):
    a, b = (Rig(2, 0.3, seed + k).tones(hz, 1.0, 0.4, 0.2) for k in range(2))
    b.x *= gain
    return recording_of({"a": a, "b": b})


@pytest.mark.parametrize(("gain", "faint"), [(0.5, False), (0.1, True), (0.003, True)])
def test_a_channel_far_under_its_reference_gets_no_all_clear(gain, faint):
    now = analyze(two_channels(1, gain), PUMP, reference=two_channels(3))
    assert [each.what for each in now.obstacles] == ["channel b"] * faint
    assert (now.severity == "warning", "Channel b" in now.verdict) == (faint, faint)


def test_a_slower_machine_may_be_far_quieter():
    slow = replace(two_channels(1, 0.25, HZ / 2), rpm=30 * HZ)
    assert "under a third" not in notes(
        analyze(slow, reference=replace(two_channels(3), rpm=60 * HZ))
    )


@pytest.mark.parametrize("gain", [1, 3])
def test_a_comparison_says_when_the_speeds_were_not_measured(gain):
    now = analyze(Rig(2, 0.05 * gain, 1).recording(), PUMP, reference=Rig(2, 0.05, 2).recording())
    told = now.findings[0].reason if gain > 1 else notes(now)
    assert "speeds were not both measured" in told


def test_a_reference_whose_lines_contradict_the_speed_is_not_compared():
    now, before = analyze(two_channels(1, 2), PUMP), analyze(two_channels(3), PUMP)
    assert compared(now, before).findings
    found = compared(now, replace(before, machine=replace(before.machine, rpm=None)))
    assert not found.findings
    assert "reference's lines contradict" in notes(found)
