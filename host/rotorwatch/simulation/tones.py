"""Whatever repeats with each turn of the shaft, tabulated over one turn.

Amplitudes are peak g at the reference speed. They describe a small motor and gearbox that
is in ISO zone A when healthy and in zone D at full unbalance; no real machine was fitted.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rotorwatch.simulation.conditions import Condition

#: Reading the nearest of 2^14 entries puts the third mesh harmonic's error 42 dB below it.
TABLE_BITS = 14
TABLE_LENGTH = 1 << TABLE_BITS

SHAFT_HARMONICS_G = (0.02, 0.008, 0.004)
MESH_HARMONICS_G = (0.04, 0.02, 0.008)
#: Every real gear runs slightly eccentric, which gives the mesh small sidebands.
ECCENTRICITY = 0.1
UNBALANCE_G = 0.25
#: Wear flattens the involute, which feeds the higher mesh harmonics most.
WEAR_HARMONICS_G = (0.05, 0.09, 0.07)
#: Change of the mesh force while the damage is engaged, and how many teeth that lasts.
LOCAL_DAMAGE = {Condition.BROKEN_TOOTH: (3.0, 1.0), Condition.MISSING_TEETH: (6.0, 2.5)}

#: Horizontal, vertical, axial, and a sensor further away. A rotating force reaches the two
#: radial directions a quarter turn apart.
CHANNEL_GAINS = (1.0, 0.8, 0.4, 0.6)
CHANNEL_PHASES_RAD = (0.0, np.pi / 2, 0.9, 2.3)


@lru_cache(maxsize=32)
def tone_tables(
    condition: Condition, teeth: int, highest_order: int, channels: int
) -> NDArray[np.float32]:
    """Shaft, mesh and full-severity fault waveforms, as (3, channels, TABLE_LENGTH).

    Orders above `highest_order` are left out, as a sensor's anti-alias filter would.
    """
    angle = np.arange(TABLE_LENGTH) * (2 * np.pi / TABLE_LENGTH)
    shaft = _harmonics(angle, SHAFT_HARMONICS_G)
    mesh = _harmonics(teeth * angle, MESH_HARMONICS_G) * (1 + ECCENTRICITY * np.cos(angle))
    fault = np.zeros(TABLE_LENGTH)
    if condition is Condition.UNBALANCE:
        fault = _harmonics(angle, (UNBALANCE_G,))
    elif condition is Condition.WORN_TEETH:
        fault = _harmonics(teeth * angle, WEAR_HARMONICS_G)
    elif condition in LOCAL_DAMAGE:
        gain, damaged_teeth = LOCAL_DAMAGE[condition]
        teeth_away = np.minimum(angle, 2 * np.pi - angle) * teeth / (2 * np.pi)
        fault = mesh * gain * np.exp(-2 * (teeth_away / damaged_teeth) ** 2)

    spectra = np.fft.rfft([shaft, mesh, fault])[:, None, : highest_order + 1]
    spectra[..., 0] = 0
    paths = np.multiply(CHANNEL_GAINS, np.exp(-1j * np.array(CHANNEL_PHASES_RAD)))[:channels]
    tables = np.fft.irfft(spectra * paths[:, None], TABLE_LENGTH).astype(np.float32)
    tables.flags.writeable = False
    return tables


def _harmonics(angle: NDArray[np.floating], amplitudes: tuple[float, ...]) -> NDArray[np.float64]:
    wave = np.zeros(len(angle))
    for index, amplitude in enumerate(amplitudes):
        wave += amplitude * np.cos((index + 1) * angle + index)
    return wave
