"""Moving a node's envelope band above a drive's whine, which would drown a bearing's impacts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.envelope import default_band
from rotorwatch.bindings.evidence import Band
from rotorwatch.physics.spectrum import FEWEST_SAMPLES, Floats, Spectrum, hann, spectrum_of
from rotorwatch.recordings import Recording

#: A band ends where a recorder's anti-alias filter starts, or most accelerometers do.
HIGHEST_BAND_SHARE, HIGHEST_HZ = 0.45, 12_000.0
#: A carrier and its sidebands are at most a dozen lines of four bins.
WHINE_BINS = 48
#: Tones with the first share of a band outweigh its noise. The second hides little damage.
DROWNING_SHARE, HARMLESS_SHARE = 0.5, 0.25
#: The band keeps at least this share of its upper edge, and is tried in so many steps.
LEAST_WIDTH, STEPS = 0.25, 16
SEGMENT_S = 0.1
#: Half as much again as that of noise.
STRUCK_KURTOSIS = 4.5


def band_above_whine(recordings: Sequence[Recording]) -> Band | None:
    """The widest band in which few tones matter, if they drown the default one on some channel.

    Args:
        recordings: Healthy snapshots at one rate.
    """
    rate_hz = recordings[0].require_rate()
    stretches = [each for recording in recordings for each in recording.stretches()]
    if not FEWEST_SAMPLES <= SEGMENT_S * rate_hz <= max(each.shape[1] for each in stretches):
        return None
    default, high_hz = default_band(rate_hz), min(HIGHEST_BAND_SHARE * rate_hz, HIGHEST_HZ)
    drowned = []
    for rows in zip(*stretches, strict=True):
        spectrum = spectrum_of(rows, rate_hz, SEGMENT_S)
        if _whine_share(spectrum, default, rate_hz) >= DROWNING_SHARE:
            if _is_struck(max(rows, key=len), spectrum, rate_hz):
                return None
            drowned.append(spectrum)
    if not drowned:
        return None

    def share(band: Band) -> float:
        return max(_whine_share(spectrum, band, rate_hz) for spectrum in drowned)

    lows_hz = np.linspace(default.low_hz, (1 - LEAST_WIDTH) * high_hz, STEPS).tolist()
    bands = (Band(low_hz, high_hz) for low_hz in lows_hz)
    best = min(bands, key=lambda band: max(share(band), HARMLESS_SHARE))
    return best if share(best) < DROWNING_SHARE else None


def _whine_share(spectrum: Spectrum, band: Band, rate_hz: float) -> float:
    gains = _power_gains(spectrum.hz, band, rate_hz)
    tones = np.sort(spectrum.tone_powers() * gains)[-WHINE_BINS:].sum()
    return float(tones / max(spectrum.amplitudes.astype(np.float64) ** 2 @ gains, 1e-300))


def _is_struck(samples: Floats, spectrum: Spectrum, rate_hz: float) -> bool:
    """A damaged race that hardly slips gives tones too, but its impacts outlast the tallest."""
    gains = _power_gains(spectrum.hz, default_band(rate_hz), rate_hz)
    gains[np.argsort(spectrum.tone_powers() * gains)[-WHINE_BINS:]] = 0
    amplitudes = np.interp(np.fft.rfftfreq(len(samples), 1 / rate_hz), spectrum.hz, np.sqrt(gains))
    window = hann(len(samples))
    left = np.fft.irfft(np.fft.rfft(samples * window) * amplitudes, len(samples))
    powers = (left[window > 0.5] / window[window > 0.5]) ** 2
    return bool(np.mean(powers**2) > STRUCK_KURTOSIS * np.mean(powers) ** 2)


def _power_gains(hz: NDArray[np.float64], band: Band, rate_hz: float) -> NDArray[np.float64]:
    """Of the core's Butterworth edges: the lower of the fourth order, the upper of the second."""
    low, high = np.tan(np.pi * np.array(band) / rate_hz)
    warped = np.tan(np.pi * hz / rate_hz).clip(1e-6, 1e6)
    return np.asarray(1 / ((1 + (low / warped) ** 8) * (1 + (warped / high) ** 4)))
