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

include(${top}/cmake/Modules.cmake)
# Each module is compiled as one file, so that the library's templates are instrumented only once.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(${top}/src src EXCLUDE_FROM_ALL)

# To keep the build short, it takes only the modules that a file here includes from, and what those
# use.
file(GLOB fuzz_files CONFIGURE_DEPENDS *.cpp *.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fuzz_files})
set(includes "")
foreach(file IN LISTS fuzz_files)
  file(STRINGS ${file} lines REGEX "^#include")
  list(APPEND includes ${lines})
endforeach()

add_library(fuzz_support STATIC target.cpp)
target_include_directories(fuzz_support PUBLIC ${top}/tests)
get_property(modules DIRECTORY ${top}/src PROPERTY BUILDSYSTEM_TARGETS)
foreach(module IN LISTS modules)
  get_target_property(folder ${module} PGPVAC_FOLDER)
  if(includes MATCHES "\"${folder}/")
    target_link_libraries(fuzz_support PUBLIC ${module})
  endif()
endforeach()

# Every other source is a target.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources target.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
endforeach()
