"""The monitor's verdict on one snapshot."""

from dataclasses import dataclass

from rotorwatch.bindings.indicators import BANDS, INDICATORS, Reading, readings_of
from rotorwatch.bindings.native import c_words, lib, unpack
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.states import snapshot_state

ZONES = "ABCD"

STATES = c_words("RW_STATE_")
FAULTS = c_words("RW_FAULT_")
_EXCEEDANCES = c_words("RW_EXCEEDANCE_")


def _bits(mask: int, count: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(count) if mask >> bit & 1) if mask else ()


@dataclass(frozen=True, slots=True)
class Health:
    """`rw_health` and `rw_finding` of monitor.h, with words for numbers and None for no value.

    `component` is what has the `fault`, as the machine's description names it. `raised` says that
    the alarm latched, got worse or named another part with this snapshot.
    """

    state: str
    severity: str
    alarm_latched: bool
    ikl: float | None
    ikl_limit: float | None
    fault: str | None
    component: str | None
    channel: int
    harm: tuple[str, ...]
    cause: tuple[str, ...]
    rms: float
    rms_limit: float | None
    velocity_mm_s: float | None
    velocity_limit_mm_s: float | None
    zone: str | None
    mode: int | None
    new_speed_ratio: float | None
    line_hz: float | None
    fault_db: tuple[int, ...]
    band_change_db: tuple[int, ...]
    moved_bands: tuple[int, ...]
    clipped: bool
    knock: bool
    learning_percent: int | None
    no_baseline: bool
    baseline_fault: str | None
    baseline_full: bool
    baseline_rising: bool
    indicator: str | None
    rpm: float | None
    not_assessed: tuple[str, ...]
    dead_channels: tuple[int, ...]
    sensor_moved: bool
    unheard: bool
    judged_alone: bool
    raised: bool
    readings: bytes

    @property
    def indicators(self) -> tuple[Reading, ...]:
        """Each indicator on the channel where it is worst. An event has only the worst of all."""
        return readings_of(self.readings)

    @classmethod
    def from_bytes(
        cls, data: bytes, component: str | None = None, finding: bytes = b"", readings: bytes = b""
    ) -> "Health":
        """The first release's firmware sends no `finding`, and its head then stands in."""
        raw = unpack("rw_health", data)
        found = unpack("rw_finding", finding)
        if not finding:
            latched = raw.flags & lib.RW_HEALTH_LATCHED
            found.severity = lib.RW_SEVERITY_ALARM if latched else raw.state == lib.RW_STATE_CHANGED
            found.fault, found.baseline_fault = raw.fault, raw.baseline_fault
            found.indicator = lib.RW_NONE
        flags = raw.flags
        indexed = not flags & lib.RW_HEALTH_NO_INDEX
        no_baseline = bool(flags & lib.RW_HEALTH_NO_BASELINE)
        monitor_state = STATES.get(raw.state, f"state-{raw.state}")
        return cls(
            state=snapshot_state(monitor_state, no_baseline=no_baseline),
            severity=SEVERITIES[min(found.severity, lib.RW_SEVERITY_DANGER)],
            alarm_latched=bool(flags & lib.RW_HEALTH_LATCHED),
            ikl=raw.ikl if indexed else None,
            ikl_limit=raw.ikl_limit if indexed else None,
            fault=FAULTS.get(found.fault),
            component=component,
            channel=raw.channel,
            harm=tuple(word for bit, word in _EXCEEDANCES.items() if raw.harm & bit),
            cause=tuple(word for bit, word in _EXCEEDANCES.items() if raw.cause & bit),
            rms=raw.rms,
            rms_limit=raw.rms_limit or None,
            velocity_mm_s=raw.velocity_mm_s or None,
            velocity_limit_mm_s=raw.velocity_limit_mm_s or None,
            zone=ZONES[raw.zone] if raw.zone < len(ZONES) else None,
            mode=None if raw.mode == lib.RW_NONE else raw.mode,
            new_speed_ratio=raw.speed_ratio if flags & lib.RW_HEALTH_NEW_SPEED else None,
            line_hz=raw.line_hz or None,
            fault_db=tuple(raw.fault_db),
            band_change_db=tuple(raw.band_change_db),
            moved_bands=_bits(raw.moved_bands, BANDS),
            clipped=bool(flags & lib.RW_HEALTH_CLIPPED),
            knock=bool(flags & lib.RW_HEALTH_TRANSIENT),
            learning_percent=raw.progress if flags & lib.RW_HEALTH_LEARNING else None,
            no_baseline=no_baseline,
            baseline_fault=FAULTS.get(found.baseline_fault),
            baseline_full=bool(flags & lib.RW_HEALTH_BASELINE_FULL),
            baseline_rising=bool(flags & lib.RW_HEALTH_RISING),
            indicator=INDICATORS[found.indicator] if found.indicator < len(INDICATORS) else None,
            rpm=60 * found.shaft_hz or None,
            not_assessed=tuple(FAULTS[n] for n in _bits(found.not_assessed, len(FAULTS))),
            dead_channels=_bits(found.dead_channels, lib.RW_MAX_CHANNELS),
            sensor_moved=bool(flags & lib.RW_HEALTH_MOVED),
            unheard=bool(flags & lib.RW_HEALTH_UNHEARD),
            judged_alone=bool(flags & lib.RW_HEALTH_ALONE),
            raised=bool(flags & lib.RW_HEALTH_RAISED),
            readings=readings,
        )
