#pragma once

#include "model/distribution.hpp"

namespace policyfit {

/// An initial distribution for multi-start training.
struct StartPoint {
  std::string name;
  /// One distribution for all observations, or one for each row of the training set.
  Distribution distribution;
  bool is_gated = false;  ///< The policy selects one of the components by a hard gate.
  /// For warm starts: the target's network, and the indices of the components that are used.
  std::shared_ptr<const Policy> network{};
  std::vector<std::int64_t> components{};
  bool is_unsquashed = false;  ///< `distribution` is already over the unsquashed action.
};

/// The p(action | observation) that objectives compare a policy with, in standardised units. Each
/// target belongs to the rows of one training set.
class Target {
 public:
  virtual ~Target() = default;

  /// [P, S, B]: log p of `actions` [P, S, A, B] at any `observations` [P, B, O], up to a constant.
  /// Differentiable in both.
  virtual Tensor log_prob(const Tensor& observations, const Tensor& actions) const = 0;

  /// p at the training set's rows, for a target that can be sampled.
  struct Cache {
    Distribution first_row;  ///< Defines the family.
    Tensor parameters;       ///< [rows, parameters]; one row if all are equal.
  };
  virtual const Cache* get_cache() const { return nullptr; }

  /// The same target for other training rows; null if this one is independent of the rows.
  virtual std::shared_ptr<const Target> clone_for_rows(const Tensor& /*observations*/) const {
    return nullptr;
  }

  /// Starts near p's optima for a head's component count. They never depend on collisions.
  virtual std::vector<StartPoint> make_starts(int /*components*/) const { return {}; }
};

}  // namespace policyfit
