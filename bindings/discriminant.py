"""The DISCRIMINANT section of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.native import ffi, pack

Doubles = NDArray[np.float64]

MAX_POSITION: int = np.iinfo(np.int8).max
_MODE = np.dtype([("label", "<u4"), ("limit", "<f4")])


@dataclass(frozen=True)
class Linear:
    """Each class's score for standardised inputs z is z @ weights + biases."""

    weights: Doubles
    biases: Doubles


@dataclass(frozen=True)
class Discriminant:
    """The contents of the core's `rw_discriminant`, before rounding."""

    centres: Doubles
    scales: Doubles
    signal: Linear
    lines: Linear
    most_doubt: float
    mode_labels: NDArray[np.intp]
    mode_limits: Doubles
    positions: Doubles

    def section(self) -> bytes:
        parts = (self.signal, self.lines)
        gains = [np.abs(p.weights).max(initial=0) / np.iinfo(np.int16).max or 1.0 for p in parts]
        weights = np.vstack([part.weights / gain for part, gain in zip(parts, gains, strict=True)])
        header = pack(
            "rw_discriminant_header",
            line_inputs=len(self.lines.weights),
            modes=len(self.positions),
            most_doubt=self.most_doubt,
            gains=gains,
        )
        arrays: list[NDArray[Any]] = [
            np.array([part.biases for part in parts], "<f4"),
            np.column_stack([self.centres, self.scales]).astype("<f4"),
            np.rint(weights).astype("<i2"),
            np.rec.fromarrays([self.mode_labels, self.mode_limits], _MODE),
            np.rint(self.positions).astype(np.int8),
        ]
        return header + b"".join(array.tobytes() + bytes(-array.nbytes % 4) for array in arrays)


def input_bytes(classes: int) -> int:
    """What one input takes of a section, beside a byte in each mode."""
    return ffi.sizeof("rw_discriminant_axis") + classes * ffi.sizeof("int16_t")
