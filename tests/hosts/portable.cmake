# The test hosts that every system has.

set(PROGRAMS "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_CXX_FLAGS_RELEASE -O1)
set(hosts "${CMAKE_CURRENT_LIST_DIR}")
set(NEEDED REQUIRED)
include("${hosts}/../../samples/hosts.cmake")
add_compile_definitions(EXPECTED_VERSION="${kakan_VERSION}")

add_executable(mistakes "${hosts}/mistakes.c")
target_link_libraries(mistakes PRIVATE kakan::kakan)

foreach(mode objfpc delphi)
  add_pascal(pascal-${mode}-linked "${hosts}/host.pas" FLAGS -M${mode})
  add_pascal(pascal-${mode}-loaded "${hosts}/host.pas" FLAGS -M${mode} -dKAKAN_DYNAMIC)
endforeach()

file(GLOB test_units CONFIGURE_DEPENDS "${hosts}/pascal/*.pas")
foreach(name typed records reloads)
  add_pascal(pascal-${name} "${hosts}/pascal/${name}.pas" DEPENDS ${test_units})
endforeach()
if(UNIX)
  add_pascal(pascal-typed-cwstring "${hosts}/pascal/typed.pas" FLAGS -dWITH_CWSTRING DEPENDS ${test_units})
endif()
foreach(build FIRST SECOND)
  add_pascal(game-${build} "${hosts}/pascal/reloaded_game.pas" OUTPUT "${CMAKE_BINARY_DIR}/game-${build}.module"
    FLAGS $<$<NOT:$<BOOL:${WIN32}>>:-Cg> -dKAKAN_DEVMODE_DLL -d${build} DEPENDS ${test_units})
endforeach()

foreach(number 1 2)
  add_library(plugin${number} MODULE "${hosts}/plugin.c")
  target_compile_definitions(plugin${number} PRIVATE NUMBER=${number})
  target_link_libraries(plugin${number} PRIVATE kakan::game)
  set_target_properties(plugin${number} PROPERTIES
    PREFIX lib SUFFIX .so WINDOWS_EXPORT_ALL_SYMBOLS ON LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}>")
endforeach()
