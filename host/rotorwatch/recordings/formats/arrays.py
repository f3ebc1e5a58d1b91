"""Arrays and tables of typed columns, as memory, NPY and Parquet hold them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.cells import Kind, kind_of, parse_number, parse_time
from rotorwatch.recordings.formats.frames import doubtful_count
from rotorwatch.recordings.formats.headings import parse_heading
from rotorwatch.recordings.formats.long_form import (
    TURN_ROWS,
    labels_sources,
    names_a_source,
    refuse_stack,
    refuse_turns,
)
from rotorwatch.recordings.formats.variables import as_rows, sheet_of_variables
from rotorwatch.recordings.limits import check_columns
from rotorwatch.recordings.sheet import Column, Sheet
from rotorwatch.recordings.units import known_unit

Named = Iterable[tuple[str, NDArray[Any]]]

_VOTERS = 9
# About half way, as a ratio, from the same level to that between g and m/s2.
_RESCALED = 3.0
_SECOND = np.timedelta64(1, "s")


def sheet_in_memory(data: Any) -> Sheet:
    """The columns of an array, a dict of arrays, or a table of pandas, Polars or Arrow."""
    if isinstance(data, Mapping):
        arrays = {str(name): _filled(value) for name, value in data.items()}
        return sheet_of_variables(arrays)
    if hasattr(data, "iloc"):
        unnamed = not any(isinstance(name, str | tuple) for name in getattr(data, "columns", ()))
        among = doubtful_count(np.asarray(data)) if unnamed else 0
        return _with_attrs(sheet_of_columns(_of_pandas(data), among=among), data.attrs)
    if names := getattr(data, "column_names", None) or getattr(data, "columns", None):
        return sheet_of_columns((name, np.asarray(data[name])) for name in names)
    array = _filled(data)
    return sheet_of_columns(columns_of(array), among=doubtful_count(array))


def _with_attrs(sheet: Sheet, attrs: Mapping[str, Any]) -> Sheet:
    """Add the units and the speed that `Recording.to_frame` noted.

    pandas keeps them through arithmetic, so a unit holds only while the level is about the same.
    """
    units, levels = (
        noted if isinstance(noted := attrs.get(key), Mapping) else {} for key in ("units", "rms")
    )
    columns, notes = [], list(sheet.notes)
    for column in sheet.columns:
        noted = units.get(column.name)
        unit = known_unit(noted) if isinstance(noted, str) and not column.unit else None
        if unit and _is_rescaled(column.values, levels.get(column.name)):
            notes.append(f"{column} has another level than when it was in {unit}, and so no unit")
            unit = None
        columns.append(replace(column, unit=column.unit or unit))
    rpm = attrs.get("rpm")
    rpm = rpm if isinstance(rpm, int | float) and rpm > 0 else None
    return replace(sheet, columns=tuple(columns), notes=tuple(notes), rpm=rpm)


def _is_rescaled(values: NDArray[Any], rms: object) -> bool:
    known = values[np.isfinite(values)]
    if not (isinstance(rms, float) and rms > 0 and len(known)):
        return False
    return not 1 / _RESCALED < known.std() / rms < _RESCALED


def columns_of(array: NDArray[Any]) -> Named:
    """The fields of a record array, or the channels of a vector or a matrix."""
    if array.ndim == 0:
        raise InputError(
            f"a {type(array.item()).__name__} is no recording; give a path, an array or a DataFrame"
        )
    if array.squeeze().ndim > (1 if array.dtype.names else 2) or array.size == 0:
        raise InputError(f"its array has shape {array.shape}; give samples by channels")
    if array.dtype.names:
        return [
            (name, array[name].reshape(-1))
            for name in array.dtype.names
            if not array.dtype[name].shape
        ]
    if array.dtype.kind not in "iufO":
        raise InputError(f"its array holds {array.dtype}; give the waveform as real numbers")
    return (("", row) for row in as_rows(array))


def sheet_of_columns(named: Named, origin: datetime | None = None, among: int = 0) -> Sheet:
    """Number the columns. Time stamps become seconds from `origin`, or from the first of them."""
    columns, wordy, notes = [], [], []
    for number, (text, values) in enumerate(named, 1):
        check_columns(number)
        heading = parse_heading(text, number)
        unit = heading.unit
        if values.dtype.kind in "OU":
            values = _from_objects(values, f"column {number} ({heading.name})")
        if (is_text := values.dtype.kind in "OU") or names_a_source(heading.name):
            refuse_turns([str(v).removesuffix(".0") for v in values[:TURN_ROWS]], number, is_text)
        if len(values) and labels_sources(heading.name, is_text):
            refuse_stack(str(values[0]), str(values[-1]), number)
        if values.dtype.kind == "M" and not np.isnat(values).all():
            origin = origin or values[~np.isnat(values)][0].astype("datetime64[us]").item()
            values = values - np.datetime64(origin)
        if values.dtype.kind == "m":
            values, unit = values / _SECOND, "s"
        if values.dtype.kind in "iuf":
            columns.append(
                Column(
                    number, heading.name, values, unit, None, len(values), heading.text, among=among
                )
            )
        else:
            notes.append(f"column {number} ({heading.name}) holds no real numbers")
            wordy.append(Column(number, heading.name, np.empty(0), unit))
    if not any(column.length for column in columns):
        raise InputError("; ".join(["it holds no samples", *notes[:4], "give real numbers"]))
    return Sheet(tuple(columns), started=origin, notes=tuple(notes), wordy=tuple(wordy))


def _filled(data: Any) -> NDArray[Any]:
    """An array with NaN for what is masked."""
    if np.ma.is_masked(data):
        return np.asarray(data.astype(np.float64).filled(np.nan))
    try:
        return np.asarray(data)
    except ValueError:
        raise InputError("its rows differ in length; give one recording at a time") from None


def _of_pandas(data: Any) -> Named:
    """The index comes last, as a clock: it shows where rows were dropped."""
    for name, column in data.items() if data.ndim == 2 else [(data.name, data)]:
        words = name if isinstance(name, tuple) else (name,)
        yield " ".join(word for word in words if isinstance(word, str)), _values(column)
    index = data.index.get_level_values(-1)
    if isinstance(index.name, str):
        yield index.name, _values(index)
    elif type(index).__name__ != "RangeIndex":
        yield "index" if index.dtype.kind in "iu" else "time", _values(index)


def _values(column: Any) -> Any:
    if column.dtype.kind == "M":  # with a time zone, it would come as objects
        return np.asarray(column.to_numpy("datetime64[ns]"))
    values = np.asarray(column)
    return column.to_numpy(object, na_value=None) if values.dtype.kind == "O" else values


def _from_objects(values: NDArray[Any], where: str) -> NDArray[Any]:
    """Numbers and time stamps that were kept as text or as objects. Other text stays as it is."""
    kinds = [kind_of(str(value).strip()) for value in values[:: len(values) // _VOTERS + 1]]
    kind = max((Kind.TEXT, Kind.NUMBER, Kind.TIME), key=kinds.count)
    if kind is Kind.TEXT:
        return values
    parsed = np.empty(len(values))
    for row, value in enumerate(values):
        cell = str(value).strip()
        with suppress(ValueError):
            parsed[row] = parse_time(cell) if kind is Kind.TIME else parse_number(cell, ".")
            continue
        raise InputError(
            f"{where}, data row {row + 1}: {cell[:40]!r} is not a {kind.name.lower()}; "
            "correct or empty the cell"
        )
    return np.round(parsed * 1e9).astype("timedelta64[ns]") if kind is Kind.TIME else parsed
