#include "core/random.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include <boost/random/discrete_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include "core/statistics.hpp"

namespace policyfit {

RandomStream RandomStream::make_child(std::string_view name, std::uint64_t index) const {
  std::uint64_t seed = RandomStream(state_)();
  for (const unsigned char byte : name) seed = RandomStream(seed ^ byte)();
  return RandomStream(RandomStream(seed ^ RandomStream(index)())());
}

// Boost's ziggurat gives the same draws with every standard library; std::normal_distribution
// does not.
double RandomStream::draw_normal() { return boost::random::normal_distribution<double>()(*this); }

void RandomStream::fill_stratified(std::span<float> values, std::size_t length) {
  for (; !values.empty(); values = values.subspan(length)) fill_stratified(values.first(length));
}

void RandomStream::fill_stratified(std::span<float> values) {
  constexpr int bits = 14;
  static const auto quantiles = [] {
    std::array<float, 1 << bits> table{};
    for (int i = 0; i < 1 << bits; ++i) {
      table[i] = static_cast<float>(compute_normal_quantile((i + 0.5) / (1 << bits)));
    }
    return table;
  }();
  // Stratum i takes the quantile at (i + u) / size, in 32-bit fixed point. The high half of each
  // random word is u; the low half picks the index in an inside-out Fisher–Yates shuffle.
  const std::uint64_t width = (std::uint64_t{1} << 32) / values.size();
  RandomStream local((*this)());
  for (std::uint64_t i = 0; i < values.size(); ++i) {
    const std::uint64_t word = local();
    const std::uint64_t index = (word & 0xffffffff) * (i + 1) >> 32;
    values[i] = values[index];
    values[index] = quantiles[(i * width + ((word >> 32) * width >> 32)) >> (32 - bits)];
  }
}

struct RowSampler::WeightTables {
  boost::random::discrete_distribution<std::uint32_t> alias_table;
  std::vector<double> cumulative;
};

RowSampler::RowSampler(std::size_t row_count, std::span<const double> weights)
    : row_count_(row_count) {
  if (weights.empty()) return;
  WeightTables tables{{weights.begin(), weights.end()}, std::vector<double>(row_count)};
  std::partial_sum(weights.begin(), weights.end(), tables.cumulative.begin());
  tables_ = std::make_shared<WeightTables>(std::move(tables));
}

RowSampler RowSampler::make_for_subset(std::vector<std::uint32_t> rows,
                                       std::span<const double> weights) {
  std::vector<double> subset_weights;
  for (std::size_t i = 0; !weights.empty() && i < rows.size(); ++i)
    subset_weights.push_back(weights[rows[i]]);
  RowSampler sampler(rows.size(), subset_weights);
  sampler.subset_ = std::make_shared<std::vector<std::uint32_t>>(std::move(rows));
  return sampler;
}

void RowSampler::draw_rows(RandomStream& random, std::span<std::uint32_t> indices) const {
  if (tables_) {
    for (std::uint32_t& row : indices) row = tables_->alias_table(random);
  } else {
    for (std::uint32_t& row : indices)
      row = static_cast<std::uint32_t>(random.draw_index(row_count_));
  }
  if (!subset_) return;
  for (std::uint32_t& row : indices) row = (*subset_)[row];
}

void RowSampler::draw_stratified(RandomStream& random, std::span<std::uint32_t> indices) const {
  // Each stratum has an independent offset: a shared one could alias with the episode length.
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const double u =
        (static_cast<double>(i) + random.draw_uniform()) / static_cast<double>(indices.size());
    auto row = static_cast<std::size_t>(u * static_cast<double>(row_count_));
    if (tables_) {
      const std::vector<double>& cumulative = tables_->cumulative;
      row = std::ranges::upper_bound(cumulative, u * cumulative.back()) - cumulative.begin();
    }
    indices[i] = static_cast<std::uint32_t>(std::min(row, row_count_ - 1));
    if (subset_) indices[i] = (*subset_)[indices[i]];
  }
}

std::pair<std::vector<std::int64_t>, std::vector<double>> RowSampler::compute_cdf() const {
  std::vector<std::int64_t> rows(row_count_);
  std::vector<double> cdf(row_count_);
  for (std::size_t i = 0; i < row_count_; ++i) {
    rows[i] = static_cast<std::int64_t>(subset_ ? (*subset_)[i] : i);
    cdf[i] = tables_ ? tables_->cumulative[i] / tables_->cumulative.back()
                     : static_cast<double>(i + 1) / static_cast<double>(row_count_);
  }
  return {std::move(rows), std::move(cdf)};
}

std::vector<std::uint32_t> sample_row_indices(std::size_t row_count,
                                              std::span<const double> weights, std::size_t limit) {
  std::vector<std::uint32_t> indices(std::min(row_count, limit));
  if (row_count <= limit) {
    std::iota(indices.begin(), indices.end(), 0);
  } else {
    RandomStream random(0);
    RowSampler(row_count, weights).draw_stratified(random, indices);
  }
  return indices;
}

}  // namespace policyfit
