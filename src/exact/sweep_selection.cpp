#include "exact/sweep_selection.hpp"

#include <algorithm>
#include <set>

namespace policyfit {
namespace {

SweepGrid make_sweep_grid(const ExactResult& exact) {
  std::vector<Json> sweeps;
  sweeps.reserve(exact.results.size());
  for (const ExactPoint& point : exact.results) sweeps.push_back(point.sweep);
  return SweepGrid(sweeps);
}

/// Whether the optimum of `to` that is nearest to a global one of `from` is global too.
bool is_global_optimum_preserved(const ExactPoint& from, const ExactPoint& to) {
  return std::ranges::any_of(from.e_projections, [&](const ExactProjection& optimum) {
    const auto compute_distance = [&](const ExactProjection& other) {
      return compute_optimum_distance(optimum, other);
    };
    return optimum.is_global && std::ranges::min(to.e_projections, {}, compute_distance).is_global;
  });
}

/// The index of the point nearest to `value` of the only swept key.
std::size_t find_nearest_point(const ExactResult& exact, double value) {
  const auto compute_distance = [&](const ExactPoint& point) {
    return std::abs(point.sweep.front().get<double>() - value);
  };
  return std::ranges::min_element(exact.results, {}, compute_distance) - exact.results.begin();
}

}  // namespace

ExactResult remove_inactive_keys(ExactResult exact) {
  std::set<std::string> inactive;
  std::set<std::string> active;
  for (const auto& [from, to, key] : make_sweep_grid(exact).list_steps()) {
    const ExactPoint& first = exact.results[from];
    const ExactPoint& second = exact.results[to];
    const bool is_unchanged = static_cast<const ExactProblem&>(first) == second &&
                              first.collision_band == second.collision_band;
    (is_unchanged ? inactive : active).insert(key);
  }
  for (const std::string& key : active) inactive.erase(key);
  if (inactive.empty()) return exact;

  exact.inactive_keys.assign(inactive.begin(), inactive.end());
  std::set<std::string> visited_sweeps;
  for (ExactPoint& point : std::exchange(exact.results, {})) {
    for (const std::string& key : inactive) point.sweep.erase(key);
    if (visited_sweeps.insert(dump_json(point.sweep)).second)
      exact.results.push_back(std::move(point));
  }
  exact.branches.clear();
  exact.marks.clear();
  return exact;
}

std::vector<SweepGrid::Step> find_global_optimum_jumps(const ExactResult& exact) {
  std::vector<SweepGrid::Step> steps = make_sweep_grid(exact).list_steps();
  std::erase_if(steps, [&](const SweepGrid::Step& step) {
    const ExactPoint& from = exact.results[step.from];
    const ExactPoint& to = exact.results[step.to];
    return is_global_optimum_preserved(from, to) && is_global_optimum_preserved(to, from);
  });
  return steps;
}

std::vector<std::size_t> select_display_points(const ExactResult& exact, std::size_t max_count) {
  std::vector<std::size_t> priority_indices;
  priority_indices.reserve(exact.marks.size());
  for (const double mark : exact.marks) priority_indices.push_back(find_nearest_point(exact, mark));
  for (const SweepGrid::Step& jump : find_global_optimum_jumps(exact))
    priority_indices.insert(priority_indices.end(), {jump.from, jump.to});
  const SweepGrid grid = make_sweep_grid(exact);
  for (const auto& [from, to, key] : grid.list_steps()) {
    if (exact.results[from].e_projections.size() != exact.results[to].e_projections.size())
      priority_indices.insert(priority_indices.end(), {from, to});
  }
  return grid.subsample_points(max_count, priority_indices);
}

}  // namespace policyfit
