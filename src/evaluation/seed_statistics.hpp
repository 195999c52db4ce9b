#pragma once

#include "evaluation/result.hpp"

namespace policyfit {

/// Sets the means, intervals, groups, pooled rollouts and the shares of failed and suboptimal seeds
/// from `result.seeds`. `optima` are the exact optima of the config's objective, if known.
/// `bootstrap_block_count` is the number of blocks that each seed's data was resampled from, or 0.
void summarise_seeds(ConfigResult& result, const std::vector<ExactProjection>& optima,
                     std::size_t bootstrap_block_count);

}  // namespace policyfit
