"""Read a recording from a file of any supported format, or from memory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.progress import Progress
from rotorwatch.recordings.assembly import Assembler
from rotorwatch.recordings.formats import load_sheets
from rotorwatch.recordings.formats.arrays import sheet_in_memory
from rotorwatch.recordings.limits import check_values
from rotorwatch.recordings.options import Channels, ReadOptions
from rotorwatch.recordings.recording import Recording
from rotorwatch.recordings.sheet import Column, Sheet

#: A path, a `Recording`, an array, a DataFrame, or a dict of arrays.
Readable = StrPath | Recording | ArrayLike | Mapping[str, ArrayLike]

_PROGRESS_STEPS = 1000


def read(
    path: Readable,
    *,
    rate: float | None = None,
    unit: str | None = None,
    scale: float = 1.0,
    channel: Channels = None,
    force: bool = False,
) -> Recording:
    """Read a file, an array or a DataFrame.

    Args:
        path: the file. Its format is told from its contents, whatever its name. Or else
            samples in memory, which are copied; the longer side of a matrix is time.
        rate: the sample rate in hertz, for a file that does not give it.
        unit: the unit of the samples after `scale`, for a file that does not give it.
        scale: a factor for every sample.
        channel: one or more of: a name, a unique part of one, a 1-based column number.
        force: accept a rate, unit or channel that the file contradicts.

    Raises:
        InputError: the file cannot be read or contradicts an option.
    """
    return read_with(path, ReadOptions(rate, unit, scale, channel, force))


def read_with(source: Readable, options: ReadOptions, name: str | None = None) -> Recording:
    """Read all of it; see `read`. `name` stands for it in messages and results."""
    name = name or name_of(source)
    with naming(name):
        if isinstance(source, Recording):
            return _read_again(source, options, name)
        sheet = whole_sheet(source)
        assembler = Assembler(sheet, options, name)
        recording = assembler.convert(sheet)
        assembler.finish()
    return recording


def is_path(source: object) -> TypeGuard[StrPath]:
    """Whether a source names a file or a folder, rather than holding samples."""
    return isinstance(source, str | os.PathLike)


def name_of(source: Readable) -> str:
    """What messages and results call a source."""
    if isinstance(source, Recording):
        return source.source
    if is_path(source):
        return os.fspath(source)
    return "the table" if hasattr(source, "columns") else "the array"


def _read_again(recording: Recording, options: ReadOptions, name: str) -> Recording:
    """Apply options to a recording. If it has their unit, it has had their scale too."""
    if options == ReadOptions():
        return recording if name == recording.source else replace(recording, source=name)
    if options.unit and options.unit == recording.unit:
        options = replace(options, scale=1.0)
    if options.channels:
        recording = replace(recording, left_out=(), chosen=True)
    else:  # they have been taken, whatever their names
        options = replace(options, channels=tuple(str(each.number) for each in recording.channels))
    columns = (
        Column(each.number, each.name, row, each.unit, recording.rate_hz, waveform=True)
        for each, row in zip(recording.channels, recording.samples, strict=True)
    )
    return Assembler(Sheet(tuple(columns)), options, name).chosen_from(recording)


def read_blocks(
    path: Readable, options: ReadOptions, progress: Progress | None = None
) -> Iterator[Recording]:
    """Read a file as consecutive blocks of a few megabytes.

    Text, WAV, FLAC, NPY and TDMS files may be of any size; the others come as one block.
    The roles of the columns and the rate of a time column are taken from the first block.
    """
    if not is_path(path):
        yield read_with(path, options)
        return
    with naming(path):
        assembler = None
        for sheet in load_sheets(Path(path), whole=False):
            assembler = assembler or Assembler(sheet, options, os.fspath(path))
            block = assembler.convert(sheet)
            if progress:
                progress(round(_PROGRESS_STEPS * sheet.share_read), _PROGRESS_STEPS)
            if block.length:
                yield block
        if assembler is None:
            raise _no_samples()
        assembler.finish()


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Start the message of any failure to read a file with the file's name."""
    try:
        yield
    except InputError as error:
        error.args = (f"{os.fspath(path) or 'the recording'}: {error}",)
        raise
    except OSError as error:
        reason = error.strerror or error
        raise InputError(
            f"{os.fspath(path)}: {reason}; give the path of a readable file"
        ) from error


def whole_sheet(path: Readable) -> Sheet:
    """All the columns, before any is given a role."""
    if not is_path(path):
        return sheet_in_memory(path)
    sheets = []
    held = 0
    for sheet in load_sheets(Path(path), whole=True):
        held += sum(len(column.values) for column in sheet.columns)
        check_values(max(held, sum(column.length for column in sheet.columns)))
        sheets.append(sheet)
    if not sheets:
        raise _no_samples()
    if len(sheets) == 1:
        return sheets[0]
    columns = (
        replace(parts[-1], values=np.concatenate([part.values for part in parts]))
        for parts in zip(*(sheet.columns for sheet in sheets), strict=True)
    )
    return replace(sheets[0], columns=tuple(columns))


def _no_samples() -> InputError:
    return InputError("it holds no samples; export the recording again")
