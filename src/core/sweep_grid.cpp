#include "core/sweep_grid.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

namespace policyfit {
namespace {

/// The selected value indices of each key.
using Subgrid = std::vector<std::set<std::size_t>>;

bool is_within_limit(const Subgrid& grid, std::size_t max_points) {
  double point_count = 1;
  for (const auto& indices : grid) point_count *= static_cast<double>(indices.size());
  return point_count <= static_cast<double>(max_points);
}

}  // namespace

std::vector<std::size_t> make_strided_indices(std::size_t count, std::size_t max_count) {
  const std::size_t stride = count <= max_count ? 1 : (count - 2) / (max_count - 1) + 1;
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index + 1 < count; index += stride) indices.push_back(index);
  if (count > 0) indices.push_back(count - 1);
  return indices;
}

SweepGrid::SweepGrid(std::span<const Json> sweeps) : coordinates(sweeps.size()) {
  for (const auto& item : sweeps.front().items()) {
    std::map<std::string, std::size_t> index_by_value;
    for (std::size_t point = 0; point < sweeps.size(); ++point) {
      const std::string value = dump_json(sweeps[point].at(item.key()));
      index_by_value.try_emplace(value, index_by_value.size());
      coordinates[point].push_back(index_by_value.at(value));
    }
    keys_.push_back(item.key());
    value_counts_.push_back(index_by_value.size());
  }
  for (std::size_t point = 0; point < coordinates.size(); ++point)
    point_by_coordinates_.try_emplace(coordinates[point], point);
}

std::vector<SweepGrid::Step> SweepGrid::list_steps() const {
  std::vector<std::size_t> order(keys_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t key) { return value_counts_[key]; });
  std::vector<Step> adjacent;
  for (const std::size_t key : order) {
    for (const auto& [position, point] : point_by_coordinates_) {
      std::vector<std::size_t> next = position;
      ++next[key];
      if (const auto found = point_by_coordinates_.find(next); found != point_by_coordinates_.end())
        adjacent.push_back({point, found->second, keys_[key]});
    }
  }
  return adjacent;
}

std::vector<std::size_t> SweepGrid::subsample_points(std::size_t max_points,
                                                     std::span<const std::size_t> important) const {
  Subgrid required(keys_.size(), std::set<std::size_t>{0});
  for (std::size_t key = 0; key < keys_.size(); ++key) {
    Subgrid candidate = required;
    candidate[key].insert(value_counts_[key] - 1);
    if (is_within_limit(candidate, max_points)) required = std::move(candidate);
  }
  for (const std::size_t point : important) {
    Subgrid candidate = required;
    for (std::size_t key = 0; key < keys_.size(); ++key)
      candidate[key].insert(coordinates[point][key]);
    if (is_within_limit(candidate, max_points - max_points / 4)) required = std::move(candidate);
  }

  // Increase the stride of the key with the most optional values until the subgrid fits.
  Subgrid grid = required;
  std::vector<std::size_t> strides(keys_.size(), 1);
  const auto apply_stride = [&](std::size_t key) {
    grid[key] = required[key];
    for (std::size_t i = 0; i < value_counts_[key]; i += strides[key]) grid[key].insert(i);
  };
  for (std::size_t key = 0; key < keys_.size(); ++key) apply_stride(key);
  const auto count_optional = [&](std::size_t k) { return grid[k].size() - required[k].size(); };
  while (!is_within_limit(grid, max_points)) {
    const auto largest = std::ranges::max(std::views::iota(0UL, keys_.size()), {}, count_optional);
    ++strides[largest];
    apply_stride(largest);
  }
  std::vector<std::size_t> points;
  for (const auto& [position, point] : point_by_coordinates_) {
    std::size_t key = 0;
    if (std::ranges::all_of(position, [&](std::size_t i) { return grid[key++].contains(i); }))
      points.push_back(point);
  }
  std::ranges::sort(points);
  return points;
}

}  // namespace policyfit
