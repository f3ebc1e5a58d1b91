"""A shared line at 115,200 baud, in the time of its simulation and of the emulator."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from pymodbus.client import ModbusSerialClient
from pymodbus.exceptions import ModbusException
from serial import Serial

from rotorwatch.bindings.modbus import CHARACTER_BITS, DEFAULT_LINE_BAUD, FUNCTION, sealed
from rotorwatch.bindings.protocol import HEAD, REQUEST
from rotorwatch.emulator.board import Board
from rotorwatch.gateway import Gateway, GatewayOptions, lines
from rotorwatch.gateway.points import Point
from rotorwatch.node import Node
from rotorwatch.node.images import read_image
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.line_terminal import simulate_line
from rotorwatch.node.ports import open_port
from rotorwatch.node.tunnel import Tunnel
from rotorwatch.node.updating import send_image
from rotorwatch.node.virtual_line import Burst, Wiring
from rotorwatch.node.wire import PATIENCE_S, NoReplyError, Wire
from tools.bench.bench_node import simulated_model
from tools.bench.timing import Figure
from tools.emulated_board import connect, power_up

NODES = 20
_STEP_S = 0.002
_FOREIGN, _READS = 9, 200


def ask(board: Board, frame: bytes) -> bytes:
    """Send a frame to an emulated board, and give its reply if one begins in time."""
    board.usart.turn = None
    board.send(frame)
    while not board.serial_is_quiet:
        board.run(_STEP_S)
    end_s = board.time.now + PATIENCE_S
    while (turn := board.usart.turn) is None or turn.released_s is None:
        if turn is None and board.time.now > end_s:
            break
        board.run(_STEP_S)
    return board.take_output()


def take_address(board: Board, node: Node, line: LineSettings) -> None:
    node.exchange.call(REQUEST.LINE, line.to_bytes())
    board.run(PATIENCE_S)
    tunnel = Tunnel()
    tunnel.begin(HEAD.pack(REQUEST.STATUS, 0, 0))
    while not tunnel.take(ask(board, sealed(bytes([line.address]) + tunnel.next_pdu()))[1:-2]):
        pass


def reply_delays_s(board: Board, frame: bytes, reads: int) -> list[float]:
    """From the end of each request to the start of its reply, at moments that differ."""
    delays_s, pauses = [], random.Random(0)
    for _ in range(reads):
        board.run(pauses.uniform(0, 0.03))
        ask(board, frame)
        assert board.usart.turn
        delays_s.append(board.usart.turn.driven_s - board.usart.turn.heard_s)
    return delays_s


def read_figure(folder: Path) -> Figure:
    board = power_up(cycles_per_instruction=2.6)
    node = connect(board)
    node.push(simulated_model(folder / "model", "chmm"))
    node.set(interval_s=1)
    take_address(board, node, LineSettings(1))
    delays_s = reply_delays_s(board, sealed(bytes([1, 4, 0, 0, 0, 96])), 200)
    detail = "the slowest of 200, with the silence of 1.75 ms; it classifies and judges meanwhile"
    return Figure("Line: the image begins its reply", 1e3 * max(delays_s), "ms", 10, True, detail)


def image_figure(name: str, node: Node, port: Any) -> Figure:
    """From the first piece to the last reply. The one erase comes before."""
    image = read_image()
    times_s: list[float] = []
    image = image.with_code(image.code + b"next")

    def watch(request: Burst, reply: Burst | None) -> None:
        pdu = request.data[1:]
        if pdu[0] == FUNCTION.SEND and (times_s or pdu[4] == REQUEST.UPDATE_WRITE):
            times_s.extend([request.start_s, (reply or request).end_s])

    port.device.watcher = watch
    size = send_image(node, image)
    port.device.watcher, took_s = None, times_s[-1] - times_s[0]
    ratio = took_s / (size * CHARACTER_BITS / DEFAULT_LINE_BAUD)
    detail = f"{size:,} bytes in {took_s:.1f} s, against their time on the wire"
    return Figure(f"Line: sending an image, {name}", ratio, "x", 1.3, True, detail)


@contextmanager
def following(url: str, history: Path) -> Iterator[tuple[Gateway, Any]]:
    """A gateway on all the nodes, and its port."""
    ports, halt = [], threading.Event()

    def opened(*arguments: Any) -> Any:
        ports.append(open_port(*arguments))
        return ports[-1]

    def loop() -> None:
        while not halt.is_set():
            gateway.step()

    points = [Point(str(n), url, line=LineSettings(n)) for n in range(1, NODES + 1)]
    options = GatewayOptions(database=history)
    with patch.object(lines, "open_port", opened), Gateway(points, options) as gateway:
        thread = threading.Thread(target=loop)
        thread.start()
        try:
            while not all(machine.snapshot for machine in gateway.machines()):
                time.sleep(0.1)
            yield gateway, ports[0]
        finally:
            halt.set()
            thread.join()


def alarm_figure(name: str, gateway: Gateway, port: Any, nodes: range, target_s: float) -> Figure:
    """The waveforms of the earlier alarms keep the line full."""
    delays_s, pauses = [], random.Random(0)
    for number in nodes:
        node = port.device.nodes[number]
        node.steer(condition="unbalance", level=30)
        while True:
            time.sleep(pauses.uniform(0.3, 0.9))
            start_s = port.clock()
            node.run(60)
            if node.panel().alarm_pin:
                break
        while not gateway.machine(str(number)).alarms:
            time.sleep(0.002)
        delays_s.append(port.clock() - start_s)
    detail = f"the slowest of {len(nodes)}; {port.device.collisions} collisions"
    return Figure(f"Line: an alarm, {name}", max(delays_s), "s", target_s, True, detail)


def read_costs_s(read: Callable[[int], object]) -> tuple[float, float]:
    """The CPU time and the line's time for a read of the whole map, also from another maker."""
    cpu_s, line_s = time.thread_time(), time.perf_counter()
    for address in (1, _FOREIGN) * (_READS // 2):
        with suppress(NoReplyError, ModbusException):
            read(address)
    return (time.thread_time() - cpu_s) / _READS, (time.perf_counter() - line_s) / _READS


def peer_figures(folder: Path, noise: float) -> Iterator[Figure]:
    """Each master meets the same damage, and waits as long for a reply to begin."""
    wiring = Wiring(1, foreign=_FOREIGN, noise=noise)
    with simulate_line(folder, wiring) as (device, _), Serial(device) as port:
        wire = Wire(port, LineSettings(1, parity="none"))
        ours = read_costs_s(lambda address: wire.ask(address, bytes([4, 0, 0, 0, 96])))
    with (
        simulate_line(folder, wiring) as (device, _),
        ModbusSerialClient(
            device, baudrate=DEFAULT_LINE_BAUD, timeout=PATIENCE_S, retries=0
        ) as client,
    ):
        theirs = read_costs_s(lambda at: client.read_input_registers(0, count=96, device_id=at))
    for what, our_s, their_s in zip(("CPU", "line"), ours, theirs, strict=True):
        name = f"Line: pymodbus's {what} time for a read over ours, with a noise of {noise:g}"
        yield Figure(name, their_s / our_s, detail=f"{1e3 * their_s:.2f} and {1e3 * our_s:.2f} ms")


def run() -> Iterator[Figure]:
    logging.disable(logging.ERROR)
    with TemporaryDirectory() as scratch:
        yield read_figure(Path(scratch))
        for noise in (0, 0.001):
            yield from peer_figures(Path(scratch, "peer"), noise)
        with Node(f"simline://{scratch}/alone?nodes=1", address=1) as node:
            yield image_figure("with the line to itself", node, node.port)
        url = f"simline://{scratch}/line?nodes={NODES}"
        with (
            following(url, Path(scratch, "plant.db")) as (gateway, port),
            Node(url, address=1) as node,
        ):
            yield image_figure(f"while a gateway follows {NODES} nodes", node, port)
            done = threading.Event()

            def update_again_and_again() -> None:
                image = read_image()
                for number in count():
                    if done.is_set():
                        return
                    send_image(node, image.with_code(image.code + number.to_bytes(4)))

            updating = threading.Thread(target=update_again_and_again)
            updating.start()
            yield alarm_figure("during an update", gateway, port, range(2, 10), 2)
            done.set()
            updating.join()
            yield alarm_figure(f"of {NODES} nodes", gateway, port, range(10, NODES + 1), 1)
