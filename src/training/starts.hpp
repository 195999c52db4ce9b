#pragma once

#include "training/options.hpp"
#include "training/training_set.hpp"

namespace policyfit {

/// The starts to try. Without local optima, one is enough.
std::vector<StartPoint> make_starts(const TrainingSet& data, const Architecture& architecture,
                                    const StartOptions& options, bool has_local_optima,
                                    RandomStream random);

/// Random hidden parameters, and an output bias that predicts the start's mean parameters.
Policy make_initial_policy(const TrainingSet& data, Architecture architecture,
                           const StartPoint& start, double sharpness, RandomStream random);

/// Copies the hidden parameters of the start's network, which has the same backbone. If the start
/// is a subset of that network's components, also copies their outputs and returns true.
bool apply_warm_start(Policy& policy, const StartPoint& start);

}  // namespace policyfit
