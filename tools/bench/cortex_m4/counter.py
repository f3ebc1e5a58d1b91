"""Build a program of this folder for a Cortex-M4F, and count its instructions in QEMU.

To count something new, write NAME.c against harness.h and call
`count(core_program(toolchain, "NAME"), inputs...)`.
"""

import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
CORE = ROOT / "edge_c"
BUILD = ROOT / "build" / "cortex_m4"
QEMU = "qemu-system-arm"
INPUT_ADDRESS = 0x08040000  # as in link.ld
TRAILER = struct.Struct("<II")
TIMEOUT_S = 120


@dataclass(frozen=True)
class Toolchain:
    """`cmake_file` builds the core. The commands build the programs around it, and the peer."""

    name: str
    cmake_file: str
    compiler: tuple[str, ...]
    archiver: tuple[str, ...]
    link_flags: tuple[str, ...]


_ZIG = (sys.executable, "-m", "ziglang")
ZIG = Toolchain(
    "zig",
    "zig.cmake",
    (
        *_ZIG,
        "cc",
        "-fomit-frame-pointer",
        "-target",
        "thumb-freestanding-eabihf",
        "-mcpu=cortex_m4+vfp4d16sp",
    ),
    (*_ZIG, "ar"),
    (),
)
GCC = Toolchain(
    "gcc",
    "arm-none-eabi-gcc.cmake",
    ("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"),
    ("arm-none-eabi-ar",),
    ("-nostartfiles", "--specs=nano.specs", "-lm"),
)


@dataclass(frozen=True)
class Count:
    instructions: int
    constant_bytes: int  # of read-only data that the program links
    output: bytes

    @property
    def floats(self) -> NDArray[np.float32]:
        return np.frombuffer(self.output, np.float32)


def _compile(toolchain: Toolchain, source: Path, flags: Sequence[str], folder: Path) -> Path:
    target = folder / f"{source.stem}.o"
    folder.mkdir(parents=True, exist_ok=True)
    includes = [f"-I{path}" for path in (HERE, CORE / "include", CORE / "src")]
    options = [*flags, "-g0", "-ffunction-sections", "-fdata-sections", *includes]
    subprocess.run([*toolchain.compiler, *options, "-c", source, "-o", target], check=True)
    return target


@cache
def library(
    toolchain: Toolchain, name: str, sources: tuple[Path, ...], flags: tuple[str, ...]
) -> Path:
    folder = BUILD / toolchain.name / name
    objects = [_compile(toolchain, source, flags, folder) for source in sources]
    archive = folder / f"lib{name}.a"
    archive.unlink(missing_ok=True)
    subprocess.run([*toolchain.archiver, "rcs", archive, *objects], check=True)
    return archive


@cache
def _core(toolchain: Toolchain) -> Path:
    """The core exactly as the node's image has it."""
    folder = BUILD / toolchain.name / "image"
    options = [
        "-DROTORWATCH_BOARD=stm32f4",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    options += [f"-S{CORE}", f"-B{folder}", f"--toolchain={CORE}/cmake/{toolchain.cmake_file}"]
    for step in (options, ["--build", str(folder), "--target", "rotorwatch_core"]):
        subprocess.run(["cmake", *step], check=True, stdout=subprocess.DEVNULL)
    return folder / "librotorwatch_core.a"


@cache
def program(toolchain: Toolchain, name: str, flags: tuple[str, ...], *libraries: Path) -> Path:
    """Compile NAME.c with `flags`, and link it with the harness, `libraries` and the core."""
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    objects = [_compile(toolchain, HERE / f"{part}.c", flags, folder) for part in (name, "harness")]
    image = folder / f"{name}.elf"
    link = ["-O2", f"-T{HERE}/link.ld", "-Wl,--gc-sections", *toolchain.link_flags]
    command: list[str | Path] = [*toolchain.compiler, *objects, *libraries, _core(toolchain), *link]
    subprocess.run([*command, "-o", image], check=True)
    return image


def core_program(toolchain: Toolchain, name: str) -> Path:
    return program(toolchain, name, ("-O2",))


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory()


def count(image: Path, *inputs: int | bytes | NDArray[Any]) -> Count:
    """Run a program on `inputs`. An int is sent as a uint32; each input starts on 4 bytes."""
    parts = [struct.pack("<I", part) if isinstance(part, int) else bytes(part) for part in inputs]
    folder = image.parent
    (folder / "input.bin").write_bytes(b"".join(part + bytes(-len(part) % 4) for part in parts))
    machine = ["-M", "netduinoplus2", "-display", "none", "-nodefaults", "-icount", "shift=0"]
    loader = ["-device", f"loader,file=input.bin,addr={INPUT_ADDRESS},force-raw=on"]
    command = [QEMU, *machine, "-semihosting", "-kernel", image.name, *loader]
    subprocess.run(command, cwd=folder, check=True, timeout=TIMEOUT_S)
    output = (folder / "output.bin").read_bytes()
    instructions, constant_bytes = TRAILER.unpack(output[-TRAILER.size :])
    return Count(instructions, constant_bytes, output[: -TRAILER.size])
