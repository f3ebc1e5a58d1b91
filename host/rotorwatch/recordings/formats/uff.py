"""Universal File Format, data sets 58 and 58b, through pyuff."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rotorwatch.errors import InputError, require_extra
from rotorwatch.recordings.limits import check_columns
from rotorwatch.recordings.sheet import Column, Sheet, placeholder
from rotorwatch.recordings.timing import simplest
from rotorwatch.recordings.units import canonical_unit, seconds_per_unit

# Codes of data set 58, records 6 to 8.
_FUNCTION_DATA_SET = 58
_GENERAL, _TIME_RESPONSE = 0, 1
_FREQUENCY_AXIS = 18
_EVEN_SPACING = 1
# The step is written as E13.5, which keeps this many digits after the first.
_STEP_DECIMALS = 5
_TAIL_BYTES = 1024


def load(path: Path) -> Iterator[Sheet]:
    """Yield the time responses as one block."""
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        if not raw.read().rstrip(b" \r\n\0\x1a").endswith(b" -1"):  # pyuff drops such a set unseen
            raise InputError("its last data set is cut short; export or copy the file again")
    file = require_extra("pyuff", "formats").UFF(str(path))
    indices = np.flatnonzero(np.asarray(file.get_set_types()) == _FUNCTION_DATA_SET)
    check_columns(len(indices))
    functions = [file.read_sets(int(index)) for index in indices]
    if not functions:
        raise InputError("it has no complete data set 58; export the time signal as UFF58")
    numbered = list(enumerate(functions, 1))
    waveforms = [(number, function) for number, function in numbered if _is_waveform(function)]
    if not waveforms:
        raise InputError(
            f"it holds a spectrum or another derived function ({functions[0]['id1']}), "
            "not a waveform; export the time signal"
        )
    columns = [_column(number, function) for number, function in waveforms]
    first = waveforms[0][1]
    if first["abscissa_spacing"] != _EVEN_SPACING:
        times = first["x"] * _axis_unit_s(first)
        columns.append(Column(len(functions) + 1, "time", times, "s", length=len(times)))
    notes = tuple(f"column {n} is not a waveform" for n, f in numbered if not _is_waveform(f))
    yield Sheet(tuple(columns), notes=notes)


def _is_waveform(function: dict[str, Any]) -> bool:
    return (
        function["func_type"] in (_GENERAL, _TIME_RESPONSE)
        and function["abscissa_spec_data_type"] != _FREQUENCY_AXIS
        and canonical_unit(function["abscissa_axis_units_lab"]) not in ("Hz", "kHz")
        and not np.iscomplexobj(function["data"])
    )


def _axis_unit_s(function: dict[str, Any]) -> float:
    return seconds_per_unit(canonical_unit(function["abscissa_axis_units_lab"])) or 1.0


def _column(number: int, function: dict[str, Any]) -> Column:
    values, step = function["data"], function["abscissa_inc"]
    if len(values) < function["num_pts"]:
        raise InputError(f"function {number} is cut short; export or copy the file again")
    rate_hz = None
    if function["abscissa_spacing"] == _EVEN_SPACING and step > 0:
        rounding = 0.5 * 10.0 ** (math.floor(math.log10(step)) - _STEP_DECIMALS)
        rate_hz = simplest(1 / (step * _axis_unit_s(function)), rounding / step)
    labels = (function[key] for key in ("id1", "rsp_ent_name", "ordinate_axis_lab"))
    name = next((label for label in labels if label not in ("", "NONE")), placeholder(number))
    unit = canonical_unit(function["ordinate_axis_units_lab"])
    count = function["num_pts"]  # some writers pad the last line with zeros
    return Column(number, name, values[:count], unit, rate_hz, count, waveform=True)
