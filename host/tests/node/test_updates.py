"""Updating virtual nodes over their link. edge_c/tests/test_update.c cuts at every operation."""

import gzip
import random
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from rotorwatch import flash, flash_plant
from rotorwatch.bindings.link import FrameDecoder
from rotorwatch.bindings.protocol import MAX_MESSAGE_BYTES, REPLY, REQUEST
from rotorwatch.errors import InputError, NodeError
from rotorwatch.hil_tests.lines import FusedLine, Line, NoisyLine, PowerLost
from rotorwatch.node import Node, exchange, updating
from rotorwatch.node.images import sealed
from rotorwatch.node.updating import UpdateError
from support.gateways import Pump, kinds, running, taught_flash, until
from support.nodes import virtual
from support.stores import port_with

STORED = Path(__file__).parents[1] / "stored"


def image_of(size=90_000, board="stm32f4", store_version=2):
    return sealed(random.Random(size).randbytes(size), board, [0, 3, 0], store_version)


NEW = image_of()
DIGEST = f"{NEW.digest:08x}"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "new.bin").write_bytes(NEW.data)
    return tmp_path / "new.bin"


@pytest.fixture
def alarmed(tmp_path):
    """The port of a node whose store and flash file the first release wrote."""
    (tmp_path / "node.flash").write_bytes(gzip.decompress((STORED / "flash-1.gz").read_bytes()))
    return f"sim://{tmp_path}/node.flash"


def holdings(node):
    alarms = [event.number for event in node.events() if event.kind == "alarm"][:1]
    return (
        node.table("classifier").data,
        node.table("baseline").data,
        node.status().settings,
        alarms,
    )


def test_the_command_updates_a_node_and_the_status_and_log_say_so(cli, alarmed, file):
    with Node(alarmed) as node:
        before = holdings(node)
    done = cli("flash", alarmed, "--image", file, "--json").json()
    assert (done["route"], done["digest"], done["sent_bytes"]) == ("link", DIGEST, 90_040)
    assert "already" in cli("flash", alarmed, "--image", file).out
    assert f"to image {DIGEST}: it passed its trial" in cli("node", "status", alarmed).out
    assert cli("node", "status", alarmed, "--json").json()["firmware"]["digest"] == DIGEST
    assert f"updated: image {DIGEST}" in cli("node", "log", alarmed).out
    with Node(alarmed) as node:
        assert (holdings(node), node.status().alarm_latched) == (before, True)


def test_an_alarm_is_raised_and_stored_in_the_middle_of_a_transfer(tmp_path):
    taught_flash(tmp_path / "node.flash")
    with virtual(tmp_path, "condition=outer-race") as node:
        updating.send_image(node, NEW, lambda done, total: node.port.device.run(30))
        assert node.status().alarm_latched
        assert updating.update(node, NEW) == 0
        logged = [event.kind for event in node.events()]
        assert logged.index("alarm") < logged.index("update-started") < logged.index("updated")
        assert node.port.device.panel().alarm_pin


def test_a_transfer_that_was_cut_shows_in_the_status_and_carries_on(cli, tmp_path, file):
    def pull_the_plug(done, total):
        if done > 50_000:
            raise PowerLost

    port = f"sim://{tmp_path}/node.flash"
    with pytest.raises(PowerLost):
        flash(port, image=file, progress=pull_the_plug)
    assert f"bytes of image {DIGEST} have arrived" in cli("node", "status", port).out
    assert 0 < flash(port, image=file).sent_bytes <= len(NEW.data) - 50_000 + 1024


def test_the_host_rides_through_power_cuts_in_a_transfer(tmp_path):
    cuts = [20_000, 40_000, 55_000, 70_000]
    with virtual(tmp_path) as node:

        def cut(done, total):
            if cuts and done > cuts[0]:
                del cuts[0]
                node.port.device.power_cycle()

        assert updating.update(node, NEW, cut) <= len(NEW.data) + 4 * 1024
        assert (node.port.device.panel().power_cuts, node.firmware().digest) == (4, DIGEST)


def cut_update(port, chip, before, cut, tear):
    """Whether the cut came, and what the node then says of its firmware."""
    chip.write_bytes(before)
    with Node(port) as node:
        device, held = node.port.device, holdings(node)
        device.cut_power_at(cut, tear)
        with FusedLine(node.port, device).attached(node), suppress(PowerLost, UpdateError):
            updating.update(node, NEW)
        was_cut = device.panel().power_cuts > 0
        device.cut_power_at(10**6)
        device.power_cycle()  # which ends a trial
        node.hello()
        assert (holdings(node), node.status().alarm_latched) == (held, True)
        return was_cut, node.firmware()


@pytest.mark.parametrize("step", [37, pytest.param(1, marks=pytest.mark.long)])
def test_a_cut_on_sectors_of_full_size_leaves_the_old_firmware_or_the_new(tmp_path, alarmed, step):
    chip = tmp_path / "node.flash"
    with Node(alarmed) as node:
        updating.update(node, old := image_of(30_000))
    before, digests, cut, was_cut = chip.read_bytes(), [], 1, True
    while was_cut:
        was_cut, firmware = cut_update(alarmed, chip, before, cut, tear=2 + cut % 2)
        digests.append(firmware.digest)
        cut += step
    assert (set(digests), digests[-1]) == ({f"{old.digest:08x}", DIGEST}, DIGEST)
    assert cut > 200


def test_firmware_that_no_host_confirms_goes_back_by_itself(cli, tmp_path):
    with virtual(tmp_path) as node:
        old = node.firmware().digest
        updating.send_image(node, NEW)
        updating.start_trial(node, NEW)
        node.port.device.run(100)
        assert "ON TRIAL: the old firmware comes back in 2" in node.firmware().update_text
        with pytest.raises(NodeError, match="on trial"):
            updating.send_image(node, image_of(400))
        node.port.device.run(21)
        with pytest.raises(UpdateError, match="no host reached the new firmware") as failure:
            updating.end_trial(node, NEW, time.monotonic() + 30)
        assert (failure.value.outcome, node.firmware().digest) == ("unconfirmed", old)
    port = f"sim://{tmp_path}/node.flash"
    assert f"to image {DIGEST} FAILED: no host" in cli("node", "status", port).out
    assert "update FAILED: no host" in cli("node", "log", port).out


def test_firmware_that_loses_the_sensor_is_rolled_back(tmp_path):
    with virtual(tmp_path) as node:
        updating.send_image(node, NEW)
        updating.start_trial(node, NEW)
        node.port.device.steer(sensor="missing")
        with pytest.raises(UpdateError, match="could not read the sensor, so the old one is back"):
            updating.end_trial(node, NEW, time.monotonic() + 30)
        assert node.firmware().digest != DIGEST


class LosingLine(Line):
    """Loses the first reply to each kind of request."""

    def __init__(self, port):
        super().__init__(port)
        self.lost, self._decoder, self._held = set(), FrameDecoder(MAX_MESSAGE_BYTES), b""

    def read(self, size):
        self._held += (data := self._port.read(size))
        for message in self._decoder.feed(data):
            held, self._held = self._held, b""
            if message[0] - REPLY in self.lost:
                return held
            self.lost.add(message[0] - REPLY)
        return b""


def test_lost_replies_and_noise_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "FIRST_RETRY_S", 0.02)
    monkeypatch.setattr("rotorwatch.node.following.PROBE_AFTER_S", 0.05)
    with virtual(tmp_path) as node:
        with (losing := LosingLine(node.port)).attached(node):
            updating.update(node, image_of(400))
        assert {REQUEST.UPDATE_INSTALL, REQUEST.UPDATE_CONFIRM} <= losing.lost
        with (noisy := NoisyLine(node.port, ["dropped", "flipped"])).attached(node):
            updating.update(node, last := image_of(20_000))
        assert noisy.count > 10
        assert node.firmware().digest == f"{last.digest:08x}"
        assert [event.kind for event in node.events()].count("updated") == 2


@pytest.mark.parametrize(
    ("image", "complaint"),
    [
        (image_of(400, board="nrf52"), "for a nrf52 board, and this is a stm32f4"),
        (image_of(112 * 1024), "has room for 114,688"),
        (image_of(400, store_version=1), "too old to read its store"),
    ],
)
def test_an_image_that_does_not_suit_the_node_is_refused_unwritten(tmp_path, image, complaint):
    with virtual(tmp_path) as node:
        before = node.port.device.panel().flash_operations
        with pytest.raises(NodeError, match=complaint):
            updating.update(node, image)
        assert node.port.device.panel().flash_operations == before


def test_a_node_with_a_newer_store_takes_only_firmware_that_can_read_it(tmp_path):
    with Node(port_with(tmp_path, version=3)) as node:
        with pytest.raises(NodeError, match="too old"):
            updating.send_image(node, NEW)
        updating.send_image(node, able := image_of(400, store_version=3))
        updating.start_trial(node, able)
        assert (node.firmware().trial_left_s, node.status().store.version) == (120, 3)


@pytest.mark.long
def test_a_node_is_updated_through_the_gateway_that_follows_it(tmp_path, file):
    pump = Pump(tmp_path, 1)
    pump.device.steer(speed=3)
    try:
        with running({"pump": pump.port}, database=tmp_path / "plant.db") as gateway:
            until(lambda: gateway.machine("pump").results)
            with pytest.raises(NodeError, match="no bootloader in ROM"):
                flash(pump.port, image=file, rom=True)
            assert flash(pump.port, image=file).route == "link"
            until(lambda: kinds(gateway, "updated"))
    finally:
        pump.unplug()


def test_a_trial_is_seen_through_though_the_gateway_goes_away(tmp_path, file, monkeypatch):
    pump, start_trial = Pump(tmp_path, 1), updating.start_trial
    pump.device.steer(speed=1)
    with ExitStack() as plugged, ExitStack() as following:
        plugged.callback(pump.unplug)
        gateway = following.enter_context(running({"pump": pump.port}))
        until(lambda: gateway.machine("pump").results)
        monkeypatch.setattr(
            updating, "start_trial", lambda *given: (start_trial(*given), following.close())
        )
        assert flash(pump.port, image=file).route == "link"
        with Node(pump.port) as node:
            assert node.firmware().last_outcome == "kept"


def plant_of(tmp_path, *sources):
    points = (f'[[machine.point]]\nname = "P{n}"\n{s}\n' for n, s in enumerate(sources, 1))
    (tmp_path / "plant.toml").write_text('[[machine]]\nname = "Pump"\n' + "".join(points))
    return tmp_path / "plant.toml"


def test_a_plant_is_updated_in_order_up_to_a_failure_and_then_carried_on(cli, tmp_path, file):
    ports = [f'port = "sim://{name}.flash"' for name in "abc"]
    plant = plant_of(tmp_path, ports[0], 'folder = "route"', *ports[1:])
    with Node(f"sim://{tmp_path}/b.flash"):  # another program has it, which is no absence
        stopped = cli("flash", plant, "--image", file)
    assert (stopped.status, stopped.out.count("passed its trial")) == (1, 1)
    assert "P3: " in stopped.err
    assert "1 of 3 nodes up to date" in stopped.err
    assert not (tmp_path / "c.flash").exists()
    again = cli("flash", plant, "--image", file, "--json").json_lines()
    assert [(done["point"][-2:], done["route"]) for done in again] == [
        ("P1", None),
        ("P3", "link"),
        ("P4", "link"),
    ]


def test_a_plant_without_nodes_says_so(tmp_path, file):
    with pytest.raises(InputError, match="no node to update"):
        list(flash_plant(plant_of(tmp_path, 'folder = "route"'), image=file))
