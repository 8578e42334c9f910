# Precompiled headers and ccache. Neither changes what is built.
# -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON and -DCMAKE_CXX_COMPILER_LAUNCHER= turn them off.

find_program(PGPVAC_CCACHE ccache)
if(PGPVAC_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache passes over every file that uses a precompiled header unless it has this "sloppiness".
  # Its depend mode saves it from running the preprocessor before the compiler.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros ${PGPVAC_CCACHE})
  # Clang would reject a precompiled header from the cache once a header's file time has changed.
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# pgpvac_precompile(TARGET HEADER...): a target that precompiles these headers. Targets with the same
# optimisation can REUSE_FROM it.
function(pgpvac_precompile target)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} PRIVATE ${ARGN})
endfunction()
