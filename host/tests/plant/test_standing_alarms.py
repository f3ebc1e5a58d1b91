"""A folder's alarm stands until a repair, and a baseline hides no rise that it learns."""

import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from scipy import signal

from rotorwatch import ReadOptions, SimulatedMachine, machine_from, survey, write_recording
from rotorwatch.physics import Machine, Shaft
from rotorwatch.plant import FolderPoint, FolderSettings, Point
from rotorwatch.simulation import wander
from rotorwatch.views.survey import survey_report
from support.routes import MACHINE, drop, route, settled

PUMP = machine_from(rpm=1800, bearing="6205")
GEARBOX = Machine(
    1480,
    shafts=(
        Shaft("motor", bearings=PUMP.shafts[0].bearings),
        Shaft(
            "out",
            driven_by="motor",
            gear=(23, 61),
            bearings=machine_from(rpm=1480, bearing="6206").shafts[0].bearings,
        ),
    ),
)


def drive(low, high):
    return replace(GEARBOX, rpm=None, rpm_range=(low, high))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "route").mkdir()
    return tmp_path / "route"


def judged(folder, machine=PUMP, state="state", limits=None, **settings):
    point = Point("DE", machine, FolderSettings(folder, "route", **settings), limits or {})
    return FolderPoint(point, folder.parent / state).poll().result


def geared(folder, month, rpm=1480, condition="healthy", severity=1, **options):
    """A recording of the gearbox that does not state its speed."""
    machine = SimulatedMachine(
        25600, 1, rpm, condition, severity, seed=month, machine=GEARBOX, **options
    )
    path = folder / f"2024-{month + 1:02}-01.csv"
    write_recording(path, replace(machine.record(2), rpm=None, started=None))
    return settled(path)


@pytest.mark.parametrize("damaged", [0, 3])
def test_an_alarm_of_analyze_alone_stands_however_the_files_arrive(folder, damaged):
    for month in range(5):
        geared(
            folder,
            month,
            1480,
            "gear-tooth" if month == damaged else "healthy",
            0.4,
            component="out",
        )
        result = judged(folder, GEARBOX)
        assert result.severity == ("alarm" if month >= damaged else "normal")
    assert (result.fault, result.since) == ("gear-tooth", f"2024-{damaged + 1:02}-01.csv")
    assert result == judged(folder, GEARBOX, "at once")
    repaired = (datetime(2024, 4, 20),)
    assert judged(folder, GEARBOX, repaired=repaired).severity == "normal"


@pytest.mark.parametrize(
    "edit",
    [
        {"baseline": 12},
        {"limits": {"level": (None,) * 3}, "baseline": 6},
        {"machine": machine_from(), "baseline": 9},
        {"reading": ReadOptions(scale=0.9), "baseline": 9},
    ],
)
def test_an_alarm_outlasts_an_edit_until_a_repair_that_is_written_down_late(folder, edit):
    for month in range(5):
        drop(folder, month, level=2.5 if month == 3 else 1)
    assert judged(folder).severity == "alarm"
    assert judged(folder, **edit).severity == "alarm"
    drop(folder, 5)
    assert judged(folder, **edit).severity == "alarm"
    assert judged(folder, repaired=(datetime(2024, 4, 20),), **edit).severity == "normal"


def test_a_rise_within_the_learning_warns_for_as_long_as_it_holds(folder):
    severities = []
    for month, level in enumerate((1, 2.5, 1, 2.5, 1)):
        drop(folder, month, level=level)
        severities.append(judged(folder, baseline=6).severity)
    assert severities == ["normal", "warning", "normal", "warning", "normal"]


@pytest.mark.parametrize(("condition", "after"), [("gear-wear", "warning"), ("healthy", "normal")])
def test_a_drive_that_is_no_better_for_its_repair_warns_at_once_and_stays_so(
    folder, condition, after
):
    for month, rpm in enumerate((1480, 1200, 1000)):
        geared(folder, month, rpm)
    for month, rpm in enumerate((1300, 1100, 1600, 1300), 3):
        geared(folder, month, rpm, condition)
        assert judged(folder, drive(900, 1700), repaired=(3,)).severity == after


def test_analyze_names_the_part_where_the_speed_wanders(folder):
    for month in range(5):
        geared(folder, month, wander(1150, 1500, 2, month), "outer-race", 0.4, component="out")
    result = judged(folder, drive(900, 1700))
    assert [each.fault for each in result.faults] == ["outer-race"]
    assert "ball" not in result.reason


@pytest.mark.parametrize("archived", [False, True])
def test_a_rise_of_under_6_db_that_was_learned_stays_a_warning(folder, archived):
    severities = []
    for month, level in enumerate((1, 1.3, 1.7, 1.7, 1.7)):
        drop(folder, month, level=level)
        severities.append(judged(folder).severity)
        if archived and month == 2:
            (folder / "2024-01-01.csv").unlink()
    assert severities == ["normal"] * 2 + ["warning"] * 3
    result = judged(folder, limits={"klid": (9, None, None)})  # which has it judged anew
    assert (result.severity, "reference is 2024-01-01" in result.reason) == ("warning", True)


@pytest.mark.parametrize(
    ("wear", "found"), [(0.2, ("warning", None)), (0.4, ("alarm", "gear-wear"))]
)
def test_gear_wear_that_grows_into_the_baseline_is_found(folder, wear, found):
    for month, share in enumerate((0, 0.5, 1, 1)):
        geared(folder, month, 1480, "gear-wear", share * wear)
    result = judged(folder, GEARBOX)
    assert ((result.severity, result.fault), "gear-wear" in result.reason) == (found, True)
    assert not any("reference" in each for each in result.not_assessed)


@pytest.mark.long
def test_a_sound_drive_warns_at_no_speed_and_has_its_all_clear_once_it_can_be_compared(folder):
    states = []
    for month, rpm in enumerate((1000, 1200, 1480, 1100, 1340, 1680, 920, 1670)):
        geared(folder, month, rpm)
        result = judged(folder, drive(900, 1700))
        assert (result.severity, bool(result.provisional)) == ("normal", result.state != "ok")
        states.append(result.state)
    assert states == ["learning"] * 3 + ["ok"] * 2 + ["learning"] * 3
    assert result == judged(folder, drive(900, 1700), "at once")


@pytest.mark.long
@pytest.mark.parametrize("rpm", [950, 1280, 1650])
def test_wear_at_a_new_speed_warns_until_someone_has_that_speed_learned(folder, rpm):
    for month, each in enumerate((1480, 1200, 1350)):
        geared(folder, month, each)
    for month in (3, 4):
        geared(folder, month, rpm, "gear-wear", 0.3)
        result = judged(folder, drive(900, 1700))
        assert (result.severity, "gear-wear" in result.reason) == ("warning", True)
    baseline = int(re.search(r"baseline = (\d+)", result.reason)[1])
    assert judged(folder, drive(900, 1700), baseline=baseline).severity == "normal"


@pytest.mark.long
@pytest.mark.parametrize(
    ("rise_db", "severity"),
    [
        (lambda n: 5 * min(n / 31, 1), "warning"),
        (lambda n: 5 * min(n / 6, 1), "normal"),
        (lambda n: 5 * (n // 4 % 2), "normal"),
    ],
    ids=["wear", "a warm-up", "two loads"],
)
def test_a_loggers_level_that_grows_all_through_its_baseline_warns(folder, rise_db, severity):
    for minute in range(40):
        level, name = 10 ** (rise_db(minute) / 20), f"20240101-10{minute:02}.csv"
        drop(folder, minute, level=level, name=name)
    result = judged(folder, baseline=32)
    assert (result.severity, "grew all through" in result.reason) == (
        severity,
        severity != "normal",
    )


def test_a_speed_that_the_analysis_does_not_know_still_warns(folder):
    for month, rpm in enumerate((1480, 1480, 1480, 1200)):
        geared(folder, month, rpm)
    result = judged(folder, machine_from())
    assert (result.severity, "rpm = [LOW, HIGH]" in result.reason) == ("warning", True)


def test_the_report_sends_nobody_to_a_stopped_recording_and_calls_no_state_a_part(folder):
    route(folder, 3)
    drop(folder, 3, level=2.5)
    drop(folder, 4, "stopped")
    plant = folder.parent / "plant.toml"
    plant.write_text(
        f'[[machine]]\nname="P"\n{MACHINE}[[machine.point]]\nname="DE"\nfolder="route"\n'
    )
    report = survey_report(survey(plant, state=folder.parent / "state"))
    assert report.verdict.steps == ["P: Run rotorwatch analyze on 2024-04-01.csv of DE."]
    assert report.sections[0].blocks[0].rows[0][1:4] == ("alarm", "stopped", None)


def test_an_alarm_outlasts_loud_files_that_sort_into_the_baseline(folder):
    for month in range(3, 8):
        geared(folder, month, 1480, "gear-wear" if month > 5 else "healthy")
    assert judged(folder, GEARBOX).severity == "alarm"
    for month in range(3):
        geared(folder, month, 1480, "gear-wear")
    assert judged(folder, GEARBOX, "fresh").severity != "alarm"
    assert judged(folder, GEARBOX).severity == "alarm"


@pytest.mark.parametrize(("added_g", "severity"), [(0.01, "normal"), (0.05, "warning")])
def test_noise_that_rises_beside_louder_tones_is_found_as_by_analyze(folder, added_g, severity):
    for month in range(4):
        recording = SimulatedMachine(16_000, seed=month).record(1.0)
        octave = signal.butter(6, (350, 700), "band", fs=16_000, output="sos")
        noise = signal.sosfilt(octave, np.random.default_rng(0).normal(size=recording.length))
        samples = recording.samples + np.float32(noise / noise.std() * added_g * (month == 3))
        path = folder / f"2024-{month + 1:02}-01.csv"
        write_recording(path, replace(recording, samples=samples))
        settled(path)
    result = judged(folder)
    assert (result.severity, "500 Hz octave" in result.reason) == (severity, severity != "normal")


def test_a_slower_speed_earns_no_all_clear_by_repeating_itself(folder):
    for month, rpm in enumerate((1680, 1680, 1680, 950, 950)):
        geared(folder, month, rpm)
    result = judged(folder, drive(900, 1700))
    assert (result.severity, result.state) == ("normal", "learning")
    assert "outside the learned ones" in result.provisional
    baseline = int(re.search(r"baseline = (\d+)", result.provisional)[1])
    geared(folder, 5, 950)
    result = judged(folder, drive(900, 1700), baseline=baseline)
    assert (result.severity, result.state, result.provisional) == ("normal", "ok", None)


@pytest.mark.parametrize(
    ("last", "told"),
    [
        ({"condition": "stopped"}, "The machine is stopped. It last ran in 2024-03-01.csv."),
        ({"seconds": 0.01}, "Nothing was measured after 2024-03-01.csv."),
    ],
)
def test_a_reason_from_an_earlier_file_says_that_it_is(folder, last, told):
    for month, level in enumerate((1, 1.3, 1.7)):
        drop(folder, month, level=level)
    before = judged(folder)
    drop(folder, 3, **last)
    result = judged(folder)
    assert (result.severity, result.reason) == ("warning", f"{before.reason} {told}")
