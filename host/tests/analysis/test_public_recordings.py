"""What docs/reference/analyze.md promises of `analyze` on the real recordings."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from rotorwatch import analyze, machine_from, read
from rotorwatch.recordings import list_snapshots, read_with
from tools.accuracy import diagnosis
from tools.accuracy.diagnosis import BEARING_FAULTS, IMS, IMS_READING

CWRU = machine_from(rpm=1797, bearing="6205")


def test_cwru_parts_are_named_rightly_or_not_at_all(recordings):
    cases = list(diagnosis.cwru(recordings))
    assert sum(case.right for case in cases) >= 25
    assert all(case.found.fault in (None, case.label) and not case.wrong for case in cases)
    assert [case.found.severity for case in cases if case.label == "healthy"] == ["normal"] * 2


@pytest.mark.parametrize("number", [105, 106, 107, 108, 169, 170, 171, 172, 209, 210, 211, 212])
def test_any_few_seconds_of_an_inner_race_name_it(recordings, number):
    whole = read(recordings / "cwru" / f"{number}.mat", rate=12_000, unit="g", channel="DE")
    machine = machine_from(rpm=whole.rpm, bearing="6205")
    for start_s, end_s in ((0, 1), (1, 3), (4, 9)):
        part = replace(whole, samples=whole.samples[:, start_s * 12_000 : end_s * 12_000])
        assert analyze(part, machine).fault == "inner-race"


@pytest.mark.parametrize("inner", [105, 169, 209])
def test_two_damaged_races_at_once_are_an_alarm(recordings, inner):
    rows = [
        read(recordings / "cwru" / f"{number}.mat", rate=12_000, channel="DE").samples[0, :60_000]
        for number in (inner, 234)
    ]
    both = read(sum(0.2 * row / row.std() for row in rows), rate=12_000, unit="g")
    assert analyze(both, CWRU).fault in ("inner-race", "outer-race")


@pytest.mark.long
def test_with_no_geometry_most_of_cwrus_races_are_told(recordings):
    races = [case for case in diagnosis.cwru(recordings, None) if case.label.endswith("race")]
    assert sum(case.right for case in races) >= 18
    assert not any(case.wrong for case in races)


@pytest.mark.long
def test_adis_unbalance_is_named_and_no_sound_bearing_is_blamed(recordings):
    cases = list(diagnosis.adi(recordings))
    assert sum(case.right for case in cases if case.label == "unbalance") >= 19
    others = [case for case in cases if case.label != "unbalance"]
    assert not any("unbalance" in case.faults("clear") | case.faults("weak") for case in others)
    sound = [case for case in cases if case.label not in BEARING_FAULTS]
    assert not any(case.wrong for case in sound)
    assert sum(case.weak for case in sound) <= 3


@pytest.mark.long
def test_with_no_geometry_the_sound_ims_bearing_raises_no_alarm(recordings):
    assert {case.found.severity for case in diagnosis.sound_ims(recordings)} <= {
        "normal",
        "warning",
    }


@pytest.mark.long
def test_no_bearing_of_the_gearbox_is_blamed(recordings):
    for case in diagnosis.gearbox(recordings):
        assert not (case.faults("clear") | case.faults("weak")) & set(BEARING_FAULTS)


@pytest.mark.long
def test_the_sound_gearbox_raises_no_alarm(recordings):
    sound = (case for case in diagnosis.gearbox(recordings) if case.label == "healthy")
    assert [case.found.fault for case in sound] == [None] * 4


def test_slow_bearings_that_are_faulty_get_no_all_clear(recordings):
    assert [case.weak or case.wrong for case in diagnosis.field(recordings)] == [True, True]


@pytest.mark.parametrize("shape", ["spike", "ring", "blow"])
@pytest.mark.parametrize("share", [0.02, 0.5])
def test_a_knock_of_ten_g_hides_no_fault(recordings, shape, share):
    cwru = read(recordings / "cwru" / "169.mat", rate=12_000, unit="g", channel="DE")
    ims = read_with(list_snapshots(recordings / "ims")[640], IMS_READING)
    for recording, machine, fault in ((cwru, CWRU, "inner-race"), (ims, IMS, "outer-race")):
        age_s = np.arange(1000) / recording.rate_hz
        knock = {
            "spike": age_s == 0,
            "ring": np.exp(-150 * age_s) * np.cos(2 * np.pi * 2500 * age_s),
            "blow": np.sin(np.pi * np.minimum(age_s / 0.002, 1)),
        }[shape]
        samples, start = recording.samples.copy(), round(share * recording.length)
        samples[0, start : start + 1000] += 10 * knock
        found = analyze(replace(recording, samples=samples), machine)
        assert ([f.fault for f in found.findings], found.severity) == ([fault], "alarm")
        assert len(found.transients) == 1


def manifest(folder):
    with (folder / "recordings.csv").open() as file:
        return list(csv.DictReader(file))


def test_ims_is_named_only_between_its_onset_and_its_stop(recordings):
    paths = list_snapshots(recordings / "ims")
    rig = machine_from(rpm=2000, bearing="ZA-2115")
    run = {
        i: analyze(read(paths[i], rate=20_480, unit="g"), rig)
        for i in [*range(2, 984, 49), 103, 532]
    }
    assert {run[i].fault for i in run if i < 532} == {None}
    assert sum("Weak" in run[i].verdict for i in range(2, 532, 49)) <= 2
    assert {run[i].fault for i in run if 532 <= i < 982} == {"outer-race"}
    assert run[982].worst.state == "stopped"


@pytest.mark.long
def test_adi_machines_with_sound_bearings_name_no_part(recordings):
    for row in manifest(recordings / "adi"):
        if row["label"] not in BEARING_FAULTS:
            record = read(recordings / "adi" / row["path"])
            machine = machine_from(rpm=row["rpm"], bearing="6205")
            assert analyze(record, machine).fault is None, row["path"]


@pytest.mark.long
@pytest.mark.parametrize(("rig", "most"), [(diagnosis.cwru, 10), (diagnosis.adi, 13)])
def test_a_reference_catches_every_fault_that_one_recording_hides(recordings, rig, most):
    cases = list(rig(recordings))
    hidden = diagnosis.missed(cases)
    assert len(hidden) <= most
    for case in hidden:
        assert "cannot rule out" in " ".join(case.found.notes)
        assert diagnosis.with_reference(case, cases).findings, case.found.source
    for case in cases:
        if (case.label, case.found.severity) == ("healthy", "normal"):
            assert not diagnosis.with_reference(case, cases).findings


@pytest.mark.parametrize("number", [105, 106, 107])
@pytest.mark.parametrize("machine", [machine_from(), machine_from(rpm=1772, bearing="6306")])
def test_an_inner_race_that_fits_no_described_part_gets_no_all_clear(recordings, number, machine):
    row = read(recordings / "cwru" / f"{number}.mat", rate=12_000, channel="DE").samples[0]
    assert analyze(read(row, rate=12_000, unit="g"), machine).severity == "warning"


@pytest.mark.parametrize("seconds", [1, 3])
@pytest.mark.parametrize(("record", "rpm"), [(105, 1797), (106, 1772)])
def test_no_cut_of_an_inner_race_is_fine_or_an_outer_race_without_geometry(
    recordings, record, rpm, seconds
):
    samples = read(recordings / "cwru" / f"{record}.mat", rate=12_000, channel="DE").samples[0]
    for start in range(0, 7 * 12_000, 12_000):
        cut = read(samples[start:][: seconds * 12_000], rate=12_000, unit="g")
        found = analyze(cut, machine_from(rpm=rpm))
        assert found.severity != "normal"
        assert found.fault in (None, "bearing", "inner-race")
