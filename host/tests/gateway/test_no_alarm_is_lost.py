"""Alarms, escalations and a lost watch in, against what comes out of every output."""

import re
import signal
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from rotorwatch.errors import NodeError
from rotorwatch.gateway import History
from rotorwatch.node import Node
from rotorwatch.node.relay import open_relay
from support.brokers import ROOT, free_port
from support.gateways import appender, lines_of, until

httpx = pytest.importorskip("httpx")
pytest.importorskip("apprise")
pytest.importorskip("pymodbus")

QUICKENED = """
from rotorwatch.commands import main
from rotorwatch.gateway import courier, link, mqtt, service, watching
service.TICK_S = link.RECONNECT_AFTER_S = link.REQUEST_CHECK_S = 0.05
courier.RETRY_S = mqtt.RECONNECT_S = (0.2, 0.2)
courier.OPINION_PATIENCE_S, watching.GRACE_S = 0, 0.2
main()
"""


def test_none_is_lost_to_kill_9_failing_programs_and_a_stalled_broker(
    new_pump, broker, chat, tmp_path, cli
):
    pump, fan, database, told = new_pump(), new_pump(), tmp_path / "h.db", tmp_path / "told.jsonl"
    ports, web, modbus = [f"pump={pump.port}", f"fan={fan.port}"], free_port(), free_port()
    words = [
        *("stream", *ports, "--db", database, "--quiet", "--name", "plant", "--mqtt", broker.url),
        *("--on-alarm", appender(told, before='[ -e "$1.mended" ] || exit 1')),
        *("--notify", chat.listed_in(tmp_path / "urls"), "--listen", web, "--modbus", modbus),
    ]

    @contextmanager
    def until_killed():
        with subprocess.Popen([sys.executable, "-c", QUICKENED, *map(str, words)]) as process:
            try:
                yield
            finally:
                process.kill()
        until(is_let_go)

    def is_let_go():
        """An alarm program that was just being started may hold the gateway's socket a moment."""
        with suppress(NodeError):
            return open_relay(pump.port) is None

    def stored():
        with History(database) as history:
            return history.events(["alarm", "watch-lost"])

    def get(path):
        return httpx.get(f"http://127.0.0.1:{web}/{path}", trust_env=False, timeout=30)

    def worsen(**change):
        pump.device.steer(**change)
        pump.device.run(600)

    broker.start()
    with broker.subscriber("pager") as heard:
        chat.working = False
        with until_killed():
            until(lambda: heard(f"{ROOT}/pump/state"))
            broker.send(signal.SIGSTOP)
            worsen(condition="outer-race", severity=0.1)
            until(stored)
        worsen(
            severity=1.0
        )  # while nothing runs, and it is read first by a gateway with no outputs
        assert cli("stream", *ports, "--db", database, "--count", 1).status == 0
        with until_killed():
            worsen(severity=2.6)
            until(lambda: any("getting worse" in event["summary"] for event in stored()))
            fan.device.steer(sensor="stuck")
            until(lambda: stored()[-1]["kind"] == "watch-lost")
        with Node(pump.port) as node:
            logged = [event.number for event in node.events() if event.kind == "alarm"]
        assert (lines_of(told), chat.messages, heard(f"{ROOT}/pump/alarm")) == ([], [], [])

        events = stored()
        assert [event["number"] for event in events if "number" in event] == logged
        assert len(events) >= len(logged) + 2 >= 4
        alarms, ids = len(events) - 1, {event["id"] for event in events}
        broker.send(signal.SIGCONT)
        told.with_suffix(".jsonl.mended").touch()
        chat.working = True
        with until_killed():
            until(lambda: {event["id"] for event in lines_of(told)} == ids)
            until(lambda: {m["message"].rpartition(" ")[2] for m in chat.messages} == ids)
            topics = (f"{ROOT}/pump/alarm", f"{ROOT}/fan/watch")
            until(lambda: {event["id"] for topic in topics for event in heard(topic)} == ids)
            assert {event["id"] for event in get("api/alarms").json()["events"]} == ids
            counted = dict(re.findall(r"(?m)^rotorwatch_(\S+_total\S+) (\d+)", get("metrics").text))
            assert counted['alarms_total{machine="pump"}'] == str(alarms)
            assert counted['escalations_total{machine="pump"}'] == str(alarms - 1)
            assert counted['watches_lost_total{machine="fan"}'] == "1"
            with socket.create_connection(("127.0.0.1", modbus), 30) as line:
                for unit, counts in ((1, (0, alarms, 0)), (2, (2, 0, 1))):
                    line.sendall(struct.pack(">3H2B2H", 1, 0, 6, unit, 4, 6, 3))
                    assert struct.unpack(">3H", line.recv(99)[9:]) == counts
