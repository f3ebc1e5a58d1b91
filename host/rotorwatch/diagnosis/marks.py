"""Marks of the recordings that a model was trained on, by which `evaluate` knows them again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, islice, zip_longest
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.native import Floats
from rotorwatch.bindings.table import MIN_FRAME
from rotorwatch.diagnosis.rankings import rankings_of, stored_rankings
from rotorwatch.models import Model
from rotorwatch.recordings import Recording

# Models store each kind of mark under its key, so none may be computed otherwise.
STARTS, PASSAGES, RANKINGS = "trained_on", "trained_on_passages", "trained_on_rankings"
MOST_MARKS = 10_000  # of each kind of digest: 300 KB of a model file
MOST_RANKINGS = 3000  # 200 KB
_PASSAGE = 64  # samples
_PASSAGES_EACH = 32
_MIX = np.uint64(0x9E3779B97F4A7C15)
_LEAST_LEVELS = 8  # other recordings may share a passage with fewer
_SIEVE = np.uint64(0xFFFF)
_Mark = TypeVar("_Mark", int, str)


@dataclass(frozen=True)
class Marks:
    """Digests of a recording's start, and of passages all along it, which outlast trimming.

    Rankings outlast rescaling and rounding too, but a signal that repeats itself has none.
    """

    start: str
    passages: tuple[int, ...]
    rankings: tuple[str, ...]

    @classmethod
    def of(cls, recording: Recording) -> "Marks":
        firsts = np.linspace(0, max(0, recording.length - _PASSAGE), _PASSAGES_EACH).astype(int)
        # The middle comes first and then the quarters, for when not all can be kept.
        order = sorted(range(_PASSAGES_EACH), key=lambda n: -(n & -n))
        cuts = (recording.samples[:, firsts[n] :][:, :_PASSAGE] for n in order)
        lively = (cut for cut in cuts if any(len(set(r)) >= _LEAST_LEVELS for r in cut.tolist()))
        passages = chain.from_iterable(_digests(cut).tolist() for cut in lively)
        return cls(_start_of(recording), tuple(passages), rankings_of(recording.samples))


def about_marks(marks: Sequence[Marks]) -> dict[str, str]:
    """What a model's `about` holds of them."""
    passages = _in_turn([each.passages for each in marks], MOST_MARKS)
    return {
        STARTS: " ".join(sorted({each.start for each in marks} - {""})[:MOST_MARKS]),
        PASSAGES: " ".join(f"{each:016x}" for each in passages),
        RANKINGS: " ".join(_in_turn([each.rankings for each in marks], MOST_RANKINGS)),
    }


def _in_turn(marks: Sequence[Sequence[_Mark]], most: int) -> list[_Mark]:
    """So many, taken from each recording in turn."""
    return sorted(set(islice(filter(None, chain.from_iterable(zip_longest(*marks))), most)))


class Lookout:
    """Watches one recording's blocks go by, and has `found` whether the model was trained on it."""

    def __init__(self, model: Model) -> None:
        self.found = False
        self._starts = str(model.about.get(STARTS, "")).split()
        words = re.findall("[0-9a-f]{16}", str(model.about.get(PASSAGES, "")))
        self._passages = np.array([int(word, 16) for word in words], np.uint64)
        self._sieve = np.zeros(int(_SIEVE) + 1, bool)
        self._sieve[self._passages & _SIEVE] = True
        self._rankings = stored_rankings(str(model.about.get(RANKINGS, "")))

    def watch(self, blocks: Iterable[Recording]) -> Iterator[Recording]:
        for number, block in enumerate(blocks):
            self.found |= number == 0 and _start_of(block) in self._starts
            if len(self._passages) and not self.found:
                digests = _digests(block.samples)
                likely = digests[self._sieve[digests & _SIEVE]]
                self.found = bool(np.isin(likely, self._passages).any())
            self.found = self.found or self._rankings.are_in(block.samples)
            yield block


def _start_of(recording: Recording) -> str:
    """A digest of its first samples as read. A dead start, which others may share, has none."""
    start = recording.samples[:, :MIN_FRAME]
    if len(np.unique(start)) <= 2 * len(start):
        return ""
    return blake2b(start.astype("<f4").tobytes(), digest_size=6).hexdigest()


def _digests(samples: Floats) -> NDArray[np.uint64]:
    """One for the passage at each sample, whatever the order of the channels."""
    digests: NDArray[np.uint64] = (samples + np.float32(0)).view(np.uint32).sum(0, np.uint64)
    for span in (1 << n for n in range(_PASSAGE.bit_length() - 1)):
        mixed = digests[:-span] * _MIX
        digests = (mixed ^ (mixed >> np.uint64(29))) + digests[span:]
    return digests
