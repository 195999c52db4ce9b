#pragma once

#include "data/demonstrations.hpp"
#include "model/policy.hpp"

// Anomalies in the data and in policies, as plain data. report/notes.hpp formats them.

namespace policyfit {

/// A value that one action takes repeatedly, such as a keyboard's 0.
struct RepeatedValue {
  std::string action;
  double value = 0;
  double share = 1;
  double sd_floor = 0;  ///< Of the policy that collapsed onto it.
};

struct Outliers {
  std::string action;
  Interval central_range;  ///< Holds 90% of the values.
  std::size_t count = 0;
  double extreme_value = 0;
};

struct DataDiagnostics {
  std::optional<std::size_t> low_row_count;
  std::vector<std::string> constant_observations;
  std::vector<RepeatedValue> constant_actions;
  std::vector<Outliers> outliers;
  /// The rows that the band and the action plots refer to.
  enum class BandRowSelection {
    all,
    none,
    first_decisions,
    marked
  } at_risk = BandRowSelection::all;
  std::optional<std::size_t> subsampled_row_count;  ///< If training uses only part of the log.
  bool tested_on_training_rows = false;  ///< It has observations, but too few rows to hold any out.
  OptionalMetric density_misfit;         ///< Set if the density fails its check.
  OptionalMetric density_coverage;       ///< Set if it covers too few of the test rows.
  bool density_ignores_observations = false;
  bool density_replaces_known = false;  ///< It was fitted although the true one is known.
  bool density_is_one_gaussian = false;
  bool has_custom_target = false;  ///< Objectives got a user-defined log p.
};

/// Detects a low row count, constant columns and outliers.
DataDiagnostics diagnose_data(const Demonstrations& rows);

struct PolicyDiagnostics {
  std::vector<RepeatedValue> collapsed_values;
  std::optional<double> sd_at_floor;  ///< The floor, if nothing else explains the policy's sd.
};

/// Detects a Gaussian whose sd has collapsed to within a few times its floor.
PolicyDiagnostics diagnose_policy(const Policy& policy, const Demonstrations& rows,
                                  std::size_t action);

}  // namespace policyfit
