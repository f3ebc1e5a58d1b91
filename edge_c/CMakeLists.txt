# The portable core. In your own firmware:
#
#     add_subdirectory(edge_c)
#     target_link_libraries(your_firmware PRIVATE rotorwatch::core)
cmake_minimum_required(VERSION 3.21)
project(rotorwatch LANGUAGES C)

include(cmake/libraries.cmake)
rotorwatch_add_core(rotorwatch_core)
add_library(rotorwatch::core ALIAS rotorwatch_core)

# An exported copy has the core alone.
if(PROJECT_IS_TOP_LEVEL AND EXISTS ${PROJECT_SOURCE_DIR}/firmware)
  set(ROTORWATCH_BOARD "" CACHE STRING "A folder of boards/ to build the node for; empty builds the tests")
  rotorwatch_add_firmware(rotorwatch_firmware rotorwatch_core)
  if(ROTORWATCH_BOARD)
    add_subdirectory(boards/${ROTORWATCH_BOARD})
  else()
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
