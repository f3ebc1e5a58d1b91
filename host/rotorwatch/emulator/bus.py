"""Routes the core's accesses to peripherals."""

from collections.abc import Callable
from dataclasses import dataclass

from rotorwatch.emulator.peripheral import Peripheral, Violation, field

BLOCK_BYTES = 0x400


@dataclass(frozen=True)
class Slot:
    """`gate` is the peripheral's bus and bit in the RCC, if its clock can be switched off."""

    base: int
    peripheral: Peripheral
    gate: tuple[int, int] | None = None
    size: int = BLOCK_BYTES


class Bus:
    """One range of addresses. A peripheral without its clock reads as 0 and ignores writes."""

    def __init__(self, slots: list[Slot], is_clocked: Callable[[int, int], bool]) -> None:
        self._slots, self._is_clocked = slots, is_clocked
        self.base = min(slot.base for slot in slots)
        self.size = max(slot.base + slot.size for slot in slots) - self.base
        self._by_block = {
            (address - self.base) // BLOCK_BYTES: slot
            for slot in slots
            for address in range(slot.base, slot.base + slot.size, BLOCK_BYTES)
        }

    def reset(self) -> None:
        for slot in self._slots:
            slot.peripheral.reset()

    def reset_gated(self, bus: int, bits: int) -> None:
        for slot in self._slots:
            if slot.gate and slot.gate[0] == bus and field(bits, slot.gate[1]):
                slot.peripheral.reset()

    def read(self, offset: int, size: int) -> int:
        slot = self._slot(offset)
        if slot.gate and not self._is_clocked(*slot.gate):
            return 0
        word = slot.peripheral.read(self.base + offset - slot.base & ~3)
        return word if size == 4 else field(word, 8 * (offset & 3), 8 * size)

    def write(self, offset: int, size: int, value: int) -> None:
        slot = self._slot(offset)
        if slot.gate and not self._is_clocked(*slot.gate):
            return
        register = self.base + offset - slot.base & ~3
        if size < 4:
            shift = 8 * (offset & 3)
            others = slot.peripheral.registers[register] & ~((1 << 8 * size) - 1 << shift)
            value = others | value << shift
        slot.peripheral.write(register, value)

    def _slot(self, offset: int) -> Slot:
        try:
            return self._by_block[offset // BLOCK_BYTES]
        except KeyError:
            raise Violation(f"no peripheral is modelled at {self.base + offset:#x}") from None
