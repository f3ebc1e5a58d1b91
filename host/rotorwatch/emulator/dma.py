"""The DMA controllers, for one-shot byte transfers. Data moves in runs, not byte by byte."""

from collections.abc import Callable, Sequence

from rotorwatch.emulator.core import Core
from rotorwatch.emulator.nvic import Nvic
from rotorwatch.emulator.peripheral import Peripheral, field, require

_LIFCR, _FIRST_STREAM, _STREAM_BYTES = 0x08, 0x10, 0x18
_CR, _NDTR, _PAR, _M0AR = 0x0, 0x4, 0x8, 0xC
_FLAG_SHIFTS = (0, 6, 16, 22)
_TCIF, _HTIF, _ALL_FLAGS = 0x20, 0x10, 0x3D
_UNMODELLED = 1 << 3 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 9 | 0xF << 11 | 1 << 18


class Stream:
    """One stream, as the peripheral at its other end sees it."""

    def __init__(self, core: Core, drive_irq: Callable[[bool], None]) -> None:
        self._core, self._drive_irq = core, drive_irq
        self.catch_up: Callable[[], None] = lambda: None
        """The peripheral's cue to move whatever is due."""
        self.reset()

    def reset(self) -> None:
        self.registers = dict.fromkeys(range(0, _STREAM_BYTES, 4), 0)
        self._address = 0
        self.set_flags(0)

    @property
    def remaining(self) -> int:
        return self.registers[_NDTR]

    def serves(self, channel: int, data_register: int, sending: bool) -> bool:
        control = self.registers[_CR]
        wanted = (1, channel, sending, data_register)
        return (
            control & 1,
            field(control, 25, 3),
            field(control, 6),
            self.registers[_PAR],
        ) == wanted

    def fetch(self, count: int) -> bytes:
        if field(self.registers[_CR], 10):
            data = self._core.read(self._address, count)
        else:
            data = self._core.read(self._address, 1) * count
        self._advance(count)
        return data

    def store(self, data: bytes) -> None:
        self._core.write(self._address, data if field(self.registers[_CR], 10) else data[-1:])
        self._advance(len(data))

    def set_flags(self, flags: int) -> None:
        self.flags = flags
        self._drive_irq(bool(flags & _TCIF and field(self.registers[_CR], 4)))

    def write(self, offset: int, value: int) -> None:
        if self.registers[_CR] & 1:
            require(offset == _CR and not value & 1, "a running DMA stream was configured")
        elif offset == _CR and value & 1:
            require(not self.flags, "a DMA stream was enabled with its flags still set")
            require(not value & _UNMODELLED, "only one-shot DMA of bytes is modelled")
            require(self.remaining, "a DMA stream was enabled with nothing to move")
            self._address = self.registers[_M0AR]
        self.registers[offset] = value & 0xFFFF if offset == _NDTR else value
        if offset == _CR:
            self.catch_up()

    def _advance(self, count: int) -> None:
        self._address += count * field(self.registers[_CR], 10)
        self.registers[_NDTR] -= count
        if not self.remaining:
            self.registers[_CR] &= ~1
            self.set_flags(self.flags | _TCIF | _HTIF)


class Dma(Peripheral):
    def __init__(self, core: Core, nvic: Nvic, irqs: Sequence[int]) -> None:
        def line(irq: int) -> Callable[[bool], None]:
            return lambda level: nvic.drive(irq, level)

        self.streams = [Stream(core, line(irq)) for irq in irqs]
        super().__init__()

    def reset(self) -> None:
        for stream in self.streams:
            stream.reset()

    def read(self, offset: int) -> int:
        if offset < _FIRST_STREAM:
            return sum(stream.flags << shift for stream, shift in self._flagged_in(offset))
        index, register = divmod(offset - _FIRST_STREAM, _STREAM_BYTES)
        self.streams[index].catch_up()
        return self.streams[index].registers[register]

    def write(self, offset: int, value: int) -> None:
        if offset >= _FIRST_STREAM:
            index, register = divmod(offset - _FIRST_STREAM, _STREAM_BYTES)
            self.streams[index].write(register, value)
        elif offset >= _LIFCR:
            for stream, shift in self._flagged_in(offset - _LIFCR):
                if cleared := value >> shift & _ALL_FLAGS:
                    stream.set_flags(stream.flags & ~cleared)

    def _flagged_in(self, status_offset: int) -> "zip[tuple[Stream, int]]":
        """LISR, at 0, has streams 0 to 3; HISR, at 4, has the rest."""
        return zip(self.streams[status_offset:], _FLAG_SHIFTS, strict=False)
