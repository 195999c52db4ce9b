#include "exact/squash.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

namespace policyfit {

double Squash::apply_inverse(double action) const {
  return centre + half_width * std::atanh(std::clamp((action - centre) / half_width, -1.0, 1.0));
}

double Squash::compute_log_jacobian(double w) const {
  const double u = std::abs(w - centre) / half_width;
  return 2 * (std::numbers::ln2 - u - std::log1p(std::exp(-2 * u)));
}

std::span<const std::pair<double, double>> get_normal_quadrature_nodes() {
  static const auto nodes = [] {
    std::array<std::pair<double, double>, 49> table;
    double total = 0;
    for (double z = -6; auto& node : table) {
      total += (node = {z, std::exp(-z * z / 2)}).second;
      z += 0.25;
    }
    for (auto& node : table) node.second /= total;
    return table;
  }();
  return nodes;
}

double Marginal::compute_quantile(double probability) const {
  Interval range{infinity, -infinity};
  for (const auto& [weight, mean, sd] : mixture)
    range = {std::min(range.low, mean - 6 * sd), std::max(range.high, mean + 6 * sd)};
  for (int iteration = 0; iteration < 20; ++iteration) {
    const double middle = std::midpoint(range.low, range.high);
    (compute_band_probabilities(mixture, {middle, middle}).below < probability ? range.low
                                                                               : range.high) =
        middle;
  }
  return squash_action(range.low);
}

Gaussian Marginal::compute_moments() const {
  if (!squash) return policyfit::compute_mixture_moments(mixture);
  // Centre on one of the actions, to avoid cancellation for a narrow distribution.
  const double origin = (*squash)(mixture.at(0).mean);
  double mean = 0;
  double second_moment = 0;
  const auto accumulate = [&](double weight, double w) {
    const double distance = (*squash)(w)-origin;
    mean += weight * distance;
    second_moment += weight * distance * distance;
  };
  for (const auto& [weight, centre, sd] : mixture) {
    if (sd == 0) accumulate(weight, centre);
    for (const auto& [z, node_weight] :
         get_normal_quadrature_nodes().first(sd == 0 ? 0 : get_normal_quadrature_nodes().size()))
      accumulate(weight * node_weight, centre + sd * z);
  }
  return {origin + mean, std::sqrt(std::max(0.0, second_moment - mean * mean))};
}

}  // namespace policyfit
