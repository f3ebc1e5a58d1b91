"""Knocks that come evenly but seldom, such as a slow cage's.

They hold too little of a recording's power for its envelope spectrum or its kurtosis, though they
are plain to see in the waveform.
"""

from dataclasses import dataclass

import numpy as np

from rotorwatch.analysis.coherence import whiten
from rotorwatch.physics.spectrum import Floats

#: A knock is this many times the RMS, as under one in a million samples of Gaussian noise are.
LEAST_CREST = 5.0
#: What follows within this time is the same knock, which rings or bounces. The second figure
#: parts the knocks of a burst, which is so short that it passes for one transient.
RING_S, BURST_RING_S = 0.02, 0.002
#: Gaps are even within this share of their median, which allows for a bearing's slip.
EVEN = 0.04
#: At least this many gaps are even, and half of all. Random ones are so about once in 1000.
FEWEST_GAPS = 4
#: More knocks than this make lines in an envelope spectrum.
MOST_KNOCKS = 64


@dataclass(frozen=True)
class Knocks:
    """So many come at that rate."""

    count: int
    hz: float


def even_knocks(samples: Floats, rate_hz: float, ring_s: float = RING_S) -> Knocks | None:
    """The longest even run among the tallest peaks of one gap-free channel, if there is one."""
    size = np.abs(whiten(samples))
    above = np.flatnonzero(size > LEAST_CREST * np.sqrt(size @ size / len(size)))
    if len(above) <= FEWEST_GAPS:
        return None
    firsts = np.flatnonzero(np.diff(above, prepend=-np.inf) > ring_s * rate_hz)
    tallest = above[firsts][np.argsort(-np.maximum.reduceat(size[above], firsts))]
    for count in range(min(len(tallest), MOST_KNOCKS), FEWEST_GAPS, -1):
        gaps = np.diff(np.sort(tallest[:count]))
        even = gaps[np.abs(gaps / np.median(gaps) - 1) < EVEN]
        if len(even) >= max(FEWEST_GAPS, len(gaps) / 2):
            return Knocks(len(even) + 1, float(rate_hz / even.mean()))
    return None
