"""One snapshot's verdict as JSON and in plain words, the same from files and from a node."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from rotorwatch.bindings.families import BEARING_PARTS, FAULTS
from rotorwatch.bindings.health import Health
from rotorwatch.bindings.indicators import BANDS, Reading, from_db
from rotorwatch.bindings.monitor import FAINT_DB
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.states import UNMEASURED

FAINT = "the level is under a third of what was learned: check the sensor and its gain"
#: The indicators that are told in words, beside the bands and the families.
_WORDS = {
    "level": "RMS {value:.3g} is over its {severity} limit of {limit:.3g}",
    "velocity": "velocity {value:.3g} mm/s is over its {severity} limit of {limit:.3g}",
    "peak": "impacts of {value:.3g} are over their {severity} limit of {limit:.3g}",
    "envelope-line": "an envelope line stands {value:.0f} dB over the noise",
    "klid": "index {value:.3g} against a limit of {limit:.3g}",
}


def snapshot_json(index: int, health: Health, channel_names: Sequence[str] = ()) -> dict[str, Any]:
    """The keys that docs/reference/health.md lists."""
    fields = {name: getattr(health, name) for name in Health.__slots__ if name != "readings"}
    return (
        {"index": index}
        | fields
        | {
            "channel": channel_name(health, channel_names),
            "dead_channels": [_name(channel, channel_names) for channel in health.dead_channels],
            "fault_db": dict(zip(BEARING_PARTS, health.fault_db, strict=True)),
            "indicators": indicators_json(health.indicators, channel_names),
        }
    )


def indicators_json(readings: Sequence[Reading], channel_names: Sequence[str]) -> dict[str, Any]:
    return {
        reading.name: {
            "channel": _name(reading.channel, channel_names),
            "db": reading.db,
            "limits_db": reading.limits_db,
            "severity": reading.severity,
        }
        for reading in readings
    }


def was_measured(health: Health) -> bool:
    """Whether the machine ran, and any of its channels gave a signal."""
    return health.state not in UNMEASURED or (health.state != "stopped" and bool(health.readings))


def is_faint(health: Health) -> bool:
    """Whether most bands have fallen further than a load explains, as when a gain is wrong."""
    return health.state == "ok" and median(health.band_change_db) <= -FAINT_DB


def channel_name(health: Health, channel_names: Sequence[str]) -> str:
    return _name(health.channel, channel_names)


def _name(channel: int, channel_names: Sequence[str]) -> str:
    return channel_names[channel] if channel < len(channel_names) else str(channel + 1)


def describe(health: Health, channel_names: Sequence[str] = (), rate_hz: float = 0.0) -> str:
    """The evidence behind a state, in a line. It is empty if there is nothing to tell."""
    channel = channel_name(health, channel_names)
    parts = []
    if health.sensor_moved:
        parts.append(
            "the sensor has moved or fallen: gravity has turned, or it alone is far quieter"
        )
    elif health.state == "sensor-fault" and health.unheard and not health.dead_channels:
        parts.append("the tachometer says that the machine runs, but the sensor hears nothing")
    elif health.state == "sensor-fault":
        dead = ", ".join(_name(number, channel_names) for number in health.dead_channels)
        parts.append(f"{dead or channel} is missing, constant or not finite")
    elif health.no_baseline:
        parts.append("no baseline yet")
    exceeds = health.severity != "normal" and any(r.severity != "normal" for r in health.indicators)
    if health.state in ("changed", "alarm") or exceeds:
        parts.append(f"{channel}: {'; '.join(_evidence(health, channel_names, rate_hz))}")
    elif health.alarm_latched:
        parts.append("the alarm is still latched")
    if health.severity == "danger" and not any("danger limit" in part for part in parts):
        parts.append("danger: act now")
    if health.baseline_fault:
        parts.append(f"the baseline already showed {health.baseline_fault} lines")
    if health.baseline_rising:
        parts.append("a trend or repeated impacts were learned into the baseline")
    if is_faint(health):
        parts.append(FAINT)
    if health.clipped:
        parts.append("clipped")
    return "; ".join(parts)


def _evidence(health: Health, channel_names: Sequence[str], rate_hz: float) -> list[str]:
    found = []
    exceeding = [reading for reading in health.indicators if reading.severity != "normal"]
    if health.fault:
        line = f" at {health.line_hz:.1f} Hz" if health.line_hz else ""
        where = f" in the {health.component}" if health.component else ""
        found.append(f"{health.fault} fault{line}{where}")
    else:
        found += [f"lines of {each.name}" for each in exceeding if each.name in FAULTS]
    told = [each for each in exceeding if each.name in _WORDS]
    # The index and the line add nothing to a level or a part.
    if found or any(each.name in ("level", "velocity") for each in told):
        told = [each for each in told if each.name not in ("klid", "envelope-line")]
    for each in told:
        elsewhere = f" on {_name(each.channel, channel_names)}" * (each.channel != health.channel)
        found.append(_in_words(each, health.zone) + elsewhere)
    if health.new_speed_ratio:
        ratio = health.new_speed_ratio
        return [*found, f"a speed that was not learned, {ratio:.2f} times a known one"]
    if health.unheard:
        found.append("the lines that were learned have gone: check the speed and the sensor")
    found += _moved_bands(health, rate_hz)
    if health.state == "alarm" and not (exceeding or health.fault):
        found.insert(0, f"latched by an earlier rise in {' and '.join(health.cause) or 'level'}")
    return found or ["it was over a limit until lately"]


def _in_words(reading: Reading, zone: str | None) -> str:
    limit_db = reading.limits_db[SEVERITIES.index(reading.severity) - 1] or 0.0
    value, limit = (from_db(reading.name, db) for db in (reading.db, limit_db))
    words = _WORDS[reading.name].format(value=value, limit=limit, severity=reading.severity)
    return words + f" (zone {zone})" * bool(zone and reading.name == "velocity")


def _moved_bands(health: Health, rate_hz: float) -> list[str]:
    """The band that rose most, and the one that fell most."""
    changes = health.band_change_db
    width_hz = rate_hz / 2 / BANDS
    told = []
    for sign, verb in ((1, "rose"), (-1, "fell")):
        if moved := [band for band in health.moved_bands if sign * changes[band] > 0]:
            band = max(moved, key=lambda b: abs(changes[b]))
            span = f"{band * width_hz:.0f}-{(band + 1) * width_hz:.0f} Hz"
            others = f" (the most of {len(moved)} bands)" if len(moved) > 1 else ""
            name = span if rate_hz else f"band {band + 1}"
            told.append(f"{name} {verb} {abs(changes[band])} dB{others}")
    return told
