# The examples as tests. Each also builds by itself, which scripts/check-install checks.

add_executable(own_objective own-objective/main.cpp)
target_link_libraries(own_objective PRIVATE policyfit::policyfit policyfit_common)
policyfit_use_torch(own_objective)

add_test(NAME examples/own-objective
  COMMAND own_objective ${CMAKE_CURRENT_SOURCE_DIR}/own-objective/scenario.yaml)
# Every seed at the exact optimum: the mean within 0.5° of 0, and the sd within 3% of 20.07°.
set_tests_properties(examples/own-objective PROPERTIES PASS_REGULAR_EXPRESSION
  "hellinger: mean -?0\\.[0-4], sd (19\\.[5-9]|20\\.[0-6]) \\(4 seeds\\)")
