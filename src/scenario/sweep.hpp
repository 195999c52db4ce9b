#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "scenario/options.hpp"

namespace policyfit {

/// One swept key.
struct SweepAxis {
  std::string key;
  std::vector<yaml::Node> values;
  Json specification;  ///< The list or range, for the resolved scenario.
};

using Sweep = std::vector<SweepAxis>;

/// A map from dotted keys to lists or ranges, or null.
yaml::Type<Sweep> make_sweep_type();

/// The number of points in the grid; 1 for an empty sweep.
std::size_t count_points(const Sweep& sweep);

/// The value index on each axis for grid point `point`. The last axis varies fastest.
std::vector<std::size_t> unravel_point_index(const Sweep& sweep, std::size_t point);

}  // namespace policyfit
