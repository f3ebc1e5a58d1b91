"""Knows a passage of a recording by the order of its samples' sizes.

No change of unit, offset or precision alters that order: rounding only makes ties. Another
recording of the same machine may swing alike, but its noise ranks the samples otherwise.
"""

import re
from functools import lru_cache
from string import ascii_letters, digits

import numpy as np
from numpy.typing import NDArray

from rotorwatch.bindings.native import Floats

# A ranking names the places of a passage's samples, from the lowest sample to the highest.
_PLACES = (digits + ascii_letters + "-_").encode()
_LENGTH = len(_PLACES)
_NUMBERED = bytes.maketrans(_PLACES, bytes(range(_LENGTH)))
# A passage is looked up by its key: whether it rises, for each step of so many samples.
_STRIDE = 2
_DOUBLINGS = (1, 2, 4, 8, 15)  # by which one step grows to all 31
_MOST_EACH = 32
_LEAST_CHOICE, _MOST_CHOICE = 256, 512  # of passages, for each that is ranked
_LEAST_LEVELS = 8  # other recordings may share a ranking with so many ties
_MOST_SHARING = 4  # rankings that are tried for one key, which bounds the work for each sample
_MIX, _SIEVE_BITS = np.uint32(0x9E3779B1), 18


def rankings_of(samples: Floats) -> tuple[str, ...]:
    """Of passages all along a recording, the middle first and then the quarters."""
    channels, length = samples.shape
    if length <= _LENGTH:
        return ()
    count, span = min(max(length // _LEAST_CHOICE, 1), _MOST_EACH), min(length, _MOST_CHOICE)
    firsts = np.linspace(0, length - span, count).astype(int)
    cuts = np.array([samples[n % channels, at : at + span] for n, at in enumerate(firsts)])
    keys = _keys(cuts)
    # The passage whose smallest step is the largest keeps its key under the coarsest rounding.
    margins = np.abs(cuts[:, _STRIDE:] - cuts[:, :-_STRIDE])
    for steps in _DOUBLINGS:
        margins = np.minimum(margins[:, : -_STRIDE * steps], margins[:, _STRIDE * steps :])
    margins = margins[:, : keys.shape[1]]
    margins[_recur(keys, firsts[:, None] + np.arange(keys.shape[1]))] = 0
    best = margins.argmax(axis=1)
    return tuple(
        bytes(_PLACES[place] for place in np.argsort(cuts[n, best[n] :][:_LENGTH])).decode()
        for n in sorted(range(count), key=lambda n: -(n & -n))
        if margins[n, best[n]] > 0
    )


class Rankings:
    """Those that a model keeps, ready to be looked for."""

    def __init__(self, text: str) -> None:
        words = "".join(re.findall(rf"[\w-]{{{_LENGTH}}}", text, re.ASCII)).encode()
        orders = np.frombuffer(words.translate(_NUMBERED), np.uint8).reshape(-1, _LENGTH)
        orders = np.concatenate([orders, orders[:, ::-1]])  # for a copy that is upside down
        keys = _keys(np.argsort(orders).astype(np.float32))[:, 0]
        self._keys, self._orders = np.sort(keys), orders[np.argsort(keys)]
        self._sieve = np.zeros(1 << _SIEVE_BITS, bool)
        self._sieve[_hashes(keys)] = True

    def are_in(self, samples: Floats) -> bool:
        """Whether any passage of any channel has one of them."""
        return len(self._keys) > 0 and samples.shape[1] >= _LENGTH and any(map(self._in, samples))

    def _in(self, channel: Floats) -> bool:
        keys = _keys(channel)
        starts = np.flatnonzero(self._sieve[_hashes(keys)])
        first = np.searchsorted(self._keys, keys[starts])
        for later in range(_MOST_SHARING):
            tried = np.minimum(first + later, len(self._keys) - 1)
            alike = self._keys[tried] == keys[starts]
            at, tried = starts[alike], tried[alike]
            levels, before = np.ones(len(at), int), channel[at + self._orders[tried, 0]]
            for rank in range(1, _LENGTH):
                if len(at) == 0:
                    break
                after = channel[at + self._orders[tried, rank]]
                levels, kept = levels + (after > before), after >= before
                at, tried, levels, before = at[kept], tried[kept], levels[kept], after[kept]
            if (levels >= _LEAST_LEVELS).any():
                return True
        return False


@lru_cache(maxsize=1)
def stored_rankings(text: str) -> Rankings:
    """A model's, which are prepared once for all the recordings that it is tried on."""
    return Rankings(text)


def _keys(samples: Floats) -> NDArray[np.uint32]:
    """One for the passage at each sample along the last axis."""
    keys = (samples[..., _STRIDE:] > samples[..., :-_STRIDE]).astype(np.uint32)
    for steps in _DOUBLINGS:
        keys = keys[..., : -_STRIDE * steps] | keys[..., _STRIDE * steps :] << np.uint32(steps)
    return keys[..., :-1]


def _recur(keys: NDArray[np.uint32], starts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which keys also stand elsewhere, as a tone's do. Other recordings would have those too."""
    _, first, kind = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    recur = np.zeros(len(first), bool)
    recur[kind[starts.ravel() != starts.ravel()[first][kind]]] = True
    return recur[kind].reshape(keys.shape)


def _hashes(keys: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return keys * _MIX >> np.uint32(32 - _SIEVE_BITS)
