#pragma once

#include <torch/types.h>

namespace policyfit {

/// Adam on one flat buffer, which it updates in place.
class Adam {
 public:
  explicit Adam(const torch::Tensor& parameters);

  void step(const torch::Tensor& gradient, double learning_rate);

 private:
  torch::Tensor parameters_;
  torch::Tensor first_moment_, second_moment_;
  int step_count_ = 0;
  torch::Tensor device_step_count_;  ///< The step count of the LibTorch path.
};

}  // namespace policyfit
