"""An alarm ends with no repair only if it is judged anew or withdrawn, and then that is told."""

import pytest

from rotorwatch import ReadOptions, machine_from, survey
from rotorwatch.plant import withdraw_alarm
from support.routes import MACHINE, drop, route

WRONG = {
    "scale": {"reading": ReadOptions(scale=30.0)},
    "rate": {"reading": ReadOptions(rate_hz=500, force=True)},
    "limits": {"limits": {"level": (0.001, 0.002, None)}},
    "zones": {"machine": machine_from(rpm=1800, bearing="6205", zones=[0.01, 0.02, 0.03])},
}


@pytest.mark.parametrize("wrong", WRONG)
def test_an_alarm_of_a_wrong_setting_ends_with_its_correction_and_that_is_told(
    folder, opened, wrong
):
    route(folder, 4)
    assert opened(**WRONG[wrong]).poll().result.severity in ("alarm", "danger")
    drop(folder, 4)
    for _ in range(2):
        result = opened().poll().result
        assert (result.severity, "changed settings" in result.notes[0]) == ("normal", True)
    drop(folder, 5)
    assert opened().poll().result.notes == ()


def test_a_true_alarm_is_back_once_a_wrong_edit_is_undone(folder, opened):
    route(folder, 4, 1, severity=0.2)
    assert opened().poll().result.fault == "outer-race"
    result = opened(machine=machine_from(rpm=1800, orders={"bpfo": 4.4, "bpfi": 6.6})).poll().result
    assert (result.fault, "alarm for outer-race does not stand" in result.revision) == (None, True)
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
