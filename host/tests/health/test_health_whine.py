"""A drive's whine, which lies in the band where a monitor listens for impacts."""

import numpy as np
import pytest

from rotorwatch import assess_health, machine_from
from rotorwatch.features.whine import band_above_whine
from support.signals import Rig

HZ = 24.7
PUMP = machine_from(rpm=60 * HZ, bearing="6205")


def whining(seed, whine_g, carrier_hz=4000, peak_g=0.0):
    rig = Rig(1, seed=seed).tones(HZ, 0.6, 0.2).impacts(3.585 * HZ, peak_g, ringing_hz=7500)
    for k, size in zip(range(-2, 3), (0.3, 1, 0.5, 1, 0.3), strict=True):
        rig.x += whine_g * size * np.sin(2 * np.pi * (carrier_hz + k * 4.06 * HZ) * rig.time_s)
    return rig.recording()


@pytest.mark.parametrize("carrier_hz", [3000, 4000])
@pytest.mark.parametrize("whine_g", [0.1, 0.4])
@pytest.mark.parametrize(
    ("peak_g", "verdict"), [(0, ("normal", None)), (0.3, ("alarm", "outer-race"))]
)
def test_a_whine_is_no_warning_and_hides_no_damage(carrier_hz, whine_g, peak_g, verdict):
    snapshots = [whining(n, whine_g, carrier_hz, peak_g * (n >= 12)) for n in range(22)]
    run = assess_health(snapshots, 12, machine=PUMP)
    assert (run.severity, run.fault) == verdict


@pytest.mark.parametrize("peak_g", [0, 1, 5])
def test_neither_noise_nor_impacts_move_the_band(peak_g):
    rigs = (Rig(1, seed=n).tones(HZ, 3).impacts(5.415 * HZ, peak_g, jitter=0.003) for n in range(3))
    assert band_above_whine([rig.recording() for rig in rigs]) is None
