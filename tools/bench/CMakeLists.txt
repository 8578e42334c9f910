file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pgpvac-bench ${sources})
target_include_directories(pgpvac-bench PRIVATE ${PROJECT_SOURCE_DIR}/tools)
find_package(Threads REQUIRED)
target_link_libraries(pgpvac-bench PRIVATE server_harness pgpvac_tidset CLI11::CLI11 Boost::headers
                                           Threads::Threads)
add_dependencies(pgpvac-bench pgpvac-offline)

# Only one file's own speed is measured. The rest starts other programs, or waits for the kernel.
target_compile_options(pgpvac-bench PRIVATE -O0)
set_source_files_properties(tree_speed.cpp PROPERTIES COMPILE_OPTIONS -O3)
