"""Where two parts could give the same lines, a finding names both."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwatch import Machine, analyze
from rotorwatch.physics.catalogue import look_up
from rotorwatch.physics.train import Bearing, Shaft
from support.signals import Rig
from tools.accuracy.train_cases import draw

HZ = 24.7
BPFO, BPFI = 3.585, 5.415


def found_with(rig, *bearings, fan=None):
    shafts = [Shaft("motor", tuple(look_up(b) if isinstance(b, str) else b for b in bearings))]
    if fan is not None:
        shafts.append(Shaft("fan", tuple(map(look_up, fan)), driven_by="motor", ratio=0.61))
    return analyze(rig.recording(), Machine(rpm=60 * HZ, shafts=tuple(shafts)))


def turning():
    return Rig().tones(HZ, 0.6, 0.2, 0.1)


def test_two_bearings_with_the_same_orders_are_both_named():
    found = found_with(turning().impacts(3.05 * HZ), "6203", "6204")
    (finding,) = found.findings
    assert sorted(finding.components) == ["motor bearing 6203", "motor bearing 6204"]
    assert (found.fault, found.worst.fault) == ("outer-race", "outer-race")
    assert finding.component in found.verdict


def test_a_bearing_whose_orders_differ_is_not_named():
    (finding,) = found_with(turning().impacts(BPFO * HZ), "6205", "6204", fan=["6305"]).findings
    assert finding.component == "motor bearing 6205"


def test_a_bearing_with_no_geometry_may_have_any_lines():
    (finding,) = found_with(turning().impacts(BPFO * HZ), "6205", Bearing("rear")).findings
    assert finding.component == "motor bearing 6205 or motor bearing rear"
    assert "geometry is not known" in finding.reason


@pytest.mark.parametrize(("order", "load_hz", "count"), [(BPFO, 0, 2), (BPFI, HZ, 1)])
def test_a_shafts_sidebands_clear_the_other_shafts(order, load_hz, count):
    (finding,) = found_with(turning().impacts(order * HZ, 1, load_hz), "6205", fan=[]).findings
    assert finding.components == ["motor bearing 6205", "fan bearing"][:count]


def test_a_shafts_two_gears_stay_one_component():
    (finding,) = found_with(turning().impacts(BPFO * HZ), "6205").findings
    gears = replace(finding, component="fan gear (61 or 19 teeth) or fan belt (from motor)")
    assert gears.components == ["fan gear (61 or 19 teeth)", "fan belt (from motor)"]


def test_a_first_order_among_half_orders_is_looseness_before_it_is_unbalance():
    rig = Rig().tones(HZ / 2, 1.0, 2.5, 0.7, 0.3, 0.5, 0.1, 0.3)
    findings = found_with(rig, "6205").findings
    assert [(f.fault, f.confidence) for f in findings] == [
        ("looseness", "clear"),
        ("unbalance", "weak"),
    ]


@pytest.mark.long
def test_the_harmonics_of_an_undescribed_cage_name_no_ball_of_another_bearing():
    (finding,) = draw(8129).analysis().findings
    assert "motor bearing ZA-2115" in finding.components


@pytest.mark.parametrize("order", [0.0813, 0.32, 0.349, 0.5, 0.6, 0.9, 1.2, 1.8, 2.127])
def test_slower_impacts_name_no_bearing_by_one_of_their_harmonics(order):
    found = found_with(turning().impacts(order * HZ, jitter=0), "6205")
    assert {each.fault for each in found.findings} == {"unexplained-impacts"}
    assert found.findings[0].confidence == "clear"


@pytest.mark.parametrize(("bearing", "order"), [("6205", BPFI), ("6203", 4.947)])
def test_the_sidebands_of_a_narrow_load_zone_are_no_slower_row(bearing, order):
    times_s = np.arange(1, 480) / (order * HZ)
    rig = turning().strikes(times_s, 2 * np.cos(2 * np.pi * HZ * times_s).clip(0) ** 4)
    assert found_with(rig, bearing).fault == "inner-race"


def test_a_row_at_a_cages_rate_is_damage_to_a_bearing_with_no_geometry():
    found = found_with(turning().impacts(0.42 * HZ, jitter=0.002), Bearing("rear"))
    assert (found.fault, found.severity) == ("bearing", "alarm")
    assert found.findings[0].line_hz == pytest.approx(0.42 * HZ, rel=0.01)


@pytest.mark.parametrize(
    ("order", "lag"), [(0.683, 0.38), (0.715, 0.13), (0.915, 0.28), (1.338, 0.38), (1.2, 0.45)]
)
@pytest.mark.parametrize("bearings", [(), ("6205",)])
def test_a_rub_that_strikes_twice_names_no_bearing(order, lag, bearings):
    turns = np.arange(1, int(3.8 * order * HZ))
    rig = turning().strikes(turns / (order * HZ), 1).strikes((turns + lag) / (order * HZ), 0.65)
    assert {each.fault for each in found_with(rig, *bearings).findings} == {"unexplained-impacts"}


def test_a_race_with_no_geometry_stays_a_bearings_though_its_second_line_is_found():
    rig = turning().impacts(5.037 * HZ, jitter=0).impacts(2 * 5.037 * HZ, 0.5, jitter=0)
    found = found_with(rig)
    assert (found.fault, found.severity) == ("outer-race", "alarm")
    assert found.findings[0].line_hz == pytest.approx(5.037 * HZ, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_cage_keeps_its_name_though_a_race_has_a_line_in_its_row(seed):
    rig = Rig(seed=seed).tones(HZ, 0.6).impacts(0.3983 * HZ, 2, jitter=0.002)
    found = found_with(rig.impacts(BPFO * HZ, 1, jitter=0.002), "6205")
    faults = {each.fault for each in found.findings}
    assert found.severity == "alarm"
    assert {"cage"} <= faults <= {"cage", "outer-race"}


@pytest.mark.parametrize("order", [0.398, BPFO, BPFI])
@pytest.mark.parametrize("rpm", [120, 200, 300])
def test_a_speed_does_not_stop_a_quiet_machine_that_is_struck(order, rpm):
    rig = Rig(seconds=6, noise_g=0.003).impacts(order * rpm / 60, 0.15)
    assert rig.x.std() < 0.017
    found = analyze(rig.recording(), Machine(rpm=rpm))
    assert (found.state, found.severity != "normal") == ("running", True)


@pytest.mark.parametrize("sway", [0.1, 0.24, 0.33, 0.4])
def test_an_outer_race_whose_load_sways_is_no_inner_race_without_geometry(sway):
    times_s = np.arange(1, 500) / (5.237 * HZ)
    rig = turning().strikes(times_s, 2 * (1 + sway * np.cos(2 * np.pi * HZ * times_s)))
    assert found_with(rig).fault in ("bearing", "outer-race")


@pytest.mark.parametrize(("seconds", "doubted"), [(1, True), (6, False)])
def test_a_knock_in_each_turn_may_be_a_race_that_a_short_recording_cannot_part(seconds, doubted):
    finding = found_with(Rig(seconds).tones(HZ, 0.6).impacts(HZ, 2, jitter=0), "6203").findings[0]
    assert finding.fault == "unexplained-impacts"
    assert ("inner-race on the motor bearing 6203" in finding.reason) == doubted
