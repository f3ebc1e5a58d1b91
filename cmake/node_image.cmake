# Cross-compiles the STM32F4 image as a sub-build, and puts it in the wheel for `rotorwatch flash`.
# ROTORWATCH_SKIP_IMAGE in the environment leaves it out, to speed up work on the host alone.
if(DEFINED ENV{ROTORWATCH_SKIP_IMAGE})
  return()
endif()

include(ExternalProject)
set(image_dir ${CMAKE_CURRENT_BINARY_DIR}/stm32f4)
ExternalProject_Add(node_image
  SOURCE_DIR ${PROJECT_SOURCE_DIR}/edge_c
  BINARY_DIR ${image_dir}
  # An isolated build has its zig in a new folder each time, which a kept cache would not follow.
  # The host's flags must not reach the cross-compiler.
  CONFIGURE_COMMAND ""
  BUILD_COMMAND ${CMAKE_COMMAND} -E env --unset=CFLAGS --unset=LDFLAGS
                --unset=CMAKE_C_COMPILER_LAUNCHER
                ${CMAKE_COMMAND} --fresh -S <SOURCE_DIR> -B <BINARY_DIR> -G ${CMAKE_GENERATOR}
                --toolchain <SOURCE_DIR>/cmake/zig.cmake
                -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
                -DPython_EXECUTABLE=${Python_EXECUTABLE}
                -DROTORWATCH_BOARD=stm32f4
  COMMAND ${CMAKE_COMMAND} --build <BINARY_DIR>
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
install(FILES ${image_dir}/stm32f4.bin ${image_dir}/stm32f4.elf DESTINATION ${ROTORWATCH_NATIVE_DIR})
