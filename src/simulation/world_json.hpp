#pragma once

#include "core/json.hpp"
#include "simulation/world.hpp"

namespace policyfit {

/// The keys are those of a scenario's `world`, and absent values are omitted.
void to_json(Json& json, const World& world);

/// The exact inverse of `to_json`.
void from_json(const Json& json, World& world);

}  // namespace policyfit
