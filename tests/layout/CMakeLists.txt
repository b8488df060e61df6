# Compiles a table of every size, offset and constant in each language. The tests read the numbers
# out of the object files, so nothing has to run. `cargo xtask hosts` has written the sources here.
cmake_minimum_required(VERSION 3.18)
project(kakan_layout C)

set(root "${CMAKE_CURRENT_SOURCE_DIR}/../..")
if(NOT FPC)
  find_program(FPC fpc REQUIRED)
endif()
add_library(table OBJECT "${CMAKE_BINARY_DIR}/layout.c")
target_include_directories(table PRIVATE "${root}/include")
add_custom_target(tables ALL VERBATIM DEPENDS table
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_OBJECTS:table>" c.o
  # Make does not pass on the jobserver that these variables name, which rustc would warn of.
  COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS --unset=MFLAGS
    rustc --edition 2024 --crate-type lib --emit obj=rust.o --target ${KAKAN_TRIPLE} layout.rs
  COMMAND ${FPC} -B -Sew -FU. "-Fu${root}/bindings/pascal" layout.pas
  COMMAND "${CMAKE_COMMAND}" -E copy layout.o pascal.o)
