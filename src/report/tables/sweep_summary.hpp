#pragma once

#include "report/points.hpp"
#include "report/tables/table.hpp"

namespace policyfit {

/// One row per sweep point, for at most `max_rows` representative points.
TextTable make_sweep_table(const RunResult& run, std::size_t max_rows);

/// Each config's rollout outcome rates at the same points. Has no columns without a world.
TextTable make_sweep_outcome_table(const RunResult& run, std::size_t max_rows);

/// Explains the markers in a sweep `table` and how many points it shows.
std::vector<std::string> make_sweep_legend(const TextTable& table, const RunResult& run);

/// "51 values of gap" or "12 combinations of gap and sd".
std::string describe_sweep_size(const Json& sweep, std::size_t point_count);

/// "gap, sd": the heading of a sweep table's labels.
std::string format_sweep_keys(const Json& sweep);

/// "5, 1": the row label of a sweep point.
std::string format_sweep_values(const Json& sweep);

}  // namespace policyfit
