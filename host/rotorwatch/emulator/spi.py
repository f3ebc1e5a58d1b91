"""SPI2 on PB13 to PB15 as master, with the sensor's chip select on PB12."""

from collections.abc import Callable

from rotorwatch.emulator.dma import Dma
from rotorwatch.emulator.gpio import Gpio
from rotorwatch.emulator.iis3dwb import Iis3dwb
from rotorwatch.emulator.peripheral import Peripheral, field, require
from rotorwatch.emulator.timeline import Timeline

BASE = 0x4000_3800
_CR1, _CR2, _SR, _DR = 0x0, 0x4, 0x8, 0xC
_RXNE, _TXE, _BSY = 1 << 0, 1 << 1, 1 << 7
_MASTER_8_BIT = 1 << 2 | 1 << 6 | 1 << 8 | 1 << 9  # MSTR, SPE, SSI and SSM; MSB first
_CS_PIN, _SCK_PIN, _MISO_PIN, _MOSI_PIN, _FUNCTION = 12, 13, 14, 15, 5
_RX_STREAM, _TX_STREAM, _CHANNEL = 3, 4, 0


class Spi(Peripheral):
    def __init__(
        self,
        time: Timeline,
        bus_hz: Callable[[], float],
        pins: Gpio,
        dma: Dma,
        sensor: Iis3dwb,
    ) -> None:
        self._time, self._bus_hz, self._pins, self._sensor = time, bus_hz, pins, sensor
        self._receiver, self._sender = dma.streams[_RX_STREAM], dma.streams[_TX_STREAM]
        self._sender.catch_up = self._start_burst
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._received: int | None = None
        self._busy = False
        self._byte_s = 0.0

    def pins_changed(self) -> None:
        selected = self._pins.output(_CS_PIN) is False
        require(selected or not self._busy, "chip select rose during an SPI transfer")
        self._sensor.select(selected)

    def read(self, offset: int) -> int:
        if offset == _SR:
            return _BSY if self._busy else _TXE | (self._received is not None) * _RXNE
        if offset == _DR:
            value, self._received = self._received or 0, None
            return value
        return self.registers[offset]

    def write(self, offset: int, value: int) -> None:
        if offset == _DR:
            require(self._received is None and not self._busy, "the SPI receiver was overrun")
            self._received = self._exchange(bytes([value & 0xFF]))[0]
            self._time.stall(self._byte_s)  # stands for the loop that polls RXNE
            return
        self.registers[offset] = value
        if offset == _CR1:
            self._byte_s = self._configure(value)
        self._start_burst()

    def _configure(self, control: int) -> float:
        """The time of a byte, or 0 if the port is off."""
        if not field(control, 6):
            return 0.0
        clock_hz = self._bus_hz() / (2 << field(control, 3, 3))
        wired = (
            self._pins.has_function(pin, _FUNCTION) for pin in (_SCK_PIN, _MISO_PIN, _MOSI_PIN)
        )
        require(all(wired), "SPI2 was enabled without its pins")
        require(control & ~0x3B == _MASTER_8_BIT, "SPI is modelled as an 8-bit master only")
        require(field(control, 0) == field(control, 1), "the IIS3DWB needs SPI mode 0 or 3")
        require(clock_hz <= 10e6, "the IIS3DWB's clock is above 10 MHz")
        return 8 / clock_hz

    def _exchange(self, data: bytes) -> bytes:
        require(self._byte_s, "SPI2 was used while disabled")
        floating = b"\xff" if self._pins.is_pulled_up(_MISO_PIN) else b"\x00"
        return self._sensor.exchange(data).rjust(len(data), floating)

    def _start_burst(self) -> None:
        requested = field(self.registers[_CR2], 1) and not self._busy
        if requested and self._sender.serves(_CHANNEL, BASE + _DR, True):
            count = self._sender.remaining
            ready = field(self.registers[_CR2], 0) and self._received is None
            ready = ready and self._receiver.serves(_CHANNEL, BASE + _DR, False)
            require(ready and self._receiver.remaining == count, "the SPI receiver was overrun")
            self._busy = True
            self._burst = self._exchange(self._sender.fetch(count))
            self._time.at(self._time.now + count * self._byte_s, self._finish_burst)

    def _finish_burst(self) -> None:
        self._busy = False
        self._receiver.store(self._burst)
