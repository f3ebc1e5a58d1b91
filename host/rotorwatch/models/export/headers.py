"""The C headers of an export: a model's table, and the vectors of its self-test."""

import re
import textwrap
from collections.abc import Iterable

import numpy as np

from rotorwatch.bindings.native import unpack
from rotorwatch.bindings.pipeline import Pipeline, arena_bytes, diagnose_frames
from rotorwatch.errors import InputError
from rotorwatch.models.export.edits import sealed
from rotorwatch.models.export.parts import needed_parts, switch_of
from rotorwatch.models.export.sources import arena_revision
from rotorwatch.models.model import Model
from rotorwatch.simulation import SimulatedMachine

MODEL_HEADER = "rotorwatch_model.h"
SELFTEST_HEADER = "rotorwatch_selftest.h"
SNAPSHOT_SAMPLES = 4096
SELFTEST_RPM = 1500.0  # for a model that names no speed
SELFTEST_PEAK_COUNTS = 30_000
SELFTEST_TOLERANCE = 1e-3  # targets differ in the order of sums and in fused multiply-adds
NAME = r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*"
MAX_NAME_LENGTH = 32  # with the longest suffix, within the 63 characters that C tells apart


def check_name(name: str) -> None:
    """One case only, since a name also stands in upper-case macros."""
    if len(name) > MAX_NAME_LENGTH or not re.fullmatch(NAME, name):
        raise InputError(
            f"--name goes into C names: give up to {MAX_NAME_LENGTH} lower-case letters, digits "
            "and single underscores, with a letter first, such as pump_2"
        )


def named(text: str, name: str) -> str:
    """For "pump", rw_model_table becomes rw_model_pump_table, and so do the other names."""
    if not name:
        return text
    text = re.sub(r"\b(rotorwatch|rw)_(model|selftest)", rf"\g<0>_{name}", text)
    return re.sub(r"\bRW_(MODEL|SELFTEST)", rf"\g<0>_{name.upper()}", text)


def model_header(model: Model, name: str) -> str:
    words = np.frombuffer(model.table.data, "<u4")
    identity = f"0x{model.table.identity:08X}U"
    switch_checks = (
        f"#if defined({switch_of(part)}) && !{switch_of(part)}\n"
        f'#error "this model needs {switch_of(part)}=1: export the core --with {part}"\n#endif'
        for part in needed_parts(model)
    )
    text = _header(
        f"A {model.kind} table for rw_table_load, and the arena that a pipeline needs to run it.",
        {
            "RW_MODEL_IDENTITY": identity,
            "RW_MODEL_ARENA_BYTES_INT16": arena_bytes(model.table, int16=True),
            "RW_MODEL_ARENA_BYTES_FLOAT32": arena_bytes(model.table),
        },
        '#if __has_include("rotorwatch/arena.h")\n#include "rotorwatch/arena.h"\n#endif',
        f"#if defined(RW_ARENA_REVISION) && RW_ARENA_REVISION > {arena_revision()}\n"
        '#error "this core may need a larger arena than this one: export the model again"'
        "\n#endif",
        *switch_checks,
        _array("uint32_t rw_model_table", (f"0x{word:08X}" for word in words)),
        # A plain include guard would let the first of two models stand in for the second.
        f"#elif RW_MODEL_IDENTITY != {identity}\n"
        '#error "another model has the same C names: export one of them with --name"',
    )
    return sealed(named(text, name))


def selftest_header(model: Model, name: str) -> str:
    length = model.frame_length or SNAPSHOT_SAMPLES
    channels = len(model.signal.channel_names)
    machine = {"shaft_hz": (model.machine.rpm or SELFTEST_RPM) / 60}
    # The vectors are only numbers to agree on, so one simulated rate serves every model.
    signal = SimulatedMachine(12_000, channels, condition="outer-race").generate(length)
    units_per_count = np.float32(np.abs(signal).max() / SELFTEST_PEAK_COUNTS)
    counts = np.rint(signal / units_per_count).astype(np.int16)
    samples = counts * units_per_count
    if model.kind == "classifier":
        diagnoses, features = diagnose_frames(model.table, samples, machine=machine)
        answer, expected = int(diagnoses["closest"][0]), features[0].tolist()
    else:
        pipeline = Pipeline(baseline=model.table, monitor=True, machine=machine)
        pipeline.push(samples)
        health = unpack("rw_health", pipeline.end_snapshot() or b"")
        answer, expected = health.state, [health.rms, health.velocity_mm_s]
    text = _header(
        "A simulated signal, and what the host computed from it. main.c shows their use.",
        {
            "RW_SELFTEST_SAMPLES": length,
            "RW_SELFTEST_UNITS_PER_COUNT": _float(float(units_per_count)),
            "RW_SELFTEST_SHAFT_HZ": _float(machine["shaft_hz"]),
            "RW_SELFTEST_TOLERANCE": _float(SELFTEST_TOLERANCE),
            "RW_SELFTEST_ANSWER": answer,
        },
        _array("int16_t rw_selftest_counts", map(str, counts.T.ravel())),
        _array("float rw_selftest_expected", map(_float, expected)),
    )
    return named(text, name)


def _header(purpose: str, constants: dict[str, object], *blocks: str) -> str:
    """The first constant is the include guard. Labels stay in the table, for rw_table_label."""
    guard = next(iter(constants))
    parts = (
        f"/* {purpose}\n * Written by `rotorwatch export`. */\n#ifndef {guard}",
        "#include <stdint.h>",
        "\n".join(f"#define {constant} {value}" for constant, value in constants.items()),
        *blocks,
        "#endif\n",
    )
    return "\n\n".join(parts)


def _array(declaration: str, items: Iterable[str]) -> str:
    lines = textwrap.wrap(", ".join(items), 96, break_on_hyphens=False)
    return f"static const {declaration}[] = {{\n    " + "\n    ".join(lines) + "\n};"


def _float(value: float) -> str:
    return f"{value:.8e}F"
