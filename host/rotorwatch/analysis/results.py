"""What `analyze` finds, with all that a report draws."""

import math
import re
from dataclasses import asdict, astuple, dataclass, fields
from functools import cached_property
from typing import Any

from rotorwatch.analysis.channel import CHANNEL_FIGURES, ChannelAnalysis, Evidence
from rotorwatch.analysis.forcing import Forcing, Sign, forcings_of
from rotorwatch.analysis.peaks import SpectralPeak, tallest_peaks
from rotorwatch.analysis.speed import Speed
from rotorwatch.bindings.families import BEARING_PARTS, Family
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.physics.hearing import EARLY_DAMAGE
from rotorwatch.physics.machine import Machine
from rotorwatch.physics.spectrum import Floats
from rotorwatch.physics.train import rotors_of
from rotorwatch.physics.zones import ZONE_MEANINGS, ZoneLimits
from rotorwatch.results import Result, Rows, brief, rows_of

UNEXPLAINED = ("unexplained-impacts", "unexplained-vibration")


def fault_in_words(fault: str, component: str | None = None) -> str:
    """Such as "inner-race on motor bearing 6205". The fault "bearing" is damage to any part."""
    if fault == "bearing":
        return f"damage to the {component}" if component else "bearing damage"
    return f"{fault} on {component}" if component else fault


@dataclass(frozen=True)
class Finding:
    """Something that is wrong, or may be.

    Attributes:
        component: Begins with its shaft's name. Others that could give the same lines follow it,
            each after " or ".
        confidence: "clear" or "weak".
        reason: What it rests on, as a sentence.
        channel: Where it is strongest.
        start_s, end_s: From the first part of the recording that shows it to the last.
        family: The lines that it was found by, if any.
    """

    fault: str
    component: str
    confidence: str
    severity: str
    reason: str
    channel: str
    start_s: float
    end_s: float
    line_hz: float | None = None
    family: Family | None = None

    @property
    def title(self) -> str:
        """A few words, such as "inner-race on motor bearing 6205"."""
        return fault_in_words(self.fault, self.component)

    @property
    def components(self) -> list[str]:
        """The likeliest first. A shaft's gears are one, as in "gear (61 or 19 teeth)"."""
        return re.split(r" or (?![^(]*\))", self.component)

    @property
    def likeliest(self) -> tuple[str, str]:
        """The fault, and the first of its components."""
        return self.fault, self.components[0]

    @property
    def is_of_impacts(self) -> bool:
        """Whether it is of something that strikes."""
        rated = self.family and self.family.domain == "envelope"
        return bool(rated) or self.fault == "unexplained-impacts"

    def json(self) -> dict[str, Any]:
        """Without the family."""
        return {key: value for key, value in vars(self).items() if key != "family"}


@dataclass(frozen=True)
class NotAssessed:
    """Something that this recording could not judge, and why.

    Attributes:
        severity: "warning" where no all-clear can be given without it.
    """

    what: str
    reason: str
    severity: str = "normal"


@dataclass(frozen=True)
class Transient:
    """A lone impact that was set aside. `peak` is about the mean, in the channel's unit."""

    channel: str
    time_s: float
    duration_s: float
    peak: float


@dataclass(frozen=True)
class Change:
    """An RMS in the reference and now: "level", "velocity", "octave noise" or a "gear mesh".

    Of the octaves there is the one that rose most, with its middle frequency as `component`.
    """

    what: str
    component: str
    channel: str
    before: float
    after: float
    unit: str | None

    @property
    def db(self) -> float:
        """The rise."""
        return 20 * math.log10(self.after / self.before)


@dataclass(frozen=True, eq=False)
class GearAverage:
    """One turn of a geared shaft, averaged over `turns`.

    Attributes:
        residual: The average without what sound gears give: the mesh and its first sidebands.
        fm4: The residual's kurtosis, which is about 3 until one tooth differs from the rest.
        chance_peak: The residual's peak with every other turn negated, which cancels all that
            repeats and leaves as much of the rest.
    """

    shaft: str
    teeth: tuple[int, ...]
    channel: str
    turns: int
    average: Floats
    residual: Floats
    fm4: float | None
    chance_peak: float


@dataclass(frozen=True, eq=False)
class Analysis(Result):
    """One recording. Times count its samples, and so leave its gaps out.

    Attributes:
        shown_s: The start and the end of the part that decided, which the spectra are of.
        machine: As given, but with the speed of that part, or none if that was not found.
        nominal_rpm: The speed that the user or the file gave.
        speeds: The first shaft's, in each part in turn.
        speed: That of the part that decided.
        families: The machine's, with the shafts at their measured speeds.
        zone_limits: The machine's, or the most lenient class's.
        findings: Worst first.
        worst: The channel of the worst finding or, with none, that with the most vibration.
        fastest: The channel with the highest velocity, which decides the zone.
        dead_channels: Those that are exactly constant in any part.
        remarks: What else limits the findings, in words for the user.
        reference: The earlier recording that `changes` are from.
    """

    source: str
    rate_hz: float
    duration_s: float
    shown_s: tuple[float, float]
    machine: Machine
    nominal_rpm: float | None
    speeds: tuple[Speed, ...]
    speed: Speed
    families: tuple[Family, ...]
    velocity_band_hz: tuple[float, float]
    zone_limits: ZoneLimits
    channels: tuple[ChannelAnalysis, ...]
    worst: ChannelAnalysis
    fastest: ChannelAnalysis
    dead_channels: tuple[str, ...]
    findings: tuple[Finding, ...]
    gears: tuple[GearAverage, ...]
    transients: tuple[Transient, ...]
    not_assessed: tuple[NotAssessed, ...] = ()
    remarks: tuple[str, ...] = ()
    reference: "Analysis | None" = None
    changes: tuple[Change, ...] = ()

    @property
    def severity(self) -> str:
        """The worst finding's. What could not be looked at earns no all-clear."""
        graded: list[Finding | NotAssessed] = [*self.findings, *self.not_assessed]
        return max((each.severity for each in graded), key=SEVERITIES.index, default="normal")

    @property
    def obstacles(self) -> tuple[NotAssessed, ...]:
        """What was not assessed, and stands in the way of an all-clear."""
        return tuple(each for each in self.not_assessed if each.severity != "normal")

    @property
    def bandwidth_caveat(self) -> str:
        """Why early damage could not show, as a sentence. It is empty if it could."""
        return next((each.reason for each in self.not_assessed if each.what == EARLY_DAMAGE), "")

    @property
    def notes(self) -> tuple[str, ...]:
        """The remarks, and the reasons for what was not assessed."""
        return tuple(dict.fromkeys([*self.remarks, *(each.reason for each in self.not_assessed)]))

    @property
    def fault(self) -> str | None:
        """The worst fault that is clear and has a name."""
        named = (f for f in self.findings if f.confidence == "clear" and f.fault not in UNEXPLAINED)
        return next((finding.fault for finding in named), None)

    @property
    def velocity_rms_mm_s(self) -> float | None:
        """The highest of the channels' velocities."""
        return self.fastest.velocity_rms_mm_s

    @property
    def zone(self) -> str | None:
        """That velocity's zone."""
        return self.fastest.zone

    @property
    def speed_refined(self) -> bool:
        """Whether `machine.rpm` was measured."""
        return self.speed.measured

    @property
    def fault_lines_hz(self) -> dict[str, float]:
        """Where each part's first line is due, for the faulty bearing or else the first."""
        parts = [f for f in self.families if f.fault in BEARING_PARTS and f.domain == "envelope"]
        named = [f.components[0] for f in self.findings if f.fault in BEARING_PARTS]
        described = [family.component for family in parts]
        chosen = [*(name for name in named if name in described), *described][:1]
        return {f.fault: f.order * self.machine.shaft_hz for f in parts if f.component in chosen}

    @property
    def state(self) -> str:
        """The worst channel's: "running", "stopped" or "sensor-fault"."""
        return self.worst.state

    @cached_property
    def forcings(self) -> tuple[Forcing, ...]:
        """The rates of the machine's parts, in the part of the recording that decided."""
        signs = [
            (family, found)
            for channel in self.channels
            for family, found in zip(self.families, channel.families, strict=False)
            if found.grade in ("weak", "clear")
        ]
        signs.sort(key=lambda sign: (sign[1].grade == "clear", sign[1].depth))
        rates = {family: Sign(e.fault, e.line_hz, e.grade == "clear") for family, e in signs}
        rotors = rotors_of(self.machine.train, self.speed.shaft_orders)
        shaft_hz = self.speed.shaft_hz * (self.state == "running")
        return forcings_of(rotors, shaft_hz, self.families, rates)

    @cached_property
    def peaks(self) -> tuple[SpectralPeak, ...]:
        """The tallest peaks of the spectra, with what explains each."""
        spectra = [channel.spectrum for channel in self.channels]
        velocities = [channel.velocity_spectrum for channel in self.channels]
        return tallest_peaks(spectra, velocities, self.forcings, self.lowest_peak_hz)

    @property
    def lowest_peak_hz(self) -> float:
        """The start of the velocity's band, or just under a slower shaft, belt or finding."""
        turning = [each.hz for each in self.forcings if each.source in ("shaft", "belt")]
        found = [f.line_hz for f in self.findings if f.line_hz and not f.is_of_impacts]
        return min([self.velocity_band_hz[0], *(0.8 * hz for hz in turning + found)])

    @property
    def verdict(self) -> str:
        """The worst finding, as a sentence."""
        if self.findings:
            first = self.findings[0]
            shaft, *others = self.machine.train
            several = others or shaft.bearings[1:]
            where = f"on channel {first.channel}" + (f" ({first.component})" if several else "")
            if first.confidence == "weak":
                return f"No clear fault. Weak signs of {fault_in_words(first.fault)}, {where}."
            if first.fault in UNEXPLAINED:
                return f"{first.fault.replace('-', ' ').capitalize()}, {where}."
            if first.fault == "bearing":
                return f"Bearing damage, {where}."
            kind = "Bearing fault" if first.fault in BEARING_PARTS else "Fault"
            return f"{kind}: {first.fault}, {where}."
        if self.state == "sensor-fault":
            return "Sensor fault: the signal is exactly constant."
        if self.dead_channels:
            return f"Sensor fault: channel {self.dead_channels[0]} is exactly constant."
        if self.state == "stopped":
            return "The machine appears to be stopped."
        if self.obstacles:
            return f"No all-clear. {self.obstacles[0].reason}"
        if self.not_assessed:
            return f"No fault found in what could be assessed. {self.bandwidth_caveat}".rstrip()
        return "No fault found."

    @property
    def level(self) -> str | None:
        """The velocity and its zone, as a sentence."""
        if self.velocity_rms_mm_s is None or self.zone is None:
            return None
        low_hz, high_hz = self.velocity_band_hz
        # A low zone must not read as the all-clear that could not be given.
        meaning = "" if self.obstacles and self.zone in "AB" else f", {ZONE_MEANINGS[self.zone]}"
        return (
            f"Velocity {self.velocity_rms_mm_s:.2f} mm/s RMS ({low_hz:g} to {high_hz:.0f} Hz) "
            f"on channel {self.fastest.name}: zone {self.zone}"
            f"{meaning if self.machine.zones else ' of the most lenient class'}."
        )

    def json(self) -> dict[str, Any]:
        """The figures, without the arrays."""
        return {
            "source": self.source,
            "severity": self.severity,
            "state": self.state,
            "fault": self.fault,
            "channel": self.worst.name,
            "verdict": self.verdict,
            "findings": [finding.json() for finding in self.findings],
            "not_assessed": [asdict(each) for each in self.not_assessed],
            "transients": [asdict(each) for each in self.transients],
            "peaks": [asdict(each) for each in self.peaks],
            "changes": [asdict(each) | {"db": each.db} for each in self.changes],
            "gears": [
                {key: getattr(each, key) for key in ("shaft", "teeth", "channel", "turns", "fm4")}
                for each in self.gears
            ],
            "velocity_rms_mm_s": self.velocity_rms_mm_s,
            "velocity_channel": None if self.velocity_rms_mm_s is None else self.fastest.name,
            "zone": self.zone,
            "rpm": self.machine.rpm,
            "nominal_rpm": self.nominal_rpm,
            "speed_refined": self.speed_refined,
            "speed_source": self.speed.source,
            "rate": self.rate_hz,
            "start_s": 0.0,
            "duration_s": self.duration_s,
            "fault_lines_hz": self.fault_lines_hz,
            "channels": [channel.json() for channel in self.channels],
            "notes": list(self.notes),
        }

    def tables(self) -> dict[str, Rows]:
        """The "channels", "findings", "not_assessed", "evidence" and "peaks".

        Each channel's row ends with the machine's verdict, so that none alone reads as all-clear.
        """
        header, channels = rows_of(self.channels, CHANNEL_FIGURES)
        verdict = self.severity, self.verdict
        return {
            "channels": (
                [*header, "machine_severity", "machine_verdict"],
                [[*row, *verdict] for row in channels],
            ),
            "findings": rows_of(
                self.findings, [each.name for each in fields(Finding) if each.name != "family"]
            ),
            "not_assessed": rows_of(self.not_assessed, NotAssessed),
            "evidence": (
                ["channel", *(each.name for each in fields(Evidence))],
                [[c.name, *astuple(found)] for c in self.channels for found in c.families],
            ),
            "peaks": (
                ["hz", "order", "explanation", "channel", "amplitude", "velocity_mm_s"],
                [
                    [peak.hz, peak.order, peak.explanation, channel.name, *heights]
                    for peak in self.peaks
                    for channel, *heights in zip(
                        self.channels, peak.amplitudes, peak.velocities_mm_s, strict=True
                    )
                ],
            ),
        }

    def __repr__(self) -> str:
        return brief(
            self,
            source=self.source or None,
            severity=self.severity,
            verdict=self.verdict,
            zone=self.zone,
            rpm=self.machine.rpm,
        )
