"""Snapshots in the wrong order would teach the damage as the baseline."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from rotorwatch import InputError, ReadOptions, assess_health, read
from rotorwatch.health.times import order_doubt
from rotorwatch.recordings import write_recording
from rotorwatch.recordings.ordering import main_series
from support.signals import Rig

DAYS = pd.date_range("2023-12-12", periods=28)
MONTHS = pd.date_range("2023-03-01", periods=20, freq="MS")


@pytest.mark.parametrize(
    "names",
    [
        DAYS.strftime("pump_%m-%d.csv"),
        DAYS.strftime("pump_%d.%m.csv"),
        DAYS[::7].strftime("p2 %d-%m.csv"),
        pd.bdate_range("2024-03-18", periods=20).strftime("%d_%m.wav"),
        ["15.01.csv", "14.02.csv", "16.03.csv", "14.04.csv", "15.05.csv"],
        DAYS.strftime("pump_%d-%m %H-%M.csv"),
        DAYS.strftime("pump2_%d_%m_%H%M.csv"),
        DAYS.strftime("pump_%d%m.csv"),
        DAYS.strftime("pump_%m%d.csv"),
        MONTHS.strftime("pump_%m-%y.csv"),
        MONTHS.strftime("pump_%m%y.csv"),
        pd.date_range("2024-03-18 14:00", periods=20, freq="h").strftime("pump_%H-%M-%S.csv"),
        pd.date_range("2023-11-20", periods=20, freq="7D").strftime("wk%V.csv"),
    ],
)
def test_days_and_months_that_sort_wrongly_are_refused(names):
    with pytest.raises(InputError, match="their order is unknown"):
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
        pd.date_range("2024-01-01", periods=24, freq="h").strftime("%H%M%S.csv"),
        pd.date_range("2024-03-22 05:00", periods=20, freq="h").strftime("%Y-%m-%d_%I%M%p.csv"),
        MONTHS.strftime("pump_%y-%m.csv"),
        MONTHS[:12].strftime("pump_%y-%m.csv"),
        (MONTHS[5:17] + pd.Timedelta(days=5)).strftime("pump_%y%m%d.csv"),
        [f"{1810 - n // 2}rpm_run{n}.csv" for n in range(20)],
        *([f"{n:04}.csv" for n in range(a, a + 12)] for a in (1, 101, 1001, 2301)),
    ],
)
def test_pairs_of_numbers_that_sort_rightly_are_taken(names):
    assert main_series(list(names)[::-1]) == list(names)


@pytest.mark.parametrize(
    "name_of", [lambda n: f"LOG{(n + 80) % 100:02}", lambda n: f"run{(n + 8) % 28}"]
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


@pytest.mark.parametrize(
    "above", ["", "Date: 2024-04-01 12:00:00\n", "Start time,2024-04-01T12:00\n"]
)
def test_a_start_comes_from_a_line_above_the_table_or_a_clock_since_1970(tmp_path, above):
    start = datetime(2024, 4, 1, 12)
    times = np.arange(600) / 1000 + (0 if above else start.timestamp())
    rows = "".join(f"{t:.3f},{n * n % 7 / 10}\n" for n, t in enumerate(times))
    (tmp_path / "a.csv").write_text(f"{above}time,x\n{rows}")
    assert read(tmp_path / "a.csv").started.replace(tzinfo=None) == start
