"""The STM32 image builds with each compiler, within its size limits."""

import subprocess
import sys
from pathlib import Path

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

from rotorwatch.errors import NodeError
from rotorwatch.hil_tests import test_parity
from rotorwatch.node import Node
from rotorwatch.node.flashing import IMAGE, flash
from rotorwatch.node.images import read_image
from rotorwatch.node.items import Frame
from rotorwatch.node.replay import replay_recording
from support.stm32_image import needs_image, sensor_model
from tools import size_report

EDGE_C = Path(__file__).parents[3] / "edge_c"
STACK_POINTER = 13


def build(tool, folder, toolchain, *settings, target="all"):
    """Build edge_c with every warning an error."""
    cmake = tool("cmake")
    configure = ["-S", EDGE_C, "-B", folder, "-G", "Ninja", "--toolchain", f"cmake/{toolchain}"]
    always = ["-DCMAKE_COMPILE_WARNING_AS_ERROR=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    for words in ([*configure, *always, *settings], ["--build", folder, "--target", target]):
        done = subprocess.run([cmake, *words], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


def assert_within_limits(elf):
    report = size_report.measure(elf)
    image = read_image(elf.with_suffix(".bin"))
    assert report.image.used_bytes == len(image.data) <= 112 * 1024
    assert 84 * 1024 < report.ram.used_bytes <= 124 * 1024
    assert report.stack.used_bytes <= report.stack.limit_bytes, report.deepest_calls


@needs_image
def test_the_shipped_image_is_within_its_limits():
    assert_within_limits(IMAGE.with_suffix(".elf"))


@needs_image
def test_no_frame_is_larger_than_the_size_report_reads_from_the_code():
    with IMAGE.with_suffix(".elf").open("rb") as file:
        elf = ELFFile(file)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        functions = size_report.CallGraph(elf, symbols).functions
        described = {
            entry["initial_location"] & ~1: max(
                row["cfa"].offset
                for row in entry.get_decoded().table
                if row["cfa"].reg == STACK_POINTER
            )
            for entry in elf.get_dwarf_info().CFI_entries()
            if isinstance(entry, FDE) and entry["initial_location"] & ~1 in functions
        }
    assert len(described) > 200
    assert [f.name for at, f in functions.items() if f.frame_bytes < described.get(at, 0)] == []


@pytest.mark.long
@needs_image
def test_the_gcc_build_is_within_the_limits_and_runs(tool, tmp_path):
    tool("arm-none-eabi-gcc")
    build(tool, tmp_path, "arm-none-eabi-gcc.cmake", "-DROTORWATCH_BOARD=stm32f4")
    elf = tmp_path / "stm32f4.elf"
    assert_within_limits(elf)
    port = f"emu://{tmp_path}/node.flash?condition=inner-race"
    flash(port, image=elf.with_suffix(".bin"))
    with Node(port) as node:
        node.push(sensor_model())
        assert next(i for i in node.follow() if isinstance(i, Frame)).label == "inner-race"
        assert node.status().stack_used_bytes <= size_report.measure(elf).stack.used_bytes


@pytest.mark.long
@needs_image
@pytest.mark.parametrize("toolchain", ["zig", "arm-none-eabi-gcc"])
def test_the_smallest_monitor_judges_as_the_host_does(tool, tmp_path, toolchain):
    tool("cmake" if toolchain == "zig" else toolchain)
    off = ("UNROLL_KERNELS", "WITH_DISCRIMINANT", "WITH_KLID", "WITH_CHMM")
    settings = ["-DCMAKE_BUILD_TYPE=MinSizeRel", *(f"-DRW_{name}=0" for name in off)]
    build(tool, tmp_path, f"{toolchain}.cmake", "-DROTORWATCH_BOARD=stm32f4", *settings)
    port = f"emu://{tmp_path}/node.flash"
    flash(port, image=tmp_path / "stm32f4.bin")
    with Node(port) as node:
        test_parity.test_every_health_state_matches_the_host(node, "learned", lambda *_: None)


@pytest.mark.long
@needs_image
def test_a_build_without_replay_is_smaller_and_says_why_it_refuses_one(tool, tmp_path):
    build(tool, tmp_path, "zig.cmake", "-DROTORWATCH_BOARD=stm32f4", "-DRW_WITH_REPLAY=0")
    image = tmp_path / "stm32f4.bin"
    names = {name for _, name in size_report.measure(image.with_suffix(".elf")).symbols}
    assert "rw_capture_begin" in names
    assert "rw_replay_push" not in names
    assert image.stat().st_size < IMAGE.stat().st_size
    port = f"emu://{tmp_path}/node.flash"
    flash(port, image=image)
    with Node(port) as node:
        node.push(sensor_model())
        with pytest.raises(NodeError, match="built without replay"):
            list(replay_recording(node, node.capture()))


@pytest.mark.long
@pytest.mark.parametrize(("cpu", "machine"), [("cortex-m0plus", "ARM"), ("rv32imc", "RISC-V")])
def test_the_core_and_the_application_compile_without_a_warning(tool, tmp_path, cpu, machine):
    settings = (f"-DROTORWATCH_CPU={cpu}", "-DCMAKE_BUILD_TYPE=MinSizeRel")
    build(tool, tmp_path, "zig.cmake", *settings, target="rotorwatch_firmware")
    with next(tmp_path.rglob("pipeline.c.o*j")).open("rb") as file:
        assert ELFFile(file).get_machine_arch() == machine
