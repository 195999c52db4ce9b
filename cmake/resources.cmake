# The library finds its resources at ../share/policyfit from its own file, so the build tree has
# the layout of an installation.
set(POLICYFIT_RESOURCES ${PROJECT_BINARY_DIR}/share/policyfit)
file(MAKE_DIRECTORY ${POLICYFIT_RESOURCES})
foreach(directory configs scenarios)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${directory} ${POLICYFIT_RESOURCES}/${directory} SYMBOLIC)
endforeach()
