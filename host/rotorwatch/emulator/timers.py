"""General-purpose timers, counting up and capturing, and the independent watchdog."""

from collections.abc import Callable
from typing import ClassVar

from rotorwatch.emulator.peripheral import Peripheral, field
from rotorwatch.emulator.timeline import Timeline

_CR1, _SR, _EGR, _CCMR1, _CCER, _CNT, _PSC, _ARR = 0x00, 0x10, 0x14, 0x18, 0x20, 0x24, 0x28, 0x2C
_CCR1, _OR = 0x34, 0x50


class Timer(Peripheral):
    def __init__(self, time: Timeline, bits: int, input_hz: Callable[[], float]) -> None:
        self._time, self._bits, self._input_hz = time, bits, input_hz
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self.registers[_ARR] = (1 << self._bits) - 1
        self._divider = 1
        self._rate_hz = self._since_s = self._count = 0.0

    def retime(self) -> None:
        """Go on from the present count at the present rate."""
        self._count, self._since_s = self._ticks_at(self._time.now), self._time.now
        self._rate_hz = field(self.registers[_CR1], 0) * self._input_hz() / self._divider

    def read(self, offset: int) -> int:
        return self._count_at(self._time.now) if offset == _CNT else self.registers[offset]

    def write(self, offset: int, value: int) -> None:
        self.registers[offset] = value
        updated = offset == _EGR and field(value, 0)
        if updated:  # the prescaler takes effect only now
            self._divider = field(self.registers[_PSC], 0, 16) + 1
        self.retime()
        if updated or offset == _CNT:
            self._count = 0 if updated else value

    def _ticks_at(self, when: float) -> float:
        return self._count + (when - self._since_s) * self._rate_hz

    def _count_at(self, when: float) -> int:
        return int(self._ticks_at(when)) % (field(self.registers[_ARR], 0, self._bits) + 1)


class Timer11(Timer):
    """Its channel 1 can capture the edges of the divided crystal clock."""

    def __init__(
        self, time: Timeline, input_hz: Callable[[], float], hse_rtc_hz: Callable[[], float]
    ) -> None:
        self._hse_rtc_hz = hse_rtc_hz
        self._last_read_s = 0.0
        super().__init__(time, 16, input_hz)

    def read(self, offset: int) -> int:
        if offset == _SR:
            return 2 if self._last_capture_s() > self._last_read_s else 0
        if offset == _CCR1:
            self._last_read_s = self._last_capture_s()
            return self._count_at(self._last_read_s)
        return super().read(offset)

    def _last_capture_s(self) -> float:
        mode = self.registers[_CCMR1]
        wired = field(self.registers[_OR], 0, 2) == 2 and field(mode, 0, 2) == 1
        if not (wired and field(self.registers[_CCER], 0) and self._hse_rtc_hz()):
            return 0.0
        period_s = (1 << field(mode, 2, 2)) / self._hse_rtc_hz()
        return self._time.now // period_s * period_s


class Watchdog(Peripheral):
    _KR, _PR, _RLR = 0x0, 0x4, 0x8
    RESET_VALUES: ClassVar = {_RLR: 0xFFF}
    LSI_HZ = 47e3  # the fastest that the datasheet allows, so the shortest time-out

    def __init__(self, time: Timeline, bite: Callable[[], None]) -> None:
        self._time, self._bite = time, bite
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._started = self._unlocked = False

    def write(self, offset: int, value: int) -> None:
        if offset != self._KR:
            if self._unlocked:
                self.registers[offset] = value
            return
        self._unlocked = value == 0x5555
        self._started |= value == 0xCCCC
        if self._started and value in (0xCCCC, 0xAAAA):
            divider = 4 << min(self.registers[self._PR], 6)
            ticks = field(self.registers[self._RLR], 0, 12) + 1
            self._time.at(self._time.now + ticks * divider / self.LSI_HZ, self._bite)
