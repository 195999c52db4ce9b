#include "data/column_statistics.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"

namespace policyfit {

Gaussian compute_column_moments(const Matrix& values, std::size_t column,
                                std::span<const double> weights, std::optional<Interval> limits) {
  const auto get_clamped = [&](std::size_t row) {
    return limits ? std::clamp(values(row, column), limits->low, limits->high)
                  : values(row, column);
  };
  // Subtracting the first value avoids cancellation when the column has a large offset.
  const double origin = get_clamped(0);
  double total = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t row = 0; row < values.rows; ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    const double difference = get_clamped(row) - origin;
    total += weight;
    sum += weight * difference;
    squares += weight * difference * difference;
  }
  const double shift = sum / total;
  return {origin + shift, std::sqrt(std::max(0.0, squares / total - shift * shift))};
}

std::vector<double> sample_sorted_column(const Matrix& values, std::size_t column) {
  std::vector<double> sample;
  for (const std::uint32_t row : sample_row_indices(values.rows, {}, 8192)) {
    sample.push_back(values(row, column));
  }
  std::ranges::sort(sample);
  return sample;
}

double get_quantile(std::span<const double> sorted, double probability) {
  return sorted[std::lround(probability * static_cast<double>(sorted.size() - 1))];
}

}  // namespace policyfit
