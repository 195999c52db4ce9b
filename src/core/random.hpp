#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace policyfit {

/// A seeded SplitMix64 generator. Each task uses its own named child stream, so results do not
/// depend on the execution order or the thread.
class RandomStream {
 public:
  using result_type = std::uint64_t;

  explicit RandomStream(std::uint64_t seed) : state_(seed) {}

  /// An independent stream; this one does not advance.
  RandomStream make_child(std::string_view name, std::uint64_t index = 0) const;

  result_type operator()() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

  /// Uniform on [low, high).
  double draw_uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>((*this)() >> 11) * 0x1p-53;
  }
  /// Uniform on 0 … count − 1.
  std::size_t draw_index(std::size_t count) {
    return static_cast<std::size_t>((static_cast<__uint128_t>((*this)()) * count) >> 64);
  }
  /// A draw from N(0, 1).
  double draw_normal();
  /// Stratified N(0, 1): one value from each of `values.size()` equiprobable strata, in random
  /// order. The noise of independent draws would move a policy out of a shallow optimum.
  void fill_stratified(std::span<float> values);
  /// Stratifies each consecutive block of `length` values separately.
  void fill_stratified(std::span<float> values, std::size_t length);

  /// Unlike std::shuffle, this gives the same order with every standard library.
  template <typename T>
  void shuffle(std::span<T> values) {
    for (std::size_t count = values.size(); count > 1; --count) {
      std::swap(values[count - 1], values[draw_index(count)]);
    }
  }

 private:
  std::uint64_t state_;
};

/// Draws row indices with probability proportional to the rows' weights.
class RowSampler {
 public:
  /// Empty `weights` means uniform weights.
  RowSampler(std::size_t row_count, std::span<const double> weights);

  /// Draws only from `rows`. `weights` is indexed by row and covers all rows.
  static RowSampler make_for_subset(std::vector<std::uint32_t> rows,
                                    std::span<const double> weights);

  /// Independent draws, in O(1) each.
  void draw_rows(RandomStream& random, std::span<std::uint32_t> indices) const;
  /// Stratified draws in ascending order. Each row's count is within 2 of its expectation.
  void draw_stratified(RandomStream& random, std::span<std::uint32_t> indices) const;

  /// The drawable row indices, and the cumulative distribution function at each.
  std::pair<std::vector<std::int64_t>, std::vector<double>> compute_cdf() const;
  /// True for a copy of `other`, and for two uniform samplers with the same row count.
  bool operator==(const RowSampler& other) const = default;

 private:
  struct WeightTables;
  std::size_t row_count_;
  std::shared_ptr<const WeightTables> tables_;
  std::shared_ptr<const std::vector<std::uint32_t>> subset_;  ///< Null means all rows.
};

/// All row indices if `row_count` ≤ `limit`, else a deterministic stratified sample of `limit`.
std::vector<std::uint32_t> sample_row_indices(std::size_t row_count,
                                              std::span<const double> weights, std::size_t limit);

}  // namespace policyfit
