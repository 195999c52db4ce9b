#include "model/predict.hpp"

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/windows.hpp"
#include "model/gaussian_mixture.hpp"
#include "model/policy_stack.hpp"

namespace policyfit {
namespace {

/// The empirical distribution of `count` samples at each row of `inputs` [rows, O].
Distribution sample_distribution(const PolicyStack& stack, const Tensor& inputs,
                                 std::int64_t actions, std::int64_t count) {
  const std::int64_t rows = inputs.size(0);
  const Tensor noise = allocate_floats({1, 1, actions, rows * count});
  // The noise is stratified within each row or, for one sample per row, across rows.
  RandomStream(0).fill_stratified(std::span(get_slice(noise, 0), noise.numel()),
                                  count > 1 ? count : rows);
  const Tensor x = stack(inputs.repeat_interleave(count, 0).unsqueeze(0)).draw(noise);
  return make_point_masses(x.view({1, actions, rows, count}).permute({0, 3, 1, 2}));
}

}  // namespace

Tensor standardise_rows(const Matrix& values, const Scaling& scaling) {
  Tensor table = allocate_floats({static_cast<std::int64_t>(values.rows), scaling.input_count()});
  auto* data = table.data_ptr<float>();
  for (std::size_t row = 0; row < values.rows; ++row) {
    scaling.encode_row(values.row(row).data(), data + row * scaling.input_count());
  }
  return table;
}

Distribution predict_distribution(const Policy& policy, const Matrix& observations,
                                  std::int64_t sample_count) {
  const PolicyStack stack(policy);
  const Tensor inputs = standardise_rows(observations, policy.observations);
  return (policy.architecture.head.has_closed_form
              ? stack(inputs.unsqueeze(0))
              : sample_distribution(stack, inputs, policy.actions.size(), sample_count))
      .to_user_units(policy.actions);
}

Tensor encode_columns(const Tensor& values, const Scaling& scaling) {
  const auto to_tensor = [&](const std::vector<double>& numbers) {
    return at::tensor(numbers).to(values.device());
  };
  std::vector<double> limits(scaling.size());
  std::vector<double> periods(scaling.size());
  for (int i = 0; i < scaling.size(); ++i) {
    limits[i] = scaling.get_limit(i);
    periods[i] = scaling.get_period(i);
  }
  const Tensor period = to_tensor(periods);
  Tensor distance = values.to(torch::kDouble) - to_tensor(scaling.offset);
  distance = distance - period * (distance.detach() / period.where(period > 0, 1)).round();
  Tensor inputs =
      (distance / to_tensor(scaling.scale)).clamp(-to_tensor(limits), to_tensor(limits));
  for (const int i : scaling.circular) {
    const Tensor radians = distance.narrow(-1, i, 1) * (2 * std::numbers::pi / periods[i]);
    inputs = torch::cat({inputs.slice(-1, 0, i), radians.sin() * std::numbers::sqrt2,
                         inputs.slice(-1, i + 1), radians.cos() * std::numbers::sqrt2},
                        -1);
  }
  return inputs;
}

Tensor decode_inputs(const Tensor& inputs, const Scaling& scaling) {
  Tensor values =
      inputs.slice(-1, 0, scaling.size()) * at::tensor(scaling.scale).to(inputs.options());
  for (int extra = scaling.size(); const int i : scaling.circular) {
    const Tensor radians = inputs.narrow(-1, i, 1).atan2(inputs.narrow(-1, extra++, 1));
    values =
        values.slice_scatter(radians * (scaling.period[i] / (2 * std::numbers::pi)), -1, i, i + 1);
  }
  return values + at::tensor(scaling.offset).to(inputs.options());
}

Policy remap_observations(const Policy& policy, const std::vector<std::string>& step_names) {
  const std::vector<std::string> names =
      make_windowed_names(step_names, policy.get_step_actions(), policy.architecture.window);
  const Scaling& source = policy.observations;
  if (source.names == names) return policy;
  const std::vector zeros(names.size(), 0.0), ones(names.size(), 1.0);
  Scaling scaling{.names = names, .offset = zeros, .scale = ones, .limit = ones, .period = zeros};
  std::vector<std::int64_t> indices;
  for (int i = 0; i < source.size(); ++i) {
    const auto index = find_name(source.names[i], names);
    if (!index) {
      throw InputError(
          "a saved policy observes '{}', which is not among the scenario's observations [{}]; add "
          "it to them",
          source.names[i], fmt::join(step_names, ", "));
    }
    scaling.offset[*index] = source.offset[i];
    scaling.scale[*index] = source.scale[i];
    scaling.limit[*index] = source.get_limit(i);
    scaling.period[*index] = source.get_period(i);
    indices.push_back(static_cast<std::int64_t>(*index));
  }
  for (const int column : source.circular) {
    indices.push_back(scaling.input_count());
    scaling.circular.push_back(static_cast<int>(indices[column]));
  }
  Policy result = policy;
  reindex_inputs(result, scaling, std::move(indices));
  return result;
}

}  // namespace policyfit
