"""What the monitor makes of hum, a stray line, lines that have gone and an offset that drifts."""

import numpy as np
import pytest

from rotorwatch.health.snapshots import describe
from rotorwatch.physics import BearingOrders, Machine
from support.monitors import node_monitor, states

RATE_HZ = 8192
ORDERS = BearingOrders(3.585, 5.415, 2.357, 0.398)


def seconds(count, tones, noise_g=0.05, seed=0, length_s=1):
    """White noise, and tones by their frequency and peak."""
    random = np.random.default_rng(seed)
    time_s = np.arange(length_s * RATE_HZ) / RATE_HZ
    return [
        random.normal(0, noise_g, len(time_s))
        + sum(g * np.sin(2 * np.pi * (hz * time_s + random.random())) for hz, g in tones.items())
        for _ in range(count)
    ]


def harmonics(shaft_hz, peak_g=0.03):
    return {k * shaft_hz: peak_g / k for k in (1, 2, 3)}


def after(healthy, later, machine):
    monitor = node_monitor(len(healthy), machine=machine)
    return [monitor.snapshot([x[None]]) for x in healthy + later][len(healthy) :]


@pytest.mark.parametrize(
    ("line_hz", "state"), [(100, "stopped"), (120, "stopped"), (240, "stopped"), (110, "alarm")]
)
def test_a_faint_buzz_at_a_races_rate_is_damage_unless_the_mains_make_it(line_hz, state):
    shaft_hz = line_hz / ORDERS.bpfo * 1.01
    buzz = np.exp(-300 * ((np.arange(RATE_HZ) / RATE_HZ) % (1 / line_hz)))
    later = [x * buzz for x in seconds(8, {}, 0.005)]
    machine = Machine(rpm=60 * shaft_hz, orders=ORDERS)
    assert after(seconds(20, harmonics(shaft_hz)), later, machine)[-1].state == state


@pytest.mark.parametrize("length_s", [1, 2])
@pytest.mark.parametrize("offset_g", [0.5, -1, 2])
def test_an_offset_that_is_settling_is_no_vibration(offset_g, length_s):
    drift = offset_g * np.exp(-3 * np.arange(length_s * RATE_HZ) / RATE_HZ)
    healthy = seconds(32, harmonics(29.5), length_s=length_s)
    later = [x + drift for x in healthy[20:]]
    assert states(after(healthy[:20], later, Machine(rpm=1770))) == ["ok"] * 12


@pytest.mark.parametrize(("tones", "impact_g"), [({12: 0.3}, 0), ({300: 0.3}, 0), ({}, 3)])
def test_a_settling_offset_hides_neither_a_tone_nor_impacts(tones, impact_g):
    added = np.exp(-3 * np.arange(RATE_HZ) / RATE_HZ)
    added[5000] += impact_g
    later = [x + added for x in seconds(10, harmonics(29.5) | tones, seed=1)]
    assert after(seconds(20, harmonics(29.5)), later, Machine(rpm=1770))[-1].state == "alarm"


@pytest.mark.parametrize("baseline", [1, 20])
@pytest.mark.parametrize("order", [3.5, 5.4])
def test_one_far_line_in_place_of_the_shafts_is_no_new_speed(baseline, order):
    later = seconds(5, {29.5 * order: 0.03}, 0.2)
    last = after(seconds(20, {29.5: 0.03})[:baseline], later, Machine(rpm=1770))[-1]
    assert (last.state, last.new_speed_ratio) == ("alarm", None)


@pytest.mark.parametrize("ratio", [2, 3, 4])
def test_a_speed_found_from_lines_does_not_excuse_twenty_times_the_level(ratio):
    later = seconds(5, harmonics(14.5 * ratio, 0.1) | {2900: 0.7}, 0.02)
    last = after(seconds(20, harmonics(14.5, 0.02), 0.02), later, Machine())[-1]
    assert (last.state, last.new_speed_ratio) == ("alarm", pytest.approx(ratio, rel=0.02))


@pytest.mark.parametrize(("rpm_range", "rpm"), [((1800, 1880), 1840), ((900, 1880), None)])
def test_a_narrow_range_stands_in_for_a_speed_that_no_line_shows(rpm_range, rpm):
    (last,) = after(seconds(10, {}), seconds(1, {}, seed=1), Machine(rpm_range=rpm_range))
    assert last.rpm == (rpm and pytest.approx(rpm))


@pytest.mark.parametrize("machine", [Machine(), Machine(rpm=1770, orders=ORDERS)])
@pytest.mark.parametrize("hum", [{}, {50: 0.01}])
@pytest.mark.parametrize("noise_g", [0.02, 0.03, 0.04])
def test_a_machine_whose_lines_have_gone_is_stopped_and_a_quieter_one_is_ok(noise_g, hum, machine):
    quieter = seconds(10, harmonics(29.5, 0.6 * noise_g) | hum, noise_g, seed=1)
    unheard = seconds(10, hum, noise_g, seed=2)
    verdicts = after(seconds(20, harmonics(29.5) | hum), quieter + unheard, machine)
    assert states(verdicts) == ["ok"] * 10 + ["stopped"] * 10


def test_a_machine_that_loses_its_lines_and_gets_louder_is_not_stopped():
    later = seconds(5, {}, 0.15)
    assert after(seconds(20, harmonics(29.5)), later, Machine())[-1].state == "alarm"


@pytest.mark.parametrize("shaft_hz", [20, 25, 28.3, 33.3])
def test_misalignment_at_another_speed_is_not_taken_for_twice_that_speed(shaft_hz):
    misaligned = {k * shaft_hz: g for k, g in {1: 0.03, 2: 0.4, 3: 0.02, 4: 0.2, 6: 0.05}.items()}
    later = after(seconds(12, harmonics(30)), seconds(6, misaligned), Machine(rpm=1800))
    assert later[-1].rpm == pytest.approx(60 * shaft_hz, rel=0.02)
    assert (later[-1].state, later[-1].fault) == ("alarm", "misalignment")


@pytest.mark.parametrize("machine", [Machine(), Machine(rpm=1770, orders=ORDERS)])
@pytest.mark.parametrize("length_s", [2, 5])
@pytest.mark.parametrize(("share", "shaft_g"), [(0.15, 1.2), (0.3, 0.4), (0.45, 0.4)])
def test_a_machine_that_shakes_for_part_of_a_snapshot_is_not_stopped(
    share, shaft_g, length_s, machine
):
    time_s = np.arange(length_s * RATE_HZ) / RATE_HZ
    running = np.clip(10 * (time_s - length_s * (1 - share)), 0, 1)
    shaking = seconds(9, {29.5: shaft_g}, seed=1, length_s=length_s)
    rest = seconds(9, {}, 0.002, seed=2, length_s=length_s)
    later = [running * x + still for x, still in zip(shaking, rest, strict=True)]
    verdicts = after(seconds(12, harmonics(29.5), length_s=length_s), later, machine)
    assert "stopped" not in states(verdicts)
    assert verdicts[-1].alarm_latched


@pytest.mark.parametrize("other_hz", [11.3, 17, 73])
def test_a_machine_that_runs_without_its_learned_lines_is_never_ok(other_hz):
    later = seconds(3, {other_hz: 0.02})
    verdicts = after(seconds(20, harmonics(48, 0.05)), later, Machine())
    assert set(states(verdicts)) == {"changed"}
    assert all(verdict.unheard or verdict.new_speed_ratio for verdict in verdicts)


@pytest.mark.parametrize(
    ("has_pulses", "rpm", "state"),
    [(True, 1770, "sensor-fault"), (True, 200, "stopped"), (False, 1770, "stopped")],
)
def test_silence_at_a_learned_speed_by_a_tachometer_is_the_sensors_fault(has_pulses, rpm, state):
    monitor = node_monitor(12, machine=Machine(rpm=1770))
    for x in seconds(12, harmonics(29.5)):
        monitor.snapshot([x[None]], 1770)
    monitor.c.has_pulses = has_pulses
    verdict = monitor.snapshot([seconds(1, {}, 0.005)[0][None]], rpm)
    assert (verdict.state, verdict.severity) == (state, "normal")
    assert ("hears nothing" in describe(verdict)) == (state == "sensor-fault")


@pytest.mark.parametrize("gain_db", [7, 9, 12])
def test_a_rise_of_everything_is_no_unbalance_and_one_of_the_first_order_is(gain_db):
    gain, healthy = 10 ** (gain_db / 20), seconds(20, {29.5: 0.035})
    louder = [gain * x for x in seconds(6, {29.5: 0.035}, seed=1)]
    shaking = seconds(6, {29.5: 0.035 * gain}, seed=1)
    ends = [after(healthy, later, Machine(rpm=1770))[-1] for later in (louder, shaking)]
    assert [(end.severity != "normal", end.fault) for end in ends] == [
        (True, None),
        (True, "unbalance"),
    ]


@pytest.mark.parametrize("orders", [{2: 0.6}, {3: 0.35, 4: 0.35, 5: 0.35, 6: 0.35}])
def test_a_first_order_beside_strong_harmonics_is_no_unbalance(orders):
    tones = {29.5 * k: 0.08 * k * share for k, share in (orders | {1: 1}).items()}
    last = after(seconds(20, {29.5: 0.02}), seconds(6, tones), Machine(rpm=1770))[-1]
    assert (last.state, last.fault == "unbalance") == ("alarm", False)


def pump(shaft_hz, noise_g, seed):
    """With seven vanes. At a low speed, loud noise drowns its first order."""
    share = shaft_hz / 25
    orders = {1: 0.02 * share, 2: 0.03, 3: 0.01, 7: 0.06}
    tones = {k * shaft_hz: g * share**2 for k, g in orders.items()}
    return seconds(1, tones, noise_g * share, seed)[0]


@pytest.mark.parametrize("shaft_hz", [11.6, 12.4, 15.2])
def test_a_drive_whose_first_order_drowns_is_not_taken_to_run_faster(shaft_hz):
    speeds = np.random.default_rng(0).uniform(10, 25, 80)
    healthy = [pump(hz, 0.03, seed) for seed, hz in enumerate(speeds)]
    later = [pump(shaft_hz, 0.1, 100 + seed) for seed in range(6)]
    verdicts = after(healthy, later, Machine(rpm_range=(600, 1500)))
    assert [v.rpm for v in verdicts] == pytest.approx([60 * shaft_hz] * 6, rel=0.02)
    assert verdicts[-1].alarm_latched


@pytest.mark.parametrize("ratio", [0.55, 0.7])
def test_a_much_lower_speed_excuses_no_rise(ratio):
    later = seconds(5, harmonics(29.5 * ratio, 0.1 * ratio), 0.19)
    last = after(seconds(20, harmonics(29.5, 0.1)), later, Machine())[-1]
    assert (last.state, last.new_speed_ratio) == ("alarm", pytest.approx(ratio, rel=0.02))
