# Gathers what a report embeds in share/policyfit/web: the files of web/, and the ready-made bundles
# of the chart libraries. `npm pack` fetches each package alone, and runs none of its scripts.
find_program(NPM npm REQUIRED)
set(web_directory ${POLICYFIT_RESOURCES}/web)
set(web_packages ${PROJECT_BINARY_DIR}/npm)

# Unpacks an npm package at an exact version into ${web_packages}/NAME/package.
function(policyfit_fetch_npm_package name version)
  set(directory ${web_packages}/${name})
  file(MAKE_DIRECTORY ${directory})
  add_custom_command(OUTPUT ${directory}/package/package.json
    COMMAND ${NPM} pack --ignore-scripts --prefer-offline --loglevel=error ${name}@${version}
    COMMAND ${CMAKE_COMMAND} -E tar xzf ${name}-${version}.tgz --touch
    WORKING_DIRECTORY ${directory}
    COMMENT "Fetching ${name} ${version} with npm"
    VERBATIM)
endfunction()

policyfit_fetch_npm_package(vega 6.4.0)
policyfit_fetch_npm_package(vega-lite 6.5.0)

file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
set(web_copies)
foreach(name vega vega-lite)
  set(package ${web_packages}/${name}/package)
  list(APPEND web_sources ${package}/package.json)
  list(APPEND web_copies COMMAND ${CMAKE_COMMAND} -E make_directory ${web_directory}/${name}
    COMMAND ${CMAKE_COMMAND} -E copy ${package}/build/${name}.min.js ${package}/LICENSE
      ${web_directory}/${name})
endforeach()

add_custom_command(OUTPUT ${web_packages}/gathered
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${web_directory}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/web ${web_directory}
  ${web_copies}
  COMMAND ${CMAKE_COMMAND} -E touch ${web_packages}/gathered
  DEPENDS ${web_sources}
  COMMENT "Gathering the report's templates and libraries"
  VERBATIM)
add_custom_target(policyfit_web DEPENDS ${web_packages}/gathered)
add_dependencies(policyfit_report policyfit_web)
