"""The library's messages for the user, on standard error."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

LIKE_FILES_NAMED = 3  # a logger writes a thousand files alike, and each draws the same remark
_READERS = "rotorwatch.recordings"


@contextmanager
def messages_shown() -> Iterator[None]:
    """Print messages meanwhile. A reader's remark on many files is counted after the first few."""
    remarks: Counter[str] = Counter()

    def is_news(record: logging.LogRecord) -> bool:
        if not (record.name.startswith(_READERS) and str(record.msg).startswith("%s: ")):
            return True
        remark = record.getMessage().partition(": ")[2]
        remarks[remark] += 1
        return remarks[remark] <= LIKE_FILES_NAMED

    handler, log = logging.StreamHandler(), logging.getLogger("rotorwatch")
    handler.addFilter(is_news)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        for remark, count in remarks.items():
            if count > LIKE_FILES_NAMED:
                log.warning("%d more file(s): %s", count - LIKE_FILES_NAMED, remark)
        log.removeHandler(handler)
