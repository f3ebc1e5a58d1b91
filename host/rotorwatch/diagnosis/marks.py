"""Marks of the recordings that a model was trained on, by which `evaluate` knows them again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.native import Floats
from rotorwatch.bindings.table import MIN_FRAME
from rotorwatch.models import Model
from rotorwatch.recordings import Recording

# Models store both kinds of mark under these keys, so neither may be computed otherwise.
STARTS, PASSAGES = "trained_on", "trained_on_passages"
MOST_MARKS = 10_000  # of each kind: 300 KB of a model file
_PASSAGE = 64  # samples
_PASSAGES_EACH = 32
_MIX = np.uint64(0x9E3779B97F4A7C15)
_LEAST_LEVELS = 8  # other recordings may share a passage with fewer
_SIEVE = np.uint64(0xFFFF)


@dataclass(frozen=True)
class Marks:
    """Digests of a recording's start, and of passages all along it, which outlast trimming."""

    start: str
    passages: tuple[int, ...]

    @classmethod
    def of(cls, recording: Recording) -> "Marks":
        firsts = np.linspace(0, max(0, recording.length - _PASSAGE), _PASSAGES_EACH).astype(int)
        # The middle comes first and then the quarters, for when not all can be kept.
        order = sorted(range(_PASSAGES_EACH), key=lambda n: -(n & -n))
        cuts = (recording.samples[:, firsts[n] :][:, :_PASSAGE] for n in order)
        lively = (cut for cut in cuts if any(len(set(r)) >= _LEAST_LEVELS for r in cut.tolist()))
        passages = chain.from_iterable(_digests(cut).tolist() for cut in lively)
        return cls(_start_of(recording), tuple(passages))


def about_marks(marks: Sequence[Marks]) -> dict[str, str]:
    """What a model's `about` holds of them."""
    in_turn = chain.from_iterable(zip_longest(*(each.passages for each in marks)))
    passages = set(islice(filter(None, in_turn), MOST_MARKS))
    return {
        STARTS: " ".join(sorted({each.start for each in marks} - {""})[:MOST_MARKS]),
        PASSAGES: " ".join(f"{each:016x}" for each in sorted(passages)),
    }


class Lookout:
    """Watches one recording's blocks go by, and has `found` whether the model was trained on it."""

    def __init__(self, model: Model) -> None:
        self.found = False
        self._starts = str(model.about.get(STARTS, "")).split()
        words = re.findall("[0-9a-f]{16}", str(model.about.get(PASSAGES, "")))
        self._passages = np.array([int(word, 16) for word in words], np.uint64)
        self._sieve = np.zeros(int(_SIEVE) + 1, bool)
        self._sieve[self._passages & _SIEVE] = True

    def watch(self, blocks: Iterable[Recording]) -> Iterator[Recording]:
        for number, block in enumerate(blocks):
            self.found |= number == 0 and _start_of(block) in self._starts
            if len(self._passages) and not self.found:
                digests = _digests(block.samples)
                likely = digests[self._sieve[digests & _SIEVE]]
                self.found = bool(np.isin(likely, self._passages).any())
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
