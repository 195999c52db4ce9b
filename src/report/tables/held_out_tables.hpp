#pragma once

#include "report/points.hpp"
#include "report/tables/table.hpp"

namespace policyfit {

/// Whether held-out metrics add information to the KLs. For a known mixture they do not, unless it
/// has observations or a density is fitted to its samples.
bool should_show_held_out(std::span<const ConfigResult> configs);

/// The held-out metrics of the baselines, the density and each config.
TextTable make_held_out_table(Point point, const std::string& unit);

/// One table per held-out metric that any config has, over the points at `point_indices`.
std::vector<TextTable> make_held_out_sweep_tables(const RunResult& run,
                                                  std::span<const std::size_t> point_indices);

/// The hyperparameters chosen by model selection.
TextTable make_selection_table(Point point);

/// Names the models whose held-out metric does not differ significantly from the best.
std::vector<std::string> describe_statistical_ties(Point point);

}  // namespace policyfit
