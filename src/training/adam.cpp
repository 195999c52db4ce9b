#include "training/adam.hpp"

#include <cmath>

#include "kernels/adam.hpp"
#include "model/fused.hpp"

namespace policyfit {
namespace {

constexpr double beta1 = 0.9;
/// Gradients shrink by 10³ near a narrow peak. With the usual 0.999, early gradients would dominate
/// the second moment, and keep the updates tiny, for most of a run.
constexpr double beta2 = 0.99;
constexpr double epsilon = 1e-8;

}  // namespace

Adam::Adam(const Tensor& parameters)
    : parameters_(parameters.detach()),
      first_moment_(torch::zeros_like(parameters_)),
      second_moment_(torch::zeros_like(parameters_)),
      device_step_count_(parameters_.new_zeros({})) {}

void Adam::step(const Tensor& gradient, double learning_rate) {
  if (!is_fusable(parameters_)) {
    at::_fused_adam_(parameters_, gradient.contiguous(), first_moment_, second_moment_, {},
                     device_step_count_.add_(1), learning_rate, beta1, beta2, /*weight_decay=*/0,
                     epsilon, /*amsgrad=*/false,
                     /*maximize=*/false);
    return;
  }
  ++step_count_;
  const double root_correction = std::sqrt(1 - std::pow(beta2, step_count_));
  const double step_size = learning_rate * root_correction / (1 - std::pow(beta1, step_count_));
  const kernels::AdamStep step{static_cast<float>(step_size), beta1, beta2,
                               static_cast<float>(epsilon * root_correction)};
  kernels::apply_adam_step(step, parameters_.numel(), get_slice(gradient.contiguous(), 0),
                           get_slice(first_moment_, 0), get_slice(second_moment_, 0),
                           get_slice(parameters_, 0));
}

}  // namespace policyfit
