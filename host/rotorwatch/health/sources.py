"""A run's snapshots, one at a time, all as the same signal."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import chain, islice
from numbers import Real
from typing import Any

import numpy as np

from rotorwatch.bindings.monitor import MIN_SNAPSHOT
from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.progress import Progress
from rotorwatch.recordings import (
    Readable,
    ReadOptions,
    Recording,
    SignalSpec,
    common_spec,
    conform,
    is_path,
    list_snapshots,
    map_ordered,
    name_of,
    read_with,
)
from rotorwatch.recordings.conforming import LowRateError
from rotorwatch.recordings.folders import attempt_snapshots
from rotorwatch.recordings.lost_channels import lost_channels, read_remaining, with_dead_channels
from rotorwatch.recordings.ordering import in_time_order
from rotorwatch.recordings.selection import NoSuchChannelError

log = logging.getLogger(__name__)

#: A folder, or whatever `read` takes, in order or by name. An array has a snapshot in each row.
Source = StrPath | Iterable[Readable] | Mapping[str, Readable]
#: A snapshot that cannot be used has the reason in place of its recording.
Named = tuple[str, Recording | str]

#: The signal is that of most of the first few snapshots, so one odd file does not set it.
VOTERS = 5


@dataclass(frozen=True)
class Snapshots:
    """`count` is None if not yet known.

    `opening` holds the first few usable ones, which `items` gives too.
    """

    signal: SignalSpec
    count: int | None
    opening: list[Recording]
    items: Iterator[Named]


def open_snapshots(
    source: Source,
    options: ReadOptions,
    signal: SignalSpec | None,
    executor: Executor | None,
    progress: Progress | None,
) -> Snapshots:
    """Start reading. The first snapshots decide the signal if none is given, and must fit it."""
    count: int | None
    named: Iterator[Named]
    if is_path(source):
        paths = list_snapshots(source)
        read = attempt_snapshots(
            paths, signal.reading(options) if signal else options, executor, progress, whole=False
        )
        count = len(paths)
        named = (
            (path.name, each if isinstance(each, Recording) else _cause(each, str(path)))
            for path, each in read
        )
    elif not isinstance(source, Iterable) or hasattr(source, "columns"):
        raise InputError(
            f"expected a folder or a list of snapshots, not one {type(source).__name__}"
        )
    else:
        count = len(source) if isinstance(source, Sized) else None
        items = _by_time(source)
        named = map_ordered(partial(_named, options, signal), items, progress=progress)
    return snapshots_of(named, count, options, signal)


def _by_time(source: Any) -> Iterable[tuple[object, Readable]]:
    """Each snapshot with its key: by the times in the keys or the recordings, or else as given."""
    if hasattr(source, "ngroups"):  # the groups of a DataFrame
        by = [key for key in np.ravel(source.keys).tolist() if isinstance(key, str)]
        source = {key: group.drop(columns=by, errors="ignore") for key, group in source}
    if not hasattr(source, "keys"):
        listed = isinstance(source, list | tuple)
        if listed and all(isinstance(each, Recording) and each.started for each in source):
            return sorted(enumerate(source), key=lambda item: item[1].started.timestamp())
        return enumerate(source)
    keys = list(source.keys())
    if all(isinstance(key, date | timedelta | np.datetime64 | Real) for key in keys):
        try:
            keys.sort()
        except TypeError as error:
            raise InputError(f"the snapshots' keys have no order in time: {error}") from error
    else:  # names, which may spell dates
        spelt = {str(key): key for key in keys}
        keys = [spelt[name] for name in in_time_order(list(spelt)) or spelt]
    if len(set(keys)) < len(source):
        raise InputError("two snapshots have the same key; give each its own time or name")
    return ((key, source[key]) for key in keys)


def snapshots_of(
    named: Iterator[Named], count: int | None, options: ReadOptions, signal: SignalSpec | None
) -> Snapshots:
    """The same for recordings that the caller reads."""
    opening: list[Named] = []
    voters: list[Recording] = []
    for name, recording in named:
        opening.append((name, recording))
        voters += [recording] if isinstance(recording, Recording) else []
        if len(voters) == VOTERS:
            break
    if not voters:
        raise InputError("there are no snapshots; give a folder with a file for each")
    usual = _most_usual(voters, options)
    if signal is None and len(usual.channels) < len(options.channels):
        raise InputError(
            f"{usual.source}: the channels {', '.join(options.channels)} give only "
            f"{', '.join(usual.names)}; choose each once, from those that rotorwatch info lists"
        )
    signal = signal or common_spec([usual], options)
    # Within the tolerance nothing is resampled, and fault lines need the true rate.
    rate_hz = as_snapshot(usual, signal).require_rate()
    rest = _conformed(chain(opening, named), signal)
    first = list(islice(rest, len(opening)))
    usable = [recording for _, recording in first if isinstance(recording, Recording)]
    return Snapshots(replace(signal, rate_hz=rate_hz), count, usable, chain(first, rest))


def _named(options: ReadOptions, signal: SignalSpec | None, item: tuple[object, Readable]) -> Named:
    key, data = item
    if not isinstance(key, int):
        name = str(key)
    else:
        name = name_of(data) if is_path(data) or isinstance(data, Recording) else f"snapshot {key}"
    recording = read_remaining(partial(read_with, data, name=name), options)
    if signal and signal.channels and len(recording.channels) > len(signal.channel_names):
        with suppress(NoSuchChannelError):  # then the model's names may still pick them
            recording = read_with(recording, ReadOptions(channel=signal.reading(options).channels))
    return name, recording


def _most_usual(recordings: list[Recording], options: ReadOptions) -> Recording:
    """Or the first, if most have since lost a channel that was chosen, or left it blank."""
    kinds = [(r.channels, r.rate_hz, r.length >= MIN_SNAPSHOT) for r in recordings]
    first, usual = recordings[0], recordings[kinds.index(Counter(kinds).most_common(1)[0][0])]
    is_alike = first.rate_hz == usual.rate_hz and first.length >= MIN_SNAPSHOT
    lost = lost_channels(usual, first.names)
    is_loss = lost and (options.channels or set(lost) <= set(usual.blank))
    return first if is_alike and is_loss else usual


def as_snapshot(recording: Recording, signal: SignalSpec) -> Recording:
    """Converted to the run's signal, or an error that says why it cannot be."""
    try:
        conformed = conform(with_dead_channels(recording, signal), signal)
    except LowRateError as error:
        raise InputError(
            f"{recording.source}: the rate is {recording.rate_hz:g} samples a second, under the "
            f"baseline's {signal.rate_hz:g}; record at the baseline's rate or, if analyze finds "
            "the machine sound, learn a new baseline from files at the lower rate alone"
        ) from error
    if max(stretch.shape[1] for stretch in conformed.stretches()) < MIN_SNAPSHOT:
        raise InputError(
            f"{recording.source} is too short: a snapshot needs {MIN_SNAPSHOT} samples without "
            "a gap, and about a second is best"
        )
    return conformed


def _conformed(named: Iterable[Named], signal: SignalSpec) -> Iterator[Named]:
    """Each cause for passing one over is told once, whatever figures it holds."""
    told: set[str] = set()
    for name, given in named:
        snapshot = _usable(given, signal) if isinstance(given, Recording) else given
        if isinstance(snapshot, str) and (kind := re.sub(r"[\d.]+", "", snapshot)) not in told:
            told.add(kind)
            log.warning("passed over %s, and any later one like it: %s", name or "one", snapshot)
        yield name, snapshot


def _usable(recording: Recording, signal: SignalSpec) -> Recording | str:
    try:
        return as_snapshot(recording, signal)
    except InputError as error:
        return _cause(error, recording.source)


def _cause(error: InputError, source: str) -> str:
    """Its message without the file's name, so that it is the same for like files."""
    message = str(error)
    if message.startswith(f"{source} "):
        return f"the file{message.removeprefix(source)}"
    return message.removeprefix(f"{source}: ").replace(source or "the file", "the file")
