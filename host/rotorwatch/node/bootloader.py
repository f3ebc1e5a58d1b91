"""A client of the STM32's ROM bootloader, which speaks ST's AN3155 over a serial line."""

import time
from collections.abc import Sequence
from functools import reduce
from operator import xor

import serial

from rotorwatch.errors import NodeError

BAUD = 115_200
"""The fastest rate for which ST vouches. The bootloader measures it from the first byte."""
BLOCK_BYTES = 256

_ACK, _NACK, _GREETING = b"\x79", b"\x1f", b"\x7f"
_GET_ID, _READ, _GO, _WRITE, _EXTENDED_ERASE = 0x02, 0x11, 0x21, 0x31, 0x44
_GREETING_PATIENCE_S = 0.25  # a USB adapter holds a byte back for up to 16 ms
_REPLY_PATIENCE_S = 2.0
_ERASE_PATIENCE_S = 5.0  # for each sector; the largest takes up to 4 s
_PROTECTED = "; if its flash is protected, clear the option bytes with ST's tools"


def _checked(data: bytes) -> bytes:
    """`data` with its checksum, which for a single byte is its complement."""
    return data + bytes([reduce(xor, data, 0xFF if len(data) == 1 else 0)])


class Bootloader:
    """`port` must be at `BAUD` with even parity, and have a short read time-out."""

    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port

    def greet(self, attempts: int) -> int | None:
        """The chip's ID, or None if no bootloader answers.

        One that has been greeted before takes two greetings for a bad command, and refuses it.
        """
        for _ in range(attempts):
            self._port.reset_input_buffer()  # type: ignore[attr-defined]
            self._port.write(_GREETING)
            if self._receive(1, _GREETING_PATIENCE_S) in (_ACK, _NACK):
                self._port.write(_checked(bytes([_GET_ID])))
                reply = self._receive(5, _REPLY_PATIENCE_S)
                if reply[:2] == _ACK + b"\x01" and reply[4:] == _ACK:
                    return int.from_bytes(reply[2:4])
        return None

    def erase(self, sectors: Sequence[int]) -> None:
        self._send(bytes([_EXTENDED_ERASE]), "erase", _PROTECTED)
        listing = b"".join(number.to_bytes(2) for number in (len(sectors) - 1, *sectors))
        self._send(listing, "erase", _PROTECTED, _ERASE_PATIENCE_S * len(sectors))

    def write(self, address: int, block: bytes) -> None:
        """Program whole words, up to `BLOCK_BYTES`."""
        task = self._address(_WRITE, "write", address)
        self._send(bytes([len(block) - 1]) + block, task)

    def read(self, address: int, count: int) -> bytes:
        task = self._address(_READ, "read", address)
        self._send(bytes([count - 1]), task)
        data = self._receive(count, _REPLY_PATIENCE_S)
        if len(data) < count:
            raise _lost(task)
        return data

    def go(self, address: int) -> None:
        """Start the image whose vector table is at `address`."""
        self._address(_GO, "start", address)

    def _address(self, command: int, verb: str, address: int) -> str:
        task = f"{verb} at {address:#010x}"
        self._send(bytes([command]), task, _PROTECTED)
        self._send(address.to_bytes(4), task)
        return task

    def _send(
        self,
        data: bytes,
        task: str,
        cure: str = "; check the cable and flash again",
        patience_s: float = _REPLY_PATIENCE_S,
    ) -> None:
        self._port.write(_checked(data))
        reply = self._receive(1, patience_s)
        if reply == _NACK:
            raise NodeError(f"the bootloader refused to {task}{cure}")
        if reply != _ACK:
            raise _lost(task)

    def _receive(self, count: int, patience_s: float) -> bytes:
        deadline, data = time.monotonic() + patience_s, b""
        while len(data) < count and time.monotonic() < deadline:
            data += self._port.read(count - len(data))
        return data


def _lost(task: str) -> NodeError:
    return NodeError(
        f"the bootloader stopped answering when asked to {task}: check the cable and the supply, "
        "reset the board with BOOT0 held high, and flash again"
    )
