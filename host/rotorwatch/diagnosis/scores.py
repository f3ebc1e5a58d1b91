"""How well diagnoses match the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings import pipeline as core


@dataclass(frozen=True)
class Scores:
    """Frames counted by their true label (rows) and their closest class (columns)."""

    truths: tuple[str, ...]
    classes: tuple[str, ...]
    confusion: NDArray[np.intp]
    unknown: NDArray[np.intp]
    """For each true label, its frames that were labelled unknown. They are in `confusion` too."""
    sensor_faults: int = 0
    """Frames that could not be judged, and count nowhere else."""

    @classmethod
    def of(
        cls,
        truths: Sequence[str],
        classes: Sequence[str],
        truth: NDArray[np.intp],
        diagnoses: core.Diagnoses,
    ) -> "Scores":
        """Count diagnoses whose true labels are `truths[truth]`."""
        judged = diagnoses["label"] != core.SENSOR_FAULT
        confusion = np.zeros((len(truths), len(classes)), np.intp)
        np.add.at(confusion, (truth[judged], diagnoses["closest"][judged]), 1)
        unknown = np.bincount(truth[diagnoses["label"] == core.UNKNOWN], minlength=len(truths))
        return cls(tuple(truths), tuple(classes), confusion, unknown, int((~judged).sum()))

    @property
    def frames(self) -> NDArray[np.intp]:
        """For each true label."""
        return self.confusion.sum(axis=1)

    @property
    def right(self) -> NDArray[np.intp]:
        """For each true label, the frames whose closest class it is."""
        return (self.confusion * np.equal.outer(self.truths, self.classes)).sum(axis=1)

    @property
    def recall(self) -> dict[str, float]:
        counts = zip(self.truths, self.right.tolist(), self.frames.tolist(), strict=True)
        return {label: right / frames for label, right, frames in counts if frames}

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / self.frames.sum())

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean(list(self.recall.values())))

    @property
    def unknown_share(self) -> float:
        return float(self.unknown.sum() / self.frames.sum())

    def json(self) -> dict[str, object]:
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "unknown_share": self.unknown_share,
            "frames": int(self.frames.sum()),
            "sensor_faults": self.sensor_faults,
            "recall": self.recall,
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
