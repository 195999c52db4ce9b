#pragma once

#include "experiment/seeds.hpp"

namespace policyfit {

/// DAgger (Ross, Gordon and Bagnell, 2011). Round 0 clones a fraction of the demonstrations.
/// In each later round the policy is rolled out, the expert labels states that it visited, and a
/// policy is trained on all the labels so far. Each seed collects its own labels.
TrainedSeeds train_by_dagger(const Scenario& scenario, const Config& config, const Problem& problem,
                             const Extensions& extensions, torch::Device device,
                             const Progress& progress);

}  // namespace policyfit
