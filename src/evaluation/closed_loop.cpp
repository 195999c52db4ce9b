#include "evaluation/closed_loop.hpp"

#include "model/controller.hpp"
#include "model/predict.hpp"

namespace policyfit {

ColumnNames get_step_columns(const Policy& policy) {
  const std::span observations = policy.get_step_observations();
  const std::span actions = policy.get_step_actions();
  return {{observations.begin(), observations.end()}, {actions.begin(), actions.end()}};
}

Agent make_agent(const Environment& environment, const Policy& policy, ActionMode mode) {
  const EnvironmentSpec& spec = environment.spec;
  const auto actor = std::make_shared<const Actor>(
      spec.reorders_inputs ? remap_observations(policy, spec.columns.observations) : policy);
  return {get_step_columns(actor->policy),
          [controller = Controller(actor, spec.batch_size), mode](const AgentInput& input,
                                                                  RandomStream& noise) mutable {
            return controller.select_actions(input.observations, input.episodes,
                                             mode == ActionMode::sampled ? &noise : nullptr);
          }};
}

std::string sample_trajectories(const Environment& environment, const Policy& policy,
                                RandomStream random) {
  return write_trajectory_csv(environment, make_agent(environment, policy, ActionMode::sampled),
                              make_agent(environment, policy, ActionMode::mean), random);
}

void evaluate_closed_loop(const Environment& environment, const Policy& policy,
                          std::optional<DecisionBand> band, RandomStream random,
                          SeedResult& result) {
  const auto run_mode = [&](ActionMode mode) {
    return run_episodes(environment, make_agent(environment, policy, mode), random, {.band = band});
  };
  const Rollouts on_mean = run_mode(ActionMode::mean);
  const Rollouts sampled =
      policy.architecture.head.is_stochastic ? run_mode(ActionMode::sampled) : on_mean;
  result.returns = sampled.returns;
  result.returns_at_mean = on_mean.returns;
  if (sampled.summary.rollouts == 0) return;
  result.rollouts = sampled.summary;
  result.rollouts_at_mean = on_mean.summary;
}

}  // namespace policyfit
