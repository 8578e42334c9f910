file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pgpvac-bench ${sources})
target_include_directories(pgpvac-bench PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(pgpvac-bench PRIVATE server_harness pgpvac_tidset CLI11::CLI11 Boost::headers)
add_dependencies(pgpvac-bench pgpvac-offline)

# The rest only starts other programs, or waits for the kernel.
list(FILTER sources EXCLUDE REGEX "tree_speed")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
