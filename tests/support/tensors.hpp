#pragma once

#include <cstdlib>

#include <torch/types.h>

#include "core/random.hpp"

namespace policyfit::testing {

/// Options that select the unfused LibTorch path: float32 on POLICYFIT_TEST_DEVICE if that is set,
/// otherwise float64 on the CPU.
inline torch::TensorOptions get_unfused_tensor_options() {
  const char* device = std::getenv("POLICYFIT_TEST_DEVICE");
  return device != nullptr ? torch::TensorOptions(torch::Device(device)) : torch::kDouble;
}

inline torch::Tensor make_normal_tensor(RandomStream& random, at::IntArrayRef sizes) {
  torch::Tensor values = torch::empty(sizes);
  for (float& value : std::span(values.data_ptr<float>(), values.numel()))
    value = static_cast<float>(random.draw_normal());
  return values;
}

/// max |actual − expected| / max(1, max |expected|).
inline double compute_max_relative_error(const torch::Tensor& actual,
                                         const torch::Tensor& expected) {
  return ((actual - expected).abs().max() / expected.abs().max().clamp_min(1)).item<double>();
}

}  // namespace policyfit::testing
