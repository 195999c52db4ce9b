#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/sweep_grid.hpp"
#include "report/points.hpp"

// The sweep steps at which the policies change optimum.

namespace policyfit {

struct OptimumChange {
  SweepGrid::Step step;
  std::string text;
};

/// In a multi-key grid, one boundary is crossed along every key. Lists the changes along the key of
/// `changes[0]`, and only counts those of another key that has over 2. `sweep` is any point's.
std::vector<std::string> describe_boundaries(std::span<const OptimumChange> changes,
                                             const Json& sweep);

/// A sentence per sweep step at which the target modes that most seeds of a config cover change.
std::vector<std::string> describe_optimum_changes(std::span<const Point> points);

/// "between sd = 3 and 5, at gap = 20".
std::string describe_sweep_step(const Json& from, const Json& to, const std::string& key);

/// Up to `max_count` point indices: evenly spaced, plus both sides of the first optimum changes.
std::vector<std::size_t> select_informative_points(std::span<const Point> points,
                                                   std::size_t max_count);

}  // namespace policyfit
