#include "evaluation/diagnostics.hpp"

#include <algorithm>
#include <cmath>

#include "data/column_statistics.hpp"
#include "evaluation/action_profile.hpp"

namespace policyfit {
namespace {

constexpr std::size_t min_row_count = 30;
/// In lengths of the range that holds the central 90% of an action's values.
constexpr double outlier_distance = 5;

Outliers find_outliers(const Demonstrations& rows, std::size_t action) {
  const std::vector<double> sorted = sample_sorted_column(rows.actions, action);
  const auto [low, high] = Interval{get_quantile(sorted, 0.05), get_quantile(sorted, 0.95)};
  const double margin = outlier_distance * (high - low);
  Outliers outliers{rows.action_names[action], {low, high}, 0, low};
  for (std::size_t row = 0; margin > 0 && row < rows.row_count(); ++row) {
    const double value = rows.actions(row, action);
    if (value >= low - margin && value <= high + margin) continue;
    ++outliers.count;
    if (std::abs(value - low) > std::abs(outliers.extreme_value - low))
      outliers.extreme_value = value;
  }
  return outliers;
}

bool is_constant(const Matrix& values, std::size_t column) {
  for (std::size_t row = 1; row < values.rows; ++row) {
    if (values(row, column) != values(0, column)) return false;
  }
  return true;
}

}  // namespace

DataDiagnostics diagnose_data(const Demonstrations& rows) {
  DataDiagnostics diagnostics;
  if (rows.row_count() < min_row_count) diagnostics.low_row_count = rows.row_count();
  for (std::size_t i = 0; i < rows.observations.columns; ++i) {
    if (is_constant(rows.observations, i))
      diagnostics.constant_observations.push_back(rows.observation_names[i]);
  }
  for (std::size_t a = 0; a < rows.actions.columns; ++a) {
    if (is_constant(rows.actions, a)) {
      diagnostics.constant_actions.push_back({rows.action_names[a], rows.actions(0, a)});
    } else if (Outliers outliers = find_outliers(rows, a); outliers.count > 0) {
      diagnostics.outliers.push_back(std::move(outliers));
    }
  }
  return diagnostics;
}

PolicyDiagnostics diagnose_policy(const Policy& policy, const Demonstrations& rows,
                                  std::size_t action) {
  PolicyDiagnostics diagnostics;
  const ActionProfile profile(policy, rows);
  const auto get_sd_floor = [&](std::size_t a) {
    return policy.sd_floor[a] * policy.actions.scale[a];
  };
  for (std::size_t a = 0; a < rows.actions.columns; ++a) {
    const std::vector<double> sorted = sample_sorted_column(rows.actions, a);
    for (auto run = sorted.begin(), end = run; run != sorted.end(); run = end) {
      end = std::upper_bound(run, sorted.end(), *run);
      const double share = static_cast<double>(end - run) / static_cast<double>(sorted.size());
      if (end - run < 3 || share < 0.1 || share == 1) continue;
      const Interval neighbourhood{*run - 3 * get_sd_floor(a), *run + 3 * get_sd_floor(a)};
      if (profile.get_marginal(a).compute_probabilities(neighbourhood).inside <
          std::max(0.5, (1 + share) / 2 - 0.1))
        continue;
      diagnostics.collapsed_values.push_back({rows.action_names[a], *run, share, get_sd_floor(a)});
    }
  }
  const auto [means, sds] = profile.compute_moments();
  if (diagnostics.collapsed_values.empty() && sds[action] < 1.2 * get_sd_floor(action))
    diagnostics.sd_at_floor = get_sd_floor(action);
  return diagnostics;
}

}  // namespace policyfit
