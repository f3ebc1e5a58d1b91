"""Which existing files a command may replace: earlier results, and never the user's data."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from rotorwatch.errors import InputError

# A shorter table is a note, or a result of another program.
_FEWEST_SAMPLES = 32
# An output may be the newer version of what these options name.
_RENEWED = {"--model": "--output"}
_START_BYTES = 64
_HISTORY_START, _CAPTURE_START = b"SQLite format 3\0", b"# rotorwatch recording"
# How each table of results starts.
_RESULTS_START = re.compile(
    rb"Channel,Finding,|Number,Name,Unit,|label,frames,right,|file,frame,label,|index,file,channel,"
    rb"|time,machine,node_id,|machine,point,|shaft,component,line,"
)
_MODEL_START = re.compile(rb'\{\s*"format": "rotorwatch-model"')


def check_replaceable(
    path: Path, option: str, words: Sequence[str], waveform: bool = False
) -> None:
    """Refuse an output that is another of the command's `words`, or holds data.

    A `waveform` may replace one that rotorwatch wrote.
    """
    parts = [
        part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    named = [word for before, word in pairwise(parts) if _RENEWED.get(before) != option]
    is_file = path.is_file()
    # A new file with a plain name may be spelled like a value, as in `--method klid -o klid`.
    if (is_file or path.suffix) and sum(_is_same(word, path) for word in named) > 1:
        raise InputError(f"{path} is named twice, and writing would replace it: give a new name")
    if not is_file:
        return
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if start.startswith(_HISTORY_START):
        what = None if option == "--backup" else "a database"
    elif _MODEL_START.match(start) or _is_printed_json(path, start):
        what = None
    elif path.suffix.lower() == ".toml":
        what = "a machine's or a plant's description"
    elif (waveform and start.startswith(_CAPTURE_START)) or start.startswith(b"<"):
        what = None  # a capture, or a page, which it would be slow to try as text
    else:
        what = _data_in(path, bool(_RESULTS_START.match(start)), [Path(word) for word in named])
    if what:
        raise InputError(f"{path} is {what}, and writing would replace it: give a new name")


def _is_printed_json(path: Path, start: bytes) -> bool:
    """Whether it is spelled just as `--json` prints, and has no Edge Impulse payload."""
    from rotorwatch.recordings.formats.edge_impulse import MAX_JSON_BYTES

    if start.startswith(b'{"') and path.stat().st_size <= MAX_JSON_BYTES:
        with suppress(ValueError, RecursionError):
            document = json.loads(text := path.read_text("ascii"))
            return "payload" not in document and text == json.dumps(document) + "\n"
    return False


def _is_same(word: str, path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(word)
    return os.path.normcase(os.path.realpath(word)) == os.path.normcase(os.path.realpath(path))


def _holds_samples(path: Path) -> bool:
    """A table that is refused counts too, since it may only need to be saved another way."""
    from rotorwatch.recordings.formats import load_sheets
    from rotorwatch.recordings.sheet import NoRecordingError

    try:
        return len(next(load_sheets(path, whole=False)).columns[0].values) >= _FEWEST_SAMPLES
    except InputError as error:
        return not isinstance(error, NoRecordingError)


def _data_in(path: Path, is_results: bool, named: Sequence[Path]) -> str | None:
    from rotorwatch.recordings.formats import is_text
    from rotorwatch.recordings.manifest import read_manifest

    if not is_text(path):
        return "a recording"
    with _quietly():
        read_manifest(path)
        return "a manifest"
    with _quietly():
        if not is_results and _holds_samples(path):
            return "a recording"
    # Even one that is damaged or short may be all that is left of that day.
    return "a recording" if any(path.resolve() in _read_through(each) for each in named) else None


def _read_through(given: Path) -> set[Path]:
    """The recordings of a folder of snapshots, a folder of classes, a manifest or a plant."""
    from rotorwatch.recordings import ReadOptions, list_examples, list_snapshots

    paths: list[Path] = []
    with _quietly():
        paths += list_snapshots(given)
    with _quietly():
        paths += [example.path for example in list_examples(given, ReadOptions())]
    if given.suffix.lower() == ".toml":
        from rotorwatch.plant.plant_file import read_plant
        from rotorwatch.plant.points import FolderSettings

        with _quietly():
            for point in read_plant(given).points:
                with _quietly():
                    if isinstance(point.source, FolderSettings):
                        paths += list_snapshots(point.source.path)
    return {path.resolve() for path in paths}


@contextmanager
def _quietly() -> Iterator[None]:
    """Try a file as something that it may well not be."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with suppress(InputError, OSError):
            yield
    finally:
        logging.disable(before)
