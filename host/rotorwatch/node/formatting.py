"""A node's status and settings as lines for people and as JSON, and durations in words."""

import math
import re
from dataclasses import asdict, astuple
from typing import Any

from rotorwatch.bindings.protocol import NEWER_STORE_TEXT
from rotorwatch.errors import InputError
from rotorwatch.health.slow_shafts import slow_shaft_caveat
from rotorwatch.node.firmware import Firmware
from rotorwatch.node.status import Identity, Processor, Settings, Status, StoredTable, Tachometer
from rotorwatch.physics.compiled import knows_a_bearing
from rotorwatch.physics.train import Shaft

INVALID_SETTINGS_TEXT = "the stored ones are INVALID, so until `node set` it uses"
WORN_OUT_TEXT = "WORN OUT, so a reset would lose a new alarm: check the supply, or replace the node"
_TACHOMETER_TROUBLES = {
    "silent": "no pulses, so the shaft stands or a wire is broken",
    "irregular": "its pulses are irregular: check the probe's gap, and the cable's screen",
    "too-fast": "that is too fast for this machine: check --ppr, or give --rpm LOW-HIGH",
    "doubted": "the vibration does not bear that out: check --ppr, the probe and its wires",
    "untimed": "the board needs a crystal to time its pulses",
}
_SECONDS = {"d": 86400, "h": 3600, "min": 60, "m": 60, "s": 1, "": 1}


def parse_duration(text: str) -> int:
    """The whole seconds in "90", "90s", "15min", "1.5h" or "3d"."""
    parts = re.fullmatch(r"\s*(\d{1,10}(?:\.\d*)?)\s*(d|h|min|m|s|)\s*", text.lower())
    if parts is None:
        raise InputError(f"{text!r} is not a duration: write it as 90s, 15min, 8h or 3d")
    return math.ceil(float(parts[1]) * _SECONDS[parts[2]])


def duration_text(seconds: float) -> str:
    unit = next((u for u in ("d", "h", "min") if seconds >= 2 * _SECONDS[u]), "s")
    return f"{round(seconds / _SECONDS[unit], 1):g} {unit}"


def settings_text(settings: Settings) -> str:
    machine = settings.machine
    parts = [
        f"range {settings.range_g} g",
        f"a snapshot every {duration_text(settings.interval_s)}",
    ]
    if settings.ppr:
        parts.append(f"a tachometer of {settings.ppr} ppr")
    if machine.rpm:
        parts.append(f"{machine.rpm:g} rpm")
    if machine.rpm_range:
        parts.append("{:g} to {:g} rpm".format(*machine.rpm_range))
    if machine.shafts:
        parts += map(_shaft_text, machine.shafts)
    elif machine.teeth:
        parts.append(f"a gear of {machine.teeth} teeth")
    if machine.orders and not machine.shafts:
        orders = asdict(machine.orders).items()
        parts.append(" ".join(f"{name.upper()} {order:.4g}" for name, order in orders if order))
    if machine.zones:
        parts.append(f"zones at {'/'.join(f'{z:.3g}' for z in astuple(machine.zones))} mm/s")
    for name, three in settings.limits.items():
        parts.append(f"{name} limits {'/'.join(map(_limit_text, three))}")
    return ", ".join(parts)


def _limit_text(limit: float | None) -> str:
    return "auto" if limit is None else "off" if math.isinf(limit) else f"{limit:.3g}"


def settings_json(settings: Settings) -> dict[str, Any]:
    """JSON has no infinity, so a limit that is switched off is "off"."""
    limits = {
        name: ["off" if limit == math.inf else limit for limit in three]
        for name, three in settings.limits.items()
    }
    return asdict(settings) | {"limits": limits}


def _shaft_text(shaft: Shaft) -> str:
    carried = [f"driven by {shaft.driven_by}"] if shaft.driven_by else []
    carried += [f"bearing {bearing.name}".rstrip() for bearing in shaft.bearings]
    return f"shaft {shaft.name}" + (f" ({', '.join(carried)})" if carried else "")


def learning_notes(status: Status, adds: bool) -> list[str]:
    """What whoever has just started learning might otherwise learn only at the next fault."""
    machine, notes = status.settings.machine, []
    if not adds and not ((machine.rpm or machine.rpm_range) and knows_a_bearing(machine)):
        notes.append(
            "It can raise an alarm but not name the part: for that, learn with --rpm and --bearing."
            + (" It takes neither from the old baseline." if status.baseline else "")
        )
    if status.alarm_latched:
        notes.append("The earlier alarm stays latched until `node ack`.")
    return notes


def status_rows(
    identity: Identity, status: Status, firmware: Firmware | None = None
) -> list[tuple[str, str]]:
    """The status as pairs of a heading and its text."""
    counts = asdict(status.counters).items()
    mishaps = ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts if count)
    stack = f"stack {status.stack_used_bytes:,} of {status.stack_bytes:,} bytes, "
    heading = [
        ("node", f"{identity.node_id} ({identity.board})"),
        (
            "firmware",
            f"{identity.firmware_version}, protocol {identity.protocol_version}, "
            f"table format {identity.table_version}"
            + (f", image {firmware.digest}" if firmware else ""),
        ),
    ]
    if status.line:
        heading.append(("line", str(status.line)))
    if firmware and firmware.update_text:
        heading.append(("update", firmware.update_text))
    if status.store.newer:
        return [
            *heading,
            ("health", f"NOT WATCHED: {NEWER_STORE_TEXT}"),
            ("store", f"version {status.store.version}"),
        ]
    caveat = slow_shaft_caveat(status.settings.machine)
    invalid = f"{INVALID_SETTINGS_TEXT}: " if status.store.invalid_settings else ""
    return [
        *heading,
        ("health", _health_text(status)),
        *[("watch output", "on" if status.watching else "OFF")] * (status.watching is not None),
        *[("store", WORN_OUT_TEXT)] * status.store.worn_out,
        *[("caveat", caveat)] * bool(caveat),
        ("classifier", _table_text(status.classifier)),
        ("baseline", _table_text(status.baseline)),
        ("sensor", _sensor_text(status)),
        *([("tachometer", _tachometer_text(status.tachometer))] if status.tachometer else []),
        ("settings", invalid + settings_text(status.settings)),
        (
            "uptime",
            f"{duration_text(status.uptime_s)} since boot {status.boot} "
            f"(last reset: {status.reset_cause})",
        ),
        (
            "in all",
            f"powered {duration_text(status.powered_s)}, "
            f"machine running {duration_text(status.running_s)}",
        ),
        *([("clock", _clock_text(status.processor))] if status.processor else []),
        ("load", f"{status.load:.1%}, at most {status.peak_load:.1%}"),
        (
            "memory",
            f"{stack if status.stack_bytes else ''}"
            f"arena {status.arena_used_bytes:,} of {identity.arena_bytes:,} bytes",
        ),
        ("errors", mishaps or "none"),
    ]


def _health_text(status: Status) -> str:
    state = status.state_after(status.state) or "waiting for the next snapshot"
    if status.wanted:
        left_s = (status.wanted - status.learned) * status.settings.interval_s
        state += (
            f", with {status.learned} of {status.wanted} snapshots learned "
            f"({duration_text(left_s)} of running to go)"
        )
    elif state == "no-baseline":
        state = "not watched until it has a baseline: start with `node learn`"
    if status.alarm_latched:
        return f"{state}; ALARM latched until `node ack`" + ", at DANGER" * (
            status.severity == "danger"
        )
    return state + "; a warning stands" * (status.severity == "warning" and state != "changed")


def _sensor_text(status: Status) -> str:
    if not status.sensor_present:
        return "MISSING: check its wiring"
    degrees = status.temperature_c
    return str(status.sensor) + ("" if degrees is None else f", at {degrees:.0f} C")


def _clock_text(processor: Processor) -> str:
    source = (
        f"its {processor.crystal_hz / 1e6:g} MHz crystal"
        if processor.crystal_hz
        else "the RC OSCILLATOR, for want of a known crystal: the link may fail when hot or cold"
    )
    unguarded = "" if processor.brown_out_reset else "; the brown-out reset is OFF"
    return f"{processor.core_hz / 1e6:g} MHz, from {source}{unguarded}"


def _tachometer_text(tachometer: Tachometer) -> str:
    read = f"{tachometer.rpm:g} rpm" if tachometer.rpm else ""
    if tachometer.state in ("in-use", "waiting"):
        return read or "waiting for its first reading"
    trouble = _TACHOMETER_TROUBLES.get(tachometer.state, "for a reason that this version lacks")
    return f"{read}; NOT USED: {trouble}".removeprefix("; ")


def _table_text(table: StoredTable | None) -> str:
    if table is None:
        return "none"
    idle = f"; NOT RUNNING: {table.idle_because}" if table.idle_because else ""
    return f"{table.identity:08x}, {table.size_bytes:,} bytes{idle}"


def status_json(
    identity: Identity, status: Status, firmware: Firmware | None = None
) -> dict[str, Any]:
    document = asdict(identity) | asdict(status) | {"settings": settings_json(status.settings)}
    for kind in ("classifier", "baseline"):
        if document[kind]:
            document[kind]["identity"] = f"{document[kind]['identity']:08x}"
    return document | {"firmware": firmware and asdict(firmware)}
