"""The Modbus server, as mbpoll and a bare socket see it."""

import re
import socket
import struct
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from rotorwatch.bindings.families import FAULTS
from rotorwatch.bindings.indicators import INDICATORS
from rotorwatch.errors import InputError
from support.gateways import running, until, until_state
from support.routes import route

pytest.importorskip("pymodbus")

from rotorwatch.gateway import modbus

PAGE = (Path(__file__).parents[3] / "docs/reference/modbus.md").read_text("utf-8")


@pytest.fixture
def poll(tool):
    def read(gateway, unit, table=3):
        host, port = gateway.modbus_address
        words = f"-m tcp -1 -0 -r 0 -c 96 -o 10 -t {table} -a {unit} -p {port} {host}"
        done = subprocess.run([tool("mbpoll"), *words.split()], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [int(value) for value in re.findall(r"\[\d+\]:\s+(\d+)", done.stdout)]

    return read


@pytest.mark.parametrize("live", [True, pytest.param(False, marks=pytest.mark.long)])
def test_no_edit_hands_a_plc_another_machine_unless_it_states_the_unit(works, live):
    for name in "abc":
        route(works.folder.with_name(name), 1)

    def write(first, *rest):
        """Each word is a name, whose first letter is its folder, and then any stated unit."""
        name, *tables = [
            (word[:2], f'folder = "{word[0]}"\n' + f"modbus_unit = {word[2:]}" * bool(word[2:]))
            for word in (first, *rest)
        ]
        more = (f'[[machine.point]]\nname = "{name}"\n{keys}' for name, keys in tables)
        works.write(*name, more="\n".join(more))

    def served():
        return {point.name[5:]: point.unit for point in gateway.machines()}

    write("a.", "b.")
    with ExitStack() as run:
        gateway = run.enter_context(works.running(modbus="0"))
        for words, units in (
            ("c. a. b.", {"c.": None, "a.": None, "b.": 3}),
            ("a. b. c.", {"a.": 1, "b.": 2, "c.": 3}),
            ("a' b. c.", {"a'": 1, "b.": 2, "c.": 3}),
            ("a' c.", {"a'": 1, "c.": None}),
            ("a' c.2", {"a'": 1, "c.": 2}),
            ("a' b.", {"a'": 1, "b.": None}),
        ):
            until(lambda: all(point.place for point in gateway.machines()))  # noqa: B023
            if not live:
                run.close()
            write(*words.split())
            if not live:
                gateway = run.enter_context(works.running(modbus="0"))
            until(lambda: served() == units)  # noqa: B023
            problem = gateway.problems.standing().get("modbus", "")
            assert ("modbus_unit" in problem) == (None in units.values())


def test_nodes_in_another_order_on_the_command_line_are_not_served(new_pump, tmp_path):
    ports = {"fan": new_pump().port, "pump": new_pump().port}
    for given, units in ((ports, {1, 2}), (dict(reversed(ports.items())), {None})):
        with running(given, modbus="0", database=tmp_path / "history.db") as gateway:
            assert {point.unit for point in gateway.machines()} == units


def test_mbpoll_reads_each_point_by_its_place(new_pump, poll):
    fan, pump = new_pump(), new_pump()
    fan.set_zones()
    pump.device.steer(condition="outer-race")
    with running({"z fan": fan.port, "pump": pump.port}, modbus="0") as gateway:
        assert gateway.modbus_address[0] == "127.0.0.1"
        until_state(gateway, "ok", "z fan")
        until(lambda: gateway.machine("pump").severity == "danger")
        well, ill = poll(gateway, 1), poll(gateway, 2)
        assert (well[:4], well[5:9], len(well)) == ([1, 0, 1, 1], [0, 0, 0, 0], 96)
        assert (ill[:4], ill[5]) == ([1, 3, 3, 0b11], 1)
        assert ill[7] >= 1
        health = gateway.machine("z fan").snapshot.health
        assert well[10:12] == [1, 1]  # the first channel, and zone A
        assert well[12] == pytest.approx(1800, rel=0.02)
        assert well[13] / 100 == pytest.approx(health.velocity_mm_s, rel=0.2)
        assert well[15] / 1000 == pytest.approx(health.rms, rel=0.2)
        level_db = (well[32] - 65536) / 100
        assert 10 ** (level_db / 20) == pytest.approx(health.rms, rel=0.2)
        assert (well[64], ill[64 + 13] >= 2) == (0, True)
        assert poll(gateway, 1, table=4)[:3] == well[:3]
        until(lambda: poll(gateway, 1)[4] != well[4])

        for each in (fan, pump):
            each.unplug()
        until(lambda: not any(machine.online for machine in gateway.machines()))
        well, ill = poll(gateway, 1), poll(gateway, 2)
    assert (well[1:4], ill[1:4]) == ([65535, 8, 0b1000000], [3, 8, 0b1000010])
    assert ({*well[10:20], *well[21:32]}, {well[20], *well[32:64]}) == ({65535}, {32768})


def test_each_bad_request_has_its_exception_and_a_stalled_gateway_gives_no_values(
    pump, monkeypatch
):
    with (
        running({"pump": pump.port}, modbus="127.0.0.1:0") as gateway,
        socket.create_connection(gateway.modbus_address, 30) as line,
    ):

        def ask(unit, request):
            line.sendall(
                struct.pack(">3HB", 7, 0, len(request) // 2 + 1, unit) + bytes.fromhex(request)
            )
            return line.recv(300)[7:].hex()

        # By the Modbus application protocol, section 7.
        assert ask(1, "0400000001") == "04020001"
        assert ask(1, "0600010000") == "8601"
        assert ask(1, "1000010001020000") == "9001"
        assert ask(1, "050000ff00") == "8501"
        assert ask(1, "0100000001") == "8101"
        assert ask(1, "0800040000") == "8801"
        assert ask(1, "04005f0002") == "8402"
        assert [ask(1, f"040000{count:04x}")[:2] for count in (0, 126)] == ["84"] * 2
        assert [ask(unit, "0400000001") for unit in (0, 2, 255)] == ["840a"] * 3
        monkeypatch.setattr(modbus, "STALLED_S", -1)
        assert ask(1, "0400000001") == "8404"
        with pytest.raises(InputError, match="choose another with --modbus"):
            running({"fan": "sim://unused"}, modbus=str(gateway.modbus_address[1])).__enter__()


def test_the_page_numbers_faults_and_indicators_as_the_core_does():
    stated = dict(re.findall(r"(\d+) `([a-z0-9-]+)`", PAGE.partition("## Faults")[2]))
    assert [stated[str(n)] for n in range(1, len(FAULTS) + 1)] == list(FAULTS)
    assert [stated[str(32 + n)] for n in range(13)] == list(INDICATORS[:13])
    assert len(INDICATORS) <= 32
