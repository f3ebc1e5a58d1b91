"""NI's TDMS, through npTDMS."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from rotorwatch.errors import InputError, require_extra
from rotorwatch.recordings.formats.headings import parse_heading
from rotorwatch.recordings.limits import check_columns
from rotorwatch.recordings.sheet import Column, Sheet
from rotorwatch.recordings.timing import simplest
from rotorwatch.recordings.units import canonical_unit, seconds_per_unit

log = logging.getLogger(__name__)

# TDMS counts from 1904, and a waveform with no start time has that moment as its own.
_NO_START = np.datetime64("1904-01-02")


def load(path: Path) -> Iterator[Sheet]:
    """Yield the numeric channels of all groups in blocks."""
    nptdms = require_extra("nptdms", "tdms")
    with path.open("rb") as raw, nptdms.TdmsFile.open(raw) as file:
        if file.file_status.incomplete_final_segment:
            log.warning("%s: it is cut short; reading the samples that are there", path)
        channels = [channel for group in file.groups() for channel in group.channels()]
        check_columns(len(channels))
        uses = Counter(channel.name for channel in channels)
        columns, notes, spectra = [], [], 0
        for number, channel in enumerate(channels, 1):
            name = (
                channel.name if uses[channel.name] == 1 else f"{channel.group_name}/{channel.name}"
            )
            if len(channel) == 0 or channel.dtype.kind not in "iuf":
                notes.append(f"column {number} ({name}) holds no numbers")
            elif _axis_unit(channel) in ("Hz", "kHz"):
                notes.append(f"column {number} ({name}) is a spectrum")
                spectra += 1
            else:
                columns.append(_column(number, name, channel))
        if spectra and not columns:
            raise InputError("it holds a spectrum, not a waveform; export the time signal")
        started = _started(channels[columns[0].number - 1]) if columns else None
        yield from Sheet(tuple(columns), started=started, notes=tuple(notes)).blocks()


def _axis_unit(channel: Any) -> str:
    return canonical_unit(str(channel.properties.get("wf_xunit_string", ""))) or "s"


def _column(number: int, name: str, channel: Any) -> Column:
    heading = parse_heading(name, number)
    step = float(channel.properties.get("wf_increment", 0))
    # LabVIEW writes a step of 1 for data that was never given one.
    step_s = step * (seconds_per_unit(_axis_unit(channel)) or 0) if step != 1 else 0
    return Column(
        number,
        heading.name,
        channel,
        unit=canonical_unit(str(channel.properties.get("unit_string", ""))) or heading.unit,
        rate_hz=simplest(1 / step_s, 0) if step_s > 0 else None,
        length=len(channel),
        heading=heading.text,
    )


def _started(channel: Any) -> datetime | None:
    start = channel.properties.get("wf_start_time")
    if isinstance(start, np.datetime64) and start > _NO_START:
        moment: datetime = start.astype("datetime64[us]").item()
        return moment.replace(tzinfo=UTC)
    return None
