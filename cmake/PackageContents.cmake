# CPack reads this once for each kind of package. The components are those of Install.cmake.
if(CPACK_INSTALL_CMAKE_PROJECTS)
  if(CPACK_GENERATOR STREQUAL "DEB")
    set(components common program debian)
  else()
    set(components common relocatable)
  endif()

  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  set(CPACK_INSTALL_CMAKE_PROJECTS "")
  foreach(component IN LISTS components)
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} ${CPACK_PACKAGE_NAME} ${component} /)
  endforeach()
endif()
