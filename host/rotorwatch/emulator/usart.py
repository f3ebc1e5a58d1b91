"""USART1 on PA9 and PA10, served by DMA. Bytes take their true time on the wire."""

from collections.abc import Callable

from rotorwatch.emulator.dma import Dma
from rotorwatch.emulator.gpio import Gpio
from rotorwatch.emulator.peripheral import Peripheral, field, require
from rotorwatch.emulator.timeline import Timeline

BASE = 0x4001_1000
_SR, _DR, _BRR, _CR1, _CR3 = 0x00, 0x04, 0x08, 0x0C, 0x14
_FE, _ORE, _TC, _TXE = 1 << 1, 1 << 3, 1 << 6, 1 << 7
_RE, _TE, _UE, _DMAR, _DMAT = 2, 3, 13, 6, 7
_UNMODELLED_CR1 = 0x97F0  # interrupts, parity, nine bits, oversampling by 8
_TX_PIN, _RX_PIN, _FUNCTION = 9, 10, 7
_RX_STREAM, _TX_STREAM, _CHANNEL = 2, 7, 4
_BITS_PER_BYTE = 10
_BAUD_TOLERANCE = 0.0333  # RM0383, "USART receiver tolerance to clock deviation"


class Usart(Peripheral):
    """`line_baud` is the rate of the other end. `sent` collects what the chip transmits."""

    def __init__(
        self, time: Timeline, bus_hz: Callable[[], float], pins: Gpio, dma: Dma, line_baud: int
    ) -> None:
        self._time, self._bus_hz, self._pins, self._line_baud = time, bus_hz, pins, line_baud
        self._byte_s = _BITS_PER_BYTE / line_baud
        self._receiver, self._sender = dma.streams[_RX_STREAM], dma.streams[_TX_STREAM]
        self._receiver.catch_up, self._sender.catch_up = self._receive, self._start_sending
        self.sent = bytearray()
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._wire = bytearray()
        self._wire_start_s = 0.0  # when the first byte on the wire began
        self._held = b""  # in the data register
        self._errors = self._errors_seen = 0
        self._sending = False

    @property
    def is_quiet(self) -> bool:
        return not (self._wire or self._sending)

    def feed(self, data: bytes) -> None:
        """The other end starts to send these, after whatever it is still sending."""
        if not self._wire:
            self._wire_start_s = self._time.now
        self._wire += data
        self._receive()

    def read(self, offset: int) -> int:
        require(offset != _DR, "the USART is modelled with DMA only")
        if offset != _SR:
            return self.registers[offset]
        self._errors_seen = self._errors
        return self._errors | (0 if self._sending else _TC | _TXE)

    def write(self, offset: int, value: int) -> None:
        require(offset != _DR, "the USART is modelled with DMA only")
        require(offset != _CR1 or not value & _UNMODELLED_CR1, "the USART is modelled as 8N1 only")
        if offset != _SR:
            self.registers[offset] = value
            self._start_sending()

    def _is_on(self, enable_bit: int, dma_bit: int, pin: int) -> bool:
        control = self.registers[_CR1]
        enabled = field(control, _UE) and field(control, enable_bit)
        wired = field(self.registers[_CR3], dma_bit) and self._pins.has_function(pin, _FUNCTION)
        return bool(enabled and wired)

    def _across_the_wire(self, data: bytes) -> bytes:
        baud = self._bus_hz() / max(self.registers[_BRR], 1)
        if abs(baud / self._line_baud - 1) <= _BAUD_TOLERANCE:
            return data
        self._errors |= _FE
        return bytes(byte ^ 0x80 for byte in data)  # the last bit is the first to be missed

    def _room(self) -> int:
        return self._receiver.remaining if self._receiver.serves(_CHANNEL, BASE + _DR, False) else 0

    def _receive(self) -> None:
        if not (self._wire or self._held):
            return
        count = int((self._time.now - self._wire_start_s) / self._byte_s + 0.01)
        arrived = bytes(self._wire[:count])
        del self._wire[:count]
        self._wire_start_s += len(arrived) * self._byte_s
        if self._is_on(_RE, _DMAR, _RX_PIN):
            data, room = self._held + self._across_the_wire(arrived), self._room()
            if data and room:
                self._errors &= ~self._errors_seen  # a read of SR, then of DR, clears them
                self._receiver.store(data[:room])
            self._held = data[room : room + 1]
            self._errors |= _ORE if len(data) > room + 1 else 0
        if self._wire:
            count = min(len(self._wire), self._room() or len(self._wire))
            self._time.at(self._wire_start_s + count * self._byte_s, self._receive)

    def _start_sending(self) -> None:
        ready = self._sender.serves(_CHANNEL, BASE + _DR, True) and not self._sending
        if ready and self._is_on(_TE, _DMAT, _TX_PIN):
            self._sending = True
            self._time.at(self._time.now + self._sender.remaining * self._byte_s, self._finish)

    def _finish(self) -> None:
        self._sending = False
        self.sent += self._across_the_wire(self._sender.fetch(self._sender.remaining))
