"""The DISCRIMINANT, GUARD and SPEED_SPANS sections of a table, and the core's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotorwatch.bindings.native import Floats, check, ffi, floats, lib, over_rows, pack, pointer
from rotorwatch.bindings.table import Section, aligned

Doubles = NDArray[np.float64]

MAX_POSITION: int = np.iinfo(np.int8).max
MAX_WEIGHT: int = np.iinfo(np.int16).max
SPAN_BYTES: int = ffi.sizeof("rw_speed_span")
_LEAD_RANGE = (1e-3, 1e11)  # inside what the core accepts
_CLUSTER = np.dtype([("label", "<u4"), ("limit", "<f4"), ("far_limit", "<f4")])


@dataclass(frozen=True)
class Linear:
    """Each class's score for standardised inputs z is z @ weights + biases."""

    weights: Doubles
    biases: Doubles
    means: Doubles
    """(classes, inputs): where each class's score matters most."""

    def rounded(self) -> tuple[float, Doubles, Doubles]:
        """A gain, whole weights, and biases that make up for the rounding at the `means`."""
        gain = np.abs(self.weights).max(initial=0) / MAX_WEIGHT or 1.0
        whole = np.rint(self.weights / gain)
        lost = (self.weights - whole * np.float32(gain)) * self.means.T
        return gain, whole, self.biases + lost.sum(axis=0)


class SpeedSpan(NamedTuple):
    """The core's `rw_speed_span`."""

    slow: int
    fast: int
    slow_hz: float
    fast_hz: float
    widening: float


@dataclass(frozen=True)
class Discriminant:
    """The contents of the core's `rw_discriminant`, before rounding."""

    centres: Doubles
    scales: Doubles
    signal: Linear
    lines: Linear
    most_doubt: float
    most_surprise: float
    leads: Doubles
    cluster_labels: NDArray[np.intp]
    cluster_limits: Doubles
    """(clusters, 2): the limit and the far limit."""
    positions: Doubles
    spans: tuple[SpeedSpan, ...] = ()

    def costs(self, features: ArrayLike) -> Doubles:
        """(rows, classes): negative log-likelihoods in float64, to check the table against."""
        x = np.asarray(features, np.float64)
        count = len(self.signal.weights)
        signal, lines = np.split((x - self.centres) * self.scales, [count], axis=1)
        costs = -(signal @ self.signal.weights + self.signal.biases)
        doubts = np.minimum(costs - costs.min(axis=1, keepdims=True), self.most_doubt)
        both = doubts - (lines @ self.lines.weights + self.lines.biases)
        return np.where(x[:, count:].any(axis=1, keepdims=True), both, costs)

    def with_clusters_of(self, wider: "Discriminant") -> "Discriminant":
        """Its own costs, and the clusters of one that has the same inputs and then more."""
        count = len(self.centres)
        weights = self.signal.weights * self.scales[:, None]
        biases = self.signal.biases + (wider.centres[:count] - self.centres) @ weights
        padded = np.pad(weights, ((0, len(wider.centres) - count), (0, 0))) / wider.scales[:, None]
        return replace(wider, signal=Linear(padded, biases, wider.signal.means), leads=self.leads)

    def sections(self) -> dict[int, bytes]:
        spans = b"".join(pack("rw_speed_span", **span._asdict()) for span in self.spans)
        more = {Section.SPEED_SPANS: spans} if spans else {}
        return {Section.DISCRIMINANT: self.section(), **more}

    def guard_sections(self, healthy: Sequence[bool], first_input: int) -> dict[int, bytes]:
        """Its healthy clusters alone, as the guard of another method. It must have no lines.

        They get no far limit, which depends on the leads over the other classes.
        """
        kept = np.array(healthy)[self.cluster_labels]
        number, inputs = np.cumsum(kept) - 1, len(self.centres)
        sections = replace(
            self,
            signal=Linear(np.zeros((inputs, 1)), np.zeros(1), np.zeros((1, inputs))),
            lines=Linear(np.zeros((0, 1)), np.zeros(1), np.zeros((1, 0))),
            leads=np.ones((1, 1)),
            cluster_labels=np.zeros(kept.sum(), np.intp),
            cluster_limits=self.cluster_limits[kept][:, [0, 0]],
            positions=self.positions[kept],
            spans=tuple(s._replace(slow=number[s.slow], fast=number[s.fast]) for s in self.spans),
        ).sections()
        bits = sum(1 << label for label, own in enumerate(healthy) if own)
        header = pack("rw_guard_header", healthy=bits, first_input=first_input)
        sections[Section.GUARD] = header + sections.pop(Section.DISCRIMINANT)
        return sections

    def section(self) -> bytes:
        parts = self.signal.rounded(), self.lines.rounded()
        header = pack(
            "rw_discriminant_header",
            line_inputs=len(self.lines.weights),
            clusters=len(self.positions),
            most_doubt=self.most_doubt,
            most_surprise=self.most_surprise,
            gains=[gain for gain, _, _ in parts],
        )
        arrays: list[NDArray[Any]] = [
            np.array([biases for _, _, biases in parts], "<f4"),
            np.clip(self.leads, *_LEAD_RANGE).astype("<f4"),
            np.column_stack([self.centres, self.scales]).astype("<f4"),
            np.vstack([weights for _, weights, _ in parts]).astype("<i2"),
            np.rec.fromarrays([self.cluster_labels, *self.cluster_limits.T], _CLUSTER),
            np.rint(self.positions).astype(np.int8),
        ]
        return header + b"".join(array.tobytes() + bytes(-array.nbytes % 4) for array in arrays)


def fixed_bytes(classes: int, clusters: int) -> int:
    """What a section takes whatever its inputs."""
    per_class = (lib.RW_DISCRIMINANT_PARTS + classes) * ffi.sizeof("float")
    return ffi.sizeof("rw_discriminant_header") + classes * per_class + clusters * _CLUSTER.itemsize


def input_bytes(classes: int) -> int:
    """What one input takes of a section, beside a byte in each cluster."""
    return ffi.sizeof("rw_discriminant_axis") + classes * ffi.sizeof("int16_t")


def verdicts(
    section: bytes, classes: int, features: ArrayLike
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Each finite row's closest class and novelty score, as a node computes them."""
    rows, memory = floats(features, 2), aligned(section)
    model = _load(memory, len(section), rows.shape[1], classes)
    closest, novelty_score = np.empty(len(rows), np.uint32), np.empty(len(rows), np.float32)

    def work(first: int, stop: int) -> None:
        outputs = pointer(closest[first:]), pointer(novelty_score[first:])
        lib.rw_batch_discriminant(model, pointer(rows[first:]), stop - first, *outputs)

    over_rows(work, len(rows), None, grain=4096)
    return closest, novelty_score


def apply_guard(section: bytes, features: Floats, diagnoses: NDArray[np.void]) -> None:
    """Do to these diagnoses what a GUARD section does in the core, at an unknown speed."""
    size = ffi.sizeof("rw_guard_header")
    healthy = int.from_bytes(section[:4], "little")
    rows = np.flatnonzero(np.isin(diagnoses["closest"], [c for c in range(32) if healthy >> c & 1]))
    _, novelty_scores = verdicts(section[size:], 1, features[rows])
    diagnoses["strangeness"][rows] = np.maximum(diagnoses["strangeness"][rows], novelty_scores)
    diagnoses["label"][rows[novelty_scores > 1]] = lib.RW_LABEL_UNKNOWN


def signal_costs(section: bytes, classes: int, features: ArrayLike) -> Floats:
    """(rows, classes): the costs that a node gives each finite row, without the lines."""
    rows, memory = floats(features, 2), aligned(section)
    model = _load(memory, len(section), rows.shape[1], classes)
    costs = np.empty((len(rows), classes), np.float32)

    def work(first: int, stop: int) -> None:
        own = pointer(rows[first:]), stop - first, pointer(costs[first:])
        lib.rw_batch_discriminant_costs(model, *own)

    over_rows(work, len(rows), None, grain=4096)
    return costs


def _load(memory: Any, size: int, inputs: int, classes: int) -> Any:
    """An `rw_discriminant *`, which `memory` must outlive."""
    reader = ffi.new("rw_reader *", (ffi.cast("uint8_t *", memory), size, False))
    model = ffi.new("rw_discriminant *")
    check(lib.rw_discriminant_load(model, reader, inputs, classes))
    return model
