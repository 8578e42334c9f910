add_library(pgpvac_cli STATIC command_line.cpp flags.cpp vacuumdb.cpp validators.cpp)
target_include_directories(pgpvac_cli PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(pgpvac_cli PUBLIC pgpvac_base PRIVATE pgpvac_run CLI11::CLI11)
target_compile_definitions(pgpvac_cli PRIVATE PGPVAC_VERSION="${PROJECT_VERSION}")
# It runs once, and optimising CLI11's templates any further only slows the build.
target_compile_options(pgpvac_cli PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)

add_library(pgpvac_main OBJECT main.cpp output_files.cpp process.cpp)
target_link_libraries(pgpvac_main PUBLIC pgpvac_cli pgpvac_report pgpvac_run)
target_compile_definitions(pgpvac_main PRIVATE PGPVAC_VERSION="${PROJECT_VERSION}")

add_executable(pgpvac-offline)
target_link_libraries(pgpvac-offline PRIVATE pgpvac_main)

# The tarball's program looks for libraries beside itself. Root runs the usual one from anywhere,
# so that one must not.
add_executable(pgpvac_relocatable)
target_link_libraries(pgpvac_relocatable PRIVATE pgpvac_main)
set_target_properties(pgpvac_relocatable PROPERTIES
                      OUTPUT_NAME pgpvac-offline
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/relocatable
                      INSTALL_RPATH $ORIGIN/../lib/pgpvac
                      INSTALL_RPATH_USE_LINK_PATH ON
                      BUILD_WITH_INSTALL_RPATH ON)
