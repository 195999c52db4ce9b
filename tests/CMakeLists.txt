find_package(Catch2 3 REQUIRED)
include(Catch)

# One test program from the tests in the given directories.
function(policyfit_add_tests target)
  list(TRANSFORM ARGN APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${target} ${sources})
  policyfit_enable_unity_build(${target})
  target_link_libraries(${target} PRIVATE policyfit_common Catch2::Catch2WithMain)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE POLICYFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  catch_discover_tests(${target} DISCOVERY_MODE PRE_TEST)
endfunction()

policyfit_add_tests(plain_tests core kernels exact data simulation scenario report)
target_link_libraries(plain_tests PRIVATE policyfit_plain)
# Tests spend their time in the library; optimising them only slows the build.
target_compile_options(plain_tests PRIVATE -O0)

find_package(hwy REQUIRED)
find_package(TBB REQUIRED)
policyfit_add_tests(tensor_tests model targets objectives training evaluation policy_files experiment)
target_link_libraries(tensor_tests PRIVATE policyfit hwy::hwy TBB::tbb)
policyfit_use_torch(tensor_tests)

# All library headers in one file, which detects two types with the same name.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ../src/*.hpp)
list(FILTER headers EXCLUDE REGEX "^(cli|python)/|_inl|readers/json_")
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${includes}")
target_sources(tensor_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)

# Only scripts/fuzz builds this, with Clang.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE policyfit_common policyfit_core policyfit_kernels
  policyfit_exact policyfit_data policyfit_model policyfit_simulation policyfit_policy_files
  policyfit_scenario)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

add_subdirectory(browser)
add_subdirectory(python)
add_subdirectory(package)
