cmake_minimum_required(VERSION 3.22)
project(pgpvac-offline VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "VACUUM for a stopped PostgreSQL data directory")

option(PGPVAC_BUILD_TESTS "Build the tests and the benchmark" OFF)
option(PGPVAC_WARNINGS_AS_ERRORS "Fail the build on any warning" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

add_subdirectory(src)
add_subdirectory(tools)
include(cmake/Install.cmake)
include(cmake/Packages.cmake)
if(PGPVAC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools/bench)
endif()
