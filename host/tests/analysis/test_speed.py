"""The speed: from a range or a nameplate, followed, and resampled by angle."""

import numpy as np
import pytest

from rotorwatch import analyze
from rotorwatch.analysis.speed import Speed
from rotorwatch.physics import CATALOGUE, Machine, machine_from
from rotorwatch.physics.train import Bearing, Shaft
from rotorwatch.recordings import Channel, ReadOptions, Recording
from support.speeds import (
    RAMP,
    RATE,
    SECONDS,
    STEADY,
    TIME,
    WIDE,
    height,
    impacts,
    noise,
    recording_of,
    shaft,
    speed_of,
)
from tools.accuracy import speed as public


def climbing(first_hz, last_hz):
    turns = first_hz * TIME + (last_hz - first_hz) / 2 / SECONDS * TIME**2
    return Speed(0, SECONDS).following(60 * np.linspace(first_hz, last_hz, 601)), turns


@pytest.mark.parametrize("share_of_rate", [0.01, 0.2, 0.44])
def test_resampling_by_angle_makes_an_order_a_clean_sine(share_of_rate):
    speed, turns = climbing(24.5, 25.5)
    order = share_of_rate * RATE / 25
    even = speed.by_angle(np.float32(np.sin(2 * np.pi * order * turns)), RATE)
    assert speed.rpm == pytest.approx(1500)
    assert np.abs(even - np.sin(2 * np.pi * order * 25 * TIME))[50:-50].max() < 3e-3


def test_what_a_slow_stretch_cannot_hold_is_filtered_out_and_not_folded_back():
    speed, _ = climbing(20, 40)
    even = speed.by_angle(np.float32(np.sin(2 * np.pi * 0.45 * RATE * TIME)), RATE)
    assert np.abs(even[100 : RATE // 2]).max() < 3e-3
    assert even[-RATE:-100].std() == pytest.approx(0.5**0.5, rel=0.01)


def test_rows_that_start_later_and_at_another_rate_are_resampled_alike():
    speed, _ = climbing(20, 32)
    time_s = 0.25 + np.arange(2000) / 400
    even = speed.by_angle(np.float32([np.sin(2 * np.pi * (20 * time_s + time_s**2))]), 400, 0.25)
    expected = np.sin(2 * np.pi * (20 * 0.25 + 0.25**2 + 26 * (time_s - 0.25)))
    assert np.abs(even[0] - expected)[50:-100].max() < 3e-3


def test_a_ramp_is_followed_from_a_range_past_a_tone_that_stays():
    signal = shaft(RAMP) + np.sin(2 * np.pi * 100 * TIME) + np.sin(2 * np.pi * 173 * TIME)
    speed = speed_of(signal, WIDE)
    assert speed.rpm == pytest.approx(1560, rel=1e-3)
    np.testing.assert_allclose(speed.rpm_over_time, 60 * (20 + 2 * speed.time_s), rtol=0.01)
    assert height(speed.by_angle(np.float32(signal), RATE), 12 * speed.shaft_hz) > 0.27


def test_small_swings_about_a_stated_speed_are_followed():
    turns = 30 * TIME + 0.3 * 3 / (2 * np.pi) * np.sin(2 * np.pi * TIME / 3)
    signal = shaft(turns, (1, 20, 40))
    speed = speed_of(signal, Machine(1780, teeth=20))
    assert speed.rpm == pytest.approx(1800, rel=5e-4)
    assert height(signal, 600) < 0.15
    assert height(speed.by_angle(np.float32(signal), RATE), 20 * speed.shaft_hz) > 0.27


HUM = sum(np.sin(2 * np.pi * 50 * k * TIME) for k in (1, 2, 3, 5)) + 0.1 * noise()


@pytest.mark.parametrize("signal", [noise(), HUM, 0 * TIME, shaft(STEADY) + shaft(33.1 * TIME)])
def test_no_speed_is_found_in_noise_in_hum_or_between_two_machines(signal):
    speed = speed_of(signal, Machine(rpm_range=(1200, 3600)))
    assert (speed.rpm, speed.measured) == (None, False)
    assert "1200 to 3600 rpm" in speed.doubt


def test_hum_confirms_only_a_speed_that_is_stated_to_be_the_mains():
    assert speed_of(HUM, Machine(2960)).source == "stated"
    assert speed_of(HUM, Machine(3000)).source == "spectrum"


def test_a_pure_tone_confirms_a_stated_speed_but_overrules_none():
    tone = np.sin(2 * np.pi * STEADY)
    assert speed_of(tone, Machine(1480)).rpm == pytest.approx(1462.2, rel=1e-4)
    assert (speed_of(tone, Machine(1800)).rpm, speed_of(tone, Machine(1800)).source) == (
        1800,
        "stated",
    )


def test_lines_that_contradict_the_stated_speed_overrule_it():
    speed = speed_of(shaft(STEADY), Machine(1780))
    assert speed.rpm == pytest.approx(1462.2, rel=1e-3)
    assert "contradict the stated 1780 rpm" in speed.doubt


def test_half_orders_do_not_overrule_a_stated_speed_that_is_too_low():
    loose = shaft(STEADY) + 0.1 * sum(np.sin(np.pi * k * STEADY) for k in (1, 3, 5, 7))
    found = speed_of(loose, Machine(rpm=0.8 * 60 * 24.37))
    assert found.rpm is None
    assert "more than one other speed" in found.doubt


def test_twice_the_true_speed_is_not_confirmed_without_a_doubt():
    row = shaft(STEADY, range(1, 9))
    assert "also fit 1462 rpm" in speed_of(row, Machine(rpm=2 * 1462)).doubt
    assert speed_of(row, Machine(rpm=1462)).doubt is None


def test_faint_lines_give_the_speed_where_nothing_rivals_them():
    faint = noise() + 0.14 * sum(np.sin(2 * np.pi * k * STEADY) for k in (1, 2))
    assert speed_of(faint, WIDE).rpm == pytest.approx(60 * 24.37, rel=2e-3)


def struck(order):
    """A shaft that shows only its first order, under a part's far richer row."""
    return 0.05 * noise() + 0.02 * np.sin(2 * np.pi * STEADY) + impacts(STEADY, order, 4)


@pytest.mark.parametrize("rpm", [1480, "900-1800"])
@pytest.mark.parametrize(
    ("bearing", "order"),
    [("6205", 0.396), ("6305", 0.366), ("6205", 0.43), (None, 0.34), (None, 0.4), (None, 0.46)],
)
def test_a_cages_row_is_not_taken_for_the_speed(bearing, order, rpm):
    speed = speed_of(struck(order), machine_from(rpm=rpm, bearing=bearing))
    assert (speed.rpm, speed.doubt) == (pytest.approx(1462.2, rel=2e-3), None)


def test_a_cage_that_outshouts_its_shaft_is_named_and_no_race_is():
    found = analyze(recording_of(x=struck(0.396)), machine_from(rpm=1480, bearing="6205"))
    assert [each.fault for each in found.findings] == ["cage"]


def test_a_cages_row_alone_leaves_a_stated_speed_and_gives_a_range_none():
    signal = 0.05 * noise() + impacts(STEADY, 0.396, 4)
    speed = speed_of(signal, machine_from(rpm=1480, bearing="6205"))
    assert (speed.rpm, speed.source) == (1480, "stated")
    assert "better" not in speed.doubt
    assert speed_of(signal, machine_from(rpm="900-1800", bearing="6205")).rpm is None


def test_a_range_that_holds_the_cages_own_speed_needs_the_bearing():
    speed = speed_of(struck(0.396), machine_from(rpm="520-1560", bearing="6205"))
    assert speed.rpm == pytest.approx(1462.2, rel=2e-3)
    assert speed_of(struck(0.396), machine_from(rpm="520-1560")).rpm is None


@pytest.mark.parametrize(("order", "rpm"), [(3.585, "1400-5600"), (5.415, "1400-8400")])
def test_a_races_row_in_a_range_gives_its_shafts_speed_or_none(order, rpm):
    machine = machine_from(rpm=rpm, bearing="6205")
    assert speed_of(struck(order), machine).rpm == pytest.approx(1462.2, rel=2e-3)
    assert speed_of(0.05 * noise() + impacts(STEADY, order, 4), machine).rpm is None


BELTED = Shaft("fan", driven_by="motor", pulleys=(120, 250), belt_length=1400)
GEARED = Shaft("pump", driven_by="motor", gear=(23, 31))


@pytest.mark.parametrize(
    ("driven", "order"),
    [(BELTED, 0.267), (BELTED, 0.534), (BELTED, 0.473), (GEARED, 23 / 31), (GEARED, 0.297)],
    ids=["belt", "belt on both pulleys", "belt's shaft", "gear's shaft", "that shaft's cage"],
)
def test_the_row_of_a_driven_part_does_not_overrule_the_stated_speed(driven, order):
    speed = speed_of(struck(order), Machine(1480, shafts=(Shaft("motor"), driven)))
    assert (speed.rpm, speed.doubt) == (pytest.approx(1462.2, rel=2e-3), None)


@pytest.mark.parametrize("stated", [1560, 1750, 1970, "1000-2000", "800-1600"])
def test_half_orders_are_no_cages_row(stated):
    speed = speed_of(shaft(STEADY / 2, range(1, 11)), machine_from(rpm=stated, bearing="6205"))
    assert speed.rpm == pytest.approx(1462.2, rel=2e-3)


def test_a_row_that_the_train_bears_out_is_no_parts_at_a_wrong_stated_speed():
    bearing = Bearing("6205", CATALOGUE["6205"].orders)
    train = (Shaft("motor"), Shaft("fan", (bearing,), driven_by="motor", gear=(23, 61)))
    signal = shaft(STEADY, (1, 2, 3, 23, 46)) + shaft(23 / 61 * STEADY) + impacts(STEADY, 1, 2)
    # At 1650 rpm the fan's balls would spin as fast as the motor truly turns.
    assert speed_of(signal, Machine(1650, shafts=train)).rpm == pytest.approx(1462.2, rel=2e-3)


def test_a_loud_shaft_behind_a_belt_is_not_taken_for_its_driver():
    train = (Shaft("motor"), Shaft("fan", driven_by="motor", pulleys=(150, 130)))
    signal = 0.2 * shaft(STEADY, (1, 2, 3)) + shaft(1.14 * STEADY, range(1, 11))
    speed = speed_of(signal, Machine(rpm_range=(1000, 2000), shafts=train))
    assert speed.rpm == pytest.approx(1462.2, rel=2e-3)


def test_a_belts_slip_is_measured_where_the_driven_shaft_shows():
    train = (Shaft("motor"), Shaft("fan", blades=7, driven_by="motor", pulleys=(100, 160)))
    machine = Machine(1480, shafts=train)
    slipping = shaft(STEADY) + shaft(0.613 * STEADY, (1, 7))
    assert speed_of(slipping, machine).shaft_orders == {"fan": pytest.approx(0.613, rel=5e-4)}
    assert speed_of(shaft(STEADY), machine).shaft_orders == {}


def test_a_louder_belt_driven_shaft_is_not_taken_for_the_motor():
    train = (Shaft("motor"), Shaft("fan", driven_by="motor", pulleys=(130, 100)))
    signal = shaft(STEADY, (1, 2)) + shaft(1.28 * STEADY, range(1, 9))
    speed = speed_of(signal, Machine(shafts=train, rpm_range=(800, 2400)))
    assert speed.rpm == pytest.approx(1462.2, rel=1e-3)


def test_the_wander_of_a_bearings_lines_is_not_taken_for_the_shafts():
    slipping = 3.58 * (STEADY + 0.08 * np.sin(2 * TIME))
    rows = np.float32(shaft(STEADY, (1, 2, 3)) + shaft(slipping, range(1, 10)))
    assert speed_of(rows, machine_from(rpm=1480, bearing="6205")).by_angle(rows, RATE) is rows


@pytest.mark.parametrize(("filed", "nominal"), [(1470, 1470), (600, None)])
def test_a_files_speed_is_used_if_it_lies_within_the_range(filed, nominal):
    recording = Recording(np.float32([shaft(STEADY)]), RATE, (Channel("x"),), rpm=filed)
    found = analyze(recording, WIDE)
    assert found.nominal_rpm == nominal
    assert found.speed.rpm == pytest.approx(1462.2, rel=1e-3)


def test_a_cages_line_beside_a_wrong_nameplate_is_not_passed_off_as_the_speed(recordings):
    machine = machine_from(rpm=1800, orders="bpfo=7.093,bpfi=8.907,bsf=4.201,ftf=0.4433")
    (path,) = (recordings / "ims").glob("**/2004.02.18.10.32.39*")
    found = analyze(path, machine, ReadOptions(20_480, "g"))
    assert not found.speed.measured or found.speed.rpm == pytest.approx(2000, rel=0.02)
    assert found.severity != "normal"
    assert found.fault in (None, "outer-race")


@pytest.mark.long
def test_cwrus_faults_are_named_on_a_ramp_as_at_a_steady_speed(recordings):
    cases = public.cwru_faults(recordings)
    steady, wrong = public.named(cases, [case.stated() for case in cases])
    assert (len(cases), wrong) == (36, 0)
    assert steady >= 25
    climbing, wrong = public.named(cases, [public.ramped(case).with_tach() for case in cases])
    assert wrong == 0
    assert climbing >= steady - 2
    rng, ramps = np.random.default_rng(0), map(public.ramped, cases)
    in_range = [analyze(case.recording, case.in_range(rng, 0.2)) for case in ramps]
    assert public.named(cases, in_range) == (25, 0)


@pytest.mark.long
@pytest.mark.parametrize("speed", ["tachometer", 1800, 1850, (1200, 2400)])
def test_the_turbines_inner_race_is_named_on_its_last_four_days(recordings, speed):
    days = public.turbine(recordings)
    if isinstance(speed, tuple):
        machine = Machine(orders=public.TURBINE.orders, teeth=20, rpm_range=speed)
        found = [analyze(day.recording, machine) for day in days]
    else:
        found = [day.with_tach() if speed == "tachometer" else day.stated(speed) for day in days]
    assert {each.fault for each in found[:2]} <= {None, "inner-race"}
    assert [each.fault for each in found[2:]] == ["inner-race"] * 4
