"""A model of mixed rates gives in someone else's firmware what it gives on the host."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from rotorwatch import ReadOptions, SimulatedMachine, read, train, write_recording
from rotorwatch.bindings.native import lib
from rotorwatch.bindings.pipeline import diagnose_frames
from rotorwatch.bindings.table import Table
from rotorwatch.errors import InputError
from rotorwatch.models import load_model
from rotorwatch.models.export import export
from rotorwatch.models.export.edits import model_in
from rotorwatch.models.model import build_model
from rotorwatch.recordings.resampling import Resampler

RATE_HZ = 12_000


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    for label, rate_hz in (("healthy", 2 * RATE_HZ), ("outer-race", RATE_HZ)):
        (folder / label).mkdir()
        for seed in range(3):
            recording = SimulatedMachine(rate_hz, condition=label, seed=seed).record(2.0)
            write_recording(folder / label / f"{seed}.csv", recording)
    return train(folder).model


def exported(model, folder):
    export(model, folder / "model.bin")
    return Table((folder / "model.bin").read_bytes())


def labels(table, samples):
    return diagnose_frames(table, samples)[0]["label"]


def as_the_host_reads(recording):
    resampler = Resampler(RATE_HZ, RATE_HZ, 0.4)
    return np.hstack([each.samples for each in (*resampler.push(recording), *resampler.flush())])


def test_what_lies_over_the_band_limit_changes_no_label(model, tmp_path):
    samples = SimulatedMachine(RATE_HZ, condition="outer-race", seed=9).generate(5 * 4096)
    whine = np.sin(2 * np.pi * 5700 / RATE_HZ * np.arange(samples.size), dtype=np.float32) / 2
    fault = model.labels.index("outer-race")
    assert set(labels(exported(model, tmp_path), samples + whine)) == {fault}
    assert fault not in labels(model.table, samples + whine)


def test_a_dead_sensor_is_still_a_sensor_fault(model, tmp_path):
    stuck = np.full((1, 4096), 0.987, np.float32)
    assert labels(exported(model, tmp_path), stuck).tolist() == [lib.RW_LABEL_SENSOR_FAULT]


def test_every_form_holds_the_filter_once_and_the_host_reads_the_model_back(model, tmp_path):
    table = exported(model, tmp_path)
    assert load_model(tmp_path / "model.bin").table.data == model.table.data != table.data
    export(tmp_path / "model.bin", tmp_path / "model.h")
    export(model, tmp_path / "folder")
    export(model, tmp_path / "folder", name="second")
    for header in (tmp_path / "model.h", *tmp_path.glob("folder/rotorwatch_model*.h")):
        assert model_in(header.read_bytes()).table.data == table.data


@pytest.mark.long
def test_its_folder_builds_and_passes_its_self_test(model, tool, tmp_path):
    export(model, tmp_path)
    sources = [tmp_path / "main.c", *tmp_path.glob("edge_c/src/*.c")]
    options = ["-Iedge_c/include", "-fno-math-errno", "-fsanitize=address"]
    subprocess.run([tool("cc"), *options, *sources, "-lm"], cwd=tmp_path, check=True)
    assert subprocess.getoutput(str(tmp_path / "a.out")).endswith("self-test passed")


@pytest.mark.long
def test_raw_cwru_frames_get_the_labels_that_the_host_gives(recordings, tmp_path):
    model = train(recordings / "cwru/recordings.csv", ReadOptions(channel="DE")).model
    table, same = exported(model, tmp_path), []
    for name in ("105", "118", "130", "171", "188", "199", "212", "225", "237"):
        recording = read(recordings / f"cwru/{name}.mat", rate=RATE_HZ, unit="g", channel="DE")
        on_host = labels(model.table, as_the_host_reads(recording))
        same += list(labels(table, recording.samples) == on_host)
    assert np.mean(same) >= 0.99


def test_a_filter_longer_than_its_frames_is_refused(model, tmp_path):
    signal = replace(model.signal, band_limit_hz=30)
    narrow = build_model(signal, None, model.table.sections(), frame_length=model.frame_length)
    with pytest.raises(InputError, match="too short for its low-pass filter at 30 Hz"):
        export(narrow, tmp_path / "folder")
    assert not list(tmp_path.iterdir())
