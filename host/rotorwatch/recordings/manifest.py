"""Manifests: tables of recordings and their labels, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import logging
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rotorwatch.errors import InputError
from rotorwatch.recordings.formats import file_size
from rotorwatch.recordings.formats.cells import EMPTY_CELLS, may_be_grouped, parse_number
from rotorwatch.recordings.limits import check_bytes
from rotorwatch.recordings.rows import Rows, delimited_rows
from rotorwatch.recordings.units import known_unit

log = logging.getLogger(__name__)

# A hundred thousand rows with long paths.
MAX_MANIFEST_BYTES = 32 << 20
_COLUMNS = ("path", "label", "rate", "rpm", "channel", "unit", "group")
# Ignoring these would lose a rate without a word, so they stand in where there is no `rate`.
_RATE_HEADING = re.compile(r"rate hz|sampl(e|ing) rate( hz)?")
_NO_UNITS = (*EMPTY_CELLS, "text", "string")


@dataclass(frozen=True)
class Entry:
    """One row of a manifest; a cell that is absent or empty is None or ()."""

    path: Path
    label: str
    rate_hz: float | None
    rpm: float | None
    channels: tuple[str, ...]
    unit: str | None
    group: str | None


def read_manifest(path: Path) -> list[Entry]:
    """Return a manifest's entries, having checked that their files exist."""
    names, rows = _find_table(path)
    entries: list[Entry] = []
    for line, cells in rows:
        row = dict(zip(names, cells, strict=False))
        if not any(cells) or cells[0].startswith("```") or (not entries and _is_units_row(row)):
            continue
        try:
            if any(cells[len(names) :]):
                raise InputError("it has more cells than the heading; quote cells with separators")
            entries.append(_entry(row, path.parent))
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    if not entries:
        raise InputError("it lists no recordings; add a row for each below the heading")
    _check_labels(entries)
    return entries


def _find_table(path: Path) -> tuple[list[str], Rows]:
    """Return the column names and the rows below them, for the delimiter that shows them."""
    for rows in _readings(path):
        for index, (_, cells) in enumerate(rows):
            names = [_column_name(cell) for cell in cells]
            if "path" in names and "label" in names:
                if "rate" not in names:
                    names = list(map(_as_rate, names))
                if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                    raise InputError(f"it has two {twice[0]} columns; remove one")
                return names, rows[index + 1 :]
    raise InputError(
        "it has no heading with the columns path and label; "
        "give such a manifest, or a folder with a subfolder per class"
    )


def _readings(path: Path) -> Iterator[Rows]:
    check_bytes(file_size(path), "the manifest's size is", MAX_MANIFEST_BYTES)
    try:
        yield from delimited_rows(path)
    except (UnicodeError, csv.Error) as error:
        raise InputError(
            f"it does not read as a CSV manifest ({error}); save it as CSV UTF-8"
        ) from error


def _column_name(cell: str) -> str:
    plain = unicodedata.normalize("NFKC", cell).casefold().replace("_", " ")
    return re.sub(r"\s*[(\[](hz|rpm|1/min)[)\]]$", "", plain).strip()


def _as_rate(name: str) -> str:
    if re.fullmatch(r"(sampl\w+ )?rate\s*[(\[].*", name):
        raise InputError(f"the column {name!r} is not in hertz; convert it and call it rate")
    return "rate" if _RATE_HEADING.fullmatch(name) else name


def _is_units_row(row: dict[str, str]) -> bool:
    if known_unit(row.get("rate", "")) == "kHz":
        raise InputError("its rates are in kHz; convert them to hertz")
    return all(row.get(name, "").strip("[]()") in _NO_UNITS for name in ("path", "label"))


def _entry(row: dict[str, str], folder: Path) -> Entry:
    for column in ("path", "label"):
        if not row.get(column):
            raise InputError(f"its {column} is empty; fill it in, or remove the row")
    label = unicodedata.normalize("NFC", row["label"])
    if any(unicodedata.category(character) == "Cc" for character in label):
        raise InputError(f"the label {label!r} holds a control character; remove it")
    # A manifest written on Windows has backslashes.
    path = folder / row["path"].replace("\\", "/")
    if "\0" in row["path"] or not path.is_file():
        raise InputError(f"there is no file {str(path)!r}; paths are relative to the manifest")
    return Entry(
        path,
        label,
        _positive(row, "rate", "hz"),
        _positive(row, "rpm", "rpm"),
        channels_in(row.get("channel", "")),
        row.get("unit") or None,
        row.get("group") or None,
    )


def channels_in(cell: str) -> tuple[str, ...]:
    """The channels of a cell such as `x|y`. A spreadsheet may have written 2 as 2.0."""
    wishes = (wish.strip() for wish in re.split(r"[;|]", cell))
    return tuple(re.sub(r"^(\d+)[.,]0$", r"\1", wish) for wish in wishes if wish)


def _positive(row: dict[str, str], column: str, unit: str) -> float | None:
    cell = row.get(column, "")
    if cell in EMPTY_CELLS and not cell.startswith("#"):
        return None
    digits = "".join(cell.lower().removesuffix(unit).split())
    if may_be_grouped(digits):
        raise InputError(
            f"the {column} {cell!r} may have a decimal mark or a thousands separator; "
            f"write {re.sub('[.,]', '', digits)}, or add a decimal"
        )
    try:
        value = parse_number(digits, ".")
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise InputError(f"the {column} {cell!r} is not a positive number; correct or empty it")
    return value


def _check_labels(entries: list[Entry]) -> None:
    """Refuse slips that would silently split a class in two, or put one signal in two."""
    spellings: dict[str, str] = {}
    labels: dict[tuple[Path, tuple[str, ...]], str] = {}
    for entry in entries:
        key = unicodedata.normalize("NFKC", entry.label).casefold().rstrip(".")
        if (other := spellings.setdefault(key, entry.label)) != entry.label:
            raise InputError(f"the labels {other!r} and {entry.label!r} look alike; use one")
        signal = (entry.path, entry.channels)
        if signal in labels and labels[signal] != entry.label:
            raise InputError(f"{entry.path} has two labels; remove one of its rows")
        if signal in labels:
            log.warning("%s is listed twice in the manifest", entry.path)
        labels[signal] = entry.label
