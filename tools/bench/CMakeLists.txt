# The part that tests/unit/bench links.
add_library(pgpvac_bench STATIC figures.cpp)
target_include_directories(pgpvac_bench PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(pgpvac_bench PUBLIC server_harness Boost::headers)
target_compile_options(pgpvac_bench PRIVATE -O0)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/figures\\.cpp$")
add_executable(pgpvac-bench ${sources})
find_package(Threads REQUIRED)
target_link_libraries(pgpvac-bench PRIVATE pgpvac_bench pgpvac_tidset CLI11::CLI11 Threads::Threads)
add_dependencies(pgpvac-bench pgpvac-offline)

# Only one file's own speed is measured. The rest starts other programs, or waits for the kernel.
target_compile_options(pgpvac-bench PRIVATE -O0)
set_source_files_properties(tree_speed.cpp PROPERTIES COMPILE_OPTIONS -O3)
