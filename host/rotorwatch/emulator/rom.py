"""A stand-in for the ROM bootloader: the USART protocol of ST's AN3155, version 3.1."""

from collections.abc import Callable, Generator
from functools import reduce
from operator import xor

from rotorwatch.emulator.core import Core
from rotorwatch.emulator.flash import Cells
from rotorwatch.node import stm32

_ACK, _NACK, _GREETING = b"\x79", b"\x1f", b"\x7f"
_VERSION = 0x31
_CHIP_ID = 0x431  # an STM32F411
_MASS_ERASE = 0xFFFF
_READABLE = (
    range(stm32.FLASH_BASE, stm32.FLASH_BASE + stm32.FLASH_BYTES),
    range(stm32.RAM_BASE + 0x3000, stm32.RAM_BASE + stm32.RAM_BYTES),  # it keeps 12 KB itself
    range(stm32.ROM_BASE, stm32.ROM_BASE + stm32.ROM_BYTES),
)

# A dialogue yields how many bytes it needs next, and is sent them.
Dialogue = Generator[int, bytes, None]


class _Refused(Exception):
    pass


def _expect(condition: object) -> None:
    if not condition:
        raise _Refused


class RomBootloader:
    """`sent` collects its replies. `go` is called with the address of a vector table."""

    def __init__(
        self, core: Core, cells: Cells, sent: bytearray, go: Callable[[int], None]
    ) -> None:
        self._core, self._cells = core, cells
        self._sent, self._go = sent, go
        self._commands: dict[int, Callable[[], Dialogue | None]] = {
            0x00: self._get,
            0x01: self._get_version,
            0x02: self._get_id,
            0x11: self._read_memory,
            0x21: self._start,
            0x31: self._write_memory,
            0x44: self._extended_erase,
        }
        self._inbox = bytearray()
        self._dialogue = self._serve()
        self._needed = next(self._dialogue)

    def feed(self, data: bytes) -> None:
        self._inbox += data
        while 0 < self._needed <= len(self._inbox):
            taken = bytes(self._inbox[: self._needed])
            del self._inbox[: self._needed]
            self._needed = self._dialogue.send(taken)

    def _serve(self) -> Dialogue:
        while (yield 1) != _GREETING:
            pass
        self._sent += _ACK
        while True:
            code, complement = yield 2
            try:
                _expect(code ^ complement == 0xFF and code in self._commands)
                self._sent += _ACK
                yield from self._commands[code]() or ()
            except _Refused:
                self._sent += _NACK

    def _get(self) -> None:
        self._sent += bytes([len(self._commands), _VERSION, *self._commands]) + _ACK

    def _get_version(self) -> None:
        self._sent += bytes([_VERSION, 0, 0]) + _ACK

    def _get_id(self) -> None:
        self._sent += b"\x01" + _CHIP_ID.to_bytes(2) + _ACK

    def _address(self, regions: tuple[range, ...]) -> Generator[int, bytes, range]:
        """From the address that the host gives to the end of its region."""
        message = yield 5
        address = int.from_bytes(message[:4])
        found = [region for region in regions if address in region]
        _expect(found and reduce(xor, message) == 0)
        self._sent += _ACK
        return range(address, found[0].stop)

    def _read_memory(self) -> Dialogue:
        span = yield from self._address(_READABLE)
        last, complement = yield 2
        _expect(last ^ complement == 0xFF and last < len(span))
        self._sent += _ACK + self._core.read(span.start, last + 1)

    def _start(self) -> Dialogue:
        span = yield from self._address(_READABLE[:1])
        self._go(span.start)
        yield 0  # and listens no more

    def _write_memory(self) -> Dialogue:
        span = yield from self._address(_READABLE[:1])
        (last,) = yield 1
        message = yield last + 2
        data = message[:-1]
        aligned = span.start % 4 == len(data) % 4 == 0
        _expect(reduce(xor, message) == last and aligned and len(data) <= len(span))
        self._cells.program(span.start - stm32.FLASH_BASE, data)
        self._sent += _ACK

    def _extended_erase(self) -> Dialogue:
        head = yield 2
        last = int.from_bytes(head)
        special = last >= 0xFFF0
        tail = yield 1 if special else 2 * (last + 1) + 1
        existing = range(len(stm32.SECTOR_BYTES))
        listed = [int.from_bytes(tail[at : at + 2]) for at in range(0, len(tail) - 1, 2)]
        valid = last == _MASS_ERASE if special else max(listed) in existing
        _expect(valid and reduce(xor, head + tail) == 0)
        for sector in existing if special else listed:
            self._cells.erase(sector)
        self._sent += _ACK
