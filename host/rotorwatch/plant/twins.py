"""One recording at two points is of at most one of them, and nothing tells which."""

import threading
from collections.abc import Hashable

from rotorwatch.plant.folder import FolderPoint
from rotorwatch.plant.results import PointResult


class Twins:
    """The latest recordings of a plant's folders. Each may be followed by a thread of its own."""

    def __init__(self) -> None:
        self._contents: dict[FolderPoint, Hashable] = {}
        self._folders: dict[Hashable, list[FolderPoint]] = {}
        self._lock = threading.Lock()

    def note(self, folder: FolderPoint, content: Hashable | None) -> None:
        """With None, it is forgotten."""
        with self._lock:
            if (before := self._contents.pop(folder, None)) is not None:
                self._folders[before].remove(folder)
                if not self._folders[before]:
                    del self._folders[before]
            if content is not None:
                self._contents[folder] = content
                self._folders.setdefault(content, []).append(folder)

    def doubted(self, folder: FolderPoint, result: PointResult) -> PointResult:
        with self._lock:
            alike = self._folders.get(self._contents.get(folder), ())
            # A point that is being renamed is followed twice for a moment.
            names = [f.point.full_name for f in alike if f.state_path != folder.state_path]
        if not names:
            return result
        return result.doubted(
            f"{result.last_file} is also the latest recording of {min(names)}: remove it where it "
            "does not belong, and measure there."
        )
