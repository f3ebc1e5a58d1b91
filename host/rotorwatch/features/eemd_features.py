"""The KDE-KLID paper's 95 features: 19 statistics of a signal and of its first four IMFs."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.bindings.native import Floats, floats
from rotorwatch.errors import InputError
from rotorwatch.features.eemd import eemd
from rotorwatch.features.feature_set import STATISTICS, FeatureSet, statistics_features

SOURCES = ("signal", "imf1", "imf2", "imf3", "imf4")
EEMD_FEATURE_NAMES = tuple(f"{source}_{name}" for source in SOURCES for name in STATISTICS)
PER_CHANNEL = len(EEMD_FEATURE_NAMES)
# In a section, a core feature's ID has this bit set too, and its channel in the two below.
_OF_CORE, _CHANNEL_STEP = 0x4000, 0x1000


def eemd_features(signal: ArrayLike, rate_hz: float, threads: int | None = None) -> Floats:
    """The 95 features of one channel, a frame or a whole snapshot, as EEMD_FEATURE_NAMES lists.

    They are all NaN if the signal is constant or holds NaN or infinity.
    """
    frames = floats(signal, 1)[None, None]
    return EemdFeatureSet.of_channels(1).compute(frames, rate_hz, threads=threads)[0]


@dataclass(frozen=True)
class EemdFeatureSet:
    """A choice among the 95 features of each channel, used like a `FeatureSet`.

    `features` holds (channel, index into EEMD_FEATURE_NAMES) pairs. After them may come pairs of a
    `FeatureSet`, whose IDs are all larger.
    """

    features: tuple[tuple[int, int], ...]

    @classmethod
    def of_channels(cls, channels: int) -> "EemdFeatureSet":
        """All 95 of the first channel, then of the second, and so on."""
        return cls(tuple((c, index) for c in range(channels) for index in range(PER_CHANNEL)))

    def __len__(self) -> int:
        return len(self.features)

    @property
    def eemd_columns(self) -> range:
        return range(sum(index < PER_CHANNEL for _, index in self.features))

    @property
    def names(self) -> tuple[str, ...]:
        """Such as "ch1.imf2_kurtosis"."""
        own, core = self._parts()
        names = tuple(f"ch{c + 1}.{EEMD_FEATURE_NAMES[index]}" for c, index in own)
        return names + (core.names if core else ())

    def _parts(self) -> tuple[tuple[tuple[int, int], ...], FeatureSet | None]:
        count = len(self.eemd_columns)
        return self.features[:count], FeatureSet(rest) if (rest := self.features[count:]) else None

    def take(self, columns: Iterable[int]) -> "EemdFeatureSet":
        """The set of just these columns, in this order."""
        return EemdFeatureSet(tuple(self.features[column] for column in columns))

    def section(self) -> bytes:
        """The payload of a table's HOST_FEATURES section: a count, then a number for each."""
        numbers = [
            c * PER_CHANNEL + i if i < PER_CHANNEL else _OF_CORE + c * _CHANNEL_STEP + i
            for c, i in self.features
        ]
        return struct.pack(f"<I{len(numbers)}H", len(numbers), *numbers)

    @classmethod
    def from_section(cls, section: bytes) -> "EemdFeatureSet":
        """The inverse of `section`, for a payload whose length the table loader has checked."""
        numbers = np.frombuffer(section, "<u2", offset=4).tolist()
        return cls(tuple(map(_from_number, numbers)))

    def compute(
        self,
        frames: ArrayLike,
        rate_hz: float,
        shaft_hz: float = 0.0,
        orders: Sequence[float] | None = None,
        threads: int | None = None,
        train: bytes = b"",
    ) -> Floats:
        """A row for each of the (frames, channels, length) `frames`; all NaN for a faulty one.

        No feature here depends on `shaft_hz`, `orders` or `train`.
        """
        batch = floats(frames, 3)
        own, core = self._parts()
        channels, indices = np.transpose(own)
        sources, statistics = np.divmod(indices, len(STATISTICS))
        if batch.shape[1] <= channels.max():
            raise InputError(
                f"these features need {channels.max() + 1} channels, not {batch.shape[1]}"
            )
        measure = statistics_features().compute
        vectors = np.full((len(batch), len(own)), np.nan, np.float32)
        for frame, vector in zip(batch, vectors, strict=True):
            table = np.zeros((len(frame), len(SOURCES), len(STATISTICS)), np.float32)
            table[:, 0] = measure(frame[:, None], rate_hz, threads=1)
            if np.isnan(table).any():
                continue
            for channel in np.unique(channels[sources > 0]):
                # An IMF does not depend on the later ones, so those not asked for are skipped.
                depth = sources[channels == channel].max()
                imfs = eemd(frame[channel], imfs=depth, threads=threads)[:-1]
                table[channel, 1 : depth + 1] = measure(imfs[:, None], rate_hz, threads=1)
            vector[:] = table[channels, sources, statistics]
        return (
            np.hstack([vectors, core.compute(batch, rate_hz, threads=threads)]) if core else vectors
        )


def _from_number(number: int) -> tuple[int, int]:
    if not number & _OF_CORE:
        return divmod(number, PER_CHANNEL)
    channel = number % _OF_CORE // _CHANNEL_STEP
    return channel, number - _OF_CORE - channel * _CHANNEL_STEP
