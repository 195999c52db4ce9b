find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# What all of the project's own code is compiled with.
add_library(policyfit_common INTERFACE)
target_include_directories(policyfit_common INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(policyfit_common INTERFACE fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(policyfit_common INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<BOOL:${POLICYFIT_WARNINGS_AS_ERRORS}>:-Werror>)

# Compiles each directory of a target as one unit, which parses and instantiates what its files share
# only once. So two files of a directory cannot give one name to different things.
function(policyfit_enable_unity_build target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${POLICYFIT_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
endfunction()

# Compiles src/NAME as the object library policyfit_NAME and adds it to policyfit_GROUP.
function(policyfit_add_directory name group)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(policyfit_${name} OBJECT ${sources})
  policyfit_enable_unity_build(policyfit_${name})
  target_link_libraries(policyfit_${name} PRIVATE policyfit_common ${ARGN})
  target_link_libraries(policyfit_${group} INTERFACE policyfit_${name})
  target_sources(policyfit_${group} INTERFACE $<TARGET_OBJECTS:policyfit_${name}>)
  if(group STREQUAL "tensor")
    policyfit_use_torch(policyfit_${name})
  endif()
endfunction()

# Links LibTorch and shares one precompiled header, which saves about 7 s a file.
function(policyfit_use_torch target)
  target_link_libraries(${target} PRIVATE torch)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    # The header was compiled with -fPIC and cannot be used with a program's -fPIE.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
    target_precompile_headers(${target} REUSE_FROM policyfit_torch_header)
  endif()
endfunction()
