#include "core/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace policyfit {

double compute_normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

double compute_normal_quantile(double probability) {
  using NoPromotion = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return quantile(boost::math::normal_distribution<double, NoPromotion>(), probability);
}

bool are_all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

double compute_mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

OptionalMetric Estimate::compute_margin() const {
  if (degrees_of_freedom <= 0 || !std::isfinite(standard_error)) return std::nullopt;
  return quantile(boost::math::students_t(degrees_of_freedom), 0.975) * standard_error;
}

Estimate estimate_mean(std::span<const double> values, std::span<const double> weights) {
  const auto get_weight = [&](std::size_t i) { return weights.empty() ? 1 : weights[i]; };
  double total = 0;
  double mean = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    total += get_weight(i);
    mean += get_weight(i) * values[i];
  }
  mean /= total;
  double variance = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    variance += std::pow(get_weight(i) / total * (values[i] - mean), 2);
  const auto count = static_cast<double>(values.size());
  return {mean, count > 1 ? std::sqrt(variance * count / (count - 1)) : 0, count - 1};
}

Estimate estimate_difference(std::span<const double> first, std::span<const double> second,
                             std::span<const double> weights) {
  std::vector<double> differences(std::min(first.size(), second.size()));
  for (std::size_t i = 0; i < differences.size(); ++i) differences[i] = first[i] - second[i];
  return estimate_mean(differences, weights);
}

double compute_chi_squared_quantile(double degrees_of_freedom, double tail) {
  return quantile(complement(boost::math::chi_squared(degrees_of_freedom), tail));
}

Interval compute_wilson_interval(double p, double trials) {
  const double z = compute_normal_quantile(0.975);
  const double shrinkage = z * z / trials;
  const double centre = (p + shrinkage / 2) / (1 + shrinkage);
  const double margin = z * std::sqrt((p * (1 - p) + shrinkage / 4) / trials) / (1 + shrinkage);
  return {std::clamp(centre - margin, 0.0, p), std::clamp(centre + margin, p, 1.0)};
}

}  // namespace policyfit
