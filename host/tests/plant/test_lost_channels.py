"""A file that has lost a channel: that one is dead, and `health` and a folder judge the rest."""

import numpy as np
import pytest

from rotorwatch import ReadOptions, SimulatedMachine, assess_health, machine_from
from rotorwatch.errors import InputError
from support.routes import settled

RATE_HZ = 8192
MACHINE = machine_from(rpm=1800, bearing="6205")


def write(folder, month, suffix, condition="healthy", loss=None):
    """DE is the one that is lost, and NDE is in that `condition`."""
    rows = [
        SimulatedMachine(RATE_HZ, condition=each, severity=0.6, seed=2 * month + n)
        .record(1)
        .samples[0]
        for n, each in enumerate(("healthy", condition))
    ]
    if loss == "blank":
        rows[0] = np.full_like(rows[0], np.nan)
    first = int(loss == "absent")
    table = np.transpose(rows[first:])
    folder.mkdir(exist_ok=True)
    path = folder / f"2024-{month + 1:02}-01.{suffix}"
    if suffix == "npy":
        np.save(path, table)
    else:
        lines = [("DE", "NDE")[first:], *([f"{x:.5f}" for x in row] for row in table)]
        path.write_text("".join(",".join(line).replace("nan", "") + "\n" for line in lines))
    settled(path)


def both(folder, opened, baseline=3, **options):
    reading = ReadOptions(RATE_HZ, "g", **options)
    run = assess_health(folder, baseline, reading, MACHINE)
    poll = opened(baseline=baseline, reading=reading).poll()
    assert [s.health for s in poll.snapshots] == [s.health for s in run.snapshots]
    return run, poll.result


@pytest.mark.parametrize(
    ("suffix", "loss", "options"),
    [
        ("csv", "blank", {}),
        ("csv", "absent", {}),
        ("npy", "blank", {}),
        ("csv", "blank", {"channel": ("NDE", "DE")}),
        ("csv", "absent", {"channel": ("DE", "NDE")}),
        ("npy", "blank", {"channel": (1, 2), "force": True}),
    ],
    ids=str,
)
def test_the_channel_that_is_left_raises_its_alarm(folder, opened, suffix, loss, options):
    for month in range(3):
        write(folder, month, suffix)
    write(folder, 3, suffix, loss=loss)
    run, result = both(folder, opened, **options)
    (dead,) = run.json()["snapshots"][-1]["dead_channels"]
    assert dead in ("DE", "ch1")
    assert (run.severity, result.severity, result.state) == ("warning", "warning", "sensor-fault")
    write(folder, 4, suffix, "outer-race", loss)
    run = assess_health(folder, 3, ReadOptions(RATE_HZ, "g", **options), MACHINE)
    result = opened(baseline=3, reading=ReadOptions(RATE_HZ, "g", **options)).poll().result
    assert {(each.severity, each.fault) for each in (run, result)} == {("alarm", "outer-race")}


def test_a_channel_that_is_blank_in_most_of_the_first_files_is_not_forgotten(folder, opened):
    for month in range(5):
        write(folder, month, "csv", loss="blank" if month > 1 else None)
    run, result = both(folder, opened, baseline=2)
    assert (run.snapshots[-1].health.dead_channels, result.state) == ((0,), "sensor-fault")


def test_a_nameless_column_that_is_gone_may_be_either(folder, opened):
    for month in range(4):
        write(folder, month, "npy", loss="absent" if month == 3 else None)
    run, result = both(folder, opened)
    assert (run.unjudged_since, result.severity) == (3, "warning")
    assert "has 1 channel(s)" in result.reason


def test_a_channel_that_no_file_has_is_a_slip(folder, opened):
    for month in range(3):
        write(folder, month, "csv")
    reading = ReadOptions(RATE_HZ, "g", channel=("DE", "NDX"))
    with pytest.raises(InputError, match="NDX"):
        assess_health(folder, 3, reading)
    assert "NDX" in opened(reading=reading).poll().result.reason
