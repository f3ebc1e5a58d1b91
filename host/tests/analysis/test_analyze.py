"""`analyze`, as a function and as a command."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from rotorwatch import InputError, analyze, machine_from
from rotorwatch.recordings import write_recording
from rotorwatch.simulation import BEARING_FAULTS
from support.analyses import (
    HZ,
    MOTOR,
    NODE_RATE_HZ,
    PUMP,
    RATE_HZ,
    notes,
    recording_of,
    simulated,
    tones,
)
from support.signals import Rig


@pytest.mark.parametrize("fault", BEARING_FAULTS)
@pytest.mark.parametrize("rpm", [1480, 1770, 2950])
def test_a_fault_is_named_from_a_capture_of_one_axis(fault, rpm):
    capture = simulated(fault, 1, rpm, rate_hz=NODE_RATE_HZ)
    assert analyze(capture, replace(MOTOR, rpm=0.98 * rpm)).fault == fault


@pytest.mark.parametrize("fault", ["outer-race", "inner-race", "ball"])
@pytest.mark.parametrize("rpm", [1480, 1770, 2950])
def test_a_fault_is_named_from_a_short_capture_of_three_axes(fault, rpm):
    capture = simulated(fault, 0.3, rpm, 3, NODE_RATE_HZ)
    assert analyze(capture, replace(MOTOR, rpm=rpm)).fault == fault


@pytest.mark.parametrize(
    ("condition", "faults"),
    [
        ("healthy", []),
        ("unbalance", ["unbalance"]),
        ("broken-tooth", ["gear-tooth"]),
        ("missing-teeth", ["gear-tooth"]),
        ("worn-teeth", []),
    ],
)
def test_a_sound_bearing_shows_no_sign(condition, faults):
    found = analyze(simulated(condition, channels=3), MOTOR)
    assert [finding.fault for finding in found.findings] == faults
    assert {each.grade for channel in found.channels for each in channel.evidence} == {"none"}


def test_exactly_periodic_impacts_are_named():
    age_s = np.arange(4 * RATE_HZ) / RATE_HZ % (60 / 1750 / 3.5848)
    x = np.exp(-800 * age_s) * np.sin(2 * np.pi * 3000 * age_s) + tones(4, noise=0.2)
    assert analyze(recording_of(x), MOTOR).fault == "outer-race"


def test_the_worst_channels_are_named():
    unbalanced, faulty = (simulated(c).samples[0] for c in ("unbalance", "inner-race"))
    found = analyze(recording_of(np.ones(len(faulty)), unbalanced, faulty), MOTOR)
    assert (found.fault, found.worst.name, found.fastest.name) == ("inner-race", "c", "b")
    assert "Channel a is exactly constant" in notes(found)


def test_the_nameplate_speed_is_refined_past_the_mains():
    x = tones(4, hz49_3=0.02, hz98_6=0.01, hz50=0.05, hz100=0.05)
    found = analyze(recording_of(x), machine_from(rpm=2900))
    assert found.machine.rpm == pytest.approx(49.3 * 60, abs=1.5)


def test_without_a_shaft_line_the_given_speed_stands():
    found = analyze(recording_of(tones(noise=0.1)), MOTOR)
    assert (found.machine.rpm, found.speed_refined) == (1750, False)
    assert all(line.amplitude is None for line in found.worst.lines)


def test_shaft_and_mesh_lines_have_their_amplitudes():
    x = tones(hz29_4=0.1, hz58_8=0.03, hz676_2=0.2, hz646_8=0.02, hz735=0.01)
    lines = {line.name: line for line in analyze(recording_of(x), MOTOR).worst.lines}
    amplitudes = [lines[name].amplitude for name in ("1x", "2x", "1x mesh")]
    assert amplitudes == pytest.approx([0.1, 0.03, 0.2], rel=0.01)
    sidebands = {side.name: side.amplitude for side in lines["1x mesh"].sidebands if side.amplitude}
    assert sidebands == pytest.approx({"-1": 0.02, "+2": 0.01}, rel=0.02)


@pytest.mark.parametrize(
    ("unit", "peak"), [("g", 0.6407), ("m/s2", 6.283), ("mm/s", 5.0), ("in/s", 5 / 25.4)]
)
def test_velocity_comes_from_any_acceleration_or_velocity(unit, peak):
    found = analyze(recording_of(1 + tones(noise=0, hz200=peak), unit=unit), MOTOR)
    assert found.velocity_rms_mm_s == pytest.approx(5 / np.sqrt(2), rel=0.02)
    assert found.zone == "C"


@pytest.mark.parametrize("unit", [None, "V"])
def test_another_unit_has_no_velocity_but_a_fault(unit):
    found = analyze(recording_of(simulated("ball").samples[0], unit=unit), MOTOR)
    assert (found.velocity_rms_mm_s, found.zone, found.fault) == (None, None, "ball")
    assert "no velocity" in notes(found)


@pytest.mark.parametrize("seconds", [2, 3, 10])
def test_a_few_turns_of_a_slow_shaft_are_too_short_to_judge(seconds):
    rig = Rig(seconds, 0.001, rate_hz=2560).tones(0.5, 10)
    found = analyze(rig.recording(), machine_from(rpm=30, iso_class="large-flexible"))
    assert (found.severity, "new machine" in found.level) == ("warning", False)
    assert all(words in found.verdict for words in ("too short", "at least 12 s"))
    assert "below the velocity's band" in notes(found)
    assert "at rest" not in notes(found)
    assert "shaft bearing: any damage" in [each.what for each in found.not_assessed]


@pytest.mark.parametrize(
    ("rpm", "seconds", "advice"),
    [("20-40", 3, "18 s"), (1500, 0.2, "0.24 s"), (None, 0.1, "0.24 s"), (1, 3, "2913 samples")],
)
def test_too_short_a_recording_is_a_warning_however_the_speed_is_given(rpm, seconds, advice):
    found = analyze(Rig(seconds).recording(), machine_from(rpm=rpm))
    assert (found.severity, found.findings) == ("warning", ())
    assert advice in found.verdict


@pytest.mark.parametrize(("rate_hz", "severity"), [(100, "warning"), (200, "normal")])
def test_a_shaft_that_turns_too_fast_for_the_sample_rate_gets_no_all_clear(rate_hz, severity):
    found = analyze(Rig(10, 0.02, rate_hz=rate_hz).recording(), machine_from(rpm=3550))
    assert (found.severity, "own line" in found.verdict) == (severity, rate_hz == 100)


def test_a_scrap_after_a_gap_does_not_make_a_whole_recording_too_short():
    rig = Rig(1.3).tones(10, 0.5)
    rig.x[rig.rate_hz :] *= 1.5
    found = analyze(replace(rig.recording(), gaps=(rig.rate_hz,)), machine_from(rpm=600))
    assert (found.severity, found.shown_s) == ("normal", (0, 1))


@pytest.mark.parametrize("unit", [None, "V"])
def test_with_no_velocity_there_is_no_all_clear(unit):
    found = analyze(Rig().tones(25, 30).recording(unit), machine_from(rpm=1500))
    assert (found.severity, "--unit" in found.verdict) == ("warning", True)


@pytest.mark.parametrize(("rpm", "seconds"), [(30, 13), (30, 60), (75, 10), (110, 10)])
def test_the_velocity_holds_the_harmonics_of_a_shaft_below_its_band(rpm, seconds):
    rig = Rig(seconds, 0.0005, rate_hz=2560).tones(rpm / 60, 8, 6)
    found = analyze(rig.recording(), machine_from(rpm=rpm))
    assert (found.velocity_rms_mm_s, found.zone) == (pytest.approx(10, rel=0.05), "C")


@pytest.mark.parametrize("seed", range(5))
def test_a_sensors_drift_is_no_velocity_of_a_slow_shaft(seed):
    rig = Rig(20, 0.02, seed, rate_hz=2560)
    rig.x += 1e-4 * rig.random.standard_normal(len(rig.x)).cumsum()
    assert analyze(rig.recording(), machine_from(rpm=30)).zone == "A"


@pytest.mark.parametrize(("mm_s", "state"), [(10, "running"), (0, "stopped")])
def test_enough_turns_of_a_slow_shaft_tell_whether_it_runs(mm_s, state):
    rig = Rig(13, 0.001, rate_hz=2560).tones(0.5, mm_s)
    assert analyze(rig.recording(), machine_from(rpm=30)).worst.state == state


@pytest.mark.parametrize(
    ("mesh_db", "rest_db", "fault", "severity"),
    [
        (4.5, 0, "gear-wear", "warning"),
        (12, 0, "gear-wear", "alarm"),
        (20, 18, "gear-wear", "alarm"),
        (40, 0, "gear-wear", "alarm"),
        (12, 12, "unexplained-vibration", "alarm"),
        (7, 12, "unexplained-vibration", "alarm"),
    ],
)
@pytest.mark.parametrize("mesh_mm_s", [0.02, 0.1])
def test_more_noise_makes_a_risen_mesh_no_milder(mesh_db, rest_db, fault, severity, mesh_mm_s):
    def geared(mesh_db, rest_db, seed):
        rig = Rig(noise_g=0.005, seed=seed).tones(HZ, 0.1)
        rig.x *= 10 ** (rest_db / 20)
        return rig.tones(23 * HZ, mesh_mm_s * 10 ** (mesh_db / 20) / 2).recording()

    machine = machine_from(rpm=60 * HZ, teeth=23)
    found = analyze(geared(mesh_db, rest_db, 1), machine, reference=geared(0, 0, 0))
    assert (found.findings[0].fault, found.severity) == (fault, severity)


@pytest.mark.parametrize(("unit", "per_g"), [("g", 1), ("m/s2", 9.80665)])
@pytest.mark.parametrize(
    ("rms_g", "severity"), [(0.85, "normal"), (1.15, "warning"), (5, "warning")]
)
def test_hiss_beyond_1_g_is_a_finding_and_a_gears_whine_is_not(rms_g, severity, unit, per_g):
    band = signal.butter(8, (3000, 8000), "bandpass", fs=25_600, output="sos")
    hiss = signal.sosfilt(band, Rig(seed=1).x)
    rig = Rig().tones(HZ, 1).tones(175 * HZ, 2)  # the whine is 5.5 g
    rig.x = per_g * (rig.x + rms_g * hiss / hiss.std())
    found = analyze(rig.recording(unit), machine_from(rpm=60 * HZ, bearing="6205", teeth=35))
    assert found.severity == severity
    assert all("noise above 1000 Hz" in finding.reason for finding in found.findings)


def test_hiss_above_10_khz_is_a_finding():
    band = signal.butter(8, (10_500, 12_500), "bandpass", fs=25_600, output="sos")
    hiss, rig = signal.sosfilt(band, Rig(seed=1).x), Rig().tones(HZ, 1)
    rig.x += 3 * hiss / hiss.std()
    assert [f.fault for f in analyze(rig.recording(), PUMP).findings] == ["unexplained-vibration"]


@pytest.mark.parametrize(
    ("order", "peak_g", "parts", "stray"),
    [
        (127.3, 12, {}, True),
        (127.3, 12, {"teeth": 23}, True),
        (127.3, 1, {}, False),
        (69, 3, {}, True),
        (69, 3, {"teeth": 23}, False),
        (70, 3, {"teeth": 23}, False),
        (58, 3, {"blades": 29}, False),
    ],
)
def test_a_strong_high_tone_is_a_finding_unless_a_part_gives_it(order, peak_g, parts, stray):
    rig = Rig().tones(HZ, 1)
    rig.x += peak_g * np.sin(2 * np.pi * order * HZ * rig.time_s)
    found = analyze(rig.recording(), machine_from(rpm=60 * HZ, bearing="6205", **parts))
    expected = [("unexplained-vibration", pytest.approx(order * HZ, abs=0.5))] * stray
    assert [(f.fault, f.line_hz) for f in found.findings] == expected


def test_too_little_bandwidth_is_noted():
    assert "too low for envelopes" in notes(analyze(simulated(rate_hz=1000), MOTOR))
    low_pass = signal.butter(8, 800, fs=RATE_HZ, output="sos")
    muffled = recording_of(signal.sosfilt(low_pass, tones(noise=1)))
    assert "too low for envelopes" in notes(analyze(muffled, MOTOR))
    assert "too low" not in notes(analyze(simulated(), MOTOR))


def test_too_few_turns_are_not_called_sound():
    found = analyze(simulated("outer-race", 0.1), MOTOR)
    assert found.severity != "normal"
    assert {each.grade for each in found.worst.evidence} == {"untested"}
    assert "at least 6 turns" in notes(found)
    assert "to rule out a cage fault" in notes(analyze(simulated(seconds=0.35), MOTOR))


@pytest.mark.parametrize(
    ("recording", "message"),
    [
        (recording_of(np.arange(13)), "too short"),
        (recording_of(np.arange(200), gaps=(100,)), "100 samples in a row"),
        (recording_of(np.arange(200), rate_hz=None), "--rate"),
        (recording_of(np.arange(200), rate_hz=0.1), "a trend"),
        (recording_of(np.r_[tones(), np.nan]), "NaN"),
    ],
)
def test_what_cannot_be_analysed_is_refused(recording, message):
    with pytest.raises(InputError, match=message):
        analyze(recording, MOTOR)


@given(
    rate_hz=st.floats(1, 1e6),
    rpm=st.floats(1, 1e5),
    length=st.integers(128, 6000),
    shape=st.sampled_from(["noise", "click", "step", "square", "ramp"]),
    gain=st.sampled_from([1e-9, 1, 1e6]),
)
def test_any_signal_rate_and_speed_give_strict_json(rate_hz, rpm, length, shape, gain):
    n = np.arange(length)
    shapes = {"click": n == 3, "step": n > 70, "square": n % 20 < 10, "ramp": n}
    x = gain * shapes.get(shape, tones(noise=1)[:length])
    found = analyze(recording_of(x, rate_hz=rate_hz), replace(MOTOR, rpm=rpm))
    json.dumps(found.json(), allow_nan=False)
    assert found.worst.rms == pytest.approx(x.std(), rel=1e-4)


@pytest.fixture(scope="module")
def faulty_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("analyze") / "pump.csv"
    sideband = tones(1, hz708=0.02)
    write_recording(path, recording_of(*simulated("outer-race", 1, channels=2).samples + sideband))
    return path


def test_the_command_puts_the_verdict_first(cli, faulty_file):
    options = (faulty_file, "--rpm", 1750, "--bearing", 6205, "--teeth", 23, "--zones", "2,3,4")
    text = cli("analyze", *options).out
    assert text.startswith("Bearing fault: outer-race")
    assert all(words in text for words in ("zone A", "refined from 1750", "1x mesh", "+1x:"))
    figures = cli("analyze", *options, "--json").json()
    assert (figures["fault"], figures["rpm"]) == ("outer-race", pytest.approx(1770, abs=3))
    assert f"{figures['velocity_rms_mm_s']:.2f} mm/s" in text


def test_the_command_asks_for_what_it_lacks(cli, faulty_file):
    figures = cli("analyze", faulty_file, "--json").json()
    assert figures["fault"] is None
    assert "pass --rpm, and --bearing or --orders" in figures["notes"][-1]


def test_a_search_shows_no_rate_at_which_it_was_due(cli, faulty_file):
    options = (faulty_file, "--rpm", 1750)
    assert re.search(r"outer-race +clear +- +105\.\d", cli("analyze", *options).out)
    assert cli("analyze", *options, "--json").json()["channels"][0]["evidence"][0]["due_hz"] == 0
