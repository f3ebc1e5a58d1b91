"""Which of a folder's files have to wait, by a clock that nobody can set."""

import os
from dataclasses import replace
from pathlib import Path
from time import monotonic, time

from rotorwatch.plant.listing import Listing, Stamp

#: A collector's files differ in size by less than this leaves.
_WHOLE_SHARE = 0.9
#: A copy may begin by filling the whole file with zeros. No running machine gives so many.
_BLANK_BYTES = 256
#: An upload that stalls has gone on or been given up by then.
STALL_S = 60.0


class Settling:
    """A file's own time does not show that an upload has stalled, or that a server's clock is off.

    With `stall_s`, a new last file that looks unfinished waits until it has stood still so long.
    One that `trusts_times` has no earlier look to go by, and counts from the file's last change.
    """

    def __init__(self, folder: Path, stall_s: float, trusts_times: bool) -> None:
        self._folder, self._stall_s, self._trusts_times = folder, stall_s, trusts_times
        self.is_stalled = False
        self._unfinished: tuple[Stamp | None, float] = None, 0.0
        self._first: tuple[bytes | None, float] = None, 0.0

    @property
    def is_stuck(self) -> bool:
        """Whether one file has been the first to wait for longer than any stall."""
        name, since = self._first
        return name is not None and monotonic() - since > 2 * STALL_S

    def applied(self, listing: Listing, judged_last: Stamp | None) -> Listing:
        """A file that never stops changing holds up those behind it only for a while."""
        files, waiting = listing.settled, listing.unsettled
        self.is_stalled = False
        if self._stall_s and files[1:] and not waiting and files[-1] != judged_last:
            if self._unfinished[0] != files[-1]:
                age_s = time() - max(files[-1].written_ns, files[-1].touched_ns) / 1e9
                self._unfinished = files[-1], monotonic() - max(age_s, 0) * self._trusts_times
            if monotonic() - self._unfinished[1] < self._stall_s and self._looks_cut(*files[-2:]):
                files, waiting, self.is_stalled = files[:-1], files[-1:], True
        if (name := waiting[0].name if waiting else None) != self._first[0]:
            self._first = name, monotonic()
        if waiting[1:] and self.is_stuck:
            files, waiting = files + waiting, ()
        return replace(listing, settled=files, unsettled=waiting)

    def _looks_cut(self, before: Stamp, last: Stamp) -> bool:
        if last.size < _WHOLE_SHARE * before.size:
            return True
        try:
            with (self._folder / os.fsdecode(last.name)).open("rb") as file:
                file.seek(max(last.size - _BLANK_BYTES, 0))
                return not any(file.read(_BLANK_BYTES))
        except OSError:  # Windows keeps others out of a file that is being copied
            return True
