// The e-projection along the policy's own paths. From a demonstrated state it takes H steps through
// the vehicle's dynamics with reparameterised actions, and minimises the mean over t < H of
//
//   β log q(aₜ | sₜ) − log p(aₜ | sₜ) + λ max(0, c − log p(sₜ₊₁)).
//
// At β = 1 the first two terms are the KL between distributions of paths. The third keeps paths
// where p(a | s) has data: c is a quantile of log p(s) over the demonstrated states.
#include "objectives/objective.hpp"

namespace policyfit {
namespace {

bool has_rollout(const ObjectiveOptions& options) {
  return options.number("horizon") > 1 || options.number("support_weight") > 0;
}

Loss make_path_loss(const ObjectiveOptions& options) {
  const auto horizon = static_cast<int>(options.number("horizon"));
  const double support_weight = options.number("support_weight");
  const double quantile = options.number("support_quantile");
  const double beta = options.number("entropy_weight");
  const bool path_only = options.word("gradient") == "path";
  if (horizon == 1 && support_weight == 0) return make_e_projection_objective().make_loss(options);

  return [=](const Distribution& first, Batch& batch) {
    Distribution q = first;
    Paths current{batch.states()};
    Tensor total;
    for (int t = 0;; ++t) {
      // A mixture is scored on a draw from each component, and the path continues from one.
      const Tensor x = batch.draw(q);
      const Paths next = batch.step(current.states, x);
      const Tensor observations =
          t > 0 ? current.observations.squeeze(1).transpose(1, 2) : Tensor();
      const Tensor log_q = (path_only ? q.detach() : q).log_prob(x);
      Tensor cost = (beta == 1 ? log_q : beta * log_q) - batch.log_p(x, observations);
      if (t > 0) cost = cost * current.within_data;
      cost = cost.addcmul(batch.support_deficit(next.observations, quantile), next.within_data,
                          support_weight);
      total = t > 0 ? total + q.expectation(cost) : q.expectation(cost);
      if (t + 1 == horizon) return total / horizon;
      current = q.component_count() > 1 ? next.select(batch.choose(q)) : next;
      q = batch.policy(current.observations.squeeze(1).transpose(1, 2));
    }
  };
}

}  // namespace

Objective make_path_e_projection_objective() {
  Objective objective = make_e_projection_objective();
  ObjectiveDefinition& definition = objective.definition;
  definition.type = "path-e-projection";
  definition.description = "The e-projection along the policy's own rollouts";
  definition.keys.push_back({"horizon", "The steps in each path", 4.0, {1, 100}, {}, true});
  definition.keys.push_back(
      {"support_weight", "The weight of staying where there are demonstrations", 3.0, {0, 1000}});
  definition.keys.push_back({"support_quantile",
                             "The share of the demonstrated states that count as too rare",
                             0.8,
                             {0, 1}});
  definition.needs_world = true;
  objective.make_loss = make_path_loss;
  objective.get_minimised_kl = [get_kl =
                                    objective.get_minimised_kl](const ObjectiveOptions& options) {
    return has_rollout(options) ? std::nullopt : get_kl(options);
  };
  objective.get_other_divergence = {};
  objective.uses_rollouts = has_rollout;
  return objective;
}

}  // namespace policyfit
