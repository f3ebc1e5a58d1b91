"""A pyserial port whose far end is a child process."""

import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import parse_qsl

from serial import PortNotOpenError, SerialBase, SerialException
from serial.serialutil import Timeout

from rotorwatch import posix
from rotorwatch.errors import NodeError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_READ_LIMIT = 65536  # more than the longest frame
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


class ChildSerial(SerialBase):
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
        self._near, self._far = socket.socketpair()
        try:
            options = dict(parse_qsl(query, keep_blank_values=True))
            self.device = self.attach(Path(path).expanduser(), options, self._far.fileno())
        except BaseException:
            self._near.close()
            self._far.close()
            raise
        self.is_open = True

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._near.close()
            self.device.close()
            self._far.close()

    def fileno(self) -> int:
        return self._line().fileno()

    @property
    def in_waiting(self) -> int:
        line = self._line()
        line.settimeout(0)
        try:
            return len(line.recv(_READ_LIMIT, socket.MSG_PEEK))
        except BlockingIOError:
            self.device.check()
            return 0

    def read(self, size: int = 1) -> bytes:
        line, deadline, received = self._line(), Timeout(self.timeout), b""  # type: ignore[arg-type]
        while len(received) < size:
            line.settimeout(deadline.time_left())
            try:
                received += line.recv(size - len(received))
            except (TimeoutError, BlockingIOError):
                self.device.check()
                break
        return received

    def write(self, data: "ReadableBuffer") -> int:
        line = self._line()
        line.settimeout(self.write_timeout)
        try:
            line.sendall(data)
        except (TimeoutError, BlockingIOError) as error:
            self.device.check()
            raise SerialException("the node takes no more bytes") from error
        return memoryview(data).nbytes

    def reset_input_buffer(self) -> None:
        while waiting := self.in_waiting:
            self.read(waiting)

    def reset_output_buffer(self) -> None:
        """Nothing is ever held back."""

    def _line(self) -> socket.socket:
        if not self.is_open:
            raise PortNotOpenError
        return self._near

    def _ignore(self) -> None:
        """A socket has no baud rate, parity or modem lines."""

    _reconfigure_port = _update_dtr_state = _update_rts_state = _update_break_state = _ignore
