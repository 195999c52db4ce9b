#include "evaluation/action_profile.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "evaluation/step_prediction.hpp"
#include "model/actor.hpp"

namespace policyfit {

ActionProfile::ActionProfile(const Policy& policy, const Demonstrations& rows)
    : q_(predict_step(policy, rows)), weights_(rows.weights) {
  weights_.resize(q_.parameters().size(2), 1);
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (double& weight : weights_) weight /= total;
}

std::pair<std::vector<double>, std::vector<double>> ActionProfile::compute_moments() const {
  std::vector<double> means(q_.action_count()), sds(q_.action_count());
  for (std::size_t a = 0; a < means.size(); ++a) {
    const std::optional<Squash> squash = q_.get_squash(a);
    for (std::size_t row = 0; Mixture& marginal : q_.compute_marginals(a)) {
      const Gaussian overall = Marginal(std::move(marginal), squash).compute_moments();
      means[a] += weights_[row] * overall.mean;
      sds[a] += weights_[row++] * overall.sd;
    }
  }
  return {means, sds};
}

std::vector<ComponentResult> ActionProfile::compute_components() const {
  std::vector<ComponentResult> components(q_.component_count());
  for (std::int64_t a = 0; a < q_.action_count(); ++a) {
    const auto [mixture, squash] = get_marginal(a);
    for (std::size_t k = 0; k < components.size(); ++k) {
      Component sum{0, 0, 0};
      for (std::size_t i = k; i < mixture.size(); i += components.size()) {
        const double weight = std::max(mixture[i].weight, 1e-100);
        const auto [mean, sd] =
            squash ? Marginal({{1, mixture[i].mean, mixture[i].sd}}, squash).compute_moments()
                   : Gaussian{mixture[i].mean, mixture[i].sd};
        sum = {sum.weight + weight, sum.mean + weight * mean, sum.sd + weight * sd};
      }
      components[k].weight = sum.weight;
      components[k].mean.push_back(sum.mean / sum.weight);
      components[k].sd.push_back(sum.sd / sum.weight);
    }
  }
  std::ranges::stable_sort(components, {}, &ComponentResult::mean);
  return components;
}

Marginal ActionProfile::get_marginal(std::size_t action) const {
  Mixture mixture;
  for (std::size_t row = 0; const Mixture& marginal : q_.compute_marginals(action)) {
    for (const auto& [weight, mean, sd] : marginal)
      mixture.push_back({weight * weights_[row], mean, sd});
    ++row;
  }
  return {std::move(mixture), q_.get_squash(action)};
}

std::vector<Mixture> collect_mean_actions(const Policy& policy, const Demonstrations& rows) {
  const Matrix actions = Actor(policy).select_actions(
      policy.observations.size() > 0 ? make_policy_inputs(policy, rows) : Matrix(1, 0));
  std::vector<Mixture> points(rows.actions.columns);
  for (std::size_t row = 0; row < actions.rows; ++row) {
    for (std::size_t a = 0; a < points.size(); ++a)
      points[a].push_back({rows.get_weight(row), actions(row, a), 0});
  }
  return points;
}

std::vector<double> ActionProfile::compute_row_probabilities(std::size_t action,
                                                             Interval band) const {
  std::vector<double> shares;
  const std::optional<Squash> squash = q_.get_squash(action);
  for (Mixture& marginal : q_.compute_marginals(action))
    shares.push_back(Marginal(std::move(marginal), squash).compute_probabilities(band).inside);
  return shares;
}

std::optional<BandProbabilities> count_band_shares(const Demonstrations& rows, std::size_t action,
                                                   Interval band) {
  Mixture points;
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    if (rows.at_risk.empty() || rows.at_risk[row])
      points.push_back({rows.get_weight(row), rows.actions(row, action), 0});
  }
  return points.empty() ? std::nullopt : std::optional(compute_band_probabilities(points, band));
}

ActionBins::ActionBins(Marginal target, std::optional<Interval> band) {
  // The extent of the components on one side, without the outermost 0.5% of their weight.
  const auto find_bound = [&](double side) {
    const auto get_extent = [&](const Component& c) { return side * c.mean + 3.5 * c.sd; };
    std::ranges::stable_sort(target.mixture, std::greater(), get_extent);
    double tail_weight = 0;
    return target.squash_action(
        side * get_extent(*std::ranges::find_if(target.mixture, [&](const Component& c) {
          return (tail_weight += c.weight) > 0.005;
        })));
  };
  const Gaussian overall = target.compute_moments();
  Interval range{std::min(find_bound(-1), overall.mean - 2.5 * overall.sd),
                 std::max(find_bound(1), overall.mean + 2.5 * overall.sd)};
  if (target.squash)
    range = {std::max(range.low, target.squash_action(-infinity)),
             std::min(range.high, target.squash_action(infinity))};
  const double length = range.high - range.low;
  for (const double edge : band ? std::vector{band->low, band->high} : std::vector<double>()) {
    if (edge < range.low - length / 2 || edge > range.high + length / 2) continue;
    range = {std::min(range.low, edge), std::max(range.high, edge)};
  }
  low_ = range.low;
  width_ = (range.high - range.low) / bin_count;
}

std::ptrdiff_t ActionBins::find_bin(double value) const {
  return std::lround(std::clamp<double>(std::floor((value - low_) / width_), -1, bin_count));
}

std::vector<double> ActionBins::get_centres() const {
  std::vector<double> centres(bin_count);
  for (int bin = 0; bin < bin_count; ++bin) centres[bin] = low_ + (bin + 0.5) * width_;
  return centres;
}

DensityCurve ActionBins::compute_density(const Marginal& action) const {
  const Mixture& mixture = action.mixture;
  DensityCurve curve(bin_count);
  for (const auto& [weight, mean, sd] : mixture) {
    if (weight * static_cast<double>(mixture.size()) < 1e-4) continue;
    const std::ptrdiff_t last =
        std::min(find_bin(action.squash_action(mean + 5 * sd)), bin_count - 1);
    std::ptrdiff_t bin = std::max<std::ptrdiff_t>(find_bin(action.squash_action(mean - 5 * sd)), 0);
    const auto compute_cdf = [&](std::ptrdiff_t edge) {
      return compute_normal_cdf(
          (action.unsquash_action(low_ + static_cast<double>(edge) * width_) - mean) / sd);
    };
    for (double below = sd > 0 ? compute_cdf(bin) : 0; bin <= last; ++bin) {
      const double next = sd > 0 ? compute_cdf(bin + 1) : 1;
      curve[bin] += weight * (next - below) / width_;
      below = next;
    }
  }
  return curve;
}

DensityCurve ActionBins::compute_histogram(const Demonstrations& rows, std::size_t action) const {
  DensityCurve curve(bin_count);
  double total = 0;
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    const std::ptrdiff_t bin = find_bin(rows.actions(row, action));
    if (bin >= 0 && bin < bin_count) curve[bin] += rows.get_weight(row);
    total += rows.get_weight(row);
  }
  for (double& density : curve) density /= total * width_;
  return curve;
}

}  // namespace policyfit
