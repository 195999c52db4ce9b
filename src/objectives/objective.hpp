#pragma once

#include <functional>

#include "exact/projections.hpp"
#include "objectives/batch.hpp"
#include "objectives/definition.hpp"

namespace policyfit {

/// From the policies' distributions q on a batch to one loss per policy, [P]. Autograd
/// differentiates it. It is called from several threads at once.
using Loss = std::function<Tensor(const Distribution& q, Batch& batch)>;

struct Objective {
  ObjectiveDefinition definition;
  std::function<Loss(const ObjectiveOptions&)> make_loss;
  /// Whether a Gaussian policy has local optima, so that `start: best` tries several starts.
  bool has_local_optima = true;
  /// The KL that it minimises with these options, if any. The exact solver then checks its results.
  std::function<std::optional<KlDirection>(const ObjectiveOptions&)> get_minimised_kl =
      [](const ObjectiveOptions&) { return std::nullopt; };
  /// The data that the loss reads. Model selection may mask observations for a loss that does not
  /// read them, and needs fewer folds for one that cannot overfit the actions.
  enum class LossInput { anything, actions, target } input = LossInput::anything;
  /// If set, a Gaussian policy may select among several Gaussians by a hard gate. This loss trains
  /// them as a mixture whose largest weight, at each observation, marks the lowest objective.
  std::function<Loss(const ObjectiveOptions&)> make_gate_loss{};
  /// Whether, with these options, the loss rolls out the policy through the world's dynamics.
  std::function<bool(const ObjectiveOptions&)> uses_rollouts = [](const ObjectiveOptions&) {
    return false;
  };
  /// Its code may change, as in a notebook: it can be re-registered, and its runs never resume.
  bool is_redefinable = false;
  /// The divergence that the exact solver minimises for it, if that is not a KL.
  std::function<std::optional<Divergence>(const ObjectiveOptions&)> get_other_divergence{};

  bool needs_target() const { return input != LossInput::actions; }
  std::optional<Divergence> get_divergence(const ObjectiveOptions& options) const {
    if (const auto kl = get_minimised_kl(options))
      return Divergence{.alpha = kl == KlDirection::forward ? 1.0 : 0.0};
    return get_other_divergence ? get_other_divergence(options) : std::nullopt;
  }
  ObjectiveOptions get_defaults() const {
    ObjectiveOptions options{definition.type};
    for (const ObjectiveKey& key : definition.keys) options.values[key.name] = key.default_value;
    return options;
  }
};

/// Lets configs name this objective.
void register_objective(Objective objective);

/// Throws InputError if `type` is not registered.
const Objective& find_objective(std::string_view type);

// The built-in objectives, one file each.
Objective make_m_projection_objective();
Objective make_e_projection_objective();
Objective make_path_e_projection_objective();
Objective make_alpha_objective();
Objective make_jensen_shannon_objective();
Objective make_mse_objective();
Objective make_flow_matching_objective();

/// −E_data[log q].
Tensor compute_nll_loss(const Distribution& q, Batch& batch);

}  // namespace policyfit
