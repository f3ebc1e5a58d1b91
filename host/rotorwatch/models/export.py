"""A model for someone else's firmware: its table as bytes, as a C header, or with the core."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rotorwatch.bindings.native import NATIVE_DIR, unpack
from rotorwatch.bindings.pipeline import Pipeline, arena_bytes, diagnose_frames
from rotorwatch.errors import InputError
from rotorwatch.files import StrPath, write_bytes, write_text, write_together
from rotorwatch.models.model import Model, load_model
from rotorwatch.simulation import SimulatedMachine

MODEL_HEADER = "rotorwatch_model.h"
SELFTEST_HEADER = "rotorwatch_selftest.h"
SNAPSHOT_SAMPLES = 4096
SELFTEST_RPM = 1500.0  # for a model that names no speed
SELFTEST_PEAK_COUNTS = 30_000
SELFTEST_TOLERANCE = 1e-3  # targets differ in the order of sums and in fused multiply-adds
_NOT_FOLDERS = (".c", ".cpp", ".hpp", ".hex", ".rwm")  # whoever types these expects a file


def export(model: Model | StrPath, path: StrPath) -> None:
    """Write the table to a `.bin` or `.h` file, or for any other name a folder that builds.

    The folder holds the core's sources, the table, self-test vectors and an example. Exporting
    into it again renews all but the example, which may have been edited.
    """
    loaded, target = load_model(model), Path(path)
    if loaded.table.host_only:
        raise InputError(
            "this model's features come from EEMD, which runs on the host only: "
            "for a node, train with --method auto, klid or chmm"
        )
    if target.suffix.lower() == ".bin":
        write_bytes(target, loaded.table.data)
    elif target.suffix.lower() == ".h":
        write_text(target, _model_header(loaded))
    else:
        _export_folder(loaded, target)


def _export_folder(model: Model, folder: Path) -> None:
    if folder.is_file() or folder.suffix.lower() in _NOT_FOLDERS:
        raise InputError(f"cannot export to {folder}: name a .bin or .h file, or a folder")
    if folder.exists() and not (folder / MODEL_HEADER).exists() and _holds_files(folder):
        raise InputError(f"{folder} holds other files: export into a new folder")
    files = {
        folder / MODEL_HEADER: _model_header(model).encode(),
        folder / SELFTEST_HEADER: _selftest_header(model).encode(),
    }
    sources = NATIVE_DIR / "exported"
    for source in filter(Path.is_file, sources.rglob("*")):
        copy = folder / source.relative_to(sources)
        if source.parent != sources or not copy.exists():
            files[copy] = source.read_bytes()
    write_together(files)


def _holds_files(folder: Path) -> bool:
    """Empty subfolders, as an export that failed leaves them, do not count."""
    return any(not path.is_dir() for path in folder.rglob("*"))


def _model_header(model: Model) -> str:
    words = np.frombuffer(model.table.data, "<u4")
    return _header(
        MODEL_HEADER,
        f"A {model.kind} table for rw_table_load, and the arena that a pipeline needs to run it.",
        {
            "RW_MODEL_IDENTITY": f"0x{model.table.identity:08X}U",
            "RW_MODEL_ARENA_BYTES_INT16": arena_bytes(model.table, int16=True),
            "RW_MODEL_ARENA_BYTES_FLOAT32": arena_bytes(model.table),
        },
        _array("uint32_t rw_model_table", (f"0x{word:08X}" for word in words)),
    )


def _selftest_header(model: Model) -> str:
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
    return _header(
        SELFTEST_HEADER,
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


def _header(name: str, purpose: str, constants: dict[str, object], *arrays: str) -> str:
    """No user's text goes into a header. Labels stay in the table, for rw_table_label."""
    guard = name.upper().replace(".", "_")
    parts = (
        f"/* {purpose}\n * Written by `rotorwatch export`. */\n#ifndef {guard}\n#define {guard}",
        "#include <stdint.h>",
        "\n".join(f"#define {constant} {value}" for constant, value in constants.items()),
        *arrays,
        "#endif\n",
    )
    return "\n\n".join(parts)


def _array(declaration: str, items: Iterable[str]) -> str:
    lines = textwrap.wrap(", ".join(items), 96, break_on_hyphens=False)
    return f"static const {declaration}[] = {{\n    " + "\n    ".join(lines) + "\n};"


def _float(value: float) -> str:
    return f"{value:.8e}F"
