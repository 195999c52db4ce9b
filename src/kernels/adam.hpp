#pragma once

#include <cstddef>

namespace policyfit::kernels {

/// m += (1 − β₁)(g − m), v += (1 − β₂)(g² − v), parameter −= rate · m / (√v + ε). The caller folds
/// Adam's bias correction into `rate` and `epsilon`.
struct AdamStep {
  float learning_rate;
  float beta1;
  float beta2;
  float epsilon;
};

/// `count` is a multiple of 16.
void apply_adam_step(const AdamStep& step, std::ptrdiff_t count, const float* gradient, float* m,
                     float* v, float* parameters);

}  // namespace policyfit::kernels
