#pragma once

#include "experiment/seeds.hpp"

namespace policyfit {

/// Everything that is reported about one config at one sweep point, except its policies' paths.
ConfigResult evaluate_config(const SweepPoint& point, const Config& config, const Problem& problem,
                             const TrainedSeeds& seeds, const Extensions& extensions);

}  // namespace policyfit
