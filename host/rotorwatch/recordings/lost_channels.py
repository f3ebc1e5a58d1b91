"""A snapshot that has lost a channel: the others are read, and the lost one is a dead one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rotorwatch.recordings.conforming import SignalSpec
from rotorwatch.recordings.options import ReadOptions
from rotorwatch.recordings.recording import Channel, Recording
from rotorwatch.recordings.selection import LostChannelError
from rotorwatch.recordings.sheet import is_placeholder

_MATRIX_COLUMN = re.compile(r".*\[\d+\]")


def read_remaining(read: Callable[[ReadOptions], Recording], options: ReadOptions) -> Recording:
    """Without the channels that are absent or blank, unless all are."""
    try:
        return read(options)
    except LostChannelError as error:
        if not error.left:
            raise
        left, blank = error.left, error.blank
    recording = read_remaining(read, replace(options, channels=left))
    return replace(recording, blank=(*recording.blank, *blank))


def lost_channels(recording: Recording, wanted: Sequence[str]) -> list[str]:
    """Those of `wanted` that it lacks, or none if it cannot be told which they are."""
    have, want, blank = (
        {name.casefold() for name in names} for names in (recording.names, wanted, recording.blank)
    )
    if len(have) < len(recording.names) or len(want) < len(wanted) or not have & want:
        return []
    is_blank, is_part = want - have <= blank, have < want
    # Columns that are known only by their places move up when one is taken out.
    by_place = any(is_placeholder(name) or _MATRIX_COLUMN.fullmatch(name) for name in wanted)
    is_plain = (is_blank and is_part) if by_place else (is_blank or is_part)
    return [name for name in wanted if name.casefold() not in have] if is_plain else []


def with_dead_channels(recording: Recording, signal: SignalSpec) -> Recording:
    """In the signal's order, with a constant in place of each lost channel."""
    if not lost_channels(recording, signal.channel_names):
        return recording
    rows = {name.casefold(): row for row, name in enumerate(recording.names)}
    samples = np.zeros((len(signal.channel_names), recording.length), np.float32)
    channels = [Channel(name, signal.unit, n) for n, name in enumerate(signal.channel_names, 1)]
    for index, name in enumerate(signal.channel_names):
        if (row := rows.get(name.casefold())) is not None:
            samples[index] = recording.samples[row]
            channels[index] = replace(channels[index], unit=recording.channels[row].unit)
    return replace(recording, samples=samples, channels=tuple(channels))
