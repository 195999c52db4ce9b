find_package(Torch REQUIRED)
find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
find_package(CLI11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(HighFive REQUIRED)
find_package(hwy REQUIRED)
find_package(indicators REQUIRED)
find_package(libzip REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(BOOST_HEADERS boost/math/tools/roots.hpp REQUIRED)
target_include_directories(policyfit_common SYSTEM INTERFACE ${BOOST_HEADERS})

file(CONFIGURE OUTPUT torch_header.cpp CONTENT "")
add_library(policyfit_torch_header OBJECT ${CMAKE_CURRENT_BINARY_DIR}/torch_header.cpp)
target_link_libraries(policyfit_torch_header PRIVATE policyfit_common torch)
target_precompile_headers(policyfit_torch_header PRIVATE
  <torch/types.h> <fmt/format.h> <nlohmann/json.hpp>)

# A directory includes only directories listed before it. The plain ones do without LibTorch.
add_library(policyfit_plain INTERFACE)
add_library(policyfit_tensor INTERFACE)

policyfit_add_directory(core plain ${CMAKE_DL_LIBS})
policyfit_add_directory(kernels plain hwy::hwy)
policyfit_add_directory(exact plain TBB::tbb)
policyfit_add_directory(data plain TBB::tbb yaml-cpp::yaml-cpp
  Arrow::arrow_shared Parquet::parquet_shared HighFive::HighFive libzip::zip FastFloat::fast_float
  simdjson::simdjson)
policyfit_add_directory(model tensor TBB::tbb)
policyfit_add_directory(targets tensor TBB::tbb)
policyfit_add_directory(simulation plain TBB::tbb)
policyfit_add_directory(metrics plain)
policyfit_add_directory(objectives tensor)
policyfit_add_directory(training tensor TBB::tbb)
policyfit_add_directory(evaluation tensor TBB::tbb)
policyfit_add_directory(sources tensor)
policyfit_add_directory(policy_files tensor TBB::tbb ONNX::onnx_proto protobuf::libprotobuf)
policyfit_add_directory(scenario plain yaml-cpp::yaml-cpp FastFloat::fast_float)
policyfit_add_directory(report plain indicators::indicators)
policyfit_add_directory(experiment tensor TBB::tbb)
policyfit_add_directory(cli tensor CLI11::CLI11)

# Runs spend little time in these directories, so they are optimised less and compile sooner.
foreach(name scenario report)
  target_compile_options(policyfit_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
# Highway has each kernel's file include itself, once for each instruction set.
set_target_properties(policyfit_kernels PROPERTIES UNITY_BUILD OFF)
set_property(SOURCE experiment/version.cpp
  PROPERTY COMPILE_DEFINITIONS POLICYFIT_VERSION="${PROJECT_VERSION}")

add_library(policyfit SHARED)
add_library(policyfit::policyfit ALIAS policyfit)
target_link_libraries(policyfit
  PRIVATE policyfit_plain policyfit_tensor
  PUBLIC torch fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(policyfit PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
# Calls within the library then skip the dynamic linker's indirection.
target_link_options(policyfit PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic-functions>)
target_compile_features(policyfit PUBLIC cxx_std_20)
set_target_properties(policyfit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_executable(policyfit_program main.cpp)
target_link_libraries(policyfit_program PRIVATE policyfit policyfit_common)
set_target_properties(policyfit_program PROPERTIES
  OUTPUT_NAME policyfit RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
