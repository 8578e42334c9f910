find_package(Catch2 REQUIRED)

add_library(catch_main STATIC support/catch_main.cpp)
target_include_directories(catch_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(catch_main PUBLIC Catch2::Catch2)
target_compile_definitions(catch_main PUBLIC PGPVAC_TESTDATA="${PROJECT_SOURCE_DIR}/testdata")
set_source_files_properties(support/catch_main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# Each folder unit/MODULE is one program, which links that module.
file(GLOB unit_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(module IN LISTS unit_folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${module}/*.cpp)
  add_executable(unit_${module} ${sources})
  target_link_libraries(unit_${module} PRIVATE catch_main pgpvac_${module})
  target_compile_options(unit_${module} PRIVATE -O0)
  add_test(NAME unit_${module} COMMAND unit_${module})
endforeach()

# The harness for tests against real servers.
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
file(GLOB sources CONFIGURE_DEPENDS support/server/*.cpp)
add_library(server_harness STATIC ${sources})
target_link_libraries(server_harness PUBLIC catch_main pgpvac_format nlohmann_json::nlohmann_json
                                     PRIVATE PkgConfig::libpq)
target_compile_options(server_harness PRIVATE -O0)

file(GLOB installed_bindirs /usr/lib/postgresql/1[3-8]/bin)
set(PGPVAC_TEST_BINDIRS "${installed_bindirs}" CACHE STRING
    "The bin folders of the PostgreSQL installations to test against")
get_property(modules DIRECTORY ${PROJECT_SOURCE_DIR}/src PROPERTY BUILDSYSTEM_TARGETS)

# scripts/fuzz builds these. Here they only get compile commands, for clang-tidy and editors.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_sources PRIVATE catch_main ${modules})

# Each folder integration/GROUP is one program, which runs once for each installation.
file(GLOB groups CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/integration integration/*)
foreach(group IN LISTS groups)
  set(program integration_${group})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS integration/${group}/*.cpp)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE server_harness ${modules})
  target_compile_options(${program} PRIVATE -O0)
  if(TARGET pgpvac-offline)
    add_dependencies(${program} pgpvac-offline)
  endif()

  foreach(bindir IN LISTS PGPVAC_TEST_BINDIRS)
    execute_process(COMMAND ${bindir}/postgres --version OUTPUT_VARIABLE version)
    string(REGEX MATCH "[0-9]+" major "${version}")
    add_test(NAME ${program}_${major} COMMAND ${program})
    set_tests_properties(${program}_${major} PROPERTIES ENVIRONMENT PGPVAC_TEST_BINDIR=${bindir}
                                                        COST 100 TIMEOUT 600)
    # These tests start containers. While one starts, its process 1 cannot be examined, and the tool
    # rightly refuses every stale lock on the machine that names process 1.
    if(group STREQUAL faults)
      set_tests_properties(${program}_${major} PROPERTIES RESOURCE_LOCK containers)
    endif()
  endforeach()
  if(NOT PGPVAC_TEST_BINDIRS)
    # It fails, and says what is missing.
    add_test(NAME ${program} COMMAND ${program})
  endif()
endforeach()
