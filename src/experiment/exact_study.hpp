#pragma once

#include "exact/exact_result.hpp"
#include "scenario/study.hpp"

namespace policyfit {

/// The config's objective as a divergence that the exact solver supports, if it is one.
std::optional<Divergence> get_divergence(const Config& config);

/// Fills in all but `command`. Throws InputError unless every point has a known target.
ExactResult solve_exact(const Study& study);

}  // namespace policyfit
