# Each test_*.py here is one CTest test of the Python package.

set(POLICYFIT_PACKAGE_PYTHON "" CACHE FILEPATH "A Python for which build/python holds the package")

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  if(POLICYFIT_PACKAGE_PYTHON)
    add_test(NAME package/${name} COMMAND ${POLICYFIT_PACKAGE_PYTHON} -B -m pytest ${file})
    set_tests_properties(package/${name} PROPERTIES ENVIRONMENT
      "POLICYFIT=${PROJECT_BINARY_DIR}/policyfit;PYTHONPATH=${PROJECT_BINARY_DIR}/python/package")
  endif()
endforeach()
