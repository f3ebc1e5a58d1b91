"""Labelled recordings, wherever they are: in a folder, in a manifest or in memory."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.recordings import Example, ReadOptions, Recording, is_simulated, list_examples
from rotorwatch.recordings.manifest import channels_in
from rotorwatch.recordings.reading import Readable, is_path, read_with

#: A folder or a manifest; each label's recordings; or rows, as `examples_of` describes them.
Labelled = StrPath | Mapping[Any, Any] | Iterable[Any]

_FORMS = (
    "give a folder or a manifest, a dict of each label's recordings, (recording, label) pairs, "
    "or rows with the keys recording and label"
)


@dataclass(frozen=True, eq=False)
class HeldExample(Example):
    """An example in memory. Its `path` is only a name."""

    samples: Readable = ()

    def read(self) -> Recording:
        recording = read_with(self.samples, self.options, str(self.path))
        return replace(recording, rpm=self.rpm or recording.rpm)


def examples_of(data: Labelled, options: ReadOptions) -> list[Example]:
    """The examples in `data`.

    Rows are (recording, label) pairs, or dicts or a DataFrame with the keys `recording` (or `path`)
    and `label`, and perhaps `rate`, `unit`, `channel`, `rpm` and `group`. A recording is what
    `read` takes.
    """
    if is_path(data):
        return list_examples(data, options)
    examples, counts = list[Example](), Counter[str]()
    for row in _rows(data):
        source = row.get("recording", row.get("path"))
        if source is None or _cell(row, "label") is None:
            raise InputError(f"row {len(examples)} lacks its recording or its label: {_FORMS}")
        label, group = unicodedata.normalize("NFC", str(row["label"])), _cell(row, "group")
        rate_hz, unit = (
            _positive(row, "rate") or options.rate_hz,
            _cell(row, "unit") or options.unit,
        )
        wishes = _cell(row, "channel")
        if isinstance(wishes, str | Real):
            wishes = channels_in(str(wishes))
        own = replace(options, rate_hz=rate_hz, unit=unit, channels=wishes or options.channels)
        facts = (label, own, _positive(row, "rpm"), None if group is None else str(group))
        name = Path(f"{label}[{counts[label]}]")
        examples.append(
            Example(Path(source), *facts) if is_path(source) else HeldExample(name, *facts, source)
        )
        counts[label] += 1
    if not examples:
        raise InputError(f"there are no recordings: {_FORMS}")
    return examples


def source_of(example: Example) -> Readable:
    return example.samples if isinstance(example, HeldExample) else example.path


def holds_simulated(examples: Iterable[Example]) -> bool:
    sources = (getattr(source, "source", source) for source in map(source_of, examples))
    return any(is_path(source) and is_simulated(source) for source in sources)


def _rows(data: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(data, Mapping):
        for label, own in data.items():
            if isinstance(own, np.ndarray) and own.ndim == 2 and min(own.shape) > 1:
                raise InputError(
                    f"the class {label!r} is a matrix of shape {own.shape}: give [matrix] if it "
                    "holds one recording's channels, or list(matrix) if each row is a recording"
                )
            recordings = _recordings_in(own)
            if len(recordings) == 0:
                raise InputError(f"the class {label!r} has no recordings: add some, or remove it")
            yield from ({"recording": each, "label": label} for each in recordings)
        return
    if isinstance(data, np.ndarray) or not isinstance(data, Iterable):
        raise InputError(f"samples alone have no labels: {_FORMS}")
    for row in data.to_dict("records") if hasattr(data, "columns") else data:  # type: ignore[attr-defined]
        if isinstance(row, Mapping):
            yield row
        elif isinstance(row, tuple | list) and len(row) == 2 and np.isscalar(row[1]):
            yield {"recording": row[0], "label": row[1]}
        else:
            raise InputError(f"a {type(row).__name__} is no labelled recording: {_FORMS}")


def _recordings_in(value: Any) -> list[Any]:
    """One recording, or several in a list, a generator or a (recordings, channels, n) array."""
    if isinstance(value, list | tuple | Iterator) or getattr(value, "ndim", 0) == 3:
        items = list(value)
        return [items] if items and isinstance(items[0], Real) else items
    return [value]


def _cell(row: Mapping[str, Any], key: str) -> Any:
    """None for an empty one, which pandas gives as NaN."""
    value = row.get(key)
    return None if isinstance(value, float) and math.isnan(value) else value


def _positive(row: Mapping[str, Any], key: str) -> float | None:
    value = _cell(row, key)
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"the {key} {value!r} is not a positive number; correct or remove it")
    return None if value is None else float(value)
