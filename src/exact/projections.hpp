#pragma once

#include <vector>

#include "exact/surface.hpp"

namespace policyfit {

/// `forward` is KL(p‖q), and `reverse` is KL(q‖p).
enum class KlDirection { forward, reverse };

/// A Gaussian q that minimises an objective, at least locally.
struct Projection {
  double mean = 0;
  double sd = 1;
  double kl = 0;  ///< In nats: KL(p‖q) if that is the objective, otherwise KL(q‖p).
  bool is_global = true;
  double objective = 0;
};

/// Every local minimum, by ascending mean. Those within 1e-9 of the best are global.
std::vector<Projection> find_minima(const ObjectiveSurface& surface);

}  // namespace policyfit
