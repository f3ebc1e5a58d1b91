"""The watch output, the tables that may not end a watch, and the tachometer, on a virtual node."""

from dataclasses import replace
from statistics import mode

import pytest

from rotorwatch.bindings.monitor import Monitor
from rotorwatch.bindings.table import Section
from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.diagnosis.training import train
from rotorwatch.errors import NodeError
from rotorwatch.health import assess_health
from rotorwatch.models import Model, build_model, signal_fields
from rotorwatch.node.exchange import RefusedError
from rotorwatch.node.formatting import status_rows
from rotorwatch.node.health_replay import replay_snapshots
from rotorwatch.node.replay import replay_recording
from rotorwatch.physics import machine_from
from rotorwatch.recordings import write_recording
from rotorwatch.simulation import SimulatedMachine
from support.nodes import CONDITIONS, classifier, frames, simulated, snapshots, virtual

PUMP = machine_from(rpm=1800, bearing="6205")
DRIVEN = machine_from(rpm="700-3700", bearing="6205")


def slow_baseline():
    """Of one axis at 12 kHz, which an adopting sensor takes up, and an IIS3DWB cannot run."""
    monitor = Monitor(signal_fields(classifier().signal))
    monitor.learn(10)
    for seed in range(10):
        monitor.snapshot([simulated(seconds=0.1, seed=seed).samples])
    return Model(monitor.table())


def learn(node, machine=PUMP):
    node.learn(12 * 5, machine=machine, interval_s=5)
    node.port.device.run(70)


def watching(node):
    on = node.port.device.panel().watch_pin
    assert node.status().watching == on
    return on


def last_snapshots(node, count):
    follower = node.follow(frames=False)
    follower.drain()
    return [snapshot.health for snapshot in snapshots(follower, count + 1)[1:]]


@pytest.fixture
def node(tmp_path):
    with virtual(tmp_path, "ppr=2") as connected:
        connected.push(slow_baseline())
        yield connected


# ---- The watch output ----


def test_the_watch_output_needs_a_baseline_in_force(node):
    device = node.port.device
    node.learn(600, machine=PUMP, interval_s=5)
    device.run(60)
    assert not watching(node)
    node.finish_learning()
    assert watching(node)
    node.learn(600, add=True)
    assert watching(node)
    node.remove("baseline")
    device.run(10)
    assert not watching(node)


def test_the_watch_output_stays_on_through_a_stop_an_alarm_and_new_settings(node):
    learn(node)
    for condition, state in (("stopped", "stopped"), ("outer-race", "alarm")):
        node.port.device.steer(condition=condition)
        node.port.device.run(40)
        assert (node.status().state, watching(node)) == (state, True)
    node.set(interval_s=3600)
    assert watching(node)
    node.port.device.run(8000)
    assert watching(node)


def test_the_watch_output_waits_for_a_first_verdict_and_falls_with_the_sensor(node):
    device = node.port.device
    learn(node)
    node.set(interval_s=3600)
    device.power_cycle()
    assert not watching(node)
    device.run(2)
    assert watching(node)
    device.steer(sensor="missing")
    device.run(3)  # long before the next snapshot
    assert (watching(node), node.status().state) == (False, "sensor-fault")
    device.steer(sensor="stuck")
    device.run(10)
    assert (watching(node), node.status().sensor_present) == (False, True)
    device.steer(sensor="adopting")
    device.run(3600)
    assert watching(node)


def test_the_watch_output_falls_if_no_snapshot_gets_finished(node):
    learn(node)
    for _ in range(90):
        node.set(range_g=8 if node.status().settings.range_g == 16 else 16)
        node.port.device.run(0.5)
    assert not watching(node)


def test_the_watch_output_falls_only_for_a_lease_that_pauses_the_monitor(node):
    learn(node)
    for frame, paused in ((1024, False), (4096, True)):
        model = node.push(classifier(12_000, ("x", "y", "z"), frame))
        learn(node)
        replaying = replay_recording(node, simulated(seconds=3, channels=3), model=model)
        next(replaying)
        assert watching(node) != paused
        list(replaying)
        assert watching(node)


# ---- Tables that cannot run live ----


def test_a_baseline_that_does_not_suit_the_sensor_ends_neither_learning_nor_a_watch(tmp_path):
    with virtual(tmp_path, "sensor=fixed") as node:
        node.push(slow_baseline())
        idle = node.backup()
        node.learn(10, machine=PUMP, interval_s=1)
        with pytest.raises(RefusedError, match=r"keeps what it had.*sensor's.*node remove"):
            node.push(slow_baseline())
        node.port.device.run(12)
        working = node.status().baseline
        with pytest.raises(RefusedError, match="would go unwatched"):
            node.push(slow_baseline())
        node.port.device.run(2)
        assert (node.status().baseline, working.idle_because) == (working, None)
        assert (node.status().state, watching(node)) == ("ok", True)

        node.restore(idle)
        assert node.backup() == idle
        run = replay_snapshots(node, [simulated(seconds=0.1, seed=seed) for seed in range(3)])
        assert (len(run.snapshots), watching(node)) == (3, False)


def test_a_model_of_mixed_rates_is_for_replays_and_replaces_no_live_one(node, tmp_path, caplog):
    for condition in CONDITIONS:
        (tmp_path / "data" / condition).mkdir(parents=True)
        for rate_hz in (12_000, 24_000):
            recording = simulated(condition, 1.5, rate_hz, seed=rate_hz)
            write_recording(tmp_path / "data" / condition / f"{rate_hz}.csv", recording)
    mixed = train(tmp_path / "data", options=TrainOptions(frame=1024)).model
    live = node.push(classifier())
    with pytest.raises(RefusedError, match=r"keeps what it had.*mixed rates"):
        node.push(mixed)
    assert node.status().classifier.identity == live.table.identity

    node.remove("classifier")
    node.push(mixed)
    node.reset()
    node.port.device.run(2)
    assert (node.status().next_frame, "mixed rates" in caplog.text) == (0, True)
    frames = replay_recording(node, simulated("unbalance", seed=7))
    assert {frame.closest for frame in frames} == {"unbalance"}


def test_a_baseline_of_mixed_rates_replaces_no_live_one(node):
    plain = assess_health([simulated(seconds=0.1, seed=seed) for seed in range(11)], 10).model
    learned = {Section.BASELINE: plain.table.sections()[Section.BASELINE]}
    named = replace(plain.signal, channel_names=('"band_limit_hz":1',))
    node.push(build_model(named, None, learned))
    with pytest.raises(RefusedError, match="mixed rates"):
        node.push(build_model(replace(plain.signal, band_limit_hz=4800.0), None, learned))


# ---- The tachometer ----


def test_a_sensor_that_hears_nothing_while_the_tachometer_turns_ends_the_watch(node):
    node.set(ppr=2)
    learn(node)
    for change, state in (
        ({"level": 0.001}, "sensor-fault"),
        ({"condition": "stopped"}, "stopped"),
    ):
        node.port.device.steer(**change)
        node.port.device.run(15)
        assert (node.status().state, watching(node)) == (state, state == "stopped")


def test_the_tachometer_gives_the_speed_at_which_a_fault_is_named(node):
    node.set(ppr=2)
    node.port.device.steer(rpm=1490)
    learn(node)
    node.port.device.steer(rpm=1130, condition="inner-race")
    health = last_snapshots(node, 5)[-1]
    assert (health.rpm, health.fault) == (pytest.approx(1130, rel=0.005), "inner-race")
    assert dict(status_rows(node.identity, node.status()))["tachometer"] == "1130 rpm"


@pytest.mark.parametrize(
    ("tach", "state"),
    [
        ("glitches", "in-use"),
        ("misses", "in-use"),
        ("cut", "silent"),
        ("static", "irregular"),
        ("halved", "doubted"),
        ("doubled", "doubted"),
        ("hum", "doubted"),
    ],
)
def test_a_failed_tachometer_gives_no_wrong_speed_and_hides_no_fault(node, tach, state):
    device = node.port.device
    node.set(ppr=2)
    device.steer(rpm=1730)
    learn(node, DRIVEN)
    device.steer(tach=tach)
    well = last_snapshots(node, 5)
    assert {health.state for health in well} == {"ok"}
    device.steer(condition="outer-race", severity=0.5)
    damaged = last_snapshots(node, 6)
    assert [health.rpm for health in well + damaged] == pytest.approx([1730] * 11, rel=0.01)
    assert (damaged[-1].state, damaged[-1].fault) == ("alarm", "outer-race")
    device.run(3)
    assert node.status().tachometer.state == state
    shown = dict(status_rows(node.identity, node.status()))["tachometer"]
    assert ("NOT USED" in shown) == (state != "in-use")


def speed_bound_model():
    data = {
        name: [SimulatedMachine(26_667, 3, rpm, name, seed=rpm).record(2) for rpm in (1200, 2400)]
        for name in ("healthy", "outer-race")
    }
    return train(data).model


@pytest.mark.long
def test_the_classifier_takes_the_tachometers_speed_and_no_drives_that_is_belied(tmp_path):
    def label(node):
        node.port.device.run(3)
        return mode(frame.label for frame in frames(node.follow(), 30)[-10:])

    with virtual(tmp_path, "sensor=fixed&ppr=3") as node:  # which runs at 1800 rpm
        node.push(speed_bound_model())
        node.set(interval_s=1)
        assert label(node) == "unknown"
        node.set(ppr=3)
        assert label(node) == "healthy"
        node.set(ppr=0, machine=PUMP)
        node.tell_speed(18_000)  # in tenths
        assert label(node) == "healthy"


def test_a_true_doubling_of_the_speed_is_believed(node):
    node.set(ppr=2)
    node.port.device.steer(rpm=880)
    learn(node, DRIVEN)
    node.port.device.steer(rpm=1760)
    assert [h.rpm for h in last_snapshots(node, 3)] == pytest.approx([1760] * 3, rel=0.005)
    assert node.status().tachometer.state == "in-use"


def test_ppr_is_set_kept_and_taken_back(tmp_path, cli):
    port = f"sim://{tmp_path}/node.flash?temperature=-12"
    assert "a tachometer of 60 ppr" in cli("node", "set", port, "--ppr", 60).out
    assert cli("node", "set", port, "--forget-machine", "--json").json()["ppr"] == 60
    shown = cli("node", "status", port).out
    assert ("waiting for its first reading" in shown, "at -12 C" in shown) == (True, True)
    assert "1 to 1024" in cli("node", "set", port, "--ppr", 1025).err
    cli("node", "set", port, "--ppr", 0)
    assert cli("node", "status", port, "--json").json()["tachometer"] is None


def test_a_simulated_tachometer_needs_its_ppr(tmp_path):
    with pytest.raises(NodeError, match="needs a ppr"):
        virtual(tmp_path, "tach=cut")
