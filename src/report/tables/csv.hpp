#pragma once

#include <string>

#include "evaluation/result.hpp"

// Tidy CSV tables. Each row starts with the swept keys, `config` and `seed`; a swept key that
// collides with another column name gets the prefix "sweep.". An undefined metric is an empty cell.

namespace policyfit {

/// results.csv: one row per policy.
std::string format_results_csv(const RunResult& run);

/// curves.csv: one row per policy and recorded step, with the training loss.
std::string format_curves_csv(const RunResult& run);

/// The primary action's density in equal-width bins, for the first seed of each group, the target
/// and the demonstrations.
std::string format_densities_csv(const RunResult& run);

}  // namespace policyfit
