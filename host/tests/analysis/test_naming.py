"""A part is named no more surely than its speed is known."""

from dataclasses import replace

import pytest

from rotorwatch import analyze, machine_from
from support.signals import Rig
from tools.accuracy.train_cases import draw
from tools.accuracy.trains import Outcome

HZ = 24.7
BPFO, BPFI = 3.585, 5.415


def turning():
    return Rig().tones(HZ, 0.8, 0.5, 0.3, 0.2, 0.2, 0.1)


def stated(rig, factor):
    return analyze(rig.recording(), machine_from(rpm=60 * HZ * factor, bearing="6205"))


def test_misalignment_is_not_called_unbalance_at_twice_the_true_speed():
    rig = turning().tones(2 * HZ, 6)
    assert stated(rig, 1).fault == "misalignment"
    found = stated(rig, 2)
    assert (found.fault, found.severity) == (None, "warning")
    assert "at 1482 rpm it is misalignment" in found.findings[0].reason


def test_unbalance_is_not_called_misalignment_at_half_the_true_speed():
    found = stated(turning().tones(HZ, 6), 0.5)
    assert (found.fault, found.severity) == (None, "warning")
    assert "fit 1482 rpm better" in found.speed.doubt


def test_an_outer_races_harmonics_name_no_inner_race_at_a_third_of_the_speed():
    found = stated(turning().impacts(BPFO * HZ), 1 / 3)
    assert found.fault in (None, "outer-race")
    assert found.severity != "normal"


def test_a_louder_machine_next_door_takes_no_parts_name():
    rig = turning().impacts(BPFO * HZ).tones(2.27 * HZ, *[0.5] * 12)
    assert stated(rig, 1).fault == "outer-race"


@pytest.mark.long
@pytest.mark.parametrize(
    ("number", "factor"), [(7367, 0.3036), (7034, 2), (7037, 2), (7101, 0.5), (7105, 2), (7127, 2)]
)
def test_a_train_at_a_wrong_stated_speed_has_no_sound_part_named(number, factor):
    case = draw(number)
    told = replace(case.told, rpm=1.01 * factor * case.true.rpm, rpm_range=None)
    found = analyze(case.recording(), told)
    assert found.severity != "normal"
    assert not Outcome(case, found.severity, found.findings).wrong


@pytest.mark.long
def test_a_motor_at_the_mains_speed_is_found_by_the_shaft_behind_its_belt():
    found = draw(5173).analysis()
    assert found.speed.rpm == pytest.approx(3594, rel=1e-3)
    assert [each.title for each in found.findings] == ["inner-race on third bearing 6203"]


@pytest.mark.long
def test_half_orders_leave_looseness_its_name():
    assert draw(8163).analysis().fault == "looseness"


@pytest.mark.long
def test_a_loose_shaft_on_a_ramp_too_short_to_follow_gets_no_all_clear():
    case = draw(10_033)
    found = case.analysis()
    assert found.severity == "warning"
    assert "a change of speed would hide its lines" in " ".join(found.notes)
    assert replace(case, faults=()).analysis().severity == "normal"
