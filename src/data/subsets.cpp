#include "data/subsets.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include "core/statistics.hpp"

namespace policyfit {
namespace {

constexpr std::size_t min_episode_blocks = 10;
/// Each of these matrices is either empty or has one row per demonstration.
constexpr std::array row_matrices = {&Demonstrations::observations, &Demonstrations::actions,
                                     &Demonstrations::states, &Demonstrations::past,
                                     &Demonstrations::future};

std::vector<RowIndices> group_by_episode(const Demonstrations& data) {
  std::vector<RowIndices> episodes(data.episode_count());
  for (std::uint32_t row = 0; row < data.row_count(); ++row)
    episodes[data.episodes[row]].push_back(row);
  return episodes;
}

/// Splits the rows into equal runs of at least `length`, but into at least `min_count` if possible.
std::vector<RowIndices> split_into_runs(std::size_t row_count, double length,
                                        std::size_t min_count) {
  const auto count = static_cast<std::size_t>(static_cast<double>(row_count) / length);
  std::vector<RowIndices> runs(std::min(row_count, std::max(count, min_count)));
  for (std::uint32_t i = 0; i < row_count; ++i) runs[i * runs.size() / row_count].push_back(i);
  return runs;
}

/// 1 + 2 Σ ρ(lag), summed while pairs of lags stay positive (Geyer's initial positive sequence).
double compute_autocorrelation_time(std::vector<double> values) {
  const double mean = compute_mean(values);
  for (double& value : values) value -= mean;
  const auto compute_covariance = [&](std::ptrdiff_t lag) {
    return std::inner_product(values.begin() + lag, values.end(), values.begin(), 0.0);
  };
  const double variance = compute_covariance(0);
  double time = -1;
  // The autocorrelation varies slowly at large lags, so one pair approximates `pairs` of them.
  for (std::ptrdiff_t lag = 0, pairs = 1; variance > 0 && lag + 1 < std::ssize(values);
       lag += 2 * pairs) {
    const double pair = (compute_covariance(lag) + compute_covariance(lag + 1)) / variance;
    if (pair <= 0) break;
    pairs = 1 + lag / 16;
    time += 2 * pair * static_cast<double>(pairs);
  }
  return std::max(time, 1.0);
}

}  // namespace

Demonstrations select_rows(const Demonstrations& data, std::span<const std::uint32_t> rows) {
  Demonstrations result{.observation_names = data.observation_names,
                        .action_names = data.action_names};
  for (const auto matrix : row_matrices) {
    if ((data.*matrix).rows < data.row_count()) continue;
    result.*matrix = Matrix(rows.size(), (data.*matrix).columns);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::ranges::copy((data.*matrix).row(rows[i]), (result.*matrix).row(i).begin());
  }
  std::unordered_map<std::uint32_t, std::uint32_t> new_ids;
  for (const std::uint32_t row : rows) {
    if (!data.weights.empty()) result.weights.push_back(data.weights[row]);
    if (!data.at_risk.empty()) result.at_risk.push_back(data.at_risk[row]);
    if (data.episodes.empty()) continue;
    result.episodes.push_back(
        new_ids.try_emplace(data.episodes[row], new_ids.size()).first->second);
  }
  return result;
}

void append_rows(Demonstrations& target, const Demonstrations& source) {
  // Data without episodes counts as one episode.
  target.episodes.resize(target.row_count());
  const auto first_episode = static_cast<std::uint32_t>(target.episode_count());
  for (const std::uint32_t episode : source.episodes)
    target.episodes.push_back(first_episode + episode);
  const std::size_t rows = target.row_count() + source.row_count();
  if (!target.weights.empty() || !source.weights.empty()) {
    target.weights.resize(target.row_count(), 1);
    for (std::size_t row = 0; row < source.row_count(); ++row)
      target.weights.push_back(source.get_weight(row));
  }
  if (!target.at_risk.empty()) {
    std::ranges::copy(source.at_risk, std::back_inserter(target.at_risk));
    target.at_risk.resize(rows, true);
  }
  for (const auto matrix : row_matrices) {
    std::ranges::copy((source.*matrix).values, std::back_inserter((target.*matrix).values));
    (target.*matrix).rows += (source.*matrix).rows;
    if ((target.*matrix).rows != rows || (target.*matrix).columns != (source.*matrix).columns)
      target.*matrix = {};
  }
}

Demonstrations subsample_rows(const Demonstrations& data, std::size_t limit) {
  Demonstrations result =
      select_rows(data, sample_row_indices(data.row_count(), data.weights, limit));
  if (data.row_count() > limit) result.weights.clear();
  return result;
}

std::optional<Demonstrations> select_band_rows(const Demonstrations& data) {
  RowIndices rows;
  for (std::uint32_t row = 0; row < data.row_count(); ++row)
    if (data.at_risk.empty() || data.at_risk[row]) rows.push_back(row);
  return rows.empty() ? std::nullopt : std::optional(select_rows(data, rows));
}

double estimate_correlation_time(const Demonstrations& data) {
  constexpr std::size_t max_rows = 100'000;
  double max_time = 1;
  for (std::size_t a = 0; a < data.actions.columns; ++a) {
    std::vector<double> values(std::min(data.row_count(), max_rows));
    for (std::size_t row = 0; row < values.size(); ++row) values[row] = data.actions(row, a);
    max_time = std::max(max_time, compute_autocorrelation_time(values));
    for (const double mean = compute_mean(values); double& value : values)
      value = std::abs(value - mean);
    max_time = std::max(max_time, compute_autocorrelation_time(values));
  }
  return max_time;
}

BlockingMode choose_blocking_mode(const Demonstrations& data) {
  return data.episode_count() >= min_episode_blocks ? BlockingMode::episodes : BlockingMode::runs;
}

std::vector<RowIndices> split_into_blocks(const Demonstrations& data, BlockingMode blocking) {
  if (blocking == BlockingMode::episodes) return group_by_episode(data);
  const auto min_length =
      static_cast<double>(std::clamp<std::size_t>(data.row_count() / 100, 1, 50));
  return split_into_runs(data.row_count(),
                         std::max(min_length, 4 * estimate_correlation_time(data)), 25);
}

std::vector<RowIndices> assign_folds(const std::vector<RowIndices>& blocks, std::size_t fold_count,
                                     RandomStream random) {
  RowIndices order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(std::span(order));
  // Assign each block to the fold with the fewest rows, which balances unequal block sizes.
  std::vector<RowIndices> folds(std::min(fold_count, blocks.size()));
  std::vector<std::size_t> sizes(folds.size());
  for (const std::uint32_t block : order) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += blocks[block].size();
    folds[smallest - sizes.begin()].push_back(block);
  }
  return folds;
}

RowIndices collect_block_rows(const std::vector<RowIndices>& blocks,
                              std::span<const std::uint32_t> indices) {
  RowIndices rows;
  for (const std::uint32_t block : indices)
    rows.insert(rows.end(), blocks[block].begin(), blocks[block].end());
  std::ranges::sort(rows);
  return rows;
}

RowIndices get_complement_rows(const RowIndices& rows, std::size_t row_count) {
  RowIndices complement;
  std::ranges::set_difference(std::views::iota(0U, static_cast<std::uint32_t>(row_count)), rows,
                              std::back_inserter(complement));
  return complement;
}

std::vector<RowIndices> make_bootstrap_blocks(const Demonstrations& data, BlockingMode blocking) {
  if (blocking == BlockingMode::episodes) return group_by_episode(data);
  // Runs of length L underestimate the variance by about τ / 2L; for τ = 1, L = 1 is exact.
  return split_into_runs(data.row_count(), 1 + 8 * (estimate_correlation_time(data) - 1), 5);
}

Demonstrations draw_bootstrap_sample(const Demonstrations& data, BlockingMode blocking,
                                     RandomStream random) {
  const std::vector<RowIndices> blocks = make_bootstrap_blocks(data, blocking);
  std::vector<double> multiplicities(data.row_count());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (const std::uint32_t row : blocks[random.draw_index(blocks.size())]) ++multiplicities[row];
  }
  RowIndices rows;
  for (std::uint32_t row = 0; row < data.row_count(); ++row)
    if (multiplicities[row] > 0) rows.push_back(row);
  Demonstrations result = select_rows(data, rows);
  result.weights.resize(rows.size(), 1);
  for (std::size_t i = 0; i < rows.size(); ++i) result.weights[i] *= multiplicities[rows[i]];
  return result;
}

}  // namespace policyfit
