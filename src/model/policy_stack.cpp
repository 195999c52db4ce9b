#include "model/policy_stack.hpp"

namespace policyfit {

PolicyStack::PolicyStack(std::span<const Policy* const> policies, torch::TensorOptions options)
    : head_(make_head(*policies[0])),
      backbone_(make_backbone(*policies[0])),
      input_count_(policies[0]->input_count()),
      parameters_(torch::empty({std::ssize(policies), backbone_->flat_size()})) {
  std::vector<Tensor> limits;
  std::vector<Tensor> bounds;
  for (std::int64_t p = 0; p < std::ssize(policies); ++p) {
    backbone_->pack_parameters(policies[p]->parameters, get_slice(parameters_, p));
    limits.push_back(make_sd_limits(*policies[p]));
    bounds.push_back(standardise_bounds(policies[p]->architecture, policies[p]->actions));
  }
  if (bounds[0].defined()) bounds_ = torch::cat(bounds).to(options);
  parameters_ = parameters_.to(options);
  sd_limits_ = torch::cat(limits).to(options);
}

Distribution PolicyStack::operator()(const Tensor& observations) const {
  const auto make =
      mode == PolicyMode::training ? &Head::make_training_distribution : &Head::make_distribution;
  return (*head_.*make)(bind_network(), observations, sd_limits_).apply_squash(bounds_);
}

Tensor PolicyStack::forward(const Tensor& inputs) const {
  const std::int64_t policy_count = parameters_.size(0);
  if (policy_count == 1 && inputs.dim() == 3 && inputs.size(0) > 1) {
    return forward(inputs.flatten(0, 1).unsqueeze(0))[0]
        .unflatten(1, {inputs.size(0), -1})
        .transpose(0, 1);
  }
  TORCH_CHECK(inputs.dim() == 3 && inputs.size(0) == policy_count && inputs.size(2) == input_count_,
              "observations: expected shape [", policy_count, ", batch, ", input_count_, "], got ",
              inputs.sizes());
  if (input_count_ == 0 && inputs.size(1) > 1)  // All rows are equal.
    return forward(inputs.narrow(1, 0, 1)).expand({-1, -1, inputs.size(1)}).contiguous();
  return backbone_->forward_flat(parameters_, inputs, precision);
}

void PolicyStack::decay_weights(double factor) const {
  const Tensor values = parameters_.tensor_data();
  if (!decay_mask_.defined()) decay_mask_ = backbone_->make_decay_mask().to(values.options());
  values.addcmul_(values, decay_mask_, factor - 1);
}

void PolicyStack::store_parameters(std::span<Policy* const> policies) const {
  const Tensor floats = parameters_.detach().to(torch::kCPU, torch::kFloat);
  for (std::int64_t p = 0; p < std::ssize(policies); ++p)
    backbone_->unpack_parameters(get_slice(floats, p), policies[p]->parameters);
}

}  // namespace policyfit
