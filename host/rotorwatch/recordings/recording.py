"""The one type that holds a waveform, wherever it came from."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError, require_extra
from rotorwatch.results import Result, Rows, brief

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Channel:
    """One signal of a recording. `number` is its 1-based column in the file."""

    name: str
    unit: str | None = None
    number: int = 1


class LeftOut(NamedTuple):
    """A channel, a worksheet or a share of the rows."""

    what: str
    reason: str


@dataclass(frozen=True, eq=False)
class Recording(Result):
    """Evenly spaced samples of simultaneous channels.

    Attributes:
        samples: float32, one row per channel. Those read from a file are all finite.
        rate_hz: None if neither the file nor the user gave one.
        gaps: the ascending indices at which a new gap-free stretch starts. In a block of a
            longer recording, 0 says that samples are missing before the block.
        notes: how the file was understood, such as the columns that are no signals.
        blank: the names of the columns that were left out for holding no numbers.
        left_out: what may be vibration, and is not in `samples`.
        chosen: the channels were asked for, rather than taken for being all that there is.
    """

    samples: NDArray[np.float32]
    rate_hz: float | None
    channels: tuple[Channel, ...]
    source: str = ""
    gaps: tuple[int, ...] = ()
    rpm: float | None = None
    started: datetime | None = None
    notes: tuple[str, ...] = ()
    blank: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    chosen: bool = False

    def __post_init__(self) -> None:
        if self.samples.ndim != 2 or len(self.samples) != len(self.channels):
            raise InputError(
                f"samples of shape {self.samples.shape} do not fit {len(self.channels)} "
                "channel(s); give one row per channel"
            )

    @property
    def length(self) -> int:
        """Samples per channel."""
        return int(self.samples.shape[1])

    @property
    def names(self) -> tuple[str, ...]:
        """The channels' names."""
        return tuple(channel.name for channel in self.channels)

    @property
    def unit(self) -> str | None:
        """The unit that all channels share, if they have one."""
        units = {channel.unit for channel in self.channels}
        return units.pop() if len(units) == 1 else None

    @property
    def duration_s(self) -> float | None:
        """The time that the samples cover, without the gaps."""
        return self.length / self.rate_hz if self.rate_hz else None

    def require_rate(self) -> float:
        """Return the rate in hertz, or raise the error that asks for it."""
        if self.rate_hz is None:
            clocks = "".join(
                f" ({note})" for note in self.notes if "no rate" in note or "--rate" in note
            )
            raise InputError(
                f"{self.source or 'the recording'} does not give its sample rate{clocks}; "
                "pass --rate HZ, or fill in a manifest's rate column"
            )
        return self.rate_hz

    def stretches(self) -> list[NDArray[np.float32]]:
        """Return the gap-free parts in order, as views of `samples`."""
        return np.split(self.samples, [gap for gap in self.gaps if gap], axis=1)

    def tables(self) -> dict[str, Rows]:
        """The "samples", with a column for each channel."""
        return {"samples": (self.names, self.samples.T.tolist())}

    def to_frame(self, table: str | None = None) -> DataFrame:
        """A copy with a column for each channel, by `time_s` or, without a rate, by `sample`.

        One row of NaN stands for each gap. The rate, units and speed are in its `attrs`.
        """
        if table not in (None, "samples"):
            raise InputError(f"there is no table {table!r}; choose from: samples")
        rows = np.insert(self.samples, [gap for gap in self.gaps if gap], np.nan, axis=1).T
        frame = require_extra("pandas", "pandas").DataFrame(rows, columns=list(self.names))
        if self.rate_hz:
            frame.index = np.arange(len(rows)) / self.rate_hz
        frame.index.name = "time_s" if self.rate_hz else "sample"
        units = {channel.name: channel.unit for channel in self.channels}
        rms = dict(zip(self.names, self.samples.std(axis=1).tolist(), strict=True))
        frame.attrs = {"rate_hz": self.rate_hz, "units": units, "rms": rms, "rpm": self.rpm}
        return frame

    def __repr__(self) -> str:
        size = {"length": self.length, "rate_hz": self.rate_hz, "gaps": len(self.gaps) or None}
        return brief(self, source=self.source or None, names=self.names, unit=self.unit, **size)
