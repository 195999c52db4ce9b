#include "exact/exact_result.hpp"

namespace policyfit {
namespace {

OptionalMetric compute_collision_rate(const Marginal& action, std::optional<Interval> band) {
  return band ? OptionalMetric(action.compute_probabilities(*band).inside) : std::nullopt;
}

}  // namespace

double compute_optimum_distance(const ExactProjection& a, const ExactProjection& b) {
  return std::hypot((a.mean - b.mean) / std::sqrt(a.sd) / std::sqrt(b.sd), std::log(a.sd / b.sd));
}

std::vector<ExactProjection> find_exact_optima(const ObjectiveSurface& surface,
                                               std::optional<Interval> band) {
  std::vector<ExactProjection> optima;
  for (const Projection& minimum : find_minima(surface)) {
    const Gaussian q{minimum.mean, minimum.sd};
    const Marginal action = surface.make_action_marginal(q);
    const auto [mean, sd] = action.compute_moments();
    optima.push_back({.mean = mean,
                      .sd = sd,
                      .kl = minimum.kl,
                      .collision_rate = compute_collision_rate(action, band),
                      .is_global = minimum.is_global,
                      .is_forward_kl = surface.divergence.is_forward_kl(),
                      .objective = minimum.objective,
                      .mean_reward = surface.compute_mean_reward(q),
                      .unsquashed = q});
  }
  return optima;
}

ExactPoint solve_exact(const ExactProblem& problem, std::optional<Interval> band) {
  const ObjectiveSurface surface(problem, problem.divergence);
  const Marginal target = surface.make_target_marginal();
  ExactPoint point{problem};
  point.collision_band = band;
  point.moments = target.compute_moments();
  point.collision_rate = compute_collision_rate(target, band);
  point.mean_reward = surface.compute_mean_reward();
  point.m_projection = find_exact_optima(ObjectiveSurface(problem, {.alpha = 1}), band).front();
  point.e_projections = find_exact_optima(surface, band);
  return point;
}

}  // namespace policyfit
