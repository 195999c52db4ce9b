#pragma once

#include "report/points.hpp"
#include "report/tables/table.hpp"

namespace policyfit {

/// The data of one comparison row: the demonstrations, a fitted density, a group of seeds or an
/// exact optimum. Undefined metrics are empty.
struct RowSummary : PolicySummary {
  std::string label;
  TextTable::Role role = TextTable::Role::main;
  std::string config;
  MetricIntervals intervals;
  std::optional<RolloutSummary> rollouts;
  std::optional<RolloutSummary> rollouts_at_mean;
  bool mirrored = false;  ///< Represents two optima, at ±mean.
  bool failed = false;
};

/// The rows that compare the configs at `point`. If seeds converged to different optima, each group
/// gets a row and the config's row has no mean.
std::vector<RowSummary> summarise_point(Point point);

/// Whether `mean` ≈ -`other` ≠ 0 at a precision of `decimals`.
bool are_mirror_images(double mean, double other, int decimals);

}  // namespace policyfit
