"""Wavelets by their PyWavelets names, and packet energies."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.bindings import features as native
from rotorwatch.bindings.native import Floats
from rotorwatch.errors import InputError

DEFAULT_WAVELET = "db4"
DEFAULT_LEVEL = 5  # 32 bands held their accuracy across loads on the CWRU bearings; 8 did not


@cache
def _scaling_filters() -> dict[str, Floats]:
    import pywt

    wavelets = map(pywt.Wavelet, pywt.wavelist(kind="discrete"))
    return {w.name: np.array(w.rec_lo, np.float32) for w in wavelets if w.orthogonal}


def wavelet_taps(name: str) -> Floats:
    """The scaling filter of an orthogonal wavelet, as a table holds it."""
    if name not in _scaling_filters():
        raise InputError(
            f"{name!r} is not an orthogonal wavelet: "
            "use haar, db1 to db38, sym2 to sym20, coif1 to coif17 or dmey"
        )
    return _scaling_filters()[name].copy()


def wavelet_name(taps: Floats) -> str:
    """The first name of the wavelet with these taps; haar, sym2 and sym3 are also db1 to db3."""
    for name, known in _scaling_filters().items():
        if np.array_equal(known, taps):
            return name
    raise InputError("the table's wavelet is none that PyWavelets knows")


def packet_energies(
    signals: ArrayLike,
    wavelet: str = DEFAULT_WAVELET,
    level: int = DEFAULT_LEVEL,
    threads: int | None = None,
) -> Floats:
    """The energy in each of 2**level bands, lowest first, for each row of `signals`.

    The signals are taken as they are, mean included, so a row's energies add up to its own.
    """
    return native.packet_energies(signals, wavelet_taps(wavelet), level, threads)
