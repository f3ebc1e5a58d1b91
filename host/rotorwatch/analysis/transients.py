"""Telling a lone impact, such as a dropped tool, from a machine's own, and fading it out."""

from dataclasses import dataclass

import numpy as np

from rotorwatch.physics.spectrum import Floats

#: A window lasts this long, or a turn of the slowest shaft if that is longer, so that whatever
#: the machine does in each turn shows in most windows.
WINDOW_S = 0.05
#: A transient is this many times the peak that the machine keeps reaching. Gaussian noise never is.
OUTSTANDING = 2.0
#: At most this many windows, or this share of them, can hold transients: two, of which one may
#: straddle a boundary. What comes more often is the machine's own.
FEW_WINDOWS, FEW_SHARE = 3, 0.03
#: A housing rings for about this long after the ringing has sunk under the machine's own peaks.
RING_S = 0.005
#: A structure still rings while its peaks keep falling and are this many times the usual one,
#: which those of Gaussian noise seldom are.
RINGING = 1.5
#: An overloaded sensor settles with time constants from milliseconds to seconds. A sum of these,
#: an octave apart, follows any of them.
SETTLING_S = 0.01 * 2.0 ** np.arange(9)
#: The settling is fitted to means over this time, and to enough that it cannot follow noise.
MEAN_S, FEWEST_MEANS = 0.002, 4 * len(SETTLING_S)

Indices = np.typing.NDArray[np.intp]
Spans = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Steadied:
    """A channel about its mean, without its transients, and where those were, in samples."""

    samples: Floats
    spans: Spans
    #: Taken in windows, so that a change of level does not raise it: the slope's mean or, for
    #: impacts that ring below the machine's noise, the median of the samples' own if that is more.
    kurtosis: float


def steadied(samples: Floats, rate_hz: float, turn_s: float) -> Steadied:
    """Fade out the transients of one gap-free stretch. `turn_s` is 0 if it is not known."""
    centred = samples - np.float32(samples.mean(dtype=np.float64))
    window = min(max(round(max(WINDOW_S, turn_s) * rate_hz), 64), len(centred))
    # The slope shows an impact that a large, slow vibration hides.
    slope = np.diff(centred, prepend=centred[0])
    struck = np.union1d(_outstanding(centred, window), _outstanding(slope, window))
    struck = _with_overload(struck, centred, window // 2)
    ring = max(round(RING_S * rate_hz), 4)
    groups = np.split(struck, np.flatnonzero(np.diff(struck) > window // 2) + 1)
    spans = tuple((int(group[0]), int(group[-1]) + 1) for group in groups if len(group))
    if spans:
        _remove_settling(centred, spans, ring, rate_hz)
        spans = _with_ringing(centred, spans, window)
        gains = np.ones_like(centred)
        for start, stop in spans:
            near = np.arange(max(start - 2 * ring, 0), min(stop + 2 * ring, len(centred)))
            away = np.maximum(start - near, near - stop).clip(ring, 2 * ring) / ring - 1
            gains[near] *= np.sin(np.pi / 2 * away) ** 2
        # The time that is faded out must not lower the RMS of the rest.
        centred *= gains / (np.sqrt(np.mean(gains**2)) or 1)
    # A logger that reads faster than its sensor holds each value, which is no impact.
    steps = np.diff(centred)[slope[1:] != 0]
    # Nor is a coarse converter's last bit, so half of that counts as noise.
    least = float(np.abs(slope[slope != 0]).min()) if slope.any() else 0.0
    of_slope, own = _kurtoses(steps, 4 * window), _kurtoses(centred, 4 * window, least / 2)
    return Steadied(centred, spans, float(max(of_slope.mean(), np.median(own))))


def _with_overload(struck: Indices, centred: Floats, reach: int) -> Indices:
    """Those samples, and the time after them for which the sensor stays at its range's end."""
    if not len(struck):
        return struck
    at_end = np.flatnonzero((centred == centred.max()) | (centred == centred.min()))
    firsts = at_end[np.diff(at_end, prepend=-2) > 1]
    since = firsts[np.searchsorted(firsts, at_end, "right") - 1]
    caused = np.searchsorted(struck, since + 1, "right") > np.searchsorted(struck, since - reach)
    return np.union1d(struck, at_end[caused])


def _remove_settling(centred: Floats, spans: Spans, ring: int, rate_hz: float) -> None:
    """Subtract, and not fade out, since it may last for most of a recording."""
    starts = [start for start, _ in spans]
    ends = [*starts[1:], len(centred)]
    # What is struck rings for a moment, which no sum of decays follows.
    wakes = [centred[stop + ring : end] for (_, stop), end in zip(spans, ends, strict=True)]
    tails = [_settling(wake, rate_hz) for wake in wakes]
    if any(tail is not None for tail in tails):
        # The tails were part of the mean, so the rest needs its own.
        for piece, tail in zip([centred[: starts[0]], *wakes], [None, *tails], strict=True):
            if len(piece):
                piece -= piece.mean() if tail is None else tail


def _settling(wake: Floats, rate_hz: float) -> Floats | None:
    """The sensor's way back to rest, if that stands out of the machine's own slow vibration."""
    block = max(round(MEAN_S * rate_hz), 1)
    count = len(wake) // block
    if count < FEWEST_MEANS:
        return None
    means = wake[: count * block].reshape(count, block).mean(axis=1, dtype=np.float64)
    rates = np.r_[0, -1 / (SETTLING_S * rate_hz)]
    within = np.exp(np.outer(rates, np.arange(block)))
    decays = np.exp(np.outer(np.arange(count + 1) * block, rates))
    basis = decays[:-1] * within.mean(axis=1)
    weights = np.linalg.lstsq(basis, means)[0]
    fitted = basis @ weights
    if np.abs(fitted).max() <= OUTSTANDING * np.abs(means - fitted).max():
        return None
    tail: Floats = (decays * weights @ within).ravel()[: len(wake)].astype(np.float32)
    return tail


def _with_ringing(centred: Floats, spans: Spans, window: int) -> Spans:
    """Each span with the windows in which it dies away."""
    size = np.abs(centred)
    usual = np.median(np.maximum.reduceat(size, np.arange(0, len(size), window)))
    longer: list[tuple[int, int]] = []
    for start, stop in spans:
        end, last = stop, np.inf
        while RINGING * usual < (peak := size[end : end + window].max(initial=0)) < last:
            end, last = min(end + window, len(size)), peak
        if longer and start <= longer[-1][1]:
            longer[-1] = longer[-1][0], max(end, longer[-1][1])
        else:
            longer.append((start, end))
    return tuple(longer)


def _outstanding(signal: Floats, window: int) -> Indices:
    """The samples far above the machine's own peak, and those above it in their wake."""
    size = np.abs(signal)
    peaks = np.maximum.reduceat(size, np.arange(0, len(size), window))
    few = min(max(FEW_WINDOWS, round(FEW_SHARE * len(peaks))), len(peaks) // 3)
    own = np.sort(peaks)[-1 - few]
    above = np.flatnonzero(size > own)
    hits = np.where(size[above] > OUTSTANDING * own, above, -window)
    return above[above - np.maximum.accumulate(hits) < window // 2]


def _kurtoses(signal: Floats, window: int, noise: float = 0.0) -> Floats:
    """Of each window, as if Gaussian noise of that RMS were added."""
    if not len(signal):
        return np.zeros(1, np.float32)
    count = max(len(signal) // window, 1)
    rows = signal[: len(signal) // count * count].reshape(count, -1)
    rows = rows[np.ptp(rows, axis=1) > 0]
    if not len(rows):
        return np.zeros(1, np.float32)
    peaks = np.abs(rows).max(axis=1)
    squares = (rows / peaks[:, None]) ** 2
    power = squares.mean(axis=1)
    excess = (squares**2).mean(axis=1) - 3 * power**2
    return np.asarray(3 + excess / (power + (noise / peaks) ** 2) ** 2)
