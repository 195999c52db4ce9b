#include "evaluation/overlap.hpp"

#include "core/random.hpp"
#include "data/subsets.hpp"
#include "evaluation/step_prediction.hpp"
#include "model/predict.hpp"
#include "training/training_set.hpp"

namespace policyfit {
namespace {

constexpr std::int64_t draw_count = 16384;

std::vector<std::uint32_t> sample_row_indices(const Demonstrations& rows) {
  std::vector<std::uint32_t> indices(draw_count);
  RandomStream random(1);
  RowSampler(rows.row_count(), rows.weights).draw_stratified(random, indices);
  return indices;
}

}  // namespace

OverlapEstimator::OverlapEstimator(const Policy& reference, const RewardTarget* reward,
                                   const Demonstrations& rows)
    : actions_(reference.actions),
      reward_(reward),
      rows_(rows),
      row_indices_(sample_row_indices(rows)),
      reference_(reward != nullptr ? reward->get_distribution()
                                   : predict_at_sampled_rows(reference)),
      rare_threshold_(reference_.find_rare_threshold(
          reward != nullptr ? torch::zeros(1) : reference_.distribution.log_weights())) {}

Distribution OverlapEstimator::predict_at_sampled_rows(const Policy& policy) const {
  if (!policy.architecture.head.has_closed_form) {
    const Matrix inputs = make_policy_inputs(policy, select_rows(rows_, row_indices_));
    return predict_distribution(policy, inputs, 1)
        .take_first_actions(actions_.size())
        .to_standard_units(actions_);
  }
  const Distribution q = predict_step(policy, rows_).to_standard_units(actions_);
  return q.parameters().size(2) > 1
             ? q.replace_parameters(q.parameters().index_select(2, make_index_tensor(row_indices_)))
             : q;
}

OverlapEstimator::Samples::Samples(Distribution source) : distribution(std::move(source)) {
  const Tensor noise =
      torch::empty({1, distribution.component_count(), distribution.action_count(), draw_count});
  RandomStream(2).fill_stratified(std::span(noise.data_ptr<float>(), noise.numel()), draw_count);
  x = distribution.draw(noise);
  log_density = distribution.log_prob(x);
}

double OverlapEstimator::Samples::find_rare_threshold(const Tensor& log_weights) const {
  const Tensor weights = log_weights.exp().expand_as(log_density).contiguous();
  std::vector<std::pair<float, float>> draws(log_density.numel());
  const float* density = log_density.const_data_ptr<float>();
  const float* weight = weights.const_data_ptr<float>();
  for (auto& draw : draws) draw = {*density++, *weight++};
  std::ranges::make_heap(draws, std::greater());
  for (double tail_weight = 0.01 * draw_count; (tail_weight -= draws.front().second) > 0;
       draws.pop_back()) {
    std::ranges::pop_heap(draws, std::greater());
  }
  return draws.front().first;
}

Metrics OverlapEstimator::estimate_metrics(const Policy& policy) const {
  Metrics metrics;
  const Samples samples(predict_at_sampled_rows(policy));
  const Distribution& p = reference_.distribution;
  const Distribution& q = samples.distribution;
  const Tensor log_p = p.log_prob(samples.x);
  metrics["rare_share"] = q.expectation((log_p < rare_threshold_).to(torch::kFloat)).item<double>();
  if (reward_ != nullptr) {
    const RewardDensity& density = reward_->density();
    metrics["mean_reward"] =
        density.reward.temperature * (q.expectation(log_p).item<double>() -
                                      std::log(actions_.scale[0]) + density.log_normaliser());
  }
  if (!policy.architecture.head.has_density) return metrics;

  // A KL is never negative, but its estimate can be by a rounding error.
  const auto estimate_kl = [](const Distribution& distribution,
                              const Tensor& log_ratio) -> OptionalMetric {
    const auto value = distribution.expectation(log_ratio).item<double>();
    return std::isfinite(value) ? OptionalMetric(std::max(0.0, value)) : std::nullopt;
  };
  metrics["reverse_kl"] = estimate_kl(q, samples.log_density - log_p);
  metrics["forward_kl"] = estimate_kl(p, reference_.log_density - q.log_prob(reference_.x));
  return metrics;
}

}  // namespace policyfit
