"""How well diagnoses match the truth."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings import pipeline as core
from rotorwatch.diagnosis.frames import SENSOR_FAULT, UNKNOWN, label_text
from rotorwatch.diagnosis.sources import Labelled, holds_simulated
from rotorwatch.models import Model
from rotorwatch.recordings import Example
from rotorwatch.recordings.reading import is_path
from rotorwatch.results import Result, Rows, brief, rows_of

Counts = NDArray[np.intp]
Judged = tuple[str, str, core.Diagnoses]
"""A recording's name, its true label, and the diagnoses of its frames."""


@dataclass(frozen=True)
class RecordingScore:
    """What the frames of one recording were called."""

    file: str
    label: str
    called: str
    """The commonest label. In a tie, a wrong one."""
    frames: int
    labelled_right: int
    unknown: int
    sensor_faults: int
    taken_for_healthy: int
    """Frames of a fault that got a healthy label."""

    @classmethod
    def of(
        cls, judged: Judged, classes: Sequence[str], healthy: Collection[str]
    ) -> "RecordingScore":
        file, truth, diagnoses = judged
        given = Counter(label_text(label, classes) for label in diagnoses["label"].tolist())
        called = max(given, key=lambda label: (given[label], label != truth))
        missed = 0 if truth in healthy else sum(given[label] for label in healthy)
        right = given[truth] if truth in classes else 0
        counts = (right, given[UNKNOWN], given[SENSOR_FAULT], missed)
        return cls(file, truth, called, len(diagnoses), *counts)

    @property
    def misjudged(self) -> bool:
        return self.called != self.label or not self.labelled_right or self.taken_for_healthy > 0


@dataclass(frozen=True, eq=False)
class Scores(Result):
    """Frames counted by their true label (rows) and by the model's classes (columns)."""

    truths: tuple[str, ...]
    classes: tuple[str, ...]
    confusion: Counts
    """By the closest class, even of a frame that is labelled unknown."""
    labelled: Counts
    """By the label that was given, so without the unknown frames."""
    healthy: tuple[str, ...] = ()
    """The truths and classes that are no fault."""
    recordings: tuple[RecordingScore, ...] = ()
    model: Model | None = None
    source: str = ""
    """The folder or manifest, if there was one."""
    simulated: bool = False
    trained_on: tuple[str, ...] = ()
    """The recordings that the model which judged them was trained on."""
    fresh_share: float = 1.0
    """The share of a frame that it does not have in common with the one before."""

    @classmethod
    def of(
        cls,
        truths: Sequence[str],
        classes: Sequence[str],
        healthy: Sequence[str],
        judged: Sequence[Judged],
    ) -> "Scores":
        diagnoses = np.concatenate([own for *_, own in judged])
        numbers = [truths.index(truth) for _, truth, _ in judged]
        truth = np.repeat(numbers, [len(own) for *_, own in judged])
        counts = np.zeros((2, len(truths), len(classes)), np.intp)
        for matrix, column in zip(counts, (diagnoses["closest"], diagnoses["label"]), strict=True):
            np.add.at(matrix, (truth[column >= 0], column[column >= 0]), 1)
        recordings = tuple(RecordingScore.of(each, classes, healthy) for each in judged)
        return cls(tuple(truths), tuple(classes), counts[0], counts[1], tuple(healthy), recordings)

    def about(
        self, model: Model, data: Labelled, examples: Sequence[Example], hop: int | None
    ) -> "Scores":
        """These scores, with what their report says of where they came from."""
        source = str(data) if is_path(data) else ""
        fresh = min(1.0, hop / model.frame_length) if hop else 1.0
        simulated = holds_simulated(examples)
        return replace(self, model=model, source=source, simulated=simulated, fresh_share=fresh)

    @property
    def frames(self) -> Counts:
        """For each true label."""
        return self.confusion.sum(axis=1)

    @property
    def distinct_frames(self) -> dict[str, float]:
        """For each true label, how many frames without overlap its judged samples would fill."""
        filled = dict.fromkeys(self.truths, 0.0)
        for recording in self.recordings:
            if judged := recording.frames - recording.sensor_faults:
                filled[recording.label] += 1 + (judged - 1) * self.fresh_share
        return filled if self.recordings else dict(zip(filled, self.frames.tolist(), strict=True))

    @property
    def unknown(self) -> Counts:
        """For each true label, its frames that were labelled unknown."""
        return self.frames - self.labelled.sum(axis=1)

    @property
    def sensor_faults(self) -> int:
        """Frames that could not be judged, and count in no share."""
        return sum(recording.sensor_faults for recording in self.recordings)

    @property
    def right(self) -> Counts:
        """For each true label, the frames whose closest class it is."""
        return self._own(self.confusion)

    @property
    def recall(self) -> dict[str, float]:
        return self._shares(self.right)

    @property
    def labelled_right(self) -> dict[str, float]:
        """For each true label, the share of its frames that were given it. Unknown is not right."""
        return self._shares(self._own(self.labelled))

    @property
    def called_unknown(self) -> dict[str, float]:
        return self._shares(self.unknown)

    @property
    def taken_for_healthy(self) -> dict[str, float]:
        """For each fault, the share of its frames that got a healthy label."""
        shares = self._shares(self.labelled @ np.isin(self.classes, self.healthy))
        return {truth: share for truth, share in shares.items() if truth not in self.healthy}

    @property
    def false_alarms(self) -> dict[str, float]:
        """For each healthy class, the share of its frames that got a fault's label."""
        shares = self._shares(self.labelled @ ~np.isin(self.classes, self.healthy))
        return {truth: share for truth, share in shares.items() if truth in self.healthy}

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / self.frames.sum())

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean(list(self.recall.values())))

    @property
    def labelled_accuracy(self) -> float:
        """The balanced accuracy of the labels, in which unknown counts as a miss."""
        return float(np.mean(list(self.labelled_right.values())))

    @property
    def unknown_share(self) -> float:
        return float(self.unknown.sum() / self.frames.sum())

    @cached_property
    def misjudged(self) -> tuple[RecordingScore, ...]:
        """Recordings that mostly got another label, or had a fault's frame called healthy.

        Those with a fault called healthy are first, and those that are just unknown last.
        """
        return tuple(
            sorted(
                (recording for recording in self.recordings if recording.misjudged),
                key=lambda r: (-r.taken_for_healthy / r.frames, r.called == UNKNOWN),
            )
        )

    def mistaken_for(self, truth: str) -> list[tuple[str, int]]:
        """The other classes that were closest to its frames, commonest first, with their counts."""
        counts = zip(self.classes, self.confusion[self.truths.index(truth)].tolist(), strict=True)
        return Counter({name: n for name, n in counts if n and name != truth}).most_common()

    def json(self) -> dict[str, object]:
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "labelled_accuracy": self.labelled_accuracy,
            "unknown_share": self.unknown_share,
            "frames": int(self.frames.sum()),
            "sensor_faults": self.sensor_faults,
            "recall": self.recall,
            "labelled_right": self.labelled_right,
            "called_unknown": self.called_unknown,
            "healthy": self.healthy,
            "taken_for_healthy": self.taken_for_healthy if self.healthy else None,
            "false_alarms": self.false_alarms if self.healthy else None,
            "misjudged": [asdict(recording) for recording in self.misjudged],
            "trained_on": self.trained_on,
            "confusion": {
                truth: dict(zip(self.classes, row, strict=True))
                for truth, row in zip(self.truths, self.confusion.tolist(), strict=True)
            },
        }

    def table(self) -> tuple[list[str], list[list[object]]]:
        """The confusion matrix with its totals, as a header and rows."""
        counts = np.column_stack([self.frames, self.right, self.unknown, self.confusion]).tolist()
        header = ["label", "frames", "right", "unknown", *(f"closest {c}" for c in self.classes)]
        return header, [[truth, *row] for truth, row in zip(self.truths, counts, strict=True)]

    def tables(self) -> dict[str, Rows]:
        """The "classes", the "recordings", and the "confusion", which is `table`."""
        names = ("labelled_right", "called_unknown", "taken_for_healthy", "false_alarms", "recall")
        columns = [getattr(self, name) for name in names]
        rows = [
            [truth, frames, *(column.get(truth) for column in columns)]
            for truth, frames in zip(self.truths, self.frames.tolist(), strict=True)
        ]
        return {
            "classes": (["label", "frames", *names], rows),
            "recordings": rows_of(self.recordings, RecordingScore),
            "confusion": self.table(),
        }

    def summary(self) -> dict[str, object]:
        """The figures of a `repr`."""
        missed = max(self.taken_for_healthy.values(), default=0)
        return {
            "labelled_accuracy": round(self.labelled_accuracy, 4),
            "balanced_accuracy": round(self.balanced_accuracy, 4),
            "taken_for_healthy": missed or None,
            "misjudged": len(self.misjudged),
            "trained_on": len(self.trained_on) or None,
        }

    def __repr__(self) -> str:
        return brief(self, frames=int(self.frames.sum()), **self.summary())

    def _own(self, counts: Counts) -> Counts:
        return (counts * np.equal.outer(self.truths, self.classes)).sum(axis=1)

    def _shares(self, counts: Counts) -> dict[str, float]:
        rows = zip(self.truths, counts.tolist(), self.frames.tolist(), strict=True)
        return {truth: count / frames for truth, count, frames in rows if frames}
