# The hosts of each release, with its headers and its units. tests/hosts/CMakeLists.txt adds this.

set(v1 "${CMAKE_CURRENT_SOURCE_DIR}/v1")

add_executable(v1-game v1/game.cpp)
target_compile_options(v1-game PRIVATE -O0)
# The file alone: the target would bring today's header.
target_link_libraries(v1-game PRIVATE "${KAKAN_DIST}/lib/libkakan.so")
target_include_directories(v1-game PRIVATE v1/include)

add_executable(v1-reopen v1/reopen.c)
target_link_libraries(v1-reopen PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(v1-reopen PRIVATE v1/include)

# The unit beside the program comes before any on the search path.
add_pascal(v1-strips-linked "${v1}/strips.pas" DEPENDS "${v1}/kakan.pas")
add_pascal(v1-strips-loaded "${v1}/strips.pas" DEPENDS "${v1}/kakan.pas" FLAGS -dKAKAN_DYNAMIC)

# Four guides of release 1.1.
set(pascal "${CMAKE_CURRENT_SOURCE_DIR}/v1.1/pascal")
foreach(guide show_model shadows tiled_game stream_world)
  add_executable(v1.1-${guide}-cpp v1.1/cpp/${guide}.cpp)
  target_compile_options(v1.1-${guide}-cpp PRIVATE -O0)
  target_link_libraries(v1.1-${guide}-cpp PRIVATE "${KAKAN_DIST}/lib/libkakan.so")
  target_include_directories(v1.1-${guide}-cpp PRIVATE v1.1/include)
  add_pascal(v1.1-${guide}-pascal "${pascal}/${guide}.pas")
endforeach()
