# `cargo xtask dist` runs this, with KAKAN_DIST set.
cmake_minimum_required(VERSION 3.18)
project(kakan_samples C CXX)

set(PROGRAMS "${KAKAN_DIST}/bin")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(PASCAL_RPATH "\\$ORIGIN/../lib")
include(hosts.cmake)

if(WIN32)
  # As a DLL, which Pascal can use too.
  set(BUILD_SHARED_LIBS ON)
  foreach(part BUILD_DOCS BUILD_EXAMPLES BUILD_TESTS INSTALL)
    set(GLFW_${part} OFF CACHE BOOL "")
  endforeach()
  add_subdirectory("${GLFW_SOURCE}" glfw)
  target_compile_options(glfw PRIVATE -w)
else()
  find_package(glfw3 REQUIRED)
endif()

add_library(sample STATIC common/sample.c)
target_include_directories(sample PUBLIC common)
target_link_libraries(sample PUBLIC kakan::kakan INTERFACE utf8)

add_executable(kakan-tiles tiles/tiles.cpp)
target_link_libraries(kakan-tiles PRIVATE sample glfw)

add_executable(kakan-browser browser/browser.cpp)
target_link_libraries(kakan-browser PRIVATE sample glfw)

add_executable(kakan-planet planet/planet.cpp)
target_link_libraries(kakan-planet PRIVATE sample glfw)

add_executable(kakan-particles particles/particles.cpp)
target_link_libraries(kakan-particles PRIVATE sample glfw)

add_executable(kakan-world world/world.cpp)
target_link_libraries(kakan-world PRIVATE sample glfw Threads::Threads)

add_executable(kakan-valley valley/valley.cpp)
target_link_libraries(kakan-valley PRIVATE sample glfw Threads::Threads)

add_executable(kakan-crowd crowd/crowd.cpp)
target_link_libraries(kakan-crowd PRIVATE sample glfw Threads::Threads)

if(TARGET dear_imgui)
  # ImGui's archive holds its GLFW backend, so GLFW comes after it.
  add_executable(kakan-imgui imgui/imgui.cpp)
  target_link_libraries(kakan-imgui PRIVATE sample dear_imgui glfw)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  find_package(SDL2 QUIET ${NEEDED})
endif()
if(SDL2_FOUND)
  add_executable(kakan-embed embed/embed.c embed/engine.c)
  target_link_libraries(kakan-embed PRIVATE sample SDL2::SDL2 $<$<NOT:$<BOOL:${MSVC}>>:m>)
endif()

add_executable(kakan-first first/first.cpp)
target_link_libraries(kakan-first PRIVATE kakan::kakan)
add_pascal(kakan-first-pascal first/first.pas)

file(GLOB pascal_units CONFIGURE_DEPENDS common/*.pas)
add_pascal(kakan-tiles-pascal tiles/tiles.pas FLAGS -Fucommon DEPENDS tiles/level.inc ${pascal_units})

add_pascal(kakan-records records/records.pas FLAGS -Fucommon DEPENDS ${pascal_units})

file(GLOB game_units CONFIGURE_DEPENDS game/*.pas)
add_pascal(kakan-game game/game.pas FLAGS -Fucommon DEPENDS ${game_units} ${pascal_units})

add_pascal(kakan-platformer platformer/platformer.pas FLAGS -Fucommon DEPENDS ${pascal_units})
file(GLOB level_files CONFIGURE_DEPENDS platformer/level/*)
foreach(file ${level_files})
  get_filename_component(name "${file}" NAME)
  configure_file("${file}" "${PROGRAMS}/platformer/${name}" COPYONLY)
endforeach()

file(GLOB pacing_units CONFIGURE_DEPENDS pacing/*.pas)
add_pascal(kakan-pacing pacing/pacing.pas FLAGS -Fucommon DEPENDS ${pacing_units} ${pascal_units})

file(GLOB fireball_units CONFIGURE_DEPENDS fireballs/*.pas)
add_pascal(kakan-fireballs fireballs/fireballs.pas FLAGS -Fucommon DEPENDS ${fireball_units} ${pascal_units})

# The tool is shipped by itself and runs where there is no display. So it holds its own GLFW, which loads the window
# system's libraries only for `view`.
file(GLOB glfw_files "${GLFW_SOURCE}/src/*.c")
add_library(tool_glfw STATIC ${glfw_files})
target_compile_definitions(tool_glfw PRIVATE $<IF:$<BOOL:${WIN32}>,_GLFW_WIN32,_GLFW_X11> _DEFAULT_SOURCE)
target_compile_options(tool_glfw PRIVATE -w)
target_include_directories(tool_glfw SYSTEM PUBLIC "${GLFW_SOURCE}/include")
add_executable(kakan-tool tool/tool.cpp tool/maps.cpp tool/render.cpp tool/stage.cpp tool/texture.cpp tool/view.cpp)
target_link_libraries(kakan-tool PRIVATE sample tool_glfw Threads::Threads ${CMAKE_DL_LIBS})

# The two engines find the development loader where the others find kakan: by their rpath, or on
# Windows by lying beside it.
if(WIN32)
  set(PROGRAMS "${KAKAN_DIST}/bin/dev")
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROGRAMS}>")
  add_custom_target(glfw-for-engines ALL DEPENDS glfw
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "$<TARGET_FILE:glfw>" "${PROGRAMS}")
endif()
set(games "${PROGRAMS}/hotswap")
configure_file(hotswap/glow.vert "${games}/glow.vert" COPYONLY)
configure_file(hotswap/glow.frag "${games}/glow.frag" COPYONLY)
add_executable(kakan-hotswap-cpp hotswap/engine.cpp)
target_link_libraries(kakan-hotswap-cpp PRIVATE sample glfw)
set_target_properties(kakan-hotswap-cpp PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/dev")
add_library(game-cpp MODULE hotswap/game.cpp)
target_include_directories(game-cpp PRIVATE common)
target_link_libraries(game-cpp PRIVATE kakan::game)
set_target_properties(game-cpp PROPERTIES PREFIX lib LIBRARY_OUTPUT_DIRECTORY "$<1:${games}>")

add_pascal(kakan-hotswap hotswap/engine.pas RPATH "\\$ORIGIN/../lib/dev"
  FLAGS -Fucommon DEPENDS hotswap/game_api.pas ${pascal_units})
add_pascal(game-pascal hotswap/game_dll.pas OUTPUT "${games}/libgame-pascal${CMAKE_SHARED_MODULE_SUFFIX}"
  FLAGS -Fucommon $<$<NOT:$<BOOL:${WIN32}>>:-Cg> -dKAKAN_DEVMODE_DLL
  DEPENDS hotswap/game.pas hotswap/game_api.pas tiles/level.inc common/camera.pas common/drawing.pas)
