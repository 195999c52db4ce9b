#pragma once

#include "data/demonstrations.hpp"
#include "simulation/world.hpp"

namespace policyfit {

/// Throws InputError, with the likely cause, where the log does not move from row to row as the
/// world's vehicle does under the logged actions. Real logs fit only roughly, so only gross errors
/// count: a wrong unit, sign or axis. A log without positions, or whose rows are not in order,
/// passes.
void check_motion(const World& world, const Demonstrations& log);

/// The number of logged rows that one step of the world spans; 1 if it cannot be estimated.
int estimate_rows_per_step(const World& world, const Demonstrations& log);

}  // namespace policyfit
