#pragma once

#include "evaluation/result.hpp"
#include "model/distribution.hpp"

namespace policyfit {

/// A policy's action distribution at some rows.
class ActionProfile {
 public:
  ActionProfile(const Policy& policy, const Demonstrations& rows);

  /// Each action's conditional mean and sd, averaged over the rows.
  std::pair<std::vector<double>, std::vector<double>> compute_moments() const;
  /// Each component's average weight, and its mean and sd averaged with that weight.
  std::vector<ComponentResult> compute_components() const;
  /// The distribution of one sampled action over all the rows.
  Marginal get_marginal(std::size_t action) const;
  /// At each row, the probability that one action is in the band.
  std::vector<double> compute_row_probabilities(std::size_t action, Interval band) const;

 private:
  Distribution q_;               ///< It has a single row without observations.
  std::vector<double> weights_;  ///< Of the rows; they sum to 1.
};

/// For each action, a point mass at the deterministic action of each row.
std::vector<Mixture> collect_mean_actions(const Policy& policy, const Demonstrations& rows);

/// Of one demonstrated action over the rows at risk; none if there are no such rows.
std::optional<BandProbabilities> count_band_shares(const Demonstrations& rows, std::size_t action,
                                                   Interval band);

/// Equal bins along one action.
class ActionBins {
 public:
  /// Covers the target, a Gaussian with its moments, and the band.
  ActionBins(Marginal target, std::optional<Interval> band);

  std::vector<double> get_centres() const;
  DensityCurve compute_density(const Marginal& action) const;
  DensityCurve compute_histogram(const Demonstrations& rows, std::size_t action) const;

 private:
  static constexpr std::ptrdiff_t bin_count = 160;
  /// The bin that holds `value`: −1 below all of them, `bin_count` above.
  std::ptrdiff_t find_bin(double value) const;

  double low_;
  double width_;
};

}  // namespace policyfit
