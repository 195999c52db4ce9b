#include "training/standardisation.hpp"

#include <algorithm>
#include <cmath>

#include "data/column_statistics.hpp"

namespace policyfit {
namespace {

/// A distinct value of a column, and its row count.
struct ValueCount {
  double value;
  double count;
};

std::vector<ValueCount> count_levels(std::span<const double> sorted) {
  std::vector<ValueCount> levels;
  for (const double value : sorted) {
    if (levels.empty() || levels.back().value != value) levels.push_back({value, 0});
    ++levels.back().count;
  }
  return levels;
}

/// The moments of a column winsorised to the central 99% of the sorted `inliers`.
Gaussian compute_winsorised_moments(const Matrix& values, std::size_t column,
                                    std::span<const double> weights,
                                    std::span<const double> inliers) {
  const Interval central{get_quantile(inliers, 0.005), get_quantile(inliers, 0.995)};
  return compute_column_moments(values, column, weights,
                                central.low < central.high ? std::optional(central) : std::nullopt);
}

void append_scaling(Scaling& scaling, Gaussian moments) {
  scaling.offset.push_back(moments.mean);
  const double magnitude = moments.mean != 0 ? std::abs(moments.mean) : 1;
  scaling.scale.push_back(moments.sd > 0 ? moments.sd : magnitude);
}

/// Rises from 0 at `low` to 1 at `high`.
double compute_ramp(double value, double low, double high) {
  return std::clamp((value - low) / (high - low), 0.0, 1.0);
}

/// The sd that smooths the levels of a grid, such as whole hours, into one density. It is 0 for few
/// levels, such as a keyboard's, and for a grid with holes, since those levels are separate modes.
double compute_grid_sd(const std::vector<ValueCount>& levels, double row_count) {
  // The step is the median gap, weighted by the repeat count of the rarer of its two levels.
  std::vector<ValueCount> gaps;
  double repeats = 0;
  for (std::size_t i = 1; i < levels.size(); ++i) {
    gaps.push_back({levels[i].value - levels[i - 1].value,
                    std::min(levels[i].count, levels[i - 1].count) - 1});
    repeats += gaps.back().count;
  }
  if (repeats == 0) return 0;
  std::ranges::sort(gaps, {}, &ValueCount::value);
  double cumulative = 0;
  const auto reaches_median = [&](ValueCount gap) {
    return (cumulative += gap.count) >= repeats / 2;
  };
  const double step = std::ranges::find_if(gaps, reaches_median)->value;

  double entropy = 0;
  for (const ValueCount& level : levels)
    entropy += level.count / row_count * std::log(row_count / level.count);
  double hole_fraction = 0;
  for (const ValueCount& gap : gaps)
    hole_fraction += gap.value > 1.5 * step ? gap.count / row_count : 0;
  return step / 2 * compute_ramp(std::exp(entropy), 8, 14) *
         (1 - compute_ramp(hole_fraction, 0.005, 0.02));
}

}  // namespace

std::span<const double> remove_sentinels(std::span<const double> sorted) {
  std::size_t split = 0;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (split == 0 || sorted[i] - sorted[i - 1] > sorted[split] - sorted[split - 1]) split = i;
  }
  if (split == 0) return sorted;
  const auto low = sorted.first(split);
  const auto high = sorted.subspan(split);
  for (const auto& [kept, dropped] : {std::pair(low, high), std::pair(high, low)}) {
    const double range = kept.back() - kept.front();
    if (range == 0 || sorted[split] - sorted[split - 1] < 20 * range) continue;
    const bool is_rare = 20 * dropped.size() <= sorted.size();
    if (is_rare || (count_levels(dropped).size() <= 3 && count_levels(kept).size() >= 8))
      return remove_sentinels(kept);
  }
  // With sentinels on both sides, each inflates the range in the test of the other.
  if (count_levels(sorted).size() < 10) return sorted;
  const auto inner = std::span(std::ranges::upper_bound(sorted, sorted.front()),
                               std::ranges::lower_bound(sorted, sorted.back()));
  const double min_gap = std::min(inner.front() - sorted.front(), sorted.back() - inner.back());
  return min_gap >= 20 * (inner.back() - inner.front()) ? inner : sorted;
}

double estimate_sd_floor(const Demonstrations& rows, std::size_t action) {
  const std::vector<double> sorted = sample_sorted_column(rows.actions, action);
  const std::vector<ValueCount> levels = count_levels(sorted);
  const auto count = static_cast<double>(sorted.size());
  const double sd =
      compute_winsorised_moments(rows.actions, action, rows.weights, remove_sentinels(sorted)).sd;
  // A component can collapse onto a repeated value, or onto one row of a small sample.
  const double mode_fraction = std::ranges::max(levels, {}, &ValueCount::count).count / count;
  return std::max(
      sd / 100 * std::max(10 / std::max(count, 10.0), compute_ramp(mode_fraction, 0.005, 0.05)),
      compute_grid_sd(levels, count));
}

void set_angles(Scaling& observations, const Demonstrations& rows, std::vector<double> periods) {
  observations.period = std::move(periods);
  for (int i = 0; i < observations.size(); ++i) {
    if (observations.period[i] == 0) continue;
    const std::vector<double> sorted = sample_sorted_column(rows.observations, i);
    if (get_quantile(sorted, 0.995) - get_quantile(sorted, 0.005) > observations.period[i] / 2)
      observations.circular.push_back(i);
  }
}

Standardisation fit_standardisation(const Demonstrations& rows, std::optional<double> sd_floor) {
  Standardisation result{{rows.observation_names}, {rows.action_names}};
  Scaling& observations = result.observations;
  for (std::size_t i = 0; i < rows.observations.columns; ++i) {
    const std::vector<double> sorted = sample_sorted_column(rows.observations, i);
    const std::span<const double> inliers = remove_sentinels(sorted);
    append_scaling(observations,
                   compute_winsorised_moments(rows.observations, i, rows.weights, inliers));
    const double max_deviation =
        std::max(observations.offset[i] - inliers.front(), inliers.back() - observations.offset[i]);
    observations.limit.push_back(
        std::clamp(2 * max_deviation / observations.scale[i], 10.0, Scaling::max_limit));
  }
  for (std::size_t a = 0; a < rows.actions.columns; ++a) {
    append_scaling(result.actions, compute_column_moments(rows.actions, a, rows.weights));
    const double scale = result.actions.scale[a];
    // Single precision is unreliable below 10⁻⁴ of the scale.
    const double floor =
        sd_floor.value_or(std::max(estimate_sd_floor(rows, a), scale / 1e4)) / scale;
    const std::vector<double> sorted = sample_sorted_column(rows.actions, a);
    result.sd_floor.push_back(static_cast<float>(floor));
    result.sd_ceiling.push_back(
        static_cast<float>(std::max({(sorted.back() - sorted.front()) / scale, 2.0, 2 * floor})));
  }
  return result;
}

}  // namespace policyfit
