"""Following a changing speed without a tachometer, by how the lines of short spectra move.

On a logarithmic axis a change of speed is a shift. The best unbroken path of shifts is the speed's
course (after Leclère, André and Antoni, 2016), and the phase of one strong order refines it.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from rotorwatch.analysis.speed.track import Doubles, Speed
from rotorwatch.analysis.speed.views import Views, over_floor
from rotorwatch.physics.spectrum import FLOOR_BINS, Floats

#: A frame lasts this many turns: enough to part the orders, and few enough for a ramp.
FRAME_TURNS = 12
#: Frames start this many to a frame's length. A part needs the length of this many.
HOPS, FEWEST_FRAMES = 2, 3
#: The speed may change by this share in a frame's length; the first search has these steps.
STEEPEST, COARSE_STEP = 0.08, 0.003
#: What is left after that is sought within this share, in these steps, this many times.
FINE_REACH, FINE_STEP, FINE_PASSES = 0.025, 0.001, 2
#: A path pays this many standard deviations of a match for a jump across half of the search.
JUMP_COST = 30.0
#: The lowest bins of a frame say little of a shift.
LOWEST_BIN = 6
#: The speed is given at this many times a frame.
POINTS_PER_FRAME = 16
#: An order's phase is taken from this many orders to each side, which leaves out its sidebands.
#: It needs this many times the noise's power there, or it would slip by whole cycles.
PHASE_BAND, PHASE_RATIO = 0.3, 5.0


def tracks(views: Views, steady: Speed) -> Iterator[Speed]:
    """Ways in which a speed of about `steady` may have changed: widely, and by small swings."""
    length = fft.next_fast_len(round(FRAME_TURNS / steady.shaft_hz * views.rate_hz), real=True)
    if not 2 * FLOOR_BINS <= length <= views.rows.shape[-1] / FEWEST_FRAMES:
        return
    frames = _frames(views, length)
    frame_s = length / views.rate_hz
    starts = [steady]
    drift = _drift(frames)
    if np.ptp(drift) > FINE_REACH:
        starts.insert(0, _corrected(steady, drift, frame_s))
    for speed in starts:
        for _ in range(FINE_PASSES):
            own = frames if speed is steady else _frames(views.by_angle(speed), length)
            shifts = _shifts(own)
            if np.ptp(shifts) < FINE_STEP / 2:
                break
            speed = _corrected(speed, shifts, frame_s)
        if speed is not steady:
            yield speed


def in_phase(views: Views, speed: Speed, orders: Sequence[float]) -> Speed | None:
    """Corrected by the phase of the order that tells the angle best, if any stands out."""
    rows = views.by_angle(speed).rows[0]
    size = fft.next_fast_len(2 * rows.shape[1], real=True)
    spectra = fft.rfft(rows, size)
    bins_per_order = speed.shaft_hz * size / views.rate_hz
    half = max(round(PHASE_BAND * bins_per_order), 2)
    best, highest = None, 0.0
    for order in orders:
        centre = round(order * bins_per_order)
        if 3 * half < centre < spectra.shape[1] - 3 * half:
            power = np.abs(spectra[:, centre - 3 * half : centre + 3 * half + 1]) ** 2
            ratios = power[:, 2 * half : -2 * half].mean(axis=1) / (np.median(power, 1) + 1e-30)
            if ratios.max() > PHASE_RATIO and ratios.max() * order**2 > highest:
                best, highest = (centre, ratios.argmax()), ratios.max() * order**2
    if best is None or speed.rpm_over_time is None:
        return None
    centre, channel = best
    band = spectra[channel, centre - half : centre + half + 1] * np.hanning(2 * half + 1)
    slow = fft.ifft(band, 32 * half)
    seconds = np.arange(len(slow)) * (size / views.rate_hz / len(slow))
    # The band starts `half` bins below the line, which adds as many to its frequency.
    bins = np.gradient(np.unwrap(np.angle(slow))) * len(slow) / (2 * np.pi) - half
    # Within the band's response time of either end, the phase is that of the edge.
    edge_s = min(size / views.rate_hz / half, speed.duration_s / 2)
    even_s = speed.even_s(np.linspace(0, speed.duration_s, len(speed.rpm_over_time)))
    shares = np.interp(even_s.clip(edge_s, speed.duration_s - edge_s), seconds, bins) / centre
    return speed.following(speed.rpm_over_time * np.exp(shares))


def _frames(views: Views, length: int) -> Floats:
    """How far each bin of each frame stands out, in all views together."""
    return np.log(2 + over_floor(views.powers(length, HOPS)).mean(axis=1)).sum(axis=0)


def _logarithmic(frames: Floats, step: float) -> Floats:
    """On an axis along which a change of speed is a shift. Each bin keeps its weight."""
    top = frames.shape[1] - 2
    places = LOWEST_BIN * np.exp(step * np.arange(int(math.log(top / LOWEST_BIN) / step)))
    below, share = places.astype(int), (places % 1).astype(np.float32)
    frames = frames - uniform_filter1d(frames, FLOOR_BINS // 2)
    weights = np.sqrt(np.minimum(places * step, 1), dtype=np.float32)
    lower, upper = frames.take(below, axis=1), frames.take(below + 1, axis=1)
    return lower * (weights * (1 - share)) + upper * (weights * share)


def _matches(ones: Floats, others: Floats, reach: int) -> Floats:
    """Each row's correlation with its like, shifted by -`reach` to `reach`."""
    shifted = sliding_window_view(np.pad(ones, ((0, 0), (reach, reach))), ones.shape[1], axis=1)
    matches = np.vecdot(shifted, others[:, None])
    return matches / (matches.std() + 1e-30)


def _drift(frames: Floats) -> Doubles:
    """The logarithm of the speed in each frame, from its shift against the one before."""
    # What stays in its place, such as hum or a resonance, would vote for no change.
    moving = _logarithmic(frames - np.median(frames, axis=0).astype(np.float32), COARSE_STEP)
    matches = _matches(moving[HOPS:], moving[:-HOPS], round(STEEPEST / COARSE_STEP))
    slopes = _ridge(uniform_filter1d(matches, HOPS + 1, axis=0)) * COARSE_STEP / HOPS
    between = np.arange(len(frames) - 1) + (1 - HOPS) / 2
    return np.cumsum(np.r_[0, np.interp(between, np.arange(len(slopes)), slopes)])


def _shifts(frames: Floats) -> Doubles:
    """The same, from its shift against all the others."""
    rows = _logarithmic(frames, FINE_STEP)
    # A frame shares its noise with those that it overlaps.
    others = rows.sum(axis=0) - rows
    others[1:] -= rows[:-1]
    others[:-1] -= rows[1:]
    return _ridge(_matches(rows, others, round(FINE_REACH / FINE_STEP))) * FINE_STEP


def _ridge(matches: Floats) -> Doubles:
    """The best unbroken path down the rows (Viterbi), in columns from the middle one."""
    columns = np.arange(matches.shape[1])
    costs = (JUMP_COST * (2 * (columns[:, None] - columns) / len(columns)) ** 2).astype(np.float32)
    totals = matches.copy()
    for row in range(1, len(totals)):
        totals[row] += (totals[row - 1] - costs).max(axis=1)
    path = [int(totals[-1].argmax())]
    for before in totals[-2::-1]:
        path.append(int((before - costs[path[-1]]).argmax()))
    tops = np.clip(path[::-1], 1, len(columns) - 2)
    left, top, right = (matches[np.arange(len(tops)), tops + k] for k in (-1, 0, 1))
    offsets = (right - left) / np.maximum(2 * (2 * top - left - right), 1e-9)
    return tops + offsets.clip(-0.5, 0.5).astype(np.float64) - len(columns) // 2


def _corrected(speed: Speed, shifts: Doubles, frame_s: float) -> Speed:
    """With these logarithms, one for each frame of the signal by its angle, added."""
    count = len(shifts)
    # The ends carry on their slopes, so that a ramp stays straight.
    smooth = gaussian_filter1d(np.pad(shifts, 3, "reflect", reflect_type="odd"), 0.7)
    hop_s = (speed.duration_s - frame_s) / (count - 1)
    curve = CubicSpline(frame_s / 2 + hop_s * np.arange(-3, count + 3), smooth)
    seconds = np.linspace(0, speed.duration_s, POINTS_PER_FRAME * count // HOPS)
    before = 1.0 if speed.rpm_over_time is None else speed.rpm_over_time
    return speed.following(before * np.exp(curve(speed.even_s(seconds)))).scaled_to(speed.rpm or 1)
