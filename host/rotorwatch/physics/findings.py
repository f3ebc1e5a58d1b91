"""What `analyze` finds, with all that a report draws."""

from dataclasses import asdict, dataclass
from typing import Any

from rotorwatch.bindings.envelope import Envelope, FaultEvidence
from rotorwatch.physics.machine import Machine
from rotorwatch.physics.shaft import Line
from rotorwatch.physics.spectrum import Floats, Spectrum
from rotorwatch.physics.zones import ZONE_MEANINGS


@dataclass(frozen=True, eq=False)
class ChannelAnalysis:
    """One channel. `rms` and `peak` are about the mean, in `unit`.

    Attributes:
        state: "running", "stopped", or "sensor-fault" if the channel is exactly constant.
        waveform: The samples that were analysed.
        velocity_rms_mm_s: None unless the unit is an acceleration or a velocity.
        zone: "A" to "D", if the machine has limits.
        envelope: The most telling of the envelope spectra that were tried.
    """

    name: str
    unit: str | None
    state: str
    waveform: Floats
    rms: float
    peak: float
    kurtosis: float | None
    clipped_samples: int
    velocity_rms_mm_s: float | None
    zone: str | None
    spectrum: Spectrum
    lines: tuple[Line, ...]
    envelope: Envelope

    @property
    def fault(self) -> str | None:
        """The part that the evidence clearly points to."""
        return self.envelope.fault

    @property
    def evidence(self) -> tuple[FaultEvidence, ...]:
        """What speaks for each part."""
        return self.envelope.evidence

    def json(self) -> dict[str, Any]:
        """The figures, without the arrays."""
        plain = ("name", "unit", "state", "fault", "rms", "peak", "kurtosis", "clipped_samples")
        return {key: getattr(self, key) for key in (*plain, "velocity_rms_mm_s", "zone")} | {
            "lines": [asdict(line) for line in self.lines],
            "envelope_band_hz": list(self.envelope.band),
            "evidence": [asdict(found) for found in self.evidence],
        }


@dataclass(frozen=True, eq=False)
class Analysis:
    """One recording.

    Attributes:
        start_s, duration_s: The part that was analysed, with gaps not counted.
        machine: As given, but with the speed that was used.
        nominal_rpm: The speed that the user or the file gave.
        speed_refined: Whether `machine.rpm` was measured in the spectrum.
        fault_lines_hz: Where each fault's first line is due.
        worst: The channel with the strongest evidence or, with none, the most vibration.
        fastest: The channel with the highest velocity, which decides the zone.
        notes: What limits the findings, in words for the user.
    """

    source: str
    rate_hz: float
    start_s: float
    duration_s: float
    machine: Machine
    nominal_rpm: float | None
    speed_refined: bool
    fault_lines_hz: dict[str, float]
    velocity_band_hz: tuple[float, float]
    channels: tuple[ChannelAnalysis, ...]
    worst: ChannelAnalysis
    fastest: ChannelAnalysis
    notes: tuple[str, ...]

    @property
    def fault(self) -> str | None:
        """The part that the evidence clearly points to."""
        return self.worst.fault

    @property
    def velocity_rms_mm_s(self) -> float | None:
        """The highest of the channels' velocities."""
        return self.fastest.velocity_rms_mm_s

    @property
    def zone(self) -> str | None:
        """That velocity's zone."""
        return self.fastest.zone

    @property
    def verdict(self) -> str:
        """The finding on the bearing, as a sentence."""
        worst = self.worst
        weak = [found.fault for found in worst.evidence if found.grade == "weak"]
        if worst.state == "sensor-fault":
            return "Sensor fault: the signal is exactly constant."
        if worst.state == "stopped":
            return "The machine appears to be stopped."
        if worst.fault:
            return f"Bearing fault: {worst.fault}, on channel {worst.name}."
        if weak:
            return f"No clear bearing fault. Weak signs on channel {worst.name}: {', '.join(weak)}."
        if all(found.grade == "untested" for found in worst.evidence):
            return "The bearing was not assessed."
        return "No sign of a bearing fault."

    @property
    def severity(self) -> str | None:
        """The velocity and its zone, as a sentence."""
        if self.velocity_rms_mm_s is None:
            return None
        low_hz, high_hz = self.velocity_band_hz
        zone = f": zone {self.zone}, {ZONE_MEANINGS[self.zone]}" if self.zone else ""
        return (
            f"Velocity {self.velocity_rms_mm_s:.2f} mm/s RMS ({low_hz:g} to {high_hz:.0f} Hz) "
            f"on channel {self.fastest.name}{zone}."
        )

    def json(self) -> dict[str, Any]:
        """The figures, without the arrays."""
        return {
            "source": self.source,
            "state": self.worst.state,
            "fault": self.fault,
            "channel": self.worst.name,
            "verdict": self.verdict,
            "velocity_rms_mm_s": self.velocity_rms_mm_s,
            "velocity_channel": None if self.velocity_rms_mm_s is None else self.fastest.name,
            "zone": self.zone,
            "rpm": self.machine.rpm,
            "nominal_rpm": self.nominal_rpm,
            "speed_refined": self.speed_refined,
            "rate": self.rate_hz,
            "start_s": self.start_s,
            "duration_s": self.duration_s,
            "fault_lines_hz": self.fault_lines_hz,
            "channels": [channel.json() for channel in self.channels],
            "notes": list(self.notes),
        }
