"""What a gateway is told: its machines and their ports, and where results are to go."""

import socket
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING

from rotorwatch.errors import InputError
from rotorwatch.files import StrPath, legible

if TYPE_CHECKING:
    from rotorwatch.models import Model

DAY_S = 86400
DEFAULT_WEB_ADDRESS = "127.0.0.1:8750"
MOST_PORTS = 128  # a port takes up to 7 descriptors, and pyserial's select() ends at 1024
LONGEST_NAME = 100

Ports = Mapping[str, str] | Sequence[str]
"""Each machine's port by its name, or a list of `PORT` and `NAME=PORT`."""


@dataclass(frozen=True)
class GatewayOptions:
    """The options of `rotorwatch stream`, which docs/gateway.md describes.

    Attributes:
        database: Without one, a day of history is kept for as long as the gateway runs.
        keep_s: How long history is kept. Alarms are kept for ever.
        keep_frames_s: Likewise for a classifier's labels, which come several times a second.
        web: Where to serve the page, as "HOST:PORT". Port 0 takes any that is free.
        allowed_hosts: More names by which browsers may ask for the page.
        name: Of this gateway, in topics and on the page.
        second_opinion: A classifier to run on the waveform of each alarm.
        wait: Start even if no node can be reached.
    """

    database: StrPath | None = None
    keep_s: float = 400 * DAY_S  # a year, and the month that it is to be compared with
    keep_frames_s: float = 7 * DAY_S
    web: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    mqtt: str | None = None
    name: str = field(default_factory=socket.gethostname)
    on_alarm: str | None = None
    second_opinion: "Model | StrPath | None" = None
    baud: int | None = None
    wait: bool = False

    def __post_init__(self) -> None:
        _check_name(self.name)
        if not min(self.keep_s, self.keep_frames_s) > 0:
            raise InputError("history must be kept for some time: give a duration such as 90d")


def name_ports(ports: Ports) -> dict[str, str]:
    """Each machine's port by its name. One with no name is called after its port."""
    from rotorwatch.node.relay import port_identity

    given = list(ports.items()) if isinstance(ports, Mapping) else [_split(p) for p in ports]
    if not 1 <= len(given) <= MOST_PORTS:
        raise InputError(
            f"a gateway follows 1 to {MOST_PORTS} ports, not {len(given)}: for more, run several"
        )
    short = Counter(_short_name(port) if name is None else name for name, port in given)
    named: dict[str, str] = {}
    seen = set()
    for name, port in given:
        if name is None:
            unique = _short_name(port) and short[_short_name(port)] == 1
            name = (_short_name(port) if unique else port.partition("?")[0])[-LONGEST_NAME:]
        name = legible(name)
        if not port:
            raise InputError("a port is empty: write PORT or NAME=PORT")
        if port_identity(port) in seen:
            raise InputError(f"the port {port} is given twice")
        _check_name(name)
        if name in named:
            raise InputError(f"two machines are named {name!r}: give each its own NAME=PORT")
        seen.add(port_identity(port))
        named[name] = port
    return named


def _split(text: str) -> tuple[str | None, str]:
    name, equals, port = text.partition("=")
    return (name, port) if equals and "://" not in name else (None, text)


def _short_name(port: str) -> str:
    return PurePath(port.partition("?")[0]).name.removesuffix(".flash")


def _check_name(name: str) -> None:
    if not (name.strip() and len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"a name is 1 to {LONGEST_NAME} printable characters, not {name[:200]!r}")
