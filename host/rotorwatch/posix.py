"""Every call that only a POSIX system has. A port to another system starts here."""

import os
import subprocess
from collections.abc import Sequence
from typing import IO


def try_lock(file: IO[bytes]) -> bool:
    """Lock an open file for as long as it stays open. False if someone else holds it."""
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def spawn_on_line(
    command: Sequence[str], line: int, inherited: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Start a program whose standard input and output are the descriptor `line`.

    It gets a session of its own, so that Ctrl-C reaches only us, and we end it in good order.
    """
    return subprocess.Popen(
        command, stdin=line, stdout=line, pass_fds=inherited, start_new_session=True
    )


class PseudoTerminal:
    """A serial device named `path` for others to open. Its far end is the descriptor `line`."""

    def __init__(self) -> None:
        import tty

        # The device is kept open here too, or `line` would hang up whenever a client leaves.
        self.line, self._device = os.openpty()
        tty.setraw(self._device)
        self.path = os.ttyname(self._device)

    def close(self) -> None:
        os.close(self.line)
        os.close(self._device)
