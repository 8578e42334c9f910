add_library(pgpvac_cli STATIC command_line.cpp conflicts.cpp flags.cpp values.cpp)
target_include_directories(pgpvac_cli PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(pgpvac_cli PUBLIC pgpvac_base PRIVATE CLI11::CLI11)
target_compile_definitions(pgpvac_cli PRIVATE PGPVAC_VERSION="${PROJECT_VERSION}")
# It runs once, and optimising CLI11's templates any further only slows the build.
target_compile_options(pgpvac_cli PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)

if(TARGET pgpvac_run)
  add_executable(pgpvac-offline main.cpp process.cpp)
  target_link_libraries(pgpvac-offline PRIVATE pgpvac_cli pgpvac_report pgpvac_run)
endif()
