"""Emulated time. It moves with the count of instructions, and jumps over sleep."""

import math
from collections.abc import Callable
from typing import Any

Action = Callable[[], None]


class Timeline:
    """The present, and what the peripherals will do next."""

    def __init__(self, counter: Any) -> None:
        self._counter = counter
        self._pace = 1.0
        self._base_s = 0.0
        self._base_count = 0
        self._due: dict[Action, float] = {}

    @property
    def now(self) -> float:
        return self._base_s + (self._counter.executed - self._base_count) / self._pace

    @property
    def next_due(self) -> float:
        return min(self._due.values(), default=math.inf)

    def set_pace(self, instructions_per_s: float) -> None:
        self._base_s, self._base_count = self.now, self._counter.executed
        self._pace = instructions_per_s
        self.yield_now()

    def skip(self, seconds: float) -> None:
        """Let time pass while the core sleeps."""
        self._base_s += max(seconds, 0.0)

    def stall(self, seconds: float) -> None:
        """Let time pass in the middle of an instruction."""
        self._base_s += seconds
        self._counter.limit = max(0, self._counter.limit - int(seconds * self._pace))

    def at(self, when: float, action: Action) -> None:
        """Call `action` at that time, instead of any time set for it before."""
        self._due[action] = when
        self._counter.limit = min(self._counter.limit, self._count_at(when))

    def cancel(self, action: Action) -> None:
        self._due.pop(action, None)

    def clear(self) -> None:
        self._due.clear()

    def fire(self) -> None:
        """Carry out, in order, all that is due."""
        # Half an instruction of slack, so that rounding cannot leave an action just out of reach.
        while self.next_due <= self.now + 0.5 / self._pace:
            action = min(self._due, key=self._due.__getitem__)
            del self._due[action]
            action()

    def allow(self, until: float, instructions: int) -> None:
        """Let the core run up to a time, or for so many instructions if that is sooner."""
        self._counter.limit = min(self._count_at(until), self._counter.executed + instructions)

    def yield_now(self) -> None:
        """Stop the core at the end of its block."""
        self._counter.limit = 0

    def _count_at(self, when: float) -> int:
        return self._counter.executed + max(1, math.ceil((when - self.now) * self._pace))
