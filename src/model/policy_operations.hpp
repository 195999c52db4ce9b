#pragma once

#include "model/backbone.hpp"

// Creates and edits policies by their parameters' roles, so each operation serves any backbone.

namespace policyfit {

/// A policy whose parameters are all 0.
Policy make_zero_policy(const Standardisation& standardisation, const Architecture& architecture);
/// A policy with outputs = `weight` [outputs, inputs] · inputs + `bias` for the given head.
Policy make_linear_policy(const Standardisation& standardisation, Architecture architecture,
                          const Tensor& weight, const Tensor& bias);

/// Makes `policy` read `observations`, of which `map` [old O, new O] gives its previous ones.
void compose_inputs(Policy& policy, const Scaling& observations, const Tensor& map);
/// The same where its previous input i is the new input `indices[i]`.
void reindex_inputs(Policy& policy, const Scaling& observations, std::vector<std::int64_t> indices);

void set_output_bias(Policy& policy, const Tensor& bias);

/// output ↦ centre + gain · (output − centre) + shift, where each is [outputs].
struct OutputAffineMap {
  Tensor centre;
  Tensor gain;
  Tensor shift;
};
void transform_outputs(Policy& policy, const OutputAffineMap& map);

/// Copies the parameters that do not write outputs from a `source` with the same backbone.
void copy_hidden_parameters(const Policy& source, Policy& policy);
/// Copies the other parameters through `select`, from [source outputs, n] to [outputs, n].
void copy_output_parameters(const Policy& source, Policy& policy,
                            const std::function<Tensor(const Tensor&)>& select);

/// [rows, columns]: a copy of the values, with one column for a vector.
Tensor to_matrix(const Parameter& parameter);

}  // namespace policyfit
