#pragma once

#include <functional>

#include "objectives/batch.hpp"

namespace policyfit {

/// f(p, q), from log p and log q, with f(cp, cq) = c f(p, q) as in every f-divergence.
using Integrand = std::function<Tensor(const Tensor& log_p, const Tensor& log_q)>;

/// [P]: ∫ f(p, q) = E_m[f(p/m, q/m)], with draws from each component of m = (p + q) / 2. Both
/// ratios lie in [0, 2], so the variance stays low even where p and q barely overlap. m is held
/// fixed, and the gradient flows through q's density alone.
Tensor estimate_divergence(const Distribution& q, Batch& batch, const Integrand& integrand);

}  // namespace policyfit
