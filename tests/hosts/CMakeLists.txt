# `cargo xtask hosts` runs this, with KAKAN_DIST and IMGUI_SOURCE set.
cmake_minimum_required(VERSION 3.18)
project(kakan_test_hosts C CXX)

set(CMAKE_INSTALL_RPATH "${KAKAN_DIST}/lib")
set(PASCAL_RPATH "${KAKAN_DIST}/lib")
include(portable.cmake)
find_package(X11 REQUIRED)
find_package(Vulkan REQUIRED)
find_package(OpenGL REQUIRED COMPONENTS EGL)
pkg_check_modules(WAYLAND REQUIRED IMPORTED_TARGET wayland-client)
pkg_get_variable(PROTOCOLS wayland-protocols pkgdatadir)

file(GLOB cases CONFIGURE_DEPENDS suite/*.cpp)
add_executable(suite ${cases})
target_precompile_headers(suite PRIVATE suite/harness.hpp)
target_link_libraries(suite PRIVATE kakan::kakan dear_imgui Threads::Threads X11::X11 Vulkan::Vulkan OpenGL::EGL)
target_compile_definitions(suite PRIVATE GL_HEADERS="${OPENGL_EGL_INCLUDE_DIR}" HOSTS="${CMAKE_BINARY_DIR}")
# The stand-in for the Vulkan loader has few of its functions.
target_link_options(suite PRIVATE LINKER:-z,lazy)

file(GLOB moves CONFIGURE_DEPENDS misuse/*.cpp)
set(inputs "${CMAKE_CURRENT_SOURCE_DIR}/../fuzz/inputs")
add_executable(misuse ${moves} suite/host_gl.cpp)
target_link_libraries(misuse PRIVATE kakan::kakan Threads::Threads OpenGL::EGL)
target_compile_definitions(misuse PRIVATE
  GL_HEADERS="${OPENGL_EGL_INCLUDE_DIR}" HOSTS="${CMAKE_BINARY_DIR}" KAKAN_HEADER="${KAKAN_DIST}/include/kakan.h"
  INPUTS="${inputs}")
add_dependencies(misuse plugin1 plugin2)
file(GLOB parts CONFIGURE_DEPENDS soak/*.c)
add_executable(soak ${parts})
target_link_libraries(soak PRIVATE kakan::kakan m)
target_compile_definitions(soak PRIVATE _DEFAULT_SOURCE INPUTS="${inputs}")
add_executable(exits misuse/exits.c)
target_link_libraries(exits PRIVATE kakan::kakan Threads::Threads)
add_executable(unload misuse/unload.c)
target_link_libraries(unload PRIVATE kakan::game Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(unload PRIVATE PLUGIN="$<TARGET_FILE:plugin1>")
add_dependencies(unload plugin1)

add_subdirectory(../frozen frozen)

add_executable(jobs jobs.c)
target_link_libraries(jobs PRIVATE kakan::kakan)

add_library(manual OBJECT manual.c)
target_link_libraries(manual PRIVATE kakan::kakan)

foreach(protocol xdg-shell presentation-time)
  set(definition "${PROTOCOLS}/stable/${protocol}/${protocol}.xml")
  add_custom_command(OUTPUT ${protocol}.h ${protocol}.c
    COMMAND wayland-scanner client-header "${definition}" ${protocol}.h
    COMMAND wayland-scanner private-code "${definition}" ${protocol}.c)
endforeach()
add_library(desktop STATIC wayland/desktop.c xdg-shell.c xdg-shell.h presentation-time.c presentation-time.h)
target_include_directories(desktop PUBLIC "${CMAKE_BINARY_DIR}")
target_link_libraries(desktop PUBLIC kakan::kakan PkgConfig::WAYLAND Threads::Threads)
add_executable(wayland-picture wayland/picture.c)
target_link_libraries(wayland-picture PRIVATE desktop)
add_executable(wayland-pacing wayland/pacing.c)
target_link_libraries(wayland-pacing PRIVATE desktop)

get_filename_component(real_loader "${Vulkan_LIBRARY}" REALPATH)
add_library(faulty-vulkan SHARED faulty_vulkan.c strict_vulkan.c)
configure_file(strict_vulkan.json faulty/strict_vulkan.json COPYONLY)
target_compile_definitions(faulty-vulkan PRIVATE REAL_LOADER="${real_loader}" LAYER_FOLDER="${CMAKE_BINARY_DIR}/faulty")
set_target_properties(faulty-vulkan PROPERTIES
  OUTPUT_NAME vulkan SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY faulty)

get_filename_component(real_egl "${OPENGL_egl_LIBRARY}" REALPATH)
add_library(watched-egl SHARED watched_egl.c)
target_compile_definitions(watched-egl PRIVATE REAL_EGL="${real_egl}")
target_link_libraries(watched-egl PRIVATE X11::X11)
set_target_properties(watched-egl PROPERTIES OUTPUT_NAME EGL SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY watched)

# The reloading samples as they would be released.
find_package(glfw3 REQUIRED)
set(samples "${CMAKE_CURRENT_SOURCE_DIR}/../../samples")
add_executable(built-in-cpp "${samples}/hotswap/engine.cpp" "${samples}/hotswap/game.cpp" "${samples}/common/sample.c")
target_include_directories(built-in-cpp PRIVATE "${samples}/common")
target_compile_definitions(built-in-cpp PRIVATE GAME_BUILT_IN)
target_link_libraries(built-in-cpp PRIVATE kakan::kakan glfw)
file(GLOB units CONFIGURE_DEPENDS "${samples}/common/*.pas" "${samples}/hotswap/*.pas")
add_pascal(built-in-pascal "${samples}/hotswap/engine.pas" FLAGS "-Fu${samples}/common" -dGAME_BUILT_IN DEPENDS ${units})

add_subdirectory(imgui)

# What `cargo xtask test` runs. The long tests need all.
add_custom_target(quick)
add_dependencies(quick suite mistakes plugin1 plugin2 faulty-vulkan watched-egl
  build-pascal-objfpc-linked build-pascal-delphi-loaded build-pascal-typed build-pascal-records
  v1-game v1-reopen build-v1-strips-linked build-v1-strips-loaded)
