"""A plant's folders in the gateway: the same verdicts as `survey`, and each alarm told once."""

import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

import rotorwatch
from rotorwatch.errors import InputError
from rotorwatch.gateway import folder_feed, watching
from rotorwatch.gateway.forecast import machine_outlook
from rotorwatch.gateway.registers import registers_of
from rotorwatch.plant import folder as plant_folder
from rotorwatch.plant import judging, progress
from support.gateways import (
    NDE,
    appender,
    judged,
    kinds,
    lines_of,
    until,
    until_opinion,
    until_state,
)
from support.routes import drop, route, settled


def stored(gateway, count):
    def rows():
        found = list(gateway.history.rows("snapshots", NDE))
        return len(found) == count and found

    return until(rows)


def test_a_folder_alarms_once_with_the_recording_that_raised_it(works):
    route(works.folder, 5)
    with works.running() as gateway:
        assert (judged(gateway, 5).state, gateway.machine(NDE).severity) == ("ok", "normal")
        path = drop(works.folder, 5, "outer-race")
        (alarm,) = until(lambda: lines_of(works.told))
        assert (alarm["machine"], alarm["fault"], alarm["file"]) == (NDE, "outer-race", path.name)
        assert alarm["time"][:10] in ("2024-05-31", "2024-06-01")
        assert until_opinion(gateway, NDE)["fault"] == "outer-race"
        recording = rotorwatch.read(path)
        np.testing.assert_array_equal(
            gateway.history.waveform(alarm["id"]).samples, recording.samples
        )
        registers = registers_of(gateway.machine(NDE), 0)
        assert registers[15] == pytest.approx(1000 * recording.samples.std(), rel=0.05)
        assert (registers[1] >= 2, registers[5], registers[7]) == (True, 1, 1)
    with works.running() as gateway:
        assert judged(gateway, 6).episode.id == alarm["id"]
        assert [row["sequence"] for row in stored(gateway, 6)] == list(range(6))
        assert kinds(gateway, "alarm") == ["alarm"]
    assert len(lines_of(works.told)) == 1


def test_an_alarm_is_told_if_the_gateway_died_between_judging_and_committing(works, tmp_path):
    route(works.folder, 5)
    with works.running() as gateway:
        judged(gateway, 5)
    shutil.copy(works.database, tmp_path / "before.db")
    drop(works.folder, 5, "outer-race")
    for _ in range(2):  # the folder's state is ahead of the history
        works.told.unlink(missing_ok=True)
        shutil.copy(tmp_path / "before.db", works.database)
        with works.running() as gateway:
            until(lambda: lines_of(works.told))
            stored(gateway, 6)
        assert [alarm["fault"] for alarm in lines_of(works.told)] == ["outer-race"]


def test_a_waveform_that_a_crash_kept_from_an_alarm_is_still_its_own_recording(works):
    raising = route(works.folder, 5, 1)[-1]
    with works.running() as gateway:
        until_opinion(gateway, NDE)
    with closing(sqlite3.connect(works.database)) as database, database:
        database.execute("DELETE FROM opinions")
        database.execute(
            "UPDATE points SET memory = json_remove(memory, '$.episode.alarm.second_opinion')"
        )
    drop(works.folder, 6, "outer-race")
    with works.running() as gateway:
        until_opinion(gateway, NDE)
        waveform = gateway.history.waveform(gateway.machine(NDE).episode.id)
    np.testing.assert_array_equal(waveform.samples, rotorwatch.read(raising).samples)


def test_judging_anew_replaces_the_snapshots_and_repeats_no_alarm(works, tmp_path):
    late = route(works.folder, 6, 1)[4].rename(tmp_path / "late.csv")
    with works.running() as gateway:
        judged(gateway, 6)
        gateway.acknowledge(NDE, "Ann")
        late.rename(works.folder / "2024-05-01.csv")
        judged(gateway, 7)
        assert [row["sequence"] for row in stored(gateway, 7)] == list(range(7))
    shutil.rmtree(f"{works.database}-folders")
    (works.folder / "2024-04-01.csv").unlink()
    with works.running() as gateway:
        assert judged(gateway, 6).episode.status == "acknowledged"
        stored(gateway, 6)
        span = datetime(2023, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
        assert len(gateway.history.trend(NDE, *span)["rms"]) == 6
        assert len(gateway.history.indicator(NDE, "level", *span)["db"]) == 6
    assert len(lines_of(works.told)) == 1


def test_of_an_archive_only_an_alarm_that_stands_is_told(works):
    route(works.folder, 4, 1)
    for month in range(5, 9):
        drop(works.folder, month)
    works.write(point="repaired = 2024-06-01")
    with works.running() as gateway:
        assert (judged(gateway, 9).severity, gateway.machine(NDE).episode) == ("normal", None)
        stored(gateway, 9)
        assert kinds(gateway, "alarm", "baseline", "recovered") == ["alarm", "baseline"]
    assert lines_of(works.told) == []


def test_an_alarm_and_its_repair_while_the_gateway_was_down_are_told(works):
    route(works.folder, 4)
    with works.running() as gateway:
        judged(gateway, 4)
    drop(works.folder, 4, "outer-race")
    drop(works.folder, 5)
    works.write(point="repaired = 2024-06-01")
    with works.running() as gateway:
        assert judged(gateway, 6).episode is None
        until(lambda: lines_of(works.told))
    assert [alarm["file"] for alarm in lines_of(works.told)] == ["2024-05-01.csv"]


def test_a_fault_that_was_there_from_the_start_alarms_and_so_does_its_growth(works):
    route(works.folder, 0, 2)
    with works.running() as gateway:
        (alarm,) = until(lambda: lines_of(works.told))
        assert (alarm["fault"], alarm["severity"]) == ("outer-race", works.survey().severity)
        gateway.mark_known(NDE, "Ann")
        drop(works.folder, 2, "outer-race")
        assert judged(gateway, 3).episode.status == "known"
        drop(works.folder, 3, "outer-race", level=5)
        assert judged(gateway, 4).episode.status == "unacknowledged"
        until(lambda: lines_of(works.told)[1:])
    assert [(a["escalation"], a["file"]) for a in lines_of(works.told)[1:]] == [
        (True, "2024-04-01.csv")
    ]


def test_survey_and_stream_agree_through_a_repair_and_each_has_its_own_news(works):
    def agreed(recordings):
        found, point = works.survey(), judged(gateway, recordings)
        assert (point.severity, point.state) == (found.severity, found.state)
        assert [part["fault"] for part in point.parts] == [each.fault for each in found.faults]
        assert machine_outlook(point, gateway.history)["text"] == found.points[0].outlook
        return point.severity

    route(works.folder, 5)
    with works.running() as gateway:
        assert agreed(5) == "normal"
        drop(works.folder, 5, "outer-race")
        assert agreed(6) in ("alarm", "danger")
        assert rotorwatch.survey(works.path, state=works.state).changes["Pump"].kind == "worse"
        with pytest.raises(InputError, match="give no duration"):
            gateway.record_repair(NDE, "Ann", duration_s=600)
        assert gateway.record_repair(NDE, "Ann")["episode"]
        assert (gateway.machine(NDE).episode, agreed(6)) == (None, "warning")
    with works.running() as gateway:
        assert (agreed(6), gateway.machine(NDE).episode) == ("warning", None)
        drop(works.folder, 6, level=2, name=f"{datetime.now():%Y-%m-%d}.csv")
        assert (agreed(7), gateway.machine(NDE).state) == ("normal", "learning")
    assert len(lines_of(works.told)) == 1


def test_an_alarm_and_its_snapshot_outlast_their_file(works, tmp_path):
    raising = route(works.folder, 5, 1)[-1]
    with works.running() as gateway:
        (alarm,) = until(lambda: lines_of(works.told))
        away = raising.rename(tmp_path / "away.csv")
        assert judged(gateway, 5).episode.id == alarm["id"]
    with works.running() as gateway:
        assert judged(gateway, 5).episode.id == alarm["id"]
        assert stored(gateway, 6)[-1]["fault"] == "outer-race"
        away.rename(raising)
        judged(gateway, 6)
    with works.running() as gateway:
        stored(gateway, 6)
    assert len(lines_of(works.told)) == 1


@pytest.mark.parametrize("name", ["2024-07-01.csv", "2000-01-01.csv"])
def test_damage_that_comes_after_a_repair_alarms_though_it_is_dated_before(works, name):
    route(works.folder, 5, 1)
    with works.running() as gateway:
        until(lambda: lines_of(works.told))
        gateway.record_repair(NDE, "Ann")
        drop(works.folder, 6, "inner-race", name=name)
        (alarm,) = until(lambda: lines_of(works.told)[1:])
        assert (alarm["fault"], alarm["file"]) == ("inner-race", name)
        assert (works.survey().severity, works.survey().fault) == (alarm["severity"], "inner-race")


@pytest.mark.parametrize("how", ["copied", "copied with new times", "moved", "touched"])
def test_the_same_files_are_stored_once(works, how):
    for number in range(5):
        settled(drop(works.folder, number, name=f"{number}.csv"), 9000 - 1000 * number)
    with works.running() as gateway:
        times = [row["time"] for row in stored(gateway, 5)]
    new = works.folder.with_name("NDE" if how == "touched" else "new")
    if how != "touched":
        shutil.copytree(works.folder, new)
    if how == "moved":
        shutil.rmtree(works.folder)
    for path in new.iterdir() if how != "copied" else ():
        settled(path)
    places = [new, works.folder] if how == "copied" else [new]
    for count, place in enumerate(places, 6):
        for number in range(5, count):
            drop(place, number, name=f"{number}.csv")
        works.write(source=f'folder = "{place.name}"')
        with works.running() as gateway:
            judged(gateway, count)
            assert [row["time"] for row in stored(gateway, count)][:5] == times


@pytest.mark.parametrize("live", [True, False])
def test_a_folder_that_is_copied_and_renamed_at_once_is_stored_once(works, live):
    route(works.folder, 4, 1)

    def edit():
        drop(shutil.copytree(works.folder, works.folder.with_name("new")), 5)
        works.write("DE", 'folder = "new"')

    with works.running() as gateway:
        (alarm,) = until(lambda: lines_of(works.told))
        if live:
            edit()
            judged(gateway, 6, "Pump/DE")
    if not live:
        edit()
    with works.running() as gateway:
        assert judged(gateway, 6, "Pump/DE").episode.id == alarm["id"]
    with closing(sqlite3.connect(works.database)) as database:
        assert database.execute("SELECT count(*) FROM snapshots").fetchone() == (6,)
    assert len(lines_of(works.told)) == 1


def test_another_build_keeps_an_alarm_and_its_acknowledgement(works, monkeypatch):
    route(works.folder, 5, 1)
    with monkeypatch.context() as patch:
        for module in (judging, progress, plant_folder):
            patch.setattr(module, "software", lambda: "another")
        with works.running() as gateway:
            until(lambda: lines_of(works.told))
            gateway.acknowledge(NDE, "Ann")
    drop(works.folder, 6)
    with works.running() as gateway:
        assert judged(gateway, 7).episode.status == "acknowledged"
        stored(gateway, 7)
    assert len(lines_of(works.told)) == 1


@pytest.mark.parametrize("days", [500, -500])
def test_a_jump_of_the_clock_neither_raises_an_alarm_nor_hides_one(works, monkeypatch, days):
    route(works.folder, 5)
    with works.running() as gateway:
        judged(gateway, 5)
        with monkeypatch.context() as patch:
            jumped = SimpleNamespace(time=lambda: time.time() + days * 86_400)
            patch.setattr(plant_folder, "time", jumped)
            until(lambda: gateway.machine(NDE).result.doubts)
            assert gateway.machine(NDE).episode is None
            drop(works.folder, 5, "outer-race")
            until(lambda: lines_of(works.told))
        until(lambda: not gateway.machine(NDE).result.doubts)
        stored(gateway, 6)
    assert [event["fault"] for event in lines_of(works.told)] == ["outer-race"]


def test_half_a_file_raises_no_graver_alarm_than_the_whole(works, tmp_path):
    route(works.folder, 6)
    whole, path = drop(tmp_path, 6, "outer-race"), works.folder / "2024-07-01.csv"
    path.write_bytes(whole.read_bytes()[: whole.stat().st_size // 5])
    settled(path)
    with works.running() as gateway:
        assert "still being written" in judged(gateway, 6).result.notes[0]
        whole.replace(path)
        assert judged(gateway, 7).severity == "alarm"


@pytest.mark.parametrize("name", ["NDE", "DE"])
def test_a_renamed_folder_keeps_its_repair_and_its_snapshots(works, name):
    route(works.folder, 5, 1)
    with works.running() as gateway:
        until(lambda: lines_of(works.told))
        gateway.record_repair(NDE, "Ann")
        drop(works.folder, 6, name=f"{datetime.now():%Y-%m-%d}.csv")
        judged(gateway, 7)
    works.folder.rename(works.folder.with_name("moved"))
    works.write(name, 'folder = "moved"')
    for _ in range(2):
        with works.running() as gateway:
            assert judged(gateway, 7, f"Pump/{name}").severity == "normal"
        assert works.survey().severity == "normal"
    with closing(sqlite3.connect(works.database)) as database:
        assert database.execute("SELECT count(*) FROM snapshots").fetchone() == (7,)
    assert len(lines_of(works.told)) == 1


def test_a_waveform_on_request_is_the_latest_recording(works):
    works.folder.mkdir()
    with works.running() as gateway:
        with pytest.raises(InputError, match="no recording yet"):
            gateway.take_waveform(NDE, "Ann")
        assert not gateway.machine(NDE).watched
        latest = route(works.folder, 2)[-1]
        taken = gateway.history.waveform(gateway.take_waveform(NDE, "Ann")["id"])
        np.testing.assert_array_equal(taken.samples, rotorwatch.read(latest).samples)
        with pytest.raises(InputError, match="has no channel 'Q'"):
            gateway.take_waveform(NDE, "Ann", channel="Q")


@pytest.mark.parametrize("how", ["vanishes", "is overdue", "hangs"])
def test_the_watch_is_lost_once_and_the_alarm_stays_if_a_folder(how, works, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "GRACE_S", 0)
    last, answers, stamp_of = (
        route(works.folder, 4, 1)[-1],
        threading.Event(),
        plant_folder.stamp_of,
    )
    with works.running() as gateway:
        until(lambda: lines_of(works.told))
        if how == "vanishes":
            works.folder.rename(tmp_path / "away")
        elif how == "is overdue":
            settled(last, 100 * 86400)
        else:
            # Only a look that begins with no patience hangs, whichever is under way now.
            def hanging(folder, name):
                if gateway._feeds.stuck():
                    answers.wait()
                return stamp_of(folder, name)

            monkeypatch.setattr(plant_folder, "stamp_of", hanging)
            monkeypatch.setattr(folder_feed, "_LONGEST_LOOK_S", 0)
        assert until(lambda: lines_of(works.told)[1:])[0]["cause"] == "offline"
        assert (gateway.machine(NDE).alarm_latched, gateway.machine(NDE).watched) == (True, False)
        if how == "hangs":
            monkeypatch.setattr(folder_feed, "_LONGEST_LOOK_S", 1000)
            answers.set()
            until_state(gateway, "alarm", NDE)
    with works.running() as gateway:
        judged(gateway, 5)
        if how == "vanishes":
            (tmp_path / "away").rename(works.folder)
        drop(works.folder, 5, "outer-race")
        judged(gateway, 6)
        until(lambda: kinds(gateway, "watch-restored"))
    assert [event["kind"] for event in lines_of(works.told)] == ["alarm", "watch-lost"]


def test_a_folder_whose_dates_lag_the_plant_is_offline_as_in_a_survey(works, tmp_path):
    route(works.folder, 2)
    for month in (10, 11):
        drop(tmp_path / "DE", month)
    works.write(more='[[machine.point]]\nname = "DE"\nfolder = "DE"')
    with works.running() as gateway:
        until(lambda: "older than most" in gateway.machine(NDE).evidence)
        assert gateway.machine(NDE).state == works.survey().points[0].state == "offline"


def test_another_folder_does_not_end_an_alarm_until_it_is_withdrawn(works, tmp_path):
    route(works.folder, 4, 1)
    route(tmp_path / "2025", 2)
    with works.running() as gateway:
        until(lambda: lines_of(works.told))
        works.write(source='folder = "2025"')
        assert judged(gateway, 2).severity in ("alarm", "danger")
        gateway.acknowledge(NDE, "Ann")
        drop(tmp_path / "2025", 2)
        assert judged(gateway, 3).severity in ("alarm", "danger")
        gateway.withdraw_alarm(NDE, "Ann", "that folder was another pump's")
        until(lambda: gateway.machine(NDE).severity == "normal")
    assert len(lines_of(works.told)) == 1


def test_folders_that_hang_while_they_are_judged_hold_up_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_feed, "_LONGEST_TURN_S", 0.05)
    plant, inside, answers = folder_feed.Round(tmp_path), [], threading.Event()

    def hang():
        with plant.turn():
            inside.append(time.monotonic())
            answers.wait()

    began = time.monotonic()
    for _ in range(3):
        threading.Thread(target=hang, daemon=True).start()
    assert until(lambda: inside[2:])[0] - began >= 0.05
    answers.set()


@pytest.mark.long
def test_each_folders_alarm_is_told_under_one_id_however_often_the_gateway_is_killed(works):
    names = [f"P{number}" for number in range(8)]
    points = (f'[[machine.point]]\nname = "{name}"\nfolder = "{name}"' for name in names)
    works.write(more="\n".join(points))
    for name in ("NDE", *names):
        route(works.folder.with_name(name), 4)
    command = [sys.executable, "-m", "rotorwatch", "stream", works.path, "--db", works.database]
    command += ["--on-alarm", appender(works.told)]
    for number, name in enumerate(names):
        drop(works.folder.with_name(name), 4, "outer-race")
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            process.stdout.readline()
            time.sleep(0.003 * number**3)  # from before the commit to after the delivery
            process.kill()
    with works.running() as gateway:
        until(lambda: len({alarm["machine"] for alarm in lines_of(works.told)}) == len(names))
        until(lambda: len(list(gateway.history.rows("snapshots"))) == 4 + 5 * len(names))
        ids = [alarm["id"] for alarm in gateway.history.rows("alarms")]
    assert (len(ids), set(ids)) == (len(names), {alarm["id"] for alarm in lines_of(works.told)})


def test_a_folder_whose_files_lose_a_channel_still_alarms(works, monkeypatch):
    monkeypatch.setattr(folder_feed, "STALL_S", 0)  # the smaller file looks unfinished
    for number, path in enumerate(route(works.folder, 5, 1)):
        own = rotorwatch.read(path)
        other = np.random.default_rng(number).normal(0, 0.1, (1, own.length)).astype(np.float32)
        channels = (*own.channels, replace(own.channels[0], name="spare", number=2))
        if number < 5:
            both = replace(own, samples=np.vstack([own.samples, other]), channels=channels)
            rotorwatch.write_recording(path, both)
            settled(path)
    with works.running() as gateway:
        result = judged(gateway, 6).result
        assert (result.severity, result.fault) == ("alarm", "outer-race")
        assert "spare is missing" in result.doubts[0]
        assert until_opinion(gateway, NDE)["fault"] == "outer-race"
