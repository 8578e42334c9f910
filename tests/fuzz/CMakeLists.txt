# The libFuzzer targets: a project of its own, as it needs Clang and instruments all that it builds.
# scripts/fuzz builds and runs it.
cmake_minimum_required(VERSION 3.22)
project(pgpvac-fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
get_filename_component(top ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
include(${top}/cmake/Dependencies.cmake)

add_compile_options(-gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
                    -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS PGPVAC_PORTABLE)
add_link_options(-fsanitize=address,undefined,fuzzer)
include_directories(${top}/include ${top}/src ${top}/tests)
link_libraries(Boost::headers fmt::fmt spdlog::spdlog PkgConfig::isal PkgConfig::lz4)

# Only the parsers and what they call, to keep the build short.
set(patterns
    base/* format/* workers/sync tidset/* datadir/* mvcc/* catalog/* heap/* index/*
    commit/journal_format check/heap_page check/indexes check/maps check/stamps check/subject
    check/values repair/chain_mender repair/page_*
    salvage/decode/* salvage/escape salvage/row salvage/types)
list(TRANSFORM patterns REPLACE ".+" "${top}/src/\\0.cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
add_library(parsers STATIC ${sources} target.cpp)
target_precompile_headers(parsers PRIVATE <algorithm> <chrono> <functional> <map> <memory>
                          <optional> <span> <string> <vector> <fmt/core.h>)

foreach(name heap indexes state)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} parsers)
endforeach()
