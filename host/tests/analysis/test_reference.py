"""What only a comparison with an earlier recording shows."""

import pytest
from scipy import signal

from rotorwatch import analyze, machine_from
from support.analyses import HZ, PUMP, notes
from support.signals import Rig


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
