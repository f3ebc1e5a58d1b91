"""One snapshot's verdict as JSON and in plain words, the same from files and from a node."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from rotorwatch.bindings.health import BANDS, FAULTS, Health


def snapshot_json(index: int, health: Health, channel_names: Sequence[str] = ()) -> dict[str, Any]:
    """The keys that docs/health.md lists."""
    fields = {name: getattr(health, name) for name in Health.__slots__}
    return (
        {"index": index}
        | fields
        | {
            "channel": channel_name(health, channel_names),
            "fault_db": dict(zip(FAULTS.values(), health.fault_db, strict=True)),
        }
    )


def channel_name(health: Health, channel_names: Sequence[str]) -> str:
    known = health.channel < len(channel_names)
    return channel_names[health.channel] if known else str(health.channel + 1)


def describe(health: Health, channel_names: Sequence[str] = (), rate_hz: float = 0.0) -> str:
    """The evidence behind a state, in a line. It is empty if there is nothing to tell."""
    channel = channel_name(health, channel_names)
    parts = []
    if health.state == "sensor-fault":
        parts.append(f"{channel} is missing, constant or not finite")
    elif health.no_baseline:
        parts.append("no baseline yet")
    elif health.state in ("changed", "alarm"):
        parts.append(f"{channel}: {'; '.join(_evidence(health, rate_hz))}")
    if health.alarm_latched and health.state != "alarm":
        parts.append("the alarm is still latched")
    if health.baseline_fault:
        parts.append(f"the baseline already showed {health.baseline_fault} lines")
    if health.baseline_full:
        parts.append("the baseline has no room for this speed")
    if health.clipped:
        parts.append("clipped")
    return "; ".join(parts)


def _evidence(health: Health, rate_hz: float) -> list[str]:
    found = []
    if health.fault:
        found.append(
            f"{health.fault} fault" + (f" at {health.line_hz:.1f} Hz" if health.line_hz else "")
        )
    elif "bearing" in health.harm:
        found.append("bearing lines, not yet confirmed")
    if "level" in health.harm:
        found.append(f"RMS {health.rms:.3g} is over its limit of {health.rms_limit:.3g}")
    if "velocity" in health.harm:
        velocity, limit = health.velocity_mm_s, health.velocity_limit_mm_s
        over = (
            f"{velocity:.3g} mm/s is over its limit of {limit:.3g}" if velocity and limit else "up"
        )
        found.append(f"velocity {over}" + (f" (zone {health.zone})" if health.zone else ""))
    if health.state == "alarm" and not found:
        found.append(f"latched by an earlier rise in {' and '.join(health.cause)}")
    if health.new_speed_ratio:
        return [
            *found,
            f"a speed that was not learned, {health.new_speed_ratio:.2f} times a known one",
        ]
    if health.state == "changed":
        found.append(f"index {health.ikl:.3g} against a limit of {health.ikl_limit:.3g}")
    return found + _moved_bands(health, rate_hz)


def _moved_bands(health: Health, rate_hz: float) -> list[str]:
    """Neighbouring bands that moved the same way are told as one."""
    changes = health.band_change_db
    ways = [
        (changes[b] > 0) - (changes[b] < 0) if b in health.moved_bands else 0 for b in range(BANDS)
    ]
    told = []
    for way, group in groupby(range(BANDS), ways.__getitem__):
        if way:
            bands = list(group)
            low, high = bands[0], bands[-1] + 1
            width_hz = rate_hz / 2 / BANDS
            span = (
                f"{low * width_hz:.0f}-{high * width_hz:.0f} Hz"
                if rate_hz
                else f"bands {low + 1}-{high}"
            )
            told.append(f"{span} {max((changes[b] for b in bands), key=abs):+d} dB")
    return told
