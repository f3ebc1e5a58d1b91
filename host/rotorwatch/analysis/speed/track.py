"""How the first shaft turned through one gap-free part of a recording."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from rotorwatch.bindings.interpolation import interpolate
from rotorwatch.physics.spectrum import Floats

Doubles = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Speed:
    """The first shaft's speed in a part that starts `start_s` into the recording.

    Attributes:
        rpm: Its mean, or None if it was not found.
        source: "tachometer", "spectrum", "stated" if nothing confirms it, or None.
        shaft_orders: The measured orders of the shafts that a belt drives, by name.
        doubt: Why the speed is not measured, or what contradicts the stated one, as a sentence.
        time_s: Even steps from the part's start to its end, in seconds into the recording. None
            if the speed is steady, or was not followed.
        rpm_over_time: The speed at those times.
        rivals: Other speeds that the lines fit, though not so as to overrule this one.
        outweighed: Whether one of those is the likelier.
        overruled: The stated speed, if the lines contradict it.
    """

    start_s: float
    duration_s: float
    rpm: float | None = None
    source: str | None = None
    shaft_orders: dict[str, float] = field(default_factory=dict)
    doubt: str | None = None
    time_s: Doubles | None = None
    rpm_over_time: Doubles | None = None
    rivals: tuple["Speed", ...] = ()
    outweighed: bool = False
    overruled: "Speed | None" = None

    @property
    def measured(self) -> bool:
        """Whether the signal or a tachometer gave it."""
        return self.source in ("tachometer", "spectrum")

    @property
    def shaft_hz(self) -> float:
        """Turns a second, or 0 if that is not known."""
        return (self.rpm or 0.0) / 60

    def following(self, rpm_over_time: Doubles) -> "Speed":
        """With these positive speeds at even steps through the part, and their mean."""
        time_s = self.start_s + np.linspace(0, self.duration_s, len(rpm_over_time))
        mean = float(np.trapezoid(rpm_over_time)) / (len(time_s) - 1)
        return replace(self, rpm=mean, time_s=time_s, rpm_over_time=rpm_over_time)

    def scaled_to(self, rpm: float) -> "Speed":
        """With the same swings about another mean."""
        if self.rpm_over_time is None or not self.rpm:
            return replace(self, rpm=rpm)
        return replace(self, rpm=rpm, rpm_over_time=self.rpm_over_time * (rpm / self.rpm))

    def by_angle(self, rows: Floats, rate_hz: float, offset_s: float = 0.0) -> Floats:
        """As many values at even steps of angle: exactly `rate_hz / shaft_hz` of them a turn.

        `rows` are sampled along their last axis, from `offset_s` into the part. At a steady speed
        they are returned as they are. Where the shaft is slower than its mean, what lies above
        the highest order that the result can hold is filtered out.
        """
        if self.time_s is None:
            return rows
        first_s = float(self.even_s(np.array(offset_s)))
        return interpolate(
            rows.reshape(-1, rows.shape[-1]),
            lambda n: (self._clock_s(first_s + n / rate_hz) - offset_s) * rate_hz,
        ).reshape(rows.shape)

    def even_s(self, seconds: Doubles) -> Doubles:
        """How long the mean speed takes to turn as far as the shaft has that far into the part."""
        return seconds if self.time_s is None else np.interp(seconds, *self._angles)

    @cached_property
    def _angles(self) -> tuple[Doubles, Doubles]:
        assert self.time_s is not None
        assert self.rpm_over_time is not None
        turned = np.cumsum(np.r_[0, self.rpm_over_time[1:] + self.rpm_over_time[:-1]])
        return self.time_s - self.start_s, turned * (self.duration_s / turned[-1])

    @cached_property
    def _clock_s(self) -> CubicSpline:
        """The inverse of `even_s`."""
        return CubicSpline(*self._angles[::-1])
