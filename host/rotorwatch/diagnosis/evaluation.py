"""Scoring a classifier on labelled recordings."""

import logging
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from rotorwatch.bindings.pipeline import DIAGNOSIS, Diagnoses
from rotorwatch.diagnosis.frames import too_short
from rotorwatch.diagnosis.running import diagnose_blocks
from rotorwatch.diagnosis.scores import Scores
from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.models import Model, load_model
from rotorwatch.physics import Machine
from rotorwatch.progress import Progress
from rotorwatch.recordings import Example, ReadOptions, list_examples, map_ordered, read_blocks

log = logging.getLogger(__name__)


def evaluate(
    model: Model | StrPath,
    data: StrPath,
    reading: ReadOptions | None = None,
    machine: Machine | None = None,
    hop: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score a classifier on a manifest, or on a folder with a subfolder for each class."""
    classifier = load_model(model).require("classifier")
    examples = list_examples(data, classifier.signal.reading(reading or ReadOptions()))
    spelling = {label.casefold(): label for label in classifier.labels}
    labels = [spelling.get(example.label.casefold(), example.label) for example in examples]
    strangers = sorted(set(labels) - set(classifier.labels))
    if strangers:
        log.warning("The model has no class %s, so those frames count as wrong.", strangers)
    truths = [label for label in classifier.labels if label in labels] + strangers

    judge = partial(_diagnose_example, classifier, machine or Machine(), hop)
    batches = list(map_ordered(judge, examples, executor, progress))
    truth = np.repeat([truths.index(label) for label in labels], [len(b) for b in batches])
    scores = Scores.of(truths, classifier.labels, truth, np.concatenate(batches))
    if not scores.frames.any():
        raise InputError(f"every frame in {data} is constant: check the sensor and --channel")
    return scores


def _diagnose_example(
    model: Model, machine: Machine, hop: int | None, example: Example
) -> Diagnoses:
    running = replace(machine, rpm=example.rpm or machine.rpm)
    batches = diagnose_blocks(model, read_blocks(example.path, example.options), running, hop)
    diagnoses = np.concatenate([np.empty(0, DIAGNOSIS), *(b for b in batches if b is not None)])
    if len(diagnoses) == 0:
        raise too_short(example.path, model.frame_length)
    return diagnoses
