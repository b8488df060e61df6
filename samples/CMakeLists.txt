# `cargo xtask dist` runs this, with KAKAN_DIST set.
cmake_minimum_required(VERSION 3.18)
project(kakan_samples C CXX)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${KAKAN_DIST}/bin")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(PASCAL_RPATH "\\$ORIGIN/../lib")
include(hosts.cmake)
find_package(glfw3 REQUIRED)

add_library(sample STATIC common/sample.c)
target_include_directories(sample PUBLIC common)
target_link_libraries(sample PUBLIC kakan)

add_executable(kakan-tiles tiles/tiles.cpp)
target_link_libraries(kakan-tiles PRIVATE sample glfw)

find_package(SDL2 REQUIRED)
add_executable(kakan-embed embed/embed.c embed/engine.c)
target_link_libraries(kakan-embed PRIVATE sample SDL2::SDL2 $<$<NOT:$<BOOL:${MSVC}>>:m>)

file(GLOB pascal_units CONFIGURE_DEPENDS common/*.pas)
add_pascal(kakan-tiles-pascal tiles/tiles.pas FLAGS -Fucommon DEPENDS tiles/level.inc ${pascal_units})
