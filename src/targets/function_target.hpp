#pragma once

#include <functional>
#include <mutex>

#include "targets/target.hpp"

namespace policyfit {

/// [N]: log p, up to a constant at each row, from `observations` [N, O] and `actions` [N, A] in the
/// user's units. It must be differentiable in `actions`, and thread-safe.
using LogDensity = std::function<Tensor(const Tensor& observations, const Tensor& actions)>;

/// A target that is any function, such as Q / temperature for a Q network.
class FunctionTarget final : public Target {
 public:
  /// `observations` [rows, O] and `actions` [rows, A] are the training set's.
  FunctionTarget(LogDensity function, Standardisation standardisation, Tensor observations,
                 Tensor actions);

  Tensor log_prob(const Tensor& observations, const Tensor& actions) const override;
  /// The data's mean and sd, and at each row the argmax of log p over sampled training actions.
  std::vector<StartPoint> make_starts(int components) const override;

 private:
  Tensor find_greedy_actions() const;  ///< [1, 1, A, rows]

  LogDensity function_;
  Standardisation standardisation_;
  Tensor observations_;
  Tensor actions_;
  mutable std::once_flag search_flag_;
  mutable Tensor greedy_;
};

}  // namespace policyfit
