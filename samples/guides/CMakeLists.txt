# The C++ programs of docs/guides. Copy this folder, and put the SDK in it as `kakan`.
cmake_minimum_required(VERSION 3.21)
project(guides CXX)
find_package(kakan REQUIRED)

foreach(name show_model shadows tiled_game stream_world slow_frame)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE kakan::kakan)
endforeach()

# The programs that open a window.
find_package(glfw3)
find_package(OpenGL)
if(glfw3_FOUND AND OpenGL_FOUND)
  foreach(name own_window gl_pass)
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE kakan::kakan glfw OpenGL::GL)
  endforeach()

  add_executable(engine reload/engine.cpp)
  target_link_libraries(engine PRIVATE kakan::kakan glfw)
  add_library(game MODULE reload/game.cpp)
  target_link_libraries(game PRIVATE kakan::game) # This defines KAKAN_DEVMODE_DLL, and links nothing.
endif()
