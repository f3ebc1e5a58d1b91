"""The survey of a plant: its ranking, what it tells of changes, and its outputs."""

import csv
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from rotorwatch import survey, write_survey_report
from rotorwatch.commands import survey as command
from rotorwatch.plant import Heard, PointResult, judging, machine_result, surveying
from support import routes
from support.browsing import MARKUP, PHONE, browser, tab  # noqa: F401
from support.reports import Page
from support.routes import MACHINE, settled

NODE = '[[machine.point]]\nname = "Node"\nport = "COM{}"\n'
# An all-clear takes this rate.
drop, route = (partial(each, rate_hz=10_240) for each in (routes.drop, routes.route))


def machine(name, *folders):
    points = (f'[[machine.point]]\nname = "{each}"\nfolder = "{each}"\n' for each in folders)
    return f"[[machine]]\nname = '''{name} '''\n{MACHINE}{''.join(points)}"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    root = tmp_path_factory.mktemp("plant")
    route(root / "sound", 10)
    for take in (9, 10):
        drop(shutil.copytree(root / "sound", root / f"sound {take}"), 9, take=take)
    route(root / "far", 8, 2, severity=0.2)
    route(root / "near", 8, 2, severity=0.5)
    route(root / "behind", 4)
    for month in range(10):
        drop(root / "growing", month, level=1.1 ** max(month - 3, 0))
    (root / "plant.toml").write_text(
        machine("Pump 10", "sound 10")
        + machine("Pump 9", "sound 9")
        + NODE.format(1)
        + machine("Press")
        + NODE.format(2)
        + machine("=Mill", "nowhere")
        + machine("Fan", "growing")
        + machine("Saw", "behind")
        + machine(MARKUP, "sound", "far", "near")
    )
    return root


@pytest.fixture
def plant(archive, tmp_path):
    return shutil.copytree(archive, tmp_path / "plant") / "plant.toml"


def test_machines_come_worst_first(plant, cli):
    machines = cli("survey", plant, "--json").json()["machines"]
    assert [(m["name"], m["severity"]) for m in machines] == [
        (MARKUP, "alarm"),
        *((name, "warning") for name in ("Fan", "=Mill", "Saw")),
        ("Press", None),
        *((name, "normal") for name in ("Pump 9", "Pump 10")),
    ]
    worst, fan, _, saw, press, pump, _ = machines
    assert (worst["fault"], worst["point"], len(worst["faults"])) == ("outer-race", "near", 1)
    assert (fan["trend"]["direction"], pump["trend"]["direction"]) == ("rising", "steady")
    assert fan["forecast"]["snapshots"][1] == pytest.approx(8, abs=3)  # 7 dB to go, at 0.83 a month
    assert "older than most" in saw["reason"]
    assert press["state"] == pump["points"][1]["state"] == "not-surveyed"
    assert pump["not_judged"][0].startswith("Node: Not surveyed")


def test_an_archive_can_say_that_nothing_is_overdue(plant):
    plant.write_text('overdue = "off"\n' + plant.read_text())
    assert {m.name: m.severity for m in survey(plant).machines}["Saw"] == "normal"


def test_it_tells_what_changed_and_tells_it_again_on_the_same_files(plant, cli):
    assert {change.kind for change in survey(plant).changes.values()} == {"first"}
    drop(plant.parent / "sound 10", 10, "ball")
    for month in range(4, 10):
        drop(plant.parent / "behind", month, take=1)
    changed = survey(plant)
    pump, saw = changed.changes["Pump 10"], changed.changes["Saw"]
    assert (pump.kind, pump.severity_before, pump.new_recordings) == ("worse", "normal", 1)
    assert (saw.kind, saw.new_recordings) == ("better", 6)
    assert survey(plant).json() == changed.json()
    assert "worse: was normal" in cli("survey", plant).out


def test_afresh_only_the_files_that_are_there_count(plant):
    survey(plant)
    (plant.parent / "behind" / "2024-01-01.csv").unlink()
    counts = [
        {m.name: m.points[0].recordings for m in survey(plant, afresh=afresh).machines}["Saw"]
        for afresh in (False, True)
    ]
    assert counts == [4, 3]


def test_a_point_that_breaks_the_program_stops_no_other(plant, monkeypatch):
    read_with = judging.read_with
    monkeypatch.setattr(
        judging, "read_with", lambda p, o: 1 / ("sound 10" not in p.parts) and read_with(p, o)
    )
    severities = {machine.name: machine.severity for machine in survey(plant).machines}
    assert (severities["Pump 10"], severities[MARKUP]) == ("warning", "alarm")


def test_an_executor_gives_the_same(plant):
    with ThreadPoolExecutor(2) as threads:
        assert survey(plant, executor=threads).json() == survey(plant, afresh=True).json()


@pytest.mark.long
def test_processes_and_a_dask_cluster_give_the_same(plant, cli, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = cli("survey", plant, "--json").json()
    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        address = cluster.scheduler_address
        assert cli("survey", plant, "--json", "--afresh", "--scheduler", address).json() == expected
    monkeypatch.setattr(command, "_POINTS_PER_PROCESS", 1)
    assert cli("survey", plant, "--json", "--afresh").json() == expected


@pytest.mark.long
def test_it_waits_for_a_file_just_written_and_doubts_one_that_goes_on_growing(plant):
    drop(plant.parent / "behind", 10, "ball").touch()
    growing, done = drop(plant.parent / "sound 10", 10), threading.Event()
    growing.touch()

    def write():
        while not done.wait(0.1):
            growing.touch()

    (writer := threading.Thread(target=write)).start()
    try:
        found = {machine.name: machine for machine in survey(plant).machines}
    finally:
        done.set()
        writer.join()
    assert (found["Saw"].fault, found["Pump 10"].severity) == ("ball", "warning")


@pytest.mark.parametrize("is_finished", [True, False])
def test_it_waits_for_an_upload_that_has_stalled(tmp_path, monkeypatch, is_finished):
    route(tmp_path / "DE", 4)
    (plant := tmp_path / "plant.toml").write_text(machine("Pump", "DE"))
    whole, path = drop(tmp_path, 4, "outer-race"), tmp_path / "DE" / "2024-05-01.csv"
    path.write_bytes(whole.read_bytes()[: whole.stat().st_size // 5])
    settled(path)
    monkeypatch.setattr(surveying, "SETTLE_S", 0.01)
    if is_finished:
        monkeypatch.setattr(surveying.log, "warning", lambda *_: whole.replace(path))
    else:
        monkeypatch.setattr(surveying, "STALL_S", 0.3)
    point = survey(plant).machines[0].points[0]
    is_cut = any("cut short" in doubt for doubt in point.doubts)
    assert (point.recordings, is_cut) == (5, not is_finished)
    assert point.severity == "alarm" or not is_finished


def test_a_point_that_is_still_learning_has_no_all_clear(tmp_path, cli):
    (plant := tmp_path / "plant.toml").write_text(machine("Pump", "DE"))
    for months, tone in ((3, "neutral"), (4, "good")):
        route(tmp_path / "DE", months)
        told = cli("survey", plant, "--report", tmp_path / "plant.html").out
        (found,) = survey(plant).json()["machines"]
        assert (found["severity"], Page(tmp_path / "plant.html").tone) == ("normal", tone)
        assert bool(found["not_judged"]) == ("1 still learning" in told) == (months == 3)


def test_a_copy_under_another_name_keeps_its_alarm_and_a_twin_takes_none(tmp_path):
    (plant := tmp_path / "plant.toml").write_text(machine("Pump", "DE"))
    *_, last = route(tmp_path / "DE", 2, 1)
    survey(plant)
    last.unlink()
    survey(plant)
    for copy in ("twin", "new"):
        shutil.copytree(tmp_path / "DE", tmp_path / copy)
    for folders, severities in ((("new",), ["alarm"]), (("new", "twin"), ["alarm", "warning"])):
        plant.write_text(machine("Pump", *folders))
        assert [each.severity for each in survey(plant).machines[0].points] == severities


def test_a_fault_is_put_where_it_is_strongest_and_is_as_bad_as_anywhere():
    def point(name, severity, *faults):
        return PointResult(
            name,
            severity,
            "alarm",
            "",
            tuple(Heard(f, "shaft", severity, "", db) for f, db in faults),
        )

    result = machine_result(
        "Fan",
        [
            point("A", "warning", ("unbalance", 12)),
            point("B", "danger", ("unexplained-impacts", 40), ("ball", 20)),
            point("C", "alarm", ("ball", 26), ("unbalance", 3)),
        ],
    )
    assert (result.severity, result.worst.name, result.fault) == ("danger", "B", "ball")
    assert [(each.fault, each.point, each.severity) for each in result.faults] == [
        ("ball", "C", "danger"),
        ("unexplained-impacts", "B", "danger"),
        ("unbalance", "A", "alarm"),
    ]


def test_users_text_stays_text_in_the_csv_and_the_report(plant, cli, tmp_path):
    table, report = tmp_path / "plant.csv", tmp_path / "plant.html"
    assert cli("survey", plant, "--csv", table, "--report", report).status == 0
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["name"] for row in rows[:3]] == [MARKUP, "Fan", "'=Mill"]
    page = Page(report)
    assert (page.headline, page.tone) == ("4 of 7 machines need attention", "bad")
    assert MARKUP in page.text
    assert page.tables["every-figure.csv"] == rows


@pytest.mark.parametrize(("more", "tone"), [("", "good"), (NODE.format(1), "neutral")])
def test_the_report_is_green_only_if_every_point_was_judged(plant, tmp_path, more, tone):
    plant.write_text(machine("Pump", "sound") + more)
    write_survey_report(tmp_path / "plant.html", survey(plant))
    assert Page(tmp_path / "plant.html").tone == tone


@pytest.mark.long
def test_the_report_draws_in_a_browser(plant, tmp_path, tab):  # noqa: F811
    write_survey_report(tmp_path / "plant.html", survey(plant))
    tab.page.set_viewport_size(PHONE)
    tab.page.goto((tmp_path / "plant.html").as_uri())
    tab.page.locator(".chart").first.scroll_into_view_if_needed()
    tab.page.wait_for_selector(".chart svg")
    assert (tab.mishaps, tab.scrolls_sideways()) == ([], False)
