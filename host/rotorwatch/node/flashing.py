"""Putting the firmware on an STM32F4 board through the chip's ROM bootloader."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import serial

from rotorwatch.bindings.native import NATIVE_DIR, lib
from rotorwatch.bindings.protocol import DEFAULT_BAUD
from rotorwatch.errors import InputError, NodeError
from rotorwatch.files import StrPath
from rotorwatch.node import bootloader, stm32
from rotorwatch.node.bootloader import BLOCK_BYTES, Bootloader
from rotorwatch.node.client import Node
from rotorwatch.node.exchange import UnreachableError
from rotorwatch.node.ports import open_port
from rotorwatch.node.status import Identity
from rotorwatch.progress import Progress

IMAGE = NATIVE_DIR / "stm32f4.bin"
"""The image that the package carries. `stm32f4.elf` beside it is for a debugger."""

FIRMWARE_VERSION = f"{lib.RW_FIRMWARE_MAJOR}.{lib.RW_FIRMWARE_MINOR}.{lib.RW_FIRMWARE_PATCH}"
CHIPS = {0x431: "STM32F411", 0x413: "STM32F405/F407"}
_FIRST_GREETINGS = 2  # enough for a bootloader that is already waiting, greeted before or not
_GREETINGS_AFTER_RESET = 20


@dataclass(frozen=True)
class Flashed:
    """`identity` is what the new firmware said of itself once it ran."""

    chip: str
    image_bytes: int
    identity: Identity


def flash(
    port: str,
    *,
    baud: int | None = None,
    image: StrPath | None = None,
    progress: Progress | None = None,
) -> Flashed:
    """Erase the image's sectors, write, verify and start it. Stored models and settings stay.

    Args:
        port: A board that runs a node, or that was reset with BOOT0 held high.
        baud: Of the node's link. The bootloader has its own.
        image: A raw binary of your own build, in place of the package's.
    """
    data = _read_image(image)
    with open_port(port, baud) as line:
        link_baud = line.baudrate
        rom = Bootloader(line)
        chip = _name_chip(_reach_bootloader(rom, line, link_baud))
        _program(rom, data, progress or (lambda done, total: None))
        rom.go(stm32.FLASH_BASE)
        _set_line(line, link_baud, serial.PARITY_NONE)
        try:
            identity = Node(line).identity
        except UnreachableError as error:
            raise NodeError(
                f"the image was written and verified, but does not answer at {link_baud} baud: "
                f"release BOOT0, reset the board, and check that the adapter can do {DEFAULT_BAUD}"
            ) from error
    if image is None and identity.firmware_version != FIRMWARE_VERSION:
        raise NodeError(
            f"firmware {FIRMWARE_VERSION} was written, but {identity.firmware_version} answers: "
            "install rotorwatch again, and flash again"
        )
    return Flashed(chip, len(data), identity)


def _read_image(path: StrPath | None) -> bytes:
    if path is None and not IMAGE.exists():
        raise NodeError(
            "this rotorwatch was built without the firmware image: "
            "install it again without ROTORWATCH_SKIP_IMAGE"
        )
    with Path(path or IMAGE).open("rb") as file:
        data = file.read(stm32.IMAGE_ROOM_BYTES)
    stack, entry = (int.from_bytes(data[at : at + 4], "little") for at in (0, 4))
    starts = entry % 2 == 1 and 0 <= entry - stm32.FLASH_BASE < len(data)
    if not (starts and 0 < stack - stm32.RAM_BASE <= stm32.RAM_BYTES):
        raise InputError(f"{path} is not a raw STM32F4 image: give the .bin that the build makes")
    if len(data) == stm32.IMAGE_ROOM_BYTES:
        raise InputError(f"{path} would reach the store: an image is under {len(data) >> 10} KB")
    return data + b"\xff" * (-len(data) % 4)


def _set_line(line: serial.SerialBase, baud: int, parity: str) -> None:
    line.baudrate = baud
    try:
        line.parity = parity
    except Exception:  # termios.error, which only some systems define
        line.parity = serial.PARITY_NONE  # a pseudo-terminal has no parity, and needs none


def _reach_bootloader(rom: Bootloader, line: serial.SerialBase, link_baud: int) -> int:
    # The bootloader is tried first: it takes its baud rate from the first byte that it hears.
    _set_line(line, bootloader.BAUD, serial.PARITY_EVEN)
    if (chip_id := rom.greet(_FIRST_GREETINGS)) is not None:
        return chip_id
    _set_line(line, link_baud, serial.PARITY_NONE)
    try:
        node = Node(line)
    except UnreachableError as error:
        raise NodeError(
            f"neither a node nor a bootloader answers on {line.port}: check that TX goes to PA10 "
            "and RX to PA9, then reset the board with BOOT0 held high and flash again"
        ) from error
    if not node.identity.has_bootloader:
        raise NodeError(
            f"{line.port} is a {node.identity.board} node, which has no bootloader: "
            "flash an STM32F4 board, or an emulated one with emu://node.flash"
        )
    node.enter_bootloader()
    _set_line(line, bootloader.BAUD, serial.PARITY_EVEN)
    if (chip_id := rom.greet(_GREETINGS_AFTER_RESET)) is None:
        raise NodeError(
            "the node has left for its bootloader, but that does not answer: "
            "reset the board with BOOT0 held high, and flash again"
        )
    return chip_id


def _name_chip(chip_id: int) -> str:
    if chip_id not in CHIPS:
        known = " and the ".join(CHIPS.values())
        raise NodeError(
            f"the chip has ID {chip_id:#05x}, and is left alone: the image is for the {known}"
        )
    return CHIPS[chip_id]


def _program(rom: Bootloader, image: bytes, progress: Progress) -> None:
    starts = accumulate(stm32.IMAGE_SECTORS, initial=0)
    # The vector table goes last, so that half an image never starts.
    offsets = range(0, len(image), BLOCK_BYTES)[::-1]
    progress(0, len(offsets))
    rom.erase([sector for sector, start in enumerate(starts) if start < len(image)])
    for done, offset in enumerate(offsets, 1):
        address, block = stm32.FLASH_BASE + offset, image[offset : offset + BLOCK_BYTES]
        rom.write(address, block)
        if rom.read(address, len(block)) != block:
            raise NodeError(
                f"the flash at {address:#010x} does not hold what was written: "
                "check the board's supply and write protection, and flash again"
            )
        progress(done, len(offsets))
