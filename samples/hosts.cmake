# What the samples and the test hosts share: kakan from KAKAN_DIST, and warnings as errors.

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
if(MSVC)
  add_compile_options(/W4 /WX)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
endif()

find_library(KAKAN_LIBRARY kakan PATHS "${KAKAN_DIST}/lib" NO_DEFAULT_PATH REQUIRED)
add_library(kakan SHARED IMPORTED)
set_target_properties(kakan PROPERTIES
  IMPORTED_LOCATION "${KAKAN_LIBRARY}"
  IMPORTED_NO_SONAME ON
  INTERFACE_INCLUDE_DIRECTORIES "${KAKAN_DIST}/include;${KAKAN_DIST}/bindings/cpp")
# Else they would count as system headers, whose warnings are not shown.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# The header alone, for a game's library.
add_library(kakan_devmode INTERFACE)
target_include_directories(kakan_devmode INTERFACE "${KAKAN_DIST}/include" "${KAKAN_DIST}/bindings/cpp")
target_compile_definitions(kakan_devmode INTERFACE KAKAN_DEVMODE_DLL)

find_program(FPC fpc REQUIRED)

# add_pascal(NAME SOURCE [OUTPUT FILE] [RPATH FOLDER] [FLAGS ...] [DEPENDS ...])
function(add_pascal name source)
  cmake_parse_arguments(ARG "" "OUTPUT;RPATH" "FLAGS;DEPENDS" ${ARGN})
  set(units "${CMAKE_CURRENT_BINARY_DIR}/${name}.units")
  set(program "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}${CMAKE_EXECUTABLE_SUFFIX}")
  if(ARG_OUTPUT)
    set(program "${ARG_OUTPUT}")
  endif()
  if(ARG_RPATH)
    set(PASCAL_RPATH "${ARG_RPATH}")
  endif()
  get_filename_component(folder "${program}" DIRECTORY)
  file(MAKE_DIRECTORY "${units}" "${folder}")
  add_custom_command(OUTPUT "${program}" VERBATIM
    COMMAND "${FPC}" -B -O1 -vw -Sew "-FU${units}" "-Fu${KAKAN_DIST}/bindings/pascal"
      "-Fl${KAKAN_DIST}/lib" "-k-rpath=${PASCAL_RPATH}" ${ARG_FLAGS} "-o${program}" "${source}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    DEPENDS "${source}" "${KAKAN_DIST}/bindings/pascal/kakan.pas" ${ARG_DEPENDS})
  add_custom_target("build-${name}" ALL DEPENDS "${program}")
endfunction()

find_package(PkgConfig REQUIRED)
pkg_check_modules(IMGUI REQUIRED IMPORTED_TARGET imgui)
add_library(dear_imgui INTERFACE)
target_include_directories(dear_imgui SYSTEM INTERFACE ${IMGUI_INCLUDE_DIRS})
target_link_libraries(dear_imgui INTERFACE PkgConfig::IMGUI)
