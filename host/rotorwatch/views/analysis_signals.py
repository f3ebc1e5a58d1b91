"""The spectra and the waveform of an analysis, with the lines of its findings marked."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.analysis.channel import ChannelAnalysis
from rotorwatch.analysis.findings import SAME_TRANSIENT_S
from rotorwatch.analysis.forcing import FEW_HARMONICS, Forcing
from rotorwatch.analysis.reference import paired_channels
from rotorwatch.analysis.results import Analysis, Finding
from rotorwatch.physics.spectrum import Spectrum
from rotorwatch.recordings import g_per_unit
from rotorwatch.recordings.units import conversion
from rotorwatch.views.charts import Json
from rotorwatch.views.content import SignalView
from rotorwatch.views.formatting import MOST_DRAWN, counted
from rotorwatch.views.palette import CAUTION, PALE_SIGNAL, STOPPED
from rotorwatch.views.signal_views import (
    HERTZ,
    MOST_BINS,
    MOST_SAMPLES,
    NO_UNIT,
    Marks,
    Panel,
    Quantity,
    Range,
    Span,
    Stretch,
    XAxis,
    order_axes,
    resolution,
    spectrum_view,
    stored,
    stored_spectrum,
    waveform_view,
)

#: Up to this many channels start side by side. More would not fit a screen.
_TOGETHER = 4
#: A velocity spectrum starts with this many orders, and its close-up has this many.
_ORDERS, _LOW_ORDERS = 15.5, 10.5
#: A close-up of the waveform spans this many turns of the slowest shaft, or this long.
_TURNS, _CLOSE_UP_S = 4, 0.15
#: This many of the highest transients get a button and, in a long recording, their samples.
_MOST_TRANSIENTS = 4


def drawn_channels(analysis: Analysis) -> list[ChannelAnalysis]:
    """Those that the verdict rests on are among them. They keep the recording's order."""
    named = [analysis.worst.name, analysis.fastest.name, *(f.channel for f in analysis.findings)]
    names = list(dict.fromkeys([*named, *(each.name for each in analysis.channels)]))
    return [each for each in analysis.channels if each.name in names[:MOST_DRAWN]]


def spectra(analysis: Analysis) -> list[SignalView]:
    """The velocity spectrum, and the spectrum as it was measured."""
    channels = [each for each in drawn_channels(analysis) if each.state != "sensor-fault"]
    if not channels:
        return []
    earlier = _references(analysis)
    bins = MOST_BINS // (2 * (len(channels) + len(earlier)))
    spectrum, low_hz = channels[0].spectrum, analysis.velocity_band_hz[0]
    end_hz = float(spectrum.hz[-1])
    velocities, measured = [], []
    for each in channels:
        old, gain = earlier.get(each.name, (None, 1.0))
        if each.velocity_spectrum:
            before = _stored(old.velocity_spectrum if old else None, bins)
            trace = stored_spectrum(each.velocity_spectrum, bins)
            velocities.append(Panel(each.name, "mm/s RMS", trace, before, "velocity"))
        trace, before = (
            stored_spectrum(each.spectrum, bins),
            _stored(old.spectrum if old else None, bins, gain),
        )
        measured.append(
            Panel(
                each.name,
                f"{each.unit or NO_UNIT}, peak",
                trace,
                before,
                "acceleration" * bool(g_per_unit(each.unit)),
            )
        )

    marks = _marks(analysis, envelope=False)
    below = Stretch(0, low_hz, STOPPED, "below the velocity's band")
    top_hz = min(_first_top_hz(analysis), end_hz)
    velocity = Quantity("Velocity", velocities, (0, top_hz), analysis.lowest_peak_hz, [below])
    accelerations = all(g_per_unit(each.unit) for each in channels)
    quantities = [velocity] * bool(velocities)
    quantities.append(
        Quantity("Acceleration" if accelerations else "As measured", measured, (0, end_hz))
    )
    spans = [Span("1 kHz", (0, 1000))] * (end_hz > 1000)
    if shafts := _shafts(analysis):
        spans.insert(0, Span("10 orders", (0, _LOW_ORDERS * shafts[0].hz)))
    view = spectrum_view(
        "Frequency spectrum",
        quantities,
        _axes(analysis),
        marks=marks,
        peaks=analysis.peaks,
        spans=spans,
        channel=_first_channel(analysis, channels),
        aside=_how_made(analysis, spectrum, bins),
    )
    return [view]


def envelopes(analysis: Analysis) -> list[SignalView]:
    """The envelope spectra. Each channel has the band that shows most."""
    running = (each for each in drawn_channels(analysis) if each.state == "running")
    channels = [each for each in running if len(each.envelope.depths)]
    if not channels:
        return []
    earlier, bins = _references(analysis), MOST_BINS // (2 * MOST_DRAWN)
    panels = []
    for each in channels:
        note = "{:,.0f} to {:,.0f} Hz".format(*each.envelope.band)
        old, _ = earlier.get(each.name, (None, 1.0))
        before = _depths(old, bins) if old and len(old.envelope.depths) else None
        if old and before and old.envelope.band != each.envelope.band:
            note += "; reference {:,.0f} to {:,.0f} Hz".format(*old.envelope.band)
        panels.append(Panel(each.name, "% depth", _depths(each, bins), before, note))
    named = [f.channel for f in analysis.findings if is_struck(f)] + [analysis.worst.name]
    shown = next((c for name in named for c in channels if c.name == name), channels[0]).envelope
    name = next(each.name for each in channels if each.envelope is shown)
    marks = _marks(analysis, envelope=True)
    end_hz = shown.bin_hz * (len(shown.depths) - 1)
    found_hz = [each.hz for each in marks if 0 < each.on <= len(analysis.findings)]
    top_hz = min(_LOW_ORDERS * max(found_hz, default=end_hz), end_hz)
    aside = (
        f"{resolution(shown.bin_hz, bins, len(shown.depths))} Segments of "
        f"{1 / shown.resolution_hz:.3g} s resolve {shown.resolution_hz:.3g} Hz."
    )
    quantity = Quantity("Envelope", panels, (0, top_hz))
    spans = [Span("10 orders", (0, _LOW_ORDERS * each.hz)) for each in _shafts(analysis)[:1]]
    return [
        spectrum_view(
            "Envelope spectrum",
            [quantity],
            _axes(analysis),
            marks=marks,
            spans=spans,
            channel=name,
            aside=aside,
        )
    ]


def waveform(analysis: Analysis) -> SignalView:
    """The samples about their mean, with the transients marked."""
    channels, rate_hz = drawn_channels(analysis), analysis.rate_hz
    shafts = _shafts(analysis)
    close_s = _TURNS / min(each.hz for each in shafts) if shafts else _CLOSE_UP_S
    transients = _transients(analysis)
    highest = sorted(sorted(transients, key=transients.__getitem__)[-_MOST_TRANSIENTS:])
    close_ups = [(low - close_s / 4, high + close_s / 2) for low, high in highest]
    whole = _whole_slices(analysis, close_ups, MOST_SAMPLES // len(channels))
    panels = [
        Panel(
            each.name,
            each.unit or NO_UNIT,
            stored(each.waveform, 1 / rate_hz, whole, each.waveform.mean(dtype=np.float64)),
        )
        for each in channels
    ]
    stretches = [
        Stretch(*each, CAUTION, "transient, set aside", "\N{BLACK DOWN-POINTING TRIANGLE}")
        for each in transients
    ]
    if len(analysis.speeds) > 1:
        stretches.insert(
            0, Stretch(*analysis.shown_s, PALE_SIGNAL, "the part that the spectra are of")
        )
    start_s = max(whole[0].start / rate_hz, analysis.shown_s[0])
    spans = [Span(f"{_TURNS} turns" if shafts else f"{close_s:g} s", (start_s, start_s + close_s))]
    spans += [
        Span(f"Transient at {low:.2f} s", each)
        for (low, _), each in zip(highest, close_ups, strict=True)
    ]
    aside = ""
    if whole[0].stop - whole[0].start < len(channels[0].waveform):
        aside = (
            f"A page holds {MOST_SAMPLES:,} samples. This one has all from "
            f"{whole[0].start / rate_hz:.4g} to {whole[0].stop / rate_hz:.4g} s"
            f"{' and around the highest transients' * bool(highest)}, and an outline of the rest."
            + " With fewer channels (--channel) it holds more of each."
            * (len(channels) > 1)
        )
    quantity = Quantity("Waveform", panels, (0, analysis.duration_s), stretches=stretches)
    channel = _first_channel(analysis, channels)
    return waveform_view("Time waveform", quantity, spans=spans, channel=channel, aside=aside)


def _transients(analysis: Analysis) -> dict[Range, float]:
    """The peak of each by its times. What several channels hear at once is one."""
    joined: dict[Range, float] = {}
    for each in sorted(analysis.transients, key=lambda each: each.time_s):
        low, high, peak = each.time_s, each.time_s + each.duration_s, each.peak
        if joined and low <= next(reversed(joined))[1] + SAME_TRANSIENT_S:
            (low, last), other = joined.popitem()
            high, peak = max(high, last), max(peak, other)
        joined[low, high] = peak
    return joined


def _whole_slices(analysis: Analysis, close_ups: Sequence[Range], most: int) -> list[slice]:
    """At most that many samples: first the part that decided, then those of the close-ups."""
    rate_hz, length = analysis.rate_hz, len(analysis.worst.waveform)
    if length <= most:
        return [slice(0, length)]
    near = []
    for low_s, high_s in close_ups:
        first = max(round(low_s * rate_hz) - 1, 0)
        count = min(round((high_s - low_s) * rate_hz) + 3, most // (2 * _MOST_TRANSIENTS))
        near.append(slice(first, first + count))
    count = most - sum(each.stop - each.start for each in near)
    first = min(round(analysis.shown_s[0] * rate_hz), length - count)
    return [slice(first, first + count), *near]


def _references(analysis: Analysis) -> dict[str, tuple[ChannelAnalysis, float]]:
    """For a channel's name, the reference's channel and what converts that to its unit."""
    pairs = paired_channels(analysis, analysis.reference) if analysis.reference else ()
    drawn = drawn_channels(analysis)
    return {
        new.name: (old, conversion(old.unit or "", new.unit or "") or 1.0)
        for new, old in pairs
        if new in drawn
    }


def _stored(spectrum: Spectrum | None, bins: int, gain: float = 1.0) -> Json | None:
    return stored_spectrum(spectrum, bins, gain) if spectrum else None


def _depths(channel: ChannelAnalysis, bins: int) -> Json:
    return stored(100 * channel.envelope.depths, channel.envelope.bin_hz, [slice(bins)])


def _first_channel(analysis: Analysis, channels: Sequence[ChannelAnalysis]) -> str | None:
    return analysis.worst.name if len(channels) > _TOGETHER else None


def _shafts(analysis: Analysis) -> list[Forcing]:
    return [each for each in analysis.forcings if each.source == "shaft"]


def _axes(analysis: Analysis) -> list[XAxis]:
    earlier_hz = analysis.reference.speed.shaft_hz if analysis.reference else 0.0
    stretch = analysis.speed.shaft_hz / earlier_hz if earlier_hz else 1.0
    return [HERTZ, *order_axes(_shafts(analysis), stretch)]


def _first_top_hz(analysis: Analysis) -> float:
    """The fastest shaft's harmonics, every mesh, and what was found."""
    if not _shafts(analysis):
        return analysis.velocity_band_hz[1]
    tops = [_ORDERS * each.hz for each in _shafts(analysis)]
    tops += [1.25 * f.hz for f in analysis.forcings if f.source in ("mesh", "blade-pass")]
    tops += [1.25 * f.line_hz for f in analysis.findings if f.line_hz]
    velocities = [(max(v or 0.0 for v in p.velocities_mm_s), p.hz) for p in analysis.peaks]
    return max([*tops, *(1.1 * hz for _, hz in sorted(velocities)[-1:])])


def is_struck(finding: Finding) -> bool:
    """Whether it was found in an envelope spectrum."""
    return bool(finding.family and finding.family.domain == "envelope")


def _marks(analysis: Analysis, envelope: bool) -> list[Marks]:
    """Every forcing frequency, and each finding's line that is none. The findings' are on.

    A finding has the colour of its number, so that it has the same in every view.
    """
    forcings = [f for f in analysis.forcings if not (envelope and f.source == "blade-pass")]
    colours: dict[Forcing, int] = {}
    strays = []
    for number, finding in enumerate(analysis.findings, 1):
        struck = is_struck(finding)
        # Weak impacts leave no line in a plain spectrum.
        shows = struck if envelope else not struck or finding.confidence == "clear"
        if shows and finding.line_hz:
            own = [each for each in forcings if _shows(finding, each, analysis, envelope)]
            colours = dict.fromkeys(own, number) | colours
            if not own:
                name, count = finding.fault.replace("-", " "), 2 * FEW_HARMONICS if struck else 1
                strays.append(Marks("Found", name, name, finding.line_hz, count, number))
    if not colours and not strays:
        races = [each for each in forcings if each.source in ("outer-race", "inner-race")][:2]
        meshes = [each for each in forcings if each.source == "mesh"][:1]
        usual = (races or forcings[:1]) if envelope else forcings[:1] + meshes
        colours = {each: n for n, each in enumerate(usual, len(analysis.findings) + 1)}
    return [*(Marks.of(each, colours.get(each, 0)) for each in forcings), *strays]


def _shows(finding: Finding, forcing: Forcing, analysis: Analysis, envelope: bool) -> bool:
    """Whether a finding's lines are among a forcing frequency's harmonics and sidebands."""
    family, shaft_hz = finding.family, analysis.speed.shaft_hz
    if not family or finding.fault == "unexplained-vibration":
        return False
    if is_struck(finding) and family.order != family.shaft_order:
        return (forcing.source, forcing.component) == (finding.fault, finding.component)

    def is_own(hz: float) -> bool:
        return bool(np.isclose(hz, family.shaft_order * shaft_hz, rtol=1e-4))

    if forcing.source == "mesh":
        geared = finding.fault.startswith("gear") and not envelope
        return geared and any(is_own(hz) for _, hz in forcing.sidebands_hz)
    if finding.fault == "blade-pass":
        return forcing.source == "blade-pass" and is_own(forcing.sidebands_hz[0][1])
    if finding.fault == "belt":
        return forcing.source == "belt" and finding.component.startswith(
            f"{forcing.component} belt"
        )
    geared = finding.fault.startswith("gear")
    return forcing.source == "shaft" and is_own(forcing.hz) and (envelope or not geared)


def _how_made(analysis: Analysis, spectrum: Spectrum, bins: int) -> str:
    segment_s, (start_s, end_s) = 1 / spectrum.bin_hz, analysis.shown_s
    averages = max(int(2 * (end_s - start_s) / segment_s + 1e-6) - 1, 1)
    words = (
        f"{resolution(spectrum.bin_hz, bins, len(spectrum.amplitudes))} "
        f"{counted(averages, 'segment')} of {segment_s:.3g} s"
        f"{', averaged with half overlap' * (averages > 1)}. Peaks are corrected for the window."
    )
    if analysis.speed.time_s is not None:
        words += " The signal was resampled by the shaft's angle, so Hz are at the mean speed."
    return words
