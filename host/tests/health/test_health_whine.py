"""A drive's whine, which lies in the band where a monitor listens for impacts."""

import numpy as np
import pytest

from rotorwatch import Machine, assess_health, machine_from
from support.monitors import node_monitor
from support.signals import Rig

HZ = 24.7
PUMP = machine_from(rpm=60 * HZ, bearing="6205")
SUPPLY_HZ = 2.03 * HZ
#: Beside a carrier and its harmonics: multiples of the supply's frequency, and their sizes.
GROUPS = (
    {-5: 0.15, -3: 1, -1: 0.4, 1: 0.4, 3: 1, 5: 0.15},
    {-4: 0.16, -2: 0.4, 0: 0.8, 2: 0.4, 4: 0.16},
    {-3: 0.4, -1: 0.16, 1: 0.16, 3: 0.4},
)


def whining(seed, whine_g, carrier_hz, peak_g=0.0, rate_hz=25_600, pulsing=False):
    """Each group keeps in phase. It is `pulsing` if no structure delays one against another."""
    rig = Rig(1, seed=seed, rate_hz=rate_hz).tones(HZ, 0.6, 0.2)
    rig.impacts(3.585 * HZ, peak_g, ringing_hz=3400)
    for harmonic, sizes in enumerate(GROUPS, 1):
        time_s = rig.time_s + rig.random.random() * (not pulsing)
        for k, size in sizes.items():
            hz = harmonic * carrier_hz + k * SUPPLY_HZ
            rig.x += (hz < 0.45 * rate_hz) * whine_g * size * np.sin(2 * np.pi * hz * time_s)
    return rig


def last_verdict(rigs, machine=PUMP, gap_at=None):
    monitor = node_monitor(10, 1, rigs[0].rate_hz, machine)
    cuts = [gap_at, gap_at + 77] if gap_at else []
    return [monitor.snapshot(np.split(rig.x[None], cuts, axis=1)[::2]) for rig in rigs][-1]


def life(whine_g, carrier_hz, peak_g, **options):
    return [whining(n, whine_g, carrier_hz, peak_g * (n >= 10), **options) for n in range(16)]


EITHER = pytest.mark.parametrize(
    ("peak_g", "verdict"), [(0, ("normal", None)), (0.4, ("alarm", "outer-race"))]
)


@EITHER
@pytest.mark.parametrize("carrier_hz", [2000, 2500, 4000, 6000, 8000])
@pytest.mark.parametrize("whine_g", [0.1, 0.4, 2])
def test_a_whine_is_no_warning_and_hides_no_damage(carrier_hz, whine_g, peak_g, verdict):
    last = last_verdict(life(whine_g, carrier_hz, peak_g))
    assert (last.severity, last.fault) == verdict


@EITHER
@pytest.mark.parametrize("rate_hz", [12_800, 51_200, 96_000])
def test_nor_at_another_rate_on_the_host(rate_hz, peak_g, verdict):
    snapshots = [rig.recording() for rig in life(0.4, 4500, peak_g, rate_hz=rate_hz)]
    run = assess_health(snapshots, 10, machine=PUMP)
    assert (run.severity, run.fault) == verdict


@EITHER
@pytest.mark.parametrize("gap_at", [600, 1100, 12_000])
def test_nor_where_samples_are_lost(gap_at, peak_g, verdict):
    last = last_verdict(life(0.4, 4500, peak_g), gap_at=gap_at)
    assert (last.severity, last.fault) == verdict


@pytest.mark.parametrize(("peak_g", "severity"), [(0, "normal"), (0.4, "alarm")])
def test_nor_with_no_speed_and_tones_that_have_moved(peak_g, severity):
    rigs = life(0.4, 4350, 0)[:10] + life(0.4, 4500, peak_g)[10:]
    assert last_verdict(rigs, Machine()).severity == severity


def test_a_whine_that_is_as_peaked_as_impacts_gets_no_all_clear():
    assert last_verdict(life(0.4, 2000, 0, pulsing=True)).severity == "warning"


@pytest.mark.parametrize("hz", [260, 330, 400])
@pytest.mark.parametrize("peak_g", [0.15, 0.3])
def test_new_impacts_that_come_exactly_in_time_are_not_taken_for_a_whine(hz, peak_g):
    rigs = [Rig(1, seed=n).impacts(hz, peak_g * (n >= 10), jitter=0) for n in range(16)]
    assert last_verdict(rigs, Machine()).severity == "alarm"
