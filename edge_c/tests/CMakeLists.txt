# Each test_*.c is a program. support/ holds what several of them share.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC check.c ../boards/virtual/memory_board.c ${support})
target_include_directories(test_support PUBLIC . ../src ../boards/virtual)
target_link_libraries(test_support PUBLIC rotorwatch_firmware)

foreach(source IN LISTS tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rotorwatch_firmware test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
