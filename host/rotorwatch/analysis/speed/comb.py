"""How well each speed puts a train's orders on the lines of a spectrum."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import fft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from rotorwatch.analysis.speed.teeth import Teeth
from rotorwatch.analysis.speed.track import Doubles, Speed
from rotorwatch.analysis.speed.views import Views, over_floor
from rotorwatch.bindings.lines import is_mains, peak_offsets
from rotorwatch.physics.spectrum import Floats

#: Speeds are tried this far apart, as a share.
STEP = 0.0005
#: A line may lie this many bins, or this share, from where it is due.
REACH_BINS, REACH = 0.6, 0.002
#: A line counts by the logarithm of its power over the floor, between these multiples. Noise
#: passes the first in a tenth of the bins of one spectrum.
FAINTEST, STRONGEST = 3.0, 1e4
#: What a comb would catch by chance is the mean within this share of each tooth.
CHANCE_REACH = 0.15
#: Nearer to 0 Hz than this many bins, a line cannot be told from a drift.
LOWEST_BIN = 3
#: Lines that may be hum count for at most this many times what the other lines show.
HUM_FACTOR = 3.0
#: No hum is sought above this.
HUM_TOP_HZ = 430.0
#: By the angle of a speed whose quartiles lie this share apart, hum is smeared and makes no line.
SMEARING = 0.02


@dataclass(frozen=True, eq=False)
class Peaks:
    """The lines of one view, in ascending order."""

    hz: Doubles
    strength: Doubles
    hum: np.typing.NDArray[np.bool_]


class Comb:
    """The lines of all channels, on a logarithmic axis along which a comb of orders slides."""

    def __init__(self, views: Views, segment_s: float, speed: Speed) -> None:
        length = min(round(segment_s * views.rate_hz), views.rows.shape[-1])
        length = fft.prev_fast_len(length, real=True)
        self.bin_hz = views.rate_hz / length
        powers = views.powers(length).mean(axis=2)
        self.ratios = over_floor(powers)
        swing = speed.rpm_over_time
        steady = swing is None or bool(
            np.ptp(np.quantile(swing, (0.25, 0.75))) < SMEARING * swing.mean()
        )
        self._peaks = [
            self._peaks_of(*view, steady) for view in zip(powers, self.ratios, strict=True)
        ]
        self._low_hz = (LOWEST_BIN - 1) * self.bin_hz
        steps = math.ceil(math.log(views.rate_hz / 2 / self._low_hz) / STEP)
        self._hz = self._low_hz * np.exp(STEP * np.arange(max(steps, 1)))
        self._reaches_hz = self._reach_hz(self._hz)
        self._paint()

    def evidence(self, teeth: Teeth, speeds_hz: Doubles, hum: bool = False) -> Floats:
        """A row for each tooth, a column for each of `speeds_between`.

        Lines at the mains' frequencies count only as far as others bear them out, unless `hum`.
        """
        own = self._along(self._own, teeth, speeds_hz)
        if self._hum is None:
            return own
        mains = self._along(self._hum, teeth, speeds_hz)
        if not hum:
            mains *= (HUM_FACTOR * own.sum(axis=0) / (mains.sum(axis=0) + 1e-9)).clip(0, 1)
        own += mains
        return own

    def strength_at(self, hz: float) -> float:
        """That of the strongest line of either view near that frequency, or 0."""
        reach_hz = 2 * max(REACH_BINS * self.bin_hz, REACH * hz)
        near = (peaks.strength[np.abs(peaks.hz - hz) < reach_hz] for peaks in self._peaks)
        return max(float(each.max(initial=0)) for each in near)

    def _along(self, lines: Floats, teeth: Teeth, hz: Doubles) -> Floats:
        count, steps = len(hz), lines.shape[1]
        padded = np.zeros((len(lines), steps + 2 * count), np.float32)
        padded[:, count:-count] = lines
        shape = len(lines), steps + count + 1, count
        spans = as_strided(padded, shape, (*padded.strides, padded.itemsize))
        firsts = np.rint(np.log(teeth.order * (hz[0] / self._low_hz)) / STEP).astype(int) + count
        rows: Floats = spans[teeth.view, np.maximum(np.minimum(firsts, steps + count), 0)]
        rows *= teeth.weight[:, None]
        return rows

    def loose_scores(self, teeth: Teeth, tolerance: float, speeds_hz: Doubles) -> Floats:
        """The evidence of lines that may all be off by that share, such as a bearing's."""
        reach = round(tolerance / STEP)
        wider = speeds_hz[0] * np.exp(STEP * np.arange(-reach, len(speeds_hz) + reach))
        scores = maximum_filter1d(self.evidence(teeth, wider).sum(axis=0), 2 * reach + 1)
        return scores[reach:][: len(speeds_hz)].clip(0)

    def without(self, shafts_hz: Sequence[float]) -> "Comb":
        """With all harmonics of these speeds left out, as explained."""
        other = copy(self)
        other._peaks = []
        for peaks in self._peaks:
            orders = peaks.hz[:, None] / shafts_hz
            away_hz = np.abs(orders - np.rint(orders).clip(1)) * shafts_hz
            free = away_hz.min(axis=1) > self._reach_hz(peaks.hz)
            other._peaks.append(Peaks(peaks.hz[free], peaks.strength[free], peaks.hum[free]))
        other._paint()
        return other

    def refined(self, teeth: Teeth, speed_hz: float) -> float:
        """The speed that fits the lines near these teeth best."""
        speeds, weights = [speed_hz], [1e-9]
        for view, peaks in enumerate(self._peaks):
            orders = teeth.order[teeth.view == view]
            reaches_hz = self._reach_hz(orders * speed_hz)
            tooth, line = np.nonzero(
                np.abs(peaks.hz - orders[:, None] * speed_hz) < reaches_hz[:, None]
            )
            speeds += (peaks.hz[line] / orders[tooth]).tolist()
            weights += ((peaks.strength[line] ** 2 * (orders / reaches_hz)[tooth]) ** 2).tolist()
        return float(np.average(speeds, weights=weights))

    def _reach_hz(self, hz: Doubles) -> Doubles:
        return np.maximum(REACH_BINS * self.bin_hz, REACH * hz)

    def _peaks_of(self, powers: Floats, ratios: Floats, steady: bool) -> Peaks:
        power = ratios.mean(axis=0)
        inner = power[LOWEST_BIN:-1]
        tops = (inner > power[LOWEST_BIN - 1 : -2]) & (inner >= power[LOWEST_BIN + 1 :])
        bins = np.flatnonzero(tops & (inner > FAINTEST)) + LOWEST_BIN
        # A floor that slopes would tilt a peak, so its three bins share the middle one's.
        gains = ratios[:, bins, None] / (powers[:, bins, None].astype(np.float64) + 1e-30)
        around = (gains * powers[:, bins[:, None] + np.arange(-1, 2)]).sum(axis=0)
        hz = (bins + peak_offsets(around)) * self.bin_hz
        hum, low = np.zeros(len(hz), bool), steady & (hz < HUM_TOP_HZ)
        hum[low] = [is_mains(each, self.bin_hz) for each in hz[low].tolist()]
        strength = np.log(np.minimum(power[bins], STRONGEST) / FAINTEST, dtype=np.float64)
        return Peaks(hz, strength, hum)

    def _paint(self) -> None:
        """At each frequency the strength of the nearest line, fading with its distance."""
        own, hum = np.zeros((2, len(self._peaks), len(self._hz)), np.float32)
        for view, peaks in enumerate(self._peaks):
            if len(peaks.hz):
                ends = np.searchsorted(self._hz, (peaks.hz[1:] + peaks.hz[:-1]) / 2, "right")
                nearest = np.diff(ends, prepend=0, append=len(self._hz))
                away = (self._hz - peaks.hz.repeat(nearest)) / self._reaches_hz
                own[view] = peaks.strength.repeat(nearest) * np.maximum(1 - away * away, 0)
                hum[view] = own[view] * peaks.hum.repeat(nearest)
        own -= hum
        self._own: Floats = own - uniform_filter1d(own, round(2 * CHANCE_REACH / STEP))
        self._hum = hum if any(peaks.hum.any() for peaks in self._peaks) else None


def speeds_between(low_hz: float, high_hz: float) -> Doubles:
    """The speeds to try."""
    return low_hz * np.exp(STEP * np.arange(math.floor(math.log(high_hz / low_hz) / STEP) + 1))
