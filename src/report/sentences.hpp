#pragma once

#include <string>
#include <vector>

#include "report/points.hpp"

// Prose summaries of a run.

namespace policyfit {

/// Compares the configs by the headline metric.
std::string describe_finding(const RunResult& run);

/// Phrases on the data, the band and the seeds that hold for all `configs`, then on the target.
std::vector<std::string> describe_settings(std::span<const ConfigResult> configs,
                                           const std::string& unit);

/// "collision band -5 to 5 deg".
std::string describe_band(std::string_view kind, Interval band, const std::string& unit);

/// The count, the reason and the first line numbers.
std::string describe_skipped_rows(const SkippedRows& skipped);

/// Failed seeds, worse local optima, skipped rows and the stored notes.
std::vector<std::string> collect_warnings(std::span<const ConfigResult> configs);

/// Definitions of the table columns that need one.
std::vector<std::string> make_table_legend(Point point);

/// The sources of variance that the 95% intervals cover; empty if there are no intervals.
std::string describe_intervals(std::span<const ConfigResult> configs);

}  // namespace policyfit
