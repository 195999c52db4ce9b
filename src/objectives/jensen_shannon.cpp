// The Jensen–Shannon divergence ½ KL(p‖m) + ½ KL(q‖m), with m = (p + q) / 2.
#include <numbers>

#include "objectives/divergence.hpp"
#include "objectives/objective.hpp"

namespace policyfit {
namespace {

Tensor compute_jensen_shannon(const Distribution& q, Batch& batch) {
  return estimate_divergence(q, batch, [](const Tensor& log_p, const Tensor& log_q) {
    const Tensor log_m = torch::logaddexp(log_p, log_q) - std::numbers::ln2;
    return (log_p.exp() * (log_p - log_m) + log_q.exp() * (log_q - log_m)) / 2;
  });
}

}  // namespace

Objective make_jensen_shannon_objective() {
  return {.definition = {"jensen-shannon",
                         "The Jensen–Shannon divergence, which is symmetric and bounded"},
          .make_loss = [](const ObjectiveOptions&) { return compute_jensen_shannon; },
          .input = Objective::LossInput::target};
}

}  // namespace policyfit
