#pragma once

#include "kernels/mixture.hpp"
#include "model/distribution.hpp"

namespace policyfit {

/// The family of mixtures of Gaussians whose parameters are packed by `layout`. CPU floats use
/// the kernels, and other tensors the plain formulas.
std::shared_ptr<const DistributionFamily> make_gaussian_family(MixtureLayout layout);

inline MixtureLayout get_layout(const Architecture& architecture, int action_count) {
  return {architecture.components, action_count,
          architecture.covariance == Covariance::full && action_count > 1};
}

/// The mixtures with these parameters. A single Gaussian needs no `log_weights`.
Distribution make_gaussian_mixture(const GaussianParameters& q);

/// Equally likely points [P, K, A, B], as Gaussians with sd 0.
inline Distribution make_point_masses(const Tensor& points) {
  const std::int64_t count = points.size(1);
  return make_gaussian_mixture({points, torch::full_like(points, -infinity),
                                torch::full_like(points.select(2, 0), -std::log(count))});
}

}  // namespace policyfit
