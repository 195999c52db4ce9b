cmake_minimum_required(VERSION 3.25)
project(policyfit VERSION 0.1.0 LANGUAGES C CXX)

option(POLICYFIT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(POLICYFIT_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/folders.cmake)
include(cmake/resources.cmake)
add_subdirectory(src)

if(POLICYFIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
