"""What `analyze` finds in one channel."""

from dataclasses import asdict, dataclass
from typing import Any

from rotorwatch.bindings.evidence import Band
from rotorwatch.bindings.families import BEARING_PARTS
from rotorwatch.physics.lines import Line
from rotorwatch.physics.spectrum import Floats, Spectrum
from rotorwatch.results import brief

CHANNEL_FIGURES = (
    *("name", "unit", "state", "fault", "rms", "peak", "kurtosis", "clipped_samples"),
    *("velocity_rms_mm_s", "steady_velocity_mm_s", "zone"),
)


@dataclass(frozen=True)
class Evidence:
    """What speaks for one family. `rw_evidence` explains the fields.

    Attributes:
        grade: "untested", "none", "weak" or "clear".
        due_hz, line_hz: Where the fundamental should be (0 in a search), and where it was found.
        depth: The lines' depth of modulation or, in a velocity spectrum, their mm/s RMS.
    """

    fault: str
    component: str
    domain: str
    grade: str
    due_hz: float
    line_hz: float = 0.0
    harmonics: int = 0
    height_db: float = 0.0
    depth: float = 0.0
    score: float = 0.0
    sidebands: float = 0.0


@dataclass(frozen=True, eq=False)
class Envelope:
    """One band's envelope spectrum: each bin's depth of modulation. It may be empty."""

    band: Band
    bin_hz: float
    resolution_hz: float
    depths: Floats

    def depth_at(self, hz: float) -> float:
        """The highest within a bin of that rate, or 0 beyond the spectrum."""
        at = round(hz / self.bin_hz) if self.bin_hz else 0
        return float(self.depths[max(at - 1, 0) : at + 2].max(initial=0))


@dataclass(frozen=True, eq=False)
class ChannelAnalysis:
    """One channel. `rms`, `peak` and `kurtosis` are of the whole recording, about its mean.

    Attributes:
        state: "running", "stopped", or "sensor-fault" if the channel is exactly constant.
        waveform: The samples, as they were recorded.
        velocity_rms_mm_s: The highest of any part. None unless the unit gives a velocity.
        steady_velocity_mm_s: The same without the transients. The severity goes by it.
        spectrum: Of the part that decided. If the speed changed, it is by angle, in Hz at the mean.
        velocity_spectrum: The same in mm/s RMS.
        envelope: The most telling of the envelope spectra that were tried.
        families: What this channel shows of each of the machine's families.
        fault: The worst clear named fault that this channel shows.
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
    steady_velocity_mm_s: float | None
    zone: str | None
    spectrum: Spectrum
    velocity_spectrum: Spectrum | None
    lines: tuple[Line, ...]
    envelope: Envelope
    families: tuple[Evidence, ...]
    fault: str | None

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """What speaks for each part of each bearing. One that is not described is untested."""
        impacts = [each for each in self.families if each.domain == "envelope"]
        return tuple(
            found
            for part in BEARING_PARTS
            for found in [each for each in impacts if each.fault == part]
            or [Evidence(part, "", "envelope", "untested", 0.0)]
        )

    def json(self) -> dict[str, Any]:
        """The figures, without the arrays."""
        return {key: getattr(self, key) for key in CHANNEL_FIGURES} | {
            "lines": [asdict(line) for line in self.lines],
            "envelope_band_hz": list(self.envelope.band),
            "evidence": [asdict(found) for found in self.evidence],
        }

    def __repr__(self) -> str:
        return brief(self, name=self.name, state=self.state, fault=self.fault, zone=self.zone)
