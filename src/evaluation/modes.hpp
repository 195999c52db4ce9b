#pragma once

#include "evaluation/result.hpp"

namespace policyfit {

/// The prominent peaks of a density along one action. Valleys separate their intervals.
struct Modes {
  std::vector<double> peaks;
  std::vector<double> valleys;  ///< One fewer than the peaks.

  /// The action's probability in each mode's interval.
  std::vector<double> compute_shares(const Marginal& action) const;

  /// Whether the mean action lies nearer to a peak than to a valley on at least a tenth of the
  /// rows, for each of two peaks.
  bool has_switching(const Mixture& mean_actions) const;
};

/// Ignores a peak with under 2% of the mass, or under 1.25 times the density of its valley.
Modes find_modes(const std::vector<double>& centres, const DensityCurve& curve);

}  // namespace policyfit
