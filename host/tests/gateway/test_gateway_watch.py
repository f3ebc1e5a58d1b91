"""Losing the watch on a machine, in each way, and what is shown meanwhile."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rotorwatch.bindings.health import Health
from rotorwatch.gateway import link, stops, watching
from rotorwatch.gateway.stops import Stops
from rotorwatch.node import Node
from rotorwatch.node.items import Event, Monitored, Snapshot, Stamp
from rotorwatch.node.status import Store
from support.gateways import (
    appender,
    gauges,
    kinds,
    lines_of,
    more_results,
    running,
    samples,
    until,
    until_opinion,
    until_state,
)


def forget_baseline(pump):
    with Node(pump.port) as node:
        node.remove("baseline")


def learn(pump):
    with Node(pump.port) as node:
        node.learn(600)


@pytest.mark.parametrize(
    ("cause", "lose", "restore"),
    [
        ("offline", lambda pump: pump.unplug(), lambda pump: pump.plug_in()),
        (
            "sensor-fault",
            lambda pump: pump.device.steer(sensor="stuck"),
            lambda pump: pump.device.steer(sensor="adopting"),
        ),
        ("no-baseline", forget_baseline, learn),
        (
            "long-stop",
            lambda pump: pump.device.steer(level=0),
            lambda pump: pump.device.steer(level=1),
        ),
    ],
)
def test_a_lost_watch_is_told_once_also_over_a_restart(
    pump, tmp_path, monkeypatch, cause, lose, restore
):
    monkeypatch.setattr(watching, "GRACE_S", 0.1)
    monkeypatch.setattr(stops, "FIRST_WEEKS_LIMIT_S", 200)
    told = tmp_path / "told.jsonl"
    with running({"pump": pump.port}, on_alarm=appender(told)) as gateway:
        until_state(gateway, "ok")
        assert gauges(gateway, "watched", "watch_lost") == [1, 0]
        lose(pump)
        until(lambda: lines_of(told))
    with running({"pump": pump.port}, on_alarm=appender(told), wait=True) as gateway:
        assert gauges(gateway, "watched", "watch_lost", "watches_lost") == [0, 1, 1]
        restore(pump)
        until(lambda: kinds(gateway, "watch-lost", "watch-restored")[-1] == "watch-restored")
    (lost,) = lines_of(told)
    assert (lost["kind"], lost["cause"]) == ("watch-lost", cause)
    # The keys that the first release promised an alarm program.
    keys = "id machine node_id time estimated summary evidence fault channel ikl rms second_opinion"
    assert lost.keys() >= {*keys.split(), "velocity_mm_s"}


def test_a_store_that_wears_out_with_no_event_is_a_problem_while_it_lasts(pump, monkeypatch):
    monkeypatch.setattr(link, "STATUS_EVERY_S", 0.05)
    with running({"pump": pump.port}) as gateway:
        until_state(gateway, "ok")
        assert gateway.problems.standing() == {}
        with monkeypatch.context() as worn:
            worn.setattr(Store, "from_bytes", lambda data: Store(2, False, False, worn_out=True))
            assert "WORN OUT" in until(gateway.problems.standing)["store pump"]
            assert ({"part": "store"}, 1) in samples(gateway, "gateway_problem")
        until(lambda: not gateway.problems.standing())


@pytest.mark.parametrize("is_logged", [False, True])
def test_alarms_are_told_once_whether_or_not_the_node_could_log_them(
    pump, tmp_path, monkeypatch, is_logged
):
    report, told = link.Link._report, tmp_path / "told.jsonl"

    def without_events(self, node, follower, items, status=None):
        kept = [item for item in items if is_logged or not isinstance(item, Event)]
        report(self, node, follower, kept, status)

    with running({"pump": pump.port}, on_alarm=appender(told)) as gateway:
        until_state(gateway, "ok")
        monkeypatch.setattr(link.Link, "_report", without_events)
        pump.device.steer(condition="outer-race", severity=0.3)
        until(lambda: lines_of(told))
        more_results(gateway, 3)
        pump.device.steer(condition="inner-race", severity=0.3)
        until(lambda: lines_of(told)[-1]["fault"] == "inner-race")
        more_results(gateway, 3)
        assert gateway.machine("pump").alarms == 2
    found = [(each["fault"], each["escalation"], "number" in each) for each in lines_of(told)]
    assert found == [("outer-race", False, is_logged), ("inner-race", True, is_logged)]


def test_a_latch_is_told_though_its_event_and_its_first_snapshot_are_lost(
    pump, tmp_path, monkeypatch
):
    report, told = link.Link._report, tmp_path / "told.jsonl"

    def without_news(self, node, follower, items, status=None):
        kept = [item for item in items if isinstance(item, Snapshot) and not item.health.raised]
        report(self, node, follower, kept, status)

    with running({"pump": pump.port}, on_alarm=appender(told)) as gateway:
        until_state(gateway, "ok")
        monkeypatch.setattr(link.Link, "_report", without_news)
        pump.device.steer(condition="outer-race", severity=0.3)
        assert until(lambda: lines_of(told))[0]["fault"] == "outer-race"


def test_a_short_outage_calls_nobody_and_is_recorded_like_the_gateways_own(pump, tmp_path):
    told, start = tmp_path / "told.jsonl", datetime.now(UTC)
    with running({"pump": pump.port}, on_alarm=appender(told)) as gateway:
        until_state(gateway, "ok")
        pump.unplug()
        until_state(gateway, "offline")
        away_ms = 1000 * datetime.now(UTC).timestamp()
        pump.plug_in()
        until_state(gateway, "ok")
    down_ms = 1000 * datetime.now(UTC).timestamp()
    with running({"pump": pump.port}) as gateway:
        until(lambda: len(kinds(gateway, "outage")) == 2)
        outages = gateway.history.outages("pump", start)
    for (began_ms, ended_ms), within_ms in zip(outages, (away_ms, down_ms), strict=True):
        assert 1000 * start.timestamp() < began_ms <= within_ms <= ended_ms + 1
    assert outages[0][1] <= outages[1][0]
    assert lines_of(told) == []


def test_an_alarm_stands_after_a_restart_while_its_node_is_offline(pump):
    pump.have_an_alarm()
    with running({"pump": pump.port}) as gateway:
        until_opinion(gateway)
        before = gateway.machine("pump").document
    pump.unplug()
    with running({"pump": pump.port}, wait=True) as gateway:
        after = gateway.machine("pump").document
        assert gauges(gateway, "online", "alarm_latched", "severity") == [0, 1, 3]
    for key in ("severity", "since", "parts", "episode"):
        assert after[key] == before[key]
    assert (
        after["alarm"]["second_opinion"]["verdict"] == before["alarm"]["second_opinion"]["verdict"]
    )


@pytest.mark.parametrize("sensor", ["stuck", "missing"])
def test_a_dead_sensor_gives_no_zeros_in_any_output(pump, sensor):
    pump.set_zones()
    with running({"pump": pump.port}) as gateway:
        until_state(gateway, "ok")
        more_results(gateway, 1)
        assert gauges(gateway, "zone", "indicator_severity") == [1, 0]
        pump.device.steer(sensor=sensor)
        until_state(gateway, "sensor-fault")
        more_results(gateway, 2)
        machine = gateway.machine("pump")
        assert gauges(gateway, "rms", "index", "zone", "indicator_db") == [None] * 4
        dead = until(
            lambda: [r for r in gateway.history.rows("snapshots") if r["state"] == "sensor-fault"]
        )
    assert 0 not in machine.recent_rms
    for shown in (machine.document["snapshot"], *dead):
        assert [shown[key] for key in ("rms", "ikl", "velocity_mm_s", "zone")] == [None] * 4


def hours(*spans):
    """After a snapshot every hour, over spans that run and stop by turns."""
    states = [("ok", "stopped")[n % 2] for n, span in enumerate(spans) for _ in range(span)]
    seen, blank, told = Stops(), Health.from_bytes(b""), False
    for hour, state in enumerate(states):
        wrong_time = datetime.now(UTC) + timedelta(days=500 * (hour % 2))
        stamp = Stamp("n", 1, hour, wrong_time, 3600.0 * hour, 0, 0, 0, 0, False)
        seen = seen.after(Snapshot(stamp, replace(blank, state=state), Monitored(("X",), 1.0)))
        told |= seen.too_long
    return told


def test_a_stop_is_long_only_beside_the_machines_own_habits():
    week = (8, 16) * 4 + (8, 64)
    assert not hours(*week * 3)
    assert not hours(*week * 2, 8, 112)  # a weekend between two holidays
    assert hours(*week * 2, 8, 168)
    assert hours(24 * 8, 9)  # a machine that never stops
    assert not hours(24 * 8, 7)
    assert hours(1, 100)
