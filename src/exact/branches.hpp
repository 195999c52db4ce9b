#pragma once

#include <functional>

#include "exact/exact_result.hpp"

namespace policyfit {

/// Computes `branches` and `transitions` from `results`, a sweep of one numeric key in any order,
/// by solving `make_problem(value)` at intermediate values. Transitions are located to 1e-9 of the
/// swept range.
void trace_branches(ExactResult& exact, const std::function<ExactProblem(double)>& make_problem);

}  // namespace policyfit
