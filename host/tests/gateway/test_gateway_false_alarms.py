"""A folder's episode ends when its alarm is withdrawn, or is judged anew under other settings."""

import pytest

from rotorwatch.gateway import watching
from rotorwatch.plant import withdraw_alarm
from support.gateways import NDE, judged, lines_of, until
from support.routes import drop, route


@pytest.mark.parametrize(("faulty", "severity"), [(0, "normal"), (1, "alarm")])
def test_a_corrected_setting_ends_its_episode_and_what_is_left_is_told(works, faulty, severity):
    route(works.folder, 4, faulty)
    works.write(point="scale = 30")
    with works.running() as gateway:
        until(lambda: lines_of(works.told))
        gateway.mark_known(NDE, "Ann")
        works.write()
        (ended,) = until(lambda: list(gateway.history.events(["recovered"])))
        assert "changed settings" in ended["evidence"]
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
