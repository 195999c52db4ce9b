#pragma once

#include <optional>

#include "scenario/options.hpp"
#include "simulation/world.hpp"

namespace policyfit {

yaml::Type<World> make_world_type();

/// `demonstrations.driver`. Call `finalise_driver` on the result.
yaml::Type<Driver> make_driver_type();

/// Validates the driver read from `node` against `world`, and sets its world-dependent defaults.
void finalise_driver(const yaml::Node& node, const std::optional<World>& world, Driver& driver);

}  // namespace policyfit
