# The directories are fixed, because the program finds the library, and the library its resources, by
# relative paths. So an installation can be moved.
include(CMakePackageConfigHelpers)

set(targets policyfit)
if(TARGET policyfit_program)
  list(APPEND targets policyfit_program)
endif()
# One search path serves the build tree too. CMake would pad a separate one with an empty entry,
# which loads libraries from the working directory.
set(origin "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
# The link path leaves out directories within the checkout, where LibTorch may be installed.
cmake_path(GET TORCH_LIBRARY PARENT_PATH torch_directory)
set_target_properties(${targets} PROPERTIES
  INSTALL_RPATH "${origin}/lib;${origin}/../lib;${torch_directory}" BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${targets} EXPORT policyfit
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include/policyfit)

# The documented headers, and whatever they include of this project, directly or not.
file(GLOB pending RELATIVE ${PROJECT_SOURCE_DIR}/src src/experiment/run.hpp src/objectives/*.hpp)
set(public_headers)
while(pending)
  list(POP_FRONT pending header)
  if(header IN_LIST public_headers)
    continue()
  endif()
  list(APPEND public_headers ${header})
  cmake_path(GET header PARENT_PATH directory)
  install(FILES src/${header} DESTINATION include/policyfit/${directory})
  file(STRINGS src/${header} includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${includes})
endwhile()
install(FILES LICENSE DESTINATION share/doc/policyfit)

# In the build tree most resources are links to the checkout; install what they point to.
install(CODE "set(resources [[${POLICYFIT_RESOURCES}]])")
install(CODE [[
  cmake_policy(SET CMP0009 NEW)
  file(GLOB_RECURSE names FOLLOW_SYMLINKS RELATIVE "${resources}" "${resources}/*")
  foreach(name IN LISTS names)
    file(REAL_PATH "${resources}/${name}" source)
    file(INSTALL "${source}" DESTINATION "${CMAKE_INSTALL_PREFIX}/share/policyfit"
      TYPE FILE RENAME "${name}")
  endforeach()
]])

set(package_directory lib/cmake/policyfit)
write_basic_package_version_file(policyfit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/policyfit-config.cmake ${PROJECT_BINARY_DIR}/policyfit-config-version.cmake
  DESTINATION ${package_directory})
install(EXPORT policyfit NAMESPACE policyfit:: FILE policyfit-targets.cmake
  DESTINATION ${package_directory})

# The build tree serves find_package too, which is how the Python package is built beside it.
export(EXPORT policyfit NAMESPACE policyfit:: FILE ${package_directory}/policyfit-targets.cmake)
configure_file(cmake/policyfit-config.cmake ${package_directory}/policyfit-config.cmake COPYONLY)
