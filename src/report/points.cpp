#include "report/points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <regex>

#include "report/format.hpp"

namespace policyfit {

std::vector<Point> group_by_sweep_point(const RunResult& run) {
  std::vector<Point> points;
  for (const ConfigResult& config : run.results) {
    // A sweep may list a value twice; a repeated config name then starts a new point.
    if (points.empty() || points.back().front().sweep != config.sweep ||
        points.back().front().name == config.name) {
      points.emplace_back(&config, 1);
    } else {
      points.back() = Point(points.back().data(), points.back().size() + 1);
    }
  }
  return points;
}

std::vector<std::string> list_config_names(const RunResult& run) {
  std::vector<std::string> names;
  for (const ConfigResult& config : run.results) {
    if (std::ranges::count(names, config.name) == 0) names.push_back(config.name);
  }
  return names;
}

std::vector<std::string> make_colour_order(const std::vector<std::string>& names) {
  std::vector<std::string> order{"m-projection", "e-projection"};
  for (const std::string& name : names) {
    if (std::ranges::count(order, name) == 0) order.push_back(name);
  }
  return order;
}

const ConfigResult* find_config(Point point, const std::string& name) {
  const auto found = std::ranges::find(point, name, &ConfigResult::name);
  return found == point.end() ? nullptr : &*found;
}

std::vector<std::size_t> find_largest_groups(const ConfigResult& config, std::size_t max_count) {
  std::vector<std::size_t> order(config.groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t group) { return config.groups[group].seeds.size(); });
  order.resize(std::min(order.size(), max_count));
  std::ranges::sort(order);
  return order;
}

std::optional<Interval> find_metric_interval(const MetricIntervals& intervals,
                                             const std::string& key) {
  const auto found = intervals.find(key);
  return found == intervals.end() ? std::nullopt : std::optional(found->second);
}

int choose_action_decimals(const ConfigResult& config) {
  return choose_decimals(config.demonstrations.sd.at(config.primary_action));
}

std::string get_action_unit(const ConfigResult& config, std::size_t action,
                            const std::string& unit) {
  if (action < config.units.size()) return config.units[action];
  static const std::regex unit_suffix(R"(\([^()]+\)$|\[[^\]0-9][^\]]*\]$)");
  const std::string& name = config.actions.at(action);
  const auto tail = name.end() - std::min<std::ptrdiff_t>(std::ssize(name), 40);
  return std::regex_search(tail, name.end(), unit_suffix) ? "" : unit;
}

std::string format_action_title(const ConfigResult& config, std::size_t action,
                                const std::string& unit) {
  return append_unit(config.actions.at(action), get_action_unit(config, action, unit));
}

std::string describe_band_rows(const ConfigResult& config) {
  if (config.demonstrations.mean_at_risk.empty()) return "";
  return config.demonstrations.first_decisions ? "first decision" : "rows at risk";
}

const Metric& get_headline_metric(const ConfigResult& config) {
  if (config.environment) return get_metric("mean_return");
  if (config.world && config.world->track) return get_metric("failure_rate");
  if (config.collision_band || config.world) return get_metric("collision_rate");
  return get_metric(config.target.reward ? "mean_reward" : "rare_share");
}

std::string format_metric(const Metric& metric, double value) {
  return metric.is_percentage() ? format_rate(value)
                                : format_fixed(value, choose_decimals(std::abs(value)));
}

}  // namespace policyfit
