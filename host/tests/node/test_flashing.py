"""Flashing an emulated chip through its bootloader."""

import subprocess
from contextlib import closing
from importlib.metadata import version

import pytest

from rotorwatch import system
from rotorwatch.errors import InputError, NodeError
from rotorwatch.node import Node, flashing
from rotorwatch.node.bootloader import Bootloader
from rotorwatch.node.emulated import EmulatedNode
from rotorwatch.node.flashing import IMAGE, flash
from rotorwatch.node.ports import open_port
from support.stm32_image import needs_image, programmed_flash, sensor_model

pytestmark = needs_image

FLASH_BASE, STORE_OFFSET, FLASH_BYTES = 0x0800_0000, 128 * 1024, 512 * 1024


@pytest.fixture
def chip(tmp_path):
    return tmp_path / "node.flash"


def test_a_blank_chip_gets_the_image_and_answers_with_the_package_version(cli, chip):
    done = cli("flash", f"emu://{chip}", "--json").json()
    assert done["chip"] == "STM32F411"
    assert done["identity"]["firmware_version"] == version("rotorwatch")
    assert chip.read_bytes()[:STORE_OFFSET] == programmed_flash()[:STORE_OFFSET]


def test_a_running_node_is_reflashed_through_the_rom_without_boot0_and_keeps_its_model(chip):
    old = bytearray(programmed_flash())
    old[IMAGE.stat().st_size : IMAGE.stat().st_size + 4] = b"old!"
    chip.write_bytes(old)
    with Node(f"emu://{chip}") as node:
        node.push(sensor_model())
        node.set(range_g=4)
    steps = []
    flash(f"emu://{chip}", rom=True, progress=lambda done, total: steps.append(done / total))
    assert (steps[0], steps[-1]) == (0, 1)
    assert chip.read_bytes()[:STORE_OFFSET] == programmed_flash()[:STORE_OFFSET]
    with Node(f"emu://{chip}") as node:
        assert node.table("classifier").data == sensor_model().table.data
        assert node.status().settings.range_g == 4


@pytest.mark.long
def test_flashing_that_loses_power_says_so_and_can_be_done_again(chip, monkeypatch):
    monkeypatch.setattr("rotorwatch.node.bootloader._REPLY_PATIENCE_S", 1.0)
    with pytest.raises(NodeError, match="stopped answering when asked to write"):
        flash(f"emu://{chip}?cut=8&tear=3")
    assert chip.read_bytes()[:4] == b"\xff" * 4, "half a loader must not look startable"
    with pytest.raises(NodeError, match="stopped answering when asked to write"):
        flash(f"emu://{chip}?cut=40&tear=3")
    assert chip.read_bytes()[:4] != b"\xff" * 4, "it is the loader that leads to the ROM now"
    assert flash(f"emu://{chip}").identity.board == "stm32f4"


def test_a_block_that_reads_back_wrong_stops_the_flashing(chip, monkeypatch):
    chip.write_bytes(bytes(4096).ljust(FLASH_BYTES, b"\xff"))
    monkeypatch.setattr(Bootloader, "erase", lambda self, sectors: None)
    with pytest.raises(NodeError, match="does not hold what was written"):
        flash(f"emu://{chip}?boot0=1")


def test_an_unknown_chip_is_left_alone(chip, monkeypatch):
    chip.write_bytes(programmed_flash())
    monkeypatch.setattr(flashing, "CHIPS", {0x413: "STM32F405/F407"})
    with pytest.raises(NodeError, match="ID 0x431"):
        flash(f"emu://{chip}?boot0=1")
    assert chip.read_bytes()[:STORE_OFFSET] == programmed_flash()[:STORE_OFFSET]


def test_a_bootloader_that_was_greeted_before_is_found_again(chip):
    with open_port(f"emu://{chip}") as port:
        assert [Bootloader(port).greet(2) for _ in range(2)] == [0x431, 0x431]


def flipped(at):
    data = bytearray(IMAGE.read_bytes())
    data[at] ^= 1
    return data


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (lambda: b"", "not a rotorwatch image"),
        (lambda: IMAGE.with_suffix(".elf").read_bytes(), "not a rotorwatch image"),
        (lambda: IMAGE.read_bytes()[:2000], "only the start of one"),
        (lambda: IMAGE.read_bytes()[: 16 * 1024 + 20], "only the start of one"),
        (lambda: IMAGE.read_bytes()[:40_000], "cut short, with 40,000 of its"),
        (lambda: IMAGE.read_bytes()[:-1], "cut short"),
        (lambda: IMAGE.read_bytes()[:40_000].ljust(STORE_OFFSET, b"\xff"), "damaged"),
        (lambda: flipped(100), "damaged"),
        (lambda: flipped(16 * 1024 + 10), "damaged"),
        (lambda: flipped(50_000), "damaged"),
        (lambda: IMAGE.read_bytes() * 2, "more than an image"),
    ],
)
def test_a_file_that_is_no_image_is_refused_before_the_port_is_opened(chip, contents, complaint):
    image = chip.with_name("own.bin")
    image.write_bytes(contents())
    with pytest.raises(InputError, match=complaint):
        flash(f"emu://{chip}", image=image)
    assert not chip.exists()


def test_half_an_image_from_another_tool_leads_to_the_rom_without_boot0(chip):
    chip.write_bytes(IMAGE.read_bytes()[:40_000].ljust(FLASH_BYTES, b"\xff"))
    assert flash(f"emu://{chip}").route == "rom"


def test_a_virtual_node_has_no_rom(cli, chip):
    assert "has no bootloader" in cli("flash", f"sim://{chip}", "--rom").err


@pytest.mark.long
def test_a_silent_port_is_met_with_the_advice_to_use_boot0(cli):
    with closing(system.PseudoTerminal()) as terminal:
        assert "BOOT0" in cli("flash", terminal.path).err


def test_flash_works_through_a_real_serial_device(chip):
    with (
        closing(system.PseudoTerminal()) as terminal,
        closing(EmulatedNode(chip, {}, terminal.line)),
    ):
        assert flash(terminal.path).identity.board == "stm32f4"


def test_stm32flash_writes_verifies_and_starts_the_image_through_the_stand_in(tool, chip):
    command = [tool("stm32flash"), "-m", "8n1", "-w", IMAGE, "-v", "-g", hex(FLASH_BASE)]
    with (
        closing(system.PseudoTerminal()) as terminal,
        closing(EmulatedNode(chip, {}, terminal.line)),
    ):
        said = subprocess.run([*command, terminal.path], capture_output=True, check=True).stdout
        assert b"STM32F411" in said
        with Node(terminal.path) as node:
            assert node.identity.board == "stm32f4"
    assert chip.read_bytes()[:STORE_OFFSET] == programmed_flash()[:STORE_OFFSET]
