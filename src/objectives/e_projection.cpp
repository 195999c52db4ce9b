// Maximise E_q[log p] + β H(q): minimise E_q[β log q − log p], which is KL(q‖p) at β = 1.
#include "model/fused.hpp"
#include "model/gaussian_mixture.hpp"
#include "objectives/objective.hpp"

namespace policyfit {
namespace {

Loss make_reverse_kl_loss(const ObjectiveOptions& options) {
  const double beta = options.number("entropy_weight");
  const bool path_only = options.word("gradient") == "path";
  return [=](const Distribution& q, Batch& batch) {
    const Tensor x = batch.draw(q);
    // The score term, ∇ log q at fixed x, has mean 0. Without it the gradient estimate has zero
    // variance at q = p ("sticking the landing").
    const Tensor log_q = (path_only ? q.detach() : q).log_prob(x);
    return q.expectation(compute_log_ratio(log_q, batch.log_p(x), beta));
  };
}

/// A mixture of experts. Each Gaussian minimises its own objective Lₖ with the weight wₖ + 0.01, so
/// that a badly initialised one still trains. The gate learns wₖ ∝ exp(−Lₖ) by cross-entropy.
Loss make_expert_loss(const ObjectiveOptions& options) {
  return [beta = options.number("entropy_weight")](const Distribution& q, Batch& batch) {
    const auto fold_experts = [](const Tensor& values) {
      return values.defined() ? values.flatten(0, 1).unsqueeze(1) : values;
    };
    const auto [means, log_sds, log_weights, couplings] = q.detach().unpack_gaussians();
    const Distribution experts = make_gaussian_mixture(
        {fold_experts(means), fold_experts(log_sds), {}, fold_experts(couplings)});
    const Tensor x = batch.draw(q);
    const Tensor log_q = experts.log_prob(fold_experts(x)).view_as(log_weights);
    const Tensor losses = (beta == 1 ? log_q : beta * log_q) - batch.log_p(x);
    const Tensor gate_target = (-losses.detach()).softmax(1);
    const Tensor weighted = (log_weights.exp() + 0.01) * losses;
    return compute_policy_means(weighted - gate_target * q.log_weights(),
                                static_cast<double>(q.component_count()));
  };
}

std::optional<KlDirection> get_kl_direction(const ObjectiveOptions& options) {
  return options.number("entropy_weight") == 1 ? std::optional(KlDirection::reverse) : std::nullopt;
}

}  // namespace

Objective make_e_projection_objective() {
  const std::vector<ObjectiveKey> keys = {
      {"entropy_weight", "The weight of H(q)", 1.0, {0, 1000}},
      {.name = "gradient",
       .description = "path drops the zero-mean score term; total keeps it",
       .default_value = "path",
       .choices = {"path", "total"}}};
  return {.definition = {"e-projection", "Maximises E_q[log p] + H(q): minimises KL(q‖p)", keys},
          .make_loss = make_reverse_kl_loss,
          .get_minimised_kl = get_kl_direction,
          .input = Objective::LossInput::target,
          .make_gate_loss = make_expert_loss,
          .get_other_divergence = [](const ObjectiveOptions& options) {
            const double beta = options.number("entropy_weight");
            return beta > 0 ? std::optional(Divergence{beta}) : std::nullopt;
          }};
}

}  // namespace policyfit
