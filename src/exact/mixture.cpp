#include "exact/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace policyfit {
namespace {

/// log(√2π · weight · N(x; mean, sd)).
double compute_log_term(const Component& component, double x) {
  const double z = (x - component.mean) / component.sd;
  return std::log(component.weight) - std::log(component.sd) - z * z / 2;
}

double compute_max_log_term(const Mixture& mixture, double x) {
  double max_term = std::numeric_limits<double>::lowest();
  for (const Component& component : mixture)
    max_term = std::max(max_term, compute_log_term(component, x));
  return max_term;
}

/// Whether p′(x) > 0.
bool is_increasing(const Mixture& mixture, double x) {
  const double max_term = compute_max_log_term(mixture, x);
  double slope = 0;
  for (const Component& component : mixture) {
    const double ratio = std::exp(compute_log_term(component, x) - max_term);
    if (ratio > 0) slope += ratio * ((component.mean - x) / component.sd) / component.sd;
  }
  return slope > 0;
}

/// The mode between `increasing`, where p′ > 0, and a larger `decreasing`, where p′ ≤ 0.
double bisect_mode(const Mixture& mixture, double increasing, double decreasing) {
  for (int iteration = 0; iteration < 64; ++iteration) {
    const double midpoint = std::midpoint(increasing, decreasing);
    (is_increasing(mixture, midpoint) ? increasing : decreasing) = midpoint;
  }
  return decreasing;
}

}  // namespace

double compute_log_density(const Mixture& mixture, double x) {
  const double max_term = compute_max_log_term(mixture, x);
  double sum = 0;
  for (const Component& component : mixture)
    sum += std::exp(compute_log_term(component, x) - max_term);
  return max_term + std::log(sum) - std::log(2 * std::numbers::pi) / 2;
}

BandProbabilities compute_band_probabilities(const Mixture& mixture, Interval band) {
  BandProbabilities mass;
  for (const auto& [weight, mean, sd] : mixture) {
    if (sd == 0) {
      (mean < band.low ? mass.below : mean > band.high ? mass.above : mass.inside) += weight;
      continue;
    }
    const double low = (band.low - mean) / sd;
    const double high = (band.high - mean) / sd;
    const double below = compute_normal_cdf(low);
    const double above = compute_normal_cdf(-high);
    mass.below += weight * below;
    mass.above += weight * above;
    // Subtract the two small tail probabilities, to avoid cancellation far from the mean.
    mass.inside +=
        weight * (low > 0 ? compute_normal_cdf(-low) - above : compute_normal_cdf(high) - below);
  }
  const double total = mass.below + mass.inside + mass.above;
  return {mass.below / total, mass.inside / total, mass.above / total};
}

Gaussian compute_mixture_moments(const Mixture& mixture) {
  Gaussian result{0, 0};
  for (const Component& component : mixture) result.mean += component.weight * component.mean;
  for (const auto& [weight, mean, sd] : mixture)
    result.sd = std::hypot(result.sd, std::sqrt(weight) * std::hypot(sd, mean - result.mean));
  return result;
}

std::vector<double> find_mixture_modes(const Mixture& mixture) {
  // p is concave only within one sd of a mean, so probes are dense there. Sparser probes extend to
  // 40 sd, to separate a narrow component's tail from a wide component's mode.
  constexpr int probes_per_side = 141;
  std::vector<double> probes;
  for (const Component& component : mixture) {
    probes.push_back(std::nextafter(component.mean, std::numeric_limits<double>::lowest()));
    for (int i = -probes_per_side; i <= probes_per_side; ++i)
      probes.push_back(component.mean + component.sd * std::sinh(i / 32.0));
  }
  std::ranges::sort(probes);

  // Rounding can split a flat maximum in two.
  const double resolution = 1e-3 * std::ranges::min(mixture, {}, &Component::sd).sd;
  std::vector<double> maxima;
  bool was_increasing = true;
  for (std::size_t i = 1; i < probes.size(); ++i) {
    const bool increasing = is_increasing(mixture, probes[i]);
    if (was_increasing && !increasing) {
      const double mode = bisect_mode(mixture, probes[i - 1], probes[i]);
      if (maxima.empty() || mode - maxima.back() > resolution) maxima.push_back(mode);
    }
    was_increasing = increasing;
  }
  return maxima;
}

}  // namespace policyfit
