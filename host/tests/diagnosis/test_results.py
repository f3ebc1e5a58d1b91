"""Recordings from memory, and what the results of train, evaluate and diagnose own up to."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rotorwatch import (
    InputError,
    Model,
    ReadOptions,
    SimulatedMachine,
    TrainOptions,
    diagnose,
    evaluate,
    read,
    train,
)
from rotorwatch.diagnosis.discriminant.recipe import DiscriminantRecipe
from rotorwatch.models.healthy import healthy_by_name


@pytest.fixture(scope="module")
def held(simulated_data):
    return {
        f.name: [read(p) for p in sorted(f.iterdir())] for f in sorted(simulated_data.iterdir())
    }


@pytest.fixture(scope="module")
def training(simulated_data):
    return train(simulated_data)


def pairs(held):
    return [(recording, label) for label, own in held.items() for recording in own]


@pytest.mark.parametrize(
    "form",
    [
        lambda held: held,
        lambda held: iter(pairs(held)),
        lambda held: [
            {"recording": r.to_frame(), "label": label, "unit": "g", "rpm": r.rpm}
            for r, label in pairs(held)
        ],
        lambda held: [(r.source, label) for r, label in pairs(held)],
        lambda held: pd.DataFrame(pairs(held), columns=["recording", "label"]),
    ],
)
def test_memory_trains_and_scores_as_the_files_do(held, training, form):
    assert train(form(held)).model.table.data == training.model.table.data
    assert evaluate(training.model, form(held)).labelled_accuracy == 1


def test_bare_arrays_take_the_reading_and_the_models_channel(held):
    arrays = {n: np.stack([r.samples for r in own]) for n, own in enumerate(held.values())}
    model = train(arrays, ReadOptions(rate=12_000, channel=2)).model
    assert model.labels == tuple(map(str, arrays))
    for data in (arrays, {label: own[0, 1] for label, own in arrays.items()}):
        assert evaluate(model, data, ReadOptions(rate=12_000)).accuracy == 1


def test_rows_give_groups(held):
    rows = [
        {"recording": recording, "label": label, "group": number % 2}
        for label, own in held.items()
        for number, recording in enumerate(own)
    ]
    assert train(rows).split.description == "2 folds, split by group"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({}, "no recordings"),
        ({"a": [], "b": []}, "'a' has no recordings"),
        (np.ones((4, 9999)), "have no labels"),
        ([np.ones(9999)], "no labelled recording"),
        ([{"recording": np.ones(9999)}], "lacks its recording or its label"),
        ([{"recording": np.ones(9999), "label": "a", "rpm": "fast"}], "not a positive number"),
        (dict.fromkeys("ab", np.sin(np.arange(9999))), r"a\[0\] does not give its"),
    ],
)
def test_a_mistake_in_memory_is_named(data, cause):
    with pytest.raises(InputError, match=cause):
        train(data)


def test_train_checks_its_table(held, monkeypatch):
    fit = DiscriminantRecipe.fit

    def with_another_float_model(recipe, examples):
        fitted = fit(recipe, examples)
        return replace(fitted, costs=lambda rows: -fitted.costs(rows))

    monkeypatch.setattr(DiscriminantRecipe, "fit", with_another_float_model)
    with pytest.raises(InputError, match="decides otherwise on 100%"):
        train(held)


def test_a_fault_taken_for_healthy_is_named(cli, training, simulated_data, tmp_path):
    data = shutil.copytree(simulated_data, tmp_path / "data")
    slip = (data / "healthy" / "0.csv").rename(data / "outer-race" / "slip.csv")
    training.model.save(tmp_path / "m.rwm")
    outcome = cli("evaluate", tmp_path / "m.rwm", data, "--report", tmp_path / "r.html")
    assert "Faults called healthy: 25.0% of outer-race." in outcome.out
    assert f"{slip} (outer-race)" in outcome.out
    page = (tmp_path / "r.html").read_text()
    assert "calls 25.0% of outer-race frames healthy" in page
    assert "outer-race/slip.csv" in page
    told = cli("evaluate", tmp_path / "m.rwm", data, "--json").json()
    assert told["taken_for_healthy"]["outer-race"] == 0.25
    assert [(r["file"], r["called"]) for r in told["misjudged"]] == [(str(slip), "healthy")]


def test_cross_validation_names_a_recording_with_the_wrong_label(held):
    odd = SimulatedMachine(12_000, 2, condition="outer-race", seed=77).record(1)
    scores = train(held | {"healthy": [*held["healthy"], odd]}).scores
    assert "healthy[3]" in [recording.file for recording in scores.misjudged]


def test_health_under_another_name_is_no_missed_fault(held, training):
    scores = evaluate(training.model, {"normal": held["healthy"]})
    assert (scores.taken_for_healthy, scores.labelled_accuracy) == ({}, 0)


def test_results_are_short_and_give_tables_and_reports(held, training):
    found = diagnose(training.model, held["outer-race"][0])
    assert next(found).frame == 0
    assert found.to_frame()["frame"].tolist() == [0, *(frame.frame for frame in found)]
    scores = evaluate(training.model, held)
    assert scores.to_frame()["label"].tolist() == list(held)
    assert len(scores.to_frame("recordings")) == len(pairs(held))
    assert training.to_frame("importance")["share"].sum() == pytest.approx(1, abs=0.01)
    for result, words in (
        (training, "Classifier training"),
        (scores, "Simulated"),
        (found, "The model finds a fault: outer-race"),
        (training.model, "outer-race"),
    ):
        assert len(repr(result)) < 200
        assert words in result._repr_html_()


@pytest.mark.parametrize("method", ["auto", "chmm"])
def test_a_bare_table_knows_its_healthy_class(held, method):
    data = {"GoB": held["healthy"], "normal": held["outer-race"]}
    model = train(data, options=TrainOptions(method, healthy=("GoB",))).model
    assert Model.from_table(model.table.data).healthy == ("GoB",)


@pytest.mark.parametrize(
    "label",
    [
        *("healthy", "Normal", "0_normal", "OK", "good-2hp", "baseline", "no fault", "health"),
        *("pump_healthy", "PumpHealthy", "Healthy 30Hz", "fault-free"),
        *("normal_no_load", "NoFault", "bearing ok", "undamaged"),
    ],
)
def test_a_healthy_name(label):
    assert healthy_by_name([label, "worn"]) == ((True, False), ())


@pytest.mark.parametrize(
    "label",
    [
        *("unhealthy", "abnormal", "not ok", "okuma-wear", "ball", "not-healthy", "no good", "NOK"),
        *(
            "normal_load_outer",
            "good_gear_broken_shaft",
            "healthy bearing, unbalanced",
            "normal_IR7",
            "!healthy",
        ),
    ],
)
def test_a_name_that_is_not_healthy(label):
    assert healthy_by_name([label, "worn"]) == ((False, False), ())


@pytest.mark.parametrize("fault", ["B007", "B", "gear", "3", "wobble"])
def test_words_that_every_label_has_say_nothing(fault):
    labels = [f"normal_load_{name}" for name in ("healthy", fault, "IR007")]
    assert healthy_by_name(labels) == ((True, False, False), ())


def test_several_healthy_classes_may_differ_in_load_and_speed():
    labels = ["healthy 0hp", "normal_1800rpm", "OK no load", "worn"]
    assert healthy_by_name(labels) == ((True, True, True, False), ())


@pytest.mark.parametrize("other", ["healthy", "H"])
@pytest.mark.parametrize(
    "label",
    [
        *("normal_load_B007", "normal_load_B", "normal_load_gear", "normal_load_3", "good_monday"),
        *("healthy motor, dry bearing", "healthy_B007", "normal speed"),
    ],
)
def test_a_doubtful_name_stops_training(held, label, other):
    assert healthy_by_name([label, other, "dry_worn"]) == (
        (False, other == "healthy", False),
        (label,),
    )
    with pytest.raises(InputError, match="--healthy"):
        train({label: held["outer-race"], other: held["healthy"]})


@pytest.mark.parametrize(("label", "named"), [(0, (0,)), (0, 0), ("fine", "fine")])
def test_healthy_takes_labels_as_they_were_given(held, label, named):
    data = {label: held["healthy"], 1: held["outer-race"]}
    assert train(data, options=TrainOptions(healthy=named)).model.healthy == (str(label),)


def test_training_without_a_healthy_class_warns(held, caplog):
    train({"H": held["healthy"], "OF": held["outer-race"]})
    assert [r.levelname for r in caplog.records if "--healthy" in r.message] == ["WARNING"]
