"""A gateway as the master of a simulated RS-485 line."""

import struct
import threading
from contextlib import suppress

import pytest

from rotorwatch.bindings.modbus import FUNCTION
from rotorwatch.bindings.protocol import REQUEST
from rotorwatch.errors import InputError
from rotorwatch.gateway import Gateway, GatewayOptions
from rotorwatch.gateway.points import Point
from rotorwatch.gateway.registers import registers_of
from rotorwatch.node import Node
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.relay import open_line_relay
from rotorwatch.node.virtual_line import VirtualLine
from rotorwatch.node.wire import NoReplyError
from support.gateways import appender, lines_of, running, until, until_state
from support.lines import taught_line
from support.nodes import classifier

FOREIGN = 30


@pytest.fixture
def simulated(monkeypatch):
    """The `VirtualLine`s that have been opened."""
    lines, make = [], VirtualLine.__init__
    monkeypatch.setattr(VirtualLine, "__init__", lambda s, *a: (make(s, *a), lines.append(s))[0])
    return lines


def points(url, count):
    return [Point(f"pump {n}", url, line=LineSettings(n)) for n in range(1, count + 1)]


def read(relay, address, count):
    while True:
        with suppress(NoReplyError):
            pdu = relay.ask(address, struct.pack(">BHH", 4, 0, count))
            return list(struct.unpack(f">{count}H", pdu[2:]))


def fail(node, seconds=600):
    node.steer(condition="outer-race")
    node.run(seconds)


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.long
def test_a_noisy_line_has_no_collision_no_wrong_value_and_no_lost_alarm(tmp_path, simulated, count):
    url = taught_line(tmp_path / "line", count, foreign=FOREIGN, noise=0.001)
    told = tmp_path / "told.jsonl"
    with running(points(url, count), on_alarm=appender(told)) as gateway:
        (line,) = simulated
        relay, failing = open_line_relay(url), range(1, count + 1, 2)
        for number in failing:
            fail(line.nodes[number])
            assert read(relay, FOREIGN, 100) == list(range(100))
        for number in range(1, count + 1):
            name, fails = f"pump {number}", number in failing
            machine = until_state(gateway, "alarm" if fails else "ok", name)
            assert machine.node_id == f"{number:024x}"
            own = read(relay, number, 96)
            assert (own[1] >= 2, own[2], own[5]) == ((True, 3, 1) if fails else (False, 1, 0))
        until(lambda: len({each["machine"] for each in lines_of(told)}) >= len(failing))
        relay.port.close()
        stored = [row for row in gateway.history.rows() if row["kind"] == "alarm"]
        collisions, damaged = line.collisions, line.damaged
    assert (collisions, damaged > count) == (0, True)
    assert {each["machine"] for each in lines_of(told)} == {f"pump {n}" for n in failing}
    for number in failing:
        with Node(f"sim://{tmp_path}/line/node-{number}.flash", address=number) as node:
            logged = [event.number for event in node.events() if event.kind == "alarm"]
        assert [row["number"] for row in stored if row["machine"] == f"pump {number}"] == logged


@pytest.mark.long
def test_a_node_and_its_gateway_give_the_same_registers(tmp_path, simulated):
    url = taught_line(tmp_path, 2)
    with running(points(url, 2)) as gateway:
        fail(simulated[0].nodes[2])
        relay = open_line_relay(url)

        def differences(number):
            own, served = (
                read(relay, number, 96),
                registers_of(gateway.machine(f"pump {number}"), 0),
            )
            counts = (4, 7, 9)  # each has its own heartbeat, count of alarms and clock
            return [n for n in range(96) if own[n] != served[n] and n not in counts]

        until(lambda: not differences(1) and not differences(2))
        own = read(relay, 1, 96)
        assert own[13] == own[21] != 65535
        relay.port.close()


@pytest.mark.long
def test_commands_go_through_the_gateway_and_an_alarm_overtakes_a_transfer(
    cli, tmp_path, simulated
):
    url = taught_line(tmp_path / "line", 3)
    plant = tmp_path / "plant.toml"
    plant.write_text(
        "".join(
            f'[[machine]]\nname = "Pump {n}"\n[[machine.point]]\nname = "DE"\n'
            f'port = "{url}"\naddress = {n}\n'
            for n in (1, 2)
        )
    )
    with running(plant) as gateway:
        until_state(gateway, "ok", "Pump 2/DE")
        assert "address 2" in cli("node", "status", "Pump 2", "--plant", plant).out
        assert "address 3" in cli("node", "status", url, "--address", 3).out
        assert len(cli("node", "scan", url, "--last", 4, "--json").json_lines()) == 3
        assert "give the node's --address" in cli("node", "status", url).err
        assert "stop it" in cli("node", "set", url, "--address", 3, "--new-baud", 9600).err

        alarmed = threading.Event()

        def push_until_alarmed():
            with Node(url, address=1) as node:
                while not alarmed.is_set():
                    node.push(classifier())

        pushing = threading.Thread(target=push_until_alarmed)
        pushing.start()
        try:
            fail(simulated[0].nodes[2])
            until_state(gateway, "alarm", "Pump 2/DE")
            assert pushing.is_alive()
        finally:
            alarmed.set()
            pushing.join()
        assert simulated[0].collisions == 0


@pytest.mark.long
def test_a_dead_node_is_a_lost_watch_and_its_alarm_comes_when_it_is_back(tmp_path, simulated):
    with running(points(taught_line(tmp_path, 2), 2)) as gateway:
        (line,) = simulated
        until_state(gateway, "ok", "pump 2")
        line.unplugged.add(2)
        fail(line.nodes[2])
        assert "address 2" in until_state(gateway, "offline", "pump 2").evidence
        assert gateway.machine("pump 1").online
        line.unplugged.clear()
        until_state(gateway, "alarm", "pump 2")


def test_points_that_cannot_share_a_line_are_refused(cli, tmp_path):
    url = f"simline://{tmp_path}"
    for other in (None, LineSettings(2, 9600), LineSettings(1)):
        with pytest.raises(InputError, match=r"each need an address|given twice"):
            Gateway([*points(url, 1), Point("b", url, line=other)], GatewayOptions())
    lines = cli("stream", url, "--address", 1, "--address", 2, "--count", 2, "--json").json_lines()
    assert {line["machine"][-2:] for line in lines} <= {" 1", " 2"}


@pytest.mark.long
def test_a_nodes_next_alarm_does_not_wait_for_its_waveform(tmp_path, simulated):
    with running(points(taught_line(tmp_path, 1), 1)) as gateway:
        (line,), reads = simulated, []
        until_state(gateway, "ok", "pump 1")

        def worsen_during_the_waveform(request, _):
            if request.data[1] == FUNCTION.SEND and request.data[5] == REQUEST.READ:
                reads.append(gateway.machine("pump 1").alarms)
                if len(reads) == 2:
                    line.nodes[1].press_button()
                    line.nodes[1].run(50)

        with Node(gateway.machine("pump 1").port, address=1) as node:
            node.set(interval_s=5)
        line.watcher = worsen_during_the_waveform
        fail(line.nodes[1], 30)
        until(lambda: len(reads) >= 10)
        assert reads[9] > reads[0] > 0


@pytest.mark.long
def test_a_dead_node_does_not_hold_up_the_start(tmp_path):
    with running(points(taught_line(tmp_path, 1), 4)) as gateway:
        assert gateway.machine("pump 4").silence == "not yet reached"
        until_state(gateway, "ok", "pump 1")
