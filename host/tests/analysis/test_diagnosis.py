"""Each kind of fault is named, on its own part, and no damaged machine gets an all-clear."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwatch import InputError, Machine, analyze, machine_from
from rotorwatch.physics import CATALOGUE
from rotorwatch.physics.train import Bearing, Shaft
from rotorwatch.simulation import SimulatedMachine
from support.signals import Rig, recording_of

HZ = 24.7
RPM = 60 * HZ
BPFO, BPFI = 3.585, 5.415
MOTOR = machine_from(rpm=RPM, bearing="6205")
BARE = Machine(rpm=RPM)
SLOW = 23 / 61


def bearing(name):
    return Bearing(name, CATALOGUE[name].orders)


GEARED = Machine(
    rpm=RPM,
    shafts=(
        Shaft("motor", (bearing("6306"),)),
        Shaft("fan", (bearing("6205"),), blades=7, driven_by="motor", gear=(23, 61)),
    ),
)
BELTED = Machine(
    rpm=RPM,
    shafts=(
        Shaft("motor", (bearing("6205"),)),
        Shaft("fan", driven_by="motor", pulleys=(120, 250), belt_length=1500),
    ),
)


def turning(seconds=4.0, seed=0):
    return Rig(seconds, seed=seed).tones(HZ, 0.6, 0.2, 0.1)


def geared(seconds=4.0, seed=0):
    return turning(seconds, seed).tones(SLOW * HZ, 0.5, 0.1).tones(23 * HZ, 0.2, 0.05, 0.01)


def found_in(rig, machine, **options):
    found = analyze(rig.recording(), machine, **options)
    return [(f.fault, f.component.split()[0], f.confidence) for f in found.findings]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("machine", [MOTOR, BARE, GEARED, BELTED, Machine()])
def test_a_sound_machine_is_normal(machine, seed):
    found = analyze(geared(seed=seed).recording(), machine)
    assert (found.severity, found.findings) == ("normal", ())


def test_only_a_machine_that_was_wholly_judged_gets_the_plain_all_clear():
    whole, blind = (analyze(turning().recording(), machine) for machine in (MOTOR, Machine()))
    assert (whole.verdict, whole.not_assessed) == ("No fault found.", ())
    assert blind.verdict == "No fault found in what could be assessed."
    assert "--rpm" in blind.not_assessed[0].reason


@pytest.mark.parametrize(
    ("mm_s", "severity"), [(2.5, "warning"), (8, "warning"), (12, "alarm"), (25, "danger")]
)
def test_unbalance_is_graded_by_the_most_lenient_class(mm_s, severity):
    found = analyze(Rig().tones(HZ, mm_s, 0.3).recording(), MOTOR)
    assert ([f.fault for f in found.findings], found.severity) == (["unbalance"], severity)


@pytest.mark.parametrize(
    ("iso_class", "severity"), [("medium-rigid", "warning"), ("large-flexible", "normal")]
)
def test_what_is_usual_for_a_class_is_no_unbalance(iso_class, severity):
    machine = machine_from(rpm=RPM, iso_class=iso_class)
    assert analyze(Rig().tones(HZ, 2.5).recording(), machine).severity == severity


@pytest.mark.parametrize(
    ("hz", "mm_s", "fault"),
    [
        (HZ, (2, 6, 0.5, 1.5), "misalignment"),
        (HZ, (3, 2.5, 2.5, 2.2, 2, 2, 1.8, 1.6, 1.5, 1.2), "looseness"),
        (HZ / 2, (3, 2, 3, 1, 2, 0.5, 1), "looseness"),
        (2.43 * HZ, (9,), "unexplained-vibration"),
    ],
)
def test_a_rotors_fault_is_named_by_its_orders(hz, mm_s, fault):
    assert found_in(turning().tones(hz, *mm_s), MOTOR) == [(fault, "shaft", "clear")]


def test_a_first_order_along_the_shaft_is_misalignment():
    rigs = {"H": Rig().tones(HZ, 2, 0.5), "Axial": Rig(seed=1).tones(HZ, 7, 1)}
    found = analyze(recording_of(rigs), MOTOR)
    assert [(f.fault, f.channel) for f in found.findings] == [("misalignment", "Axial")]


@pytest.mark.parametrize("machine", [Machine(), MOTOR])
def test_loud_noise_that_fits_nothing_is_a_finding(machine):
    found = analyze(Rig(noise_g=4).tones(HZ, 1).recording(), machine)
    assert [f.fault for f in found.findings] == ["unexplained-vibration"]
    assert found.severity != "normal"


def test_a_shaft_below_the_velocity_band_is_judged_by_its_line():
    found = analyze(Rig(60, 0.0005, rate_hz=2560).tones(0.5, 10).recording(), Machine(rpm=30))
    assert (found.fault, found.severity, found.zone) == ("unbalance", "warning", "C")
    assert any("below the velocity's band" in each.reason for each in found.not_assessed)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda rig: rig.impacts(3.054 * HZ), ("outer-race", "motor")),
        (lambda rig: rig.impacts(BPFO * SLOW * HZ), ("outer-race", "fan")),
        (lambda rig: rig.impacts(BPFI * SLOW * HZ, load_hz=SLOW * HZ), ("inner-race", "fan")),
        (lambda rig: rig.impacts(HZ, 2, jitter=0), ("gear-tooth", "motor")),
        (lambda rig: rig.impacts(SLOW * HZ, 3, jitter=0), ("gear-tooth", "fan")),
        (lambda rig: rig.tones(SLOW * HZ, 9), ("unbalance", "fan")),
        (lambda rig: rig.tones(7 * SLOW * HZ, 6, 1), ("blade-pass", "fan")),
    ],
)
def test_a_fault_of_a_train_is_put_on_its_shaft(damage, expected, seed):
    assert found_in(damage(geared(seed=seed)), GEARED) == [(*expected, "clear")]


def test_a_belts_harmonics_name_it():
    rig = turning(8).tones(HZ * np.pi * 120 / 1500, 2, 6, 2, 1)
    assert found_in(rig, BELTED) == [("belt", "fan", "clear")]


def test_several_faults_are_named_at_once():
    rig = geared().impacts(BPFO * SLOW * HZ, 1.5).impacts(HZ, 2, jitter=0, ringing_hz=7000)
    faults = {found[:2] for found in found_in(rig.tones(SLOW * HZ, 6), GEARED)}
    assert faults == {("outer-race", "fan"), ("gear-tooth", "motor"), ("unbalance", "fan")}


def test_a_damaged_bearing_in_zone_d_is_a_danger():
    found = analyze(turning().impacts(BPFO * HZ).tones(HZ, 12).recording(), MOTOR)
    assert (found.fault, found.severity) == ("outer-race", "danger")


@pytest.mark.parametrize("order", [3.3, 6.72, 10.4])
def test_with_no_geometry_the_sidebands_tell_the_race(order):
    assert found_in(turning().impacts(order * HZ), BARE) == [("outer-race", "shaft", "clear")]
    inner = turning().impacts((order + 2) * HZ, load_hz=HZ)
    assert found_in(inner, BARE) == [("inner-race", "shaft", "clear")]


@pytest.mark.parametrize("machine", [MOTOR, Machine()])
@pytest.mark.parametrize("order", [1, 2.9, 7.8])
def test_impacts_that_fit_no_described_part_are_unexplained(machine, order):
    rig = turning().impacts(order * HZ, 2, jitter=0.003 * (order != 1))
    assert found_in(rig, machine) == [("unexplained-impacts", "shaft", "clear")]


@pytest.mark.parametrize("per_second", [0.5, 2, 8])
def test_impacts_that_keep_coming_at_no_steady_rate_are_a_finding(per_second):
    rig = turning(10)
    rig.strikes(rig.random.uniform(0, 10, round(10 * per_second)), 5)
    assert [found[0] for found in found_in(rig, MOTOR)] == ["unexplained-impacts"]


def test_missing_teeth_are_no_all_clear_without_the_gear():
    recording = SimulatedMachine(condition="missing-teeth").record(2)
    found = analyze(recording, machine_from(bearing="6205"))
    assert [f.fault for f in found.findings] == ["unexplained-impacts"]


@pytest.mark.parametrize("peak_g", [3, 10, 100])
@pytest.mark.parametrize("at_s", [0.0, 0.449, 0.99])
def test_a_transient_is_set_aside_and_reported(peak_g, at_s):
    sound = analyze(turning(1).strikes(at_s, peak_g).recording(), MOTOR)
    (transient,) = sound.transients
    assert (sound.severity, transient.time_s) == ("normal", pytest.approx(at_s, abs=0.002))
    assert sound.worst.peak == pytest.approx(transient.peak, rel=1e-3)
    faulty = turning(1).impacts(BPFO * HZ, 0.3).strikes(at_s, peak_g)
    assert found_in(faulty, MOTOR) == [("outer-race", "shaft", "clear")]


def test_a_fault_after_a_louder_sound_spell_is_found():
    rig = turning(60).impacts(BPFO * HZ, 0.4, from_s=25)
    rig.x[: 20 * rig.rate_hz] *= 2.5
    (finding,) = analyze(rig.recording(), MOTOR).findings
    assert finding.fault == "outer-race"
    assert (finding.start_s, finding.end_s) == (pytest.approx(25, abs=12), pytest.approx(60))


def test_a_sensor_that_dies_partway_earns_no_all_clear():
    rig = turning(36)
    rig.x[20 * rig.rate_hz :] = 0
    found = analyze(rig.recording(), MOTOR)
    assert (found.severity, found.not_assessed[0].what) == ("warning", "channel a")


def test_a_damaged_tooth_is_put_on_the_gear_whose_mesh_it_disturbs():
    machine = replace(GEARED, shafts=(*GEARED.shafts, Shaft("out", driven_by="fan", gear=(19, 47))))
    for teeth in (61, 19):
        rig = geared(8).tones(19 * SLOW * HZ, 0.5).impacts(SLOW * HZ, 3, jitter=0)
        turns = SLOW * HZ * rig.time_s
        engaged = np.exp(-((teeth * ((turns + 0.5) % 1 - 0.5)) ** 2) / 2)
        rig.x += 0.4 * engaged * np.cos(2 * np.pi * teeth * turns)
        found = analyze(rig.recording(), machine)
        assert [f.component for f in found.findings] == [f"fan gear ({teeth} teeth)"]
        fm4 = {gear.shaft: gear.fm4 for gear in found.gears}
        assert fm4["fan"] > 7 > fm4["motor"]


def test_the_synchronous_average_keeps_only_what_turns_with_its_shaft():
    rig = turning().tones(23 * HZ, 0.3).tones(9.37 * HZ, 2)
    (gear,) = analyze(rig.recording(), replace(MOTOR, teeth=23)).gears
    orders = 2 * np.abs(np.fft.rfft(gear.average)) / len(gear.average)
    assert orders[23] == pytest.approx(0.3 * np.sqrt(2) * 2 * np.pi * 23 * HZ / 9806.65, rel=0.03)
    assert orders[9:11].max() < 0.002


def test_gear_wear_shows_only_against_a_reference():
    def worn():
        return geared(seed=1).tones(23 * HZ, 0.5, 0.3, 0.15)

    alone = analyze(worn().recording(), GEARED)
    assert (alone.findings, alone.not_assessed[-1].what) == ((), "gear wear")
    earlier = geared().recording()
    assert found_in(worn(), GEARED, reference=earlier) == [("gear-wear", "motor", "clear")]
    same = analyze(geared(seed=1).recording(), GEARED, reference=earlier)
    assert same.findings == ()
    assert "gear wear" not in [each.what for each in same.not_assessed]
    assert [change.db for change in same.changes] == pytest.approx([0] * 4, abs=0.5)


@pytest.mark.parametrize(("gain", "confidences"), [(0.3, []), (1.4, []), (2.5, ["clear"])])
def test_a_rise_since_the_reference_is_a_finding(gain, confidences):
    rig = geared(seed=1)
    rig.x *= gain
    found = found_in(rig, GEARED, reference=geared().recording())
    assert found == [("unexplained-vibration", "motor", each) for each in confidences]


def test_a_reference_at_another_speed_or_in_another_unit_is_not_compared():
    slower = replace(Rig().tones(0.8 * HZ, 0.1).recording(), rpm=0.8 * RPM)
    found = analyze(replace(turning().recording(), rpm=RPM), reference=slower)
    assert (found.findings, found.not_assessed[-1].what) == ((), "the change since the reference")
    with pytest.raises(InputError, match="--unit"):
        analyze(turning().recording(), MOTOR, reference=turning().recording("V"))


@pytest.mark.parametrize("machine", [machine_from(rpm=RPM, bearing="ZA-2115"), BARE])
def test_impacts_that_fall_on_a_shaft_harmonic_are_no_all_clear(machine):
    found = analyze(turning().impacts(7 * HZ, 2, jitter=0).recording(), machine)
    assert (found.severity, found.fault) == ("warning", None)


def test_the_passing_of_blades_is_no_bearings_fault():
    rig = turning().impacts(5 * HZ, 1, jitter=0)
    found = found_in(rig, machine_from(rpm=RPM, bearing="6203", blades=5))
    assert {fault for fault, *_ in found} <= {"unexplained-impacts"}


@pytest.mark.parametrize(
    ("mm_s", "confidence"), [((1.8, 1.2, 1.0), "weak"), ((4, 2.5, 2), "clear")]
)
@pytest.mark.parametrize(("order", "race"), [(BPFO, "outer-race"), (BPFI, "inner-race")])
def test_a_race_that_no_longer_rings_is_named_by_its_tones(order, race, mm_s, confidence):
    assert found_in(turning().tones(order * HZ, *mm_s), MOTOR) == [(race, "shaft", confidence)]


def test_a_lone_tone_or_a_shafts_row_at_a_races_rate_is_not_the_races():
    lone = found_in(turning().tones(BPFO * HZ, 6), MOTOR)
    row = found_in(turning().tones(3 * HZ, 4, 2.5, 2), machine_from(rpm=RPM, bearing="6203"))
    assert [fault for fault, *_ in lone] == ["unexplained-vibration"]
    assert row
    assert not {fault for fault, *_ in row} & {"outer-race", "inner-race"}


def test_a_tone_that_swells_wholly_at_the_outer_races_rate_is_a_sign():
    rig = turning()
    rig.x += np.sin(2 * np.pi * 3000 * rig.time_s) * (
        1 + np.cos(2 * np.pi * BPFO * HZ * rig.time_s)
    )
    assert [fault for fault, *_ in found_in(rig, MOTOR)] == ["outer-race"]


@pytest.mark.parametrize("passes", [1, 2])
def test_a_belt_that_strikes_one_pulley_or_both_is_named(passes):
    rig = turning(6).tones(0.473 * HZ, 0.8).impacts(passes * HZ * np.pi * 120 / 1500, 2, jitter=0)
    assert found_in(rig, BELTED) == [("belt", "fan", "clear")]


def test_a_cage_that_turns_nearly_as_fast_as_another_shaft_is_no_tooth():
    rig = geared(5).impacts(0.382 * HZ, jitter=0.005)
    assert found_in(rig, GEARED) == [("cage", "motor", "clear")]


def test_ax_beside_ay_is_not_along_the_shaft():
    rigs = {"ax": Rig().tones(HZ, 7), "ay": Rig(seed=1).tones(HZ, 5), "az": turning(seed=2)}
    assert [f.fault for f in analyze(recording_of(rigs), MOTOR).findings] == ["unbalance"]


def test_a_lesser_second_fault_is_at_least_a_weak_sign():
    races = turning().impacts(BPFO * HZ, 0.75).impacts(BPFI * HZ, 1.5, load_hz=HZ)
    assert {fault for fault, *_ in found_in(races, MOTOR)} == {"inner-race", "outer-race"}
    rotor = found_in(Rig().tones(HZ, 9, 6), MOTOR)
    assert rotor == [("unbalance", "shaft", "clear"), ("misalignment", "shaft", "weak")]


@pytest.mark.parametrize(("mm_s", "severity"), [(1, "normal"), (2.5, "warning")])
def test_with_no_speed_only_a_quiet_machine_is_cleared(mm_s, severity):
    found = analyze(Rig().tones(HZ, mm_s).recording(), Machine())
    assert (found.severity, "--rpm" in found.verdict) == (severity, severity == "warning")


def test_lines_that_pass_the_limit_only_together_are_a_sign():
    rig = turning().tones(1.37 * HZ, 2.5).tones(2.21 * HZ, 2.5).tones(0.71 * HZ, 2.5)
    assert found_in(rig, MOTOR) == [("unexplained-vibration", "shaft", "weak")]


@pytest.mark.parametrize("blades_mm_s", [0, 2])
def test_a_tooth_that_does_not_ring_is_named_by_the_synchronous_average(blades_mm_s):
    rig = geared(6).tones(7 * SLOW * HZ, blades_mm_s, blades_mm_s / 3)
    turns = SLOW * HZ * rig.time_s
    rig.x += 0.1 * np.exp(-((61 * (turns % 1 - 0.5)) ** 2) / 2) * np.cos(2 * np.pi * 61 * turns)
    assert found_in(rig, GEARED) == [("gear-tooth", "fan", "clear")]


@pytest.mark.parametrize("peak_g", [0.3, 0.45, 0.6, 1, 2, 5])
@pytest.mark.parametrize(("order", "shaft"), [(1, "motor"), (SLOW, "fan")])
def test_a_damaged_tooth_casts_no_doubt_on_a_bearing(order, shaft, peak_g):
    rig = geared(5).impacts(order * HZ, peak_g, jitter=0)
    assert {found[:2] for found in found_in(rig, GEARED)} <= {("gear-tooth", shaft)}


def test_a_wheels_row_leaves_out_the_harmonics_that_its_pinion_has_too():
    machine = Machine(rpm=RPM, shafts=(Shaft("in"), Shaft("out", driven_by="in", gear=(32, 80))))
    families = analyze(turning().recording(), machine).families
    (wheel,) = (each for each in families if each.fault == "gear-tooth" and each.order < 1)
    assert wheel.harmonics == (1, 2, 3, 4, 6, 7, 8, 9)  # its fifth is the pinion's second


@pytest.mark.parametrize(
    ("outer_g", "faults"),
    [(0, {"ball"}), (0.75, {"ball", "outer-race"}), (1, {"ball", "outer-race"})],
)
def test_an_outer_race_is_told_from_the_cage_harmonics_of_a_damaged_ball(outer_g, faults):
    rig = turning(5).impacts(BPFO * HZ, outer_g).impacts(4.714 * HZ, 1.5, load_hz=0.398 * HZ)
    assert {fault for fault, *_ in found_in(rig, MOTOR)} == faults


@pytest.mark.parametrize(("order", "named"), [(0.41, True), (0.345, False)])
def test_an_estimated_cage_is_sought_only_where_a_cage_can_be(order, named):
    machine = machine_from(rpm=RPM, bearing="6208")
    found = analyze(turning().impacts(order * HZ, 2, jitter=0.003).recording(), machine)
    assert (found.fault == "cage", found.severity != "normal") == (named, True)


@pytest.mark.parametrize(
    ("rpm", "told", "order", "mm_s", "severity"),
    [
        (740, 740, 0.5, 14, "alarm"),
        (900, 900, 0.43, 25, "danger"),
        (985, 985, 0.43, 5, "warning"),
        (200, None, 1, 12, "alarm"),
    ],
)
def test_a_line_below_the_band_is_as_bad_as_its_velocity(rpm, told, order, mm_s, severity):
    hz = order * rpm / 60
    rig = Rig(8, 0.02).tones(rpm / 60, 0.8, 0.2).tones(hz, mm_s)
    found = analyze(rig.recording(), Machine(rpm=told))
    assert [(f.fault, f.severity) for f in found.findings] == [("unexplained-vibration", severity)]
    assert "below 10 Hz" in found.findings[0].reason
    assert found.peaks[0].hz == pytest.approx(hz, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("machine", [MOTOR, Machine()])
@pytest.mark.parametrize("seconds", [1, 8])
def test_drift_and_settling_are_no_line_below_the_band(seconds, machine, seed):
    rig = turning(seconds, seed)
    rig.x += 3e-4 * rig.random.standard_normal(len(rig.x)).cumsum() + np.exp(-rig.time_s / 0.7)
    assert analyze(rig.recording(), machine).findings == ()


@pytest.mark.parametrize("machine", [MOTOR, BARE])
@pytest.mark.parametrize("order", [BPFO, 4.714, BPFI])
@pytest.mark.parametrize(
    ("slots", "sidebands", "peak_g"), [((44, 88, 132), 2, 0.2), ((88,), 2, 0.2), ((58, 116), 4, 1)]
)
def test_steady_tones_that_beat_are_no_clear_fault(slots, sidebands, peak_g, order, machine):
    rig = Rig(noise_g=0.01).tones(HZ, 0.6, 0.2)
    for slot in slots:
        for k in range(-sidebands, sidebands + 1):
            turns = (slot + k * order) * HZ * rig.time_s
            rig.x += peak_g / (1 + abs(k)) * np.sin(2 * np.pi * turns + k)
    assert analyze(rig.recording(), machine).fault is None


@pytest.mark.parametrize("line_hz", [100, 120])
@pytest.mark.parametrize(("order", "race"), [(BPFO, "outer-race"), (BPFI, "inner-race")])
def test_impacts_at_twice_the_mains_frequency_name_their_own_race(order, race, line_hz):
    hz = line_hz / order
    rig = Rig(8).tones(hz, 0.8, 0.2).impacts(line_hz, 3, hz * (order == BPFI), jitter=0.005)
    assert found_in(rig, machine_from(rpm=60 * hz, bearing="6205")) == [(race, "shaft", "clear")]


@pytest.mark.parametrize(("line_hz", "confidence"), [(100, "weak"), (110, "clear")])
def test_noise_that_swells_with_the_mains_is_one_weak_sign(line_hz, confidence):
    rig = Rig()
    rig.x *= 1 + 0.8 * np.cos(2 * np.pi * line_hz * rig.time_s)
    hz = line_hz / BPFI
    found = found_in(rig.tones(hz, 0.8, 0.2), machine_from(rpm=60 * hz, bearing="6205"))
    assert found == [("inner-race", "shaft", confidence)]


@pytest.mark.parametrize("seconds", [4, 8])
def test_an_inner_races_load_zone_is_no_odd_tooth(seconds):
    rig = geared(seconds, 1).impacts(BPFI * SLOW * HZ, 8, SLOW * HZ, jitter=0.005)
    found = analyze(rig.recording(), GEARED)
    assert max(gear.fm4 for gear in found.gears) > 6
    assert [finding.fault for finding in found.findings] == ["inner-race"]


def test_an_odd_tooth_is_found_beside_a_damaged_bearing():
    rig = geared(8).impacts(BPFO * SLOW * HZ, 3)
    turns = HZ * rig.time_s
    rig.x += 0.3 * np.exp(-(((turns % 1 - 0.5) * 23) ** 2)) * np.sin(2 * np.pi * 23 * turns)
    found = {each[:2] for each in found_in(rig, GEARED)}
    assert found == {("outer-race", "fan"), ("gear-tooth", "motor")}
