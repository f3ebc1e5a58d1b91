"""The drivers of the shipped image, and the emulator's rules, on a board run in this process."""

import struct
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from rotorwatch.bindings.link import encode_frame
from rotorwatch.bindings.protocol import HEAD, LEARN, REQUEST
from rotorwatch.emulator.core import arm
from rotorwatch.emulator.peripheral import Violation
from rotorwatch.emulator.rcc import ResetFlags
from rotorwatch.emulator.supply import SuppliedFlash
from rotorwatch.health import assess_health
from rotorwatch.node.formatting import status_rows
from rotorwatch.node.pulses import SimulatedTachometer
from rotorwatch.node.scenario import Scenario, ScenarioMachine
from rotorwatch.physics import machine_from
from rotorwatch.simulation import SimulatedMachine
from support.stm32_image import needs_image, sensor_model
from tools import emulated_board
from tools.bench.bench_node import LEARNED_S, TRAIN, simulated_model
from tools.emulated_board import connect

pytestmark = needs_image

G_PER_COUNT = {2: 0.061e-3, 4: 0.122e-3, 8: 0.244e-3, 16: 0.488e-3}  # from the datasheet


class Ramp:
    """Each sample tells its own number, in counts at 16 g, so that a lost or repeated one shows."""

    PERIOD = 30_000

    def __init__(self):
        self.made = 0

    def __call__(self, at_s, count):
        numbers = (self.made + np.arange(count)) % self.PERIOD
        self.made += count
        return np.float32([numbers, -numbers, numbers // 2]) * np.float32(G_PER_COUNT[16])


def power_up(vibration=None, flash=b"", **parts):
    return emulated_board.power_up(vibration or Ramp(), flash, **parts)


def program(*halfwords):
    """A flash that starts with these Thumb instructions."""
    vectors = struct.pack("<II", 0x2000_1000, 0x0800_0009)
    return (vectors + struct.pack(f"<{len(halfwords)}H", *halfwords)).ljust(512 * 1024, b"\xff")


def stores(*writes):
    """A flash that writes each (address, word), and then sleeps."""
    code = []
    for address, value in writes:
        # ldr r0, [pc, #4]; ldr r1, [pc, #8]; str r1, [r0]; b past the two words
        code += [
            0x4801,
            0x4902,
            0x6001,
            0xE003,
            *struct.unpack("<4H", struct.pack("<II", address, value)),
        ]
    return program(*code, 0xBF30)


# ---- The drivers ----


@pytest.mark.parametrize("rc_percent", [-8, -4, 0, 3, 4.5])
@pytest.mark.parametrize("crystal_mhz", [8, 12, 16, 25])
def test_each_crystal_carries_the_link_over_the_rc_oscillators_range(crystal_mhz, rc_percent):
    board = power_up(crystal_hz=crystal_mhz * 1e6, hsi_hz=16e6 * (1 + rc_percent / 100))
    assert board.rcc.core_hz == pytest.approx(100e6)
    assert connect(board).status().processor.crystal_hz == crystal_mhz * 1e6


def test_a_crystal_has_100_ms_to_start_even_by_the_fastest_rc_oscillator():
    board = power_up(crystal_start_s=0.1, hsi_hz=16e6 * 1.045)
    board.run(0.1)
    assert connect(board).status().processor.crystal_hz == 25e6


@pytest.mark.parametrize("crystal_mhz", [0, 4, 11.0592, 20])
def test_any_other_board_runs_from_the_rc_oscillator_and_says_so(crystal_mhz):
    board = power_up(crystal_hz=crystal_mhz * 1e6, hsi_hz=16.016e6)
    board.run(0.1)
    assert board.rcc.core_hz == pytest.approx(100.1e6)
    node = connect(board)
    assert "RC OSCILLATOR" in dict(status_rows(node.identity, node.status()))["clock"]


@pytest.mark.parametrize("rc_share", [0.92, 1.045])
def test_the_pll_stays_within_its_limits_on_any_rc_oscillator(rc_share):
    board = power_up(crystal_hz=0, hsi_hz=16e6 * rc_share)
    board.run(0.1)
    assert board.rcc.core_hz == pytest.approx(100e6 * rc_share)


@pytest.mark.parametrize("degrees", [-40, 24.5, 105])
def test_the_sensors_temperature_is_reported_while_it_answers(degrees):
    board = power_up()
    board.sensor.temperature_c = degrees
    board.run(1.1)
    node = connect(board)
    assert node.status().temperature_c == degrees
    board.sensor.connected = False
    board.run(0.2)
    assert node.status().temperature_c is None


def test_a_node_whose_crystal_breaks_restarts_without_it():
    board = power_up()
    board.break_crystal()
    board.run(0.2)
    assert connect(board).status().reset_cause == "crash"


def test_each_reset_is_reported_with_its_cause():
    board = power_up()
    node = connect(board)
    causes = [node.status().reset_cause]
    node.reset()
    causes.append(node.status().reset_cause)
    for flags in (ResetFlags.PIN, ResetFlags.BROWN_OUT):
        board.reset(flags)
        board.run(0.06)
        causes.append(node.status().reset_cause)
    assert causes == ["power-on", "software", "pin", "brown-out"]


def test_the_watchdog_outlasts_an_erase_but_not_a_hang():
    board = power_up()
    node = connect(board)
    board.time.skip(2 * 4.0)
    assert node.status().reset_cause == "power-on"
    board.time.skip(12.0)
    board.run(0.06)
    assert node.status().reset_cause == "watchdog"


def test_the_image_takes_no_tick_that_the_rom_bootloader_has_left_running():
    board = power_up()
    connect(board).enter_bootloader()
    board.run(0.01)
    board.send(bytes.fromhex("7f 21de 08000000 08"))  # Go, at 60 MHz
    nvic, clocks_hz = board._nvic, set()
    nvic.write(0x14, 59_999)  # SysTick, each millisecond
    nvic.write(0x10, 0b111)
    activate = nvic.activate
    nvic.activate = lambda exception: (clocks_hz.add(board.rcc.core_hz), activate(exception))
    board.run_loader()
    board.run(0.02)
    assert clocks_hz == {100e6}


def test_a_stack_that_overflows_restarts_the_node_without_waiting_for_the_watchdog():
    board = power_up()
    board.core._engine.reg_write(arm.UC_ARM_REG_SP, 0x2000_0000)
    board.run(0.2)
    assert connect(board).status().reset_cause == "crash"


def test_a_fault_restarts_the_node_and_is_reported_as_a_crash():
    board = power_up()
    board.core.write(0x2000_0000, b"\xee" * 128 * 1024)
    board.run(0.2)
    assert connect(board).status().reset_cause == "crash"


@pytest.mark.parametrize("freq_fine", [-128, 0, 127])
def test_a_burst_holds_every_sample_once_at_the_parts_true_rate(freq_fine):
    burst = connect(power_up(freq_fine=freq_fine)).capture(0.25)
    x, y, z = np.rint(burst.samples / G_PER_COUNT[16])
    assert burst.rate_hz == pytest.approx(26_667 * (1 + 0.0015 * freq_fine))
    assert set(np.diff(x) % Ramp.PERIOD) == {1}
    assert (y == -x).all()
    assert (z == x // 2).all()


@pytest.mark.parametrize("range_g", G_PER_COUNT)
def test_each_range_reads_true_and_clips_at_its_end(range_g):
    node = connect(power_up(lambda at_s, count: np.tile(np.float32([[1.5], [-1], [99]]), count)))
    node.set(range_g=range_g)
    expected = [1.5, -1, 32767 * G_PER_COUNT[range_g]]
    assert node.capture(0.01).samples[:, 0] == pytest.approx(expected, abs=G_PER_COUNT[range_g])


@pytest.mark.long
def test_no_sample_is_lost_in_the_heaviest_work_at_2_6_cycles_an_instruction(tmp_path):
    (described := tmp_path / "train.toml").write_text(TRAIN)
    machine = ScenarioMachine(Scenario(machine=str(described), ppr=60), 26_787, 3)
    board = power_up(machine.generate, cycles_per_instruction=2.6)
    node = connect(board)
    node.set(ppr=60)
    node.learn(LEARNED_S, machine=machine_from(machine_file=described), interval_s=1)
    board.run(LEARNED_S - 2)
    board.tachometer = partial(SimulatedTachometer(0).edges, machine)
    faults = "outer-race,inner-race,unbalance,gear-tooth"
    for method, condition in (("chmm", "healthy"), ("chmm", faults), ("klid", faults)):
        node.push(simulated_model(tmp_path / method / condition, method))
        machine.scenario = replace(machine.scenario, condition=condition)
        before = node.status()
        board.run(14)
        after = node.status()
        assert after.counters.overruns == before.counters.overruns
        assert after.next_frame - before.next_frame >= 14 * 26_787 // 4096
        assert after.next_snapshot - before.next_snapshot >= 11
    assert (after.alarm_latched, after.tachometer.state) == (True, "in-use")
    assert board.led_lit


def test_a_verdict_that_outlasts_the_buffer_loses_no_sample(tmp_path):
    (described := tmp_path / "train.toml").write_text(TRAIN)
    machine = ScenarioMachine(Scenario("outer-race", machine=str(described)), 26_787, 3)
    board = power_up(machine.generate, cycles_per_instruction=2.6)
    node = connect(board)
    node.set(machine=machine_from(machine_file=described), interval_s=1)
    node.push(sensor_model())
    board.run(3.5)
    status = node.status()
    assert (status.next_snapshot, status.counters.overruns) == (3, 0)


def test_the_chip_waits_at_low_speed_and_writes_nothing_until_its_supply_is_good():
    board = power_up(supply_v=2.6)
    board.run(12)  # longer than the watchdog
    assert (board.rcc.core_hz, board.cells.operations, board.supply.option_writes) == (16e6, 0, 0)
    board.set_supply(3.0)
    board.run(0.06)
    status = connect(board).status()
    assert (status.reset_cause, status.processor.brown_out_reset) == ("power-on", True)


@pytest.mark.parametrize("volts", [2.74, 2.5, 1.8])
def test_a_sag_holds_the_chip_in_reset_and_its_option_bytes_are_written_once(volts):
    board = power_up()
    node = connect(board)
    node.set(range_g=4)
    for level in (volts, 2.9):
        board.set_supply(level)
        before = board.core.counter.executed
        board.run(0.5)
        assert board.core.counter.executed == before
    board.set_supply(3.3)
    board.run(0.06)
    status = node.status()
    assert (status.reset_cause, status.settings.range_g) == ("brown-out", 4)
    assert board.supply.option_writes == 1


def test_option_bytes_that_were_refused_are_not_reported_as_set(monkeypatch):
    def refuse(flash, options):
        flash.registers[0x0C] |= 1 << 4  # WRPERR

    monkeypatch.setattr(SuppliedFlash, "_program_options", refuse)
    assert not connect(power_up()).status().processor.brown_out_reset


def test_a_flash_write_waits_for_the_voltage_detector():
    board = power_up()
    board.supply.volts = 2.72  # as on a chip whose reset trips later than its detector
    before = board.cells.operations
    board.send(encode_frame(HEAD.pack(REQUEST.HELLO, 0, 1) + struct.pack("<I", 1_800_000_000)))
    board.run(0.1)
    assert board.cells.operations == before
    board.set_supply(3.3)
    board.run(0.02)
    assert board.cells.operations > before


@pytest.mark.long
def test_the_watch_output_falls_when_the_main_loop_hangs():
    machine = SimulatedMachine(26_787, 3, 1800)
    board = power_up(lambda at_s, count: machine.generate(count))
    recordings = [machine.record(0.1) for _ in range(11)]
    connect(board).push(assess_health(recordings, 10).model)
    assert not board.watch_pin
    board.run(1.2)
    assert board.watch_pin
    board.supply.volts = 2.72  # the next write waits, with the watchdog fed and interrupts running
    board.send(encode_frame(HEAD.pack(REQUEST.LEARN, 0, 1) + struct.pack("<II", LEARN.ADD, 3600)))
    board.run(4.9)
    assert board.watch_pin
    board.run(0.2)
    assert not board.watch_pin


@pytest.mark.parametrize(("pulses_hz", "rpm"), [(24.7, 24.7), (9876, 9876), (50_000, None)])
def test_pulses_are_timed_and_a_flood_of_them_starves_nothing(pulses_hz, rpm):
    board = power_up()
    node = connect(board)
    node.set(ppr=60, interval_s=1)
    numbers = lambda *span_s: np.arange(*np.ceil(np.multiply(span_s, pulses_hz)))  # noqa: E731
    board.tachometer = lambda *span_s: numbers(*span_s) / pulses_hz
    board.run(1.2)
    status = node.status()
    assert (status.tachometer.rpm, status.counters.overruns) == (pytest.approx(rpm, abs=0.1), 0)


def test_a_push_warns_by_the_speed_that_the_node_reports(caplog):
    node = connect(power_up())
    node.push(sensor_model())
    assert caplog.text == ""
    status = node.status()
    node.status = lambda: replace(status, processor=replace(status.processor, core_hz=48_000_000))
    node.push(sensor_model())
    assert "This node would need about" in caplog.text


def test_the_load_that_the_node_reports_is_the_share_of_cycles_that_it_ran():
    board = power_up()
    node = connect(board)
    node.push(sensor_model())
    before = board.core.counter.executed
    board.run(2.1)
    ran = (board.core.counter.executed - before) / (2.1 * 100e6)
    assert node.status().load == pytest.approx(ran, rel=0.2)


def test_an_unplugged_sensor_is_reported_and_found_again():
    board = power_up()
    node = connect(board)
    node.push(sensor_model())
    board.sensor.connected = False
    board.run(2.2)
    assert not node.status().sensor_present
    board.sensor.connected = True
    board.sensor.power_on()
    board.run(2.2)
    status = node.status()
    assert status.sensor_present
    assert status.counters.sensor_losses == 1


def test_a_flood_of_serial_bytes_during_a_stall_is_counted_and_the_link_recovers():
    board = power_up()
    node = connect(board)
    board.send(b"\x55" * 5000)
    board.time.skip(0.1)
    board.run(0.02)
    assert node.status().counters.serial_errors > 0


# ---- The emulator ----


@pytest.mark.parametrize("address", [0x2000_8000, 0x4002_3830], ids=["ram", "register"])
@pytest.mark.parametrize("access", [0x6801, 0x6001], ids=["load", "store"])
def test_an_access_inside_an_it_block_leaves_the_next_block_unconditional(address, access):
    flash = program(
        *(0x4806, 0x4A07, 0x2100, 0x2305),  # r0 = the address, r2 = RAM, r1 = 0, r3 = 5
        *(0x2900, 0xBF08, access),  # cmp r1, #0; it eq; the access
        *(0x2B00, 0xD100, 0xBF00),  # cmp r3, #0; bne to the next block
        *(0x2307, 0x6013, 0xBF30, 0xBF00),  # movs r3, #7; str r3, [r2]; wfi
        *struct.unpack("<4H", struct.pack("<II", address, 0x2000_0000)),
    )
    assert power_up(flash=flash).core.word(0x2000_0000) == 7


def test_instructions_are_counted_exactly_also_inside_it_blocks():
    # movs r0, #200; loop: subs r0, #1; ite eq; moveq r1, #1; movne.w r1, #2; bne loop; wfi
    board = power_up(flash=program(0x20C8, 0x3801, 0xBF0C, 0x2101, 0xF04F, 0x0102, 0xD1F9, 0xBF30))
    assert board.core.counter.executed == 1 + 200 * 5 + 1


UNLOCK = [(0x4002_3C04, 0x4567_0123), (0x4002_3C04, 0xCDEF_89AB)]
PROGRAM_WORDS, ERASE_SECTOR_1 = (0x4002_3C10, 0x201), (0x4002_3C10, 0x1020A)
WORD = 0x0800_4000


@pytest.mark.parametrize(
    ("writes", "expected"),
    [
        ([(WORD, 0)], 0xFFFF_FFFF),
        ([PROGRAM_WORDS, (WORD, 0)], 0xFFFF_FFFF),
        ([*UNLOCK, (0x4002_3C10, 0x001), (WORD, 0)], 0xFFFF_FFFF),
        ([*UNLOCK, PROGRAM_WORDS, (WORD, 0xFF00_FF00), (WORD, 0x0FF0_0FF0)], 0x0F00_0F00),
    ],
    ids=["not programming", "locked", "wrong width", "only clears bits"],
)
def test_flash_obeys_the_nor_rules(writes, expected):
    assert power_up(flash=stores(*writes)).core.word(WORD) == expected


def test_an_erase_sets_one_sector_and_stalls_the_core():
    writes = [(WORD, 0), (WORD - 4, 0), (WORD + 0x4000, 0)]
    board = power_up(flash=stores(*UNLOCK, PROGRAM_WORDS, *writes, ERASE_SECTOR_1))
    assert [board.core.word(address) for address, _ in writes] == [0xFFFF_FFFF, 0, 0]
    assert board.time.now >= 0.25


@pytest.mark.parametrize(
    ("writes", "rule"),
    [
        ([(0x4002_3C04, 1)], "key sequence"),
        ([(0x4002_3800, 0x0100_0001), (0x4002_3804, 0)], "PLL was configured while it ran"),
        ([(0x4002_3800, 0x0100_0001), (0x4002_3808, 2)], "APB1"),
        ([(0x4002_3800, 0x0100_0001), (0x4002_3808, 0x9402)], "voltage scale"),
        ([(0x4002_3C08, 1)], "option key"),
        ([(0x4000_0400, 1)], "no peripheral"),
    ],
)
def test_firmware_that_breaks_a_rule_of_the_chip_is_stopped(writes, rule):
    with pytest.raises(Violation, match=rule):
        power_up(flash=stores(*writes))


def test_firmware_that_writes_flash_on_a_low_supply_is_stopped():
    with pytest.raises(Violation, match=r"flash was written below 2\.7 V"):
        power_up(flash=stores(*UNLOCK, PROGRAM_WORDS, (WORD, 0)), supply_v=2.69)


def test_a_chip_as_shipped_is_not_reset_by_a_sag_and_full_speed_is_then_stopped():
    board = power_up()
    board.supply.options |= 3 << 2
    with pytest.raises(Violation, match=r"full speed below 2\.7 V"):
        board.set_supply(2.69)


def test_the_driver_stays_on_for_a_lone_byte_that_starts_as_the_others_end(monkeypatch):
    board = power_up(cycles_per_instruction=2.6)
    node = connect(board)
    usart, lengths = board.usart, []
    is_ready = usart._sender.serves

    def as_the_others_end(*request):
        ready = is_ready(*request)
        if ready and not usart._fetching:
            lengths.append(usart._sender.remaining)
            if usart._leaving:
                usart._free_s = usart._time.now
                usart._finish()
        return ready

    monkeypatch.setattr(usart._sender, "serves", as_the_others_end)
    for _ in range(10):
        node.set(interval_s=60)
        assert node.status().settings.interval_s == 60
    assert 1 in lengths
