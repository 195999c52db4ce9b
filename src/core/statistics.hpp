#pragma once

#include <limits>
#include <optional>
#include <span>

namespace policyfit {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A metric value, or nullopt if it is undefined. Never NaN or infinite.
using OptionalMetric = std::optional<double>;

struct Interval {
  double low = 0;
  double high = 0;
  bool operator==(const Interval&) const = default;
};

/// Φ(z).
double compute_normal_cdf(double z);

/// Φ⁻¹(probability), for 0 < probability < 1.
double compute_normal_quantile(double probability);

bool are_all_finite(std::span<const double> values);

double compute_mean(std::span<const double> values);

/// A sample mean with its standard error.
struct Estimate {
  double mean = 0;
  double standard_error = 0;
  double degrees_of_freedom = 0;

  /// The half-width of Student's 95% interval; nullopt if `degrees_of_freedom` ≤ 0.
  OptionalMetric compute_margin() const;
  std::optional<Interval> compute_interval() const {
    const OptionalMetric half = compute_margin();
    return half ? std::optional(Interval{mean - *half, mean + *half}) : std::nullopt;
  }
};

/// The weighted mean of independent values, such as block means, with its sandwich standard error.
/// Empty `weights` means uniform weights.
Estimate estimate_mean(std::span<const double> values, std::span<const double> weights = {});

/// `estimate_mean` of the paired differences `first` − `second`, truncated to the shorter span.
Estimate estimate_difference(std::span<const double> first, std::span<const double> second,
                             std::span<const double> weights);

/// The x with P(X > x) = `tail`, for X ~ χ²(`degrees_of_freedom`).
double compute_chi_squared_quantile(double degrees_of_freedom, double tail);

/// Wilson's 95% interval for a proportion `p` observed in `trials` > 0 independent trials.
Interval compute_wilson_interval(double p, double trials);

}  // namespace policyfit
