#include "training/calibration.hpp"

#include <torch/csrc/autograd/autograd.h>

#include "model/gaussian_mixture.hpp"
#include "model/policy_stack.hpp"

namespace policyfit {
namespace {

/// [outputs], averaged over a sample of the rows.
Tensor compute_mean_outputs(const PolicyStack& policy, const TrainingSet& data) {
  const Tensor observations = data.observations.index_select(0, data.sample_rows(1024));
  return policy.forward(observations.unsqueeze(0))[0].mean(1);
}

/// Minimises `loss` from `x` within [low, high]. Rprop is invariant to the scale of the gradient.
Tensor minimise_by_rprop(const std::function<Tensor(const Tensor&)>& loss, Tensor x,
                         const Tensor& low, const Tensor& high) {
  constexpr int iterations = 30;
  std::vector<float> step_sizes(x.numel(), 0.1F);
  std::vector<float> directions(x.numel());
  for (int i = 0; i < iterations; ++i) {
    const Tensor leaf = copy_floats(x).requires_grad_();
    const Tensor gradient = torch::autograd::grad({loss(leaf)}, {leaf})[0].contiguous();
    for (std::int64_t j = 0; j < x.numel(); ++j) {
      const float slope = get_slice(gradient, 0)[j];
      const float direction = slope > 0 ? 1.0F : slope < 0 ? -1.0F : 0.0F;
      const float agreement = direction * directions[j];
      step_sizes[j] = std::min(1.0F, step_sizes[j] * (agreement < 0 ? 0.5F : 1 + 0.4F * agreement));
      directions[j] = agreement < 0 ? 0 : direction;
      float& value = get_slice(x, 0)[j];
      value = std::clamp(value - step_sizes[j] * directions[j], get_slice(low, 0)[j],
                         get_slice(high, 0)[j]);
    }
  }
  return x;
}

/// [A]: the increase of a Gaussian's sd floor that heavy-tailed `errors` [A, rows] require.
Tensor compute_tail_floor(const Tensor& errors, const Tensor& sds, double row_count) {
  // An outlier may recur where σ is smallest. For residuals above 5σ, require that the lowest
  // decile of σ be at least residual / √row_count.
  const Tensor max_outlier = (errors * (errors > 5 * sds)).amax(1);
  return (max_outlier / std::sqrt(row_count) - sds.quantile(0.1, 1)).relu();
}

struct OutOfFoldPredictions {
  Tensor outputs;  ///< [1, outputs, rows]
  Tensor centres;  ///< [1, outputs, rows]: the mean outputs of each row's policy.
  Tensor actions;  ///< [1, 1, A, rows], unsquashed.
  double distinct_row_count;
};

OutOfFoldPredictions predict_out_of_fold(std::span<const Policy> fold_policies,
                                         const CrossValidation& data, std::int64_t max_rows) {
  std::vector<Tensor> outputs, centres, actions;
  double distinct_row_count = 0;
  for (std::size_t i = 0; i < fold_policies.size(); ++i) {
    const RowIndices& held_out = data.folds[i].held_out_rows;
    const std::int64_t count =
        std::min(max_rows / std::ssize(fold_policies), 4 * std::ssize(held_out));
    const Tensor rows = data.make_subset(held_out).sample_rows(count);
    const PolicyStack policy(fold_policies[i]);
    outputs.push_back(
        policy.forward(data.full_set.observations.index_select(0, rows).unsqueeze(0)));
    centres.push_back(
        compute_mean_outputs(policy, data.full_set).view({1, -1, 1}).expand_as(outputs[i]));
    actions.push_back(data.full_set.actions.index_select(0, rows).t());
    distinct_row_count += static_cast<double>(std::min(count, std::ssize(held_out)));
  }
  Tensor x = torch::cat(actions, 1).view({1, 1, data.full_set.actions.size(1), -1});
  const Tensor bounds = standardise_bounds(fold_policies[0].architecture, fold_policies[0].actions);
  if (bounds.defined()) x = TanhTransform(bounds).invert_squash(x);
  return {torch::cat(outputs, 2), torch::cat(centres, 2), x, distinct_row_count};
}

}  // namespace

void Calibration::apply_correction(Policy& policy, const TrainingSet& data) const {
  if (!gain.defined()) return;
  const Tensor centre = compute_mean_outputs(PolicyStack(policy), data);
  transform_outputs(policy, {.centre = centre, .gain = gain, .shift = shift});
  torch::from_blob(policy.sd_floor.data(), floor.sizes()).add_(floor);
}

Calibration fit_calibration(std::span<const Policy> fold_policies, const CrossValidation& data,
                            double max_row_loss, std::int64_t max_rows) {
  const Policy& policy = fold_policies[0];
  if (!policy.architecture.head.has_gaussian_outputs) return {};
  const MixtureLayout layout = get_layout(policy.architecture, policy.actions.size());
  const std::int64_t action_count = layout.action_count;
  const auto [outputs, centres, actions, distinct_row_count] =
      predict_out_of_fold(fold_policies, data, max_rows);
  const Tensor deviations = outputs - centres;

  // The parameters are each action's gain and shift of the raw sd and its log floor, then one gain
  // for the logits and one for the couplings.
  const std::int64_t sd_count = layout.component_count * action_count;
  const std::int64_t logit_count = layout.component_count > 1 ? layout.component_count : 0;
  const auto pack_parameters = [&](double gain, double shift, const Tensor& log_floor) {
    return torch::cat({torch::full(action_count, gain), torch::full(action_count, shift),
                       log_floor.expand(action_count), torch::full(2, gain)});
  };
  const auto unpack_parameters = [&](const Tensor& x) {
    const std::vector<Tensor> groups = x.split(action_count);
    return Calibration{torch::cat({torch::ones(sd_count), groups[0].repeat(layout.component_count),
                                   x[-2].expand(logit_count),
                                   x[-1].expand(layout.component_count * layout.pair_count())}),
                       torch::constant_pad_nd(groups[1].repeat(layout.component_count),
                                              {sd_count, layout.row_count() - 2 * sd_count}),
                       groups[2].exp()};
  };
  const auto correct_outputs = [&](const Calibration& trial) {
    const Tensor all =
        (centres + trial.shift.unsqueeze(1)).addcmul(trial.gain.unsqueeze(1), deviations);
    std::vector<Tensor> raw = all.tensor_split({sd_count, 2 * sd_count}, 1);
    raw[1] = (raw[1].clamp_max(20).exp() + trial.floor.repeat(layout.component_count).unsqueeze(1))
                 .log();
    return torch::cat(raw, 1);
  };
  const auto decode_outputs = [head = make_head(policy),
                               limits = make_sd_limits(policy)](const Tensor& raw) {
    return head->make_distribution(std::identity(), raw, limits);
  };
  const auto compute_nll = [&](const Tensor& raw) {
    return -decode_outputs(raw).log_prob(actions).clamp_min(-max_row_loss).mean();
  };
  const auto compute_loss = [&](const Tensor& x) {
    return compute_nll(correct_outputs(unpack_parameters(x)));
  };

  const Tensor typical_log_sd = outputs[0]
                                    .narrow(0, sd_count, sd_count)
                                    .mean(1)
                                    .view({-1, action_count})
                                    .amin(0)
                                    .clamp(-12, 0);
  const Tensor best = minimise_by_rprop(compute_loss, pack_parameters(1, 0, typical_log_sd - 2),
                                        pack_parameters(0, -5, torch::full(1, -16.0)),
                                        pack_parameters(1, 10, torch::full(1, 2.0)));
  // Each parameter improves the loss by 1 / (2 · distinct_row_count) by chance alone.
  const double min_improvement = 0.002 + static_cast<double>(best.numel()) / distinct_row_count;
  const bool is_overfitted =
      (compute_nll(outputs) - compute_loss(best)).item<double>() > min_improvement;
  Calibration result{torch::ones(layout.row_count()), torch::zeros(layout.row_count()),
                     torch::zeros(action_count)};
  if (is_overfitted) result = unpack_parameters(best);
  if (layout.component_count == 1 && !std::isfinite(max_row_loss)) {
    const GaussianParameters q = decode_outputs(correct_outputs(result))
                                     .unpack_gaussians()
                                     .convert_covariance(Covariance::diagonal);
    const Tensor errors = (actions - q.means)[0][0].abs();
    const Tensor sds = q.log_sds[0][0].exp();
    Tensor increase = compute_tail_floor(errors, sds, distinct_row_count);
    // Maximum-likelihood sds can leave the 99% interval far too narrow; require 97% coverage.
    if (is_overfitted)
      increase =
          increase.maximum((errors / compute_normal_quantile(0.995) - sds).quantile(0.97, 1));
    result.floor = result.floor + increase;
  }
  return is_overfitted || result.floor.any().item<bool>() ? result : Calibration();
}

}  // namespace policyfit
