"""Real damage keeps its alarm beside what a plant adds: a fan, a neighbour, a rough nameplate."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwatch import analyze, machine_from, read
from support.signals import Rig

IMS_BEARING = "n=16,d=8.4,D=71.5,angle=15.17"
FAN = """rpm = {rpm}
[[shaft]]
name = "motor"
bearings = ["6205"]
[[shaft]]
name = "fan"
driven_by = "motor"
pulleys = {pulleys}
belt_length = {length}
bearings = ["{bearing}"]
"""


def ims(recordings, number):
    return read(
        sorted((recordings / "ims").glob("2004*"))[number], rate=20_480, unit="g", channel=1
    )


@pytest.mark.parametrize(
    ("name", "rpm", "pulleys", "length", "bearing"),
    [
        (236, 1748, [100, 250], 1400, "6306"),
        (131, 1773, [100, 250], 2000, "6206"),
        (133, 1725, [125, 180], 2000, "UC208"),
    ],
)
def test_a_described_fan_takes_nothing_from_a_motors_race(
    recordings, tmp_path, name, rpm, pulleys, length, bearing
):
    path = tmp_path / "fan.toml"
    path.write_text(FAN.format(rpm=rpm, pulleys=pulleys, length=length, bearing=bearing))
    whole = read(recordings / "cwru" / f"{name}.mat", rate=12_000, unit="g", channel="DE")
    found = analyze(
        replace(whole, samples=whole.samples[:, :36_000]), machine_from(machine_file=path)
    )
    named = [f for f in found.findings if f.severity == "alarm"]
    assert [f.likeliest for f in named] == [("outer-race", "motor bearing 6205")]


@pytest.mark.parametrize(("rpm", "mm_s"), [(1480, 1.0), (1770, 0.3), (2960, 0.3)])
@pytest.mark.parametrize("number", [602, 614, 800])
def test_a_neighbours_lines_do_not_end_an_alarm_at_the_stated_speed(recordings, number, rpm, mm_s):
    own = ims(recordings, number)
    tones = Rig(1, 0, number, 20_480).tones(rpm / 60, *(mm_s / k for k in range(1, 6))).x
    mixed = replace(own, samples=np.float32(own.samples + tones))
    assert analyze(mixed, machine_from(rpm=2000, bearing=IMS_BEARING)).severity == "alarm"


@pytest.mark.parametrize("rpm", [2020, 2025])
def test_a_race_on_a_harmonic_of_a_rough_nameplate_is_still_clear(recordings, rpm):
    found = analyze(ims(recordings, 730), machine_from(rpm=rpm, bearing=IMS_BEARING))
    assert (found.severity, found.fault) == ("alarm", "outer-race")
