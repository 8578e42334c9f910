find_package(Catch2 REQUIRED)

add_library(catch_main STATIC support/catch_main.cpp)
target_include_directories(catch_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(catch_main PUBLIC Catch2::Catch2)
target_compile_definitions(catch_main PUBLIC PGPVAC_TESTDATA="${PROJECT_SOURCE_DIR}/testdata")
set_source_files_properties(support/catch_main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# What catch_main.cpp exits with after SKIP.
set(skip_exit_code 77)

# Each is one header that nearly every test includes anyway. scripts/check-includes counts on that.
pgpvac_precompile(unit_headers support/catch.hpp)
pgpvac_precompile(integration_headers support/integration.hpp)
foreach(headers unit_headers integration_headers)
  target_link_libraries(${headers} PRIVATE catch_main pgpvac_base)
  target_compile_options(${headers} PRIVATE -O0)
endforeach()

# Tests spend their time in the product and the server, so optimising them only slows the build.
function(build_as_test target headers)
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} REUSE_FROM ${headers})
endfunction()

# Each folder unit/MODULE is one program, which links that module.
file(GLOB unit_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(module IN LISTS unit_folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${module}/*.cpp)
  add_executable(unit_${module} ${sources})
  target_link_libraries(unit_${module} PRIVATE catch_main pgpvac_${module})
  build_as_test(unit_${module} unit_headers)
  add_test(NAME unit_${module} COMMAND unit_${module})
  set_tests_properties(unit_${module} PROPERTIES SKIP_RETURN_CODE ${skip_exit_code})
endforeach()

# The harness for tests against real servers.
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
file(GLOB sources CONFIGURE_DEPENDS support/server/*.cpp)
add_library(server_harness STATIC ${sources})
target_link_libraries(server_harness PUBLIC catch_main pgpvac_format nlohmann_json::nlohmann_json
                                     PRIVATE PkgConfig::libpq)
target_compile_options(server_harness PRIVATE -O0)

get_property(modules DIRECTORY ${PROJECT_SOURCE_DIR}/src PROPERTY BUILDSYSTEM_TARGETS)

# scripts/fuzz builds these. Here they only get compile commands, for clang-tidy and editors.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_sources PRIVATE catch_main ${modules})

# Each folder integration/GROUP is one program.
file(GLOB groups CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/integration integration/*)
foreach(group IN LISTS groups)
  set(program integration_${group})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS integration/${group}/*.cpp)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE server_harness ${modules})
  build_as_test(${program} integration_headers)
  add_dependencies(${program} pgpvac-offline)
  list(APPEND programs $<TARGET_FILE:${program}>)
endforeach()

file(GLOB installed_bindirs /usr/lib/postgresql/9.6/bin /usr/lib/postgresql/1[0-8]/bin)
set(PGPVAC_TEST_BINDIRS "${installed_bindirs}" CACHE STRING
    "The bin folders of the PostgreSQL installations to test against")
if(Catch2_VERSION VERSION_LESS 3)
  set(list_flags --list-test-names-only)
else()
  set(list_flags --list-tests --verbosity quiet)
endif()

# Only a built program can list its test cases, so ctest registers them itself, each time it starts.
set(registration ${CMAKE_CURRENT_BINARY_DIR}/register_integration_tests.cmake)
file(GENERATE OUTPUT ${registration} CONTENT "
include([[${PROJECT_SOURCE_DIR}/cmake/IntegrationTests.cmake]])
register_integration_tests(
  PROGRAMS [[${programs}]]
  BINDIRS [[${PGPVAC_TEST_BINDIRS}]]
  LIST_FLAGS ${list_flags}
  SKIP_EXIT_CODE ${skip_exit_code}
  TEMPLATES [[${CMAKE_CURRENT_BINARY_DIR}/templates]])
")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${registration})

add_test(NAME script_check_modules COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/check-modules)
