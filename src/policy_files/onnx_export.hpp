#pragma once

#include "core/files.hpp"
#include "model/policy.hpp"

namespace policyfit {

/// The type of a model's inputs and outputs. The network between them is always float32.
enum class Precision { float32, float64 };

/// Writes the policy as an ONNX model from `observations` [batch, observations] to its head's
/// outputs, in the user's units. Throws InputError if float32 is too imprecise for a column.
void export_onnx(const Policy& policy, const Path& path, Precision precision);

}  // namespace policyfit
