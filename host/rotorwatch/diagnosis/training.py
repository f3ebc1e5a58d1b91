"""Fitting a classifier on labelled recordings, with an honest estimate of how well it does."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from rotorwatch.bindings.features import require_rate
from rotorwatch.bindings.pipeline import DIAGNOSIS, Diagnoses
from rotorwatch.bindings.table import MAX_FRAME, MIN_FRAME, Section, labels_section
from rotorwatch.diagnosis import methods
from rotorwatch.diagnosis.klid.exact import classify_rows
from rotorwatch.diagnosis.labelled import (
    Framing,
    Surveyed,
    class_names,
    healthy_classes,
    labelled_frames,
    longest_frame,
    survey,
)
from rotorwatch.diagnosis.marks import about_marks
from rotorwatch.diagnosis.node_fit import node_obstacles
from rotorwatch.diagnosis.overlaps import find_origins
from rotorwatch.diagnosis.recipe import Examples, Fitted, Integers, Recipe, Setting, TrainOptions
from rotorwatch.diagnosis.running import uses_lines
from rotorwatch.diagnosis.scores import Scores
from rotorwatch.diagnosis.sources import Labelled, examples_of
from rotorwatch.diagnosis.splits import Split, honest_split, split_of_pieces
from rotorwatch.diagnosis.table_check import check_table, checked_rows
from rotorwatch.errors import InputError
from rotorwatch.features import FeatureSet
from rotorwatch.features.packets import DEFAULT_WAVELET
from rotorwatch.models import Model, build_model
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import knows_a_bearing
from rotorwatch.progress import Progress
from rotorwatch.recordings import ReadOptions, common_spec
from rotorwatch.recordings.options import as_options
from rotorwatch.results import Result, Rows, brief

log = logging.getLogger(__name__)

CHMM_PAPER_FRAME = 1024

Assemble = Callable[[Fitted], Model]


@dataclass(frozen=True)
class Training(Result):
    """A fitted model, and what cross-validation says of it."""

    model: Model
    recipe: str
    scores: Scores
    split: Split
    importance: dict[str, float]
    """The share of each feature in the decisions, largest first."""

    def json(self) -> dict[str, object]:
        return {
            "method": self.recipe,
            "labels": self.model.labels,
            "frame_length": self.model.frame_length,
            "table_bytes": len(self.model.table.data),
            "split": self.split.description,
            "optimistic": self.split.optimistic,
            **self.scores.json(),
        }

    def tables(self) -> dict[str, Rows]:
        """Those of its scores, and the "importance" of each feature."""
        return self.scores.tables() | {"importance": self.model.tables()["importance"]}

    def __repr__(self) -> str:
        split = {"optimistic": self.split.optimistic or None}
        classes = len(self.model.labels)
        return brief(self, method=self.recipe, classes=classes, **self.scores.summary(), **split)


def train(
    data: Labelled,
    reading: ReadOptions | None = None,
    machine: Machine | None = None,
    options: TrainOptions | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Training:
    """Fit a classifier on labelled recordings.

    `data` is a manifest, a folder with a subfolder for each class, a dict of each label's
    recordings, (recording, label) pairs, or rows like a manifest's with a `recording` for a `path`.
    """
    reading, machine = as_options(reading), machine or Machine()
    options = options or TrainOptions()
    _check(options)
    examples = examples_of(data, reading)
    labels = class_names(examples)
    healthy = healthy_classes(labels, options.healthy)
    surveyed = survey(examples, executor, progress)
    # The model remembers a manifest's choice of channels only if every row makes the same one.
    alike = len({example.options.channels for example in examples}) == 1
    remembered = examples[0].options if alike else reading
    signal = common_spec([one.header for one in surveyed], remembered, options.rate_hz)
    paper_frame = CHMM_PAPER_FRAME if options.paper and options.method == "chmm" else None
    frame = options.frame or paper_frame or longest_frame(surveyed, signal)
    recipe = methods.recipe(Setting(options, signal, machine, frame, healthy))
    framing = Framing(signal, machine, frame, options.hop or frame, recipe.features)
    frames, recordings = labelled_frames(surveyed, labels, framing, executor, progress)
    split = _split(surveyed, framing, frames, recordings, labels)
    assemble = partial(_assemble, recipe, labels, healthy, framing)
    diagnoses = _cross_validate(recipe, frames, split, assemble, (frame - 1) // framing.hop)
    numbers, starts = np.unique(recordings, return_index=True)
    judged = [
        (str(examples[number].path), examples[number].label, own)
        for number, own in zip(numbers, np.split(diagnoses, starts[1:]), strict=True)
    ]
    scores = Scores.of(labels, labels, tuple(compress(labels, healthy)), judged)
    about = {"split": split.description, "balanced_accuracy": scores.balanced_accuracy}
    model = _fit(recipe, frames, assemble, about | about_marks([one.marks for one in surveyed]))
    if options.method == "auto" and knows_a_bearing(machine) and not uses_lines(model):
        log.warning("The bearing's lines are left out: give --rpm, or an rpm column in a manifest.")
    for obstacle in node_obstacles(model):
        log.warning("%s", obstacle)
    scores = scores.about(model, data, examples, options.hop)
    return Training(model, recipe.name, scores, split, model.about["importance"])


def _split(
    surveyed: Sequence[Surveyed],
    framing: Framing,
    frames: Examples,
    recordings: Integers,
    labels: Sequence[str],
) -> Split:
    """Pieces of one recording count as that one."""
    origins, lags_s = find_origins(surveyed)
    if len(np.unique(origins)) == len(origins):
        return honest_split(frames, recordings, labels)
    within = np.arange(len(frames)) - np.searchsorted(recordings, recordings)
    starts = (lags_s[recordings] * framing.signal.rate_hz + within * framing.hop) / framing.frame
    _, first, origin_of = np.unique(origins[recordings], return_index=True, return_inverse=True)
    named = np.array([bool(one.example.group) for one in surveyed])[recordings]
    groups = np.where(named, frames.groups, frames.groups[first][origin_of])
    return split_of_pieces(replace(frames, groups=groups), origin_of, starts, labels)


def _fit(recipe: Recipe, examples: Examples, assemble: Assemble, about: dict[str, object]) -> Model:
    fitted = recipe.fit(examples)
    table = assemble(fitted).table
    if fitted.costs:
        rows = examples.features[checked_rows(len(examples))][:, fitted.columns]
        check_table(classify_rows(table, rows, np.arange(len(rows)))["closest"], fitted.costs(rows))
    names = recipe.features.take(fitted.columns).names
    ranked = sorted(zip(fitted.importance, names, strict=False), reverse=True)
    importance = {name: round(share, 5) for share, name in ranked}
    return Model(
        table, {"method": recipe.name, **about, "features": names, "importance": importance}
    )


def _check(options: TrainOptions) -> None:
    if options.method not in methods.METHODS:
        raise InputError(f"there is no method {options.method!r}: use {', '.join(methods.METHODS)}")
    if options.frame is not None and not MIN_FRAME <= options.frame <= MAX_FRAME:
        raise InputError(f"--frame must be {MIN_FRAME} to {MAX_FRAME}, not {options.frame}")
    if options.hop is not None and options.hop < 1:
        raise InputError(f"--hop must be at least 1, not {options.hop}")
    packets = options.wavelet != DEFAULT_WAVELET or options.level is not None
    if packets and options.method not in ("klid", "chmm"):
        raise InputError("--wavelet and --level go with --method klid or --method chmm")
    if options.rate_hz is not None:
        require_rate(options.rate_hz)
    if options.paper and options.method not in ("chmm", "eemd-klid"):
        raise InputError("--paper goes with --method chmm or --method eemd-klid")


def _assemble(
    recipe: Recipe, labels: Sequence[str], healthy: Sequence[bool], framing: Framing, fitted: Fitted
) -> Model:
    features = recipe.features.take(fitted.columns)
    kind = Section.FEATURES if isinstance(features, FeatureSet) else Section.HOST_FEATURES
    sections = {kind: features.section(), Section.LABELS: labels_section(labels), **fitted.sections}
    return build_model(framing.signal, framing.machine, sections, None, framing.frame, healthy)


def _cross_validate(
    recipe: Recipe, examples: Examples, split: Split, assemble: Assemble, overlap: int
) -> Diagnoses:
    """Each fold fits a whole table, selection included, and the core runs it on the rest."""
    diagnoses = np.empty(len(examples), DIAGNOSIS)
    for kept, held_out in split.sides(examples, overlap):
        known, tested = examples.take(kept), examples.take(held_out)
        if len(np.unique(known.labels)) <= examples.labels.max():
            raise InputError(
                "some class is too short to hold frames back for testing: "
                "record more of it, or use a shorter --frame"
            )
        fitted = recipe.fit(known)
        table, rows = assemble(fitted).table, tested.features[:, fitted.columns]
        diagnoses[held_out] = classify_rows(table, rows, tested.runs, tested.shaft_hz)
    return diagnoses
