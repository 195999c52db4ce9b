#pragma once

#include "core/matrix.hpp"
#include "model/distribution.hpp"

// Applies one policy to rows in the user's units.

namespace policyfit {

/// [rows, inputs]: the network's inputs, as floats.
Tensor standardise_rows(const Matrix& values, const Scaling& scaling);

/// The same for tensors [..., columns], in doubles and differentiable, and its inverse.
Tensor encode_columns(const Tensor& values, const Scaling& scaling);
Tensor decode_inputs(const Tensor& inputs, const Scaling& scaling);

/// The policy's distribution at each row of `observations`, in doubles, computed on this thread. A
/// head without a closed form gives `sample_count` seeded samples per row, as point masses.
Distribution predict_distribution(const Policy& policy, const Matrix& observations,
                                  std::int64_t sample_count = 16);

/// An equivalent policy that reads the columns `step_names` at each step and ignores the extra
/// ones. Throws InputError if they lack one of its observations.
Policy remap_observations(const Policy& policy, const std::vector<std::string>& step_names);

}  // namespace policyfit
