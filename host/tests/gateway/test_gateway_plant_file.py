"""A gateway keeps to its plant file: the nodes' settings, edits, and mistakes."""

import json
from contextlib import ExitStack
from functools import partial

import pytest

from rotorwatch.errors import InputError
from rotorwatch.gateway import Gateway, watch, watching
from rotorwatch.gateway.upkeep import adopt
from rotorwatch.node import Node
from support.gateways import gauges, kinds, lines_of, more_results, until, until_state
from support.routes import MACHINE, route

NDE = "Pump/NDE"
TRAIN = """rpm = 1800.1
[[machine.shaft]]
name = "motor"
bearings = ["6205"]
[[machine.shaft]]
name = "fan"
driven_by = "motor"
gear = [23, 61]
"""


def settings_of(gateway, name=NDE):
    status = until(lambda: name in gateway.states and gateway.machine(name).status)
    return status.settings


def test_a_node_is_set_as_the_file_has_it_and_written_only_when_that_differs(works, pump):
    node = {"source": f'port = "{pump.port}"', "machine": TRAIN}
    stated = 'interval = "30s"\nrange = 8\nppr = 4\n'
    works.write(**node, point=stated + 'limits = { peak = [2.1, 5, "off"] }')
    with works.running() as gateway:
        until(lambda: settings_of(gateway).interval_s == 30)
        held = settings_of(gateway)
        assert (held.range_g, [shaft.name for shaft in held.machine.shafts]) == (
            8,
            ["motor", "fan"],
        )
        assert held.limits["peak"][0] == pytest.approx(2.1, rel=0.01)
        assert held.ppr == 4
    before = len(settings_writes(pump))
    works.path.write_text(works.path.read_text().replace('"Pump"', '"P-101"'))
    with works.running() as gateway:
        more_results(gateway, 3, "P-101/NDE")
    assert len(settings_writes(pump)) == before
    works.write(**node, point=stated + 'limits = { peak = [2.1, 5, "off"] }')
    with works.running() as gateway:
        works.write(source=node["source"], point=stated)
        until(lambda: not settings_of(gateway).limits)
        assert not settings_of(gateway).machine.shafts
        assert kinds(gateway, "offline") == []
    assert len(settings_writes(pump)) == before + 1


def settings_writes(pump):
    with Node(pump.port) as node:
        return [event for event in node.events() if event.kind == "settings"]


def test_a_setting_changed_by_hand_is_put_back_and_learning_goes_on(works, pump):
    works.write(source=f'port = "{pump.port}"', point='interval = "60s"', machine="")
    with works.running() as gateway:
        with Node(pump.port) as node:
            node.learn(60_000)
            learned = until(lambda: (status := node.status()).learned > 3 and status.learned)
            assert node.set(interval_s=45).interval_s == 45
        until(lambda: kinds(gateway, "settings")[2:] and settings_of(gateway).interval_s == 60)
        assert settings_of(gateway).machine.rpm == 1800  # of which the file says nothing
        assert gateway.machine(NDE).status.learned >= learned


def test_a_node_that_refuses_its_settings_is_still_followed(works, pump, monkeypatch):
    def refuse(*_):
        raise InputError("update it")

    monkeypatch.setattr(Node, "fitted", refuse)
    works.write(source=f'port = "{pump.port}"')
    with works.running() as gateway:
        assert "update it" in until(gateway.problems.standing)[f"settings {NDE}"]
        more_results(gateway, 2, NDE)


def test_a_mistake_is_a_problem_with_its_place_and_the_last_good_file_stays(works):
    route(works.folder, 2)
    with works.running() as gateway:
        works.write(point='rate = "fast"')
        problem = until(gateway.problems.standing)["plant"]
        for words in ("machine 'Pump'", "point 'NDE'", "rate", "20480", "last good file"):
            assert words in problem
        works.path.unlink()
        until(lambda: gateway.problems.standing()["plant"] != problem)
        route(works.folder, 3)
        until(lambda: getattr(gateway.machine(NDE).result, "recordings", 0) == 3)
        works.write(more='[[machine.point]]\nname = "DE"\nfolder = "DE"\nmodbus_unit = 9')
        until(lambda: not gateway.problems.standing())
        assert {p.name: p.unit for p in gateway.machines()} == {NDE: 1, "Pump/DE": 9}


def test_an_edit_of_the_catalogue_is_taken_up(works, pump):
    catalogue = works.path.with_name("own.csv")
    catalogue.write_text("designation,bpfo,bpfi\nX1,3.5,5.5\n")
    machine = 'rpm = 1800\nbearing = "X1"\ncatalogue = "own.csv"'
    works.write(source=f'port = "{pump.port}"', machine=machine)
    with works.running() as gateway:
        until(lambda: settings_of(gateway).machine.orders.bpfo == 3.5)
        catalogue.write_text("designation,bpfo,bpfi\nX1,3.25,5.75\n")
        until(lambda: settings_of(gateway).machine.orders.bpfo == 3.25)


@pytest.mark.parametrize("kind", ["folder", "node"])
def test_a_renamed_point_keeps_its_alarm_and_its_history(kind, works, new_pump):
    source = 'folder = "NDE"'
    if kind == "node":
        pump = new_pump()
        pump.have_an_alarm()
        source = f'port = "{pump.port}"'
    else:
        route(works.folder, 4, 1)
    works.write(source=source)
    with works.running() as gateway:
        (alarm,) = until(lambda: lines_of(works.told))
        gateway.acknowledge(NDE, "Ann")
        works.write("Outboard", source)
        until(lambda: gateway.history.machines() == list(gateway.states) == ["Pump/Outboard"])
        assert gateway.machine("Pump/Outboard").episode.id == alarm["id"]
        assert kinds(gateway, "offline", "alarm") == ["alarm"]
    works.write("Free end", source)
    with works.running() as gateway:
        until(lambda: gateway.history.machines() == list(gateway.states) == ["Pump/Free end"])
        assert gateway.machine("Pump/Free end").episode.id == alarm["id"]
    assert len(lines_of(works.told)) == 1


def test_a_removed_point_shows_its_alarm_until_someone_acknowledges_it(works, monkeypatch):
    monkeypatch.setattr(watching, "GRACE_S", 0)
    route(works.folder, 4, 1)
    route(works.folder.with_name("DE"), 2)

    def told():  # with no grace, the new point may count as lost until it is first judged
        return [event for event in lines_of(works.told) if event["machine"] == NDE]

    with works.running() as gateway:
        until(told)
        works.write("DE", 'folder = "DE"')
        assert "left the plant file" in until(lambda: told()[1:])[0]["evidence"]
    with works.running() as gateway:
        left = gateway.machines()[0]
        assert (left.name, left.part_of, left.unit, left.state) == (NDE, "Pump", None, "offline")
        assert gauges(gateway, "alarm_latched") == [1]
        gateway.acknowledge(NDE, "Ann", "scrapped")
        assert list(gateway.states) == ["Pump/DE"]
    with works.running() as gateway:
        assert list(gateway.states) == ["Pump/DE"]
        works.write()
        until(lambda: list(gateway.states) == [NDE])
        assert until_state(gateway, "alarm", NDE).episode.acknowledged.note == "scrapped"
    assert [event["kind"] for event in told()] == ["alarm", "watch-lost"]


def test_a_point_may_turn_from_a_folder_into_a_node_and_back(works, pump):
    route(works.folder, 4)
    with works.running() as gateway:
        for source, is_node in ((f'port = "{pump.port}"', True), ('folder = "NDE"', False)):
            until_state(gateway, "ok", NDE)
            works.write(source=source)
            until(lambda: bool(gateway.machine(NDE).status) == is_node)  # noqa: B023
        until_state(gateway, "ok", NDE)


def test_a_node_on_a_shared_line_is_offline_and_the_rest_is_followed(works):
    route(works.folder, 4)
    works.write(more='[[machine.point]]\nname = "DE"\nport = "line"\naddress = 3')
    with works.running() as gateway:
        until_state(gateway, "ok", NDE)
        assert "there is no port" in gateway.machine("Pump/DE").evidence


def test_the_command_takes_a_plant_file_alone(works, capsys):
    route(works.folder, 2)
    works.write("N" * 100)
    watch([str(works.path)], count=2, style="json")
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["machine"], line["sequence"]) for line in lines] == [
        ("Pump/" + "N" * 100, number) for number in (0, 1)
    ]
    with pytest.raises(InputError, match="comes alone"):
        Gateway([str(works.path), "sim://a.flash"])
    works.path.write_text(f'[[machine]]\nname = "Pump"\n{MACHINE}')
    with pytest.raises(InputError, match="it has no point"):
        Gateway(works.path)


def write_points(works, **sources):
    first, *rest = sources.items()
    works.write(*first, more="\n".join(f'[[machine.point]]\nname = "{n}"\n{s}' for n, s in rest))


@pytest.mark.parametrize("live", [True, False])
def test_history_and_alarm_follow_their_folder_when_its_name_is_reused(live, works):
    for take, name in enumerate("abc"):
        route(works.folder.with_name(name), 4, name == "a", take=take)
    ill, well, new = (f'folder = "{name}"' for name in "abc")
    write = partial(write_points, works)

    def shown():
        points = list(gateway.states.values())
        return {p.name[5:]: (p.state, p.episode and p.episode.id) for p in points}

    def alarmed():
        return [(row["machine"][5:], row["id"]) for row in gateway.history.rows("alarms")]

    write(A=ill, B=well)
    with ExitStack() as run:
        gateway = run.enter_context(works.running())
        until(lambda: lines_of(works.told) and gateway.machine("Pump/B").state == "ok")
        ids = [each for _, each in alarmed()]
        told = gateway.machine("Pump/A").episode.id
        fine, faulty = ("ok", None), ("alarm", told)
        for sources, owner, expected in (
            ({"A": well, "B": ill}, "B", {"A": fine, "B": faulty}),
            ({"A": well, "B": new, "C": ill}, "C", {"A": fine, "B": fine, "C": faulty}),
            ({"C": well}, "C (former)", {"C": fine, "C (former)": ("offline", told)}),
            ({"C": well, "D": ill}, "D", {"C": fine, "D": faulty}),
        ):
            if not live:
                run.close()
            write(**sources)
            if not live:
                gateway = run.enter_context(works.running())
            until(lambda: shown() == expected)  # noqa: B023
            until(lambda: alarmed() == [(owner, each) for each in ids])  # noqa: B023
        for name in gateway.history.machines():
            assert len({row["node_id"] for row in gateway.history.rows("snapshots", name)}) <= 1
    assert [event["id"] for event in lines_of(works.told)] == ids


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("slip", ["swapped", "given to a new point"])
def test_a_node_under_another_points_name_waits_for_someone_to_adopt_it(
    works, new_pump, live, slip
):
    pumps = new_pump(), new_pump()
    pumps[0].have_an_alarm()
    ill, well = (f'port = "{pump.port}"' for pump in pumps)
    write_points(works, A=ill, B=well)
    wrong = {"A": well, "B": ill} if slip == "swapped" else {"A": 'port = "none"', "C": ill}
    taker = f"Pump/{[*wrong][1]}"
    with ExitStack() as run:
        gateway = run.enter_context(works.running())
        until(lambda: lines_of(works.told) and gateway.machine("Pump/B").state == "ok")
        if not live:
            run.close()
        write_points(works, **wrong)
        if not live:
            gateway = run.enter_context(works.running(wait=True))
        until(lambda: taker in gateway.states and gateway.machine(taker).stranger)
        assert "(that of Pump/A)" in gateway.machine(taker).evidence
        assert [p.name for p in gateway.machines() if p.episode] == ["Pump/A"]
        until(lambda: not any(point.watched for point in gateway.machines()))
        adopt(works.database, taker, gateway.machine(taker).stranger, "Ann")
        alarm = until(lambda: gateway.machine(taker).episode).alarm
        assert "brought this alarm from Pump/A" in alarm["evidence"]
        until_state(gateway, "alarm", taker)
        assert kinds(gateway, "renamed") == []


def test_swapped_cables_that_the_file_is_made_to_match_move_no_history(works, new_pump):
    ill, well = new_pump(), new_pump()
    ill.have_an_alarm()
    for _ in range(2):
        more = f'[[machine.point]]\nname = "DE"\nport = "{well.port}"'
        works.write(source=f'port = "{ill.port}"', more=more)
        with works.running() as gateway:
            until_state(gateway, "alarm", NDE)
            until_state(gateway, "ok", "Pump/DE")
            assert kinds(gateway, "renamed") == []
        for each in (ill, well):
            each.unplug()
        ill.port, well.port = well.port, ill.port
        for each in (ill, well):
            each.plug_in()
