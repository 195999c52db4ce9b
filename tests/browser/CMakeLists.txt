# Opens the program's pages in the browsers on PATH. Without one, its tests are skipped and say so.
find_program(NODE node REQUIRED)
policyfit_fetch_npm_package(playwright-core 1.66.1)
set(playwright ${web_packages}/playwright-core/package)
add_custom_target(policyfit_playwright ALL DEPENDS ${playwright}/package.json)

foreach(name pages figures explorer firefox)
  add_test(NAME browser/${name} COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.test.mjs)
  set_tests_properties(browser/${name} PROPERTIES
    ENVIRONMENT "POLICYFIT=${PROJECT_BINARY_DIR}/policyfit;PLAYWRIGHT=${playwright}"
    SKIP_RETURN_CODE 77
    TIMEOUT 300)
endforeach()
