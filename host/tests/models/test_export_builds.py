"""Programs that are built on an export: from C and C++, with two models, and with each switch."""

import subprocess
from pathlib import Path

import pytest

from rotorwatch.models.export import export
from tools import core_size

STORED = Path(__file__).parents[1] / "stored"
FIRMWARE = Path(__file__).parents[3] / "edge_c" / "firmware"
MODEL_BY_PART = {"DISCRIMINANT": "auto", "KLID": "klid", "CHMM": "chmm", "MONITOR": "baseline"}
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
PASSED = "self-test passed\n"
SWITCHED_OFF = "it needs a part that config.h switches off\n"


def stored(model):
    return STORED / f"{model}-1.rwm"


def run(*words, cwd=None):
    """All that the command printed, which must succeed."""
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def build(tool, folder, *settings):
    run(tool("cmake"), "-S", folder, "-B", folder / "build", "-GNinja", *settings)
    assert "warning" not in run(tool("cmake"), "--build", folder / "build")
    return folder / "build"


@pytest.fixture(scope="module")
def two_models(tool, tmp_path_factory):
    """Their folder, with the core compiled as the manual has it for other build systems."""
    folder = tmp_path_factory.mktemp("two")
    export(stored("auto"), folder)
    export(stored("baseline"), folder, name="fan")
    options = ("-Iedge_c/include", "-fno-math-errno", "-ffp-contract=fast")
    run(tool("cc"), "-c", *options, *folder.glob("edge_c/src/*.c"), cwd=folder)
    return folder


def output_as_cxx(tool, folder, source, *options):
    (folder / "program.cpp").write_text(source)
    objects = folder.glob("*.o")
    run(tool("c++"), *STRICT, *options, "-Iedge_c/include", "program.cpp", *objects, cwd=folder)
    return run(folder / "a.out")


def test_an_exported_folder_builds_and_passes_its_self_test(tool, model_file, tmp_path):
    export(model_file, tmp_path, name="pump")
    assert run(build(tool, tmp_path) / "example").endswith(f": outer-race\n{PASSED}")
    run(tool("cmake"), "-S", tmp_path / "edge_c", "-B", tmp_path / "core")


def test_two_models_pass_their_self_tests_in_one_cxx_program(tool, two_models, tmp_path):
    export(stored("baseline"), tmp_path, name="fan")
    source = f"""#include <math.h>
        #include <stdio.h>
        #include "rotorwatch/pipeline.h"
        #include "rotorwatch/status.h"
        #include "rotorwatch_model.h"
        #include "rotorwatch_model_fan.h"
        namespace pump {{\n{(two_models / "main.c").read_text()}}}
        namespace fan {{\n{(tmp_path / "main.c").read_text()}}}
        int main() {{ return pump::main() + fan::main(); }}"""
    label, first, state, second = output_as_cxx(tool, two_models, source).splitlines(True)
    assert (label.split(": ")[1], first, state[:5], second) == (
        "outer-race\n",
        PASSED,
        "state",
        PASSED,
    )


@pytest.mark.long
def test_the_monitor_is_refused_where_it_is_switched_off(tool, tmp_path):
    export(stored("auto"), tmp_path)
    example = tmp_path / "main.c"
    example.write_text(example.read_text().replace("monitor = !classifies", "monitor = true"))
    program = build(tool, tmp_path) / "example"
    assert subprocess.getoutput(str(program)) + "\n" == f"cannot start: {SWITCHED_OFF}"


@pytest.mark.parametrize(
    ("headers", "advice"), [(("a.h", "b.h"), "--name"), (("klid.h",), "--with klid")]
)
def test_headers_that_do_not_fit_stop_the_compiler(tool, two_models, tmp_path, headers, advice):
    for header, model in (("a.h", "auto"), ("b.h", "baseline"), ("klid.h", "klid")):
        export(stored(model), tmp_path / header)
    source = "".join(f'#include "{name}"\n' for name in ("rotorwatch/table.h", *headers))
    with pytest.raises(AssertionError, match=f"#error .*{advice}"):
        output_as_cxx(tool, two_models, source, f"-I{tmp_path}")


def test_a_header_stops_the_compiler_of_a_core_that_needs_more_arena(tool, tmp_path):
    export(stored("baseline"), tmp_path)
    arena = tmp_path / "edge_c/include/rotorwatch/arena.h"
    arena.write_text(arena.read_text().replace("RW_ARENA_REVISION ", "RW_ARENA_REVISION 1 + "))
    with pytest.raises(AssertionError, match=r"#error .*export the model again"):
        run(tool("cc"), "-fsyntax-only", "-Iedge_c/include", "rotorwatch_model.h", cwd=tmp_path)


@pytest.mark.parametrize(
    ("compiler", "standard"),
    [
        ("g++", 20),
        *(pytest.param("g++", year, marks=pytest.mark.long) for year in (11, 14, 17)),
        *(pytest.param("clang++", year, marks=pytest.mark.long) for year in (11, 14, 17, 20)),
    ],
)
def test_every_public_header_compiles_alone_as_cxx(tool, two_models, tmp_path, compiler, standard):
    headers = [*two_models.glob("edge_c/include/*/*.h"), FIRMWARE / "app.h", FIRMWARE / "board.h"]
    for header in headers:
        (tmp_path / f"{header.stem}.cpp").write_text(f'#include "{header}"\n')
    options = (f"-std=c++{standard}", "-fsyntax-only", f"-I{two_models}/edge_c/include")
    run(tool(compiler), *STRICT, *options, *tmp_path.glob("*.cpp"))


def test_every_public_function_links_from_cxx(tool, two_models):
    includes = [f'#include "{path}"\n' for path in two_models.glob("edge_c/include/*/*.h")]
    text = "".join(path.read_text() for path in two_models.glob("edge_c/include/*/*.h"))
    symbols = run(tool("nm"), "--defined-only", "-gj", *two_models.glob("*.o")).split()
    uses = [f"auto *use_{name} = {name};\n" for name in symbols if f"{name}(" in text]
    assert "auto *use_rw_pipeline_push = rw_pipeline_push;\n" in uses
    output_as_cxx(tool, two_models, "".join([*includes, *uses, "int main() {}"]))


@pytest.mark.long
@pytest.mark.parametrize(
    "setting",
    [*(f"WITH_{part}=OFF" for part in [*MODEL_BY_PART, "REPLAY"]), "UNROLL_KERNELS=OFF"],
)
def test_with_one_switch_off_the_other_models_run_and_its_own_is_refused(tool, tmp_path, setting):
    folder, programs = tmp_path / "core", tmp_path / "programs"
    export(stored("auto"), folder, with_parts="all")
    (folder / "main.c").write_text("int main(void) { return 0; }")
    built = build(tool, folder, f"-DRW_{setting}", "-DCMAKE_BUILD_TYPE=MinSizeRel")
    library = built / "edge_c" / "librotorwatch_core.a"
    for part, model in MODEL_BY_PART.items():
        # The program takes every part to be on, so its structs must fit the library's anyhow.
        export(stored(model), programs, with_parts="all")
        run(tool("cc"), "-Iedge_c/include", "main.c", library, "-lm", cwd=programs)
        said = subprocess.getoutput(str(programs / "a.out")) + "\n"
        is_off = setting == f"WITH_{part}=OFF"
        assert said.endswith(SWITCHED_OFF if is_off else PASSED)
        assert (f" rw_{part.lower()}_" in run(tool("nm"), programs / "a.out")) != is_off


@pytest.mark.long
@pytest.mark.parametrize("limit", ["CLASSES", "CHMM_WORK", "KERNEL_PCA_WIDTH"])
def test_a_table_past_a_lowered_limit_is_refused(tool, tmp_path, limit):
    export(stored("chmm"), tmp_path)
    program = build(tool, tmp_path, f"-DRW_LIMIT_{limit}=1") / "example"
    assert subprocess.getoutput(str(program)) == "cannot start: the table's contents are invalid"


@pytest.mark.long
@pytest.mark.parametrize("name", core_size.PROGRAMS)
@pytest.mark.parametrize(
    ("toolchain", "unrolled"), [("arm-none-eabi-gcc", True), ("zig", False)], ids=["gcc", "zig"]
)
def test_a_program_with_one_part_fits_its_flash(tool, name, toolchain, unrolled):
    tool("cmake" if toolchain == "zig" else toolchain)
    program = core_size.PROGRAMS[name]
    flash = core_size.measure(program, toolchain, unrolled=unrolled)
    assert program.limit_bytes / 2 < flash.code_bytes <= program.limit_bytes


# Neither SDK is installed, so a few lines of CMake stand in for the calls that the export makes.
ESP_IDF = """
    set(ESP_PLATFORM 1)
    set(RW_WITH_MONITOR ON)
    function(idf_component_register)
      cmake_parse_arguments(given "" "" "SRC_DIRS;INCLUDE_DIRS" ${ARGN})
      file(GLOB sources ${given_SRC_DIRS}/*.c)
      add_library(core ${sources})
      target_include_directories(core PUBLIC ${given_INCLUDE_DIRS})
      set(COMPONENT_LIB core PARENT_SCOPE)
    endfunction()
    add_subdirectory(rotorwatch)"""
ZEPHYR = """
    set(CONFIG_ROTORWATCH y)
    set(CONFIG_ROTORWATCH_WITH_MONITOR y)
    function(zephyr_library)
      add_library(core)
    endfunction()
    foreach(call library_sources:PRIVATE library_compile_options:PRIVATE
                 include_directories:PUBLIC compile_definitions:PUBLIC)
      string(REGEX MATCH "((library_)?(.*)):(.*)" _ ${call})
      cmake_language(EVAL CODE "
        function(zephyr_${CMAKE_MATCH_1})
          target_${CMAKE_MATCH_3}(core ${CMAKE_MATCH_4} \\${ARGN})
        endfunction()")
    endforeach()
    add_subdirectory(rotorwatch/zephyr)"""


@pytest.mark.long
@pytest.mark.parametrize("sdk", [ESP_IDF, ZEPHYR], ids=["esp-idf", "zephyr"])
def test_the_files_for_an_sdk_build_the_core_and_switch_on_a_part(tool, tmp_path, sdk):
    export(stored("auto"), tmp_path / "rotorwatch")
    export(stored("baseline"), tmp_path / "fan")
    for name in ("main.c", "rotorwatch_model.h", "rotorwatch_selftest.h"):
        (tmp_path / "fan" / name).rename(tmp_path / name)
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.21)\nproject(app C)\n{sdk}\n"
        "add_executable(app main.c)\ntarget_link_libraries(app core m)\n"
    )
    assert run(build(tool, tmp_path) / "app").endswith(PASSED)
