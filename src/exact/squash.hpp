#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "exact/mixture.hpp"

namespace policyfit {

/// Bounds an action: a = centre + half_width · tanh((w − centre) / half_width). The unsquashed w
/// has the action's unit, and w ≈ a near the centre.
struct Squash {
  double centre;
  double half_width;

  /// An action within this many half-widths of a bound is treated as on the bound.
  static constexpr double bound_tolerance = 1e-5;
  /// No finite w maps to a bound, so an action on one is moved inward by this many half-widths.
  static constexpr double bound_inset = 0.01;

  explicit Squash(Interval bounds)
      : centre((bounds.low + bounds.high) / 2), half_width((bounds.high - bounds.low) / 2) {}

  double operator()(double w) const {
    return centre + half_width * std::tanh((w - centre) / half_width);
  }
  /// Infinite at and beyond the bounds.
  double apply_inverse(double action) const;
  /// log da/dw, without cancellation for large |w|.
  double compute_log_jacobian(double w) const;
  /// `action`, moved inward by `bound_inset` if it is on or beyond a bound.
  double clamp_to_interior(double action) const {
    return std::abs(action - centre) < half_width * (1 - bound_tolerance)
               ? action
               : centre + std::copysign(half_width * (1 - bound_inset), action - centre);
  }
  bool is_within_bounds(double action) const {
    return std::abs(action - centre) <= half_width * (1 + bound_tolerance);
  }
};

/// (z, weight) nodes of the trapezoid rule for the moments of a squashed Gaussian. Accurate to
/// eight digits for an sd up to the width of the bounds.
std::span<const std::pair<double, double>> get_normal_quadrature_nodes();

/// One action's distribution: a mixture of Gaussians or point masses, squashed if it is bounded.
struct Marginal {
  Mixture mixture;
  std::optional<Squash> squash;

  // NOLINTNEXTLINE(google-explicit-constructor): a mixture is a marginal.
  Marginal(Mixture components = {}, std::optional<Squash> action_squash = {})
      : mixture(std::move(components)), squash(action_squash) {}

  double unsquash_action(double action) const {
    return squash ? squash->apply_inverse(action) : action;
  }
  double squash_action(double w) const { return squash ? (*squash)(w) : w; }
  BandProbabilities compute_probabilities(Interval band) const {
    return compute_band_probabilities(mixture,
                                      {unsquash_action(band.low), unsquash_action(band.high)});
  }
  Gaussian compute_moments() const;
  /// The inverse CDF, to a millionth of the range.
  double compute_quantile(double probability) const;
};

}  // namespace policyfit
