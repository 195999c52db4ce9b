#pragma once

#include "core/json.hpp"
#include "data/demonstrations.hpp"
#include "exact/exact_result.hpp"
#include "metrics/metric.hpp"
#include "simulation/world.hpp"

// Results as plain data; result_json.cpp gives their JSON keys. Rates are fractions, KL and
// log-likelihood are in nats, and the rest is in the user's units. The primary action is the
// collision band's, or the first if there is no band.

namespace policyfit {

struct DemonstrationsResult {
  std::size_t row_count = 0;
  std::size_t episode_count = 0;
  std::vector<double> mean;  ///< Per action.
  std::vector<double> sd;
  std::vector<double> mean_at_risk;  ///< Over the rows at risk; empty if all rows are.
  std::vector<double> sd_at_risk;
  bool first_decisions = false;           ///< The rows at risk are the first of each episode.
  Metrics metrics;                        ///< Those marked `for_demonstrations`.
  std::optional<BandProbabilities> band;  ///< In closed form for a known mixture, else counted.
  std::optional<RolloutSummary> rollouts;
  std::vector<SkippedRows> skipped;
  std::vector<std::string> notes;
};

/// The hyperparameters that policies were trained with.
struct TrainingResult {
  bool chosen = false;  ///< On held-out rows, rather than given or by default.
  int steps = 0;
  double learning_rate = 0;
  double sharpness = 1;
  double weight_decay = 0;
  std::string features;  ///< The network's inputs: all, screened, linear or none.
  std::string covariance;
  bool gated = false;
  bool calibrated = false;
  bool warm_start = false;  ///< Initialised from the fitted density's weights.
};

/// The density p that objectives and KLs refer to.
struct TargetResult {
  bool fitted = false;
  int component_count = 0;
  OptionalMetric collision_rate;  ///< Its probability in the band.
  std::optional<int> fold_count;  ///< Of its cross-validation; none if no rows could be held out.
  std::optional<TrainingResult> training;
  OptionalMetric misfit;  ///< Its probability in regions without held-out demonstrations.
  bool fails_check = false;
  std::optional<std::string> policy;  ///< The saved density, relative to the run directory.
  OptionalMetric held_out_log_likelihood;
  std::vector<double> sd_floor;
  std::vector<double> modes;  ///< Of the primary action, ascending.
  std::vector<double> mode_shares;
  Mixture mixture;  ///< If it is known and does not depend on the observations.
  std::optional<Reward> reward{};
};

struct ComponentResult {
  double weight = 0;
  std::vector<double> mean;
  std::vector<double> sd;
};

/// One policy's action statistics, averaged over the test rows, and its metrics; or the means of
/// both over seeds.
struct PolicySummary {
  std::vector<double> mean;  ///< Per action; empty for a failed seed.
  std::vector<double> sd;
  std::vector<double> mean_at_risk;  ///< As for the demonstrations.
  std::vector<double> sd_at_risk;
  std::optional<BandProbabilities> band;
  std::vector<double> mode_shares;
  /// The mean action moves between modes with the observation, so `mean` describes none of them.
  bool switches_side = false;
  std::vector<bool> switches;  ///< The same for each plotted action.
  Metrics metrics;
};

/// 95% intervals, by metric key.
using MetricIntervals = std::map<std::string, Interval>;

/// A metric's mean score in each independent block of rows; empty if it is undefined.
struct BlockMeans {
  std::vector<double> means;
  std::vector<double> weights;
};

/// Gives intervals and paired tests the sampling variance of the rows. Not in results.json.
struct BlockScores {
  std::map<std::string, BlockMeans> by_metric;
  std::size_t row_count = 0;

  BlockMeans get_means(const std::string& key) const {
    return by_metric.contains(key) ? by_metric.at(key) : BlockMeans();
  }
};

/// The held-out metrics of a baseline or of the fitted density.
struct BaselineResult {
  std::string name;
  Metrics metrics;
  MetricIntervals intervals;
  BlockScores blocks;
};
constexpr const char* fitted_density_name = "fitted density";

/// The origin of the test rows. With `training`, only the held-out metrics are cross-validated.
enum class TestSource { held_out, files, fresh, training };

struct SeedResult : PolicySummary {
  std::optional<std::string> failure;  ///< Why there are no metrics.
  std::string start;                   ///< The start that it was trained from.
  /// Its objective is clearly above the exact optimum's or the best that another seed reached.
  bool worse_optimum = false;
  std::vector<ComponentResult> components;        ///< A mixture head's.
  std::optional<BandProbabilities> band_at_mean;  ///< Not serialised.
  std::optional<RolloutSummary> rollouts;
  std::optional<RolloutSummary> rollouts_at_mean;
  std::vector<double> returns;  ///< Of each episode in a Gymnasium environment.
  std::vector<double> returns_at_mean;
  std::optional<std::string> policy;        ///< Relative to the run directory.
  std::optional<std::string> trajectories;  ///< The same, for a sample of its rollouts.

  PolicyOutcomes get_outcomes() const { return {band, rollouts, returns}; }
  PolicyOutcomes get_outcomes_at_mean() const {
    return {band_at_mean, rollouts_at_mean, returns_at_mean};
  }
};

/// Seeds that converged to the same optimum, and their means.
struct SeedGroup : PolicySummary {
  std::vector<int> seeds;  ///< Indices into `ConfigResult::seeds`.
  bool worse_optimum = false;
  std::optional<ExactProjection> exact;  ///< The nearest exact optimum.
};

/// An action's marginal density over the test rows, at `ActionPlotData::actions`.
using DensityCurve = std::vector<double>;

/// One action against one observation.
struct ScatterPlotData {
  std::string observation;
  std::vector<std::array<double, 2>> demonstrations;  ///< A sample: observation, action.
  std::vector<std::array<double, 3>> policy;  ///< The same rows: observation, mean, sampled action.
  std::size_t outlier_count = 0;              ///< Rows omitted for holding a sentinel value.
};

/// The nominal probabilities of the central intervals in a calibration plot.
constexpr std::array calibration_levels = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};

/// The plots of one action. Those of a single policy are of the first seed of the first group.
struct ActionPlotData {
  std::size_t action = 0;
  std::vector<double> actions;  ///< The centres of equal bins; densities are means over a bin.
  DensityCurve demonstrations;
  DensityCurve target;
  std::vector<DensityCurve> groups;           ///< One per seed group.
  std::vector<ScatterPlotData> observations;  ///< Those with the highest mutual information.
  /// Along a held-out episode: the demonstrated action, the policy's deterministic one, and the
  /// ends of its central 90% interval.
  std::vector<std::array<double, 4>> episode;
  std::vector<double> calibration;  ///< The held-out actions in the interval of each level.
};

/// What charts need besides the metrics. Not in results.json.
struct PlotData : ActionPlotData {  // Of the primary action.
  std::vector<ActionPlotData> other_actions;
  std::vector<int> steps;
  std::vector<std::vector<double>> losses;  ///< Per seed, up to each of `steps`; empty if failed.
  std::vector<std::vector<std::array<double, 2>>> held_out_losses;  ///< For some seeds: step, loss.

  std::size_t size() const { return 1 + other_actions.size(); }
  const ActionPlotData& at(std::size_t i) const { return i == 0 ? *this : other_actions.at(i - 1); }
  ActionPlotData& at(std::size_t i) { return i == 0 ? *this : other_actions.at(i - 1); }
};

/// The policies after one round of DAgger.
struct DaggerRound {
  std::size_t label_count = 0;  ///< Per seed, up to this round.
  RolloutSummary rollouts;      ///< Pooled over seeds.
  OptionalMetric mean_return;   ///< In a Gymnasium environment, with sampled actions.
};

/// One config at one sweep point. Its summary is the mean over the seeds that did not fail, but
/// `mean` and `sd` are empty if the seeds form several groups.
struct ConfigResult : PolicySummary {
  std::string name;
  Json sweep = Json::object();
  std::string objective_type;  ///< Empty for a saved policy.
  std::string head;            ///< As a saved policy names it.
  std::vector<std::string> actions;
  std::vector<std::string> units;  ///< One for each action, if they differ.
  std::vector<std::string> observations;
  std::optional<Divergence> divergence;  ///< The objective, if the groups have exact optima.
  std::size_t primary_action = 0;
  std::optional<Interval> collision_band;
  std::optional<World> world;
  std::optional<std::string> environment;  ///< The id of a Gymnasium environment.
  DemonstrationsResult demonstrations;
  TargetResult target;
  std::optional<TrainingResult> training;  ///< None for a saved policy.
  std::optional<TestSource> test_source;   ///< None if the policies had no held-out evaluation.
  std::vector<BaselineResult> baselines;   ///< The fitted density, if any, is the last.
  BlockScores blocks;
  std::optional<RolloutSummary> rollouts;  ///< Pooled over seeds.
  std::optional<RolloutSummary> rollouts_at_mean;
  std::vector<DaggerRound> dagger_rounds;  ///< From round 0, which only clones.
  MetricIntervals intervals;
  bool resampled = false;  ///< The intervals cover the sampling variance of the training data.
  double failed_share = 0;
  double worse_optimum_share = 0;
  std::vector<SeedGroup> groups;
  std::vector<SeedResult> seeds;
  std::vector<std::string> notes;  ///< Sentences that explain an unexpected result.
  PlotData plot_data;
};

struct RunResult : RunDescription {
  std::vector<ConfigResult> results;  ///< By sweep point, then in the order of `compare`.
};

}  // namespace policyfit
