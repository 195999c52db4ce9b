#pragma once

#include "scenario/options.hpp"
#include "simulation/environment_registry.hpp"

namespace policyfit {

/// `world`: the registered environment type whose key is present, or else a vehicle world.
yaml::Type<WorldOptions> make_world_options_type();

}  // namespace policyfit
