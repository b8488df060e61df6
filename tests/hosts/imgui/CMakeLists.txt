# The suite's cases about Dear ImGui again, with 1.92 from IMGUI_SOURCE, and those that need its dynamic textures.

if(NOT EXISTS "${IMGUI_SOURCE}/imgui.cpp")
  message(FATAL_ERROR "IMGUI_SOURCE, which is \"${IMGUI_SOURCE}\", does not hold Dear ImGui's source")
endif()
# For the test that compiles the renderer with clang-cl.
file(CREATE_LINK "${IMGUI_SOURCE}" "${CMAKE_CURRENT_BINARY_DIR}/source" SYMBOLIC)

# Unoptimised, to build quickly. ImGui's assertions stay on: they check how a renderer treats its textures.
set(CMAKE_CXX_FLAGS_RELEASE -O0)

set(parts imgui.cpp imgui_draw.cpp imgui_tables.cpp imgui_widgets.cpp)
list(TRANSFORM parts PREPEND "${IMGUI_SOURCE}/")
add_library(new_imgui STATIC ${parts})
target_compile_options(new_imgui PRIVATE -w)
target_include_directories(new_imgui SYSTEM PUBLIC "${IMGUI_SOURCE}")

add_executable(suite-new-imgui textures.cpp ../suite/imgui.cpp ../suite/harness.cpp ../suite/host_gl.cpp)
target_include_directories(suite-new-imgui PRIVATE ../suite)
target_link_libraries(suite-new-imgui PRIVATE kakan::kakan new_imgui Threads::Threads OpenGL::EGL)
target_compile_definitions(suite-new-imgui PRIVATE GL_HEADERS="${OPENGL_EGL_INCLUDE_DIR}")

# The sample, and so the renderer, in the other configurations. These are compiled and not linked: disabling the
# obsolete functions changes ImGui's structs, so each would need a build of ImGui of its own.
function(compile_sample name imgui)
  add_library(${name} OBJECT "${samples}/imgui/imgui.cpp")
  target_include_directories(${name} PRIVATE "${samples}/common")
  target_link_libraries(${name} PRIVATE kakan::kakan ${imgui} glfw)
  target_compile_definitions(${name} PRIVATE ${ARGN})
endfunction()
compile_sample(sample-new-imgui new_imgui)
compile_sample(sample-new-imgui-strict new_imgui IMGUI_DISABLE_OBSOLETE_FUNCTIONS)
compile_sample(sample-old-imgui-strict dear_imgui IMGUI_DISABLE_OBSOLETE_FUNCTIONS)
