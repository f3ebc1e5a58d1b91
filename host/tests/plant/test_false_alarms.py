"""An alarm ends with no repair only if it is withdrawn, and then that is told."""

import shutil
from datetime import datetime

import pytest

from rotorwatch import ReadOptions, machine_from, survey
from rotorwatch.errors import InputError
from rotorwatch.plant import withdraw_alarm
from support.routes import MACHINE, drop, route, settled

WRONG = {
    "scale": {"reading": ReadOptions(scale=30.0)},
    "rate": {"reading": ReadOptions(rate_hz=500, force=True)},
    "limits": {"limits": {"level": (0.001, 0.002, None)}},
    "zones": {"machine": machine_from(rpm=1800, bearing="6205", zones=[0.01, 0.02, 0.03])},
}


@pytest.mark.parametrize("wrong", WRONG)
def test_an_alarm_of_a_wrong_setting_is_withdrawn_without_its_recordings(folder, opened, wrong):
    route(folder, 4)
    severity = opened(**WRONG[wrong]).poll().result.severity
    assert severity in ("alarm", "danger")
    point = opened()
    result = point.poll().result
    assert (result.severity, "undo a wrong edit" in result.reason) == (severity, True)
    point.heed([point.withdrawal("Ann", "it is corrected")])
    result = point.poll().result
    assert (result.severity, result.state, result.notes) == ("normal", "ok", (result.revision,))
    assert "withdrawn by Ann" in result.revision


@pytest.mark.parametrize(
    "slip",
    [
        {"limits": {"level": (1, 2, 3), "unbalance": (None,) * 3}},
        {"repaired": (datetime(2024, 3, 15),)},
        {"repaired": (datetime(2024, 4, 15),)},
        {"repaired": ("2024-04-01.csv",)},
        {"repaired": (4,)},
    ],
    ids=str,
)
def test_no_edit_ends_a_true_alarm_nor_does_a_repair_from_before_it(folder, opened, slip):
    route(folder, 4)
    drop(folder, 4, level=2.5)
    true = opened().poll().result
    assert true.severity == "alarm" != opened(fresh=True, **slip).poll().result.severity
    assert opened(**slip).poll().result.severity == "alarm"
    assert opened().poll().result == true
    drop(folder, 5)
    assert opened(**slip).poll().result.severity == "alarm"


def test_a_true_alarm_that_was_withdrawn_for_a_wrong_edit_is_back_once_that_is_undone(
    folder, opened
):
    route(folder, 4)
    loud = drop(folder, 4, level=2.5)
    opened().poll()
    point = opened(limits={"level": (1, 2, 3)})
    point.poll()
    point.heed(withdrawn := [point.withdrawal("Ann", "the limits were too low")])
    assert point.poll().result.severity != "alarm"
    for _ in range(2):
        point = opened()
        point.heed(withdrawn)
        assert point.poll().result.severity == "alarm"
        loud.unlink(missing_ok=True)


def test_a_part_that_an_edit_names_otherwise_is_told(folder, opened):
    route(folder, 4, 1, severity=0.2)
    assert opened().poll().result.fault == "outer-race"
    result = opened(machine=machine_from(rpm=1800, orders={"bpfo": 4.4, "bpfi": 6.6})).poll().result
    assert (result.severity, "outer-race is named otherwise" in result.revision) == ("alarm", True)
    assert opened().poll().result.fault == "outer-race"


@pytest.mark.parametrize("mishap", ["removed", "baseline removed", "reads as stopped"])
def test_no_setting_ends_an_alarm_whose_recordings_it_has_not_heard(folder, opened, mishap):
    paths = [drop(folder, month, level=1 + 1.5 * (month > 2)) for month in range(5)]
    assert opened().poll().result.severity == "alarm"
    for path in {"removed": paths[3:], "baseline removed": paths[1:3]}.get(mishap, ()):
        path.unlink()
    for scale in (1e-4, 2e-4) if mishap == "reads as stopped" else (1.1, 1.2):
        result = opened(reading=ReadOptions(scale=scale)).poll().result
        assert (result.severity, result.revision) == ("alarm", None)


@pytest.fixture
def plant(folder):
    path = folder.with_name("plant.toml")
    path.write_text(f'[[machine]]\nname="P"\n{MACHINE}[[machine.point]]\nname="DE"\nfolder="route"')
    return path


def point_of(plant, **options):
    return survey(plant, **options).machines[0].points[0]


@pytest.mark.parametrize("file", ["kept", "removed", "archived"])
def test_a_withdrawn_alarm_keeps_the_baseline_and_hides_no_later_one(folder, plant, cli, file):
    paths = [*route(folder, 3, 1), drop(folder, 4)]
    assert point_of(plant).severity == "alarm"
    for path in {"kept": [], "removed": paths[3:4], "archived": paths[:4]}[file]:
        path.unlink()
    assert point_of(plant).severity == "alarm"
    told = cli("survey", plant, "--withdraw", "p/de", "--by", "Ann", "--note", "wrong pump").out
    assert all(each in told for each in ("better: was alarm", "withdrawn by Ann", "wrong pump"))
    assert (point_of(plant).severity, point_of(plant).state) == ("normal", "ok")
    last = drop(folder, 5, level=2.5)  # which only the baseline can tell
    assert point_of(plant).severity == "alarm"
    last.unlink()
    assert point_of(plant).severity == "alarm"


@pytest.mark.parametrize("healthy", [0, 4])
def test_withdrawing_the_latest_recording_gives_no_all_clear(folder, plant, healthy):
    route(folder, healthy, 1)
    survey(plant)
    withdraw_alarm(plant, "P/DE", "Ann", "wrong pump")
    for result in (point_of(plant), point_of(plant, afresh=True)):
        assert (result.severity, result.state, result.fault) == ("warning", "waiting", None)
    drop(folder, healthy + 1, "outer-race")
    assert point_of(plant).severity == "alarm"


def test_a_withdrawal_needs_an_alarm_a_name_and_a_note(folder, plant, cli):
    def refusal(point, *more):
        return cli("survey", plant, "--withdraw", point, *more).err

    route(folder, 1, 1)
    assert "no alarm to withdraw" in refusal("P/DE", "--by", "Ann", "--note", "unseen")
    survey(plant)
    assert "no folder point" in refusal("P/NDE", "--by", "Ann", "--note", "x")
    assert "a note" in refusal("P/DE", "--by", "Ann")
    assert "your name" in refusal("P/DE", "--note", "x")
    assert "go with --withdraw" in cli("survey", plant, "--by", "Ann").err
    assert point_of(plant).severity == "alarm"
    plant.with_suffix(".withdrawn.json").write_text("{")
    assert "cannot be read" in cli("survey", plant).err


@pytest.mark.parametrize("removed", [None, 4, 5])
def test_withdrawing_a_stray_file_leaves_the_true_alarm_from_before_it(folder, plant, removed):
    paths = route(folder, 4, 1, severity=0.2)
    assert point_of(plant).severity == "alarm"
    if removed == 4:
        paths[4].unlink()
        survey(plant)
    stray = drop(folder, 5, "unbalance", 4)
    assert point_of(plant).severity == "danger"
    if removed == 5:
        stray.unlink()
        survey(plant)
    withdraw_alarm(plant, "P/DE", "Ann", "that is the fan's")
    result = point_of(plant)
    assert (result.severity, [each.fault for each in result.faults]) == ("alarm", ["outer-race"])
    assert "Another still stands" in result.revision
    withdraw_alarm(plant, "P/DE", "Ann", "so is that")
    assert point_of(plant).fault is None


@pytest.mark.parametrize("end", ["repair", "withdrawal", "afresh"])
def test_an_alarm_follows_its_point_to_a_new_folder(folder, plant, end):
    route(folder, 3, 1)
    alarm = point_of(plant)
    plant.write_text(plant.read_text().replace('"route"', '"next"'))
    for month in (4, 5):  # at first there is no such folder
        result = point_of(plant)
        assert (result.severity, result.fault) == (alarm.severity, "outer-race")
        assert "former folder" in result.reason
        drop(folder.with_name("next"), month)
    if end == "repair":
        plant.write_text(plant.read_text() + "\nrepaired = [2024-04-20]")
    elif end == "withdrawal":
        withdraw_alarm(plant, "P/DE", "Ann", "that folder was another pump's")
    for afresh in (end == "afresh", False):
        assert point_of(plant, afresh=afresh).fault is None


def test_a_plant_that_moves_keeps_what_its_archived_files_showed(folder, plant, tmp_path):
    paths = [*route(folder, 3, 1), drop(folder, 4)]
    survey(plant)
    for path in paths[:4]:
        path.unlink()
    (moved := tmp_path / "moved").mkdir()
    drop(shutil.move(folder, moved / "route"), 5)
    found = survey(shutil.move(plant, moved))
    assert (found.machines[0].fault, found.changes["P"].kind) == ("outer-race", "same")
    (other := tmp_path / "other").mkdir()
    route(other / "route", 4)
    assert point_of(shutil.copy(moved / plant.name, other)).severity == "normal"


def test_a_copy_of_an_older_file_or_of_another_points_earns_no_all_clear(folder, plant):
    first, *_, last = route(folder, 4)
    copy = settled(shutil.copy(first, folder / "2024-05-01.csv"))
    result = point_of(plant)
    assert (result.severity, "a copy of 2024-01-01" in result.reason) == ("warning", True)
    copy.unlink()
    plant.write_text(plant.read_text() + '\n[[machine.point]]\nname="NDE"\nfolder="other"')
    drop(other := folder.with_name("other"), 20, name="2024-03-01.csv")
    assert [each.severity for each in survey(plant).machines[0].points] == ["normal"] * 2
    settled(shutil.copy(last, other))
    drive_end, other_end = survey(plant).machines[0].points
    assert ("of P/NDE" in drive_end.reason, "of P/DE" in other_end.reason) == (True, True)


def test_a_withdrawal_that_is_taken_out_of_its_file_is_no_longer_told(folder, plant):
    route(folder, 1, 1)
    survey(plant)
    withdraw_alarm(plant, "P/DE", "Ann", "wrong pump")
    assert point_of(plant).revision
    plant.with_suffix(".withdrawn.json").unlink()
    assert (point_of(plant).fault, point_of(plant).notes) == ("outer-race", ())


def faults_of(result):
    return [(each.fault, each.severity) for each in result.faults]


def test_a_stray_file_is_withdrawn_by_name_from_under_a_later_true_alarm(folder, plant):
    route(folder, 4)
    stray = drop(folder, 4, "unbalance", 4)
    drop(folder, 5, "outer-race", 0.2)
    assert faults_of(point_of(plant)) == [("unbalance", "danger"), ("outer-race", "alarm")]
    with pytest.raises(InputError, match=r"the alarm: 2024-05-01\.csv, 2024-06-01\.csv"):
        withdraw_alarm(plant, "P/DE/2024-04-01.csv", "Ann", "that is the fan's")
    withdraw_alarm(plant, f"P/DE/{stray.name}", "Ann", "that is the fan's")
    result = point_of(plant)
    assert (result.severity, faults_of(result)) == ("alarm", [("outer-race", "alarm")])
    assert "Another still stands" in result.revision


def test_a_withdrawal_that_puts_the_damage_into_the_baseline_leaves_its_alarm(folder, plant):
    route(folder, 2)
    stray = drop(folder, 2, "outer-race", 0.2)
    drop(folder, 3, level=2.5)
    survey(plant)
    withdraw_alarm(plant, f"P/DE/{stray.name}", "Ann", "that is the fan's")
    assert point_of(plant).severity == "alarm"


def test_a_withdrawal_leaves_an_alarm_of_the_same_kind_from_before_a_calm_round(folder, plant):
    for month in range(7):
        drop(folder, month, level=2.5 if month in (4, 6) else 1)
    survey(plant)
    for severity in ("alarm", "warning"):
        withdraw_alarm(plant, "P/DE", "Ann", "that is the fan's")
        result = point_of(plant)
        assert (result.severity, "Another" in result.revision) == (severity, severity == "alarm")


def test_the_fault_that_is_the_danger_is_named_first(folder, plant):
    route(folder, 4, 1, severity=0.2)
    drop(folder, 5, "unbalance", 4)
    assert faults_of(point_of(plant)) == [("unbalance", "danger"), ("outer-race", "alarm")]


@pytest.mark.parametrize("end", ["undone", "withdrawal", "afresh"])
@pytest.mark.parametrize(
    ("edit", "left"),
    [
        (('"route"', '"old"'), "P/DE (former)"),
        (('"DE"\nfolder="route"', '"NDE"\nfolder="new"'), "P/DE"),
        (('folder="route"', 'port="/dev/ttyUSB0"'), "P/DE (former)"),
    ],
    ids=["another point's folder", "another point", "a node"],
)
def test_a_folder_that_leaves_the_plant_file_leaves_its_alarm(folder, plant, edit, left, end):
    true = plant.read_text()
    route(folder, 1, 1)
    for take, name in enumerate(("old", "new"), 1):
        route(folder.with_name(name), 1, take=take)
    before = true.replace('"route"', '"old"').replace('"DE"', '"Fan end"')
    for text in (before, true, *[true.replace(*edit)] * 2):
        plant.write_text(text)
        (machine,) = survey(plant).machines
    assert (machine.fault, f"P/{machine.worst.name}") == ("outer-race", left)
    assert "has left the plant file" in machine.worst.reason
    if end == "undone":
        plant.write_text(true)
    elif end == "withdrawal":
        withdraw_alarm(plant, left, "Ann", "the pump is scrapped")
    for afresh in (end == "afresh", False):
        (machine,) = survey(plant, afresh=afresh).machines
        assert (len(machine.points), bool(machine.fault)) == (1, end == "undone")


def test_a_removed_machine_stays_in_the_report_and_an_undone_slip_leaves_none(folder, plant, cli):
    true = plant.read_text()
    route(folder, 1, 1)
    route(folder.with_name("other"), 1, take=1)
    found = []
    for text in (true, true.replace('"route"', '"other"'), true):
        plant.write_text(text)
        found += survey(plant).machines[0].points
    assert ([each.fault for each in found], found[2]) == (["outer-race"] * 3, found[0])
    plant.write_text(true.replace('"P"', '"Q"').replace('"route"', '"none"'))
    told = cli("survey", plant, "--report", report := plant.with_suffix(".html")).out
    assert "P/DE: Its folder has left" in told
    assert "has left the plant file" in report.read_text("utf-8")
