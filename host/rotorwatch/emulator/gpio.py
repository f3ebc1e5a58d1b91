"""A port of sixteen pins."""

from collections.abc import Callable

from rotorwatch.emulator.peripheral import Peripheral, field

_MODER, _PUPDR, _IDR, _ODR, _BSRR, _AFRL = 0x00, 0x0C, 0x10, 0x14, 0x18, 0x20
_OUTPUT, _ALTERNATE, _PULL_UP = 1, 2, 1


class Gpio(Peripheral):
    def __init__(self, on_change: Callable[[], None] = lambda: None) -> None:
        self.grounded: set[int] = set()
        """Pins that something outside holds low."""
        self._on_change = on_change
        super().__init__()

    def output(self, pin: int) -> bool | None:
        """The level that the pin drives, or None if it is not an output."""
        if field(self.registers[_MODER], 2 * pin, 2) != _OUTPUT:
            return None
        return bool(field(self.registers[_ODR], pin))

    def is_pulled_up(self, pin: int) -> bool:
        return field(self.registers[_PUPDR], 2 * pin, 2) == _PULL_UP

    def has_function(self, pin: int, function: int) -> bool:
        chosen = field(self.registers[_AFRL + pin // 8 * 4], pin % 8 * 4, 4)
        return field(self.registers[_MODER], 2 * pin, 2) == _ALTERNATE and chosen == function

    def reset(self) -> None:
        super().reset()
        self._levels = 0

    def read(self, offset: int) -> int:
        if offset != _IDR:
            return self.registers[offset]
        return self._levels & ~sum(1 << pin for pin in self.grounded)

    def write(self, offset: int, value: int) -> None:
        if offset == _BSRR:
            offset, value = _ODR, self.registers[_ODR] & ~(value >> 16) | value & 0xFFFF
        self.registers[offset] = value
        if offset == _PUPDR:  # inputs read their pull; one that floats reads low
            self._levels = sum(1 << pin for pin in range(16) if self.is_pulled_up(pin))
        self._on_change()
