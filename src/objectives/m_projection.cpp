// Maximum likelihood: minimise −E_data[log q], which is KL(p‖q) plus a constant.
#include "model/fused.hpp"
#include "objectives/objective.hpp"

namespace policyfit {

Tensor compute_nll_loss(const Distribution& q, Batch& batch) {
  return compute_policy_means(q.log_prob(batch.actions()), -1);
}

Objective make_m_projection_objective() {
  return {.definition = {"m-projection", "Maximum likelihood: minimises KL(p‖q)"},
          .make_loss = [](const ObjectiveOptions&) { return compute_nll_loss; },
          .has_local_optima = false,
          .get_minimised_kl = [](const ObjectiveOptions&) { return KlDirection::forward; },
          .input = Objective::LossInput::actions};
}

}  // namespace policyfit
