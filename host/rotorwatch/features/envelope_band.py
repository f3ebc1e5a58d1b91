"""The one band in which a node looks for bearing faults, chosen by EEMD from healthy snapshots.

The default band mostly stays, because a free choice measured worse. From IMS bearing 1's first five
snapshots it moved the alarm from 534 to 543, and of 100 faint simulated faults it named 78, not 80.
But the default misses a synthetic resonance at 10 kHz, which the choice made here finds.
"""

from collections.abc import Sequence

import numpy as np

from rotorwatch.bindings.envelope import default_band
from rotorwatch.bindings.evidence import Band
from rotorwatch.bindings.families import BEARING_PARTS, top_order
from rotorwatch.errors import InputError
from rotorwatch.features.eemd import eemd
from rotorwatch.physics import Machine
from rotorwatch.physics.families import families_of
from rotorwatch.physics.spectrum import Floats, spectrum_of
from rotorwatch.physics.train import rotors_of
from rotorwatch.recordings import Recording

#: Enough for a kurtosis within about 0.1, at some 10 ms for each snapshot and channel.
MOST_SNAPSHOTS = 5
FEWEST_SAMPLES, MOST_SAMPLES = 2048, 8192
TRIALS, MOST_IMFS = 30, 4
#: Gaussian noise has 3. An IMF that is not clearly above that shows no resonance being rung, and
#: to pick among such IMFs would be to pick by chance.
RINGING_KURTOSIS = 3.5
#: An IMF's band holds all but this share of its power, at each side.
EDGE_SHARE = 0.05
SPECTRUM_SAMPLES = 256
#: A drive's tones keep in phase, which makes them as peaked as impacts. They hold this share.
WHINE_SHARE = 0.5
#: A band ends where a recorder's anti-alias filter starts.
HIGHEST_BAND_SHARE = 0.45


def choose_envelope_band(recordings: Sequence[Recording], machine: Machine) -> Band:
    """The band of the most impulsive IMF that the default band would miss, or the default.

    Even a sound bearing's roughness rings the resonance that a defect will ring later.
    An IMF counts only if most of its power is above the default band: on the IMS run, other
    choices never did better, and some did worse.

    Args:
        recordings: Healthy snapshots at one rate. A few, evenly spread, are used.
        machine: Its fault frequencies set how wide the band must be.
    """
    if not recordings:
        raise InputError("an envelope band is chosen from at least one recording")
    rate_hz = recordings[0].require_rate()
    chosen = recordings[:: -(-len(recordings) // MOST_SNAPSHOTS)]
    rows = [
        row[:MOST_SAMPLES]
        for recording in chosen
        for row in max(recording.stretches(), key=lambda stretch: stretch.shape[1])
    ]
    parts = [f for f in families_of(rotors_of(machine.train)) if f.fault in BEARING_PARTS]
    narrowest_hz = machine.shaft_hz * top_order(parts)
    best, best_kurtosis = default_band(rate_hz), RINGING_KURTOSIS
    lowest_hz, missed_hz = best
    # Each IMF lies at least an octave under the last, so later ones cannot be above that.
    count = min(int(np.log2(rate_hz / missed_hz)), MOST_IMFS)
    usable = [row for row in rows if len(row) >= FEWEST_SAMPLES and np.ptp(row)]
    decomposed = _decomposed(usable, count)
    for imfs in zip(*decomposed, strict=True):
        scaled = [imf for imf in imfs if imf.any()]
        # The median, so that a transient in one snapshot decides nothing.
        kurtosis = float(np.median([_kurtosis(imf) for imf in scaled])) if scaled else 0.0
        if kurtosis > best_kurtosis and not _is_whine(scaled, rate_hz):
            band, median_hz = _band_and_median(scaled, rate_hz)
            above = median_hz > missed_hz and band.low_hz > lowest_hz
            if above and band.high_hz - band.low_hz > narrowest_hz:
                best, best_kurtosis = band, kurtosis
    return best


def _decomposed(rows: Sequence[Floats], count: int) -> list[list[Floats]]:
    """Each row's IMFs with a deviation of 1, or none as soon as no IMF's median can be ringing."""
    decomposed, calm = [], 0
    for row in rows:
        imfs = eemd(row, TRIALS, imfs=count)[:-1]
        decomposed.append([(imf / (imf.std() or np.inf)).astype(np.float32) for imf in imfs])
        calm += all(0 < _kurtosis(imf) <= RINGING_KURTOSIS for imf in decomposed[-1])
        if 2 * calm > len(rows):
            return []
    return decomposed


def _kurtosis(scaled: Floats) -> float:
    """The median of its thirds', so that a stale first sample in every snapshot decides nothing."""
    squares = np.square(scaled[: len(scaled) // 3 * 3], dtype=np.float64).reshape(3, -1)
    powers = squares.mean(axis=1) + np.finfo(np.float32).tiny
    return float(np.median(np.square(squares).mean(axis=1) / powers**2))


def _is_whine(imfs: Sequence[Floats], rate_hz: float) -> bool:
    spectrum = spectrum_of(imfs, rate_hz, min(map(len, imfs)) / rate_hz)
    return bool(spectrum.tone_powers().sum() > WHINE_SHARE * np.sum(spectrum.amplitudes**2))


def _band_and_median(imfs: Sequence[Floats], rate_hz: float) -> tuple[Band, float]:
    spectrum = spectrum_of(imfs, rate_hz, SPECTRUM_SAMPLES / rate_hz)
    below = np.cumsum(spectrum.amplitudes**2)
    shares = [EDGE_SHARE, 0.5, 1 - EDGE_SHARE]
    low_hz, median_hz, high_hz = np.interp(shares, below / below[-1], spectrum.hz).tolist()
    return Band(low_hz, min(high_hz, HIGHEST_BAND_SHARE * rate_hz)), median_hz
