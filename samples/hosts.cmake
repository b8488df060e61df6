# What the samples and the test hosts share: kakan from KAKAN_DIST, warnings as errors, and programs
# in the folder PROGRAMS.

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
if(MSVC)
  # Its warnings stay warnings, since no test runs this compiler.
  add_compile_options(/W3 /utf-8 /permissive-)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS NOMINMAX)
  set(CMAKE_C_STANDARD 11)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
endif()
if(MINGW)
  add_link_options(-static)
endif()
# The brackets keep Visual Studio from adding a folder for the configuration.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROGRAMS}>")

find_package(kakan CONFIG REQUIRED PATHS "${KAKAN_DIST}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
# Else they would count as system headers, whose warnings are not shown.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
find_package(Threads REQUIRED)

# On Windows, a program that links this gets its arguments in UTF-8, and can open files by them.
add_library(utf8 INTERFACE)
if(MSVC)
  target_sources(utf8 INTERFACE "${CMAKE_CURRENT_LIST_DIR}/common/utf8.manifest")
elseif(WIN32)
  enable_language(RC)
  file(CONFIGURE OUTPUT utf8.rc CONTENT "1 24 \"${CMAKE_CURRENT_LIST_DIR}/common/utf8.manifest\"\n")
  target_sources(utf8 INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/utf8.rc")
endif()

# Windows has no packages to install, so there a sample is left out if it lacks something.
if(NOT WIN32)
  set(NEEDED REQUIRED)
endif()
if(NOT FPC)
  find_program(FPC fpc ${NEEDED})
  # Free Pascal's own installer for Windows is for 32 bits, and that is what it builds unless it is told.
  if(FPC AND WIN32)
    if(CMAKE_SIZEOF_VOID_P EQUAL 8)
      list(APPEND FPC -Px86_64 -Twin64)
    else()
      list(APPEND FPC -Pi386 -Twin32)
    endif()
  endif()
endif()

file(GLOB kakan_units CONFIGURE_DEPENDS "${KAKAN_DIST}/bindings/pascal/kakan*")

# add_pascal(NAME SOURCE [OUTPUT FILE] [RPATH FOLDER] [FLAGS ...] [DEPENDS ...])
function(add_pascal name source)
  cmake_parse_arguments(ARG "" "OUTPUT;RPATH" "FLAGS;DEPENDS" ${ARGN})
  if(NOT FPC)
    message(WARNING "${name} is left out: Free Pascal was not found")
    return()
  endif()
  set(units "${CMAKE_CURRENT_BINARY_DIR}/${name}.units")
  set(program "${PROGRAMS}/${name}${CMAKE_EXECUTABLE_SUFFIX}")
  if(ARG_OUTPUT)
    set(program "${ARG_OUTPUT}")
  endif()
  if(ARG_RPATH)
    set(PASCAL_RPATH "${ARG_RPATH}")
  endif()
  if(NOT WIN32)
    list(APPEND ARG_FLAGS "-Fl${KAKAN_DIST}/lib" "-k-rpath=${PASCAL_RPATH}")
  endif()
  get_filename_component(folder "${program}" DIRECTORY)
  file(MAKE_DIRECTORY "${units}" "${folder}")
  add_custom_command(OUTPUT "${program}" VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${FPC} -B -O1 -vw -Sew "-FU${units}" "-Fu${KAKAN_DIST}/bindings/pascal"
      ${ARG_FLAGS} "-o${program}" "${source}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    DEPENDS "${source}" ${kakan_units} ${ARG_DEPENDS})
  add_custom_target("build-${name}" ALL DEPENDS "${program}")
endfunction()

if(WIN32)
  find_package(imgui CONFIG QUIET)
  set(IMGUI_TARGET imgui::imgui)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(IMGUI REQUIRED IMPORTED_TARGET imgui)
  set(IMGUI_TARGET PkgConfig::IMGUI)
endif()
if(TARGET ${IMGUI_TARGET})
  add_library(dear_imgui INTERFACE)
  target_include_directories(dear_imgui SYSTEM INTERFACE ${IMGUI_INCLUDE_DIRS})
  target_link_libraries(dear_imgui INTERFACE ${IMGUI_TARGET})
endif()
