"""What gives a bearing's lines without being one, and what is quiet without being stopped."""

import numpy as np
import pytest

from rotorwatch import Machine, assess_health, machine_from, read
from rotorwatch.features.envelope_band import choose_envelope_band
from support.monitors import node_monitor, states
from support.signals import RATE_HZ, Rig

HZ = 24.7
BPFO_HZ = 3.585 * HZ
PUMP = machine_from(rpm=60 * HZ, bearing="6205")
SECONDS = 10


def turning(seed=0):
    return Rig(SECONDS, seed=seed).tones(HZ, 0.6, 0.2, 0.1)


def followed(*rigs, machine=PUMP, baseline=SECONDS):
    monitor = node_monitor(baseline, 1, RATE_HZ, machine)
    return [monitor.snapshot([x[None]]) for rig in rigs for x in rig.x.reshape(SECONDS, -1)]


def with_tones(rig, count, random):
    carrier_hz = random.uniform(2500, 5000)
    for k in range(count):
        phase = random.random() * (count > 3)
        rig.x += 0.12 * np.cos(2 * np.pi * ((carrier_hz + k * BPFO_HZ) * rig.time_s + phase))
    return rig


@pytest.mark.parametrize("order", [0.6, 0.715, 0.9, 1.2, 1.338, 1.56, 1.8])
@pytest.mark.parametrize("second_g", [0, 0.65])
def test_a_rub_alarms_and_names_no_bearing(order, second_g):
    turns = np.arange(1, int((SECONDS - 0.2) * order * HZ))
    rub = turning().strikes(turns / (order * HZ), 1)
    verdicts = followed(turning(1), rub.strikes((turns + 0.38) / (order * HZ), second_g))
    assert verdicts[-1].alarm_latched
    assert {each.fault for each in verdicts} == {None}


@pytest.mark.parametrize("count", [3, 5, 7, 11])
def test_steady_tones_at_a_races_spacing_are_no_damage(count):
    rigs = [with_tones(turning(seed), count, np.random.default_rng(1)) for seed in (0, 1)]
    last = followed(*rigs)[-1]
    assert (last.severity, last.fault, last.baseline_fault) == ("normal", None, None)


@pytest.mark.parametrize("peak_g", [0.4, 1, 5])
@pytest.mark.parametrize("tone_g", [0, 0.05])
def test_a_race_that_does_not_slip_is_named_beside_a_tone(peak_g, tone_g):
    rig = turning().impacts(BPFO_HZ, peak_g, jitter=0)
    rig.x += tone_g * np.sin(2 * np.pi * 2711 * rig.time_s)
    last = followed(rig, baseline=0)[-1]
    assert (last.severity, last.fault) == ("alarm", "outer-race")


@pytest.mark.parametrize(("hz", "stopped"), [(37, False), (88.5, False), (100, True), (120, True)])
def test_a_machine_under_a_sensors_noise_runs_while_it_is_struck(hz, stopped):
    rig = Rig(SECONDS, noise_g=0.003).impacts(hz, 0.04, jitter=0)
    assert rig.x.std() < 0.017
    verdicts = followed(rig, machine=Machine(), baseline=0)
    assert {state == "stopped" for state in states(verdicts)} == {stopped}


def test_a_neighbours_impacts_do_not_start_a_machine_that_runs_louder():
    heard = Rig(SECONDS, noise_g=0.003).impacts(88.5, 0.04)
    assert set(states(followed(turning(), heard, machine=Machine())[SECONDS:])) == {"stopped"}


@pytest.mark.parametrize("rpm", [200, 300])
@pytest.mark.parametrize(("mm_s", "stopped"), [(0, True), (0.2, False), (0.5, False)])
def test_a_quiet_shaft_runs_though_a_snapshot_is_too_short_for_its_line(rpm, mm_s, stopped):
    rig = Rig(SECONDS, noise_g=0.003).tones(rpm / 60, mm_s)
    verdicts = followed(rig, machine=Machine(rpm=rpm), baseline=0)
    assert {state == "stopped" for state in states(verdicts)} == {stopped}


def test_a_second_pair_of_sidebands_without_a_first_tells_no_inner_race():
    times_s = np.arange(1, int((SECONDS - 0.1) * 5.237 * HZ)) / (5.237 * HZ)
    rig = turning().strikes(times_s, 1 + 0.8 * np.cos(4 * np.pi * HZ * times_s))
    last = followed(rig, machine=Machine(rpm=60 * HZ), baseline=0)[-1]
    assert (last.severity, last.fault) == ("alarm", "bearing")


@pytest.mark.parametrize("rpm", [600, 1200, 1800, 2400, 3000])
def test_a_bent_shaft_alarms_and_names_no_race(recordings, rpm):
    monitor = node_monitor(12, 3, 20_000, machine_from(rpm=rpm, bearing="6203"), hears_all=True)
    for shaft in ("GS", "BS"):
        path = recordings / "adi" / f"{rpm:04}_GoB_{shaft}_BaLo_WA_00lb.Wfm.csv"
        samples = 25 * read(path).samples
        starts = np.linspace(0, 20_000, 12).astype(int)
        last = [monitor.snapshot([samples[:, at : at + 20_000]]) for at in starts][-1]
    assert (last.severity, last.fault) == ("alarm", None)


@pytest.mark.parametrize(
    ("gains", "state"),
    [
        ((0.25, 1), "sensor-fault"),
        ((1, 0.02), "sensor-fault"),
        ((0.5, 1), "ok"),
        ((0.3, 0.5), "ok"),
    ],
)
def test_a_sensor_that_alone_stops_hearing_gives_no_all_clear(gains, state):
    monitor = node_monitor(SECONDS, 2, RATE_HZ, PUMP)
    for seed, gain in ((0, (1, 1)), (2, gains)):
        rows = np.array([turning(seed + n).x * gain[n] for n in (0, 1)])
        last = [monitor.snapshot([each]) for each in np.split(rows, SECONDS, axis=1)][-1]
    assert last.state == state
    assert state == "ok" or last.channel == np.argmin(gains)


@pytest.mark.parametrize(("learned_g", "fault"), [(0, "outer-race"), (0.2, None)])
def test_a_race_on_a_shafts_harmonic_is_named_if_its_line_is_new(learned_g, fault):
    machine = machine_from(rpm=60 * HZ, orders="bpfo=7.05,bpfi=8.95")
    rigs = (turning(n).impacts(7 * HZ, g, jitter=0) for n, g in enumerate((learned_g, 0.2)))
    assert followed(*rigs, machine=machine)[-1].fault == fault


@pytest.mark.parametrize("dies_at", [1, 4, 9])
def test_a_sensor_that_dies_while_the_baseline_is_learned_is_a_sensor_fault(dies_at):
    monitor = node_monitor(SECONDS, 2, RATE_HZ, PUMP)
    rows = np.array([turning(0).x, turning(1).x])
    rows[0, dies_at * RATE_HZ :] = Rig(SECONDS - dies_at, noise_g=0.002).x
    verdicts = [monitor.snapshot([each]) for each in np.split(rows, SECONDS, axis=1)]
    assert set(states(verdicts[dies_at:])) == {"sensor-fault"}


@pytest.mark.parametrize(
    ("rpm", "noise_g", "peak_g", "stopped"),
    [
        (60 * HZ, 0.04, 0, True),
        (60 * HZ, 0.03, 0.15, False),
        ((15 * HZ, 62 * HZ), 0.04, 0, False),
        ((15 * HZ, 62 * HZ), 0.005, 0, True),
    ],
)
def test_a_quieter_machine_runs_if_it_is_struck_or_may_have_slowed(rpm, noise_g, peak_g, stopped):
    loud = Rig(SECONDS, noise_g=0.25).tones(HZ, 2, 0.5)
    quiet = Rig(SECONDS, noise_g=noise_g).impacts(37, peak_g)
    last = followed(loud, quiet, machine=machine_from(rpm=rpm))[-1]
    assert (last.state == "stopped") == stopped


@pytest.mark.parametrize("hz", [3361, 4500])
def test_tones_that_begin_to_beat_are_no_impacts(hz):
    rigs = [turning(seed) for seed in (0, 1)]
    for rig in rigs:
        rig.x += 0.1 * np.sin(2 * np.pi * 3300 * rig.time_s)
    for k, size_g in enumerate((0.06, 0.018, 0.018)):
        rig.x += size_g * np.sin(2 * np.pi * (hz + 61 * k) * rig.time_s)
    last = followed(*rigs)[-1]
    assert (last.severity, last.indicator) == ("normal", None)


@pytest.mark.parametrize("padding", [200, 2000, 10_000])
def test_zeros_at_the_end_of_a_buffer_are_no_vibration(padding):
    rigs = [Rig(1, seed=seed).tones(HZ, 0.6, 0.2) for seed in range(20)]
    for rig in rigs:
        rig.x += 1
        rig.x[-padding:] = 0
    run = assess_health([rig.recording() for rig in rigs], 10, machine=PUMP)
    assert (run.first_warning, run.snapshots[-1].health.state) == (None, "ok")


@pytest.mark.parametrize("offset_g", [14, 16, 18, 50])
def test_a_stale_first_sample_leaves_the_envelopes_band_alone(offset_g):
    rigs = [Rig(0.2, seed=seed, rate_hz=48_000) for seed in range(5)]
    for rig in rigs:
        rig.x[1:] += offset_g
    assert choose_envelope_band([rig.recording() for rig in rigs], PUMP) == (2000, 6000)


@pytest.mark.parametrize(("seconds", "said"), [(0.1, True), (1, False)])
def test_a_run_says_if_its_snapshots_cannot_show_a_bearing(seconds, said):
    snapshots = [Rig(seconds, seed=seed).tones(HZ, 0.6).recording() for seed in range(14)]
    verdict = assess_health(snapshots, 10, machine=PUMP).verdict()
    assert ("already had was not assessed" in verdict) == said
