# The Python package's two extension modules. pip builds them along with the library. On its own, this
# directory builds against a library that is already built or installed.
cmake_minimum_required(VERSION 3.25)
project(policyfit_python LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(PROJECT_IS_TOP_LEVEL)
  find_package(policyfit REQUIRED)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# Finds the directory of an installed Python package without importing it.
function(find_python_package result name)
  execute_process(OUTPUT_VARIABLE directory OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(u.find_spec('${name}').submodule_search_locations[0])")
  set(${result} ${directory} PARENT_SCOPE)
endfunction()
find_python_package(pybind11_directory pybind11)
find_package(pybind11 3 CONFIG REQUIRED HINTS ${pybind11_directory})

set(package ${PROJECT_BINARY_DIR}/package/policyfit)
function(policyfit_add_module name)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  target_link_libraries(${name} PRIVATE policyfit::policyfit)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/..)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${POLICYFIT_WARNINGS_AS_ERRORS}>:-Werror>)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib" INSTALL_RPATH_USE_LINK_PATH ON
    BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${name} LIBRARY DESTINATION .)
endfunction()

policyfit_add_module(_native native.cpp environments.cpp)
# Only this one needs `import torch`, which takes a second or two.
policyfit_add_module(_tensors tensors.cpp)
find_python_package(torch_directory torch)
find_library(TORCH_PYTHON torch_python HINTS ${torch_directory}/lib ${torch_directory}/../../.. REQUIRED)
target_link_libraries(_tensors PRIVATE ${TORCH_PYTHON})

# The build tree contains an importable package.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/policyfit policyfit/*.py* policyfit/py.typed)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/policyfit/${name} ${package}/${name} SYMBOLIC)
endforeach()
