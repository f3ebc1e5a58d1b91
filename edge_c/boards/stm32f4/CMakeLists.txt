# The STM32F4 image. From the repository's root, with either toolchain file of edge_c/cmake:
#
#     cmake -S edge_c -B build/node -DROTORWATCH_BOARD=stm32f4 --toolchain cmake/zig.cmake
#     cmake --build build/node
#
# stm32f4.bin is the loader and the image together. The two .elf files are for their symbols.
function(add_program target script entry)
  add_executable(${target} ${ARGN})
  rotorwatch_set_options(${target})
  target_link_libraries(${target} PRIVATE rotorwatch_firmware)
  target_link_options(${target} PRIVATE -T${CMAKE_CURRENT_SOURCE_DIR}/${script}
                      -Wl,--gc-sections -Wl,--entry=${entry})
  set_target_properties(${target} PROPERTIES
    SUFFIX .elf
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_program(stm32f4 image.ld reset_handler ${sources} ../../sensors/iis3dwb.c)
add_program(loader loader/loader.ld loader_start loader/main.c flash.c reset.c supply.c)

# The image has a size limit and a time limit, so its level does not depend on the build type.
foreach(target stm32f4 loader rotorwatch_firmware rotorwatch_core)
  target_compile_options(${target} PRIVATE -g ${ROTORWATCH_OPTIMIZE})
endforeach()

# What runs once a request or a snapshot is made as small as clang can: see libraries.cmake.
if(CMAKE_C_COMPILER_ID MATCHES "Clang")
  set(seldom addressing commands events items jobs map modbus_link objects replay reports settings stored swap
             update)
  list(TRANSFORM seldom REPLACE ".+" "${PROJECT_SOURCE_DIR}/firmware/\\0.c")
  set_source_files_properties(${seldom} TARGET_DIRECTORY rotorwatch_firmware
                              PROPERTIES COMPILE_OPTIONS "-Xclang;-Oz")
endif()

find_program(Python_EXECUTABLE NAMES python3 python REQUIRED)
set(seal ${PROJECT_SOURCE_DIR}/cmake/seal_image.py)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/stm32f4.bin
  COMMAND ${ROTORWATCH_OBJCOPY} -O binary $<TARGET_FILE:loader> loader.raw
  COMMAND ${ROTORWATCH_OBJCOPY} -O binary $<TARGET_FILE:stm32f4> stm32f4.raw
  COMMAND ${Python_EXECUTABLE} ${seal} loader.raw stm32f4.raw ${PROJECT_BINARY_DIR}/stm32f4.bin
  BYPRODUCTS loader.raw stm32f4.raw
  DEPENDS loader stm32f4 ${seal}
  VERBATIM)
add_custom_target(sealed ALL DEPENDS ${PROJECT_BINARY_DIR}/stm32f4.bin)
