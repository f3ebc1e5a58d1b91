"""WAV and FLAC, through soundfile. Whole numbers are scaled so that full scale is 1."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import soundfile

from rotorwatch.recordings.limits import block_rows, check_columns
from rotorwatch.recordings.sheet import Column, Sheet, placeholder

log = logging.getLogger(__name__)

# How libsndfile's log tells that the header promises more samples than the file holds.
_CUT_SHORT = re.compile(r"^data\s*: \d+ \(should be \d+\)", re.MULTILINE)


def load(path: Path) -> Iterator[Sheet]:
    """Yield the channels in blocks."""
    with path.open("rb") as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:
        check_columns(file.channels)
        if _CUT_SHORT.search(file.extra_info):
            log.warning("%s: it is cut short; reading the %d samples there", path, file.frames)
        rate_hz, rows = float(file.samplerate), block_rows(file.channels)
        while len(block := file.read(rows, dtype="float32", always_2d=True)):
            columns = tuple(
                Column(n, placeholder(n), values, None, rate_hz, file.frames, waveform=True)
                for n, values in enumerate(block.T, 1)
            )
            yield Sheet(columns, share_read=file.tell() / file.frames)
