"""Find the recordings in a folder, and put them in the order in which they were taken."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from rotorwatch.errors import InputError
from rotorwatch.files import StrPath
from rotorwatch.progress import Progress
from rotorwatch.recordings.batch import map_ordered
from rotorwatch.recordings.clutter import is_clutter, is_other_file, unpacked_name
from rotorwatch.recordings.formats import load_sheets
from rotorwatch.recordings.lost_channels import read_remaining
from rotorwatch.recordings.options import ReadOptions
from rotorwatch.recordings.ordering import in_natural_order, main_series
from rotorwatch.recordings.reading import naming, read_with
from rotorwatch.recordings.recording import Recording
from rotorwatch.recordings.sheet import NoRecordingError

log = logging.getLogger(__name__)

# These are recordings in a folder where they outnumber the others, and else lie beside them.
_MAY_BE_RECORDING = re.compile(r"\.(json|zip)$", re.IGNORECASE)
_MOST_NAMED = 8
# A page of notes. Few recordings are as small.
_NOTE_BYTES = 4096


def list_files(folder: Path) -> list[Path]:
    """Return the recordings of a folder in order, and name its other files.

    A file that is tiny, or of another type than most, is a stray unless it reads.
    """
    names, strays = split_entries(folder)
    paths = [folder / name for name in in_natural_order(names)]
    types = Counter(map(_file_type, paths))
    recordings = []
    for path in paths:
        usual = 2 * types[_file_type(path)] > len(paths) and path.stat().st_size > _NOTE_BYTES
        if usual or _starts_as_recording(path):
            recordings.append(path)
        else:
            strays.append(path.name)
    name_strays(folder, strays)
    return recordings


def _file_type(path: Path) -> str:
    return "" if path.suffix[1:].isdecimal() else path.suffix.lower()


def _starts_as_recording(path: Path) -> bool:
    try:
        next(load_sheets(path, whole=False), None)
    except NoRecordingError:
        return False
    except (InputError, OSError):
        pass  # a damaged recording is reported with its cause when it is read
    return True


def split_entries(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names of the files that may be recordings, and of everything else."""
    entries = list_entries(folder)
    files = [entry.name for entry in entries if entry.is_file() and not is_clutter(entry.name)]
    present = set(files)
    files = [
        name for name in files if unpacked_name(name) == name or unpacked_name(name) not in present
    ]
    names = [name for name in files if not is_other_file(name)]
    rivals = [name for name in files if _MAY_BE_RECORDING.search(unpacked_name(name))]
    if len(rivals) > 2 * len(names) and (
        len(rivals) > 2 or all(_starts_as_recording(folder / n) for n in rivals)
    ):
        names += rivals
    kept = set(names)
    return names, [entry.name for entry in entries if entry.name not in kept]


def list_entries(folder: Path) -> list[os.DirEntry[str]]:
    """Return everything in a folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds the recordings")
    with naming(folder), os.scandir(folder) as entries:
        return list(entries)


def name_strays(folder: Path, names: Sequence[str]) -> None:
    """Tell the user which entries of a folder are passed over."""
    if names:
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        log.warning("%s: passed over %s%s", folder, ", ".join(sorted(names)[:_MOST_NAMED]), more)


def list_snapshots(folder: StrPath) -> list[Path]:
    """Return a folder's snapshots by the time in their names, or else in natural order.

    Where most names follow one pattern, such as `acc_00001.csv`, those that do not continue it
    are strays: a manifest, or a series of temperatures, must not shift the snapshots' indices.
    """
    root = Path(folder)
    names, strays = split_entries(root)
    if not names:
        raise InputError(f"{root} holds no recordings; give a folder with a file per snapshot")
    with naming(root):
        snapshots = main_series(names)
    name_strays(root, [*strays, *set(names).difference(snapshots)])
    return [root / name for name in snapshots]


def read_snapshots(
    paths: Sequence[Path],
    options: ReadOptions,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Path, Recording | None]]:
    """Yield each path with its recording, or with None and a warning if it is unreadable.

    If none can be read the cause is rather an option, and the first error is raised.
    """
    for path, result in attempt_snapshots(paths, options, executor, progress):
        if isinstance(result, InputError):
            log.warning("passed over %s", result)
        yield path, result if isinstance(result, Recording) else None


def attempt_snapshots(
    paths: Sequence[Path],
    options: ReadOptions,
    executor: Executor | None,
    progress: Progress | None,
    whole: bool = True,
) -> Iterator[tuple[Path, Recording | InputError]]:
    """As `read_snapshots`, but an unreadable file comes with its error, and with no warning.

    One that need not be `whole` may lack some of the chosen channels.
    """
    errors: list[InputError] = []  # held back until some file proves readable
    any_read = False
    results = map_ordered(
        partial(_attempt, options=options, whole=whole), paths, executor, progress
    )
    for index, result in enumerate(results):
        if isinstance(result, InputError):
            errors.append(result)
            if not any_read:
                continue
        any_read = True
        first = index - len(errors) + isinstance(result, InputError)
        yield from zip(paths[first:], errors, strict=False)
        errors.clear()
        if isinstance(result, Recording):
            yield paths[index], result
    if errors:
        raise errors[0]


def _attempt(path: Path, options: ReadOptions, whole: bool) -> Recording | InputError:
    read = partial(read_with, path)
    try:
        return read(options) if whole else read_remaining(read, options)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds on to the file's data
