# Read by find_package(pgpvac). The library is static, so its user links what it links.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(spdlog)
find_dependency(PkgConfig)
pkg_check_modules(isal QUIET IMPORTED_TARGET libisal)
pkg_check_modules(lz4 QUIET IMPORTED_TARGET liblz4)
pkg_check_modules(zstd QUIET IMPORTED_TARGET libzstd)
if(NOT isal_FOUND OR NOT lz4_FOUND OR NOT zstd_FOUND)
  set(pgpvac_FOUND FALSE)
  set(pgpvac_NOT_FOUND_MESSAGE
      "pgpvac needs ISA-L, lz4 and zstd: on Debian, libisal-dev, liblz4-dev and libzstd-dev.")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/pgpvacTargets.cmake)
