#pragma once

#include "exact/mixture.hpp"

namespace policyfit {

/// An objective's value and its derivatives by u and t at 0, where q = N(mean + sd·u, sd·eᵗ). For
/// KL(q‖p) all are independent of the action's unit.
struct ObjectiveDerivatives {
  double value = 0;
  double d_u = 0;
  double d_t = 0;
  double d_uu = 0;
  double d_ut = 0;
  double d_tt = 0;
};

/// KL(q‖p) by adaptive quadrature, to about ten digits. Requires every sd > 0.
ObjectiveDerivatives compute_reverse_kl(const Mixture& p, Gaussian q);

}  // namespace policyfit
