# The test hosts for Windows: the suite without the parts that need X11, EGL, ImGui or POSIX.
cmake_minimum_required(VERSION 3.18)
project(kakan_test_hosts C CXX)
include(../portable.cmake)

file(GLOB cases CONFIGURE_DEPENDS *.cpp ../suite/*.cpp)
list(FILTER cases EXCLUDE REGEX "suite/(debug|devices|gigabytes|gl_calls|host_gl|imgui|least_gl|lent_gl|lent_vulkan|strict|swap|window|window_pacing)\\.cpp$")
list(FILTER cases EXCLUDE REGEX "suite/(backend_memory|fonts|lifetimes|load|replays|saving|scaling|target_contents|tile_memory)\\.cpp$")
add_executable(suite ${cases})
target_precompile_headers(suite PRIVATE ../suite/harness.hpp)
target_include_directories(suite PRIVATE ../suite)
target_link_libraries(suite PRIVATE kakan::kakan utf8 Threads::Threads opengl32 gdi32)
target_compile_definitions(suite PRIVATE _USE_MATH_DEFINES HOSTS="${CMAKE_BINARY_DIR}")

if(MINGW)
  # Its 32-bit compiler would use the x87 alone, and one case reads SSE's control word.
  target_compile_options(suite PRIVATE -msse2 -mfpmath=sse)
endif()

if(CMAKE_CROSSCOMPILING)
  add_library(bcryptprimitives MODULE bcryptprimitives.c)
  target_link_options(bcryptprimitives PRIVATE LINKER:--kill-at)
  set_target_properties(bcryptprimitives PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY wine)
endif()
