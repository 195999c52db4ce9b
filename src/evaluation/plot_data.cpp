#include "evaluation/plot_data.hpp"

#include <map>
#include <ranges>

#include "data/column_statistics.hpp"
#include "data/subsets.hpp"
#include "evaluation/step_prediction.hpp"
#include "model/actor.hpp"
#include "training/standardisation.hpp"

namespace policyfit {
namespace {

constexpr std::size_t bin_count = 6;

/// A column's quantile bin at each row, and the range of its values without sentinels.
struct BinnedColumn {
  BinnedColumn(const Matrix& table, std::size_t column) {
    const std::vector<double> sorted = sample_sorted_column(table, column);
    const std::span<const double> inliers = remove_sentinels(sorted);
    range = {inliers.front(), inliers.back()};
    for (std::size_t row = 0; row < table.rows; ++row) {
      // By the middle rank, so that equal values share a bin and two levels do not.
      const auto [first, last] = std::ranges::equal_range(sorted, table(row, column));
      const std::size_t twice_rank = (first - sorted.begin()) + (last - sorted.begin());
      bin.push_back(std::min(twice_rank * bin_count / (2 * sorted.size()), bin_count - 1));
    }
  }
  bool is_in_range(double value) const { return range.low <= value && value <= range.high; }

  std::vector<std::size_t> bin;
  Interval range;
};

double compute_mutual_information(const BinnedColumn& first, const BinnedColumn& second) {
  std::array<std::array<double, bin_count>, bin_count> joint{};
  std::array<double, bin_count> first_marginal{}, second_marginal{};
  const double share = 1 / static_cast<double>(first.bin.size());
  for (std::size_t row = 0; row < first.bin.size(); ++row) {
    joint[first.bin[row]][second.bin[row]] += share;
    first_marginal[first.bin[row]] += share;
    second_marginal[second.bin[row]] += share;
  }
  double sum = 0;
  for (std::size_t i = 0; i < bin_count; ++i) {
    for (std::size_t j = 0; j < bin_count; ++j)
      sum += joint[i][j] > 0
                 ? joint[i][j] * std::log(joint[i][j] / first_marginal[i] / second_marginal[j])
                 : 0;
  }
  return sum;
}

/// One action's distribution at each row.
std::vector<Marginal> get_row_marginals(const Distribution& q, std::size_t action,
                                        std::size_t row_count) {
  std::vector<Marginal> marginals;
  const std::optional<Squash> squash = q.get_squash(action);
  for (Mixture& mixture : q.compute_marginals(action))
    marginals.emplace_back(std::move(mixture), squash);
  marginals.resize(row_count, Marginal(marginals[0]));
  return marginals;
}

}  // namespace

void add_scatter_plots(const Policy& policy, const Demonstrations& rows, PlotData& plots) {
  constexpr std::size_t max_points = 400;
  const std::size_t plot_count = plots.size() <= 2 ? 3 : plots.size() <= 6 ? 2 : 1;
  std::vector<BinnedColumn> observations;
  observations.reserve(rows.observations.columns);
  for (std::size_t i = 0; i < rows.observations.columns; ++i)
    observations.emplace_back(rows.observations, i);
  const Demonstrations sample = subsample_rows(rows, max_points);
  const Actor actor(policy);
  const Matrix inputs = make_policy_inputs(policy, sample);
  RandomStream random(0);
  const Matrix means = actor.select_actions(inputs);
  const Matrix draws = actor.select_actions(inputs, &random);

  for (std::size_t index = 0; index < plots.size(); ++index) {
    const std::size_t a = plots.at(index).action;
    const BinnedColumn action(rows.actions, a);
    std::multimap<double, std::size_t, std::greater<>> ranked;
    for (std::size_t i = 0; i < observations.size(); ++i) {
      if (observations[i].range.low < observations[i].range.high)
        ranked.emplace(compute_mutual_information(observations[i], action), i);
    }
    for (const auto [information, i] : ranked | std::views::take(plot_count)) {
      ScatterPlotData& scatter =
          plots.at(index).observations.emplace_back(rows.observation_names[i]);
      for (std::size_t row = 0; row < sample.row_count(); ++row) {
        const double observed = sample.observations(row, i);
        if (!observations[i].is_in_range(observed) || !action.is_in_range(sample.actions(row, a))) {
          ++scatter.outlier_count;
          continue;
        }
        scatter.demonstrations.push_back({observed, sample.actions(row, a)});
        scatter.policy.push_back({observed, means(row, a), draws(row, a)});
      }
    }
  }
}

void add_episode_plots(const Policy& policy, const Demonstrations& rows, PlotData& plots) {
  const Distribution q = predict_step(policy, rows);
  const Matrix means = Actor(policy).select_actions(make_policy_inputs(policy, rows));
  for (std::size_t index = 0; index < plots.size(); ++index) {
    ActionPlotData& plot = plots.at(index);
    for (std::size_t row = 0;
         const Marginal& action : get_row_marginals(q, plot.action, rows.row_count())) {
      plot.episode.push_back({rows.actions(row, plot.action), means(row, plot.action),
                              action.compute_quantile(0.05), action.compute_quantile(0.95)});
      ++row;
    }
  }
}

void add_calibration_plots(const Policy& policy, const Demonstrations& test_rows, PlotData& plots) {
  if (!policy.architecture.head.is_stochastic) return;
  // A flow's intervals come from a fixed number of draws, so fewer rows get more draws each.
  const Demonstrations rows =
      subsample_rows(test_rows, policy.architecture.head.has_closed_form ? 4000 : 256);
  const Distribution q = predict_step(policy, rows);
  for (std::size_t index = 0; index < plots.size(); ++index) {
    ActionPlotData& plot = plots.at(index);
    plot.calibration.resize(calibration_levels.size());
    double total = 0;
    for (std::size_t row = 0;
         const Marginal& action : get_row_marginals(q, plot.action, rows.row_count())) {
      const double value = action.squash
                               ? action.squash->clamp_to_interior(rows.actions(row, plot.action))
                               : rows.actions(row, plot.action);
      const BandProbabilities shares = action.compute_probabilities({value, value});
      const double weight = rows.get_weight(row++);
      for (std::size_t i = 0; i < calibration_levels.size(); ++i)
        plot.calibration[i] +=
            std::abs(shares.above - shares.below) <= calibration_levels[i] ? weight : 0;
      total += weight;
    }
    for (double& share : plot.calibration) share /= total;
  }
}

}  // namespace policyfit
