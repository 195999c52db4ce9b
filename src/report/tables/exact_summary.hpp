#pragma once

#include "exact/exact_result.hpp"
#include "report/tables/table.hpp"

// Exact answers as tables and sentences.

namespace policyfit {

/// The series names that replace config names when colouring exact results.
inline std::vector<std::string> get_exact_series_names() {
  return {"m-projection", "e-projection", "local optimum"};
}

/// Every projection at one sweep point.
TextTable make_exact_table(const ExactPoint& point, const std::string& unit);

/// One row per sweep point, for at most `max_rows` points.
TextTable make_exact_sweep_table(const ExactResult& exact, std::size_t max_rows);

/// Describes the m-projection and the best e-projection at `point`.
std::string describe_exact_point(const ExactPoint& point);

/// A sentence for each transition or, where those are not traced, for each jump.
std::vector<std::string> describe_transitions(const ExactResult& exact);

/// "e-projection", or "α-projection" for the optima of an α-divergence.
std::string get_projection_name(const ExactPoint& point);

std::vector<std::string> describe_inactive_keys(const ExactResult& exact);

/// The counterpart of the settings summary of a training run.
std::vector<std::string> describe_exact_settings(const ExactResult& exact);

}  // namespace policyfit
