"""Whether a classifier can run live on a node, beside its health monitor."""

from rotorwatch.bindings.features import Family
from rotorwatch.bindings.native import lib
from rotorwatch.bindings.pipeline import arena_bytes
from rotorwatch.bindings.table import Section
from rotorwatch.features import FeatureSet, wavelet_taps
from rotorwatch.features.catalogue import family_of
from rotorwatch.models import Model

NODE_ARENA_BYTES: int = lib.RW_REFERENCE_ARENA_BYTES
CYCLES_PER_INSTRUCTION = 2.6  # up to 1.95 by the Cortex-M4's timings, and a third for flash waits

# Instructions on a Cortex-M4F, fitted to the counts of `python -m tools.bench cortex_m4`.
MONITOR_PER_SAMPLE = 175  # with the drivers, while a snapshot is open
BETWEEN_PAUSES = 950_000  # a frame may have to wait while a baseline is written to flash
STATISTICS_PER_SAMPLE, STATISTICS_PER_FRAME = 95, 8000
LINES_PER_SAMPLE = 12
PROFILE_PER_SAMPLE = 15
LATTICE_TAPS, LATTICE_PER_SAMPLE, LATTICE_PER_SAMPLE_AND_TAP = 18, 4, 0.9  # at most so many taps
SPLIT_PER_SAMPLE_AND_TAP, SPLIT_PER_TAP = 2.3, 20
PER_TABLE_BYTE = 4  # a classifier reads each of its numbers about once


def node_obstacles(model: Model) -> list[str]:
    """What would keep the model from running live on the reference node, each with its cure."""
    if model.table.host_only:
        return []
    obstacles = []
    needed_bytes = arena_bytes(model.table, int16=True, monitor=True)
    if needed_bytes > NODE_ARENA_BYTES:
        obstacles.append(
            f"To run live this model needs {needed_bytes / 1024:.1f} KB of RAM, and the reference "
            f"node has {NODE_ARENA_BYTES / 1024:g}: for a node, use fewer channels or a shorter "
            "--frame."
        )
    has = lib.RW_REFERENCE_CORE_HZ, lib.RW_REFERENCE_BUFFER_SAMPLES, model.table.c.signal.channels
    slow = speed_obstacle(model, "The reference node", *has)
    return [*obstacles, slow] if slow else obstacles


def speed_obstacle(
    model: Model, node: str, core_hz: int, buffer_samples: int, monitored_channels: int
) -> str | None:
    """Why a `node` with that clock and buffer would not keep up, if it would not."""
    signal = model.table.c.signal
    features = FeatureSet.from_section(model.table.sections()[Section.FEATURES])
    frame = feature_instructions(features, signal.frame_length)
    frame += PER_TABLE_BYTE * len(model.table.data)
    steady = frame / signal.frame_length + MONITOR_PER_SAMPLE * monitored_channels
    per_sample = max(steady, (frame + BETWEEN_PAUSES) / buffer_samples)
    load = per_sample * signal.rate_hz * CYCLES_PER_INSTRUCTION / core_hz
    if load <= 1:
        return None
    return (
        f"{node} would need about {load:.1f} times its speed for this model, and would lose "
        "samples: for a node, use fewer channels, a lower rate, a shorter --wavelet or another "
        "--frame."
    )


def feature_instructions(features: FeatureSet, length: int) -> float:
    """About what the features of one frame cost a Cortex-M4F."""
    total = 0.0
    for channel in {channel for channel, _ in features.features}:
        families = {family_of(feature) for own, feature in features.features if own == channel}
        total += STATISTICS_PER_FRAME + STATISTICS_PER_SAMPLE * length
        if Family.LINES in families:
            total += LINES_PER_SAMPLE * length
        if Family.PROFILE in families:
            total += PROFILE_PER_SAMPLE * length
        if Family.PACKETS in families:
            taps = len(wavelet_taps(features.wavelet))
            split = SPLIT_PER_SAMPLE_AND_TAP * taps
            if taps <= LATTICE_TAPS:
                split = LATTICE_PER_SAMPLE + LATTICE_PER_SAMPLE_AND_TAP * taps
            total += split * length * features.level + SPLIT_PER_TAP * taps * 2**features.level
    return total
