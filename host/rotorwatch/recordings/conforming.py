"""Bring recordings to the rate, bandwidth, unit and channels that a model was made for."""

from __future__ import annotations

import logging
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.recordings.names import end_of, triaxial
from rotorwatch.recordings.omissions import stand_ins, unlearned
from rotorwatch.recordings.options import ReadOptions
from rotorwatch.recordings.recording import Channel, LeftOut, Recording
from rotorwatch.recordings.resampling import PASSBAND, Resampler
from rotorwatch.recordings.sheet import is_placeholder
from rotorwatch.recordings.units import canonical_unit, conversion

log = logging.getLogger(__name__)

# The clocks of MEMS sensors of one type differ by this much.
RATE_TOLERANCE = 0.03


class LowRateError(InputError):
    """A recording lacks the upper frequencies of the signal that it should become."""


@dataclass(frozen=True)
class SignalSpec:
    """The signal that a model expects.

    Attributes:
        channels: the `--channel` options of training, as they were typed.
        channel_names: the names that they picked in the first training recording.
        band_limit_hz: where training mixed rates, the low-pass edge that all recordings got.
    """

    rate_hz: float
    unit: str | None = None
    channels: tuple[str, ...] = ()
    channel_names: tuple[str, ...] = ()
    band_limit_hz: float | None = None

    def reading(self, options: ReadOptions) -> ReadOptions:
        """Return `options` with the model's channels, unless it chooses its own."""
        return options if options.channels else replace(options, channels=self.channels)


def common_spec(
    recordings: Sequence[Recording], options: ReadOptions, rate_hz: float | None = None
) -> SignalSpec:
    """Return the signal that all `recordings` can be conformed to, at `rate_hz` if given.

    Resampling only some recordings would leave a filter edge that tells them from the rest,
    and so gives their class away. When rates are mixed, all get the same, lower edge.
    """
    if not recordings:
        raise InputError("there are no recordings; give at least one")
    first = recordings[0]
    for other in recordings:
        if len(other.channels) != len(first.channels):
            raise InputError(
                f"{first.source} has {_described(first.names)} but {other.source} has "
                f"{_described(other.names)}; choose the same in all with --channel, "
                "which also takes a part of a name"
            )
    rates = [recording.require_rate() for recording in recordings]
    lowest = min(rates)
    target = rate_hz or statistics.median_low(r for r in rates if _same_rate(r, lowest))
    mixed = not _same_rate(max(rates), lowest)
    too_slow = lowest < target and not _same_rate(lowest, target)
    band_limit_hz = PASSBAND * min(lowest, target) / 2 if mixed or too_slow else None
    unit = next((c.unit for r in recordings for c in r.channels if c.unit), None)
    spec = SignalSpec(target, unit, options.channels, first.names, band_limit_hz)
    for recording in recordings:
        for channel in recording.channels:
            _unit_factor(channel, spec, recording.source)
    if band_limit_hz:
        log.info("Rates differ: all go to %g Hz, band-limited to %g Hz", target, band_limit_hz)
    return spec


def conform(recording: Recording, spec: SignalSpec) -> Recording:
    """Convert a recording to `spec` where that is sound, and raise InputError otherwise.

    A rate within RATE_TOLERANCE of the model's is left as it is.
    """
    blocks = list(conform_blocks([recording], spec))
    if len(blocks) == 1:
        return blocks[0]
    starts = np.cumsum([0, *(block.length for block in blocks)]).tolist()
    gaps = [start + gap for start, block in zip(starts, blocks, strict=False) for gap in block.gaps]
    samples = np.concatenate([block.samples for block in blocks], axis=1)
    return replace(blocks[0], samples=samples, gaps=tuple(gaps))


def conform_blocks(blocks: Iterable[Recording], spec: SignalSpec) -> Iterator[Recording]:
    """Conform the blocks of `read_blocks`, with the samples that `conform` gives for the whole."""
    resampler = None
    for number, original in enumerate(blocks):
        block = _convert_units(_match_channels(original, spec), spec)
        if number == 0 and block.names == original.names:
            for each in block.left_out[len(original.left_out) :]:
                log.warning("%s: %s", block.source, each.reason)
        rate_hz = _target_rate(block, spec)
        if rate_hz == block.rate_hz and spec.band_limit_hz is None:
            yield block
            continue
        edge = spec.band_limit_hz / spec.rate_hz if spec.band_limit_hz else None
        resampler = resampler or Resampler(block.require_rate(), rate_hz, edge)
        yield from resampler.push(block)
    if resampler:
        yield from resampler.flush()


def _same_rate(rate_hz: float, reference_hz: float) -> bool:
    return abs(rate_hz - reference_hz) <= RATE_TOLERANCE * reference_hz


def _target_rate(recording: Recording, spec: SignalSpec) -> float:
    rate_hz = recording.require_rate()
    if _same_rate(rate_hz, spec.rate_hz):
        return rate_hz
    needed_hz = 2 * spec.band_limit_hz / PASSBAND if spec.band_limit_hz else spec.rate_hz
    if rate_hz < needed_hz and not _same_rate(rate_hz, needed_hz):
        raise LowRateError(
            f"{recording.source}: at a rate of {rate_hz:g} Hz it lacks the upper frequencies of "
            f"the model's {spec.rate_hz:g} Hz; record at {needed_hz:g} Hz or more, or train "
            "a model at this rate"
        )
    return spec.rate_hz


def _match_channels(recording: Recording, spec: SignalSpec) -> Recording:
    """Put the model's channels in the model's order, if the recording has them by name."""
    names, wanted = recording.names, spec.channel_names
    if names == wanted or not wanted:
        return recording
    named = not any(map(is_placeholder, wanted)) and len(set(wanted)) == len(wanted)
    if named and (rows := _rows_named(wanted, names)):
        channels = tuple(recording.channels[row] for row in rows)
        picked = replace(recording, samples=recording.samples[rows], channels=channels)
        return _leaving(picked, unlearned(n for row, n in enumerate(names) if row not in rows))
    if not recording.chosen:
        _refuse_stand_ins(recording, wanted)
    if len(names) != len(wanted):
        raise InputError(
            f"{recording.source} has {_described(names)} but the model takes "
            f"{_described(wanted)}; choose as many with --channel"
        )
    return _leaving(recording, stand_ins(names, wanted))


def _leaving(recording: Recording, unjudged: Iterable[LeftOut]) -> Recording:
    if recording.chosen:
        return recording
    return replace(recording, left_out=(*recording.left_out, *unjudged))


def _refuse_stand_ins(recording: Recording, wanted: tuple[str, ...]) -> None:
    """Where names differ the count decides, but not for a sensor that is plainly another."""
    blank = {name.casefold() for name in recording.blank if not is_placeholder(name)}
    if lost := next((name for name in wanted if name.casefold() in blank), None):
        raise InputError(
            f"{recording.source}: channel {lost} holds no numbers; check its sensor, or choose "
            "another with --channel"
        )
    ends, wanted_ends = ({end_of(name) for name in each} for each in (recording.names, wanted))
    if ends != wanted_ends and None not in ends | wanted_ends:
        raise InputError(
            f"{recording.source} has {_described(recording.names)}, of another end of the machine "
            f"than the model's {', '.join(wanted)}; if that is meant, choose with --channel"
        )


def _rows_named(wanted: tuple[str, ...], names: tuple[str, ...]) -> list[int]:
    """Where each wanted name is: as it stands, in another case, or as the same axis."""
    for spell in (str, str.casefold):
        have, want = list(map(spell, names)), list(map(spell, wanted))
        if len(set(want)) == len(want) and all(have.count(name) == 1 for name in want):
            return list(map(have.index, want))
    if len(names) == len(wanted) == 3 and triaxial(names) and triaxial(wanted):
        same_axis = dict(zip(triaxial(wanted)[0], triaxial(names)[0], strict=True))
        return [names.index(same_axis[name]) for name in wanted]
    return []


def _convert_units(recording: Recording, spec: SignalSpec) -> Recording:
    if spec.unit is None or all(channel.unit == spec.unit for channel in recording.channels):
        return recording
    factors = [[_unit_factor(channel, spec, recording.source)] for channel in recording.channels]
    return replace(
        recording,
        samples=recording.samples * np.array(factors, dtype=np.float32),
        channels=tuple(replace(channel, unit=spec.unit) for channel in recording.channels),
    )


def _unit_factor(channel: Channel, spec: SignalSpec, source: str) -> float:
    have, want = canonical_unit(channel.unit), canonical_unit(spec.unit)
    if want is None:
        return 1.0
    if have is None:
        raise InputError(
            f"{source} does not give the unit of {channel.name}, and the model's is {want}; "
            f"pass --unit, such as --unit {want}"
        )
    if (factor := conversion(have, want)) is None:
        raise InputError(
            f"{source}: the unit of {channel.name} is {have}, which does not convert to the "
            f"model's {want}; choose other channels, or calibrate with --scale X --unit {want}"
        )
    return factor


def _described(names: Sequence[str]) -> str:
    return f"{len(names)} channel(s) ({', '.join(names)})"
