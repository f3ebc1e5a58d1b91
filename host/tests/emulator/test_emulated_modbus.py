"""The shipped image as a Modbus device: its driver enable, its timing, and outside masters."""

import pytest

from rotorwatch import flash
from rotorwatch.bindings.modbus import is_sound, sealed
from rotorwatch.bindings.protocol import HEAD, REQUEST
from rotorwatch.node import Node
from rotorwatch.node.addressing import move
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.tunnel import Tunnel
from support.lines import check_outside_masters, on_a_device
from support.stm32_image import needs_image, programmed_flash, sensor_model
from tools.bench.bench_line import ask, reply_delays_s, take_address
from tools.emulated_board import connect, power_up

pytestmark = needs_image

READ_ALL = sealed(bytes([9, 4, 0, 0, 0, 96]))


@pytest.mark.parametrize(
    ("line", "silence_s"),
    [(LineSettings(9), 1.75e-3), (LineSettings(9, 9600, "none"), 3.5 * 11 / 9600)],
)
def test_a_read_is_answered_after_the_silence_while_the_node_computes(line, silence_s):
    board = power_up(cycles_per_instruction=2.6)
    node = connect(board)
    node.push(sensor_model())
    node.set(interval_s=1)
    take_address(board, node, line)
    delays_s = reply_delays_s(board, READ_ALL, 12)
    assert silence_s <= min(delays_s) <= max(delays_s) < silence_s + 1e-3
    assert board.usart.longest_drive_s < 50e-6


def test_only_a_whole_frame_with_its_address_raises_the_driver_enable():
    board = power_up()
    take_address(board, connect(board), LineSettings(9))
    board.usart.turn = None
    for burst in (sealed(bytes([8, 4, 0, 0, 0, 1])), READ_ALL[:4], READ_ALL[4:], bytes(300)):
        board.send(burst)
        board.run(0.04)
    board.send(b"\x55" + READ_ALL)
    board.run(0.04)
    assert (board.usart.turn, board.take_output()) == (None, b"")
    assert is_sound(ask(board, READ_ALL))


def test_an_erase_neither_holds_the_line_nor_makes_a_late_reply():
    board = power_up()
    node = connect(board)
    size = len(sensor_model().table.data)
    take_address(board, node, LineSettings(9))
    tunnel, erases, sequence = Tunnel(), board.cells.erases, 0
    while board.cells.erases == erases:
        sequence += 1
        begin = (0).to_bytes(4, "little") + size.to_bytes(4, "little")
        tunnel.begin(HEAD.pack(REQUEST.WRITE_BEGIN, 0, sequence) + begin)
        reply = ask(board, sealed(b"\x09" + tunnel.next_pdu()))
    assert reply == b""
    board.run(3)
    assert board.take_output() == b""
    assert is_sound(ask(board, READ_ALL))
    assert board.usart.longest_drive_s < 50e-6


def test_a_sensor_interrupt_that_hangs_does_not_hold_the_line():
    board = power_up()
    take_address(board, connect(board), LineSettings(9))
    read, status = board._spi.read, 0x8  # which then shows no further byte as complete
    board._spi.read = lambda at: (board.time.stall(20e-6) or 0) if at == status else read(at)
    board.run(0.01)
    board.send(READ_ALL)
    board.run(0.05)
    assert is_sound(board.take_output())
    assert board.usart.turn.released_s - board.usart.turn.sent_s < 50e-6


def test_a_completion_flag_left_by_earlier_bytes_does_not_cut_a_reply_short():
    board = power_up()
    take_address(board, connect(board), LineSettings(9))
    board.send(READ_ALL)
    board.run(0.006)
    assert board.usart.turn.released_s is None
    board.usart._complete = True  # as when they end between its clearing and the start of DMA
    board.run(0.05)
    assert is_sound(board.take_output())


def test_a_node_that_may_be_waiting_for_its_supply_gives_no_stale_registers():
    board = power_up()
    take_address(board, connect(board), LineSettings(9))
    board.supply.volts = 2.72  # as on a chip whose reset trips later than its detector
    assert ask(board, READ_ALL) == b""
    board.set_supply(3.3)
    assert is_sound(ask(board, READ_ALL))


def test_outside_masters_read_the_image(tool, tmp_path):
    (tmp_path / "chip.flash").write_bytes(programmed_flash())
    with Node(f"emu://{tmp_path}/chip.flash") as node:
        move(node, LineSettings(9), ask_first=False)
        node.reset()
        assert node.status().line == LineSettings(9)
        node.route.wire(LineSettings(9))
        with on_a_device(node.port) as device:
            check_outside_masters(tool("mbpoll"), device, 9)


@pytest.mark.long
def test_a_node_with_an_address_is_flashed_through_its_rom_and_keeps_it(tmp_path):
    (chip := tmp_path / "chip.flash").write_bytes(programmed_flash())
    with Node(f"emu://{chip}") as node:
        move(node, LineSettings(5), ask_first=False)
    assert flash(f"emu://{chip}?boot0=1", address=5, rom=True).route == "rom"
