"""A model and its file. The table decides everything; the rest of the file describes it."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from rotorwatch.bindings.features import require_rate
from rotorwatch.bindings.native import pack
from rotorwatch.bindings.table import MAGIC, MAX_CHANNELS, Section, Table, encode_table
from rotorwatch.errors import InputError
from rotorwatch.files import StrPath, write_text
from rotorwatch.models.healthy import healthy_by_name
from rotorwatch.physics import Machine
from rotorwatch.physics.compiled import range_bytes, shortened, stored_machine, train_bytes
from rotorwatch.recordings import SignalSpec, g_per_unit
from rotorwatch.results import Result, Rows, brief

FORMAT = "rotorwatch-model"
VERSION = 1
MAX_FILE_BYTES = 4 << 20  # the largest table and its description take under a tenth of this

_AXES = ("x", "y", "z")


@dataclass(frozen=True)
class Model(Result):
    """A classifier or a health baseline. `about` says how it was made, for people to read."""

    table: Table
    about: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_table(cls, data: bytes) -> "Model":
        return cls(Table(data))

    @property
    def kind(self) -> str:
        """Either "classifier" or "baseline"."""
        return self.table.kind

    @property
    def labels(self) -> tuple[str, ...]:
        return self.table.labels

    @cached_property
    def healthy(self) -> tuple[str, ...]:
        """The labels that are no fault. Where the table does not say, their words tell."""
        try:
            numbers = json.loads(self.table.sections()[Section.READING])["healthy"]
            return tuple(label for number, label in enumerate(self.labels) if number in numbers)
        except (ValueError, KeyError, TypeError, RecursionError):
            return tuple(compress(self.labels, healthy_by_name(self.labels)[0]))

    @property
    def importance(self) -> dict[str, float]:
        """Each feature's share in the decisions, as far as `about` tells: people may edit that."""
        shares = self.about.get("importance")
        items = shares.items() if isinstance(shares, dict) else ()
        return {name: s for name, s in items if isinstance(s, float) and 0 < s <= 1}

    @property
    def frame_length(self) -> int:
        return self.table.c.signal.frame_length

    @cached_property
    def machine(self) -> Machine:
        sections = self.table.sections()
        stored = (sections.get(kind, b"") for kind in (Section.TRAIN, Section.SPEED_RANGE))
        return stored_machine(self.table.c.machine, *stored)

    @cached_property
    def signal(self) -> SignalSpec:
        """What recordings have to be converted to."""
        core = self.table.c.signal
        reading = self.table.sections().get(Section.READING)
        if reading is None:  # a node wrote the table
            axes = [_AXES[axis - 1].upper() for axis in list(core.axes)[: core.channels] if axis]
            names = tuple(axes or (str(number + 1) for number in range(core.channels)))
            unit = next((u for u in ("g", "m/s2") if _is_unit(u, core.g_per_unit)), None)
            return SignalSpec(core.rate_hz, unit, tuple(axes), names, None)
        try:
            return _spec_from(json.loads(reading), core.channels)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError("the model's description of its signal is damaged") from error

    def require(self, kind: str) -> "Model":
        """This model, if it is of that kind."""
        if self.kind != kind:
            maker = "train" if kind == "classifier" else "health -o"
            raise InputError(f"this needs a {kind}, which `{maker}` writes, not a {self.kind}")
        return self

    def tables(self) -> dict[str, Rows]:
        """A classifier's "classes" and the "importance" of its features; and the "channels"."""
        signal = self.signal
        channels = [[name, signal.unit, signal.rate_hz] for name in signal.channel_names]
        classes = [[label, label in self.healthy] for label in self.labels]
        own: dict[str, Rows] = {
            "classes": (["label", "healthy"], classes),
            "importance": (["feature", "share"], list(self.importance.items())),
        }
        return (own if classes else {}) | {"channels": (["name", "unit", "rate_hz"], channels)}

    def __repr__(self) -> str:
        return brief(
            self,
            kind=self.kind,
            method=self.about.get("method"),
            labels=self.labels or None,
            channels=self.table.c.signal.channels,
            rate_hz=self.table.c.signal.rate_hz,
            frame_length=self.frame_length or None,
        )

    def save(self, path: StrPath) -> None:
        document = {
            "format": FORMAT,
            "version": VERSION,
            "kind": self.kind,
            "labels": self.labels,
            "healthy": self.healthy,
            "frame_length": self.frame_length,
            "signal": _spec_fields(self.signal),
            "about": dict(self.about),
            "table": base64.b64encode(self.table.data).decode(),
        }
        write_text(path, json.dumps(document, indent=1, allow_nan=False) + "\n")


def load_model(source: "StrPath | Model") -> Model:
    """The model in a model file or an exported `.bin` table. A `Model` is passed on."""
    if isinstance(source, Model):
        return source
    try:
        with Path(source).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the model {source}: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{source} is not a model file: none is over {MAX_FILE_BYTES >> 20} MB")
    if data.startswith(MAGIC):
        return Model(_without_fir(Table(data, str(source))))
    try:
        document = json.loads(data)
        is_newer = document["format"] == FORMAT and document["version"] > VERSION
        if not is_newer:
            table = base64.b64decode(document["table"], validate=True)
            about = dict(document["about"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{source} is damaged, or is not a model file as `train` and `health -o` write them"
        ) from error
    if is_newer:
        raise InputError(f"{source} was written by a newer rotorwatch: upgrade to read it")
    return Model(Table(table, str(source)), about)


def signal_fields(signal: SignalSpec, frame_length: int = 0) -> dict[str, Any]:
    """The fields of the core's `rw_signal`."""
    names = [name.lower() for name in signal.channel_names]
    if len(names) > MAX_CHANNELS:
        raise InputError(
            f"a model takes at most {MAX_CHANNELS} channels, not {len(names)}: "
            "choose some with --channel"
        )
    require_rate(signal.rate_hz)
    return {
        "rate_hz": signal.rate_hz,
        "g_per_unit": g_per_unit(signal.unit) or 0.0,
        "channels": len(names),
        "frame_length": frame_length,
        "axes": [_AXES.index(name) + 1 if name in _AXES else 0 for name in names],
    }


def build_model(
    signal: SignalSpec,
    machine: Machine | None,
    sections: Mapping[int, bytes],
    about: Mapping[str, Any] | None = None,
    frame_length: int = 0,
    healthy: Sequence[bool] = (),
) -> Model:
    """The model whose table holds `sections`, and those that say what it is to be fed.

    `healthy` says of each class whether it is no fault.
    """
    machine, reading = machine or Machine(), _spec_fields(signal)
    if healthy:
        reading["healthy"] = list(compress(range(len(healthy)), healthy))
    described = {
        Section.SIGNAL: pack("rw_signal", **signal_fields(signal, frame_length)),
        Section.MACHINE: pack("rw_machine", **machine.fields()),
        Section.READING: json.dumps(reading, separators=(",", ":")).encode(),
    }
    # A classifier uses only the bearings.
    if shortened(machine).shafts or Section.BASELINE in sections:
        more = {Section.TRAIN: train_bytes(machine), Section.SPEED_RANGE: range_bytes(machine)}
        described |= {kind: payload for kind, payload in more.items() if payload}
    return Model(Table(encode_table({**sections, **described})), about or {})


def _without_fir(table: Table) -> Table:
    """The table as it was before its export. The host filters recordings as it reads them."""
    sections = table.sections()
    return Table(encode_table(sections)) if sections.pop(Section.FIR, None) else table


def _is_unit(unit: str, stored_g_per_unit: float) -> bool:
    return abs(stored_g_per_unit / (g_per_unit(unit) or 1) - 1) < 1e-6


def _spec_fields(signal: SignalSpec) -> dict[str, Any]:
    return {
        "rate_hz": signal.rate_hz,
        "unit": signal.unit,
        "channels": signal.channels,
        "channel_names": signal.channel_names,
        "band_limit_hz": signal.band_limit_hz,
    }


def _spec_from(fields: Mapping[str, Any], channels: int) -> SignalSpec:
    unit, limit = fields["unit"], fields["band_limit_hz"]
    spec = SignalSpec(
        rate_hz=float(fields["rate_hz"]),
        unit=None if unit is None else str(unit),
        channels=tuple(map(str, fields["channels"])),
        channel_names=tuple(map(str, fields["channel_names"])),
        band_limit_hz=None if limit is None else float(limit),
    )
    if len(spec.channel_names) != channels or not 0 < spec.rate_hz < float("inf"):
        raise ValueError
    return spec
