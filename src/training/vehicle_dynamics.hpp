#pragma once

#include "simulation/states.hpp"
#include "training/path_space.hpp"

namespace policyfit {

/// For policies with the columns of `rows`, which are the world's in any order.
std::shared_ptr<const Dynamics> make_vehicle_dynamics(const World& world,
                                                      const Demonstrations& rows);

}  // namespace policyfit
