# Each test_*.py here is one CTest test, which finds the program in the variable POLICYFIT.

set(modules "cv2, jsonschema, numpy, onnx, onnxruntime, pytest, safetensors, yaml")

function(policyfit_has_test_modules result python)
  execute_process(COMMAND ${python} -c "import ${modules}" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(POLICYFIT_PYTHON python3 VALIDATOR policyfit_has_test_modules
  DOC "A Python that can import ${modules}")

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  if(POLICYFIT_PYTHON)
    add_test(NAME python/${name} COMMAND ${POLICYFIT_PYTHON} -B -m pytest ${file})
    set_tests_properties(python/${name} PROPERTIES
      ENVIRONMENT POLICYFIT=${PROJECT_BINARY_DIR}/policyfit
      SKIP_REGULAR_EXPRESSION "= [0-9]+ skipped in ")
  else()
    add_test(NAME python/${name} COMMAND ${CMAKE_COMMAND} -E echo "No Python has ${modules}")
    set_tests_properties(python/${name} PROPERTIES SKIP_REGULAR_EXPRESSION "No Python")
  endif()
endforeach()
