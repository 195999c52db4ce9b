// The α-divergence (1 − ∫ p^α q^(1−α)) / (α (1 − α)): KL(q‖p) at α = 0 and KL(p‖q) at α = 1.
#include "objectives/divergence.hpp"
#include "objectives/objective.hpp"

namespace policyfit {
namespace {

/// a log(a/b) − a + b, whose integral is KL(a‖b).
Tensor compute_kl_integrand(const Tensor& log_a, const Tensor& log_b) {
  return log_a.exp() * (log_a - log_b - 1) + log_b.exp();
}

Loss make_alpha_loss(const ObjectiveOptions& options) {
  const double alpha = options.number("alpha");
  return [=](const Distribution& q, Batch& batch) {
    return estimate_divergence(q, batch, [=](const Tensor& log_p, const Tensor& log_q) {
      if (alpha < Divergence::alpha_tolerance) return compute_kl_integrand(log_q, log_p);
      if (alpha > 1 - Divergence::alpha_tolerance) return compute_kl_integrand(log_p, log_q);
      // Writing 1 as ∫ αp + (1 − α)q makes the integrand and its gradient vanish where q = p.
      const Tensor arithmetic = torch::lerp(log_q.exp(), log_p.exp(), alpha);
      const Tensor geometric = torch::lerp(log_q, log_p, alpha).exp();
      return (arithmetic - geometric) / (alpha * (1 - alpha));
    });
  };
}

}  // namespace

Objective make_alpha_objective() {
  return {.definition = {"alpha",
                         "The α-divergence, from the e-projection at 0 to the m-projection at 1",
                         {{"alpha", "0 seeks a mode; 1 covers all of them", 0.5, {0, 1}}}},
          .make_loss = make_alpha_loss,
          .input = Objective::LossInput::target,
          .get_other_divergence = [](const ObjectiveOptions& options) {
            return Divergence{.alpha = options.number("alpha")};
          }};
}

}  // namespace policyfit
