"""What a master knows of one address, and the port by which its user talks to that node."""

import math
import socket
import time

from rotorwatch.bindings.link import FrameDecoder, encode_frame
from rotorwatch.bindings.modbus import EXCEPTION, PIECE
from rotorwatch.bindings.protocol import MAX_MESSAGE_BYTES
from rotorwatch.node.exchange import PATIENCE_S, Exchange, UnreachableError
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.node.socket_serial import SocketSerial
from rotorwatch.node.tunnel import IDENTIFY, Tunnel, node_id_in

HELD_PAUSE_S = 0.25  # between two looks at a node that has nothing to say, on an idle line
WORKING_PAUSE_S = 0.004
DEAD_AFTER_S = 0.3  # of nothing but silence or garble: five tries, which noise does not explain
LONGEST_DEAD_PAUSE_S = 2.0
URGENT_TURNS = 8  # the rest of a reply, a new poll, and the reply that has the alarm
CATCHING_UP_TURNS = 100  # a log, and the snapshots that wait
_BUSY_LINE_S = 120.0  # beyond a request's own patience, while the node does answer


class Station:
    """It belongs to the master's thread, and outlasts its users. Times are the line's.

    Attributes:
        due: When the node is next worth asking.
        asked: When it last was.
        uploaded: When it last took a piece of a request of several frames.
        failing: For how long it has failed to answer, as of then.
        urgent: Turns that it gets ahead of the others, since it has a new alarm.
    """

    def __init__(self, address: int) -> None:
        self.address = address
        self.user: socket.socket | None = None
        self.tunnel = Tunnel()
        self.due = self.asked = self.uploaded = -math.inf
        self.failing = 0.0
        self.urgent = 0
        self.trouble: str | None = None
        self._failed_first: float | None = None
        self._is_node = False  # a vendor function may mean anything to another maker's device
        self._decoder = FrameDecoder(MAX_MESSAGE_BYTES)

    @property
    def is_dead(self) -> bool:
        return self.failing > DEAD_AFTER_S

    @property
    def is_held(self) -> bool:
        return self.tunnel.state == PIECE.HELD

    def admit(self, user: socket.socket | None) -> None:
        if self.user:
            self.user.close()
        self.user, self._decoder, self.tunnel.state = user, FrameDecoder(MAX_MESSAGE_BYTES), None

    def hear(self, data: bytes, now: float) -> None:
        """Take the user's bytes."""
        for message in filter(None, self._decoder.feed(data)):
            self.tunnel.begin(message)
            self.due = self.due if self.is_dead else now

    def next_pdu(self) -> bytes:
        return self.tunnel.next_pdu() if self._is_node else IDENTIFY

    def take(self, pdu: bytes, now: float) -> bytes:
        """Take the answer to `next_pdu`, and give what is now to go to the user."""
        self._is_node = pdu[0] < EXCEPTION if self._is_node else node_id_in(pdu) is not None
        if not self._is_node:
            self.fail("foreign", now)
            return b""
        identified = pdu[:1] == IDENTIFY
        if not identified or self.trouble == "foreign" or self.is_dead:
            self._failed_first, self.failing, self.trouble = None, 0.0, None
        self.uploaded = now if self.tunnel.is_long else self.uploaded
        alarms = self.tunnel.alarms
        reply = None if identified else self.tunnel.take(pdu)
        raised = alarms is not None and alarms != self.tunnel.alarms
        self.urgent = max(URGENT_TURNS * raised, 0 if self.is_held else self.urgent - 1)
        pauses = {PIECE.HELD: HELD_PAUSE_S, PIECE.WORKING: WORKING_PAUSE_S}
        self.asked = now
        self.due = now + (0 if raised or identified else pauses.get(self.tunnel.state, 0))
        return encode_frame(reply) if reply else b""

    def fail(self, trouble: str, now: float) -> None:
        """`trouble` is "silent", "garbled" or "foreign"."""
        self._failed_first = now if self._failed_first is None else self._failed_first
        self.asked, self.failing, self.trouble = now, now - self._failed_first, trouble
        self.due = now + self.is_dead * min(self.failing / 4, LONGEST_DEAD_PAUSE_S)
        self.urgent = max(0, self.urgent - 1)
        self._is_node &= not self.is_dead  # another device may have the address when it is back


class TunnelSerial(SocketSerial):
    """To its user, a node on a shared line is on a line of its own that damages nothing."""

    def __init__(self, name: str, line: LineSettings, station: Station) -> None:
        super().__init__(baudrate=line.baud, timeout=0.05)
        self.port, self.line, self.station = f"{name} at address {line.address}", line, station
        self._opened = time.monotonic()

    def why_no_reply(self) -> str:
        return {
            "foreign": f"the device on {self.port} is not a rotorwatch node: check the address",
            "garbled": (
                f"the answers on {self.port} are garbled: two devices may have that address, or "
                "the line lacks its termination and bias"
            ),
            "silent": (
                f"nothing answers on {self.port} ({self.line.framing}): check the node's power "
                "and that A and B are not swapped, or find it with `rotorwatch node scan`"
            ),
        }.get(self.station.trouble or "", f"the node on {self.port} does not finish its reply")

    def _check(self) -> None:
        if min(self.station.failing, time.monotonic() - self._opened) > PATIENCE_S:
            raise UnreachableError(self.why_no_reply())


class TunnelExchange(Exchange):
    """The master repeats what is lost, and knows all the while whether the node lives."""

    port: TunnelSerial
    quiet_s = 30.0
    _alarms: int | None = None

    @property
    def piece_bytes(self) -> int:
        return self._largest_piece_bytes

    def hurry(self) -> None:
        self.port.station.urgent = CATCHING_UP_TURNS

    def take_alarm_sign(self) -> bool:
        before, self._alarms = self._alarms, self.port.station.tunnel.alarms
        return before != self._alarms

    def _is_given_up(self, waited_s: float, patience_s: float) -> bool:
        failing = self.port.station.failing
        return min(waited_s, failing) > patience_s or waited_s > patience_s + _BUSY_LINE_S

    def _send_again(self) -> None:
        """There is no need."""

    def _why_no_reply(self) -> str:
        return self.port.why_no_reply()
