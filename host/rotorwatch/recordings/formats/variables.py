"""Named variables, as MAT and NPZ files hold them: arrays are columns, scalars describe them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats.frames import doubtful_count
from rotorwatch.recordings.formats.headings import parse_heading
from rotorwatch.recordings.limits import check_columns, check_values
from rotorwatch.recordings.names import RATE_NAME, RATING, STEP_NAME
from rotorwatch.recordings.sheet import FEWEST_WAVEFORM_ROWS, Column, Sheet
from rotorwatch.recordings.timing import simplest
from rotorwatch.recordings.units import canonical_unit, conversion

#: Joins the name of an array and that of a scalar which describes no other.
OWN = "@"
_REAL = "iuf"
_STRING = "U"
_UNIT_OF_ALL = r"units?$"
_UNIT_IN_LIST = r"units?(?=\[)"  # `units[2]` is that of `data[2]`
_UNIT_ENDINGS = ("_unit", "_units", "Unit", "Units", f"{OWN}unit", f"{OWN}units")
_RATE_OR_STEP = re.compile(
    rf"(?P<name>(?P<scope>(?:.*[.{OWN}])?)(?:{RATE_NAME}|rate|(?P<step>{STEP_NAME})))"
    r"(?:_(?P<unit>khz|[mun]?s))?",
    re.IGNORECASE,
)

Variables = dict[str, NDArray[Any]]


def sheet_of_variables(tree: Mapping[str, Any]) -> Sheet:
    """Make columns of the real arrays in nested variables, named like `bearing.gs`."""
    variables = dict(_flatten(tree, ""))
    check_values(sum(array.size for array in variables.values()))
    scalars = _in_base_units({name: value for name, value in variables.items() if value.size == 1})
    columns: list[Column] = []
    notes, unread = [], []
    for name, array in variables.items():
        if array.size < 2 or array.dtype.kind not in _REAL + "c":
            continue
        if array.dtype.kind == "c" or array.squeeze().ndim > 2:
            notes.append(f"{name} is complex or has more than two dimensions")
            if array.dtype.kind != "c" and max(array.shape) >= FEWEST_WAVEFORM_ROWS:
                unread.append(f"array {name}")
            continue
        rows = as_rows(array)
        check_columns(len(columns) + len(rows))
        own_unit = canonical_unit(_nearest(scalars, name, _UNIT_OF_ALL, _STRING, own=True))
        named_unit, rate_hz = own_unit or parse_heading(name, 0).unit, _rate(scalars, name)
        among = doubtful_count(array, name)
        for index, values in enumerate(rows, 1):
            label = name if len(rows) == 1 else f"{name}[{index}]"
            unit = named_unit or canonical_unit(_nearest(scalars, label, _UNIT_IN_LIST, _STRING))
            columns.append(
                Column(len(columns) + 1, label, values, unit, rate_hz, len(values), among=among)
            )
    if not columns:
        raise InputError("; ".join(["it holds no real array", *notes, "save the waveform as one"]))
    longest = max(columns, key=lambda column: column.length).name
    shared = {name: value for name, value in scalars.items() if OWN not in name}
    rpm = _nearest(scalars, longest, rf"(?!.*(?:{RATING}).*rpm).*rpm", _REAL)
    return Sheet(
        tuple(columns),
        rpm=None if rpm is None else float(rpm),
        notes=tuple(notes),
        unread=tuple(unread),
        unit=canonical_unit(_nearest(shared, longest, _UNIT_OF_ALL, _STRING)),
    )


def as_rows(array: NDArray[Any]) -> NDArray[Any]:
    """View an array with one row per channel, taking its longer side for time."""
    matrix = np.atleast_2d(array.squeeze())
    check_columns(min(matrix.shape))
    return matrix if matrix.shape[0] < matrix.shape[1] else matrix.T


def _flatten(value: Any, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if isinstance(value, Mapping):
        for key, member in value.items():
            if not key.startswith("__"):
                yield from _flatten(member, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for index, member in enumerate(value, 1):
            yield from _flatten(member, f"{name}[{index}]")
    elif fields := np.asarray(value).dtype.names:
        yield from _flatten({field: value[field] for field in fields}, name)
    else:
        yield name, np.asarray(value)


def _in_base_units(scalars: Variables) -> Variables:
    """Turn a rate into hertz and a step into seconds, where another unit is stated for it."""
    converted = dict(scalars)
    for key, value in scalars.items():
        if value.dtype.kind not in _REAL or not (match := _RATE_OR_STEP.fullmatch(key)):
            continue
        stated = [match["unit"], *(scalars.get(key + ending) for ending in _UNIT_ENDINGS)]
        if match["step"]:
            stated += [scalars.get(match["scope"] + name) for name in ("time_unit", "time_units")]
        units = (canonical_unit(str(np.squeeze(unit))) for unit in stated if unit is not None)
        factors = (conversion(unit or "", "s" if match["step"] else "Hz") for unit in units)
        if factor := next(filter(None, factors), None):
            converted[match["name"]] = value.astype(np.float64) * factor
    return converted


def _rate(scalars: Variables, name: str) -> float | None:
    leaf = re.escape(name.rpartition(".")[2])
    for pattern in (f"(?:{RATE_NAME})_{leaf}|{leaf}_(?:{RATE_NAME})", RATE_NAME):
        if (rate_hz := _nearest(scalars, name, pattern, _REAL)) is not None:
            return float(rate_hz)
    # A step of 1 or more is in some smaller unit than seconds.
    if (step_s := _nearest(scalars, name, STEP_NAME, _REAL)) and step_s < 1:
        return simplest(1 / step_s, 1e-7) if step_s > 0 else None  # it may be a float32
    # Beside a sample rate, a plain `rate` is the shaft's; so it comes last.
    rate_hz = _nearest(scalars, name, "rate", _REAL)
    return None if rate_hz is None else float(rate_hz)


def _nearest(scalars: Variables, name: str, pattern: str, kinds: str, own: bool = False) -> Any:
    """Return the matching scalar closest to `name` in the tree, if the closest ones agree."""
    for key, value in scalars.items():
        owner, _, attribute = key.partition(OWN)
        if owner == name and value.dtype.kind in kinds and re.fullmatch(pattern, attribute, re.I):
            return value.item()
    if own:
        return None
    *parents, leaf = name.split(".")
    element = re.search(r"\[\d+\]$", leaf)  # the fields of a struct array come as parallel lists
    pattern = f"(?:{pattern})" + (f"(?:{re.escape(element[0])})?" if element else "")
    for depth in range(len(parents), -1, -1):
        scope = "".join(f"{parent}." for parent in parents[:depth])
        found = {
            value.item()
            for key, value in scalars.items()
            if value.dtype.kind in kinds
            and key.startswith(scope)
            and re.fullmatch(pattern, key.rpartition(".")[2], re.IGNORECASE)
        }
        if found:
            return found.pop() if len(found) == 1 else None
    return None
