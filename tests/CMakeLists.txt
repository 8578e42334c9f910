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
  add_test(NAME unit_${module} COMMAND unit_${module})
endforeach()
