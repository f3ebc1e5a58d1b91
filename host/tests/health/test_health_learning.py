"""What is wrong with a machine while it is learned is not accepted in silence."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rotorwatch import read
from rotorwatch.bindings.monitor import Monitor
from rotorwatch.health import assess_health
from rotorwatch.models import load_model
from rotorwatch.physics import BearingOrders, Machine
from rotorwatch.simulation import SimulatedMachine
from support.monitors import MACHINE, RATE_HZ, Plant, first_alarm, follow, node_monitor
from support.signals import Rig, recording_of


@pytest.fixture
def plant(request):
    return Plant(seed=sum(request.node.name.encode()))


def standing(verdicts):
    return verdicts[-1].severity, verdicts[-1].baseline_rising


@pytest.mark.parametrize("step_db", [6, 12])
@pytest.mark.parametrize(
    ("baseline", "onset"), [(12, 4), (40, 4), (40, 8), (40, 11), (40, 30), (100, 10), (200, 24)]
)
def test_a_lasting_step_is_a_warning_wherever_it_falls(plant, baseline, onset, step_db):
    life = plant.record(onset, gain_db=-6) + plant.record(baseline + 6 - onset, gain_db=step_db - 6)
    assert standing(follow(node_monitor(baseline), life)) == ("warning", True)


@pytest.mark.parametrize(("baseline", "cold"), [(40, 3), (100, 5), (200, 10)])
def test_a_short_warm_up_is_no_rise(plant, baseline, cold):
    life = plant.record(cold, gain_db=-6) + plant.record(baseline + 6 - cold)
    assert standing(follow(node_monitor(baseline), life)) == ("normal", False)


def test_a_load_that_comes_and_goes_is_no_rise(plant):
    life = [each for db in (0, 6) * 3 for each in plant.record(8, gain_db=db)]
    life += plant.record(6, gain_db=6)
    assert standing(follow(node_monitor(48), life)) == ("normal", False)


@pytest.mark.parametrize("channels", [1, 3])
def test_impacts_from_the_first_snapshot_are_a_warning_until_they_are_confirmed(channels):
    plant, monitor = Plant(channels), node_monitor(30, channels, machine=Machine())
    assert standing(follow(monitor, plant.record(45, "outer-race", 0.5))) == ("warning", True)
    monitor.learn(15, add=True)
    assert standing(follow(monitor, plant.record(30, "outer-race", 0.5))) == ("normal", False)


def test_a_baseline_with_a_rise_says_so_though_no_snapshot_follows(plant):
    run = assess_health(plant.record(8) + plant.record(32, gain_db=8), 40)
    assert "look for a fault" in run.verdict()


@pytest.mark.parametrize("loud", [5, 8, 18])
@pytest.mark.parametrize("loud_db", [12, 18])
def test_a_loud_minority_does_not_hide_a_rise_of_15_db(plant, loud, loud_db):
    monitor = node_monitor(40)
    follow(monitor, plant.record(loud, gain_db=loud_db - 6) + plant.record(40 - loud, gain_db=-6))
    assert follow(monitor, plant.record(6, gain_db=-6))[-1].severity == "normal"
    assert follow(monitor, plant.record(6, gain_db=9))[-1].severity == "warning"


@pytest.mark.parametrize("rpm", [1700, 1500, 1200, 700])
def test_a_slower_machine_that_is_four_times_as_loud_alarms(rpm):
    random, monitor = np.random.default_rng(rpm), node_monitor(20)
    for _ in range(20):
        monitor.snapshot([random.normal(0, 0.1, (1, RATE_HZ))], 1800)
    verdicts = [monitor.snapshot([random.normal(0, 0.38, (1, RATE_HZ))], rpm) for _ in range(4)]
    assert first_alarm(verdicts) == 3


@pytest.mark.parametrize("machine", [MACHINE, Machine()])
@pytest.mark.parametrize("repairs", [[26], [26, 36], [26, 52]])
@pytest.mark.parametrize("louder_db", [8, 14])
def test_a_repair_that_fixed_nothing_leaves_a_warning(plant, machine, repairs, louder_db):
    life = plant.record(20, gain_db=-4) + plant.record(repairs[-1] + 6, gain_db=louder_db - 4)
    run = assess_health(life, 20, machine=machine, repaired=repairs)
    assert standing([run.snapshots[-1].health]) == ("warning", True)
    assert len(repairs) > 1 or "past the alarm limits that it had before" in run.verdict()


def test_a_machine_that_is_learned_anew_at_a_higher_speed_may_be_louder(plant):
    monitor = node_monitor(20)
    follow(monitor, plant.record(20), told=True)
    monitor.learn(20)
    verdicts = follow(monitor, plant.record(26, rpm=2700, gain_db=8), told=True)
    assert standing(verdicts) == ("normal", False)


def test_a_machine_that_is_learned_anew_through_both_loads_is_normal(plant):
    monitor = Monitor(baseline=assess_health(plant.record(20), 20).model.table)
    monitor.learn(30)
    life = plant.record(10, gain_db=8) + plant.record(10) + plant.record(16, gain_db=8)
    verdicts = follow(monitor, life)
    assert standing(verdicts) == ("normal", False)
    assert not any(verdict.baseline_rising for verdict in verdicts)


def test_the_verdict_on_nameless_snapshots_of_an_unknown_bearing_reads_well(plant):
    life = plant.record(20) + plant.record(6, "outer-race", 0.5)
    run = assess_health([replace(r, source="") for r in life], 20, machine=Machine(rpm=1800))
    alarm = run.snapshots[run.first_alarm]
    unknown = replace(alarm, health=replace(alarm.health, fault="bearing"))
    assert replace(run, snapshots=(*run.snapshots[: alarm.index], unknown)).verdict() == (
        f"Alarm from snapshot 23 on {run.worst_channel}. Damage to the bearing."
    )


def struck(count, seed, peak_g=0.0, every=1):
    rigs = [Rig(1, seed=seed + n, rate_hz=12_800) for n in range(count)]
    for rig in rigs[every - 1 :: every]:
        rig.strikes(rig.random.uniform(0, 0.9), peak_g)
    return [rig.recording() for rig in rigs]


@pytest.mark.parametrize("every", [1, 2, 3])
def test_impacts_during_add_alarm_and_are_not_learned(every):
    model = assess_health(struck(20, 0), 20).model
    run = assess_health(struck(4, 100) + struck(150, 200, 15, every), 60, model=model, add=True)
    assert run.severity == "danger"
    assert assess_health(struck(10, 400, 15), model=run.model).severity == "danger"


@pytest.mark.parametrize("every", [6, 8, 12])
def test_a_few_knocks_in_the_learning_do_not_excuse_impacts_in_every_snapshot(every):
    run = assess_health(struck(48, 0, 10, every) + struck(12, 100, 15), 48)
    assert run.severity != "normal"


@pytest.mark.parametrize("every", [2, 3])
def test_strokes_that_were_learned_are_how_the_machine_works(every):
    assert assess_health(struck(120, 0, 10, every), 48).first_warning is None


def test_a_stroke_in_every_snapshot_may_be_a_broken_tooth_until_it_is_confirmed():
    run = assess_health(struck(60, 0, 10), 48)
    assert standing([s.health for s in run.snapshots]) == ("warning", True)
    confirmed = assess_health(struck(60, 100, 10), 12, model=run.model, add=True)
    assert standing([s.health for s in confirmed.snapshots]) == ("normal", False)
    assert assess_health(struck(60, 200, 10), model=confirmed.model).first_warning is None


def damaged(count, seconds, jitter, peak_g=1.0):
    rigs = (Rig(seconds + 0.1, seed=n, rate_hz=12_800) for n in range(count))
    whole = (rig.impacts(107, peak_g, jitter=jitter).recording() for rig in rigs)
    return [replace(each, samples=each.samples[:, : round(seconds * 12_800)]) for each in whole]


@pytest.mark.parametrize(
    ("seconds", "jitter"), [(0.05, 0.01), (0.1, 0.01), (0.2, 0.01), (0.2, 0.3), (1, 0.3)]
)
def test_impacts_that_give_no_line_are_not_learned_in_silence(seconds, jitter):
    run = assess_health(damaged(24, seconds, jitter), 12)
    assert (run.severity, run.snapshots[-1].health.baseline_rising) == ("warning", True)
    assert assess_health(damaged(12, seconds, jitter), model=run.model).severity == "warning"
    assert assess_health(damaged(24, seconds, jitter, 0), 12).severity == "normal"


@pytest.mark.parametrize("count", [12, 13, 16])
def test_impacts_that_lasted_through_the_baseline_need_not_last_again(count):
    assert assess_health(damaged(count, 0.2, 0.3), 12).severity == "warning"


def test_a_node_that_hears_its_axes_in_turns_doubts_uneven_impacts_on_one():
    def snapshot(seed):
        rigs = [Rig(1, seed=3 * seed + n, rate_hz=RATE_HZ) for n in range(3)]
        rigs[2].impacts(107, jitter=0.3, ringing_hz=2500)
        return recording_of(dict(zip("xyz", rigs, strict=True)))

    verdicts = follow(node_monitor(12, 3, machine=Machine()), map(snapshot, range(24)))
    assert (*standing(verdicts), verdicts[-1].channel) == ("warning", True, 2)


@pytest.mark.parametrize("seconds", [0.1, 0.25])
@pytest.mark.parametrize("name", [130, 169, 209, 234])
def test_a_real_race_that_was_damaged_from_the_start_gets_no_all_clear(recordings, name, seconds):
    whole = read(recordings / "cwru" / f"{name}.mat", rate=12_000, unit="g", channel="DE")
    pieces = np.split(whole.samples[:, : round(24 * seconds * 12_000)], 24, axis=1)
    assert assess_health([replace(whole, samples=x) for x in pieces], 12).severity != "normal"


@pytest.mark.parametrize("severity", [0.1, 0.12])
def test_a_released_baseline_does_not_fill_in_damage_that_has_begun(severity):
    model = load_model(Path(__file__).parents[1] / "stored" / "baseline-1.rwm")
    machine = SimulatedMachine(model.signal.rate_hz, condition="outer-race", severity=severity)
    bare = replace(model.machine, orders=BearingOrders(9.1, 11.9))  # so that no family fits
    assert assess_health(
        [machine.record(1) for _ in range(6)], model=model, machine=bare
    ).first_alarm


@pytest.mark.parametrize("baseline", [1, 3])
def test_noise_in_a_sound_bearings_envelope_is_no_alarm_after_a_short_baseline(
    recordings, baseline
):
    paths = sorted((recordings / "ims").glob("2004*"))[: baseline + 12]
    whole = (read(path, rate=20_480, unit="g", channel=1) for path in paths)
    cuts = [replace(each, samples=each.samples[:, :8192], source="") for each in whole]
    machine = Machine(rpm=2000, orders=BearingOrders(7.093, 8.907, 4.201, 0.4433))
    assert (
        assess_health(cuts, baseline, machine=machine, interval_s=30 * 86_400).first_alarm is None
    )
