// Flow matching on straight paths (Lipman et al., 2023; Liu et al., 2023). Noise ε and an action a
// are joined by x = (1 − t) ε + t a, and the velocity at a random t is regressed onto a − ε. t is
// logit-normal (Esser et al., 2024), which concentrates on mid-range t, where modes separate.
#include "model/fused.hpp"
#include "objectives/objective.hpp"

namespace policyfit {
namespace {

/// With 1, t > 0.95 is undertrained, and the sd of narrow peaks is 4% too small.
constexpr double logit_sd = 1.2;

Tensor compute_velocity_error(const Distribution& q, Batch& batch) {
  const Tensor noise = batch.noise(q.action_count());
  const Tensor logit = batch.noise(1);
  const Tensor time = logit.add(logit, logit_sd - 1).sigmoid();
  const Tensor displacement = q.unsquashed(batch.actions()) - noise;
  return compute_mse(q.velocity(noise.addcmul(time, displacement), time), displacement);
}

}  // namespace

Objective make_flow_matching_objective() {
  return {
      .definition = {.type = "flow-matching",
                     .description = "Regression on the velocity that carries noise to the actions",
                     .required_head = ObjectiveDefinition::HeadRequirement::velocity},
      .make_loss = [](const ObjectiveOptions&) { return compute_velocity_error; },
      .has_local_optima = false,
      .input = Objective::LossInput::actions};
}

}  // namespace policyfit
