#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "metrics/metric.hpp"

namespace policyfit {

Metric make_energy_score_metric();

namespace {

Metric make_at_mean_metric(Metric metric) {
  metric.key += "_at_mean";
  metric.at_mean = true;
  metric.for_demonstrations = false;
  return metric;
}

OptionalMetric compute_collision_rate(const PolicyOutcomes& outcomes) {
  if (outcomes.rollouts) return outcomes.rollouts->collision_rate;
  return outcomes.band ? OptionalMetric(outcomes.band->inside) : std::nullopt;
}

OptionalMetric compute_success_rate(const PolicyOutcomes& outcomes) {
  return outcomes.rollouts ? OptionalMetric(outcomes.rollouts->success_rate) : std::nullopt;
}

OptionalMetric compute_failure_rate(const PolicyOutcomes& outcomes) {
  return outcomes.rollouts ? OptionalMetric(outcomes.rollouts->get_failure_rate()) : std::nullopt;
}

std::vector<double> compute_squared_errors(const RowPredictions& predictions) {
  const Matrix predicted = predictions.act(nullptr);
  std::vector<double> errors(predictions.actions.rows);
  for (std::size_t row = 0; row < errors.size(); ++row) {
    errors[row] = compute_squared_distance(predictions.actions.row(row), predicted.row(row)) /
                  static_cast<double>(predictions.actions.columns);
  }
  return errors;
}

// clang-format off
std::vector<Metric> make_built_in_metrics() {
  using enum MetricGroup;
  using enum MetricFormat;
  using enum IntervalKind;
  const Metric collision_rate{
      .key = "collision_rate", .group = decision, .heading = "collisions",
      .title = "Collision rate", .subject = "The collision rate", .format = percent,
      .range = {0, 1}, .interval = proportion, .for_demonstrations = true,
      .compute = compute_collision_rate};
  const Metric success_rate{
      .key = "success_rate", .group = world, .heading = "success", .title = "Success rate",
      .format = percent, .range = {0, 1}, .interval = proportion, .for_demonstrations = true,
      .compute = compute_success_rate};
  const Metric failure_rate{
      .key = "failure_rate", .group = json_only, .heading = "failures", .title = "Failure rate",
      .subject = "The share of rollouts that fail", .format = percent, .range = {0, 1},
      .interval = proportion, .for_demonstrations = true, .compute = compute_failure_rate};
  const Metric mean_return{
      .key = "mean_return", .group = environment, .heading = "return", .title = "Return",
      .subject = "The mean return", .score_episodes = &PolicyOutcomes::returns};
  return {
      {.key = "objective", .group = decision},
      {.key = "forward_kl", .group = decision, .heading = "p‖q", .title = "Forward KL",
       .format = nats, .range = {0, infinity}},
      {.key = "reverse_kl", .group = decision, .heading = "q‖p", .title = "Reverse KL",
       .format = nats, .range = {0, infinity}},
      collision_rate, make_at_mean_metric(collision_rate),
      success_rate, make_at_mean_metric(success_rate),
      failure_rate, make_at_mean_metric(failure_rate),
      mean_return, make_at_mean_metric(mean_return),
      {.key = "mean_reward", .group = reward, .heading = "reward", .title = "Mean reward",
       .subject = "The mean reward", .for_demonstrations = true},
      {.key = "rare_share", .group = support, .heading = "rare", .title = "Share of rare actions",
       .subject = "The share of actions where demonstrations are rare", .format = percent,
       .range = {0, 1}},
      {.key = "coverage", .group = support, .heading = "coverage", .format = percent,
       .range = {0, 1}},
      {.key = "held_out_rmse", .heading = "RMSE", .format = action_distance, .range = {0, infinity},
       .interval = root_mean, .loss_sign = 1, .score_rows = compute_squared_errors},
      make_energy_score_metric(),
      {.key = "held_out_log_likelihood", .heading = "log-likelihood", .format = nats,
       .loss_sign = -1, .score_rows = &RowPredictions::log_likelihoods},
      {.key = "held_out_coverage", .heading = "coverage", .format = percent, .range = {0, 1},
       .interval = proportion, .score_rows = &RowPredictions::coverage},
  };
}
// clang-format on

std::vector<Metric>& get_metric_table() {
  static std::vector<Metric> table = make_built_in_metrics();
  return table;
}

const Metric* find_metric(std::string_view key) {
  const auto found = std::ranges::find(get_metric_table(), key, &Metric::key);
  return found == get_metric_table().end() ? nullptr : &*found;
}

}  // namespace

void register_metric(Metric metric) {
  if (find_metric(metric.key) != nullptr)
    throw std::invalid_argument(fmt::format("metric '{}' is already registered", metric.key));
  get_metric_table().push_back(std::move(metric));
}

void unregister_metric(std::string_view key) {
  std::erase_if(get_metric_table(), [&](const Metric& metric) { return metric.key == key; });
}

std::span<const Metric> get_metrics() { return get_metric_table(); }

std::vector<const Metric*> get_metrics(MetricGroup group) {
  std::vector<const Metric*> metrics;
  for (const Metric& metric : get_metrics()) {
    if (metric.group == group) metrics.push_back(&metric);
  }
  std::ranges::stable_sort(metrics, {}, &Metric::column_order);
  return metrics;
}

const Metric& get_metric(std::string_view key) {
  if (const Metric* metric = find_metric(key)) return *metric;
  throw std::invalid_argument(fmt::format("metric '{}' is not registered", key));
}

const Metric* find_at_mean_metric(const Metric& metric) {
  return find_metric(metric.key + "_at_mean");
}

void Metrics::set_from_outcomes(const PolicyOutcomes& sampled, const PolicyOutcomes& at_mean) {
  for (const Metric& metric : get_metrics()) {
    const PolicyOutcomes& outcomes = metric.at_mean ? at_mean : sampled;
    if (metric.compute) values_[metric.key] = metric.compute(outcomes);
    if (metric.score_episodes && !metric.score_episodes(outcomes).empty())
      values_[metric.key] = compute_mean(metric.score_episodes(outcomes));
  }
}

double compute_squared_distance(std::span<const double> first, std::span<const double> second) {
  double sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i)
    sum += (first[i] - second[i]) * (first[i] - second[i]);
  return sum;
}

}  // namespace policyfit
