"""Machines and recordings that the tests of `analyze` share."""

import numpy as np

from rotorwatch import machine_from
from rotorwatch.recordings import Channel, Recording
from rotorwatch.simulation import SimulatedMachine

RATE_HZ = 12_000
NODE_RATE_HZ = 26_667
MOTOR = machine_from(rpm=1750, bearing="6205", iso_class="medium-rigid", teeth=23)
HZ = 24.7
PUMP = machine_from(rpm=60 * HZ, bearing="6205")


def simulated(condition="healthy", seconds=2.0, rpm=1770, channels=1, rate_hz=RATE_HZ, seed=0):
    return SimulatedMachine(rate_hz, channels, rpm, condition, 0.5, seed).record(seconds)


def recording_of(*rows, unit="g", rate_hz=RATE_HZ, gaps=()):
    channels = tuple(Channel("abcd"[index], unit, index + 1) for index in range(len(rows)))
    return Recording(np.array(rows, np.float32), rate_hz, channels, gaps=gaps)


def tones(seconds=2.0, noise=0.002, **peaks):
    """tones(hz50=0.1) is 50 Hz at that peak; an underscore is the decimal point."""
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    x = noise * np.random.default_rng(0).standard_normal(len(time_s))
    for name, peak in peaks.items():
        x += peak * np.sin(2 * np.pi * float(name[2:].replace("_", ".")) * time_s)
    return x


def notes(analysis):
    return " ".join(analysis.notes)
