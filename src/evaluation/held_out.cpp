#include "evaluation/held_out.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "evaluation/step_prediction.hpp"
#include "model/actor.hpp"
#include "model/predict.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_block_count = 40;

/// [rows]: whether the actions `x` lie in the 99% highest-density region of q, before any squash. A
/// component has less density than ℓ with the probability that χ² exceeds 2 (its log peak − ℓ).
/// That is exact for one Gaussian and for well-separated components.
Tensor is_covered(const Distribution& q, const Tensor& x) {
  const Tensor log_density = q.apply_squash({}).log_prob(q.unsquashed(x)).flatten();
  const GaussianParameters components = q.unpack_gaussians();
  const auto dimension = static_cast<double>(q.action_count());
  const Tensor peaks = components.log_weights - components.log_sds.sum(2) -
                       dimension / 2 * std::log(2 * std::numbers::pi);
  const Tensor half_distance = (peaks[0] - log_density).relu();
  if (q.component_count() == 1)
    return 2 * half_distance[0] <= compute_chi_squared_quantile(dimension, 0.01);
  const Tensor tails = torch::igammac(torch::full(1, dimension / 2), half_distance);
  return (components.log_weights[0].exp() * tails).sum(0) >= 0.01;
}

std::vector<double> copy_to_doubles(const Tensor& values) {
  const Tensor flat = values.to(torch::kDouble).contiguous();
  return {flat.const_data_ptr<double>(), flat.const_data_ptr<double>() + flat.numel()};
}

}  // namespace

BlockMeans compute_block_means(std::span<const double> scores, const Demonstrations& rows) {
  if (scores.empty()) return {};
  const std::size_t count =
      std::min(max_block_count, rows.episodes.empty() ? rows.row_count() : rows.episode_count());
  BlockMeans blocks{std::vector<double>(count), std::vector<double>(count)};
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    const std::size_t block =
        rows.episodes.empty() ? row * count / rows.row_count() : rows.episodes[row] % count;
    blocks.means[block] += rows.get_weight(row) * scores[row];
    blocks.weights[block] += rows.get_weight(row);
  }
  for (std::size_t block = 0; block < count; ++block) blocks.means[block] /= blocks.weights[block];
  return std::isfinite(compute_mean(blocks.means)) ? blocks : BlockMeans();
}

BlockScores score_policy(const Policy& policy, const Demonstrations& rows) {
  const Actor actor(policy);
  const Matrix inputs = make_policy_inputs(policy, rows);
  RowPredictions predictions{
      rows.actions, [&](RandomStream* noise) { return actor.select_actions(inputs, noise); }};
  if (policy.architecture.head.has_density) {
    Scaling step = policy.actions;
    step.names = rows.action_names;
    const Distribution q = predict_step(policy, rows).to_standard_units(step);
    const Tensor actions = standardise_rows(rows.actions, step).t().unsqueeze(0).unsqueeze(0);
    predictions.log_likelihoods =
        copy_to_doubles(q.log_prob(actions).flatten() -
                        at::tensor(step.scale).slice(0, 0, step.size()).log().sum());
    predictions.coverage = copy_to_doubles(is_covered(q, actions));
  }
  BlockScores scores{.row_count = rows.row_count()};
  for (const Metric& metric : get_metrics()) {
    if (metric.score_rows)
      scores.by_metric[metric.key] = compute_block_means(metric.score_rows(predictions), rows);
  }
  return scores;
}

BlockScores average_scores(std::span<const BlockScores> scores) {
  BlockScores average = scores.empty() ? BlockScores() : scores[0];
  for (auto& [key, blocks] : average.by_metric) {
    for (std::size_t i = 1; i < scores.size(); ++i) {
      const std::vector<double> next = scores[i].get_means(key).means;
      if (next.size() != blocks.means.size()) blocks = {};
      for (std::size_t block = 0; block < blocks.means.size(); ++block)
        blocks.means[block] += (next[block] - blocks.means[block]) / static_cast<double>(i + 1);
    }
  }
  return average;
}

BlockScores concatenate_scores(std::span<const BlockScores> scores) {
  BlockScores total = scores.empty() ? BlockScores() : scores[0];
  for (std::size_t i = 1; i < scores.size(); ++i) {
    total.row_count += scores[i].row_count;
    for (auto& [key, blocks] : total.by_metric) {
      const BlockMeans next = scores[i].get_means(key);
      if (next.means.empty()) blocks = {};
      if (blocks.means.empty()) continue;
      std::ranges::copy(next.means, std::back_inserter(blocks.means));
      std::ranges::copy(next.weights, std::back_inserter(blocks.weights));
    }
  }
  return total;
}

void set_held_out_metrics(const BlockScores& scores, Metrics& metrics) {
  for (const Metric& metric : get_metrics()) {
    if (!metric.score_rows) continue;
    const auto [means, weights] = scores.get_means(metric.key);
    double value = means.empty() ? infinity : estimate_mean(means, weights).mean;
    if (metric.interval == IntervalKind::root_mean) value = std::sqrt(value);
    metrics[metric.key] = std::isfinite(value) ? OptionalMetric(value) : std::nullopt;
  }
}

void add_row_variance(const BlockScores& scores, const Metrics& metrics,
                      MetricIntervals& intervals) {
  // Blocks can agree by chance, above all on 0 or 1, so a proportion includes Wilson's interval.
  const auto include_wilson_interval = [&](const std::string& key, double trial_count) {
    if (!metrics[key] || trial_count == 0) return;
    const Interval wilson = compute_wilson_interval(*metrics[key], trial_count);
    Interval& interval = intervals.try_emplace(key, wilson).first->second;
    interval = {std::min(interval.low, wilson.low), std::max(interval.high, wilson.high)};
  };
  const auto row_count = static_cast<double>(scores.row_count);
  for (const auto& [key, blocks] : scores.by_metric) {
    if (blocks.means.empty() || !metrics[key]) continue;
    const Metric& metric = get_metric(key);
    const double value = *metrics[key];
    if (OptionalMetric margin = estimate_mean(blocks.means, blocks.weights).compute_margin()) {
      if (metric.interval == IntervalKind::root_mean) *margin *= 0.5 / std::max(value, 1e-300);
      Interval& interval = intervals.try_emplace(key, Interval{value, value}).first->second;
      interval = {std::max(metric.range.low, value - std::hypot(value - interval.low, *margin)),
                  std::min(metric.range.high, value + std::hypot(interval.high - value, *margin))};
    }
    if (metric.score_rows && metric.interval == IntervalKind::proportion)
      include_wilson_interval(key, row_count);
  }
  // A band's collision rates are over the rows at risk only.
  const auto [rates, weights] = scores.get_means("collision_rate");
  if (rates.empty()) return;
  const double at_risk = std::min(std::accumulate(weights.begin(), weights.end(), 0.0), row_count);
  include_wilson_interval("collision_rate_at_mean", at_risk);
  // The sampled rate is a mean of probabilities, and resembles a count only if few rows dominate.
  const Estimate rate = estimate_mean(rates, weights);
  if (rate.standard_error >= rate.mean / 4) include_wilson_interval("collision_rate", at_risk);
}

}  // namespace policyfit
