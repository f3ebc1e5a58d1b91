"""The reports of `train` and `evaluate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from rotorwatch.diagnosis.frames import UNKNOWN
from rotorwatch.diagnosis.running import uses_spans
from rotorwatch.diagnosis.scores import Scores
from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.models import Model, load_model
from rotorwatch.recordings.reading import is_path
from rotorwatch.views.content import (
    Block,
    Column,
    Confusion,
    Download,
    Reading,
    Report,
    Section,
    Table,
    Verdict,
)
from rotorwatch.views.diagnoses import NO_HEALTHY_CLASS, short_names
from rotorwatch.views.feature_words import feature_words
from rotorwatch.views.formatting import counted, listed, model_facts, percent, short_name
from rotorwatch.views.page import write_page

if TYPE_CHECKING:
    from rotorwatch.diagnosis.training import Training

#: A model is called reliable from one miss in twenty, if no class misses more than one in five,
#: and unreliable when it misses one in five on average. These word the verdict and decide nothing.
RELIABLE, USABLE = 0.95, 0.8
#: With fewer frames, a class that is right only USABLE of the time makes no miss in 5% of trials.
LEAST_FRAMES = 14
_FEATURES_SHOWN = 12
_RECORDINGS_SHOWN = 20
_MORE_CONDITIONS = (
    "Train on all the speeds and loads that the model will meet, and give the speeds."
)


def write_training_report(path: StrPath, training: "Training", data: object = None) -> None:
    """Write the page for a classifier that was trained on `data`."""
    write_page(path, training_report(training, data))


def write_evaluation_report(
    path: StrPath, scores: Scores, model: Model | StrPath | None = None, data: object = None
) -> None:
    """Write the page for a classifier's scores on `data`."""
    write_page(path, evaluation_report(scores, model, data))


def training_report(training: "Training", data: object = None) -> Report:
    split = training.split
    cautions = []
    step = "Score it on another day's recordings with rotorwatch evaluate."
    if split.optimistic:
        cautions.append(
            "Some class has one recording only, which had to be cut in time to test on. "
            "That flatters the score: expect less on new recordings."
        )
        step = "Record every class at least twice, and train again for a score that holds."
    model, scores = training.model, training.scores
    if uses_spans(model) and any(scores.called_unknown[label] for label in model.healthy):
        cautions.append(
            "A healthy recording at the lowest or highest speed lies outside the taught speeds "
            "while it is held back, and so is often unknown. The finished model knows it."
        )
    basis = "Every frame was judged by a model that had not been trained on it."
    verdict = _verdict(training.scores, basis, step, proven=not split.optimistic)
    facts = {"Cross-validation": split.description[:1].upper() + split.description[1:]}
    page = ("Classifier training", training.model, training.scores, data)
    return _report(*page, verdict, cautions, facts)


def evaluation_report(
    scores: Scores, model: Model | StrPath | None = None, data: object = None
) -> Report:
    classifier = model or scores.model
    if classifier is None:
        raise InputError("these scores are of no model: give the one that was evaluated")
    cautions = ["The score holds only if these recordings were not used to train the model."]
    if strangers := [truth for truth in scores.truths if truth not in scores.classes]:
        cautions.append(f"The model has no class {listed(strangers)}: those frames count as wrong.")
    basis = "A trained model was run on labelled recordings, frame by frame."
    step = "Use it on machines, speeds and loads like these."
    if untested := [name for name in scores.classes if name not in scores.recall]:
        cautions.append(f"No frame was of {listed(untested)}, so the score says nothing of that.")
        step = f"Evaluate it on recordings of {listed(untested)} too."
    verdict = _verdict(scores, basis, step, proven=not untested)
    facts = {"Model": short_name(model)} if is_path(model) else {}
    page = ("Classifier evaluation", load_model(classifier), scores, data)
    return _report(*page, verdict, cautions, facts)


def _report(
    kind: str,
    model: Model,
    scores: Scores,
    data: object,
    verdict: Verdict,
    cautions: list[str],
    facts: dict[str, str],
) -> Report:
    if scores.sensor_faults:
        left_out = counted(scores.sensor_faults, "frame")
        cautions = [*cautions, f"Left out for having no usable signal: {left_out}."]
    if not scores.healthy:
        cautions = [*cautions, NO_HEALTHY_CLASS]
    counts = Download("Confusion matrix, in frames", *scores.table())
    source = short_name(data if is_path(data) else scores.source)
    return Report(
        kind=kind,
        subject=source or "Recordings in memory",
        simulated=scores.simulated,
        verdict=verdict,
        readings=_readings(scores),
        cautions=cautions,
        sections=[
            Section(
                "What was taken for what",
                "Each row holds the frames of one true class, by the label that they were given. "
                "Blue ones got their own, and red ones did not.",
                [_matrix(scores, counts), _class_table(scores)],
            ),
            Section(
                "Recordings that were misjudged",
                "Most of their frames got another label than their own, or some were called "
                "healthy although they are of a fault. Check their labels first.",
                _misjudged(scores),
            ),
            Section(
                "What the model goes by",
                "The measurements that weigh most when it tells the classes apart.",
                _features(model),
            ),
        ],
        facts={
            "Recordings": source,
            **facts,
            "Healthy": ", ".join(model.healthy),
            **model_facts(model),
        },
    )


def _readings(scores: Scores) -> list[Reading]:
    missed = scores.taken_for_healthy.values() if scores.healthy else ()
    worst = (
        [Reading("Faults called healthy", percent(max(missed)), "of the worst fault")]
        if missed
        else []
    )
    return [
        Reading("Labelled rightly", percent(scores.labelled_accuracy), "classes count alike"),
        *worst,
        Reading("Called unknown", percent(scores.unknown_share), "of all frames"),
        Reading("Balanced accuracy", percent(scores.balanced_accuracy), "by the closest class"),
        Reading("Frames", f"{scores.frames.sum():,}", f"in {_classes(len(scores.recall))}"),
    ]


def _classes(count: int) -> str:
    return counted(count, "class", "classes")


def _verdict(scores: Scores, basis: str, next_step: str, proven: bool) -> Verdict:
    score, right = scores.labelled_accuracy, scores.labelled_right
    headline = f"The model's label is right {percent(score)} of the time"
    reasons = [
        f"{basis} The score is the average over {_classes(len(right))}, and unknown counts as a "
        f"miss; chance would give {1 / len(scores.classes):.0%}."
    ]
    shortcomings = list(_shortcomings(scores))
    reasons += [reason for _, reason, _ in shortcomings]
    steps = list(dict.fromkeys(step for *_, step in shortcomings))
    if brief := next((brief for brief, *_ in shortcomings if brief), None):
        headline += f", and it {brief}"
    if scores.misjudged:
        names = listed(_misjudged_names(scores), 3)
        reasons.append(
            f"{len(scores.misjudged):,} of {len(scores.recordings):,} recordings "
            f"{'was' if len(scores.misjudged) == 1 else 'were'} misjudged: {names}."
        )
    if strangers := [truth for truth in right if truth not in scores.classes]:
        steps.append(f"Train on {listed(strangers)} too.")
    missed = max(scores.taken_for_healthy.values(), default=0)
    alarms = max(scores.false_alarms.values(), default=0)
    if scores.balanced_accuracy < USABLE or missed > 1 - RELIABLE or alarms > 1 - USABLE:
        steps.insert(0, "Do not rely on this model yet.")
        return Verdict("bad", "Not reliable", headline, reasons, steps)
    weak = score < RELIABLE or min(right.values()) < USABLE
    if weak or missed or alarms > 1 - RELIABLE or scores.misjudged:
        steps = steps or ["Check the misjudged recordings, and train on more like them."]
        steps.append("Until then, confirm what it says with rotorwatch analyze.")
        return Verdict("caution", "Use with care", headline, reasons, steps)
    gaps = list(_gaps_in_proof(scores))
    if gaps or not proven:
        reasons += [reason for reason, _ in gaps]
        steps = [next_step] * (not proven) + [step for _, step in gaps] + steps
        return Verdict("caution", "Not yet proven", headline, reasons, steps)
    return Verdict("good", "Reliable on this data", headline, reasons, [next_step, *steps])


def _gaps_in_proof(scores: Scores) -> Iterator[tuple[str, str]]:
    """What a good score leaves open, each with its cure."""
    if not scores.healthy:
        yield (
            "No class is marked as healthy, so faults that were taken for health are not counted.",
            "Train again, and name the healthy class with --healthy.",
        )
    if scores.trained_on:
        yield (
            f"The model was trained on {len(scores.trained_on):,} of these "
            f"{counted(len(scores.recordings), 'recording')}, which flatters the score.",
            "Evaluate it on new recordings only.",
        )
    if few := [
        truth for truth, frames in scores.distinct_frames.items() if 0 < frames < LEAST_FRAMES
    ]:
        yield (
            f"Too few frames of {listed(few)} were judged to rule out luck.",
            f"Record at least {LEAST_FRAMES} frames of every class, not counting overlaps.",
        )


def _shortcomings(scores: Scores) -> Iterator[tuple[str, str, str]]:
    """The gravest first: each as a clause for the headline if it belongs there, in full, and with
    its cure."""
    if missed := _above(scores.taken_for_healthy, 0):
        fault = next(iter(missed))
        yield (
            f"calls {percent(missed[fault])} of {fault} frames healthy",
            f"Frames of a fault were called healthy: {_shares(missed)}.",
            f"Check the labels of {listed(list(missed))}, and train on more such recordings.",
        )
    if alarms := _above(scores.false_alarms, 1 - RELIABLE):
        label = next(iter(alarms))
        yield (
            f"calls {percent(alarms[label])} of {label} frames faulty",
            f"Healthy frames got the name of a fault: {_shares(alarms)}.",
            _MORE_CONDITIONS,
        )
    if unknown := _above(scores.called_unknown, 1 - RELIABLE):
        label = next(iter(unknown))
        yield (
            f"calls {percent(unknown[label])} of {label} frames unknown"
            * (unknown[label] > 1 - USABLE),
            f"Frames unlike those that it learned from were called unknown: {_shares(unknown)}.",
            _MORE_CONDITIONS,
        )
    recall = {truth: share for truth, share in scores.recall.items() if truth in scores.classes}
    weakest = min(recall, key=recall.__getitem__, default="")
    if recall.get(weakest, 1) < RELIABLE:
        rival = scores.mistaken_for(weakest)[0][0]
        yield (
            "",
            f"The weakest class is {weakest}: it is the closest one for {percent(recall[weakest])} "
            f"of its frames, and most often {rival} is instead.",
            f"Check the labels of {weakest} and {rival}, and train on more of both.",
        )


def _above(shares: dict[str, float], least: float) -> dict[str, float]:
    """The largest first."""
    return {label: s for label, s in sorted(shares.items(), key=lambda x: -x[1]) if s > least}


def _shares(shares: dict[str, float]) -> str:
    return listed([f"{percent(share)} of {label}" for label, share in shares.items()])


def _matrix(scores: Scores, counts: Download) -> Confusion:
    if not scores.unknown.any():
        return Confusion(scores.truths, scores.classes, scores.labelled.tolist(), counts)
    given = np.column_stack([scores.labelled, scores.unknown]).tolist()
    return Confusion(scores.truths, (*scores.classes, UNKNOWN), given, counts)


def _class_table(scores: Scores) -> Table:
    columns = [
        *(Column("Class"), Column("Labelled rightly", "share")),
        *(Column("Called healthy", "percent"), Column("Called unknown", "percent")),
        *(
            Column("Closest class right", "percent"),
            Column("Else most often"),
            Column("Frames", ",d"),
        ),
    ]
    missed = scores.taken_for_healthy if scores.healthy else {}
    shares = (scores.labelled_right, missed, scores.called_unknown, scores.recall)
    rivals = {truth: next(iter(dict(scores.mistaken_for(truth))), None) for truth in scores.truths}
    rows: list[tuple[Any, ...]] = [
        (truth, *(each.get(truth) for each in shares), rivals[truth], frames)
        for truth, frames in zip(scores.truths, scores.frames.tolist(), strict=True)
        if frames
    ]
    return Table("Each class, weakest first", columns, sorted(rows, key=lambda row: row[1]))


def _misjudged_names(scores: Scores) -> list[str]:
    files = [recording.file for recording in scores.recordings]
    short = dict(zip(files, short_names(files), strict=True))
    return [short[recording.file] for recording in scores.misjudged]


def _misjudged(scores: Scores) -> list[Block]:
    columns = [
        *(Column("Recording"), Column("Its class"), Column("Mostly called")),
        *(Column("Labelled rightly", "percent"), Column("Called healthy", "percent")),
        Column("Frames", ",d"),
    ]
    names = _misjudged_names(scores)
    rows = [
        (
            name,
            r.label,
            r.called,
            r.labelled_right / r.frames,
            r.taken_for_healthy / r.frames or None,
            r.frames,
        )
        for name, r in zip(names, scores.misjudged, strict=True)
    ]
    shown = range(min(len(rows), _RECORDINGS_SHOWN))
    return [Table("Misjudged recordings, worst first", columns, rows, shown)] if rows else []


def _features(model: Model) -> list[Block]:
    words = feature_words(model)
    rows: list[tuple[object, ...]] = [
        (*words[name], share) for name, share in model.importance.items() if name in words
    ]
    columns = [Column("Measurement", "words"), Column("Channel"), Column("Weight", "share")]
    if len(model.signal.channel_names) == 1:
        columns, rows = columns[::2], [row[::2] for row in rows]
    shown = range(min(len(rows), _FEATURES_SHOWN))
    return [Table("Features that decided", columns, rows, shown)] if rows else []
