"""Packet energies and whole vectors, beside batched float32 NumPy, SciPy and PyWavelets."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pywt
import scipy.fft
from numpy.testing import assert_allclose

from rotorwatch.bindings.native import Floats
from rotorwatch.features import packet_energies, standard_features
from tools.bench.timing import Figure, speedup

RATE_HZ = 12_000
LEVEL = 5
# The peer goes through the batch in pieces that stay in the cache, which is its fastest way.
PEER_SAMPLES_AT_ONCE = 1 << 16


def peer_packets(x: Floats, level: int) -> Floats:
    """One `pywt.dwt` call a level, over all frames and bands."""
    bands = x[:, None]
    order = np.zeros(1, int)
    for _ in range(level):
        bands = np.concatenate(pywt.dwt(bands, "db4", "periodization"), axis=1)
        order = np.concatenate([2 * order + order % 2, 2 * order + 1 - order % 2])
    return np.vecdot(bands, bands)[:, np.argsort(order)]


def moments(centred: Floats) -> tuple[Floats, Floats, Floats]:
    """Variance, skewness and kurtosis."""
    count, square = centred.shape[1], centred * centred
    variance = square.mean(axis=1)
    skewness = np.vecdot(square, centred) / count / variance**1.5
    return variance, skewness, np.vecdot(square, square) / count / variance**2


def peer_vector(frames: Floats) -> Floats:
    length = frames.shape[1]
    x = frames - frames.mean(axis=1, keepdims=True)
    variance, skewness, kurtosis = moments(x)
    magnitude = np.abs(x)
    rms, peak, mean = np.sqrt(variance), magnitude.max(axis=1), magnitude.mean(axis=1)
    root = np.sqrt(magnitude, out=magnitude).mean(axis=1) ** 2
    std = rms * (length / (length - 1)) ** 0.5
    time = [std, rms, root, kurtosis, peak / rms, peak / root, rms / mean, peak / mean]

    s = np.abs(scipy.fft.rfft(x)[:, 1:])
    s *= 2 / length
    f = np.arange(1, length // 2 + 1, dtype=np.float32) * (RATE_HZ / length)
    total, first, second, fourth = np.stack([np.ones_like(f), f, f * f, (f * f) ** 2]) @ s.T
    level = total / len(f)
    s_variance, s_skewness, s_kurtosis = moments(s - level[:, None])
    centroid = first / total
    spread = np.sqrt(second / total - centroid**2)
    spectral = [level, s_variance, s_kurtosis, centroid, spread, np.sqrt(second / total)]
    spectral += [np.sqrt(fourth / second), second / np.sqrt(total * fourth), spread / centroid]

    shares = peer_packets(x, LEVEL)
    shares /= shares.sum(axis=1, keepdims=True)
    entropy = -np.vecdot(shares, np.log(shares))
    logs = np.log(np.column_stack([*time, *spectral, entropy, shares]))
    return np.insert(logs, [3, 10], np.column_stack([skewness, s_skewness]), axis=1)


def in_pieces(peer: "partial[Floats]", x: Floats) -> Floats:
    rows = PEER_SAMPLES_AT_ONCE // x.shape[1]
    return np.concatenate([peer(x[start : start + rows]) for start in range(0, len(x), rows)])


def run() -> Iterator[Figure]:
    features = standard_features(level=LEVEL)
    for rows, length, level in [(1000, 1024, 3), (100, 4096, 5), (1000, 4096, 5)]:
        x = np.random.default_rng(0).standard_normal((rows, length), np.float32)
        ours = partial(packet_energies, x, "db4", level, threads=1)
        peer = partial(in_pieces, partial(peer_packets, level=level), x)
        assert_allclose(ours(), peer(), 1e-4)
        yield speedup(f"Level-{level} packets, {rows} x {length}, vs pywt.dwt", ours, peer, 4)

        ours = partial(features.compute, x[:, None], RATE_HZ, threads=1)
        peer = partial(in_pieces, partial(peer_vector), x)
        assert_allclose(ours(), peer(), 0, 1e-4)
        name = f"{len(features)} features, {rows} x {length}, vs NumPy, SciPy and PyWavelets"
        yield speedup(name, ours, peer, 3)
