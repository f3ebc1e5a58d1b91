"""NumPy's NPZ archives."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rotorwatch.recordings.formats.variables import sheet_of_variables
from rotorwatch.recordings.limits import check_bytes
from rotorwatch.recordings.sheet import Sheet


def load(path: Path) -> Iterator[Sheet]:
    """Yield all arrays as one block. Pickled objects are refused, since they can run code."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        check_bytes(sum(member.file_size for member in archive.zip.infolist()), "it unpacks to")
        yield sheet_of_variables(dict(archive))
