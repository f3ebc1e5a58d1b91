"""What the tests of the gateway share: taught nodes on serial devices, and a gateway to drive."""

import json
import shlex
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from rotorwatch.bindings.monitor import Monitor
from rotorwatch.bindings.protocol import BENCH, NODE_ID_BYTES
from rotorwatch.gateway import Gateway, GatewayOptions
from rotorwatch.gateway.metrics import GatewayCollector
from rotorwatch.models import Model, signal_fields
from rotorwatch.node import Node
from rotorwatch.node.scenario import Scenario
from rotorwatch.node.virtual import simulate
from rotorwatch.physics import machine_from
from rotorwatch.plant import survey
from rotorwatch.recordings import SignalSpec
from rotorwatch.simulation import SimulatedMachine
from support.routes import MACHINE

NDE = "Pump/NDE"
PATIENCE_S = 30
SPEED = 600  # ten snapshots in a real second
# A node gives up a transfer after a minute of its own time: at SPEED, a host's pause of 0.1 s.
TRANSFER_SPEED = 10


@cache
def _taught():
    """The flash of a node that has learned its pump, on one axis at 12 kHz to be quick."""
    monitor = Monitor(signal_fields(SignalSpec(12_000, "g", (), ("x",))))
    monitor.learn(10)
    for seed in range(10):
        monitor.snapshot([SimulatedMachine(12_000, 1, seed=seed).generate(1200)])
    with TemporaryDirectory() as folder:
        with Node(f"sim://{folder}/node.flash") as node:
            node.push(Model(monitor.table()))  # only for the sensor to adopt its signal
            node.learn(1800, machine=machine_from(rpm=1800, bearing="6205"))
            node.port.device.run(1850)
        return Path(folder, "node.flash").read_bytes()


def taught_flash(path, number=1):
    """Make `path` the flash of a taught node, whose ID is `number`."""
    data, end = bytearray(_taught()), BENCH.FLASH_HEADER_BYTES
    data[end - NODE_ID_BYTES : end] = number.to_bytes(NODE_ID_BYTES)
    path.write_bytes(data)
    return path


class Pump:
    """A taught node on the serial device `port`. `device` steers it while it is plugged in."""

    def __init__(self, folder, number):
        self.flash = taught_flash(folder / f"{number}.flash", number)
        self.port = str(folder / f"tty{number}")
        self._plugged = ExitStack()
        self.plug_in()

    def plug_in(self, speed=SPEED):
        node = simulate(self.flash, Scenario(speed=speed), self.port)
        self.device = self._plugged.enter_context(node)[1]

    def unplug(self):
        self._plugged.close()

    def set_zones(self):
        with Node(self.port) as node:
            node.set(machine=machine_from(iso_class="large-flexible"))

    def have_an_alarm(self):
        """A fault that comes, latches the alarm, and goes, all at once."""
        self.device.steer(condition="outer-race")
        self.device.run(600)
        self.device.steer(condition="healthy")
        self.device.run(600)


class Works:
    """A plant file, whose machine Pump has the point NDE: at first, the `folder`."""

    def __init__(self, home):
        self.path, self.folder, self.state = home / "plant.toml", home / "NDE", home / "survey"
        self.database, self.told = home / "plant.db", home / "told.jsonl"
        self.write()

    def write(self, name="NDE", source='folder = "NDE"', point="", machine=MACHINE, more=""):
        scratch = self.path.with_suffix(".new")
        scratch.write_text(
            f'[[machine]]\nname = "Pump"\n{machine}\n'
            f'[[machine.point]]\nname = "{name}"\n{source}\n{point}\n{more}\n'
        )
        scratch.replace(self.path)

    def running(self, **options):
        return running(self.path, database=self.database, on_alarm=appender(self.told), **options)

    def survey(self):
        return survey(self.path, state=self.state).machines[0]


class Chat:
    """A service on loopback for Apprise's `json://`. It takes `messages` only while `working`."""

    def __init__(self):
        self.messages, self.refused, self.working = [], 0, True
        chat = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                taken = chat.working
                chat.messages += [message] * taken
                chat.refused += not taken
                self.send_response(200 if taken else 500)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self._server.server_port}/secret"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def listed_in(self, path):
        path.write_text(f"# the shift\n\n{self.url}\n")
        return path

    def close(self):
        self._server.shutdown()
        self._server.server_close()


@contextmanager
def running(ports, **options):
    """A gateway whose loop runs in a thread."""
    stop, failures = threading.Event(), []

    def loop():
        try:
            while not stop.is_set():
                gateway.step()
        except Exception as error:
            failures.append(error)

    with Gateway(ports, GatewayOptions(**{"name": "plant"} | options)) as gateway:
        thread = threading.Thread(target=loop)
        thread.start()
        try:
            yield gateway
        finally:
            stop.set()
            thread.join()
            if failures:
                raise failures[0]


def until(condition):
    """Wait for `condition()` to give something true, and return that."""
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def until_state(gateway, state, name="pump"):
    until(lambda: gateway.machine(name).state == state)
    return gateway.machine(name)


def judged(gateway, recordings, name=NDE):
    def done():
        point = gateway.states.get(name)
        return point and point.result and point.result.recordings == recordings and point

    return until(done)


def until_opinion(gateway, name="pump"):
    return until(lambda: (gateway.history.last_alarm(name) or {}).get("second_opinion"))


def samples(gateway, name):
    found = {each.name: each.samples for each in GatewayCollector(gateway._view).collect()}
    return [(sample.labels, sample.value) for sample in found[f"rotorwatch_{name}"]]


def gauges(gateway, *names):
    return [next((value for _, value in samples(gateway, name)), None) for name in names]


def more_results(gateway, count, name="pump"):
    before = gateway.machine(name).results
    until(lambda: gateway.machine(name).results >= before + count)


def kinds(gateway, *wanted):
    return [row["kind"] for row in gateway.history.rows() if row["kind"] in wanted]


def appender(path, before=""):
    """A command that adds its standard input to a file."""
    script = path.with_suffix(".sh")
    script.write_text(f'{before}\ncat >> "$1"\n')
    return shlex.join(["sh", str(script), str(path)])


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
