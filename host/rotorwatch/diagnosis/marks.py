"""Marks of the recordings that a model was trained on, by which `evaluate` knows them again."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from rotorwatch.bindings.table import MIN_FRAME
from rotorwatch.models import Model
from rotorwatch.recordings import Recording

KEY = "trained_on"
MOST_MARKS = 10_000  # 130 KB of a model file


def mark_of(recording: Recording) -> str:
    """A digest of its first samples as read. A dead start, which others may share, has none."""
    start = recording.samples[:, :MIN_FRAME]
    if len(np.unique(start)) <= 2 * len(start):
        return ""
    return blake2b(start.astype("<f4").tobytes(), digest_size=6).hexdigest()


def about_marks(recordings: Iterable[Recording]) -> dict[str, str]:
    """What a model's `about` holds of them."""
    return {KEY: " ".join(sorted(set(map(mark_of, recordings)) - {""})[:MOST_MARKS])}


def marks_in(model: Model) -> set[str]:
    return set(str(model.about.get(KEY, "")).split())
