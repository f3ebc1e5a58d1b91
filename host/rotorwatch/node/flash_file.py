"""The file that holds a virtual node's flash: a header, then the store's sectors."""

import secrets
from pathlib import Path
from typing import IO

from rotorwatch import posix
from rotorwatch.bindings.protocol import BENCH, NODE_ID_BYTES
from rotorwatch.errors import NodeError
from rotorwatch.files import write_bytes
from rotorwatch.node.ports import PortBusyError

_TITLE = b"rotorwatch virtual node flash 1\n".ljust(BENCH.FLASH_HEADER_BYTES - NODE_ID_BYTES, b"\0")
_FILE_BYTES = BENCH.FLASH_HEADER_BYTES + BENCH.STORE_BYTES


def open_flash_file(path: Path) -> IO[bytes]:
    """Open and lock the file. One that is missing or empty becomes a new node with its own ID."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        write_bytes(path, _TITLE + secrets.token_bytes(NODE_ID_BYTES) + b"\xff" * BENCH.STORE_BYTES)
    try:
        file = path.open("r+b")
    except OSError as error:
        raise NodeError(f"cannot open the flash file {path}: {error.strerror}") from error
    if not posix.try_lock(file):
        file.close()
        raise PortBusyError(f"{path} is busy: another program is running that virtual node")
    if path.stat().st_size != _FILE_BYTES or file.read(len(_TITLE)) != _TITLE:
        file.close()
        raise NodeError(f"{path} is not a virtual node's flash, and is left alone: name a new file")
    return file
