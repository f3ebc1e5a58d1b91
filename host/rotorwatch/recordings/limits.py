"""How much a reader accepts. Sizes are checked before the memory is taken."""

from __future__ import annotations

from rotorwatch.errors import InputError

# Several times the largest modular acquisition chassis; more means rows and columns are swapped.
MAX_COLUMNS = 1024
# What is held at once, packed or unpacked. Reading peaks at a few times this on an 8 GB laptop.
MAX_BYTES = 1 << 30
MAX_VALUES = MAX_BYTES // 8
# Rows in a block of a binary file: ten seconds of a fast accelerometer, 1 MB per channel.
BLOCK_ROWS = 1 << 18

_CURE = "split it, or save it as delimited text, WAV, NPY or TDMS for commands that stream"


def check_bytes(size: int, what: str, limit: int = MAX_BYTES) -> None:
    """Refuse a file, or its unpacked contents, beyond `limit`."""
    if size > limit:
        raise InputError(f"{what} {size >> 20} MiB, over the limit of {limit >> 20} MiB; {_CURE}")


def check_values(count: int) -> None:
    """Refuse to hold more than MAX_VALUES samples at once."""
    if count > MAX_VALUES:
        raise InputError(f"it has more than {MAX_VALUES:,} values, the limit at once; {_CURE}")


def check_columns(count: int) -> None:
    """Refuse more than MAX_COLUMNS columns."""
    if count > MAX_COLUMNS:
        raise InputError(
            f"it has {count} columns, over the limit of {MAX_COLUMNS}; "
            "save it with one column per channel and one row per sample"
        )
