// Plain behavioural cloning: minimise E_data[‖mean − action‖²], and act on the mean.
#include "model/fused.hpp"
#include "objectives/objective.hpp"

namespace policyfit {
namespace {

Tensor compute_squared_error(const Distribution& q, Batch& batch) {
  return compute_mse(q.get_deterministic_action(), batch.actions()) * q.action_count();
}

}  // namespace

Objective make_mse_objective() {
  return {.definition = {.type = "mse",
                         .description = "Mean squared error of a deterministic policy",
                         .required_head = ObjectiveDefinition::HeadRequirement::mean},
          .make_loss = [](const ObjectiveOptions&) { return compute_squared_error; },
          .has_local_optima = false,
          .input = Objective::LossInput::actions};
}

}  // namespace policyfit
