"""A damaged machine ends in an alarm, however it is run: sweeps on the simulated machine.

Each runs as the host does, and as a live node, whose three axes take turns at the envelope.
"""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from rotorwatch.bindings.indicators import INDICATORS
from rotorwatch.bindings.monitor import Monitor
from rotorwatch.errors import InputError
from rotorwatch.health import assess_health
from rotorwatch.physics import ISO_CLASSES, Machine
from rotorwatch.physics.compiled import core_fields
from rotorwatch.physics.train import Shaft
from rotorwatch.simulation import BEARING_FAULTS, Fault, SimulatedMachine
from support.monitors import MACHINE, RATE_HZ, Plant, first_alarm, follow, node_monitor
from support.signals import Rig

DAY_S = 86_400


@pytest.fixture(params=["host", "node"])
def learner(request):
    def learning(snapshots, machine=MACHINE, rate_hz=RATE_HZ):
        return node_monitor(snapshots, 3, rate_hz, machine, hears_all=request.param == "host")

    return learning


@pytest.fixture
def plant(request):
    return Plant(3, seed=sum(request.node.name.encode()))


@pytest.fixture
def watching(learner, plant):
    monitor = learner(30)
    follow(monitor, plant.record(30))
    return monitor


def outcome(verdicts):
    return verdicts[-1].alarm_latched, verdicts[-1].fault


@pytest.mark.parametrize(("runs", "rests"), [(1, 1), (1, 6), (2, 3)])
@pytest.mark.parametrize("fault", ["outer-race", "unbalance"])
def test_stops_take_nothing_off_the_count(watching, plant, runs, rests, fault):
    verdicts = []
    for _ in range(6 // runs):
        verdicts += follow(
            watching, plant.record(runs, fault, 0.3) + plant.record(rests, "stopped")
        )
    assert (*outcome(verdicts), verdicts[-1].state) == (True, fault, "stopped")


@pytest.mark.parametrize(("first", "times"), [(0, 3), (40, 3), (90, 10), (195, 10)])
def test_five_loud_snapshots_do_not_blunt_the_baseline(learner, plant, first, times):
    monitor = learner(200, Machine())
    healthy = plant.record(first) + plant.record(5, gain_db=20 * np.log10(times))
    learned = follow(monitor, healthy + plant.record(195 - first) + plant.record(12))
    assert learned[-1].ikl is not None
    monitor.acknowledge()  # ten times as loud is in zone C or D
    assert follow(monitor, plant.record(3))[-1].state == "ok"
    assert first_alarm(follow(monitor, plant.record(5, "worn-teeth", 1.5))) is not None


@pytest.mark.parametrize("machine", [MACHINE, Machine()])
@pytest.mark.parametrize("onset", [0, 10, 35])
def test_unbalance_that_begins_during_learning_reaches_danger(learner, plant, machine, onset):
    monitor = learner(50, machine)
    growing = [plant.record(1, "unbalance", s)[0] for s in np.linspace(0.1, 3.6, 50 - onset)]
    verdicts = follow(monitor, plant.record(onset) + growing + plant.record(3, "unbalance", 3.6))
    assert verdicts[-1].velocity_mm_s > 25
    assert (verdicts[-1].state, verdicts[-1].severity) == ("alarm", "danger")
    assert verdicts[-1].fault == verdicts[-1].baseline_fault == (machine.rpm and "unbalance")


@pytest.mark.parametrize(
    ("iso_class", "mm_s", "severity"),
    [
        (None, 6, "normal"),
        (None, 8.5, "warning"),
        (None, 13, "alarm"),
        (None, 26, "danger"),
        ("medium-rigid", 3.5, "warning"),
        ("medium-rigid", 5.5, "alarm"),
    ],
)
@pytest.mark.parametrize("learning", [0, 10, 100])
def test_the_zones_hold_with_any_baseline_or_none(plant, iso_class, mm_s, severity, learning):
    monitor = node_monitor(learning, 3, machine=Machine(zones=ISO_CLASSES.get(iso_class)))
    shaking = plant.record(16, "unbalance", mm_s / 9.2 - 0.08, wander=False)
    assert follow(monitor, shaking)[-1].severity == severity


@pytest.mark.parametrize("onset", [0, 8, 24])
@pytest.mark.parametrize(("fault", "severity"), [("inner-race", 0.3), ("unbalance", 0.4)])
def test_a_fault_during_add_alarms_and_is_not_learned(watching, plant, onset, fault, severity):
    watching.learn(30, add=True)
    verdicts = follow(watching, plant.record(onset) + plant.record(30, fault, severity))
    assert onset < first_alarm(verdicts) <= onset + 5
    with pytest.raises(InputError):
        watching.learn(30, add=True)
    watching.acknowledge()
    assert outcome(follow(watching, plant.record(6, fault, severity))) == (True, fault)


@pytest.mark.parametrize("rise_db", [5, 9])
def test_a_rise_during_learning_is_a_warning_while_it_lasts(learner, plant, rise_db):
    monitor = learner(60, Machine())
    follow(monitor, [plant.record(1, gain_db=db)[0] for db in np.linspace(-4, rise_db, 60)])
    last = follow(monitor, plant.record(6, gain_db=rise_db))[-1]
    assert (last.state, last.baseline_rising) == ("changed", True)
    assert follow(monitor, plant.record(8, gain_db=-4))[-1].state == "ok"


@pytest.mark.parametrize("peak_g", [5, 15])
@pytest.mark.parametrize(("struck", "of"), [(1, 2), (7, 8), (1, 3)])
def test_impacts_that_keep_coming_alarm(watching, plant, peak_g, struck, of):
    verdicts = []
    for number in range(70):
        if number % of < struck:
            plant.machine.knock(peak_g, after_s=0.05 + 0.09 * (number % 10))
        verdicts += follow(watching, plant.record(1))
    assert verdicts[first_alarm(verdicts)].indicator == "peak"


@pytest.mark.parametrize("dead", [0, 1, 2])
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_dead_channel_hides_no_damage_on_another(watching, plant, dead, value):
    damaged = plant.record(7, "outer-race", 0.5)
    for recording in damaged:
        recording.samples[dead] = value
    last = follow(watching, damaged)[-1]
    assert (last.state, last.dead_channels, last.fault) == ("sensor-fault", (dead,), "outer-race")
    assert last.alarm_latched
    assert last.channel != dead


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize("rpm", [1500, 2050, 2600])
def test_a_new_speed_does_not_excuse_zone_d(watching, plant, rpm, told):
    verdicts = follow(watching, plant.record(5, "unbalance", 1.5 * 1800 / rpm, rpm), told)
    assert outcome(verdicts) == (True, "unbalance")


@pytest.mark.parametrize("how", ["found", "in each file", "stated"])
@pytest.mark.parametrize("fault", ["outer-race", "inner-race"])
@pytest.mark.parametrize(
    ("learned", "rpm"), [(1800, 1500), (1800, 1200), (900, 1500), (1200, 2900)]
)
def test_a_fault_is_named_at_a_speed_that_was_not_learned(learner, plant, learned, rpm, fault, how):
    monitor = learner(20, replace(MACHINE, rpm=learned), 16_384)
    plant = Plant(3, rate_hz=16_384, seed=rpm)
    follow(monitor, plant.record(20, rpm=learned))
    if how == "stated":
        monitor.c.machine.shaft_hz = rpm / 60
    verdicts = follow(monitor, plant.record(8, fault, 0.3, rpm), told=how == "in each file")
    assert outcome(verdicts) == (True, fault)
    assert verdicts[-1].rpm == pytest.approx(rpm, rel=0.01)


@pytest.mark.parametrize("baseline", [15, 100])
@pytest.mark.parametrize("told", [True, False])
def test_a_wandering_drive_is_quiet_until_its_bearing_fails(learner, baseline, told):
    machine = replace(MACHINE, rpm=None, rpm_range=None if told else (900, 1800))
    monitor, plant = learner(baseline, machine, 16_384), Plant(3, rate_hz=16_384, seed=baseline)
    speeds = iter(np.random.default_rng(baseline).uniform(900, 1800, 300))

    def run(count, *fault):
        recordings = [plant.record(1, *fault, rpm=next(speeds))[0] for _ in range(count)]
        return follow(monitor, recordings, told)

    healthy = run(baseline + 100)[baseline:]
    assert first_alarm(healthy) is None
    assert baseline < 100 or sum(verdict.state != "ok" for verdict in healthy) <= 5
    assert outcome(run(8, "outer-race", 0.3)) == (True, "outer-race")


def on_a_route(recordings, days):
    first = datetime(2026, 1, 5)
    return [
        replace(recording, source=f"route/{first + timedelta(days * n):%Y-%m-%d}.csv")
        for n, recording in enumerate(recordings)
    ]


@pytest.mark.parametrize("days", [1, 7, 30])
@pytest.mark.parametrize("baseline", [1, 3, 10])
def test_snapshots_that_lie_days_apart_are_each_judged_alone(plant, days, baseline):
    recordings = plant.record(11) + plant.record(1, gain_db=8)
    run = assess_health(on_a_route(recordings, days), baseline)
    assert (run.first_warning, run.first_alarm) == (11, 11)
    assert run.verdict().startswith("Alarm from snapshot 11")


def test_a_saved_route_judges_one_new_file_alone(plant):
    model = assess_health(on_a_route(plant.record(3), 30), 3, machine=MACHINE).model
    run = assess_health(plant.record(1, "ball", 0.4), model=model)
    assert (run.first_alarm, run.fault) == (0, "ball")


def test_a_last_snapshot_over_its_limit_is_never_told_as_fine(plant):
    run = assess_health(plant.record(11) + plant.record(1, gain_db=14), 10)
    assert "over a limit" in run.verdict()


@pytest.mark.parametrize("fault", [*BEARING_FAULTS, "unbalance", "misalignment"])
def test_a_lasting_fault_alarms_within_five_snapshots_and_is_named(watching, plant, fault):
    assert outcome(follow(watching, plant.record(5, fault))) == (True, fault)


def test_a_steady_level_past_danger_alarms_on_the_second_snapshot(watching, plant):
    verdicts = follow(watching, plant.record(2, gain_db=15))
    assert [verdict.severity for verdict in verdicts] == ["normal", "danger"]


def test_getting_worse_and_a_second_part_are_each_raised_once(watching, plant):
    verdicts = follow(watching, plant.record(12, "outer-race", 0.2))
    plant.machine.faults = [Fault("unbalance", severity=0.3)]
    verdicts += follow(watching, plant.record(12, "outer-race", 0.2))
    verdicts += follow(watching, plant.record(12, "outer-race", 3))
    assert [(v.severity, v.fault) for v in verdicts if v.raised] == [
        ("alarm", "outer-race"),
        ("alarm", "unbalance"),
        ("danger", "unbalance"),
    ]


TRAIN = Machine(
    1480,
    shafts=(
        Shaft("motor", MACHINE.train[0].bearings),
        Shaft("middle", MACHINE.train[0].bearings, driven_by="motor", gear=(23, 61)),
        Shaft("output", MACHINE.train[0].bearings, driven_by="middle", gear=(20, 43)),
    ),
)


@pytest.mark.parametrize("shaft", ["motor", "middle", "output"])
@pytest.mark.parametrize("fault", ["outer-race", "gear-tooth"])
def test_a_trains_fault_is_named_with_its_shaft(learner, fault, shaft):
    monitor, machine = learner(12, TRAIN, 16_384), SimulatedMachine(16_384, 3, machine=TRAIN)
    seconds = monitor.snapshot_s
    assert seconds * 1480 / 60 * 23 / 61 * 20 / 43 >= 6
    assert first_alarm(follow(monitor, [machine.record(seconds) for _ in range(20)])) is None
    machine.faults = [Fault(fault, shaft, 2)]
    verdicts = follow(monitor, [machine.record(seconds) for _ in range(12)])
    assert {(v.fault, v.component.split()[0]) for v in verdicts if v.fault} == {(fault, shaft)}


def test_a_snapshot_that_is_too_short_for_a_shaft_says_so():
    signal = {"rate_hz": RATE_HZ, "g_per_unit": 1, "channels": 1}
    machine = SimulatedMachine(RATE_HZ, machine=TRAIN)
    monitor = Monitor(signal, core_fields(TRAIN), hears_all=True)
    assert "outer-race" in monitor.snapshot([machine.record(1).samples]).not_assessed
    assert "outer-race" not in monitor.snapshot([machine.record(3).samples]).not_assessed


@pytest.mark.parametrize(("degrees", "moved"), [(8, False), (30, True), (90, True), (180, True)])
def test_a_sensor_whose_gravity_has_turned_is_a_sensor_fault(watching, plant, degrees, moved):
    (recording,) = plant.record(1)
    recording.samples[1:] += [[np.sin(np.radians(degrees))], [np.cos(np.radians(degrees)) - 1]]
    (verdict,) = follow(watching, [recording])
    assert (verdict.state, verdict.sensor_moved) == ("sensor-fault" if moved else "ok", moved)


def test_your_own_limits_take_the_place_of_the_monitors_but_not_of_the_zones(plant):
    louder = plant.record(20) + plant.record(6, gain_db=2)
    assert assess_health(louder, 20, limits={"level": (None, 0.07, None)}).first_alarm
    off = dict.fromkeys((*INDICATORS[:13], "unbalance"), (np.inf,) * 3)
    for severity, expected in ((0.5, None), (1.5, 23)):
        shaking = plant.record(20) + plant.record(6, "unbalance", severity)
        assert assess_health(shaking, 20, limits=off).first_alarm == expected


def test_a_repair_starts_a_new_baseline_and_keeps_the_history(plant):
    failed = plant.record(20) + plant.record(8, "outer-race", 0.5)
    run = assess_health(failed + plant.record(30, gain_db=5), 20, machine=MACHINE, repaired=[28])
    states = [snapshot.health.state for snapshot in run.snapshots]
    assert (states[27], states[28:]) == ("alarm", ["learning"] * 20 + ["ok"] * 10)
    assert (run.severity, run.first_alarm, run.repairs) == ("normal", None, (28,))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("every_s", "length_s", "least"), [(2, 0.5, "alarm"), (2, 0.25, "alarm"), (4, 1, "warning")]
)
def test_hard_impacts_count_by_time_in_snapshots_that_mostly_miss_them(
    every_s, length_s, least, seed
):
    rigs = [Rig(length_s, seed=1000 * seed + n, rate_hz=12_800) for n in range(230)]
    for rig in rigs[30:]:
        if (at_s := rig.random.uniform(0, every_s)) < length_s - 0.01:
            rig.strikes(at_s, 15)
    run = assess_health([rig.recording() for rig in rigs], 30)
    assert run.first(least) is not None


@pytest.mark.parametrize("name", ["", "2025-06-01.csv"])
def test_one_new_file_is_judged_alone_whatever_the_baselines_spacing(plant, name):
    model = assess_health(plant.record(12), 12, machine=MACHINE).model
    lone = replace(plant.record(1, gain_db=15)[0], source=name)
    assert assess_health([lone], model=model).severity == "danger"


@pytest.mark.parametrize(("loud", "severity"), [(1, "normal"), (6, "alarm")])
def test_the_first_file_after_a_weekend_waits_for_those_that_follow(plant, loud, severity):
    recordings = plant.record(15) + plant.record(loud, gain_db=8) + plant.record(6 - loud)
    times = [datetime(2025, 1, 3) + timedelta(2.5 * (n >= 15), 600 * n) for n in range(21)]
    dated = [replace(each, started=time) for each, time in zip(recordings, times, strict=True)]
    assert assess_health(dated, 12).severity == severity


def test_a_fault_that_is_only_a_warning_is_not_added():
    def shaking(count, mm_s):
        return [Rig(1, seed=n).tones(30, mm_s, 0.3).recording() for n in range(count)]

    model = assess_health(shaking(12, 2), 12, machine=MACHINE).model
    with pytest.raises(InputError, match="unbalance"):
        assess_health(shaking(12, 3.4), 12, model=model, add=True)


@pytest.mark.parametrize(("gain_db", "doubted"), [(-5, False), (-14, True), (-20, True)])
def test_a_level_that_falls_further_than_a_load_explains_is_no_all_clear(plant, gain_db, doubted):
    later = plant.record(2, "unbalance", 0.05, gain_db=gain_db)
    run = assess_health(plant.record(12) + later, 12, machine=MACHINE)
    assert run.snapshots[-1].health.state == "ok"
    assert ("check the sensor" in run.verdict()) == doubted


def test_a_run_in_during_learning_does_not_blunt_the_warning(learner, plant):
    monitor = learner(60, Machine())
    follow(monitor, [plant.record(1, gain_db=db)[0] for db in np.linspace(10, -4, 20)])
    settled = follow(monitor, plant.record(50, gain_db=-4))[-1]
    assert (settled.state, settled.baseline_rising) == ("ok", True)
    assert follow(monitor, plant.record(6, gain_db=6))[-1].state == "changed"
