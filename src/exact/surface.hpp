#pragma once

#include <memory>

#include "exact/reward.hpp"

namespace policyfit {

/// A target that the exact solver supports: `reward` if set, otherwise `mixture`.
struct KnownTarget {
  Mixture mixture;
  std::optional<Reward> reward{};

  bool empty() const { return mixture.empty() && !reward; }
  bool operator==(const KnownTarget&) const = default;
};

/// An objective that the exact solver supports. The default is KL(q‖p).
struct Divergence {
  double entropy_weight = 1;  ///< β > 0 in E_q[β log q − log p].
  double alpha = 0;           ///< If positive, selects the α-divergence; 1 is KL(p‖q).

  /// For alpha within this of 0 or 1, rounding error exceeds the difference from the limiting KL.
  static constexpr double alpha_tolerance = 1e-3;

  bool is_forward_kl() const { return alpha > 1 - alpha_tolerance; }
  bool is_reverse_kl() const { return alpha < alpha_tolerance && entropy_weight == 1; }
  bool operator==(const Divergence&) const = default;
};

/// An objective as a function of one Gaussian q. For a reward, q is over the unsquashed action.
class ObjectiveSurface {
 public:
  /// Requires every sd > 0. Throws InputError if the target is too narrow for its range.
  explicit ObjectiveSurface(const KnownTarget& target, Divergence objective = {});

  /// The objective at q.
  double compute_objective(Gaussian q) const;
  /// The derivatives of the objective or, for an α-divergence, of the Rényi divergence, which is
  /// monotonic in it. `q.mean` is relative to `origin`.
  ObjectiveDerivatives compute_derivatives(Gaussian q) const;

  double compute_reverse_kl(Gaussian q) const;
  /// The Gaussian with p's moments, which minimises KL(p‖q).
  Gaussian match_moments() const { return {origin + moments_.mean, moments_.sd}; }

  /// The distribution of the action under p, and under a Gaussian.
  Marginal make_target_marginal() const;
  Marginal make_action_marginal(Gaussian q) const;
  /// E[Q] under p and under a Gaussian, if there is a reward.
  OptionalMetric compute_mean_reward() const;
  OptionalMetric compute_mean_reward(Gaussian q) const;

  /// The means, relative to `origin`, at which the objective's valleys start as sd → 0.
  std::vector<double> find_initial_points() const;
  /// Bounds on the sd of any optimum.
  Interval sd_range() const { return sd_range_; }
  Gaussian subtract_origin(Gaussian q) const { return {q.mean - origin, q.sd}; }

  const Divergence divergence;
  double origin = 0;  ///< The narrowest component's mean, where precision matters most.

 private:
  ObjectiveDerivatives differentiate_reverse_kl(Gaussian q) const;
  ObjectiveDerivatives differentiate_forward_kl(Gaussian q) const;
  ObjectiveDerivatives differentiate_renyi(Gaussian q) const;

  Mixture mixture_;  ///< Relative to `origin`, without zero-weight components.
  std::shared_ptr<const RewardDensity> reward_;
  /// p^(1/β), normalised: β KL(q‖p^(1/β)) differs from E_q[β log q − log p] by a constant.
  std::shared_ptr<const RewardDensity> tempered_;
  Gaussian moments_;  ///< Relative to `origin`.
  double min_forward_kl_ = 0;
  Interval sd_range_;
};

}  // namespace policyfit
