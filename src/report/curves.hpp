#pragma once

#include <string>
#include <vector>

#include "exact/exact_result.hpp"
#include "report/points.hpp"

namespace policyfit {

/// A bin with this fraction of the total mass is a spike: its height depends only on the bin width.
constexpr double spike_mass_fraction = 0.3;

/// The curves of one density plot, evaluated at the same `actions`.
struct Densities {
  struct Curve {
    std::string label;
    std::string config;  ///< Empty for the demonstrations and the fitted density.
    DensityCurve values;
    bool is_secondary = false;  ///< The fitted density, or not its config's largest seed group.
    std::string label_suffix;   ///< ", 5 seeds", if its config has several curves.
  };

  std::vector<double> actions;  ///< Evenly spaced; empty if there is nothing to plot.
  std::vector<Curve> curves;    ///< The demonstrations come first.
  bool is_histogram = false;    ///< The demonstrations are counts in bins, not a known density.
  std::optional<Interval> collision_band;
};

/// Both overloads crop the tails where every curve is below 2.5% of its own peak.
Densities make_density_curves(Point point, std::size_t plot_index = 0);
Densities make_density_curves(const ExactPoint& point);

}  // namespace policyfit
