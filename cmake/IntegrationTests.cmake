# Read by ctest, not by cmake. It makes one test of each Catch2 test case for each major, named as in
# "integration_vacuum_18: a dry run predicts the run and changes no byte".
#
# The majors in $PGPVAC_FULL_MAJORS get the whole suite. That is a list, "all" or "none", and by
# default the newest, and the oldest from 13 on: the whole suite needs tools that came with that one.
# The other majors get the test cases with the tag [short].
cmake_policy(VERSION 3.22)

function(major_of bindir result)
  execute_process(COMMAND ${bindir}/postgres --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version MATCHES "\\(PostgreSQL\\) (9\\.6|[0-9]+)")
    message(FATAL_ERROR "PGPVAC_TEST_BINDIRS names ${bindir}, where no postgres runs.")
  endif()
  set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

function(choose_full_majors majors result)
  set(wanted "$ENV{PGPVAC_FULL_MAJORS}")
  if(wanted STREQUAL "")
    list(SORT majors COMPARE NATURAL)
    list(FILTER majors EXCLUDE REGEX "^(9\\.6|1[0-2])$")
    set(chosen "")
    if(majors)
      list(GET majors 0 -1 chosen)
    endif()
  elseif(wanted STREQUAL "all")
    set(chosen ${majors})
  elseif(wanted STREQUAL "none")
    set(chosen "")
  else()
    string(REGEX MATCHALL "[^ ,]+" chosen "${wanted}")
    foreach(major IN LISTS chosen)
      if(NOT major IN_LIST majors)
        list(JOIN majors ", " tested)
        message(FATAL_ERROR "PGPVAC_FULL_MAJORS holds '${major}'. It takes all, none, or some of "
                            "the majors under test: ${tested}.")
      endif()
    endforeach()
  endif()
  set(${result} "${chosen}" PARENT_SCOPE)
endfunction()

# The names of a program's test cases that match a Catch2 filter, each between line breaks. They
# cannot be a CMake list, because they hold semicolons.
function(list_test_cases program filter result)
  # Catch2 2 exits with the number of names, so only a signal or a message tells of a failure.
  execute_process(COMMAND ${program} ${suite_LIST_FLAGS} ${filter}
                  OUTPUT_VARIABLE names ERROR_VARIABLE errors RESULT_VARIABLE status)
  if(NOT status MATCHES "^[0-9]+$" OR errors)
    set(names "")
  endif()
  set(${result} "\n${names}" PARENT_SCOPE)
endfunction()

function(add_test_case test program name bindir starts_containers)
  # Within its quotes, a name may start with dashes and hold brackets.
  string(REGEX REPLACE "([\\\\,\"])" "\\\\\\1" escaped "${name}")
  add_test("${test}" ${program} --warn NoTests "\"${escaped}\"")
  set_tests_properties("${test}" PROPERTIES
    ENVIRONMENT "PGPVAC_TEST_BINDIR=${bindir};PGPVAC_TEST_TEMPLATES=${suite_TEMPLATES}"
    FIXTURES_REQUIRED templates
    SKIP_RETURN_CODE ${suite_SKIP_EXIT_CODE}
    TIMEOUT 600)
  # While a container starts, its process 1 cannot be examined, and the tool rightly refuses every
  # stale lock on the machine that names process 1.
  if(starts_containers)
    set_tests_properties("${test}" PROPERTIES RESOURCE_LOCK containers)
  endif()
endfunction()

function(add_program program majors full_majors)
  cmake_path(GET program FILENAME prefix)
  list_test_cases(${program} "" names)
  if(NOT majors OR names STREQUAL "\n")
    # It has no server or was not built. Run as a whole, it fails and says which.
    add_test(${prefix} ${program} --warn NoTests --abort "~[.]")
    return()
  endif()
  list_test_cases(${program} "[short]" short_names)
  list_test_cases(${program} "[containers]" container_names)

  while(names MATCHES "^\n([^\n]+)(\n.*)$")
    set(name "${CMAKE_MATCH_1}")
    set(names "${CMAKE_MATCH_2}")
    string(FIND "${short_names}" "\n${name}\n" short_at)
    string(FIND "${container_names}" "\n${name}\n" container_at)
    string(COMPARE NOTEQUAL ${container_at} -1 starts_containers)
    foreach(major bindir IN ZIP_LISTS majors suite_BINDIRS)
      if(major IN_LIST full_majors OR short_at GREATER -1)
        add_test_case("${prefix}_${major}: ${name}" ${program} "${name}" ${bindir}
                      ${starts_containers})
      endif()
    endforeach()
  endwhile()
endfunction()

function(register_integration_tests)
  cmake_parse_arguments(suite "" "SKIP_EXIT_CODE;TEMPLATES" "PROGRAMS;BINDIRS;LIST_FLAGS" ${ARGN})
  set(majors "")
  foreach(bindir IN LISTS suite_BINDIRS)
    major_of(${bindir} major)
    if(major IN_LIST majors)
      message(FATAL_ERROR "PGPVAC_TEST_BINDIRS names two installations of PostgreSQL ${major}.")
    endif()
    list(APPEND majors ${major})
  endforeach()
  if(majors)
    choose_full_majors("${majors}" full_majors)
  endif()
  foreach(program IN LISTS suite_PROGRAMS)
    add_program(${program} "${majors}" "${full_majors}")
  endforeach()

  # Template clusters last for one run, so that none outlives the server or the test that made it.
  add_test(forget_old_templates rm -rf ${suite_TEMPLATES})
  add_test(remove_templates rm -rf ${suite_TEMPLATES})
  set_tests_properties(forget_old_templates PROPERTIES FIXTURES_SETUP templates)
  set_tests_properties(remove_templates PROPERTIES FIXTURES_CLEANUP templates)
endfunction()
