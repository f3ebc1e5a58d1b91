"""One thin reader per file format, each imported only when a file needs it."""

from __future__ import annotations

import importlib
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rotorwatch.errors import InputError, RotorwatchError
from rotorwatch.recordings.limits import check_bytes
from rotorwatch.recordings.sheet import Sheet


class NoRecordingError(InputError):
    """A file is something else altogether, such as a note, rather than a damaged recording."""


@dataclass(frozen=True)
class Format:
    """A format, its module here with `load(path) -> Iterator[Sheet]`, and how its files start."""

    name: str
    module: str
    signature: re.Pattern[bytes]
    streams: bool = False


_FORMATS = (
    Format("MAT", "matlab", re.compile(rb"MATLAB \d|.{124}(\x00\x01IM|\x01\x00MI)", re.DOTALL)),
    Format("audio", "audio", re.compile(rb"(RIFF|RIFX|RF64)....WAVE|fLaC", re.DOTALL), True),
    Format("TDMS", "tdms", re.compile(rb"TDSm"), True),
    Format("NPY", "npy", re.compile(rb"\x93NUMPY"), True),
    Format("NPZ", "npz", re.compile(rb"PK\x03\x04.{26}[^\x00]+?\.npy", re.DOTALL)),
    Format("spreadsheet", "spreadsheet", re.compile(rb"PK\x03\x04")),
    Format(
        "UFF", "uff", re.compile(rb"\s*? {4}-1 *\r?\n {2,5}\d{1,4}(b| {8}| *\r?\n[^\n]*[A-Za-z])")
    ),
    Format("delimited text", "text", re.compile(rb""), True),
)
_SIGNATURE_BYTES = 512


def file_size(path: Path) -> int:
    """Return the size of a file, refusing a folder, or a pipe or device that might never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is not a regular file; give the path of one file")
    return status.st_size


def _identify(path: Path) -> Format:
    """Tell a file's format from its first bytes, since instruments name files as they like."""
    with path.open("rb", buffering=0) as file:
        start = file.read(_SIGNATURE_BYTES)
    return next(format_ for format_ in _FORMATS if format_.signature.match(start))


def load_sheets(path: Path, *, whole: bool) -> Iterator[Sheet]:
    """Yield a file's blocks. `whole` says that the caller is going to keep them all."""
    size = file_size(path)
    format_ = _identify(path)
    if whole or not format_.streams:
        check_bytes(size, "its size is")
    module = importlib.import_module(f"{__name__}.{format_.module}")
    try:
        yield from module.load(path)
    except (RotorwatchError, ImportError):
        raise
    except Exception as error:  # the libraries have no common error, and pyuff raises Exception
        raise InputError(
            f"it is damaged, or not the {format_.name} file that it starts as "
            f"({str(error) or type(error).__name__}); export or copy it again"
        ) from error
