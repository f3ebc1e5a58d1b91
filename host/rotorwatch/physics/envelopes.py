"""The search for a bearing fault: the core's envelope and evidence, tried in several ways."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rotorwatch.bindings.envelope import (
    GRADES,
    Band,
    Envelope,
    FaultEvidence,
    default_band,
    envelope_of,
    evidence_top_hz,
)
from rotorwatch.physics.machine import Machine
from rotorwatch.physics.spectrum import ROUNDING, Floats, quick_length, spectrum_of

#: Bands end where a recorder's anti-alias filter starts, or where stud-mounted sensors do.
HIGHEST_BAND_SHARE = 0.45
HIGHEST_BAND_HZ = 20_000.0
#: Below this are the shaft's own harmonics, and no housing rings.
LOWEST_BAND_HZ = 500.0
#: How far the spectrum reaches when there is no bearing to go by.
DEFAULT_TOP_HZ = 1000.0
#: Long segments part a race's line from a shaft harmonic. Short ones, of about a dozen turns,
#: gather the line of a ball, whose spin wanders and whose defect is struck only at times.
LONG_SEGMENT, SHORT_SEGMENT = 4096, 512
#: Steady tones beat with each other, and on the CWRU rig feign a fault up to a depth of 0.5.
#: So without whitening, weak and clear evidence take more than the core asks for. For the
#: outer race that shrinks in proportion where tones hold less than this share of the band's power.
BEAT_DEPTHS = (0.35, 0.7)
FULLY_TONAL = 0.35
#: Whitening brings up the quiet parts of a spectrum, where a sound bearing's noise swells as each
#: element passes the load: to a depth of 0.32 on the IMS rig.
SWELL_DEPTHS = {"outer-race": (0.28, 0.4)}
#: Tones are sought in segments of this length, short enough that a second gives an average.
TONE_SEGMENT_S = 0.25


def search_bands(rate_hz: float, top_hz: float) -> list[Band]:
    """The node's band, then half-overlapping octaves that are wide enough to beat at `top_hz`."""
    bands = [default_band(rate_hz)]
    high_hz = min(HIGHEST_BAND_SHARE * rate_hz, HIGHEST_BAND_HZ)
    while high_hz / 2 >= max(LOWEST_BAND_HZ, top_hz):
        bands.append(Band(high_hz / 2, high_hz))
        high_hz /= math.sqrt(2)
    return bands


def whiten(samples: Floats) -> Floats:
    """The signal with a flat spectrum (cepstral pre-whitening). Tones go, and impacts stay."""
    kept = samples[: quick_length(len(samples))].astype(np.float64)
    # The transform joins the ends, and a step there would come out as an impact.
    kept -= np.linspace(kept[0], kept[-1], len(kept))
    spectrum = np.fft.rfft(kept - kept.mean())
    magnitudes = np.abs(spectrum)
    spectrum /= np.maximum(magnitudes, max(ROUNDING * magnitudes.max(), np.finfo(float).tiny))
    return np.fft.irfft(spectrum, len(kept)).astype(np.float32)


def search_envelopes(stretches: Sequence[Floats], rate_hz: float, machine: Machine) -> Envelope:
    """The most telling envelope of one channel's gap-free stretches.

    If none names a fault, its evidence is replaced by the best that any gave for each fault.
    """
    fields = machine.fields()
    top_hz = evidence_top_hz(fields)
    if not top_hz:
        return envelope_of(stretches, rate_hz, fields, top_hz=DEFAULT_TOP_HZ, length=LONG_SEGMENT)

    whitened = [whiten(stretch) for stretch in stretches]
    spectrum = spectrum_of(stretches, rate_hz, max(TONE_SEGMENT_S, SHORT_SEGMENT / rate_hz))
    looks = []
    for band in search_bands(rate_hz, top_hz):
        looks += [
            _doubted(envelope_of(whitened, rate_hz, fields, band, length=length), SWELL_DEPTHS)
            for length in (LONG_SEGMENT, SHORT_SEGMENT)
        ]
        # Whitening also removes impacts that are exactly periodic, and dilutes faint ones.
        plain = envelope_of(stretches, rate_hz, fields, band, length=LONG_SEGMENT)
        looks.append(_doubt_beats(plain, spectrum.tonal_share(*band)))

    if named := [(look, e) for look in looks for e in look.evidence if e.fault == look.fault]:
        # The true fault modulates more deeply than its by-products at other faults' lines.
        fault = max(named, key=lambda pair: pair[1].depth)[1].fault
        return max((p for p in named if p[1].fault == fault), key=lambda pair: pair[1].score)[0]
    per_fault = zip(*(look.evidence for look in looks), strict=True)
    evidence = tuple(max(found, key=strength) for found in per_fault)
    best = max(evidence, key=strength)
    shown = next(k for k in looks if best in k.evidence) if best.grade == "weak" else looks[0]
    return replace(shown, evidence=evidence)


def strength(evidence: FaultEvidence) -> tuple[int, float]:
    """A key that sorts evidence from the weakest up."""
    return GRADES.index(evidence.grade), evidence.score


def _doubt_beats(look: Envelope, tonal_share: float) -> Envelope:
    """An unwhitened look, with each grade lowered to what steady tones could not have caused."""
    doubt = min(tonal_share / FULLY_TONAL, 1.0)
    depths = {found.fault: BEAT_DEPTHS for found in look.evidence}
    # Only the outer race's depth rests on its higher harmonics. A rattle feigns the others.
    depths["outer-race"] = (doubt * BEAT_DEPTHS[0], doubt * BEAT_DEPTHS[1])
    return _doubted(look, depths)


def _doubted(look: Envelope, depths: Mapping[str, tuple[float, float]]) -> Envelope:
    """The look, with a fault's evidence weak or clear only from those two depths."""

    def lowered(found: FaultEvidence) -> FaultEvidence:
        weak, clear = depths.get(found.fault, (0.0, 0.0))
        most = "clear" if found.depth >= clear else "weak" if found.depth >= weak else "none"
        return replace(found, grade=min(found.grade, most, key=GRADES.index))

    evidence = tuple(map(lowered, look.evidence))
    still_clear = any(e.fault == look.fault and e.grade == "clear" for e in evidence)
    return replace(look, evidence=evidence, fault=look.fault if still_clear else None)
