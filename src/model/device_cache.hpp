#pragma once

#include <torch/types.h>

namespace policyfit {

/// `constant` with the device and dtype of `options`. The copy is cached for the lifetime of
/// `constant`, so neither may be modified.
torch::Tensor get_device_copy(const torch::Tensor& constant, torch::TensorOptions options);

}  // namespace policyfit
