#pragma once

#include "data/demonstrations.hpp"
#include "model/distribution.hpp"

// Policies with any window are evaluated on the same rows, by their action for the current step.

namespace policyfit {

/// The observations at each row, with the history that the policy reads.
Matrix make_policy_inputs(const Policy& policy, const Demonstrations& rows);

/// The distribution of the current step's actions, in the user's units. It has a single row for a
/// policy without observations.
Distribution predict_step(const Policy& policy, const Demonstrations& rows);

}  // namespace policyfit
