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

add_executable(kakan-browser browser/browser.cpp)
target_link_libraries(kakan-browser PRIVATE sample glfw)

add_executable(kakan-planet planet/planet.cpp)
target_link_libraries(kakan-planet PRIVATE sample glfw)

find_package(Threads REQUIRED)
add_executable(kakan-world world/world.cpp)
target_link_libraries(kakan-world PRIVATE sample glfw Threads::Threads)

add_executable(kakan-crowd crowd/crowd.cpp)
target_link_libraries(kakan-crowd PRIVATE sample glfw Threads::Threads)

# ImGui's archive holds its GLFW backend, so GLFW comes after it.
add_executable(kakan-imgui imgui/imgui.cpp)
target_link_libraries(kakan-imgui PRIVATE sample dear_imgui glfw)

find_package(SDL2 REQUIRED)
add_executable(kakan-embed embed/embed.c embed/engine.c)
target_link_libraries(kakan-embed PRIVATE sample SDL2::SDL2 $<$<NOT:$<BOOL:${MSVC}>>:m>)

file(GLOB pascal_units CONFIGURE_DEPENDS common/*.pas)
add_pascal(kakan-tiles-pascal tiles/tiles.pas FLAGS -Fucommon DEPENDS tiles/level.inc ${pascal_units})

file(GLOB pacing_units CONFIGURE_DEPENDS pacing/*.pas)
add_pascal(kakan-pacing pacing/pacing.pas FLAGS -Fucommon DEPENDS ${pacing_units} ${pascal_units})

file(GLOB fireball_units CONFIGURE_DEPENDS fireballs/*.pas)
add_pascal(kakan-fireballs fireballs/fireballs.pas FLAGS -Fucommon DEPENDS ${fireball_units} ${pascal_units})

add_executable(kakan-tool tool/tool.cpp tool/texture.cpp)
target_link_libraries(kakan-tool PRIVATE sample)

# The two engines find the development loader where the others find kakan.
set(games "${KAKAN_DIST}/bin/hotswap")
configure_file(hotswap/glow.vert "${games}/glow.vert" COPYONLY)
configure_file(hotswap/glow.frag "${games}/glow.frag" COPYONLY)
add_executable(kakan-hotswap-cpp hotswap/engine.cpp)
target_link_libraries(kakan-hotswap-cpp PRIVATE sample glfw)
set_target_properties(kakan-hotswap-cpp PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/dev")
add_library(game-cpp MODULE hotswap/game.cpp)
target_include_directories(game-cpp PRIVATE common)
target_link_libraries(game-cpp PRIVATE kakan_devmode)
set_target_properties(game-cpp PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${games}")

add_pascal(kakan-hotswap hotswap/engine.pas RPATH "\\$ORIGIN/../lib/dev"
  FLAGS -Fucommon DEPENDS hotswap/game_api.pas ${pascal_units})
add_pascal(game-pascal hotswap/game_dll.pas OUTPUT "${games}/libgame-pascal.so"
  FLAGS -Fucommon -Cg -dKAKAN_DEVMODE_DLL
  DEPENDS hotswap/game.pas hotswap/game_api.pas tiles/level.inc common/camera.pas)
