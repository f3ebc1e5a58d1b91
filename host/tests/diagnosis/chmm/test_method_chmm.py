"""`--method chmm`, from recordings to the table that a node runs."""

import csv

import numpy as np
import pytest

from rotorwatch.bindings.pipeline import UNKNOWN, classify_features
from rotorwatch.bindings.table import Section, labels_section
from rotorwatch.diagnosis.chmm_recipe import PAPER, ROBUST, ChmmRecipe
from rotorwatch.diagnosis.recipe import Examples
from rotorwatch.errors import InputError
from rotorwatch.features import chmm_paper_features, frames_of, standard_features
from rotorwatch.models import build_model, load_model
from rotorwatch.physics import Machine
from rotorwatch.recordings import ReadOptions, common_spec, write_recording
from rotorwatch.simulation import BEARING_FAULTS, GEAR_FAULTS, Condition, SimulatedMachine
from tools.reproduce.paper_wkpca_chmm import RATE_HZ, four_states

FRAME = 1024
RUNNING = [Condition.HEALTHY, *BEARING_FAULTS, Condition.UNBALANCE, *GEAR_FAULTS]


def record(condition, frames, channels, seed=0):
    machine = SimulatedMachine(RATE_HZ, channels, condition=condition, severity=1.0, seed=seed)
    return machine.record(frames * FRAME / RATE_HZ)


def simulated(features, conditions, channels, seed=0, frames=30):
    signals = [
        record(c, frames, channels, seed + 100 * n).samples for n, c in enumerate(conditions)
    ]
    rows = [features.compute(frames_of(samples, FRAME, FRAME), RATE_HZ) for samples in signals]
    labels = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
    return Examples(np.concatenate(rows), labels, labels, labels)


def table_of(recipe, train, channels):
    """A function that gives the core's diagnoses, and the table's size."""
    fitted = recipe.fit(train)
    sections = {
        Section.FEATURES: recipe.features.take(fitted.columns).section(),
        Section.LABELS: labels_section([f"condition {n}" for n in np.unique(train.labels)]),
        **fitted.sections,
    }
    signal = common_spec([record("healthy", 1, channels)], ReadOptions())
    table = build_model(signal, Machine(), sections, frame_length=FRAME).table
    return lambda e: classify_features(table, e.features[:, fitted.columns], e.runs), len(
        table.data
    )


def test_the_papers_settings_get_all_four_cwru_states_right(recordings):
    recipe = ChmmRecipe(chmm_paper_features(2), PAPER)
    train, test = four_states(recordings).examples(recipe.features)
    assert (train.features.shape, test.features.shape) == ((160, 24), (40, 24))
    np.testing.assert_array_equal(table_of(recipe, train, 2)[0](test)["label"], test.labels)


def test_nine_classes_on_three_axes_fit_in_24_kb():
    recipe = ChmmRecipe(standard_features(3), ROBUST)
    assert table_of(recipe, simulated(recipe.features, RUNNING[:9], 3), 3)[1] < 24_000


def test_too_many_classes_for_a_table_are_refused_with_the_cure():
    recipe, labels = ChmmRecipe(standard_features(4), ROBUST), np.repeat(np.arange(32), 4)
    rows = np.random.default_rng(0).normal(size=(len(labels), 208)).astype(np.float32)
    with pytest.raises(InputError, match=r"32 classes on 4 channels.*use fewer"):
        recipe.fit(Examples(rows, labels, labels, labels))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("features", "settings"), [(standard_features, ROBUST), (chmm_paper_features, PAPER)]
)
def test_the_table_judges_as_the_estimators_do(features, settings, channels):
    recipe, conditions = ChmmRecipe(features(channels), settings), RUNNING[:3]
    train, test = (simulated(recipe.features, conditions, channels, seed, 16) for seed in (0, 1))
    stages = recipe.fit_stages(train)
    fits = stages.classifier.log_likelihood(stages.project(test.features), test.runs)
    diagnoses = table_of(recipe, train, channels)[0](test)
    np.testing.assert_array_equal(diagnoses["closest"], fits.argmax(axis=1))
    ranked = np.sort(fits, axis=1)
    np.testing.assert_allclose(diagnoses["margin"], ranked[:, -1] - ranked[:, -2], 1e-3, 1e-3)


@pytest.mark.parametrize(
    ("features", "settings"), [(standard_features, ROBUST), (chmm_paper_features, PAPER)]
)
def test_what_is_unlike_every_class_is_unknown(features, settings):
    recipe, known = ChmmRecipe(features(2), settings), ["healthy", "outer-race", "inner-race"]
    diagnose = table_of(recipe, simulated(recipe.features, known, 2, frames=60), 2)[0]
    fresh = simulated(recipe.features, known, 2, seed=1)
    assert (diagnose(fresh)["label"] == fresh.labels).mean() > 0.9

    tone = np.sin(0.9 * np.arange(8 * FRAME)) * [[40], [40]]
    hiss = 1e-4 * np.random.default_rng(0).normal(size=tone.shape)
    for samples in (tone + hiss, hiss):
        rows = recipe.features.compute(frames_of(samples, FRAME, FRAME), RATE_HZ)
        assert (diagnose(Examples(rows, *np.zeros((3, 8), int)))["label"] == UNKNOWN).all()


@pytest.mark.parametrize("paper", [[], ["--paper"]], ids=["default", "paper"])
def test_a_node_gives_the_same_lines_as_diagnose(cli, tmp_path, paper):
    for seed, condition in enumerate(["healthy", "outer-race"]):
        (tmp_path / "data" / condition).mkdir(parents=True)
        write_recording(tmp_path / "data" / condition / "a.csv", record(condition, 48, 2, seed))
    fresh, model, port = tmp_path / "fresh.csv", tmp_path / "m.rwm", f"sim://{tmp_path}/flash"
    write_recording(fresh, record("outer-race", 24, 2, seed=7))
    trained = cli("train", tmp_path / "data", "-o", model, "--method", "chmm", *paper, "--json")
    assert trained.json()["frame_length"] == (1024 if paper else 4096)
    assert load_model(model).table.c.classifier.inputs == (24 if paper else 104) + 2 * 99
    assert cli("node", "push", port, model).status == 0

    host = cli("diagnose", model, fresh, "--json").json_lines()
    node = cli("node", "replay", port, fresh, "--json").json_lines()
    assert {line["closest"] for line in host} == {"outer-race"}
    assert [(n["label"], n["closest"]) for n in node] == [(h["label"], h["closest"]) for h in host]


@pytest.mark.long
def test_the_defaults_hold_across_cwru_loads(cli, recordings, tmp_path):
    with (recordings / "cwru" / "recordings.csv").open() as listing:
        faults = [row for row in csv.DictReader(listing) if row["size_in"] not in ("", "0.028")]
    for name, loads in (("train", "013"), ("test", "2")):
        lines = [
            f"{recordings / 'cwru' / row['path']},{row['label']} {row['size_in']},12000,DE"
            for row in faults
            if row["load_hp"] in loads
        ]
        (tmp_path / f"{name}.csv").write_text("\n".join(["path,label,rate,channel", *lines]))
    model = tmp_path / "m.rwm"
    assert cli("train", tmp_path / "train.csv", "-o", model, "--method", "chmm").status == 0
    scores = cli("evaluate", model, tmp_path / "test.csv", "--json").json()
    assert scores["balanced_accuracy"] >= 0.99
    assert scores["unknown_share"] <= 0.05
