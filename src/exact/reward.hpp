#pragma once

#include <vector>

#include "exact/reverse_kl.hpp"
#include "exact/squash.hpp"

namespace policyfit {

/// Q(a) = Σ height · exp(−½ ((a − mean) / sd)²), which defines p(a) ∝ exp(Q(a) / temperature) on
/// `bounds`.
struct Reward {
  struct Bump {
    double height = 1;
    double mean = 0;
    double sd = 1;
    bool operator==(const Bump&) const = default;
  };

  std::vector<Bump> bumps;
  double temperature = 1;
  Interval bounds{-1, 1};

  double operator()(double action) const;
  double compute_derivative(double action) const;
  bool operator==(const Reward&) const = default;
};

/// A reward's normalised density p. Its policies are Gaussians in the unsquashed action w, so p is
/// tabulated in w, where the trapezoid rule is exact to rounding even for a peak on a bound.
class RewardDensity {
 public:
  /// Throws InputError if a grid of 2²⁰ points cannot resolve p.
  explicit RewardDensity(Reward source_reward);

  double log_normaliser() const { return log_normaliser_; }
  /// log p(w).
  double compute_log_density(double w) const;
  /// The inverse CDF of the action.
  double compute_quantile(double probability) const;
  /// p as a mixture with one narrow Gaussian per grid point.
  Marginal make_marginal() const;
  /// E_p[Q].
  double compute_mean_reward() const;

  // The members below are in w.
  Gaussian compute_moments() const;
  double compute_entropy() const;
  /// Laplace's approximation at each local maximum of p, ascending.
  const std::vector<Gaussian>& peaks() const { return peaks_; }
  /// A lower bound on the sd of any optimum: 1 / √max(−(log p)″).
  double min_sd() const { return min_sd_; }
  /// Points between which both p and log p are smooth, ascending.
  const std::vector<double>& knots() const { return knots_; }
  ObjectiveDerivatives compute_reverse_kl(Gaussian q) const;

  const Reward reward;
  const Squash squash;

 private:
  double get_grid_point(std::size_t index) const;
  /// Tabulates p. Returns false if the grid is too coarse to resolve it.
  bool try_build_table(std::size_t point_count);
  void find_peaks_and_knots();
  /// E_p[integrand(grid index)].
  double compute_expectation(auto integrand) const;

  std::vector<double> log_densities_;
  std::vector<double> cumulative_;  ///< The CDF at half a step past each grid point.
  double step_ = 0;
  double log_normaliser_ = 0;
  double min_sd_ = 0;
  std::vector<Gaussian> peaks_;
  std::vector<double> knots_;
};

}  // namespace policyfit
