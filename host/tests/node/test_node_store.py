"""Stores that other firmware wrote. They are made here from the bytes that the manual gives."""

import struct

import pytest

from rotorwatch import Node
from rotorwatch.bindings.protocol import OBJECT
from rotorwatch.errors import NodeError
from rotorwatch.node.transfers import read_object, write_object
from support.nodes import classifier, snapshots
from support.stores import port_with

SETTINGS, CHECKPOINT, EVENT = 2, 3, 5


def settings(range_g=4, interval_s=10):
    return struct.pack("<3I32x", 1, range_g, interval_s)


def field(tag, payload):
    return struct.pack("<HH", tag, len(payload)) + payload + bytes(-len(payload) % 4)


def test_a_newer_store_is_left_alone_and_never_shown_as_free_of_alarms(tmp_path):
    port = port_with(tmp_path, (SETTINGS, settings()), version=3)
    before = (tmp_path / "node.flash").read_bytes()
    with Node(port) as node:
        for request in (
            *(node.acknowledge, node.learn, node.set, node.events, node.backup, node.capture),
            lambda: node.learn(add=True),
            lambda: node.push(classifier()),
            lambda: node.remove("baseline"),
        ):
            with pytest.raises(NodeError, match="newer firmware wrote its store"):
                request()
        node.port.device.press_button()
        node.port.device.run(2000)
        node.reset()
        status = node.status()
        assert (status.store.newer, status.store.version, status.state) == (True, 3, None)
        assert (status.alarm_latched, node.port.device.panel().alarm_pin) == (True, True)
    assert (tmp_path / "node.flash").read_bytes()[64 : len(before)] == before[64:]


def test_the_commands_tell_of_a_newer_store_and_erase_no_other(cli, tmp_path):
    port = port_with(tmp_path, (SETTINGS, settings()), version=3)
    assert "NOT WATCHED: newer firmware" in cli("node", "status", port).out
    assert "newer firmware wrote its store" in cli("stream", port).err
    assert "store is empty" in cli("node", "erase", port).out
    with Node(port) as node:
        status = node.status()
        assert (status.store.version, status.alarm_latched) == (2, False)
        assert node.events()[0].summary == "a store of version 3 was erased"
        with pytest.raises(NodeError, match="only a store that newer firmware wrote"):
            node.erase()


def test_a_newer_flash_file_is_left_alone(tmp_path):
    port = port_with(tmp_path, title=3)
    before = (tmp_path / "node.flash").read_bytes()
    with pytest.raises(NodeError, match="a newer rotorwatch wrote"):
        Node(port)
    assert (tmp_path / "node.flash").read_bytes() == before


@pytest.mark.parametrize(
    "stored", [settings(range_g=3), settings()[:40], settings() + field(9, b"cut short")[:8]]
)
def test_invalid_settings_are_reported_until_they_are_set(cli, tmp_path, stored):
    port = port_with(tmp_path, (SETTINGS, stored))
    assert "INVALID" in cli("node", "status", port).out
    with Node(port) as node:
        assert any("settings are invalid" in event.summary for event in node.events())
        with pytest.raises(NodeError, match="an argument is out of range"):
            write_object(node.exchange, OBJECT.SETTINGS, stored)
        node.set()
        assert not node.status().store.invalid_settings


def test_a_decayed_record_is_reported_and_no_earlier_one_comes_back(cli, tmp_path):
    clear, latched = (struct.pack("<I", 2) + field(1, bytes([on, 0, 0, 0])) for on in (0, 1))
    earlier = (SETTINGS, settings(interval_s=10)), (CHECKPOINT, clear)
    newer = (SETTINGS, settings(interval_s=20)), (CHECKPOINT, latched)
    port, flash = port_with(tmp_path, *earlier, *newer), tmp_path / "node.flash"
    for _, payload in newer:
        flash.write_bytes(flash.read_bytes().replace(payload, payload[:-1] + b"\x10"))
    said = cli("node", "status", port).out
    assert ("INVALID" in said, "ALARM latched" in said) == (True, True)


def test_a_write_of_settings_replaces_its_own_fields_and_keeps_the_others(tmp_path):
    long, short = field(900, bytes(range(256)) * 8), field(901, b"odd")
    with Node(port_with(tmp_path, (SETTINGS, settings() + long + short))) as node:
        backup = node.backup()
        node.set(interval_s=20)
        assert read_object(node.exchange, OBJECT.SETTINGS) == settings(4, 20) + long + short
        newer = settings(8) + field(900, b"") + field(902, b"more")
        write_object(node.exchange, OBJECT.SETTINGS, newer)
        assert read_object(node.exchange, OBJECT.SETTINGS) == newer + short
        node.restore(backup)
        assert node.backup() == backup


@pytest.mark.parametrize(
    "rest",
    [
        b"",
        field(77, b"another monitor's learning"),
        field(3, b"nonsense"),
        field(3, bytes(99))[:20],
    ],
)
@pytest.mark.parametrize("latched", [False, True])
def test_the_latch_is_read_whatever_follows_it(tmp_path, latched, rest):
    unknown_fault = 9
    latch = field(1, bytes([latched, 1, unknown_fault, 0]) + b"grown")
    with Node(port_with(tmp_path, (CHECKPOINT, struct.pack("<I", 2) + latch + rest))) as node:
        assert node.status().alarm_latched == latched
        assert "unreadable" not in [event.kind for event in node.events()]


def test_a_latch_that_cannot_be_read_counts_as_set_until_it_is_acknowledged(tmp_path):
    with Node(port_with(tmp_path, (CHECKPOINT, b"nonsense"))) as node:
        assert any("latch could not be read" in event.summary for event in node.events())
        node.reset()
        assert node.acknowledge()
        node.reset()
        assert not node.status().alarm_latched


def test_an_event_keeps_the_signal_that_it_was_about_behind_an_unknown_field(tmp_path):
    z_at_1000_hz = struct.pack("<ffHH4B", 1000, 1, 1, 0, 3, 0, 0, 0)
    event = struct.pack("<II80x", 0, 3) + field(500, b"later") + field(2, z_at_1000_hz)
    with Node(port_with(tmp_path, (EVENT, event))) as node:
        signal = node.events()[0].signal
        assert (signal.channel_names, signal.rate_hz) == (("Z",), 1000)
        assert snapshots(node.follow(), 1)[0].signal.channel_names == ("X", "Y", "Z")
