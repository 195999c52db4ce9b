#pragma once

#include "core/random.hpp"
#include "data/demonstrations.hpp"
#include "exact/reward.hpp"

namespace policyfit {

/// Demonstrations drawn from the density p that `reward` defines.
struct KnownReward {
  Reward reward;
  std::size_t sample_count = 100'000;
  bool operator==(const KnownReward&) const = default;
};

inline Demonstrations draw_demonstrations(const KnownReward& known, RandomStream random) {
  const RewardDensity p(known.reward);
  Demonstrations samples{.action_names = {"action"},
                         .observations = Matrix(known.sample_count, 0),
                         .actions = Matrix(known.sample_count, 1)};
  for (double& action : samples.actions.values) action = p.compute_quantile(random.draw_uniform());
  return samples;
}

}  // namespace policyfit
