"""A pyserial port whose far end is a child process."""

import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol
from urllib.parse import parse_qsl

from rotorwatch import posix
from rotorwatch.errors import NodeError
from rotorwatch.node.urls.socket_serial import SocketSerial

_EXIT_PATIENCE_S = 2.0


class Device(Protocol):
    """Whatever stands at the far end of a `ChildSerial`."""

    def check(self) -> None:
        """Raise `NodeError` if it has failed."""

    def power_cycle(self) -> None:
        """Cut its power and restore it. The line stays."""

    def close(self) -> None: ...


class ChildProcess:
    """A program that has the serial line as its standard input and output, and ends with it."""

    def __init__(self, command: Sequence[str], line: int) -> None:
        self._command = command
        self._line = line
        self._process = posix.spawn_on_line(command, line)

    def check(self) -> None:
        if (status := self._process.poll()) is not None:
            raise NodeError(f"the node's process ended unexpectedly, with status {status}")

    def power_cycle(self) -> None:
        self._process.kill()
        self._process.wait()
        self._process = posix.spawn_on_line(self._command, self._line)

    def close(self) -> None:
        try:
            self._process.wait(_EXIT_PATIENCE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class ChildSerial(SocketSerial):
    """The port `NAME://FLASHFILE?OPTION=VALUE&...`. A subclass gives `command` or `attach`."""

    device: Device

    def command(self, path: Path, query: dict[str, str]) -> Sequence[str]:
        """The child's command line."""
        raise NotImplementedError

    def attach(self, path: Path, query: dict[str, str], line: int) -> Device:
        """Start the far end on the descriptor `line`."""
        return ChildProcess(self.command(path, query), line)

    def power_cycle(self) -> None:
        self.device.power_cycle()

    def open(self) -> None:
        scheme, _, rest = str(self.port).partition("://")
        path, _, query = rest.partition("?")
        if not path:
            raise NodeError(f"name the file that holds the node's flash: {scheme}://node.flash")
        near, self._far = socket.socketpair()
        try:
            options = dict(parse_qsl(query, keep_blank_values=True))
            self.device = self.attach(Path(path).expanduser(), options, self._far.fileno())
        except BaseException:
            near.close()
            self._far.close()
            raise
        self.take(near)

    def close(self) -> None:
        if self.is_open:
            super().close()
            self.device.close()
            self._far.close()

    def _check(self) -> None:
        self.device.check()
