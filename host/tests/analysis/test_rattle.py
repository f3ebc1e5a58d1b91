"""An unbalance that knocks in each turn has its lines where a 6203's races have theirs."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwatch import analyze, assess_health, machine_from, read
from support.signals import Rig


def adi(recordings, rpm, condition):
    path = recordings / "adi" / f"{rpm:04}_{condition}_WA_00lb.Wfm.csv"
    return read(path, scale=25, unit="g")


@pytest.mark.parametrize("rpm", [1200, 1800, 2400])
def test_an_unbalance_does_not_hide_a_real_outer_race(recordings, rpm):
    damaged, machine = adi(recordings, rpm, "HOR_GS_BaLo"), machine_from(rpm=rpm, bearing="6203")
    shaft_hz = analyze(damaged, machine).machine.shaft_hz
    shaking = Rig(damaged.duration_s, 0, rate_hz=damaged.rate_hz).tones(shaft_hz, 4).x
    found = analyze(replace(damaged, samples=np.float32(damaged.samples + shaking)), machine)
    assert (found.severity, found.fault) == ("alarm", "outer-race")
    assert "unbalance" in [finding.fault for finding in found.findings]


def test_the_monitor_blames_no_race_for_a_real_rattle_that_one_axis_hears_faintly(recordings):
    def seconds(condition, count):
        whole = adi(recordings, 1800, condition)
        starts = np.linspace(0, 20_000, count).astype(int)
        return [replace(whole, samples=whole.samples[:, n : n + 20_000]) for n in starts]

    snapshots = seconds("GoB_GS_BaLo", 12) + seconds("GoB_GS_VHIL", 10)
    run = assess_health(snapshots, 12, machine=machine_from(rpm=1800, bearing="6203"))
    assert {each.health.fault for each in run.snapshots} == {None, "unbalance"}


@pytest.mark.parametrize("mm_s", [2, 3.5])
def test_a_long_recording_parts_an_inner_race_from_an_unbalanced_shafts_harmonics(mm_s):
    hz, machine = 24.6, machine_from(rpm=1476, bearing="6306", iso_class="medium-rigid")
    rig = Rig(10, 0.03).tones(hz, mm_s, 0.3, 0.1).impacts(4.946 * hz, 5, hz, jitter=0.001)
    assert analyze(rig.recording(), machine).fault == "inner-race"
