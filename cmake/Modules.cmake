add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
# GCC 12 sees overlapping copies in any "text" + std::string (its bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()
if(PGPVAC_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/BuildSpeed.cmake)
pgpvac_precompile(library_headers <algorithm> <array> <atomic> <chrono> <cstring> <functional> <map>
                  <memory> <optional> <set> <span> <string> <string_view> <vector> <fmt/core.h>)

# pgpvac_module(FOLDER [USES module...] [LINKS library...]): the folder src/FOLDER as a target.
# The last part of FOLDER names the module: modes/vacuum is pgpvac_vacuum, and `USES vacuum`.
function(pgpvac_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;LINKS")
  cmake_path(GET folder FILENAME name)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH top)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${top}/src/${folder}/*.cpp)
  add_library(pgpvac_${name} STATIC ${sources})
  set_target_properties(pgpvac_${name} PROPERTIES PGPVAC_FOLDER ${folder})
  target_include_directories(pgpvac_${name} PUBLIC ${top}/src ${top}/include)
  target_precompile_headers(pgpvac_${name} REUSE_FROM library_headers)
  list(TRANSFORM module_USES PREPEND pgpvac_)
  target_link_libraries(pgpvac_${name} PUBLIC ${module_USES} fmt::fmt PRIVATE ${module_LINKS})
endfunction()
