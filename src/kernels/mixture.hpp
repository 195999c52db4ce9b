#pragma once

#include <cstddef>

namespace policyfit {

/// The rows of a packed mixture of Gaussians: means, log sds, log weights where there are several
/// components, and couplings where the actions are correlated. Each column is one distribution.
/// With e = x − mean, a component has eₐ = sdₐ εₐ + Σ_{b<a} couplingₐᵦ eᵦ for ε ~ N(0, I). This is
/// the modified Cholesky decomposition, in which sdₐ is conditional on the earlier actions.
struct MixtureLayout {
  std::ptrdiff_t component_count;
  std::ptrdiff_t action_count;
  bool correlated = false;

  std::ptrdiff_t get_mean_row(std::ptrdiff_t k, std::ptrdiff_t a) const {
    return k * action_count + a;
  }
  std::ptrdiff_t get_log_sd_row(std::ptrdiff_t k, std::ptrdiff_t a) const {
    return get_mean_row(component_count + k, a);
  }
  std::ptrdiff_t get_log_weight_row(std::ptrdiff_t k) const {
    return 2 * component_count * action_count + k;
  }
  std::ptrdiff_t pair_count() const {
    return correlated ? action_count * (action_count - 1) / 2 : 0;
  }
  std::ptrdiff_t get_coupling_row(std::ptrdiff_t k, std::ptrdiff_t a, std::ptrdiff_t b) const {
    return get_log_weight_row(component_count > 1 ? component_count : 0) + k * pair_count() +
           a * (a - 1) / 2 + b;
  }
  std::ptrdiff_t row_count() const { return get_coupling_row(component_count, 0, 0); }

  bool operator==(const MixtureLayout&) const = default;
};

namespace kernels {

/// One policy's distributions over a batch.
struct MixtureBatch {
  MixtureLayout layout;
  const float* packed;          ///< [layout.row_count(), column_count]
  std::ptrdiff_t column_count;  ///< `batch_size`, or 1 if the batch shares one distribution.
  std::ptrdiff_t batch_size;
};

/// Turns a network's outputs into a packed mixture, in place: sd = min(floor + exp(raw), ceiling)
/// and weights = softmax(logits). `sd_limits` holds each action's floor, then the ceilings.
void apply_head(MixtureLayout layout, const float* sd_limits, std::ptrdiff_t column_count,
                float* outputs);
/// Converts the gradient of `apply_head`'s result to that of the network's outputs, in place.
void apply_head_backward(const MixtureBatch& q, const float* sd_limits, float* gradient);

/// `result` [samples, batch] = log Σₖ wₖ Nₖ(x) for x [samples, actions, batch].
void log_prob(const MixtureBatch& q, const float* x, std::ptrdiff_t sample_count, float* result);
/// Adds to `packed_gradient` and `x_gradient`; either may be null.
void log_prob_backward(const MixtureBatch& q, const float* x, std::ptrdiff_t sample_count,
                       const float* result, const float* result_gradient, float* packed_gradient,
                       float* x_gradient);

/// Multiplies the gradient of each mean by sd² / (the batch mean of Σₖ wₖ sdₖ² for that action).
void scale_gradient_by_variance(const MixtureBatch& q, float* gradient);

/// x = mean + sd · noise, both [components, actions, batch], for independent actions.
void draw_samples(const MixtureBatch& q, const float* noise, float* x);
/// Adds to `packed_gradient`.
void draw_samples_backward(const MixtureBatch& q, const float* noise, const float* x_gradient,
                           float* packed_gradient);

/// The batch mean of Σₖ wₖ valuesₖ, for values [components, batch].
float compute_expectation(const MixtureBatch& q, const float* values);
/// Adds to `packed_gradient` and `values_gradient`; either may be null.
void compute_expectation_backward(const MixtureBatch& q, const float* values, float result_gradient,
                                  float* packed_gradient, float* values_gradient);

}  // namespace kernels
}  // namespace policyfit
