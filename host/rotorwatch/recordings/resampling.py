"""Change a recording's rate and bandwidth, block by block and never across a gap."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.recording import Recording

# As shares of the lower Nyquist frequency: a band limit passes up to the first and stops from
# the second. Resampling is flat up to the second, so it leaves no trace under a band limit.
PASSBAND = 0.8
_STOPBAND = 0.9
# Below the noise of a 16-bit sensor and the leakage of any window or wavelet that follows.
_ATTENUATION_DB = 100.0
# The largest step of the rate ratio. It keeps the filter short and the rate within 0.05%.
_MAX_FACTOR = 1000


class Resampler:
    """Resamples and band-limits consecutive blocks of one recording.

    The ends of each gap-free stretch are mirrored, so that an offset makes no transient.
    """

    def __init__(self, from_hz: float, to_hz: float, edge: float | None) -> None:
        """`edge` is the band limit in cycles per output sample, if there is one."""
        if max(from_hz / to_hz, to_hz / from_hz) > _MAX_FACTOR:
            raise InputError(f"{from_hz:g} Hz is too far from {to_hz:g} Hz; check --rate")
        ratio = Fraction(to_hz / from_hz).limit_denominator(_MAX_FACTOR)
        self._up, self._down = ratio.numerator, ratio.denominator
        self._rate_hz = to_hz
        nyquist = 0.5 / max(self._up, self._down)
        antialias = _low_pass(_STOPBAND * nyquist, (2 - _STOPBAND) * nyquist)
        self._antialias = _with_equal_phases(antialias, self._up)
        self._band_limit = band_limit_taps(edge) if edge else np.ones(1)
        # The input that an output sample depends on either way, in whole periods of the ratio.
        reach = (len(self._antialias) + len(self._band_limit) * self._down) / (2 * self._up)
        self._margin = self._down * math.ceil((reach + 1) / self._down)
        self._held: Recording | None = None  # input of the current stretch that is still needed
        self._done = 0  # how much of it has been given out
        self._after_gap = False

    def push(self, block: Recording) -> Iterator[Recording]:
        """Yield the output that this block completes."""
        for index, samples in enumerate(block.stretches()):
            if index or 0 in block.gaps:
                yield from self.flush()
                self._after_gap = True
            held = [self._held.samples] if self._held else []
            self._held = replace(block, samples=np.concatenate([*held, samples], axis=1))
        if self._held is None:
            return
        ready = (self._held.length - self._margin) // self._down * self._down
        if ready > max(self._done, self._margin):
            yield self._emit(self._held, ready)
            self._held = replace(self._held, samples=self._held.samples[:, ready - self._margin :])
            self._done = self._margin

    def flush(self) -> Iterator[Recording]:
        """End the current stretch, and yield the rest of it."""
        if self._held:
            yield self._emit(self._held, self._held.length)
        self._held, self._done = None, 0

    def _emit(self, held: Recording, end: int) -> Recording:
        first, last = (math.ceil(index * self._up / self._down) for index in (self._done, end))
        samples = np.empty((len(held.channels), last - first), dtype=np.float32)
        if held.length:
            for row, channel in zip(samples, held.samples, strict=True):
                row[:] = self._filter(channel)[first:last]
        gaps, self._after_gap = (0,) if self._after_gap else (), False
        return replace(held, samples=samples, rate_hz=self._rate_hz, gaps=gaps)

    def _filter(self, channel: NDArray[np.float32]) -> NDArray[np.float64]:
        from scipy.signal import resample_poly

        x = channel.astype(np.float64)
        x = resample_poly(x, self._up, self._down, window=self._antialias, padtype="symmetric")
        padded = np.pad(x, len(self._band_limit) // 2, mode="symmetric")
        return np.convolve(padded, self._band_limit, mode="valid")


def band_limit_taps(edge: float) -> NDArray[np.float64]:
    """The filter of a band limit, whose `edge` is in cycles per sample."""
    return _low_pass(edge, edge * _STOPBAND / PASSBAND)


def _with_equal_phases(taps: NDArray[np.float64], up: int) -> NDArray[np.float64]:
    """Give each of `up` phases the same gain at 0 Hz, so that a dead sensor stays constant."""
    phases = np.arange(len(taps)) % up
    return taps / (up * np.bincount(phases, weights=taps)[phases])


def _low_pass(passes: float, stops: float) -> NDArray[np.float64]:
    """Design an odd, symmetric filter with a Kaiser window; the edges are in cycles per sample."""
    from scipy.signal import firwin, kaiserord

    cutoff = (passes + stops) / 2
    if cutoff >= 0.5:
        return np.ones(1)
    length, beta = kaiserord(_ATTENUATION_DB, 2 * (stops - passes))
    return firwin(length | 1, cutoff, window=("kaiser", beta), fs=1)
