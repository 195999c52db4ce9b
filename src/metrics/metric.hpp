#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "exact/mixture.hpp"
#include "simulation/summary.hpp"

// The table of scalar metrics. Seed averages, intervals, JSON, CSV and text tables iterate over it.

namespace policyfit {

/// What one policy produced, either with sampled actions or with its mean action.
struct PolicyOutcomes {
  std::optional<BandProbabilities> band;
  std::optional<RolloutSummary> rollouts;
  std::span<const double> returns;
};

/// One policy's predictions on test rows, in the user's units.
struct RowPredictions {
  const Matrix& actions;  ///< The demonstrated ones.
  /// The policy's actions, deterministic if `noise` is null. A chunk adds further columns.
  std::function<Matrix(RandomStream* noise)> act;
  std::vector<double> log_likelihoods;  ///< Of `actions`; empty for a policy without a density.
  std::vector<double> coverage;         ///< Likewise: 1 within its 99% highest-density region.
};

/// Where results.csv and the tables list a metric. Those of `world`, `reward` and `environment`
/// appear only in such runs; the tables name the columns of `decision` and `support` one by one.
enum class MetricGroup { decision, support, world, reward, environment, held_out, json_only };

/// An interval always covers the spread over seeds, and over episodes or blocks of rows if the
/// metric scores those. `root_mean` is the root of the mean score, with the delta method.
/// `proportion` is at least as wide as Wilson's interval for the count of rollouts or rows.
enum class IntervalKind { mean, root_mean, proportion };

enum class MetricFormat { number, percent, nats, action_distance };

struct Metric {
  std::string key;  ///< In results.json and results.csv.
  MetricGroup group = MetricGroup::held_out;
  std::string heading;  ///< Of a table column.
  std::string title;    ///< Of a chart.
  std::string subject;  ///< Of the report's first sentence, if runs are compared by this metric.
  std::string legend;   ///< Printed below the held-out table.
  MetricFormat format = MetricFormat::number;
  Interval range{-infinity, infinity};
  IntervalKind interval = IntervalKind::mean;
  int loss_sign = 0;     ///< 1 if lower is better, −1 if higher is; 0 skips the paired test.
  int column_order = 0;  ///< Columns of a group are sorted by this, and then by registration.
  bool at_mean = false;  ///< It reads the outcomes of the mean action.
  bool for_demonstrations = false;  ///< The demonstrations have it too.

  // At most one is set. With none, the value is a by-product that the evaluator assigns.
  std::function<OptionalMetric(const PolicyOutcomes&)> compute;
  std::function<std::span<const double>(const PolicyOutcomes&)> score_episodes;
  std::function<std::vector<double>(const RowPredictions&)> score_rows;  ///< Empty if undefined.

  bool is_percentage() const { return format == MetricFormat::percent; }
};

/// Appends to the table; throws std::invalid_argument for a duplicate key. Neither function may be
/// called during a run.
void register_metric(Metric metric);
void unregister_metric(std::string_view key);

/// In the order of the JSON keys.
std::span<const Metric> get_metrics();
/// In column order.
std::vector<const Metric*> get_metrics(MetricGroup group);
/// Throws std::invalid_argument for an unknown key.
const Metric& get_metric(std::string_view key);
/// The same metric for the mean action, or null.
const Metric* find_at_mean_metric(const Metric& metric);

/// A value for each metric of the table, by its key.
class Metrics {
 public:
  OptionalMetric& operator[](std::string_view key) { return values_[get_metric(key).key]; }
  OptionalMetric operator[](std::string_view key) const {
    const auto found = values_.find(get_metric(key).key);
    return found == values_.end() ? std::nullopt : found->second;
  }
  /// Sets the metrics that have `compute` or `score_episodes`.
  void set_from_outcomes(const PolicyOutcomes& sampled, const PolicyOutcomes& at_mean);

 private:
  std::map<std::string, OptionalMetric> values_;
};

/// Over the length of `first`.
double compute_squared_distance(std::span<const double> first, std::span<const double> second);

}  // namespace policyfit
