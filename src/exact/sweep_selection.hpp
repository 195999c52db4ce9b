#pragma once

#include "core/sweep_grid.hpp"
#include "exact/exact_result.hpp"

namespace policyfit {

/// Removes the swept keys that affect no solution, and lists them in `inactive_keys`.
ExactResult remove_inactive_keys(ExactResult exact);

/// The steps of the sweep over which the global optimum moves to another branch.
std::vector<SweepGrid::Step> find_global_optimum_jumps(const ExactResult& exact);

/// The indices of at most `max_count` points to display: the marks, both sides of each change in
/// the optima, and evenly spaced points.
std::vector<std::size_t> select_display_points(const ExactResult& exact, std::size_t max_count);

}  // namespace policyfit
