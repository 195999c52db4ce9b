# Copy this folder to start a project of your own. docs/install.md has the commands.
cmake_minimum_required(VERSION 3.25)
project(own_objective LANGUAGES C CXX)

set(POLICYFIT_URL "" CACHE STRING "A git URL to build policyfit from, if it is not installed")
set(POLICYFIT_TAG main CACHE STRING "The branch, tag or commit to build")

if(POLICYFIT_URL)
  include(FetchContent)
  FetchContent_Declare(policyfit GIT_REPOSITORY ${POLICYFIT_URL} GIT_TAG ${POLICYFIT_TAG})
  FetchContent_MakeAvailable(policyfit)
else()
  find_package(policyfit 0.1 REQUIRED)
endif()

add_executable(own_objective main.cpp)
target_link_libraries(own_objective PRIVATE policyfit::policyfit)
