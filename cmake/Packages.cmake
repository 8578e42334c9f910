# `cpack` in the build folder makes a .deb and a relocatable tarball.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageContents.cmake)
set(CPACK_PACKAGE_CONTACT "The pgpvac-offline project")
set(CPACK_PACKAGE_DESCRIPTION
    "Removes dead rows, freezes and cleans indexes in the files of a stopped
PostgreSQL cluster, in parallel, and checks and repairs them.")
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only programs that link the library need these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libfmt-dev, libisal-dev, liblz4-dev, libspdlog-dev, libzstd-dev, pkg-config")

include(CPack)
