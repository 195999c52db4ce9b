#include "report/sweep_changes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "report/format.hpp"

namespace policyfit {
namespace {

/// Modes of equal weight get the same description, because the choice between them is random.
std::string describe_covered_modes(const SeedGroup& group, const TargetResult& target) {
  std::vector<std::size_t> covered;
  const std::size_t mode_count = std::min(group.mode_shares.size(), target.mode_shares.size());
  for (std::size_t mode = 0; mode < mode_count; ++mode) {
    if (group.mode_shares[mode] > target.mode_shares[mode] / 4) covered.push_back(mode);
  }
  if (covered.size() == mode_count) return "covering every mode";
  if (covered.size() != 1) return fmt::format("covering {} modes", covered.size());
  const auto tie_count = std::ranges::count_if(target.mode_shares, [&](double share) {
    return std::abs(share - target.mode_shares[covered[0]]) < 0.02;
  });
  if (tie_count > 1 || target.fitted) return "one mode";
  if (mode_count == 2) return covered[0] == 0 ? "the lower mode" : "the upper mode";
  return fmt::format("mode {} of {}", covered[0] + 1, mode_count);
}

/// The most common description among the seeds with sd > 0; empty if there are none.
std::string describe_covered_modes(const ConfigResult& config) {
  std::map<std::string, std::size_t> seed_counts;
  for (const SeedGroup& group : config.groups) {
    if (group.sd.at(config.primary_action) > 0)
      seed_counts[describe_covered_modes(group, config.target)] += group.seeds.size();
  }
  if (seed_counts.empty()) return "";
  const auto get_count = [](const auto& entry) { return entry.second; };
  return std::ranges::max_element(seed_counts, {}, get_count)->first;
}

SweepGrid make_point_grid(std::span<const Point> points) {
  std::vector<Json> sweeps;
  for (const Point point : points) sweeps.push_back(point.front().sweep);
  return SweepGrid(sweeps);
}

/// Whether the target's mode count changed while the policy's mean and sd stayed similar.
bool has_only_target_changed(const ConfigResult& before, const ConfigResult& after) {
  const SeedGroup& from = before.groups[find_largest_groups(before, 1).front()];
  const SeedGroup& to = after.groups[find_largest_groups(after, 1).front()];
  const std::size_t action = after.primary_action;
  const auto [min_sd, max_sd] = std::minmax(from.sd[before.primary_action], to.sd[action]);
  return before.target.modes.size() != after.target.modes.size() && max_sd < 4 * min_sd &&
         std::abs(to.mean[action] - from.mean[before.primary_action]) < max_sd;
}

std::vector<OptimumChange> find_optimum_changes(std::span<const Point> points) {
  std::vector<OptimumChange> changes;
  for (const SweepGrid::Step& step : make_point_grid(points).list_steps()) {
    for (const ConfigResult& config : points[step.to]) {
      const ConfigResult* before = find_config(points[step.from], config.name);
      if (before == nullptr) continue;
      const auto old_modes = describe_covered_modes(*before);
      const auto new_modes = describe_covered_modes(config);
      if (old_modes.empty() || new_modes.empty() || old_modes == new_modes) continue;
      if (has_only_target_changed(*before, config)) continue;
      changes.push_back(
          {step, fmt::format("{} goes from {} to {} {}.", config.name, old_modes, new_modes,
                             describe_sweep_step(before->sweep, config.sweep, step.key))});
    }
  }
  return changes;
}

}  // namespace

std::string describe_sweep_step(const Json& from, const Json& to, const std::string& key) {
  Json others = to;
  others.erase(key);
  return fmt::format("between {} = {} and {}{}{}", abbreviate_sweep_key(key, to),
                     format_sweep_value(from.at(key)), format_sweep_value(to.at(key)),
                     others.empty() ? "" : ", at ", format_sweep_point(others));
}

std::vector<std::string> describe_optimum_changes(std::span<const Point> points) {
  return describe_boundaries(find_optimum_changes(points), points[0].front().sweep);
}

std::vector<std::string> describe_boundaries(std::span<const OptimumChange> changes,
                                             const Json& sweep) {
  std::vector<std::string> texts;
  std::map<std::string, std::size_t> omitted_counts;
  const auto get_key = [](const OptimumChange& change) { return change.step.key; };
  for (const OptimumChange& change : changes) {
    const std::string& key = change.step.key;
    if (key != changes[0].step.key && std::ranges::count(changes, key, get_key) > 2) {
      ++omitted_counts[key];
    } else {
      texts.push_back(change.text);
    }
  }
  for (const auto& [key, count] : omitted_counts)
    texts.push_back(fmt::format("There are also jumps at {} of {}.", format_count(count, "step"),
                                abbreviate_sweep_key(key, sweep)));
  return texts;
}

std::vector<std::size_t> select_informative_points(std::span<const Point> points,
                                                   std::size_t max_count) {
  std::vector<std::size_t> priority_indices;
  for (const OptimumChange& change : find_optimum_changes(points))
    priority_indices.insert(priority_indices.end(), {change.step.from, change.step.to});
  return make_point_grid(points).subsample_points(max_count, priority_indices);
}

}  // namespace policyfit
