#include "exact/reward.hpp"

#include <numbers>

#include "core/errors.hpp"
#include "exact/quadrature.hpp"

namespace policyfit {
namespace {

/// In half-widths of the action range. tanh is within 3e-14 of 1 there.
constexpr double grid_radius = 16;
constexpr std::size_t max_grid_points = 1 << 20;
constexpr double negligible_log_drop = 30;  ///< In nats below the maximum log density.

}  // namespace

double Reward::operator()(double action) const {
  double sum = 0;
  for (const auto& [height, mean, sd] : bumps) {
    const double z = (action - mean) / sd;
    sum += height * std::exp(-z * z / 2);
  }
  return sum;
}

double Reward::compute_derivative(double action) const {
  double sum = 0;
  for (const auto& [height, mean, sd] : bumps) {
    const double z = (action - mean) / sd;
    sum -= height * std::exp(-z * z / 2) * z / sd;
  }
  return sum;
}

RewardDensity::RewardDensity(Reward source_reward)
    : reward(std::move(source_reward)), squash(reward.bounds) {
  for (std::size_t point_count = 4096; !try_build_table(point_count + 1); point_count *= 2) {
    if (point_count < max_grid_points) continue;
    throw InputError(
        "reward: at temperature {:g} the density is too narrow to tabulate on [{:g}, {:g}]; "
        "raise the temperature, widen the bumps, or narrow `between`",
        reward.temperature, reward.bounds.low, reward.bounds.high);
  }
  find_peaks_and_knots();
}

double RewardDensity::get_grid_point(std::size_t index) const {
  return squash.centre - grid_radius * squash.half_width + step_ * static_cast<double>(index);
}

bool RewardDensity::try_build_table(std::size_t point_count) {
  step_ = 2 * grid_radius * squash.half_width / static_cast<double>(point_count - 1);
  if (std::ranges::any_of(reward.bumps, [&](const auto& bump) { return bump.sd < 4 * step_; }))
    return false;
  log_normaliser_ = 0;
  log_densities_.resize(point_count);
  for (std::size_t i = 0; i < point_count; ++i)
    log_densities_[i] = compute_log_density(get_grid_point(i));
  const double max_log_density = std::ranges::max(log_densities_);
  cumulative_.clear();
  double total = 0;
  for (std::size_t i = 0; i < point_count; ++i) {
    const double log_drop = max_log_density - log_densities_[i];
    cumulative_.push_back(total += std::exp(-log_drop));
    // A Gaussian peak passes this test with about 15 or more grid points per sd.
    if (i > 0 && log_drop < negligible_log_drop &&
        !(std::abs(log_densities_[i] - log_densities_[i - 1]) < 0.5))
      return false;
  }
  log_normaliser_ = max_log_density + std::log(total * step_);
  for (double& value : log_densities_) value -= log_normaliser_;
  for (double& mass : cumulative_) mass /= total;
  return true;
}

void RewardDensity::find_peaks_and_knots() {
  const std::vector<double>& log_p = log_densities_;
  const double max_log_density = std::ranges::max(log_p);
  double max_curvature = 0;
  double variation = 0;
  knots_ = {get_grid_point(0)};
  for (std::size_t i = 1; i + 1 < log_p.size(); ++i) {
    const double curvature = (2 * log_p[i] - log_p[i - 1] - log_p[i + 1]) / (step_ * step_);
    max_curvature = std::max(max_curvature, curvature);
    if (log_p[i] > log_p[i - 1] && log_p[i] >= log_p[i + 1])
      peaks_.push_back({get_grid_point(i), std::min(1 / std::sqrt(curvature), squash.half_width)});
    if (log_p[i] > max_log_density - negligible_log_drop)
      variation += std::abs(log_p[i] - log_p[i - 1]);
    if (variation < 4 && get_grid_point(i) - knots_.back() < squash.half_width) continue;
    knots_.push_back(get_grid_point(i));
    variation = 0;
  }
  min_sd_ = 1 / std::sqrt(max_curvature);
  std::vector<double> actions;
  for (const Reward::Bump& bump : reward.bumps) add_gaussian_knots(actions, {bump.mean, bump.sd});
  for (const double action : actions) {
    if (const double w = squash.apply_inverse(action); std::isfinite(w)) knots_.push_back(w);
  }
  std::ranges::sort(knots_);
}

double RewardDensity::compute_log_density(double w) const {
  return reward(squash(w)) / reward.temperature + squash.compute_log_jacobian(w) - log_normaliser_;
}

double RewardDensity::compute_quantile(double probability) const {
  const auto upper = std::lower_bound(cumulative_.begin() + 1, cumulative_.end() - 1, probability);
  const double fraction =
      std::clamp((probability - upper[-1]) / std::max(*upper - upper[-1], 1e-300), 0.0, 1.0);
  return squash(get_grid_point(upper - cumulative_.begin()) + (fraction - 0.5) * step_);
}

double RewardDensity::compute_expectation(auto integrand) const {
  double sum = 0;
  for (std::size_t i = 0; i < log_densities_.size(); ++i) {
    const double mass = std::exp(log_densities_[i]) * step_;
    if (mass > 0) sum += mass * integrand(i);
  }
  return sum;
}

Marginal RewardDensity::make_marginal() const {
  Mixture components;
  for (std::size_t i = 0; i < log_densities_.size(); ++i) {
    const double mass = std::exp(log_densities_[i]) * step_;
    if (mass > 1e-14) components.push_back({mass, get_grid_point(i), step_ / 2});
  }
  return {components, squash};
}

double RewardDensity::compute_mean_reward() const {
  return compute_expectation([&](std::size_t i) { return reward(squash(get_grid_point(i))); });
}

Gaussian RewardDensity::compute_moments() const {
  const double mean = compute_expectation([&](std::size_t i) { return get_grid_point(i); });
  return {mean, std::sqrt(compute_expectation(
                    [&](std::size_t i) { return std::pow(get_grid_point(i) - mean, 2); }))};
}

double RewardDensity::compute_entropy() const {
  return -compute_expectation([&](std::size_t i) { return log_densities_[i]; });
}

ObjectiveDerivatives RewardDensity::compute_reverse_kl(Gaussian q) const {
  std::vector<double> knots;
  add_gaussian_knots(knots, q);
  const Interval support{knots.front(), knots.back()};
  knots.insert(knots.end(), std::ranges::lower_bound(knots_, support.low),
               std::ranges::lower_bound(knots_, support.high));
  HermiteMoments moments;
  for_each_quadrature_node(std::move(knots), [&](double w, double node_weight) {
    const double action = squash(w);
    const double y = (action - squash.centre) / squash.half_width;
    const double slope = reward.compute_derivative(action) / reward.temperature * (1 - y * y) -
                         2 * y / squash.half_width;
    const double log_scale = std::log(q.sd) + std::log(2 * std::numbers::pi) / 2;
    moments.add((w - q.mean) / q.sd, node_weight / q.sd, -compute_log_density(w) - log_scale,
                -slope * q.sd);
  });
  return moments.get_derivatives();
}

}  // namespace policyfit
