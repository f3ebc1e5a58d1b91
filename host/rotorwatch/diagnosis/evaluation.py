"""Scoring a classifier on labelled recordings."""

import logging
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from rotorwatch.bindings.pipeline import DIAGNOSIS, Diagnoses
from rotorwatch.diagnosis.frames import too_short
from rotorwatch.diagnosis.marks import Lookout
from rotorwatch.diagnosis.running import blocks_for, diagnose_blocks
from rotorwatch.diagnosis.scores import Scores
from rotorwatch.diagnosis.sources import Labelled, examples_of, source_of
from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.models import Model, load_model
from rotorwatch.models.healthy import healthy_by_name
from rotorwatch.physics import Machine
from rotorwatch.progress import Progress
from rotorwatch.recordings import Example, ReadOptions, map_ordered
from rotorwatch.recordings.options import as_options

log = logging.getLogger(__name__)


def evaluate(
    model: Model | StrPath,
    data: Labelled,
    reading: ReadOptions | None = None,
    machine: Machine | None = None,
    hop: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score a classifier on labelled recordings, in any form that `train` takes."""
    classifier = load_model(model).require("classifier")
    examples = examples_of(data, as_options(reading))
    spelling = {label.casefold(): label for label in classifier.labels}
    labels = [spelling.get(example.label.casefold(), example.label) for example in examples]
    strangers = sorted(set(labels) - set(classifier.labels))
    if strangers:
        lacked = ", ".join(map(repr, strangers))
        log.warning("The model has no class %s, so those frames count as wrong.", lacked)
    truths = [label for label in classifier.labels if label in labels] + strangers

    judge = partial(_diagnose_example, classifier, machine or Machine(), hop)
    taught, batches = zip(*map_ordered(judge, examples, executor, progress), strict=True)
    judged = list(zip((str(example.path) for example in examples), labels, batches, strict=True))
    names = [*classifier.labels, *strangers]
    by_name = compress(strangers, healthy_by_name(names)[0][len(classifier.labels) :])
    scores = Scores.of(truths, classifier.labels, (*classifier.healthy, *by_name), judged)
    seen = tuple(str(one.path) for one in compress(examples, taught))
    if seen:
        log.warning(
            "The model was trained on %d of these %d recordings, first %s: the score flatters.",
            *(len(seen), len(examples), seen[0]),
        )
    scores = replace(scores.about(classifier, data, examples, hop), trained_on=seen)
    if not scores.frames.any():
        where = scores.source or "the recordings"
        raise InputError(f"every frame in {where} is constant: check the sensor and --channel")
    return scores


def _diagnose_example(
    model: Model, machine: Machine, hop: int | None, example: Example
) -> tuple[bool, Diagnoses]:
    """Whether the model was trained on any of it, and the diagnoses of its frames."""
    running = replace(machine, rpm=example.rpm or machine.rpm)
    blocks = blocks_for(model, source_of(example), example.options, str(example.path))
    lookout = Lookout(model)
    batches = diagnose_blocks(model, lookout.watch(blocks), running, hop)
    diagnoses = np.concatenate([np.empty(0, DIAGNOSIS), *(b for b in batches if b is not None)])
    if len(diagnoses) == 0:
        raise too_short(example.path, model.frame_length)
    return lookout.found, diagnoses
