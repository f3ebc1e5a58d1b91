"""No two points of a plant may have one node, or one channel of a folder."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rotorwatch.errors import InputError
from rotorwatch.plant.points import (
    FolderSettings,
    NodeSettings,
    Point,
)

#: A file server that hangs must not keep a gateway from its other points.
_LONGEST_LOOKUP_S = 5.0


def check_ports(points: Sequence[Point]) -> None:
    lines: dict[str, list[tuple[str, NodeSettings]]] = {}
    for point in points:
        if not isinstance(node := point.source, NodeSettings):
            continue
        for name, other in lines.setdefault(node.port, []):
            both = f"{name!r} and {point.full_name!r} share the port {node.port}"
            if not (node.line and other.line) or node.address == other.address:
                raise InputError(f"{both}: give each a port or an address of its own")
            if node.line.framing != other.line.framing:
                raise InputError(f"{both}: give them one baud and one parity")
        lines[node.port].append((point.full_name, node))


def plain(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _identities(paths: Sequence[Path]) -> dict[Path, object]:
    """Alike for all ways to one folder: through a link, a second mount or another letter case."""
    found: dict[Path, object] = {}

    def look_up() -> None:
        for path in paths:
            found[path] = real = Path(os.path.realpath(path))
            with suppress(OSError):
                if (status := real.stat()).st_ino:  # some file systems number no file
                    found[path] = status.st_dev, status.st_ino

    thread = threading.Thread(target=look_up, name="folders", daemon=True)
    thread.start()
    thread.join(_LONGEST_LOOKUP_S)
    return dict(found)


def check_folders(points: Sequence[Point]) -> None:
    """A line that was copied and not changed would give one machine another's all-clear."""
    folders = [(p, p.source) for p in points if isinstance(p.source, FolderSettings)]
    identities = _identities([folder.path for _, folder in folders])
    readers: dict[tuple[object, str], Point] = {}
    for point, folder in folders:
        place = identities.get(folder.path, plain(folder.path))
        for channel in folder.reading.channels or ("",):
            other = readers.setdefault((place, str(channel).casefold()), point)
            if other is not point:
                raise InputError(
                    f"{other.full_name!r} and {point.full_name!r} share the folder {folder.path}: "
                    "give each a folder or a channel of its own"
                )
