#include "exact/projections.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>

// At a fixed sd, KL(q‖p) as a function of q's mean is −log p convolved with a Gaussian, plus a
// constant; an α-divergence depends likewise on p^α. In one dimension Gaussian smoothing removes
// minima and never creates one. So every optimum lies in a valley, a curve of minima over the mean,
// that starts at a mode of p. Following each valley over a geometric grid of sds finds them all.

namespace policyfit {
namespace {

constexpr double log_sd_step = 0.1;  ///< The continuation step.

struct LineDerivatives {
  double slope = 0;
  double curvature = 0;
};

/// The first minimum in the descent direction from 0, by Newton steps of at most `max_step`,
/// safeguarded by bisection once it is bracketed. Empty if it is beyond ±`max_distance` or
/// `differentiate` returns nothing.
template <typename Function>
std::optional<double> find_line_minimum(Function differentiate, double max_step,
                                        double max_distance) {
  std::optional<double> lower;
  std::optional<double> upper;
  double x = 0;
  for (int iteration = 0; iteration < 200; ++iteration) {
    const std::optional<LineDerivatives> current = differentiate(x);
    if (!current) return std::nullopt;
    (current->slope < 0 ? lower : upper) = x;
    const double newton_step = current->curvature > 0 ? -current->slope / current->curvature
                                                      : std::copysign(max_step, -current->slope);
    double next = x + std::clamp(newton_step, -max_step, max_step);
    // Every eighth step bisects, in case rounding makes Newton's method cycle.
    if (lower && upper && (next < *lower || next > *upper || iteration % 8 == 7))
      next = std::midpoint(*lower, *upper);
    if (std::abs(next) > max_distance) return std::nullopt;
    if (std::abs(next - x) < 1e-10) return next;
    x = next;
  }
  return std::nullopt;
}

/// The local minimum over the mean from q.mean, at a fixed q.sd. Empty if the valley has ended.
std::optional<double> minimise_over_mean(const ObjectiveSurface& surface, Gaussian q) {
  const auto differentiate_by_mean = [&](double u) {
    const ObjectiveDerivatives kl = surface.compute_derivatives({q.mean + q.sd * u, q.sd});
    return std::optional(LineDerivatives{kl.d_u, kl.d_uu});
  };
  const std::optional<double> u = find_line_minimum(differentiate_by_mean, 0.25, 8);
  return u ? std::optional(q.mean + q.sd * *u) : std::nullopt;
}

/// Derivatives by log sd with the mean minimised out, via the Hessian's Schur complement.
LineDerivatives compute_profile_derivatives(const ObjectiveDerivatives& kl) {
  return {kl.d_t, kl.d_tt - kl.d_ut * (kl.d_ut / kl.d_uu)};
}

/// The optimum within 2 · log_sd_step of `start`, a point in a valley, if there is one.
std::optional<Projection> find_nearby_optimum(const ObjectiveSurface& surface, Gaussian start) {
  constexpr double max_distance = 2 * log_sd_step;
  const LineDerivatives first = compute_profile_derivatives(surface.compute_derivatives(start));
  if (std::abs(first.slope) > max_distance * first.curvature) return std::nullopt;

  Gaussian q = start;
  ObjectiveDerivatives kl;
  const auto differentiate_by_log_sd = [&](double t) -> std::optional<LineDerivatives> {
    q.sd = start.sd * std::exp(t);
    const std::optional<double> mean = minimise_over_mean(surface, {start.mean, q.sd});
    if (!mean) return std::nullopt;
    q.mean = *mean;
    kl = surface.compute_derivatives(q);
    return compute_profile_derivatives(kl);
  };
  const std::optional<double> t =
      find_line_minimum(differentiate_by_log_sd, log_sd_step / 2, max_distance);
  if (!t) return std::nullopt;
  // A bracket also converges on a discontinuity between two valleys, which is not an optimum. In a
  // valley d_uu > 0, so a positive curvature makes the Hessian positive definite.
  const std::optional<LineDerivatives> last = differentiate_by_log_sd(*t);
  if (!last || std::abs(last->slope) > 1e-3 || !(last->curvature > 0)) return std::nullopt;
  return Projection{
      .mean = q.mean, .sd = q.sd, .kl = std::max(kl.value, 0.0), .objective = kl.value};
}

/// Continues the valleys' `means` to `sd`, ascending, without the valleys that end or merge.
std::vector<double> track_local_minima(const ObjectiveSurface& surface,
                                       const std::vector<double>& means, double sd) {
  std::vector<double> minima;
  for (const double mean : means) {
    if (const auto minimum = minimise_over_mean(surface, {mean, sd})) minima.push_back(*minimum);
  }
  std::ranges::sort(minima);
  const auto is_merged = [&](double left, double right) { return right - left < 1e-4 * sd; };
  minima.erase(std::unique(minima.begin(), minima.end(), is_merged), minima.end());
  return minima;
}

}  // namespace

std::vector<Projection> find_minima(const ObjectiveSurface& surface) {
  if (surface.divergence.is_forward_kl()) {
    const Gaussian q = surface.match_moments();
    const double kl = std::max(0.0, surface.compute_objective(q));
    return {{.mean = q.mean, .sd = q.sd, .kl = kl, .objective = kl}};
  }
  std::vector<Projection> optima;
  std::vector<double> means = surface.find_initial_points();
  const auto [min_sd, max_sd] = surface.sd_range();
  const auto max_level = static_cast<int>(std::log(max_sd / min_sd) / log_sd_step);
  for (int level = -5; level <= max_level; ++level) {
    const double sd = min_sd * std::exp(level * log_sd_step);
    means = track_local_minima(surface, means, sd);
    for (const double mean : means) {
      const std::optional<Projection> candidate = find_nearby_optimum(surface, {mean, sd});
      const auto is_duplicate = [&](const Projection& other) {
        return std::hypot(other.mean - candidate->mean, other.sd - candidate->sd) < 1e-3 * other.sd;
      };
      if (candidate && std::ranges::none_of(optima, is_duplicate)) optima.push_back(*candidate);
    }
  }
  if (optima.empty()) throw std::logic_error("find_minima: the objective has no local minimum");

  const double best = std::ranges::min(optima, {}, &Projection::objective).objective;
  for (Projection& optimum : optima) {
    optimum.mean += surface.origin;
    optimum.is_global = optimum.objective <= best + 1e-9;
    const bool is_kl = surface.divergence.is_reverse_kl();
    if (!is_kl) optimum.kl = surface.compute_reverse_kl({optimum.mean, optimum.sd});
    optimum.objective = is_kl ? optimum.kl : surface.compute_objective({optimum.mean, optimum.sd});
  }
  std::ranges::stable_sort(optima, {}, &Projection::mean);
  return optima;
}

}  // namespace policyfit
