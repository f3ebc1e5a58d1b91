"""A folder's episode ends when its alarm is withdrawn, and with no edit alone."""

import shutil

import pytest

from rotorwatch.gateway import watching
from rotorwatch.plant import withdraw_alarm
from support.gateways import NDE, judged, lines_of, until
from support.routes import drop, route


@pytest.mark.parametrize(("faulty", "severity"), [(0, "normal"), (1, "alarm")])
def test_a_corrected_setting_ends_no_episode_until_it_is_withdrawn(works, faulty, severity):
    route(works.folder, 4, faulty)
    works.write(point="scale = 30")
    with works.running() as gateway:
        until(lambda: lines_of(works.told))
        gateway.mark_known(NDE, "Ann")
        works.write()
        until(lambda: (v := gateway.machine(NDE).verdict).result and "undo" in v.result.reason)
        assert gateway.machine(NDE).severity == "danger"
        assert not list(gateway.history.events(["recovered"]))
        gateway.withdraw_alarm(NDE, "Ann", "the scale was wrong")
        (ended,) = until(lambda: list(gateway.history.events(["recovered"])))
        assert "withdrawn by Ann" in ended["evidence"]
        assert gateway.machine(NDE).severity == severity
        until(lambda: lines_of(works.told)[faulty:])
    assert [a["severity"] for a in lines_of(works.told)] == ["danger"] + ["alarm"] * faulty


@pytest.mark.long
@pytest.mark.parametrize("where", ["gateway", "survey"])
def test_a_withdrawal_holds_in_the_gateway_and_the_survey(works, monkeypatch, where):
    monkeypatch.setattr(watching, "GRACE_S", 0)
    route(works.folder, 4, 1)
    assert works.survey().severity == "alarm"
    with works.running() as gateway:
        until(lambda: lines_of(works.told))
        if where == "gateway":
            assert gateway.withdraw_alarm(NDE, "Ann", "wrong pump")["note"] == "wrong pump"
        else:
            withdraw_alarm(works.path, NDE, "Ann", "wrong pump", state=works.state)
        (ended,) = until(lambda: list(gateway.history.events(["recovered"])))
        assert "withdrawn by Ann" in ended["evidence"]
        assert gateway.machine(NDE).severity == works.survey().severity == "warning"
    drop(works.folder, 5)
    with works.running() as gateway:
        assert (judged(gateway, 6).state, gateway.machine(NDE).episode) == ("ok", None)
        drop(works.folder, 6, "outer-race")
        until(lambda: lines_of(works.told)[1:])
    assert [each["file"] for each in lines_of(works.told)] == ["2024-05-01.csv", "2024-07-01.csv"]


@pytest.mark.long
def test_one_recording_at_two_points_is_a_warning_until_it_is_removed(works, tmp_path):
    last = route(works.folder, 4)[-1]
    drop(tmp_path / "other", 20, name="2024-03-01.csv")
    copy = shutil.copy2(last, tmp_path / "other" / last.name)
    works.write(more='[[machine.point]]\nname = "DE"\nfolder = "other"')
    with works.running() as gateway:
        until(lambda: gateway.machine(NDE).severity == "warning")
        copy.unlink()
        until(lambda: gateway.machine(NDE).severity == "normal")


@pytest.mark.long
def test_an_acknowledged_alarm_outlasts_a_slip_back_to_the_points_former_folder(works, tmp_path):
    route(works.folder, 4)
    route(tmp_path / "next", 2, 1, take=1)
    with works.running() as gateway:
        judged(gateway, 4)
        works.write(source='folder = "next"')
        judged(gateway, 3)
        gateway.acknowledge(NDE, "Ann")
        works.write()
        assert judged(gateway, 4).result.fault == "outer-race"
        assert not list(gateway.history.events(["recovered"]))
        gateway.withdraw_alarm(NDE, "Ann", "that folder was another pump's")
        until(lambda: gateway.machine(NDE).severity == "normal")
