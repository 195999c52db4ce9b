#pragma once

#include "model/head.hpp"
#include "model/policy_operations.hpp"

namespace policyfit {

/// Selects a head's distribution or its training distribution.
enum class PolicyMode { evaluation, training };

/// P policies of one architecture as tensors, which act and train together in standardised units.
class PolicyStack {
 public:
  explicit PolicyStack(std::span<const Policy* const> policies,
                       torch::TensorOptions options = torch::kFloat);
  explicit PolicyStack(const Policy& policy, torch::TensorOptions options = torch::kFloat)
      : PolicyStack(std::array{&policy}, options) {}

  /// Each policy's distributions at its `observations` [P, B, O], differentiable in both the
  /// parameters and the observations. A stack of one policy accepts any P.
  Distribution operator()(const Tensor& observations) const;
  /// [P, outputs, B]: the backbone's outputs.
  Tensor forward(const Tensor& inputs) const;
  /// `Head::select_actions` for a stack of one policy.
  Matrix select_actions(const Tensor& observations, RandomStream* noise) const {
    return head_->select_actions(bind_network(), observations, sd_limits_, noise);
  }

  /// [P, flat_size]: all parameters, in the backbone's flat layout.
  const Tensor& parameters() const { return parameters_; }
  /// Multiplies the weights, but not the biases, by `factor`.
  void decay_weights(double factor) const;
  void store_parameters(std::span<Policy* const> policies) const;

  kernels::Precision precision = kernels::Precision::single;
  PolicyMode mode = PolicyMode::evaluation;

 private:
  Network bind_network() const {
    return [stack = *this](const Tensor& inputs) { return stack.forward(inputs); };
  }

  std::shared_ptr<const Head> head_;
  std::shared_ptr<const Backbone> backbone_;
  int input_count_;
  Tensor parameters_;
  Tensor sd_limits_;
  Tensor bounds_;
  mutable Tensor decay_mask_;  ///< Created on first use.
};

}  // namespace policyfit
