#pragma once

#include "exact/projections.hpp"

namespace policyfit::testing {

/// The unique minimum of KL(p‖q), and the local minima of KL(q‖p).
inline Projection compute_m_projection(const Mixture& p) {
  return find_minima(ObjectiveSurface({p}, {.alpha = 1}))[0];
}
inline std::vector<Projection> compute_e_projections(const Mixture& p) {
  return find_minima(ObjectiveSurface({p}));
}

}  // namespace policyfit::testing
