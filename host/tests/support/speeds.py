"""Shafts and tachometers that the tests of the speed share."""

import numpy as np

from rotorwatch.analysis.speed import find_speed
from rotorwatch.physics import Machine
from rotorwatch.recordings import Channel, Recording
from rotorwatch.recordings.tach import Tach

RATE, SECONDS = 8000, 6
TIME = np.arange(RATE * SECONDS) / RATE
STEADY = 24.37 * TIME
RAMP = 20 * TIME + TIME**2  # 20 to 32 turns a second, and 26 on average
WIDE = Machine(rpm_range=(800, 2400))


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal(len(TIME))


def shaft(turns, orders=(1, 2, 3, 4, 7, 12)):
    return sum(np.sin(2 * np.pi * k * turns + k) for k in orders) * 0.3 + 0.2 * noise()


def speed_of(signal, machine, tach=None, ppr=1):
    tach = None if tach is None else Tach(ppr, np.float32(tach))
    return find_speed(np.float32(signal - signal.mean())[None], RATE, 0, machine, tach)


def marks(turns, places=(0.0,), width=0.03):
    return 5.0 * sum((turns - place) % 1 < width for place in places)


def recording_of(**channels):
    names = tuple(Channel(name, "g", n) for n, name in enumerate(channels, 1))
    return Recording(np.float32(list(channels.values())), RATE, names)


def impacts(turns, order, g):
    """Each rings at 2500 Hz for a few milliseconds."""
    ringing = np.exp(-600 * TIME[:100]) * np.sin(2 * np.pi * 2500 * TIME[:100])
    return g * np.convolve(np.diff(order * turns // 1, append=0) > 0, ringing)[: len(TIME)]


def height(signal, hz):
    """The amplitude of a sine at exactly that frequency."""
    window = np.hanning(len(signal))
    return abs(2 * (window * signal) @ np.exp(-2j * np.pi * hz * TIME)) / window.sum()
