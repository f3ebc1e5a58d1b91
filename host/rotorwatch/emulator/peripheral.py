"""What all the peripheral models share."""

from collections import defaultdict
from collections.abc import Mapping
from typing import ClassVar

from rotorwatch.errors import NodeError


class Violation(NodeError):
    """The firmware broke a rule of the hardware, or used a mode that is not modelled."""


def require(condition: object, rule: str) -> None:
    if not condition:
        raise Violation(rule)


def field(value: int, low: int, width: int = 1) -> int:
    return value >> low & (1 << width) - 1


class Peripheral:
    """A block of registers that hold what is written. Subclasses add the behaviour."""

    RESET_VALUES: ClassVar[Mapping[int, int]] = {}

    def __init__(self) -> None:
        self.registers: defaultdict[int, int] = defaultdict(int)
        self.reset()

    def reset(self) -> None:
        self.registers = defaultdict(int, self.RESET_VALUES)

    def read(self, offset: int) -> int:
        return self.registers[offset]

    def write(self, offset: int, value: int) -> None:
        self.registers[offset] = value
