"""Folders of simulated monthly recordings, as a data collector leaves them."""

import os
import time

from rotorwatch import SimulatedMachine, write_recording

MACHINE = 'rpm = 1800\nbearing = "6205"\n'


def drop(
    folder,
    month,
    condition="healthy",
    severity=0.6,
    level=1.0,
    seconds=1.0,
    name=None,
    take=0,
    rate_hz=8192,
):
    """Write the recording of a month, counted from January 2024, as if a minute ago.

    Another `take` has other samples.
    """
    machine = SimulatedMachine(
        rate_hz, condition=condition, severity=severity, seed=month + 1000 * take
    )
    machine.level = level
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (name or f"{2024 + month // 12}-{month % 12 + 1:02}-01.csv")
    write_recording(path, machine.record(seconds))
    return settled(path)


def settled(path, age_s=60):
    os.utime(path, (time.time() - age_s,) * 2)
    return path


def route(folder, healthy, faulty=0, condition="outer-race", **options):
    """So many healthy months, and then so many faulty ones."""
    conditions = ["healthy"] * healthy + [condition] * faulty
    return [drop(folder, month, each, **options) for month, each in enumerate(conditions)]
