# Read by find_package(pgpvac). The library is static, so its user links what it links.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(spdlog)
find_dependency(PkgConfig)
pkg_check_modules(isal QUIET IMPORTED_TARGET libisal)
pkg_check_modules(lz4 QUIET IMPORTED_TARGET liblz4)
if(NOT isal_FOUND OR NOT lz4_FOUND)
  set(pgpvac_FOUND FALSE)
  set(pgpvac_NOT_FOUND_MESSAGE "pgpvac needs ISA-L and lz4: on Debian, libisal-dev and liblz4-dev.")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/pgpvacTargets.cmake)
