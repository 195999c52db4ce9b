#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <boost/math/quadrature/gauss.hpp>

#include "exact/reverse_kl.hpp"

namespace policyfit {

/// Appends knots 1.5 sds apart over ±9 sds, beyond which the mass of `gaussian` is negligible.
inline void add_gaussian_knots(std::vector<double>& knots, Gaussian gaussian) {
  for (int i = -6; i <= 6; ++i) knots.push_back(gaussian.mean + 1.5 * i * gaussian.sd);
}

/// Calls `visit(offset, weight)` at the Gauss–Legendre nodes of [−half_width, half_width].
void for_each_panel_node(double half_width, auto visit) {
  using QuadratureRule = boost::math::quadrature::gauss<double, 10>;
  for (std::size_t node = 0; node < QuadratureRule::abscissa().size(); ++node) {
    for (const double radius : {-half_width, half_width})
      visit(radius * QuadratureRule::abscissa()[node],
            half_width * QuadratureRule::weights()[node]);
  }
}

/// Calls `visit(x, weight)` at the nodes of each panel between adjacent knots.
void for_each_quadrature_node(std::vector<double> knots, auto visit) {
  std::ranges::sort(knots);
  for (std::size_t i = 1; i < knots.size(); ++i) {
    const double half_width = (knots[i] - knots[i - 1]) / 2;
    const double centre = knots[i] - half_width;
    const auto visit_node = [&](double offset, double weight) { visit(centre + offset, weight); };
    if (half_width > 0) for_each_panel_node(half_width, visit_node);
  }
}

/// Accumulates KL(q‖p) and its derivatives by quadrature. With x = mean + sd·z, write f(z) =
/// −log(√2π · sd · p(x)), so that KL = E[f] − ½ for z ~ N(0, 1). Integration by parts turns every
/// derivative into a moment Mₙ = E[Heₙ(z) f′(z)] of a Hermite polynomial.
class HermiteMoments {
 public:
  /// Adds a quadrature node at `z`, where f = `value` and f′ = `slope`.
  void add(double z, double node_weight, double value, double slope) {
    const double mass =
        node_weight * std::exp(-z * z / 2) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    value_ += mass * value;
    const double weighted_slope = mass * slope;
    moments_[0] += weighted_slope;
    moments_[1] += weighted_slope * z;
    moments_[2] += weighted_slope * (z * z - 1);
    moments_[3] += weighted_slope * z * (z * z - 3);
  }

  ObjectiveDerivatives get_derivatives() const {
    return {.value = value_ - 0.5,
            .d_u = moments_[0],
            .d_t = moments_[1] - 1,
            .d_uu = moments_[1],
            .d_ut = moments_[2],
            .d_tt = 2 * moments_[1] + moments_[3]};
  }

 private:
  double value_ = 0;
  std::array<double, 4> moments_{};
};

}  // namespace policyfit
