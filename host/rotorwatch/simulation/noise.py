"""White Gaussian noise, several times faster than drawing each normal deviate."""

from functools import cache

import numpy as np
from numpy.typing import NDArray


@cache
def _deviates() -> NDArray[np.float32]:
    """One normal deviate for each 16-bit number: symmetric, with unit variance."""
    half = np.random.default_rng(0).standard_normal(1 << 15)
    return (np.concatenate([half, -half]) / np.sqrt(np.mean(half**2))).astype(np.float32)


class Noise:
    """An endless stream, the same however it is cut into blocks."""

    def __init__(self, seed: np.random.SeedSequence) -> None:
        self._bits = np.random.SFC64(seed)
        self._spare = np.zeros(0, np.uint16)

    def fill(self, block: NDArray[np.float32]) -> None:
        """Overwrite a (channels, count) block with noise of unit variance."""
        words = -(-max(block.size - len(self._spare), 0) // 4)
        draws = np.concatenate([self._spare, self._bits.random_raw(words).view(np.uint16)])
        self._spare = draws[block.size :]
        for channel, row in enumerate(block):
            _deviates().take(draws[channel : block.size : len(block)], out=row, mode="wrap")
