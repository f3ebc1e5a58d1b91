"""CMSIS-DSP, the peer on the node. Its source is fetched into build/ when it is needed."""

import subprocess
import sys
import tarfile
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path

from tools.bench.cortex_m4.counter import BUILD, ZIG, Toolchain, library, program

VERSION = "1.10.3"
SOURCES = (
    "CommonTables/arm_common_tables.c",
    "CommonTables/arm_const_structs.c",
    "FilteringFunctions/arm_fir_decimate_f32.c",
    "StatisticsFunctions/arm_power_f32.c",
    "TransformFunctions/arm_bitreversal2.c",
    "TransformFunctions/arm_cfft_f32.c",
    "TransformFunctions/arm_cfft_init_f32.c",
    "TransformFunctions/arm_cfft_radix8_f32.c",
    "TransformFunctions/arm_rfft_fast_f32.c",
    "TransformFunctions/arm_rfft_fast_init_f32.c",
)
# The best of the builds tried; -ffast-math and -funroll-loops cost it instructions under gcc.
# The last definition does without CMSIS-Core's headers.
FLAGS = ("-O3", "-ffp-contract=fast", "-DARM_MATH_LOOPUNROLL", "-D__GNUC_PYTHON__")


@cache
def source_folder() -> Path:
    folder = BUILD / f"cmsisdsp-{VERSION}"
    if not folder.exists():
        download = ["download", "--quiet", "--no-deps", "--no-binary=cmsisdsp", f"--dest={BUILD}"]
        subprocess.run([sys.executable, "-m", "pip", *download, f"cmsisdsp=={VERSION}"], check=True)
        with tarfile.open(BUILD / f"{folder.name}.tar.gz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            archive.extractall(BUILD)
    return folder


def cmsis_program(toolchain: Toolchain, name: str, *definitions: str) -> Path:
    root = source_folder()
    flags: tuple[str, ...] = (*FLAGS, f"-I{root}/Include", f"-I{root}/PrivateInclude")
    builder = toolchain
    if toolchain is ZIG:
        # It includes <math.h> and <string.h>, which zig's freestanding target lacks.
        libc = files("ziglang") / "lib" / "libc" / "include"
        flags = (*flags, f"-isystem{libc}/arm-linux-musl", f"-isystem{libc}/generic-musl")
        # The core asks for fused multiply-adds by name, so the peer is allowed them too.
        builder = replace(ZIG, compiler=(*ZIG.compiler[:-1], f"{ZIG.compiler[-1]}-slowfpvfmx"))
    peer = library(builder, "cmsis", tuple(root / "Source" / path for path in SOURCES), flags)
    return program(toolchain, name, (*flags, *definitions), peer)
