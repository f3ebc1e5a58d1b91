# How the core and the node application are compiled, for every target and instruction set.

# Without -fno-math-errno a square root is a library call; strict C11 turns off fused multiply-add
# unless it is asked for.
set(ROTORWATCH_MATH_OPTIONS -fno-math-errno -fno-trapping-math -ffp-contract=fast CACHE INTERNAL "")

# Every switch and limit of config.h is a CMake option of the same name. Their defaults stay in that
# header, since the cache would keep those of an earlier export.
function(rotorwatch_apply_config target)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include/rotorwatch/config.h names
       REGEX "^#ifndef RW_(WITH|UNROLL|LIMIT)_")
  list(TRANSFORM names REPLACE "#ifndef " "")
  foreach(name IN LISTS names)
    set(value "${${name}}")
    set(${name} "" CACHE STRING "See rotorwatch/config.h; empty leaves its default")
    if(NOT name MATCHES "^RW_LIMIT_" AND NOT value STREQUAL "")
      set(value "$<BOOL:${value}>")
    endif()
    if(NOT value STREQUAL "")
      target_compile_definitions(${target} PUBLIC ${name}=${value})
    endif()
  endforeach()
endfunction()

# Which of the classifiers and the monitor are switched on, by CMake or else by config.h.
function(rotorwatch_parts_on out)
  set(header ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include/rotorwatch/config.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  set(parts "")
  foreach(part DISCRIMINANT KLID CHMM MONITOR)
    file(STRINGS ${header} default REGEX "^#define RW_WITH_${part} 1")
    if(RW_WITH_${part} OR (default AND "${RW_WITH_${part}}" STREQUAL ""))
      list(APPEND parts ${part})
    endif()
  endforeach()
  set(${out} "${parts}" PARENT_SCOPE)
endfunction()

function(rotorwatch_set_options target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE
    ${ROTORWATCH_MATH_OPTIONS} -ffunction-sections -fdata-sections
    -Wall -Wextra -Wshadow -Wdouble-promotion -Wstrict-prototypes -Wvla)
endfunction()

function(rotorwatch_add_core target)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/*.c)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${root}/include PRIVATE ${root}/src)
  rotorwatch_set_options(${target})
  rotorwatch_apply_config(${target})
  # Clang's -Os still spends flash on speed. Its -Oz goes to the compiler itself, since zig's driver
  # would turn that back into -Os. Moving code about, and rewriting loops, only costs it registers.
  # Its -enable-ipra would save more, but beside the outliner it makes code that crashes.
  if(CMAKE_C_COMPILER_ID MATCHES "Clang" AND NOT RW_UNROLL_KERNELS STREQUAL "" AND NOT RW_UNROLL_KERNELS)
    set(passes -disable-machine-licm -disable-lsr -enable-pre=false -enable-load-pre=false
      -inline-call-penalty=0 -phi-node-folding-threshold=0 -machine-outliner-reruns=2 -disable-post-ra
      -two-entry-phi-node-folding-threshold=0 -enable-shrink-wrap=false)
    list(TRANSFORM passes PREPEND "SHELL:-mllvm ")
    target_compile_options(${target} PRIVATE "SHELL:-Xclang -Oz" ${passes}
      "$<$<AND:$<C_COMPILER_ID:Clang>,$<VERSION_GREATER_EQUAL:$<C_COMPILER_VERSION>,21>>:SHELL:-mllvm -opt-disable=licm,tailcallelim>")
  endif()
  # GCC's -Os does the same, and copies blocks to save a jump: about 650 bytes in the monitor.
  target_compile_options(${target} PRIVATE
    "$<$<AND:$<C_COMPILER_ID:GNU>,$<CONFIG:MinSizeRel>>:-fno-move-loop-invariants;-fno-thread-jumps;-fno-caller-saves>")
  # As one file the monitor is smaller, unless the compiler uses that for speed, as Clang's -Os does.
  # The classifiers stay apart, so that a linker leaves them out even without --gc-sections.
  rotorwatch_parts_on(parts)
  if(parts STREQUAL "MONITOR" AND CMAKE_BUILD_TYPE STREQUAL "MinSizeRel"
     AND (CMAKE_C_COMPILER_ID STREQUAL "GNU" OR passes))
    list(FILTER sources INCLUDE REGEX "/src/classifiers[/_][^/]*$")
    set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_definitions(${target} PRIVATE RW_ONE_FILE)
    target_compile_options(${target} PRIVATE
      "$<$<C_COMPILER_ID:GNU>:-fno-if-conversion;-fno-schedule-insns2;-fno-tree-loop-im>")
  endif()
  if(UNIX)
    target_link_libraries(${target} PUBLIC m)
  endif()
endfunction()

function(rotorwatch_add_firmware target core)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  file(GLOB sources CONFIGURE_DEPENDS ${root}/firmware/*.c)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${root}/firmware ${root}/src)
  target_link_libraries(${target} PUBLIC ${core})
  rotorwatch_set_options(${target})
endfunction()
