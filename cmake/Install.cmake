# What is installed. `cmake --install` takes the components "program" and "common";
# PackageContents.cmake says which ones go into each package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME common)

# The library is one archive of the objects that the modules have compiled already.
get_property(library_modules DIRECTORY ${PROJECT_SOURCE_DIR}/src PROPERTY BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM library_modules pgpvac_report)
list(TRANSFORM library_modules REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE library_objects)
add_library(pgpvac STATIC ${library_objects})
add_library(pgpvac::pgpvac ALIAS pgpvac)
add_dependencies(pgpvac ${library_modules})
set_target_properties(pgpvac PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(pgpvac INTERFACE cxx_std_20)
target_include_directories(pgpvac INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(pgpvac PRIVATE fmt::fmt spdlog::spdlog PkgConfig::isal PkgConfig::lz4
                                     PkgConfig::zstd)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pgpvac)
write_basic_package_version_file(pgpvacConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS pgpvac EXPORT pgpvacTargets)
install(EXPORT pgpvacTargets NAMESPACE pgpvac:: DESTINATION ${package_folder})
install(FILES cmake/pgpvacConfig.cmake ${PROJECT_BINARY_DIR}/pgpvacConfigVersion.cmake
        DESTINATION ${package_folder})
install(DIRECTORY include/pgpvac TYPE INCLUDE)

install(TARGETS pgpvac-offline COMPONENT program)
install(PROGRAMS scripts/maintenance-window TYPE BIN RENAME pgpvac-maintenance-window)
# The script looks for its other files relative to itself, so that an installation can be moved.
cmake_path(REPLACE_FILENAME CMAKE_INSTALL_BINDIR share/pgpvac-offline OUTPUT_VARIABLE script_folder)
install(DIRECTORY scripts/window DESTINATION ${script_folder})

install(FILES docs/pgpvac-offline.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs tools/example TYPE DOC PATTERN pgpvac-offline.1 EXCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES tools/completion/pgpvac-offline.bash RENAME pgpvac-offline
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES tools/completion/_pgpvac-offline
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
# Under /usr, Debian's zsh looks only here.
install(FILES tools/completion/_pgpvac-offline
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions
        COMPONENT debian EXCLUDE_FROM_ALL)

# The tarball brings every library but the C and C++ runtimes, and their licences.
install(TARGETS pgpvac_relocatable RUNTIME_DEPENDENCY_SET bundled
        RUNTIME DESTINATION bin COMPONENT relocatable EXCLUDE_FROM_ALL)
install(RUNTIME_DEPENDENCY_SET bundled
        PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so"
        LIBRARY DESTINATION lib/pgpvac COMPONENT relocatable EXCLUDE_FROM_ALL)
foreach(package libcli11-dev libfmt-dev libisal-dev liblz4-dev libspdlog-dev libzstd-dev
                nlohmann-json3-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  install(FILES ${licence} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${package}
          OPTIONAL COMPONENT relocatable EXCLUDE_FROM_ALL)
endforeach()
