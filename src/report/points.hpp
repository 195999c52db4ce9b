#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "core/sweep_grid.hpp"
#include "evaluation/result.hpp"
#include "model/head_definition.hpp"

// Queries on a run's results, shared by the tables, summaries and charts.

namespace policyfit {

/// The configs at one sweep point; never empty.
using Point = std::span<const ConfigResult>;

std::vector<Point> group_by_sweep_point(const RunResult& run);

/// The distinct names, in order of first occurrence.
std::vector<std::string> list_config_names(const RunResult& run);

/// `names` in palette order. Both projections always come first, so their colours never change.
std::vector<std::string> make_colour_order(const std::vector<std::string>& names);

const ConfigResult* find_config(Point point, const std::string& name);

/// The indices, ascending, of the `max_count` groups with the most seeds.
std::vector<std::size_t> find_largest_groups(const ConfigResult& config, std::size_t max_count);

std::optional<Interval> find_metric_interval(const MetricIntervals& intervals,
                                             const std::string& key);

/// The number of decimals for the primary action's means and sds.
int choose_action_decimals(const ConfigResult& config);

/// `config.units[action]` if present; else `unit`, or empty if the action's name ends in a unit.
std::string get_action_unit(const ConfigResult& config, std::size_t action,
                            const std::string& unit);

/// "steering (deg)".
std::string format_action_title(const ConfigResult& config, std::size_t action,
                                const std::string& unit);

/// The row subset of the band and the action plots, such as "first decision"; empty for all rows.
std::string describe_band_rows(const ConfigResult& config);

/// The labels and the rate of one rollout outcome.
struct OutcomeRate {
  const char* heading;
  const char* title;
  double RolloutSummary::* rate;
};
constexpr std::array<OutcomeRate, 4> outcome_rates = {{
    {"success", "Success rate", &RolloutSummary::success_rate},
    {"collisions", "Collision rate", &RolloutSummary::collision_rate},
    {"off road", "Off-road rate", &RolloutSummary::off_road_rate},
    {"time-out", "Time-out rate", &RolloutSummary::time_out_rate},
}};

/// The metric that the configs of a run are compared by.
const Metric& get_headline_metric(const ConfigResult& config);

/// For a sentence or a label: a percentage, or else three significant digits.
std::string format_metric(const Metric& metric, double value);

}  // namespace policyfit
