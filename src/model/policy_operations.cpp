#include "model/policy_operations.hpp"

namespace policyfit {
namespace {

void assign_values(Parameter& parameter, const Tensor& values) {
  TORCH_CHECK(values.numel() == parameter.row_count() * parameter.column_count(), parameter.name,
              ": expected shape ", at::IntArrayRef(parameter.shape), ", got ", values.sizes());
  const Tensor floats = values.to(torch::kFloat).contiguous();
  parameter.values.assign(get_slice(floats, 0), get_slice(floats, 0) + floats.numel());
}

/// Replaces each matrix that reads the inputs by `transform` of it.
void replace_inputs(Policy& policy, const Scaling& observations, const auto& transform) {
  policy.observations = observations;
  for (Parameter& parameter : policy.parameters) {
    if (!parameter.reads_inputs) continue;
    const Tensor weight = transform(to_matrix(parameter));
    parameter.shape[1] = policy.input_count();
    assign_values(parameter, weight);
  }
}

}  // namespace

Tensor to_matrix(const Parameter& parameter) {
  return at::tensor(parameter.values).view({parameter.row_count(), parameter.column_count()});
}

Policy make_zero_policy(const Standardisation& standardisation, const Architecture& architecture) {
  Policy policy{standardisation, architecture};
  policy.parameters = make_backbone(policy)->parameters();
  for (Parameter& each : policy.parameters)
    each.values.resize(each.row_count() * each.column_count());
  return policy;
}

Policy make_linear_policy(const Standardisation& standardisation, Architecture architecture,
                          const Tensor& weight, const Tensor& bias) {
  architecture.backbone = mlp_backbone;
  architecture.hidden.clear();
  Policy policy = make_zero_policy(standardisation, architecture);
  for (Parameter& each : policy.parameters) assign_values(each, each.is_matrix() ? weight : bias);
  return policy;
}

void compose_inputs(Policy& policy, const Scaling& observations, const Tensor& map) {
  const Tensor full_map = torch::block_diag({map, torch::eye(policy.head_input_count())});
  replace_inputs(policy, observations, [&](const Tensor& weight) { return weight.mm(full_map); });
}

void reindex_inputs(Policy& policy, const Scaling& observations,
                    std::vector<std::int64_t> indices) {
  for (int i = 0; i < policy.head_input_count(); ++i)
    indices.push_back(observations.input_count() + i);
  replace_inputs(policy, observations, [&](const Tensor& weight) {
    return weight.new_zeros({weight.size(0), policy.input_count()})
        .index_copy_(1, at::tensor(indices), weight);
  });
}

void set_output_bias(Policy& policy, const Tensor& bias) {
  for (Parameter& each : policy.parameters) {
    if (each.writes_outputs && !each.is_matrix()) assign_values(each, bias);
  }
}

void transform_outputs(Policy& policy, const OutputAffineMap& map) {
  const auto& [centre, gain, shift] = map;
  for (Parameter& each : policy.parameters) {
    if (!each.writes_outputs) continue;
    assign_values(each, each.is_matrix()
                            ? to_matrix(each) * gain.unsqueeze(1)
                            : centre + gain * (at::tensor(each.values) - centre) + shift);
  }
}

void copy_hidden_parameters(const Policy& source, Policy& policy) {
  for (std::size_t i = 0; Parameter& each : policy.parameters) {
    const Parameter& original = source.parameters[i++];
    if (!each.writes_outputs) assign_values(each, to_matrix(original));
  }
}

void copy_output_parameters(const Policy& source, Policy& policy,
                            const std::function<Tensor(const Tensor&)>& select) {
  for (std::size_t i = 0; Parameter& each : policy.parameters) {
    const Parameter& original = source.parameters[i++];
    if (each.writes_outputs) assign_values(each, select(to_matrix(original)));
  }
}

}  // namespace policyfit
