# For FetchContent and add_subdirectory: builds kakan with Cargo, as the target kakan::kakan.
cmake_minimum_required(VERSION 3.18)
project(kakan C)

option(KAKAN_SMALL "GL only, with no importers and no timeline" OFF)
set(KAKAN_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(KAKAN_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin")
if(NOT KAKAN_CARGO)
  message(FATAL_ERROR "kakan is built with Rust, and cargo was not found: see https://rustup.rs")
endif()

set(arguments build --release --locked -p kakan --target-dir "${KAKAN_CARGO_TARGET_DIR}")
if(KAKAN_SMALL)
  list(APPEND arguments --no-default-features --features gl)
endif()
add_library(kakan::kakan SHARED IMPORTED GLOBAL)

if(WIN32)
  set(cpu x86_64)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(cpu i686)
  endif()
  if(MSVC)
    set(triple ${cpu}-pc-windows-msvc)
    set(import_name kakan.dll.lib)
  else()
    set(triple ${cpu}-pc-windows-gnu)
    set(import_name libkakan.dll.a)
    string(TOUPPER "CARGO_TARGET_${cpu}_PC_WINDOWS_GNU_LINKER" linker)
    set(environment "${linker}=${CMAKE_C_COMPILER}" "CC_${triple}=${CMAKE_C_COMPILER}")
    if(CMAKE_CXX_COMPILER)
      list(APPEND environment "CXX_${triple}=${CMAKE_CXX_COMPILER}")
    endif()
  endif()
  list(APPEND arguments --target ${triple})
  set(built "${KAKAN_CARGO_TARGET_DIR}/${triple}/release/kakan.dll")
  set(library "${CMAKE_CURRENT_BINARY_DIR}/kakan.dll")
  set(import_library "${KAKAN_CARGO_TARGET_DIR}/${triple}/release/${import_name}")
  set_target_properties(kakan::kakan PROPERTIES IMPORTED_IMPLIB "${import_library}")
else()
  set(built "${KAKAN_CARGO_TARGET_DIR}/release/libkakan.so")
  set(library "${CMAKE_CURRENT_BINARY_DIR}/libkakan.so.1")
  set_target_properties(kakan::kakan PROPERTIES IMPORTED_SONAME libkakan.so.1)
endif()

add_custom_target(kakan-cargo ALL VERBATIM USES_TERMINAL
  COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${KAKAN_CARGO}" ${arguments}
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}" "${library}"
  BYPRODUCTS "${library}" ${import_library}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(kakan::kakan kakan-cargo)
set_target_properties(kakan::kakan PROPERTIES
  IMPORTED_LOCATION "${library}"
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/include;${CMAKE_CURRENT_SOURCE_DIR}/bindings/cpp"
  INTERFACE_COMPILE_FEATURES cxx_std_17)
