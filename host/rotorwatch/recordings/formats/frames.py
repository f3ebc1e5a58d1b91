"""Tell a matrix that may hold frames of one signal from one of channels."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

# Channels come in few rows, or in some more columns. Beyond that a matrix is rather of frames.
_MOST_ROWS, _MOST_COLUMNS = 8, 16
# The axes of one sensor may well be alike.
_AXES = 3
_FRAMES_NAME = re.compile(r"(.*[._])?(frames|segments|windows|epochs|snapshots)", re.IGNORECASE)
_LEAST_SAMPLES, _MOST_SAMPLES = 64, 4096
# Two series have this many samples in common only if one was cut from the other.
_OVERLAP = 16
# So many samples either side of a join are compared, down to this share of their power.
_JOIN, _FLOOR = 32, 1e-5
# Unrelated series reach this log-likelihood ratio once in e to the power of it, at most.
_CLEAR_NATS = 8.0
_BANDS, _LEAST_LINES = 8, 16
# The power in a band varies by less than this factor between frames of a steady signal.
_ALIKE = 3.0


def doubtful_count(array: NDArray[Any], name: str = "") -> int:
    """The shorter side of a matrix that may hold frames as well as channels, or else 0."""
    matrix = array.squeeze()
    if matrix.ndim != 2:
        return 0
    is_wide = matrix.shape[0] < matrix.shape[1]
    rows = matrix if is_wide else matrix.T
    if len(rows) > (_MOST_ROWS if is_wide else _MOST_COLUMNS) or _FRAMES_NAME.fullmatch(name):
        return len(rows)
    if rows.dtype.kind not in "iuf" or rows.shape[1] < _LEAST_SAMPLES or len(rows) < 2:
        return 0
    with np.errstate(all="ignore"):
        heads, tails = (x.astype(np.float64) for x in (rows[:, :_MOST_SAMPLES], rows[:, -_JOIN:]))
        means, deviations = heads.mean(axis=1), heads.std(axis=1)
        if not np.ptp(means) < 2 * deviations.min():  # sensors differ in offset
            return 0
        heads, tails = heads - means.mean(), tails - means.mean()
        are_frames = (
            _overlap(rows[:, : 16 * _MOST_SAMPLES])
            or _run_on(heads, tails)
            or (len(rows) > _AXES and _share_a_spectrum(heads))
        )
    return len(rows) if are_frames else 0


def _run_on(heads: NDArray[np.float64], tails: NDArray[np.float64]) -> bool:
    """Whether each row's end foretells the next row's start, as if a Gaussian signal were cut."""
    length, lags = heads.shape[1], np.arange(2 * _JOIN)
    power = np.mean(np.abs(np.fft.rfft(heads * np.hanning(length), 2 * length)) ** 2, axis=0)
    by_lag = np.fft.irfft(power)[lags] / np.sum(np.hanning(length) ** 2)
    joined = by_lag[np.abs(lags[:, None] - lags)] + _FLOOR * by_lag[0] * np.eye(len(lags))
    apart = np.kron(np.eye(2), joined[:_JOIN, :_JOIN])
    gain = np.linalg.inv(apart) - np.linalg.inv(joined)
    sharpness = np.linalg.slogdet(apart)[1] - np.linalg.slogdet(joined)[1]

    def nats(ends: NDArray[np.float64], starts: NDArray[np.float64]) -> float:
        joins = np.hstack([ends, starts[:, :_JOIN]])
        # An impact at a join would count for more than it shows.
        loudness = np.maximum(np.mean(joins**2, axis=1) / by_lag[0], 1)
        return float(np.sum(np.sum(joins @ gain * joins, axis=1) / loudness + sharpness)) / 2

    # Channels that hold whole cycles of one tone run on into each other in any order.
    rivals = nats(tails[1:], heads[:-1]), nats(tails[1:], heads[1:]), nats(tails[:-1], heads[:-1])
    return nats(tails[:-1], heads[1:]) > max(0, *rivals) + _CLEAR_NATS


def _overlap(rows: NDArray[Any]) -> bool:
    """Whether each row starts with the end of the one before."""
    if len(np.unique(start := rows[1, :_OVERLAP])) < _OVERLAP // 2:
        return False
    (hops,) = np.nonzero(rows[0, 1 : 1 - _OVERLAP] == start[0])
    hops = hops[(sliding_window_view(rows[0, 1:], _OVERLAP)[hops] == start).all(axis=1)] + 1
    # A made-up signal repeats itself, and so is found at its own start too.
    return len(hops) == 1 and np.array_equal(rows[:-1, hops[0] :], rows[1:, : -hops[0]])


def _share_a_spectrum(heads: NDArray[np.float64]) -> bool:
    """Sensors in different places differ in spectrum, unless all they show is hiss."""
    if heads.shape[1] < _BANDS * _LEAST_LINES * 2:
        return False
    spectra = np.abs(np.fft.rfft(heads * np.hanning(heads.shape[1]))) ** 2
    bands = np.array([part.mean(axis=1) for part in np.array_split(spectra, _BANDS, axis=1)])
    least, most = bands.min(axis=1), bands.max(axis=1)
    is_hiss = least.max() < most.min() * _ALIKE / 2
    return bool(np.all(most < _ALIKE * least) and not is_hiss)
