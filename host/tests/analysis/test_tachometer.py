"""The speed from a tachometer, however it is wired, and through starts and stops."""

import numpy as np
import pytest
from scipy.io import savemat

from rotorwatch import analyze
from rotorwatch.errors import InputError
from rotorwatch.physics import Machine, machine_from
from rotorwatch.recordings import Channel, ReadOptions, Recording
from support.speeds import (
    RAMP,
    RATE,
    STEADY,
    TIME,
    WIDE,
    height,
    impacts,
    marks,
    noise,
    recording_of,
    shaft,
    speed_of,
)


def _bouncing(turns):
    share = turns % 1
    return (share < 0.5) ^ (np.abs(share % 0.5 - 0.015) < 0.005)


TACHOMETERS = {
    "pulses": (marks(RAMP), 1),
    "upside down, with an offset": (-12 - marks(RAMP), 1),
    "noisy pulses": (marks(RAMP) + 0.5 * noise(1), 1),
    "a sine": (np.sin(2 * np.pi * RAMP), 1),
    "a noisy sine": (100 + np.sin(2 * np.pi * RAMP) + 0.4 * noise(1), 1),
    "a sine that grows with the speed": (np.sin(2 * np.pi * RAMP) * (20 + 2 * TIME), 1),
    "bounce": (_bouncing(RAMP), 1),
    "missing pulses": (marks(RAMP) * ~np.isin(RAMP // 1, (1, 30, 31, 77, 120)), 1),
    "extra pulses": (marks(RAMP) + marks(RAMP, (0.4,)) * (RAMP // 1 % 23 == 1), 1),
    "a spike": (marks(RAMP) + 80 * (TIME == 2), 1),
    "uneven marks": (marks(RAMP, (0, 0.21, 0.62)), 3),
    "uneven marks, some missing": (
        marks(RAMP, (0, 0.4)) - marks(RAMP, (0.4,)) * (RAMP // 1 % 19 == 5),
        2,
    ),
    "a wheel that lacks a tooth": (np.sin(2 * np.pi * 36 * RAMP) * (RAMP % 1 > 1 / 36), 36),
}


@pytest.mark.parametrize("kind", TACHOMETERS)
def test_a_tachometer_gives_the_angle_however_it_is_wired(kind):
    signal = shaft(RAMP)
    speed = speed_of(signal, Machine(), *TACHOMETERS[kind])
    assert (speed.source, speed.doubt) == ("tachometer", None)
    assert speed.rpm == pytest.approx(1560, rel=5e-4)
    np.testing.assert_allclose(speed.rpm_over_time, 60 * (20 + 2 * speed.time_s), rtol=0.02)
    assert height(speed.by_angle(np.float32(signal), RATE), 12 * speed.shaft_hz) > 0.28


@pytest.mark.parametrize("tach", [None, marks(STEADY), marks(STEADY) + 0.3 * noise(2)])
@pytest.mark.parametrize("machine", [Machine(1480), WIDE])
def test_a_steady_speed_stays_steady(tach, machine):
    rows = np.float32(shaft(STEADY))
    speed = speed_of(rows, machine, tach)
    assert speed.rpm == pytest.approx(24.37 * 60, rel=1e-4)
    assert speed.by_angle(rows, RATE) is rows


@pytest.mark.parametrize("tach", [0 * TIME, noise(3), marks(STEADY) * (TIME < 3)])
def test_a_dead_tachometer_is_said_so_and_the_lines_take_over(tach):
    speed = speed_of(shaft(STEADY), Machine(1480), tach)
    assert speed.source == "spectrum"
    assert "tachometer gives" in speed.doubt
    assert speed_of(shaft(STEADY), Machine(), tach).rpm is None


COURSES_HZ = {
    "a ramp from a crawl": 1.5 + 4.5 * TIME,
    "a start": np.clip(10 * (TIME - 1.2), 0, 25),
    "a late start": np.clip(25 * (TIME - 3.5), 0, 25),
    "a stop": np.clip(12 * (4 - TIME), 0, 25),
    "a coast": 25 * np.exp(-(TIME - 2).clip(0) / 0.5),
    "a stop and a start": np.clip(20 * (abs(TIME - 3) - 0.6), 0, 25),
    "a start and a stop": np.clip(20 * (2 - abs(TIME - 3)), 0, 25),
    "a dip to a crawl": np.clip(1 + 16 * abs(TIME - 3), 0, 25),
}


def turns_of(hz):
    return 0.37 + np.cumsum(hz) / RATE


@pytest.mark.parametrize("ppr", [1, 4, 20])
@pytest.mark.parametrize("course", COURSES_HZ)
def test_a_tachometer_is_followed_through_starts_and_stops(course, ppr):
    hz = COURSES_HZ[course]
    tach = marks(ppr * turns_of(hz), width=0.3) + 0.05 * noise(1)
    speed = speed_of(hz * noise(), Machine(), tach, ppr)
    assert (speed.source, speed.doubt) == ("tachometer", None)
    found_hz = np.interp(TIME, speed.time_s, speed.rpm_over_time / 60)
    np.testing.assert_allclose(found_hz[hz > 8], hz[hz > 8], rtol=0.02)
    assert found_hz[hz == 0].max(initial=0) < 0.3
    assert speed.shaft_hz == pytest.approx(hz.mean(), rel=0.02)


@pytest.mark.parametrize("g", [0, 1])
@pytest.mark.parametrize("course", COURSES_HZ)
def test_an_outer_race_is_named_through_starts_and_stops_and_a_sound_one_is_not(course, g):
    hz = COURSES_HZ[course]
    signal = 0.003 * noise(1) + hz / 25 * (0.05 * noise() + impacts(turns_of(hz), 3.585, g))
    recording = recording_of(x=signal, key=marks(turns_of(hz), width=0.2))
    found = analyze(recording, machine_from(bearing="6205"), tach="key")
    assert [each.fault for each in found.findings] == ["outer-race"] * g


@pytest.mark.parametrize(
    ("course", "from_s", "to_s"),
    [
        ("a ramp from a crawl", 3, 4.2),
        ("a ramp from a crawl", 0, 3),
        ("a start", 4.8, 6),
        ("a stop", 0.5, 1.7),
        ("a stop", 2.5, 6),
        ("a stop and a start", 3, 6),
    ],
)
def test_pulses_that_drop_out_while_the_shaft_turns_are_not_taken_for_a_rest(course, from_s, to_s):
    hz = COURSES_HZ[course]
    tach = marks(turns_of(hz), width=0.2) * ((from_s > TIME) | (to_s < TIME))
    speed = speed_of(hz * noise(), Machine(), tach)
    assert speed.rpm is None
    assert "tachometer gives no" in speed.doubt


def test_pulses_that_falter_and_end_are_not_taken_for_a_stop():
    tach = marks(STEADY) * ((STEADY < 70) | np.isin(STEADY // 1, (71, 74, 78, 83)))
    assert "no regular pulses" in speed_of(noise(), Machine(), tach).doubt


def test_a_wrong_count_of_pulses_is_said_so():
    twice = marks(STEADY, (0, 0.5))
    speed = speed_of(shaft(STEADY), Machine(1480), twice)
    assert speed.rpm == pytest.approx(1462.2, rel=1e-3)
    assert "--ppr" in speed.doubt
    for tach, ppr in ((twice, 1), (marks(STEADY), 2)):
        assert "1462 rpm better: check --ppr" in speed_of(shaft(STEADY), Machine(), tach, ppr).doubt


def test_a_slow_shaft_is_judged_as_slow_with_nothing_but_a_tachometer():
    turns = np.arange(60_000) / 1000
    rows = np.float32([np.sin(2 * np.pi * turns), marks(turns)])
    found = analyze(Recording(rows, 1000, (Channel("x", "g"), Channel("key"))), tach="key")
    assert (len(found.speeds), found.velocity_band_hz[0], found.nominal_rpm) == (1, 2, None)
    assert found.speed.rpm == pytest.approx(60, rel=1e-4)


@pytest.mark.parametrize("heading", ["tach", "key (V)"])
@pytest.mark.parametrize("more", [(), ("--channel", "x"), ("--channel", "x", "--channel", "2")])
def test_the_tachometers_channel_is_never_taken_for_vibration(cli, tmp_path, heading, more):
    path, columns = tmp_path / "run.csv", np.c_[shaft(RAMP), marks(RAMP)][: 2 * RATE]
    np.savetxt(path, columns, "%.4f", ",", header=f"x,{heading}", comments="")
    options = ("--rate", RATE, "--unit", "g", "--scale", 0.1, "--tach", heading.split()[0], *more)
    found = cli("analyze", path, *options, "--json").json()
    assert [channel["name"] for channel in found["channels"]] == ["x"]
    assert (found["rpm"], found["speed_source"]) == (pytest.approx(1320, rel=1e-3), "tachometer")


def test_a_list_of_pulse_times_is_read_from_a_file_and_cut_with_the_parts(cli, tmp_path):
    time_s = np.arange(30 * 2000) / 2000
    pulses = (
        np.sqrt(200**2 + 10 * np.arange(1300)) - 200
    )  # two a turn, at 20 + t / 10 turns a second
    vibration = np.sin(2 * np.pi * (20 * time_s + time_s**2 / 20))
    savemat(tmp_path / "day.mat", {"tach": pulses, "vibration": vibration})
    found = analyze(tmp_path / "day.mat", reading=ReadOptions(2000), tach="tach", ppr=2)
    assert [speed.rpm for speed in found.speeds] == pytest.approx([1230, 1290, 1350], rel=1e-4)


def test_a_reference_may_have_the_tachometer_or_not():
    now = recording_of(x=shaft(STEADY), key=marks(STEADY))
    for before in (now, recording_of(x=shaft(STEADY))):
        found = analyze(now, Machine(1480), reference=before, tach="key")
        assert [channel.name for channel in found.reference.channels] == ["x"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"tach": "key"}, "no channel 'key'; pass --tach"),
        ({"tach": "x"}, "leaves no channel of vibration"),
        ({"ppr": 2}, "name its channel with --tach"),
        ({"tach": [0.1, 0.2], "ppr": 0}, "--ppr must be a whole number"),
        ({"tach": [0.3, 0.1, 0.2]}, "ascending seconds"),
    ],
)
def test_a_tachometer_that_cannot_be_one_is_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        analyze(recording_of(x=noise()), **options)


def test_a_sweep_is_followed_from_5_to_60_turns_a_second(recordings):
    found = analyze(recordings / "sweep/plate.txt", reading=ReadOptions(1280), tach="2")
    assert {(speed.source, speed.doubt) for speed in found.speeds} == {("tachometer", None)}
    assert found.speeds[0].rpm_over_time[0] / 60 == pytest.approx(5.5, abs=0.6)
    assert found.speeds[-1].rpm_over_time[-1] / 60 == pytest.approx(60, abs=1)


@pytest.mark.parametrize(("hz", "ppr"), [(50, 1), (60, 1), (100, 4)])
def test_hum_on_a_tachometers_cable_is_no_speed(hz, ppr):
    hum = np.sin(2 * np.pi * hz * TIME)
    alone = speed_of(shaft(STEADY) + hum, Machine(), hum, ppr)
    assert alone.rpm is None
    assert "hum" in alone.doubt
    ranged = speed_of(shaft(STEADY), Machine(rpm_range=(1300, 3700)), hum, ppr)
    assert (ranged.source, ranged.rpm) == ("spectrum", pytest.approx(60 * 24.37, rel=1e-3))


def test_a_shaft_that_turns_with_the_mains_keeps_its_tachometer():
    assert speed_of(shaft(50 * TIME), Machine(), marks(50 * TIME)).source == "tachometer"
    assert speed_of(noise(), Machine(rpm=3000), marks(50 * TIME)).source == "tachometer"
