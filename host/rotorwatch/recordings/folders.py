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
from rotorwatch.recordings.options import ReadOptions
from rotorwatch.recordings.ordering import in_time_order
from rotorwatch.recordings.reading import naming, read_with
from rotorwatch.recordings.recording import Recording

log = logging.getLogger(__name__)

_OTHER_FILE = re.compile(
    r"\.(md|rst|pdf|docx?|html?|png|jpe?g|gif|svg|json|toml|ya?ml|xml|ini|db|py|m|ipynb|sh|lnk|"
    r"zip|gz|bz2|7z|rar|bak|tmp|part|tdms_index)$",
    re.IGNORECASE,
)
_NOTES_NAME = re.compile(
    r"[.~]|.*~$|__MACOSX$|(read[ _]?me|licen[cs]e|notes?)(\.|$)", re.IGNORECASE
)
_MOST_NAMED = 8


def list_files(folder: Path) -> list[Path]:
    """Return the files of a folder that could be recordings, in order, and name the others."""
    files, strays = [], []
    for entry in list_entries(folder):
        if entry.is_file() and not _OTHER_FILE.search(entry.name) and not is_clutter(entry.name):
            files.append(entry.name)
        else:
            strays.append(entry.name)
    name_strays(folder, strays)
    return [folder / name for name in in_time_order(files)]


def list_entries(folder: Path) -> list[os.DirEntry[str]]:
    """Return everything in a folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds the recordings")
    with naming(folder), os.scandir(folder) as entries:
        return list(entries)


def is_clutter(name: str) -> bool:
    """Tell whether a name is that of a hidden file, a backup or a note."""
    return _NOTES_NAME.match(name) is not None


def name_strays(folder: Path, names: Sequence[str]) -> None:
    """Tell the user which entries of a folder are passed over."""
    if names:
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        log.warning("%s: passed over %s%s", folder, ", ".join(sorted(names)[:_MOST_NAMED]), more)


def list_snapshots(folder: StrPath) -> list[Path]:
    """Return a folder's snapshots by the time in their names, or else in natural order.

    Where most names follow one pattern, such as `acc_00001.csv`, the others are strays: a
    manifest, or a series of temperatures, must not shift the snapshots' indices.
    """
    files = list_files(Path(folder))
    if not files:
        raise InputError(f"{folder} holds no recordings; give a folder with a file per snapshot")
    patterns = [_pattern(file.name) for file in files]
    usual, count = Counter(patterns).most_common(1)[0]
    if 2 * count <= len(files) or count == 1:
        return files
    names = [file.name for file, pattern in zip(files, patterns, strict=True) if pattern == usual]
    name_strays(Path(folder), sorted({file.name for file in files} - set(names)))
    return [Path(folder, name) for name in in_time_order(names)]


def _pattern(name: str) -> tuple[str, str]:
    """Return the word before a name's first number, and its extension if that is a word."""
    start = re.match(r"[^\W\d_]*", name) if re.search(r"\d", name) else None
    extension = re.search(r"\.[a-z]\w*$", name.lower())
    return (start[0].lower() if start else "?", extension[0] if extension else "")


def read_snapshots(
    paths: Sequence[Path],
    options: ReadOptions,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Path, Recording | None]]:
    """Yield each path with its recording, or with None and a warning if it is unreadable.

    If none can be read the cause is rather an option, and the first error is raised.
    """
    errors: list[InputError] = []  # held back until some file proves readable
    any_read = False
    results = map_ordered(partial(_attempt, options=options), paths, executor, progress)
    for index, result in enumerate(results):
        if isinstance(result, InputError):
            errors.append(result)
            if not any_read:
                continue
        any_read = True
        first = index - len(errors) + isinstance(result, InputError)
        for path, error in zip(paths[first:], errors, strict=False):
            log.warning("passed over %s", error)
            yield path, None
        errors.clear()
        if isinstance(result, Recording):
            yield paths[index], result
    if errors:
        raise errors[0]


def _attempt(path: Path, options: ReadOptions) -> Recording | InputError:
    try:
        return read_with(path, options)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds on to the file's data
