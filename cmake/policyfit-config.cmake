# What find_package(policyfit) reads. It gives the target policyfit::policyfit.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(nlohmann_json)
find_dependency(Torch)
include(${CMAKE_CURRENT_LIST_DIR}/policyfit-targets.cmake)
