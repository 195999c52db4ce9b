#pragma once

#include "model/distribution.hpp"

namespace policyfit {

/// The current state of each of B paths, for each of K actions.
struct Paths {
  Tensor states;          ///< [P, K, any, B]
  Tensor observations{};  ///< [P, K, O, B]
  /// [P, K, B]: 1 until a path outlasts the demonstration episode that it started from.
  Tensor within_data{};

  /// The paths for the component indices `chosen` [P, 1, B].
  Paths select(const Tensor& chosen) const {
    return {states.take_along_dim(chosen.cpu().unsqueeze(2), 1),
            observations.take_along_dim(chosen.unsqueeze(2), 1),
            within_data.take_along_dim(chosen, 1)};
  }
};

/// A loss's inputs for one step: B rows for each of P policies, in standardised units.
class Batch {
 public:
  virtual ~Batch() = default;

  /// [P, B, O], or [P, 1, 0] with no observations.
  virtual Tensor observations() = 0;
  /// [P, 1, A, B]: the demonstrated actions.
  virtual Tensor actions() = 0;
  /// p(action | observation) at these rows. It throws for a target that cannot be sampled.
  virtual Distribution target() = 0;
  /// [P, S, B]: log p of `x` [P, S, A, B] at these rows, or at other `observations` [P, B, O].
  virtual Tensor log_p(const Tensor& x, const Tensor& observations = {}) = 0;
  /// The policies' distributions at other `observations` [P, B, O].
  virtual Distribution policy(const Tensor& observations) = 0;
  /// [P, K, A, B]: a new, independent, reparameterised draw from each component at each row.
  virtual Tensor draw(const Distribution& source) = 0;
  /// [P, 1, count, B]: new, independent draws of N(0, 1).
  virtual Tensor noise(std::int64_t count) = 0;
  /// [P, 1, B]: one component index for each row, sampled by weight.
  virtual Tensor choose(const Distribution& source) = 0;

  // The remaining calls require a world.
  /// [P, 1, any, B]: the vehicle's states at these rows.
  virtual Tensor states() = 0;
  /// Applies `actions` [P, K, A, B] to `states`. Differentiable in both.
  virtual Paths step(const Tensor& states, const Tensor& actions) = 0;
  /// [P, K, B]: max(0, c − log p(s)) for `observations` [P, K, O, B], where p(s) is the density of
  /// the demonstrations' observations and c is that `quantile` of its log on them.
  virtual Tensor support_deficit(const Tensor& observations, double quantile) = 0;
};

}  // namespace policyfit
