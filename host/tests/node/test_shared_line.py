"""Nodes on one simulated RS-485 line: addresses, every command, noise and dead nodes."""

import struct
import threading
from collections import Counter
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.bindings.modbus import FUNCTION, sealed
from rotorwatch.errors import NodeError
from rotorwatch.node import Node
from rotorwatch.node.addressing import move
from rotorwatch.node.images import read_image
from rotorwatch.node.images import sealed as sealed_image
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.line_terminal import simulate_line
from rotorwatch.node.master import Master
from rotorwatch.node.ports import open_port
from rotorwatch.node.scenario import Scenario
from rotorwatch.node.tunnel import Tunnel
from rotorwatch.node.virtual import simulate
from rotorwatch.node.virtual_line import Wiring
from rotorwatch.node.wire import NoReplyError, Wire
from rotorwatch.recordings import write_recording
from support.gateways import taught_flash, until
from support.lines import check_outside_masters, taught_line
from support.nodes import classifier, frames, simulated


@contextmanager
def mastering(url):
    line = LineSettings(1)
    with open_port(url) as port, closing(Master(Wire(port, line), "line", line)) as master:
        yield master, port.device


@pytest.mark.long
def test_a_node_takes_an_address_and_gives_it_back(cli, tmp_path):
    port = f"sim://{tmp_path}/node.flash"
    said = cli("node", "set", port, "--address", 7, "--baud", 19200, "--interval", 30)
    assert "30 s; address 7, 19200 baud, even parity" in said.out, said.err
    status = cli("node", "status", port, "--address", 7, "--json").json()
    assert status["line"] == {"address": 7, "baud": 19200, "parity": "even"}
    assert cli("node", "set", port, "--address", 7, "--range", 4, "--json").json()["range_g"] == 4
    moved = cli("node", "set", port, "--address", 7, "--new-address", 9, "--new-parity", "none")
    assert "address 9, 115200 baud, no parity" in moved.out, moved.err
    assert cli("node", "set", port, "--address", 9, "--new-address", 0).status == 0
    log = cli("node", "log", port, "--json").json_lines()
    assert [event["detail"] for event in log if event["kind"] == "address"] == [7, 9, 0]


def test_every_command_works_on_a_line(cli, tmp_path):
    port = f"simline://{tmp_path}/line?nodes=2&speed=0&baud=460800"
    model, recording = tmp_path / "model.rwm", tmp_path / "a.csv"
    classifier().save(model)
    write_recording(recording, simulated("outer-race", 0.2, seed=5))

    def node(verb, *words, address=2):
        said = cli("node", verb, port, *words, "--address", address, "--baud", 460800)
        assert said.status == 0, said.err
        return said.out

    node("push", model)
    node("pull", "-o", tmp_path / "back.rwm")
    assert node("replay", recording, "--json") == cli("diagnose", model, recording, "--json").out
    node("capture", "--seconds", 0.1, "-o", tmp_path / "burst.csv")
    assert "learning 20 snapshots" in node("learn", "--duration", "20min")
    assert "no alarm" in node("ack")
    assert "back, in boot" in node("reset")
    assert "started to learn" in node("log")
    assert "started to learn" not in node("log", address=1)
    node("remove", "classifier")


@pytest.mark.long
def test_a_scan_finds_nodes_other_devices_and_a_shared_address(cli, tmp_path):
    port = taught_line(tmp_path, 4, foreign=6)
    with Node(f"sim://{tmp_path}/node-4.flash", address=4) as node:
        move(node, LineSettings(3))
    with Node(f"sim://{tmp_path}/node-2.flash", address=2) as node:
        move(node, LineSettings(2, 9600, "odd"))
    found = cli("node", "scan", port, "--last", 6, "--json").json_lines()
    kinds = [(each["address"], each["kind"]) for each in found]
    assert kinds == [(1, "node"), (3, "garbled"), (6, "other device")]
    assert found[0]["node_id"] == f"{1:024x}"
    lost = cli("node", "scan", port, "--last", 2, "--baud", 9600, "--every-rate")
    assert f"9600 baud, odd parity  the node {2:024x}" in lost.out

    for address, reason in ((3, "two devices may have"), (6, "not a rotorwatch"), (2, "scan")):
        with pytest.raises(NodeError, match=reason):
            Node(port, patience_s=0.4, address=address)
    for address in (3, 6):
        refused = cli("node", "set", port, "--address", 1, "--new-address", address)
        assert f"address {address} is taken" in refused.err


def test_another_makers_device_never_gets_a_vendor_function(tmp_path):
    with mastering(taught_line(tmp_path, 1, foreign=9)) as (master, line):
        asked = set()
        line.watcher = lambda request, _: asked.add(request.data[1])
        with pytest.raises(NodeError, match="not a rotorwatch node"), master.attach(9) as port:
            Node(port, patience_s=0.5)
    assert asked == {FUNCTION.IDENTIFY}


@pytest.mark.long
def test_the_button_takes_a_lost_node_back_to_a_line_of_its_own(tmp_path):
    with Node(f"sim://{tmp_path}/node.flash") as node:
        move(node, LineSettings(200, 4800, "odd"))
        node.port.device.press_button(hold_s=6)
        node.reach(None)
        assert node.status().line is None


@pytest.mark.long
def test_a_new_node_on_a_live_line_disturbs_nobody_and_can_be_given_its_address(cli, tmp_path):
    port = taught_line(tmp_path, 2)
    Node(f"sim://{tmp_path}/node-3.flash").close()
    port = port.replace("nodes=2", "nodes=3")
    with Node(port, address=1) as node:
        node.events()
        assert node.port.device.collisions == 0
    assert "free address first" in cli("node", "set", port, "--address", 1, "--rpm", 990).err
    assert "had no address, and now has 3" in cli("node", "set", port, "--address", 3).err
    assert len(cli("node", "scan", port, "--last", 3, "--json").json_lines()) == 3
    assert cli("node", "set", port, "--address", 3, "--new-address", 0).status == 0
    with Node(port, address=1) as node:
        assert node.status().settings.machine.rpm == 1800
        with pytest.raises(NodeError, match="answer together"):
            move(node, None)


def test_the_simulation_counts_a_master_that_keeps_no_silence(tmp_path):
    with open_port(taught_line(tmp_path, 1)) as port:
        line, request = port.device, sealed(bytes([1, 4, 0, 0, 0, 1]))
        reply = line.carry(request, 0.0, (115200, "even"))
        assert reply.end_s == pytest.approx(15 * 11 / 115200 + 1.75e-3, abs=0.3e-3)
        assert line.carry(request, reply.end_s + 1e-3, (115200, "even")) is None
        assert line.collisions == 1


@pytest.mark.long
def test_transfers_and_frames_come_through_heavy_noise_and_a_reset_unchanged(tmp_path):
    model = classifier()
    url = f"simline://{tmp_path}?nodes=2&noise=0.003&speed=0&baud=460800"
    with Node(url, 460800, address=1) as node:
        node.push(model)
        assert node.table("classifier").data == model.table.data
        follower = node.follow()
        frames(follower, 3)
        node.port.device.power_cycle()
        boot = node.identity.boot
        until(lambda: frames(follower, 1)[0].stamp.boot > boot)
        assert (node.port.device.collisions, node.port.device.damaged > 10) == (0, True)


@pytest.mark.long
def test_dead_nodes_take_little_of_the_line_and_are_found_again(tmp_path):
    with mastering(taught_line(tmp_path, 4)) as (master, line):
        live, *dying = nodes = [Node(master.attach(address)) for address in (1, 2, 3, 4)]
        line.unplugged |= {2, 3, 4}
        statuses = []
        waiting = [threading.Thread(target=lambda n=n: statuses.append(n.status())) for n in dying]
        for thread in waiting:
            thread.start()
        until(lambda: all(node.port.station.is_dead for node in dying))
        turns = []
        line.watcher = lambda request, _: turns.append(request.data[0])
        while len(turns) < 60:
            live.status()
        counts = Counter(turns)
        line.unplugged.clear()
        for thread in waiting:
            thread.join()
        assert (counts[1] >= 0.85 * counts.total(), len(statuses)) == (True, 3)
        for node in nodes:
            node.port.close()


class Adapter:
    """A port that gives back a script, after echoing what was sent if it `echoes`."""

    port, in_waiting = "adapter", 0

    def __init__(self, reply, echoes):
        self._reply, self._echoes, self._waiting = reply, echoes, b""

    def write(self, data):
        self._waiting = data * self._echoes + self._reply

    def read(self, size):
        data, self._waiting = self._waiting[:size], self._waiting[size:]
        return data


@pytest.mark.parametrize("echoes", [False, True])
def test_an_adapters_echo_is_no_reply(echoes):
    pdu = struct.pack(">BBH", FUNCTION.FETCH, 2, 0x0203)  # it begins as its reply does
    reply = bytes([FUNCTION.FETCH, 2, 2, 3])
    wire = Wire(Adapter(sealed(b"\5" + reply), echoes), LineSettings(5))
    assert wire.ask(5, pdu[:3] + b"\4") == reply
    with pytest.raises(NoReplyError) as silence:
        Wire(Adapter(b"", echoes), LineSettings(5)).ask(5, pdu)
    assert not silence.value.garbled


@given(st.lists(st.binary(max_size=12), max_size=8), st.integers(1, 600))
def test_no_nonsense_passes_for_a_reply(answers, size):
    tunnel = Tunnel()
    tunnel.begin(bytes(size))
    for answer in answers:
        head = tunnel.next_pdu()
        assert 4 <= len(head) <= 253
        assert not tunnel.take(head[:1] + bytes([len(answer) + 1]) + head[1:2] + answer)


@pytest.mark.long
def test_outside_masters_read_a_virtual_node_and_a_virtual_line(tool, cli, tmp_path):
    with simulate(tmp_path / "node.flash", Scenario(speed=1)) as (device, _):
        assert cli("node", "set", device, "--address", 5).status == 0
        check_outside_masters(tool("mbpoll"), device, 5)
    with simulate_line(tmp_path / "line", Wiring(3, 19200)) as (device, _):
        check_outside_masters(tool("mbpoll"), device, 2)
        assert "address 3" in cli("node", "status", device, "--address", 3, "--baud", 19200).out
        assert "19200 baud, even" in cli("node", "set", device, "--address", 3).out


@pytest.mark.parametrize("condition", ["outer-race", "unbalance"])
@pytest.mark.parametrize("rpm", [30, 3000, 5000, 16384, 18000])
def test_a_drives_speed_in_the_wrong_unit_hides_no_fault(tmp_path, rpm, condition):
    with Node(f"sim://{taught_flash(tmp_path / 'node.flash')}") as node:
        node.tell_speed(rpm)
        node.port.device.steer(condition=condition)
        node.port.device.run(600)
        assert node.status().alarm_latched


@pytest.mark.long
def test_a_plant_is_updated_over_its_line_past_a_dead_node(cli, tmp_path):
    url = taught_line(tmp_path / "line", 1, speed=0)
    image = sealed_image(bytes(range(256)) * 4, read_image().board, [0, 3, 0], store_version=2)
    (tmp_path / "new.bin").write_bytes(image.data)
    (plant := tmp_path / "plant.toml").write_text(
        "".join(
            f'[[machine]]\nname = "{name}"\n[[machine.point]]\nname = "DE"\nport = "{url}"\n'
            f"address = {address}\n"
            for name, address in (("Dead", 2), ("Pump", 1))
        )
    )
    said = cli("flash", plant, "--image", tmp_path / "new.bin")
    assert ("Pump/DE: Sent" in said.out, "1 of 2 nodes were not reached" in said.err) == (
        True,
        True,
    )
    assert "already" in cli("flash", "Pump", "--plant", plant, "--image", tmp_path / "new.bin").out
