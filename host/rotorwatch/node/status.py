"""What a node says of itself."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from rotorwatch.bindings.fields import encode_field, field_after
from rotorwatch.bindings.health import STATES
from rotorwatch.bindings.indicators import Limits, decode_limits, encode_limits
from rotorwatch.bindings.native import c_words, ffi, pack, unpack
from rotorwatch.bindings.protocol import (
    CAN_COUNT_PULSES,
    CAN_ENTER_BOOTLOADER,
    CAN_GRADE,
    CAN_TAKE_TRAIN,
    CAN_UPDATE,
    ERROR,
    MAX_INTERVAL_S,
    MAX_PULSES_PER_TURN,
    SETTINGS_VERSION,
    STORE,
    TAG,
    refusal_text,
    text_of,
)
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.errors import InputError
from rotorwatch.node.line_settings import LineSettings
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import range_bytes, stored_machine, train_bytes
from rotorwatch.results import Result, Rows, brief
from rotorwatch.states import node_state, snapshot_state

RESET_CAUSES = c_words("RW_RESET_")
TACHOMETER_STATES = c_words("RW_TACHOMETER_")
RANGES_G = (2, 4, 8, 16)
_AXES = {1: "X", 2: "Y", 3: "Z"}


@dataclass(frozen=True)
class Identity:
    """The answer to a hello. `boot` counts the node's power-ups and resets."""

    node_id: str
    board: str
    firmware_version: str
    protocol_version: int
    table_version: int
    boot: int
    has_bootloader: bool
    takes_train: bool
    grades: bool
    takes_updates: bool
    counts_pulses: bool
    max_message_bytes: int
    max_table_bytes: int
    arena_bytes: int

    @classmethod
    def from_bytes(cls, data: bytes) -> "Identity":
        raw = unpack("rw_identity", data)
        return _filled(
            cls,
            raw,
            node_id=bytes(raw.node_id).hex(),
            board=text_of(raw.board),
            firmware_version=".".join(map(str, raw.firmware_version)),
            has_bootloader=bool(raw.capabilities & CAN_ENTER_BOOTLOADER),
            takes_train=bool(raw.capabilities & CAN_TAKE_TRAIN),
            grades=bool(raw.capabilities & CAN_GRADE),
            takes_updates=bool(raw.capabilities & CAN_UPDATE),
            counts_pulses=bool(raw.capabilities & CAN_COUNT_PULSES),
        )


@dataclass(frozen=True)
class Settings:
    """What `node set` changes. What `machine` leaves unknown comes from each table.

    `ppr` is the pulses a turn of a tachometer on the first shaft, or 0 without one.
    """

    range_g: int
    interval_s: int
    machine: Machine
    limits: Limits = field(default_factory=dict)
    ppr: int = 0

    def __post_init__(self) -> None:
        if self.range_g not in RANGES_G:
            raise InputError(f"the range must be 2, 4, 8 or 16 g, not {self.range_g}")
        if self.ppr not in range(MAX_PULSES_PER_TURN + 1):
            raise InputError(
                f"ppr is the tachometer's 1 to {MAX_PULSES_PER_TURN} whole pulses a turn, or 0 "
                f"for none, not {self.ppr}"
            )
        if self.interval_s not in range(1, MAX_INTERVAL_S + 1):
            raise InputError(
                f"the interval must be 1 to {MAX_INTERVAL_S} whole seconds, not {self.interval_s}"
            )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Settings":
        raw = unpack("rw_settings", data)
        tagged = (field_after("rw_settings", data, tag) for tag in (TAG.TRAIN, TAG.SPEED_RANGE))
        limits = decode_limits(field_after("rw_settings", data, TAG.LIMITS))
        ppr = int.from_bytes(field_after("rw_settings", data, TAG.PULSES_PER_TURN)[:4], "little")
        return cls(raw.range_g, raw.interval_s, stored_machine(raw.machine, *tagged), limits, ppr)

    def to_bytes(self, replacing: "Settings | None" = None) -> bytes:
        """A node keeps a field that is left out, so an empty one ends what `replacing` had."""
        head = pack(
            "rw_settings",
            version=SETTINGS_VERSION,
            range_g=self.range_g,
            interval_s=int(self.interval_s),
            machine=self.machine.fields(),
        )
        old = replacing._payloads() if replacing else {}
        return head + b"".join(
            encode_field(tag, payload)
            for tag, payload in self._payloads().items()
            if payload or old.get(tag)
        )

    def _payloads(self) -> dict[int, bytes]:
        return {
            TAG.TRAIN: train_bytes(self.machine),
            TAG.SPEED_RANGE: range_bytes(self.machine),
            TAG.LIMITS: encode_limits(self.limits),
            TAG.PULSES_PER_TURN: int(self.ppr).to_bytes(4, "little") if self.ppr else b"",
        }


@dataclass(frozen=True)
class SensorFormat:
    """How the sensor runs. `g_per_count` is None unless it measures a known acceleration."""

    rate_hz: float
    channels: tuple[str, ...]
    units_per_count: float
    g_per_count: float | None

    @classmethod
    def from_struct(cls, raw: Any) -> "SensorFormat":
        g_per_count = raw.units_per_count * raw.g_per_unit or None
        return cls(raw.rate_hz, channel_names(raw), raw.units_per_count, g_per_count)

    def __str__(self) -> str:
        unit = "in g" if self.g_per_count else "in no known unit"
        return f"{self.rate_hz:g} Hz, channels {', '.join(self.channels)}, {unit}"


@dataclass(frozen=True)
class StoredTable:
    """A table in the node's flash. `idle_because` says why it does not run on the sensor."""

    identity: int
    size_bytes: int
    idle_because: str | None

    @classmethod
    def from_struct(cls, raw: Any, sensor: SensorFormat) -> "StoredTable | None":
        reason = refusal_text(raw.status) if raw.status else None
        if raw.status == ERROR.SIGNAL:
            reason = (
                f"its rate, unit or channels differ from the sensor's ({sensor}); "
                "fit it on what `node capture` records"
            )
        return cls(raw.identity, raw.size, reason) if raw.size else None


@dataclass(frozen=True)
class Counters:
    """Mishaps since the last reset. `rw_counters` in protocol_status.h says what each counts."""

    damaged_frames: int
    serial_errors: int
    overruns: int
    clipped: int
    stuck: int
    sensor_losses: int
    flash_errors: int
    unlogged_changes: int


@dataclass(frozen=True)
class Store:
    """What the firmware made of its flash.

    Attributes:
        version: None if there is no store, or the firmware does not say.
        newer: It cannot be read. Nothing is watched, and the alarm is shown as latched.
        invalid_settings: The defaults stand in for the stored ones.
        worn_out: It takes no more records, so a reset would lose a new alarm.
    """

    version: int | None
    newer: bool
    invalid_settings: bool
    worn_out: bool

    @classmethod
    def from_bytes(cls, data: bytes) -> "Store":
        raw = unpack("rw_store_status", data)
        problems = STORE.NEWER, STORE.INVALID_SETTINGS, STORE.WORN_OUT
        return cls(raw.version or None, *(bool(raw.problems & each) for each in problems))


@dataclass(frozen=True)
class Processor:
    """What a real board computes with.

    Attributes:
        crystal_hz: None if its clock runs from the chip's RC oscillator.
        buffer_samples: So many of the sensor's samples may wait while it computes.
        brown_out_reset: Whether a supply that is too low holds it in reset.
    """

    core_hz: int
    crystal_hz: int | None
    buffer_samples: int
    brown_out_reset: bool

    @classmethod
    def from_struct(cls, raw: Any) -> "Processor | None":
        if not raw.core_hz:
            return None
        return cls(
            raw.core_hz, raw.crystal_hz or None, raw.buffer_samples, bool(raw.brown_out_reset)
        )


@dataclass(frozen=True)
class Tachometer:
    """Its latest reading. The monitor takes `rpm` only while `state` is "in-use"."""

    state: str
    rpm: float | None

    @classmethod
    def from_bytes(cls, data: bytes) -> "Tachometer | None":
        raw = unpack("rw_tachometer_status", data)
        rpm = round(60 * raw.shaft_hz, 1) if math.isfinite(raw.shaft_hz) else 0
        return cls(TACHOMETER_STATES.get(raw.state, "unknown"), rpm or None) if data else None


@dataclass(frozen=True)
class Status(Result):
    """`rw_node_status`, as in protocol_status.h. Loads are shares of the processor's time.

    Attributes:
        temperature_c: The sensor's, or None if it is not known.
        processor: None on a virtual node, or if the firmware does not say.
        watching: Whether its watch output is on; None if the firmware has none.
        tachometer: None unless `settings.ppr` is set.
    """

    boot: int
    reset_cause: str
    uptime_s: float
    powered_s: int
    running_s: int
    load: float
    peak_load: float
    stack_used_bytes: int
    stack_bytes: int
    arena_used_bytes: int
    capture_values: int
    store_erases: int
    classifier: StoredTable | None
    baseline: StoredTable | None
    settings: Settings
    sensor: SensorFormat
    monitored_channels: tuple[str, ...]
    sensor_present: bool
    state: str | None
    severity: str
    alarm_latched: bool
    modes: int
    learned: int
    wanted: int
    next_frame: int
    next_snapshot: int
    next_event: int
    counters: Counters
    store: Store
    temperature_c: float | None
    processor: Processor | None
    watching: bool | None
    tachometer: Tachometer | None
    line: LineSettings | None

    @classmethod
    def from_bytes(cls, data: bytes, settings: Settings | None = None) -> "Status":
        """The status holds the settings without their fields. `settings` are the whole ones."""
        raw = unpack("rw_node_status", data)
        sensor = SensorFormat.from_struct(raw.sensor)
        state = STATES.get(raw.state)
        graded = field_after("rw_node_status", data, TAG.SEVERITY)
        described = field_after("rw_node_status", data, TAG.HARDWARE)
        hardware = unpack("rw_hardware_status", described)
        watching = field_after("rw_node_status", data, TAG.WATCHING)
        has_temperature = described and math.isfinite(hardware.temperature_c)
        # The first release's firmware does not say.
        implied = "alarm" if raw.alarm_latched else "warning" if state == "changed" else "normal"
        return _filled(
            cls,
            raw,
            reset_cause=RESET_CAUSES.get(raw.reset_cause, "unknown"),
            uptime_s=raw.uptime_ms / 1000,
            load=raw.load_permille / 1000,
            peak_load=raw.peak_load_permille / 1000,
            classifier=StoredTable.from_struct(raw.classifier, sensor),
            baseline=StoredTable.from_struct(raw.baseline, sensor),
            settings=settings
            or Settings.from_bytes(bytes(ffi.buffer(ffi.addressof(raw.settings)))),
            sensor=sensor,
            monitored_channels=channel_names(raw.monitored),
            sensor_present=bool(raw.sensor_present),
            state=state and snapshot_state(state, no_baseline=not (raw.modes or raw.wanted)),
            severity=SEVERITIES[min(graded[0], len(SEVERITIES) - 1)] if graded else implied,
            alarm_latched=bool(raw.alarm_latched),
            counters=_filled(Counters, raw.counters),
            store=Store.from_bytes(field_after("rw_node_status", data, TAG.STORE)),
            temperature_c=round(hardware.temperature_c, 1) if has_temperature else None,
            processor=Processor.from_struct(hardware),
            watching=any(watching[:4]) if watching else None,
            tachometer=Tachometer.from_bytes(field_after("rw_node_status", data, TAG.TACHOMETER)),
            line=LineSettings.from_bytes(field_after("rw_node_status", data, TAG.LINE)),
        )

    def state_after(self, last: str | None) -> str | None:
        """The node's state now, if `last` is that of its latest snapshot."""
        return node_state(last, learning=bool(self.wanted), has_baseline=bool(self.modes))

    def tables(self) -> dict[str, Rows]:
        """The "status": the plain fields and the counters as one row, so that polls stack."""
        plain = {k: v for k, v in vars(self).items() if isinstance(v, str | int | float | None)}
        tables = {kind: getattr(self, kind) for kind in ("classifier", "baseline")}
        stored = {kind: table and table.identity for kind, table in tables.items()}
        row = (
            {"state": self.state, "severity": self.severity} | stored | plain | vars(self.counters)
        )
        return {"status": (list(row), [list(row.values())])}

    def __repr__(self) -> str:
        told = ("state", "severity", "alarm_latched", "sensor_present", "uptime_s")
        return brief(self, **{name: getattr(self, name) for name in told})


def channel_names(raw: Any) -> tuple[str, ...]:
    axes = list(raw.axes)[: raw.channels]
    return tuple(_AXES.get(axis, str(number)) for number, axis in enumerate(axes, 1))


def _filled(cls: Any, raw: Any, **converted: object) -> Any:
    """The dataclass with the struct's fields of the same names, apart from those `converted`."""
    plain = {f.name: getattr(raw, f.name) for f in fields(cls) if f.name not in converted}
    return cls(**plain, **converted)
