"""The core's kernel projection, on NumPy arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.bindings.native import Floats, c_enum, check, ffi, floats, lib, pack, pointer
from rotorwatch.errors import InputError

KernelKind = c_enum("RW_KERNEL_KIND_")
KERNELS = {kind.name.lower().replace("_", "-"): kind.value for kind in KernelKind}


@dataclass(frozen=True, eq=False)
class Projection:
    """One block of a kernel PCA section. kernel_pca.h gives the meaning of each array."""

    kernel: str
    centre: Floats
    gain: Floats
    points: Floats
    weights: Floats
    bias: Floats

    def encode(self) -> bytes:
        (landmarks, inputs), components = self.points.shape, len(self.bias)
        arrays = (self.centre, self.gain, self.points, self.weights, self.bias)
        shapes = [(inputs,), (inputs,), (landmarks, inputs), (landmarks, components), (components,)]
        if [array.shape for array in arrays] != shapes:
            raise InputError(f"a projection's arrays must have the shapes {shapes}")
        header = pack(
            "rw_kernel_pca_header",
            kernel=KERNELS[self.kernel],
            inputs=inputs,
            landmarks=landmarks,
            components=components,
        )
        return header + b"".join(array.astype("<f4").tobytes() for array in arrays)

    def transform(self, rows: ArrayLike) -> Floats:
        """The components of each row: (rows, components)."""
        return self._run(lib.rw_kernel_pca_transform, rows, len(self.bias))

    def kernel_matrix(self, rows: ArrayLike) -> Floats:
        """The kernel between each row and each landmark: (rows, landmarks)."""
        return self._run(lib.rw_kernel_pca_matrix, rows, len(self.points))

    def _run(self, function: Any, rows: ArrayLike, width: int) -> Floats:
        block = ffi.from_buffer("uint8_t[]", self.encode())
        x = floats(rows, 2)
        if x.shape[1] != len(self.centre):
            raise InputError(f"expected {len(self.centre)} features a row, not {x.shape[1]}")
        out = np.empty((len(x), width), np.float32)

        check(function(block, len(block), pointer(x), len(x), pointer(out)), "kernel PCA")
        return out


def kernel_pca_section(blocks: Sequence[Projection]) -> bytes:
    """The table section that applies `blocks` to successive runs of the features."""
    return len(blocks).to_bytes(4, "little") + b"".join(block.encode() for block in blocks)
