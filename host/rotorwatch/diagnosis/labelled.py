"""From labelled recordings to rows of features, one recording in memory at a time."""

import logging
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

import numpy as np

from rotorwatch.bindings.native import Floats
from rotorwatch.bindings.table import MAX_CLASSES, MAX_FRAME, MAX_LABEL_BYTES, MIN_FRAME
from rotorwatch.diagnosis.frames import SENSOR_FAULT, UNKNOWN, too_short
from rotorwatch.diagnosis.marks import Marks
from rotorwatch.diagnosis.recipe import Examples, Features, Integers
from rotorwatch.errors import InputError
from rotorwatch.features import frames_of
from rotorwatch.models.healthy import decided_by_name
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import train_bytes
from rotorwatch.progress import Progress
from rotorwatch.recordings import Example, Recording, SignalSpec, conform, map_ordered

log = logging.getLogger(__name__)

KEPT_BYTES = 256 << 20  # recordings up to this much are read once; the others twice
MOST_FRAMES = 500_000  # their features take 1 GB on four channels, and fitting a few times that
MOST_UPSAMPLING = 32  # takes a 1 kHz logger to the node's 26.7 kHz
MIN_CLASS_FRAMES = 4  # with fewer, a fold is left with no spread to learn
NODE_FULL_CHANNELS = 3  # a node's RAM holds the longest frame of this many
WANTED_CLASS_FRAMES = 2 * MIN_CLASS_FRAMES  # the default frame shortens until each has this many


@dataclass(frozen=True)
class Surveyed:
    """An example after a first reading."""

    example: Example
    header: Recording
    """The recording, or if it is not `whole` just its first samples."""
    whole: bool
    stretches_s: tuple[float, ...]
    marks: Marks


def class_names(examples: Sequence[Example]) -> tuple[str, ...]:
    labels = tuple(sorted({example.label for example in examples}))
    check_labels(labels)
    return labels


def check_labels(labels: Sequence[str]) -> None:
    if len(labels) > MAX_CLASSES:
        raise InputError(f"a model holds at most {MAX_CLASSES} classes, not {len(labels)}")
    if len(labels) < 2:
        raise InputError(
            f"training needs two or more classes, and every recording is {labels[0]!r}; "
            "for a machine with no labelled faults, use `health` or `node learn`"
        )
    for label in labels:
        if label.casefold() in (UNKNOWN, SENSOR_FAULT):
            raise InputError(f"{label!r} is one of a model's own answers: rename that class")
        if not label.isprintable() or not 0 < len(label.encode()) <= MAX_LABEL_BYTES:
            raise InputError(f"the label {label!r} must be 1 to {MAX_LABEL_BYTES} printable bytes")


def healthy_classes(labels: Sequence[str], named: Sequence[str]) -> tuple[bool, ...]:
    """For each class, whether it is no fault: one of those `named`, or by default called so."""
    for name in named:
        if name not in labels:
            raise InputError(f"--healthy {name!r} is not one of the classes: {', '.join(labels)}")
    if named:
        return tuple(label in named for label in labels)
    healthy = decided_by_name(labels, "--healthy LABEL")
    if not any(healthy):
        log.warning(
            "No class is named as healthy, so none is guarded against faults that were not "
            "taught. If one is, name it with --healthy LABEL."
        )
    return healthy


def survey(
    examples: Sequence[Example], executor: Executor | None, progress: Progress | None
) -> list[Surveyed]:
    surveyed, kept_bytes = [], 0
    recordings = map_ordered(methodcaller("read"), examples, executor, progress)
    for example, recording in zip(examples, recordings, strict=True):
        seconds = tuple(s.shape[1] / recording.require_rate() for s in recording.stretches())
        kept_bytes += recording.samples.nbytes
        whole = kept_bytes <= KEPT_BYTES
        header = recording if whole else _first_samples(recording)
        surveyed.append(Surveyed(example, header, whole, seconds, Marks.of(recording)))
    return surveyed


def longest_frame(surveyed: Sequence[Surveyed], signal: SignalSpec) -> int:
    """The longest power-of-two frame that fits a node, each recording, and each class often."""
    frame = MAX_FRAME if len(signal.channel_names) <= NODE_FULL_CHANNELS else MAX_FRAME // 2
    while frame > MIN_FRAME:
        counts: dict[str, list[int]] = {}
        for one in surveyed:
            held = sum(round(seconds * signal.rate_hz) // frame for seconds in one.stretches_s)
            counts.setdefault(one.example.label, []).append(held)
        if all(min(c) > 0 and sum(c) >= WANTED_CLASS_FRAMES for c in counts.values()):
            break
        frame //= 2
    return frame


@dataclass(frozen=True)
class Framing:
    """How recordings are turned into rows."""

    signal: SignalSpec
    machine: Machine
    frame: int
    hop: int
    features: Features


def labelled_frames(
    surveyed: Sequence[Surveyed],
    labels: Sequence[str],
    framing: Framing,
    executor: Executor | None,
    progress: Progress | None,
) -> tuple[Examples, Integers]:
    """The sound frames, and the recording that each came from."""
    _check_size(surveyed, framing)
    computed = list(map_ordered(partial(_rows, framing), surveyed, executor, progress))
    recordings = np.repeat(np.arange(len(surveyed)), [len(runs) for runs, *_ in computed])
    classes = np.array([labels.index(one.example.label) for one in surveyed])[recordings]
    names = [f"={s.example.group}" if s.example.group else str(s.example.path) for s in surveyed]
    groups = np.unique(names, return_inverse=True)[1][recordings]
    runs = np.concatenate([runs for runs, *_ in computed])
    runs = np.cumsum((np.diff(runs, prepend=-1) != 0) | (np.diff(recordings, prepend=-1) != 0))
    rows = np.concatenate([rows for _, rows, _ in computed])
    speeds = np.array([shaft_hz for *_, shaft_hz in computed])[recordings]

    sound = np.isfinite(rows).all(axis=1)
    for index, count in enumerate(np.bincount(recordings[~sound])):
        if count:
            path = surveyed[index].example.path
            log.warning("%s: left out %d frame(s) in which a channel is constant.", path, count)
    for label, count in zip(
        labels, np.bincount(classes[sound], minlength=len(labels)), strict=True
    ):
        if count < MIN_CLASS_FRAMES:
            raise InputError(
                f"the class {label!r} has {count} usable frame(s) of {framing.frame} samples, and "
                f"needs {MIN_CLASS_FRAMES}: record more of it, or use a shorter --frame"
            )
    return Examples(rows, classes, runs, groups, speeds).take(sound), recordings[sound]


def _check_size(surveyed: Sequence[Surveyed], framing: Framing) -> None:
    rate_hz = framing.signal.rate_hz
    slowest_hz = min(one.header.require_rate() for one in surveyed)
    if rate_hz > MOST_UPSAMPLING * slowest_hz:
        raise InputError(
            f"--resample may be at most {MOST_UPSAMPLING} times the recordings' {slowest_hz:g} Hz, "
            f"not {rate_hz:g}: record at a higher rate"
        )
    lengths = (round(seconds * rate_hz) for one in surveyed for seconds in one.stretches_s)
    frames = sum(len(range(framing.frame, length + 1, framing.hop)) for length in lengths)
    if frames > MOST_FRAMES:
        raise InputError(
            f"that makes {frames:,} frames, over the limit of {MOST_FRAMES:,}: "
            f"give a --hop longer than {framing.hop}, or fewer recordings"
        )


def _first_samples(recording: Recording) -> Recording:
    return replace(recording, samples=recording.samples[:, :MIN_FRAME].copy(), gaps=())


def _rows(framing: Framing, one: Surveyed) -> tuple[Integers, Floats, float]:
    """The stretch that each frame lies in, its row, and the recording's speed in Hz or 0."""
    recording = conform(one.header if one.whole else one.example.read(), framing.signal)
    stretches = [frames_of(s, framing.frame, framing.hop) for s in recording.stretches()]
    runs = np.repeat(np.arange(len(stretches)), [len(frames) for frames in stretches])
    if len(runs) == 0:
        raise too_short(one.example.path, framing.frame)
    machine = replace(framing.machine, rpm=one.example.rpm or framing.machine.rpm or recording.rpm)
    known = (framing.signal.rate_hz, machine.shaft_hz, machine.fields()["orders"])
    train = train_bytes(machine)
    rows = [
        framing.features.compute(frames, *known, train=train) for frames in stretches if len(frames)
    ]
    return runs, np.concatenate(rows), machine.shaft_hz
