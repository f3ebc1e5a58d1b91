"""The coupled HMM's passes, on NumPy arrays. Arithmetic is float32, with sums in float64."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotorwatch.bindings.native import Floats, check, ffi, lib, pack, pointer
from rotorwatch.errors import InputError

Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_CHAINS: int = lib.RW_CHMM_MAX_CHAINS
MAX_JOINT: int = lib.RW_CHMM_MAX_JOINT
MAX_MIXTURES: int = lib.RW_CHMM_MAX_MIXTURES
MAX_INPUTS: int = lib.RW_CHMM_MAX_INPUTS
MAX_SEQUENCE: int = lib.RW_CHMM_MAX_SEQUENCE
MIN_PROBABILITY: float = 1 / lib.RW_CHMM_LONGEST_ODDS

# Most models forget their start within the first margin. With six of them between two more, a
# piece is one block of the C pass.
MARGINS = (32, 256)
MARGINS_PER_PIECE = 6
ENOUGH_SEQUENCES = 6  # they fill as many of the 8 lanes as the margins would leave
# A seam's relative error bounds the error that it adds to the log-likelihood and the posteriors.
SEAM_TOLERANCE = 1e-5
NEGLIGIBLE = 1e-33  # under the tolerance even of the smallest joint transition, 1e-28


def check_shape(dimensions: Sequence[int], states: int, mixtures: int) -> None:
    """Refuse a model that the C code cannot run."""
    chains = len(dimensions)
    if not 1 <= chains <= MAX_CHAINS or min(dimensions) < 1 or sum(dimensions) > MAX_INPUTS:
        raise InputError(
            f"a coupled HMM has 1 to {MAX_CHAINS} chains, each of at least one column and with at "
            f"most {MAX_INPUTS} in all, not {tuple(dimensions)}"
        )
    if states < 1 or states**chains > MAX_JOINT:
        raise InputError(
            f"{chains} chain(s) of {states} states make {states**chains} joint states, "
            f"and 1 to {MAX_JOINT} are possible"
        )
    if not 1 <= mixtures <= MAX_MIXTURES:
        raise InputError(f"a state has 1 to {MAX_MIXTURES} mixtures, not {mixtures}")


@dataclass(frozen=True, eq=False)
class ChmmParameters:
    """One coupled HMM. A probability below 1e-7 counts as 1e-7."""

    dimensions: tuple[int, ...]
    """How many successive columns each chain observes."""
    start: Doubles
    """(chains, states)"""
    transitions: Doubles
    """(chains, joint, states): a chain's next state given the joint state, in which the first
    chain is the most significant digit."""
    weights: Doubles
    """(chains, states, mixtures)"""
    means: Doubles
    """(states, mixtures, columns): a column belongs to the states of its own chain."""
    variances: Doubles
    """Like `means`."""

    def __post_init__(self) -> None:
        if np.ndim(self.weights) != 3:
            raise InputError("weights must have the shape (chains, states, mixtures)")
        chains, (_, states, mixtures) = len(self.dimensions), np.shape(self.weights)
        check_shape(self.dimensions, states, mixtures)
        cells = (states, mixtures, sum(self.dimensions))
        probabilities = {
            "start": (chains, states),
            "transitions": (chains, states**chains, states),
            "weights": (chains, states, mixtures),
        }
        for name, shape in (probabilities | {"means": cells, "variances": cells}).items():
            array = np.asarray(getattr(self, name), np.float64)
            if array.shape != shape or not np.isfinite(array).all():
                raise InputError(f"{name} must be finite and of shape {shape}, not {array.shape}")
            if name in probabilities and (array.min() < 0 or abs(array.sum(-1) - 1).max() > 1e-4):
                raise InputError(f"{name} must be probabilities that sum to 1 along the last axis")
            object.__setattr__(self, name, array)
        if self.variances.min() <= 0:
            raise InputError("variances must be positive")

    def log_peaks(self, gain: Doubles | float = 1.0) -> Doubles:
        """The log of each Gaussian's weight times its density at the mean, in units of 1 / gain."""
        firsts = np.cumsum((0, *self.dimensions[:-1]))
        spreads = np.add.reduceat(np.log(2 * np.pi * self.variances * gain**2), firsts, axis=2)
        peaks: Doubles = np.log(self.weights.clip(MIN_PROBABILITY)) - spreads.transpose(2, 0, 1) / 2
        return peaks


@dataclass(frozen=True, eq=False)
class Sequences:
    """Runs of rows, which may overlap. The passes read the rows in place."""

    rows: Doubles
    starts: Integers
    lengths: Integers

    @classmethod
    def end_to_end(cls, rows: Doubles, lengths: ArrayLike | None = None) -> "Sequences":
        """`rows` cut into successive sequences; a single one if `lengths` is None."""
        sizes = np.asarray([len(rows)] if lengths is None else lengths)
        if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or sizes.sum() != len(rows):
            raise InputError(f"lengths must be whole numbers that add up to the {len(rows)} rows")
        sizes = sizes.astype(np.int64)
        return cls(rows, np.cumsum(sizes) - sizes, sizes)


@dataclass(frozen=True, eq=False)
class Expectations:
    """Posterior sums over all frames, each in the shape of the parameter that it estimates."""

    log_likelihood: float
    start: Doubles
    transitions: Doubles
    mass: Doubles
    first: Doubles
    """Of x - mean."""
    second: Doubles
    """Of (x - mean) ** 2."""


def chmm_section(
    models: Sequence[ChmmParameters],
    sequence_length: int,
    best_fits: ArrayLike,
    limits: ArrayLike,
    centre: Doubles | float = 0.0,
    gain: Doubles | float = 1.0,
) -> bytes:
    """The table section for one model per class, whose inputs are (x - centre) * gain."""
    chains, states, mixtures = models[0].weights.shape
    header = pack(
        "rw_chmm_header",
        chains=chains,
        states=states,
        mixtures=mixtures,
        sequence_length=sequence_length,
        dimensions=list(models[0].dimensions),
    )
    arrays = (
        np.clip([model.start for model in models], MIN_PROBABILITY, 1),
        np.clip([model.transitions.swapaxes(1, 2) for model in models], MIN_PROBABILITY, 1),
        [model.log_peaks(gain) for model in models],
        [(model.means - centre) * gain for model in models],
        [1 / (np.sqrt(model.variances) * gain) for model in models],
        best_fits,
        limits,
    )
    return header + b"".join(np.asarray(array, "<f4").tobytes() for array in arrays)


class _Batch:
    """A model and checked sequences, ready for the C passes.

    The model is moved to unit scale about zero first, so that float32 suits data in any unit.
    """

    def __init__(self, model: ChmmParameters, sequences: Sequences) -> None:
        rows = np.require(sequences.rows, np.float64, ["C", "A"])
        starts, lengths = (np.asarray(a, np.int64) for a in (sequences.starts, sequences.lengths))
        columns = sum(model.dimensions)
        if rows.ndim != 2 or rows.shape[1] != columns:
            raise InputError(f"expected rows of {columns} columns, not an array of {rows.shape}")
        if starts.ndim != 1 or starts.shape != lengths.shape or len(starts) == 0:
            raise InputError("expected a start and a length for each of at least one sequence")
        if starts.min() < 0 or lengths.min() < 1 or (lengths > len(rows) - starts).any():
            raise InputError("every sequence must have at least one frame and lie within the rows")
        centre = model.means.mean((0, 1))
        self.gain = 1 / np.sqrt(model.variances.mean((0, 1)))
        self._starts, self._lengths, self._joint = starts, lengths, model.transitions.shape[1]
        section = chmm_section([model], 1, [0], [1], centre, self.gain)
        self._members = {
            "section": ffi.from_buffer("uint8_t[]", section),
            "section_bytes": len(section),
            "rows": pointer(rows),
            "centre": pointer(centre),
            "gain": pointer(self.gain),
        }

    def whole(self, function: Any, other: Any) -> Doubles:
        """The log-probability that `function` gives for each sequence."""
        pieces = np.stack([self._starts, self._lengths, 0 * self._starts, self._lengths], axis=1)
        return self._run(function, other, pieces, None)

    def expect(self, sums: dict[str, Doubles]) -> Doubles:
        """Each sequence's log-likelihood. The arrays of `rw_chmm_sums` are filled in, if given.

        A few long sequences would leave most vector lanes idle, so they are cut into pieces that
        start from a guess a margin early. The result stands only if the pieces agree at every
        seam, which shows that the guess was forgotten.
        """
        arrays = {name: pointer(array) for name, array in sums.items()}
        struct = ffi.new("rw_chmm_sums *", arrays) if sums else ffi.NULL
        longest = self._lengths.max()
        for margin in MARGINS:
            own = MARGINS_PER_PIECE * margin
            if longest <= 2 * own or self._lengths.sum() >= ENOUGH_SEQUENCES * longest:
                break
            sequence, pieces = self._cut(own, margin, margin if sums else 0)
            seams = np.zeros((len(pieces), 2, 2, self._joint), np.float32)
            totals = self._run(lib.rw_chmm_expect, struct, pieces, seams)
            joined = np.flatnonzero(np.diff(sequence) == 0)
            if np.allclose(seams[joined, 1], seams[joined + 1, 0], SEAM_TOLERANCE, NEGLIGIBLE):
                return np.bincount(sequence, totals).astype(np.float64)
            for array in sums.values():
                array[:] = 0
        return self.whole(lib.rw_chmm_expect, struct)

    def _cut(self, own: int, lead: int, tail: int) -> tuple[Integers, Integers]:
        """The sequence of each piece, and the fields of its `rw_chmm_piece`."""
        counts = -(-self._lengths // own)
        sequence = np.repeat(np.arange(len(counts)), counts)
        first = own * (np.arange(len(sequence)) - (np.cumsum(counts) - counts)[sequence])
        begin, length = np.maximum(first - lead, 0), self._lengths[sequence]
        end, stop = np.minimum(first + own, length), np.minimum(first + own + tail, length)
        fields = [self._starts[sequence] + begin, stop - begin, first - begin, end - begin]
        return sequence, np.stack(fields, axis=1)

    def _run(self, function: Any, other: Any, pieces: Integers, seams: Floats | None) -> Doubles:
        order = np.argsort(-pieces[:, 1], kind="stable")
        members = self._members | {
            "pieces": ffi.from_buffer("rw_chmm_piece[]", pieces[order]),
            "count": len(pieces),
            "seams": ffi.NULL if seams is None else pointer(seams),
        }
        totals = np.zeros(len(pieces))
        check(function(ffi.new("rw_chmm_batch *", members), pointer(totals), other), "coupled HMM")
        totals[order] = totals.copy()
        if seams is not None:
            seams[order] = seams.copy()
        return totals + (pieces[:, 3] - pieces[:, 2]) * np.log(self.gain).sum()


def log_likelihoods(model: ChmmParameters, sequences: Sequences) -> Doubles:
    """The log-likelihood of each sequence."""
    return _Batch(model, sequences).expect({})


def expectations(model: ChmmParameters, sequences: Sequences) -> Expectations:
    """The exact E-step."""
    batch = _Batch(model, sequences)
    shapes = {
        "start": model.start.shape,
        "transitions": model.transitions.swapaxes(1, 2).shape,
        "mass": model.weights.shape,
        "first": model.means.shape,
        "second": model.means.shape,
    }
    sums = {name: np.zeros(shape) for name, shape in shapes.items()}
    return Expectations(
        log_likelihood=float(batch.expect(sums).sum()),
        start=sums["start"],
        transitions=sums["transitions"].swapaxes(1, 2) * model.transitions.clip(MIN_PROBABILITY),
        mass=sums["mass"],
        first=sums["first"] / batch.gain,
        second=sums["second"] / batch.gain**2,
    )


def viterbi(model: ChmmParameters, sequences: Sequences) -> tuple[Doubles, Integers]:
    """Each sequence's log-probability along its likeliest path, and the paths: (rows, chains)."""
    batch = _Batch(model, sequences)
    path = np.zeros(len(sequences.rows), np.uint8)
    log_probabilities = batch.whole(lib.rw_chmm_viterbi, pointer(path))
    chains, states = model.start.shape
    return log_probabilities, np.stack(np.unravel_index(path, (states,) * chains), axis=1)
