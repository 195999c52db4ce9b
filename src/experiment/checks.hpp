#pragma once

#include "experiment/inputs.hpp"

// Validation of a scenario against its inputs, before any training. All throw InputError.

namespace policyfit {

/// Checks that the data, the world, the configs and the saved policies are compatible.
void check_scenario(const Scenario& scenario, const RunInputs& inputs);

void check_test_columns(const Demonstrations& test, const Demonstrations& training);

/// Rejects an expert or a custom target that no config uses.
void check_extensions_are_used(const Study& study, const Extensions& extensions);

/// The index of the action that the collision band names, or of the only action; 0 without a band.
std::size_t find_band_action(const Scenario& scenario, std::span<const std::string> actions);

}  // namespace policyfit
