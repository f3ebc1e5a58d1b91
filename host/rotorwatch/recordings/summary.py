"""What a recording holds, worked out in bounded memory."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from rotorwatch.files import StrPath
from rotorwatch.progress import Progress
from rotorwatch.recordings.options import ReadOptions
from rotorwatch.recordings.reading import read_blocks


@dataclass(frozen=True)
class ChannelSummary:
    """One channel's level, in its own unit. `rms` and `peak` are about the mean."""

    number: int
    name: str
    unit: str | None
    mean: float
    rms: float
    peak: float


@dataclass(frozen=True)
class Summary:
    """A recording without its samples; the fields are those of `Recording`."""

    source: str
    rate_hz: float | None
    length: int
    channels: tuple[ChannelSummary, ...]
    gaps: tuple[int, ...]
    rpm: float | None
    started: datetime | None
    notes: tuple[str, ...]

    @property
    def duration_s(self) -> float | None:
        """The time that the samples cover, without the gaps."""
        return self.length / self.rate_hz if self.rate_hz else None


def summarize(path: StrPath, options: ReadOptions, progress: Progress | None = None) -> Summary:
    """Describe the recording in a file."""
    lengths: list[int] = []
    gaps: list[int] = []
    moments = []
    for block in read_blocks(path, options, progress):
        start = sum(lengths)
        gaps += [start + gap for gap in block.gaps]
        lengths.append(block.length)
        x = block.samples.astype(np.float64)
        moments.append((x.mean(axis=1), x.var(axis=1), x.min(axis=1), x.max(axis=1)))
    means, variances, lows, highs = np.swapaxes(moments, 0, 1)
    mean = np.average(means, axis=0, weights=lengths)
    rms = np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=lengths))
    peak = np.maximum(highs.max(axis=0) - mean, mean - lows.min(axis=0))
    levels = np.column_stack([mean, rms, peak]).tolist()
    channels = tuple(
        ChannelSummary(channel.number, channel.name, channel.unit, *level)
        for channel, level in zip(block.channels, levels, strict=True)
    )
    return Summary(
        block.source,
        block.rate_hz,
        sum(lengths),
        channels,
        tuple(gaps),
        block.rpm,
        block.started,
        block.notes,
    )
