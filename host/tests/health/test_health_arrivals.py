"""A verdict rests on the past alone, and a run can be put away and taken up again."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from rotorwatch import InputError, ReadOptions
from rotorwatch.health import assess_health
from rotorwatch.health.arrivals import Arrivals
from rotorwatch.health.follower import Follower, Opening
from rotorwatch.health.sources import open_snapshots
from support.monitors import MACHINE, Plant


def dated(recordings, hours):
    start = datetime(2025, 1, 3)
    return [
        replace(each, started=start + timedelta(hours=at))
        for each, at in zip(recordings, hours, strict=True)
    ]


@pytest.mark.parametrize("pause_h", [60, 720])
def test_later_files_change_no_earlier_verdict(pause_h):
    plant = Plant()
    recordings = plant.record(12) + plant.record(1, gain_db=8) + plant.record(4)
    run = dated(recordings, [n + pause_h * (n >= 12) for n in range(17)])
    whole = assess_health(run, 10).snapshots
    for count in range(12, 17):
        assert assess_health(run[:count], 10).snapshots == whole[:count]


def test_one_loud_first_file_alarms_by_a_saved_baseline_only_if_none_follow_soon():
    plant = Plant()
    model = assess_health(plant.record(10), 10).model
    later = plant.record(1, gain_db=8) + plant.record(3)
    assert assess_health(later[:1], model=model).first_alarm == 0
    assert assess_health(dated(later, [0, 720, 1440, 2160]), model=model).first_alarm == 0
    assert assess_health(dated(later, range(4)), model=model).first_alarm is None
    assert assess_health(later, model=model).first_alarm is None


def test_the_first_monthly_file_after_a_close_baseline_is_judged_alone():
    plant = Plant()
    run = dated(plant.record(10) + plant.record(1, gain_db=8), [*range(10), 720])
    assert assess_health(run, 10).severity == "alarm"


def test_on_a_route_of_four_files_a_visit_one_loud_file_is_no_alarm():
    plant = Plant()
    hours = [720 * visit + n / 10 for visit in range(4) for n in range(4)]
    run = dated(plant.record(12) + plant.record(1, gain_db=8) + plant.record(3), hours)
    assert assess_health(run, 12).first_alarm is None


def test_a_file_that_repeats_the_one_before_is_a_sensor_fault():
    recordings = Plant().record(12)
    run = assess_health(recordings + recordings[-1:] * 3, 10)
    assert [each.health.state for each in run.snapshots[11:]] == ["ok", *["sensor-fault"] * 3]
    assert "collector may be stuck" in run.verdict()


def test_a_collector_that_sticks_on_damage_hides_no_alarm():
    plant = Plant()
    run = assess_health(plant.record(12) + plant.record(1, "ball") * 4, 10, machine=MACHINE)
    assert run.fault == "ball"
    assert "may be stuck" in run.evidence(run.snapshots[-1])


def test_one_frozen_file_makes_no_baseline():
    with pytest.raises(InputError, match="11 repeat the one before"):
        assess_health(Plant().record(1) * 12, 10)


@pytest.mark.parametrize("channels", [1, 6])
def test_a_follower_taken_up_after_every_snapshot_finds_what_one_that_ran_on_did(channels):
    plant = Plant(min(channels, 3))
    recordings = plant.record(13) + plant.record(2, rpm=1500) + plant.record(6, "outer-race", 0.5)
    if channels > 3:
        recordings = [
            replace(r, samples=np.vstack([r.samples, r.samples / 2]), channels=r.channels * 2)
            for r in recordings
        ]
    opening = Opening.of(open_snapshots(recordings, ReadOptions(), None, None, None), MACHINE, None)
    # All are kept, so that each lies at another address.
    whole, *relay = (Follower(opening, MACHINE, 10, None, None, Arrivals()) for _ in range(23))
    for index, recording in enumerate(recordings):
        for follower in (whole, relay[index]):
            follower.take("", recording)
        relay[index + 1].resume(relay[index].record(), relay[index].mark())
    assert whole.run(None, trusts_order=False).fault == "outer-race"
    assert relay[-1].record() == whole.record()
    assert relay[-1].mark() == whole.mark()  # so no address is in it
