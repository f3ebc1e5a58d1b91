"""A drive's whine, which lies in the band where a monitor listens for impacts."""

import numpy as np
import pytest

from rotorwatch import Machine, assess_health, machine_from, read
from rotorwatch.recordings import list_snapshots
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


def whining(seed, whine_g, carrier_hz, peak_g=0.0, rate_hz=25_600, **options):
    rig = Rig(1, seed=seed, rate_hz=rate_hz).tones(HZ, 0.6, 0.2)
    rig.impacts(3.585 * HZ, peak_g, ringing_hz=3400)
    return with_whine(rig, whine_g, carrier_hz, **options)


def with_whine(rig, whine_g, carrier_hz, pulsing=False, dither_hz=0):
    """Each group keeps in phase. It is `pulsing` if no structure delays one against another."""
    rate_hz = rig.rate_hz
    hops_hz = dither_hz * np.random.default_rng(0).uniform(-1, 1, 1000)
    dither = np.cumsum(hops_hz[(1000 * rig.time_s).astype(int)]) / rate_hz
    for harmonic, sizes in enumerate(GROUPS, 1):
        time_s = rig.time_s + rig.random.random() * (not pulsing)
        for k, size in sizes.items():
            hz = harmonic * carrier_hz + k * SUPPLY_HZ
            cycles = hz * time_s + harmonic * dither
            rig.x += (hz < 0.45 * rate_hz) * whine_g * size * np.sin(2 * np.pi * cycles)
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


@EITHER
@pytest.mark.parametrize("rate_hz", [20_480, 25_600, 51_200])
@pytest.mark.parametrize("carrier_hz", [2000, 3000, 4000])
def test_nor_if_it_is_as_peaked_as_impacts(carrier_hz, rate_hz, peak_g, verdict):
    last = last_verdict(life(0.4, carrier_hz, peak_g, rate_hz=rate_hz, pulsing=True))
    assert (last.severity, last.fault) == verdict


@EITHER
@pytest.mark.parametrize("carrier_hz", [2500, 4000, 5000])
def test_nor_if_its_carrier_is_random(carrier_hz, peak_g, verdict):
    last = last_verdict(life(0.1, carrier_hz, peak_g, dither_hz=200))
    assert (last.severity, last.fault) == verdict


@pytest.mark.parametrize("whine_g", [0.03, 0.05, 0.1, 0.4])
def test_monthly_snapshots_of_a_sound_machine_that_whines_raise_no_alarm(whine_g):
    snapshots = [whining(n, whine_g, 4000, pulsing=True).recording() for n in range(24)]
    assert assess_health(snapshots, 3, machine=PUMP, interval_s=30 * 86_400).first_alarm is None


@pytest.mark.parametrize("carrier_hz", [2000, 3000, 4000])
def test_the_ims_failure_alarms_under_a_whine_of_four_times_its_level(recordings, carrier_hz):
    paths = list_snapshots(recordings / "ims")
    snapshots = []
    for n, path in enumerate([*paths[:200:4], *paths[520:600]]):
        rig = with_whine(Rig(1, 0, n, 20_480), 0.2, carrier_hz, pulsing=True)
        rig.x += read(path, rate=20_480, channel=1).samples[0]
        snapshots.append(rig.recording())
    run = assess_health(snapshots, 50, machine=machine_from(rpm=2000, bearing="ZA-2115"))
    assert run.fault == "outer-race"
    assert run.first_warning > 55


@pytest.mark.parametrize("hz", [260, 330, 400])
@pytest.mark.parametrize("peak_g", [0.15, 0.3])
def test_new_impacts_that_come_exactly_in_time_are_not_taken_for_a_whine(hz, peak_g):
    rigs = [Rig(1, seed=n).impacts(hz, peak_g * (n >= 10), jitter=0) for n in range(16)]
    assert last_verdict(rigs, Machine()).severity == "alarm"
