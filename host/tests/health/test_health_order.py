"""Snapshots in the wrong order would teach the damage as the baseline."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from rotorwatch import InputError, ReadOptions, assess_health
from rotorwatch.health.times import order_doubt
from rotorwatch.recordings import write_recording
from rotorwatch.recordings.ordering import main_series
from support.signals import Rig

DAYS = pd.date_range("2023-12-12", periods=28)


@pytest.mark.parametrize(
    "names",
    [
        DAYS.strftime("pump_%m-%d.csv"),
        DAYS.strftime("pump_%d.%m.csv"),
        DAYS[::7].strftime("p2 %d-%m.csv"),
        pd.bdate_range("2024-03-18", periods=20).strftime("%d_%m.wav"),
        ["15.01.csv", "14.02.csv", "16.03.csv", "13.04.csv"],
    ],
)
def test_days_and_months_that_sort_wrongly_are_refused(names):
    with pytest.raises(InputError, match="a day and a month but no year"):
        main_series(list(names))


@pytest.mark.parametrize(
    "names",
    [
        DAYS[:20].strftime("pump_%d.%m.csv"),
        pd.date_range("2024-03-18", periods=60).strftime("%m-%d.csv"),
        pd.date_range("2024-01-01", periods=12, freq="MS").strftime("%m-%d.csv"),
        [f"run_{a:02}_{b:02}.csv" for a in range(1, 4) for b in range(1, 13)],
        [f"run_{a:02}_{b:02}.csv" for a in range(1, 13) for b in range(1, 13)],
        pd.date_range("2024-01-01 08:05", periods=20, freq="5min").strftime("%H_%M.csv"),
    ],
)
def test_pairs_of_numbers_that_sort_rightly_are_taken(names):
    assert main_series(list(names)[::-1]) == list(names)


@pytest.mark.parametrize(
    "name_of", [lambda n: f"LOG{(n + 80) % 100:02}", lambda n: f"{1810 - n // 2}rpm_{n:03}"]
)
def test_names_against_the_times_in_the_files_get_no_all_clear(tmp_path, name_of):
    for number, day in enumerate(DAYS):
        recording = Rig(0.2, 0.05 if number < 20 else 0.125, seed=number).recording()
        dated = replace(recording, started=day.to_pydatetime())
        write_recording(tmp_path / f"{name_of(number)}.csv", dated)
    run = assess_health(tmp_path, 12)
    assert run.severity != "normal"
    assert "was recorded before" in run.verdict()
    assert assess_health(tmp_path, 12, ReadOptions(force=True)).doubts == ()


def test_summer_time_a_reset_clock_and_dated_names_raise_no_doubt():
    times = [datetime(2024, 10, 27) + timedelta(minutes=10 * n) for n in range(18)]
    names = [f"{n}.csv" for n in range(24)]
    assert order_doubt(names, times + times[12:]) is None
    assert order_doubt(names, times + [datetime(2000, 1, 1)] * 6) is None
    assert order_doubt(names[:18], times[::-1]) is not None
    assert order_doubt(list(DAYS[:18].strftime("%Y-%m-%d.csv")), times[::-1]) is None


def test_the_groups_of_a_table_are_snapshots():
    x = np.random.default_rng(0).normal(0, 0.1, 12 * 2000)
    groups = pd.DataFrame({"x": x, "run": np.repeat(range(12), 2000)}).groupby("run")
    run = assess_health(groups, 10, ReadOptions(12_000, "g"))
    assert (len(run.snapshots), run.signal.channel_names) == (12, ("x",))
