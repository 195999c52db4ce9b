#pragma once

#include "simulation/vehicle_environment.hpp"

namespace policyfit::testing {

/// Runs an agent that has the world's columns.
inline Rollouts run_agent(const World& world, decltype(Agent::select_actions) select_actions,
                          const RolloutOptions& options = {}, std::uint64_t seed = 0) {
  const VehicleEnvironment environment(world);
  return run_episodes(environment, {environment.spec.columns, std::move(select_actions)},
                      RandomStream(seed), options);
}

/// Selects `action` at every step, plus Gaussian noise.
inline auto make_constant_agent(const std::vector<double>& action, double noise_sd = 0) {
  return [=](const AgentInput& input, RandomStream& random) {
    Matrix actions(input.episodes.size(), action.size());
    for (std::size_t i = 0; i < actions.values.size(); ++i)
      actions.values[i] = action[i % action.size()] + noise_sd * random.draw_normal();
    return actions;
  };
}

}  // namespace policyfit::testing
