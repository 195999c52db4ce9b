#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/json.hpp"

namespace policyfit {

/// At most `max_count` ≥ 2 indices in [0, count): every nth from 0, and the last. An integer stride
/// keeps the selected values of a range round.
std::vector<std::size_t> make_strided_indices(std::size_t count, std::size_t max_count);

/// The grid coordinates of a sweep's points, with one axis per swept key.
class SweepGrid {
 public:
  /// Two points that differ by one step of one key.
  struct Step {
    std::size_t from;
    std::size_t to;
    std::string key;
  };

  /// `sweeps` has each point's keys and values.
  explicit SweepGrid(std::span<const Json> sweeps);

  /// All adjacent pairs. Keys with more values come first: they locate a change most precisely.
  std::vector<Step> list_steps() const;
  /// A subgrid of at most `max_points` points. It contains the values of the `important` points,
  /// taken in order while they fit in 3/4 of `max_points`, and every nth value of each key.
  std::vector<std::size_t> subsample_points(std::size_t max_points,
                                            std::span<const std::size_t> important) const;

  /// [point][key]: the index of the point's value among that key's values.
  std::vector<std::vector<std::size_t>> coordinates;

 private:
  std::vector<std::string> keys_;
  std::vector<std::size_t> value_counts_;
  std::map<std::vector<std::size_t>, std::size_t> point_by_coordinates_;
};

}  // namespace policyfit
