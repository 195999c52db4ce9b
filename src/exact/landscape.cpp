#include "exact/landscape.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/parallel.hpp"
#include "exact/exact_json.hpp"
#include "exact/sweep_selection.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_frames = 64;
constexpr std::size_t max_total_components = 192;
constexpr std::size_t max_branch_points = 256;
constexpr double max_step_length = 0.1;  ///< In sds, the scale on which the objective is smooth.
constexpr double convergence_tolerance = 1e-4;  ///< In sds.
constexpr int max_flow_steps = 5000;

using Vector2 = std::array<double, 2>;

/// The step in (mean, sd), in units of the current sd. It integrates the flow of the local
/// quadratic model exactly (the exponential Rosenbrock–Euler method), so it is second order with
/// one quadrature per step, is stable for stiff Hessians, and approaches Newton's method near a
/// minimum.
Vector2 compute_flow_step(const ObjectiveDerivatives& kl) {
  const double d_sd_sd = kl.d_tt - kl.d_t;  // With respect to sd, not log sd.
  const double angle = std::atan2(2 * kl.d_ut, kl.d_uu - d_sd_sd) / 2;
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  const double half_trace = (kl.d_uu + d_sd_sd) / 2;
  const double half_eigengap = std::hypot((kl.d_uu - d_sd_sd) / 2, kl.d_ut);
  // Along the Hessian's eigenvectors the flow is two independent exponentials.
  const Vector2 eigenvalues{half_trace + half_eigengap, half_trace - half_eigengap};
  const Vector2 gradient{cosine * kl.d_u + sine * kl.d_t, cosine * kl.d_t - sine * kl.d_u};
  const auto compute_displacement = [&](double time) {
    Vector2 displacement{};
    for (std::size_t i = 0; i < 2; ++i) {
      const double decay = -eigenvalues[i] * time;
      displacement[i] = -gradient[i] * time * (decay == 0 ? 1 : std::expm1(decay) / decay);
    }
    return displacement;
  };
  const auto compute_norm = [](Vector2 step) { return std::hypot(step[0], step[1]); };

  // Near a saddle the model's error grows as fast as the flow: take at most one e-folding time.
  const double max_time = 1 / std::max(-eigenvalues[1], 1e-9);
  double time = std::min(0.9 * max_step_length / compute_norm(gradient), max_time);
  while (compute_norm(compute_displacement(time)) > max_step_length) time /= 2;
  while (2 * time <= max_time && compute_norm(compute_displacement(2 * time)) <= max_step_length)
    time *= 2;
  const auto [first, second] = compute_displacement(time);
  return {cosine * first - sine * second, sine * first + cosine * second};
}

struct FlowTrajectory {
  std::vector<Gaussian> path;
  std::optional<std::size_t> optimum_index;  ///< Empty if the flow stalls at a saddle.
};

/// Integrates d(mean, sd)/dτ = −∇objective from `start` to one of `optima`, the surface's minima.
FlowTrajectory integrate_gradient_flow(const ObjectiveSurface& surface, Gaussian start,
                                       std::span<const ExactProjection> optima) {
  std::vector<Gaussian> path{start};
  for (int step = 0; step < max_flow_steps; ++step) {
    const Gaussian q = path.back();
    const auto compute_distance = [&](Gaussian to) {
      return std::hypot(to.mean - q.mean, to.sd - q.sd);
    };
    for (std::size_t i = 0; i < optima.size(); ++i) {
      if (compute_distance(optima[i].unsquashed) > convergence_tolerance * q.sd) continue;
      path.push_back(optima[i].unsquashed);
      return {std::move(path), i};
    }
    const auto [mean_step, sd_step] =
        compute_flow_step(surface.compute_derivatives(surface.subtract_origin(q)));
    const Gaussian next{q.mean + q.sd * mean_step, q.sd + q.sd * sd_step};
    if (!(compute_distance(next) > 1e-12 * q.sd)) break;
    path.push_back(next);
  }
  return {std::move(path)};
}

/// Rounds `value` to four significant digits of `scale`, to keep the JSON short.
double round_to_scale(double value, double scale) {
  if (!(scale > 0)) return value;
  const double decimals = 3 - std::floor(std::log10(scale));
  const double power = std::pow(10, std::abs(decimals));
  return decimals > 0 ? std::round(value * power) / power : std::round(value / power) * power;
}

/// A range divided into cells of equal width.
struct GridAxis {
  Interval range;
  int cell_count = 1;

  double get_width() const { return range.high - range.low; }
  double get_edge(int cell) const { return range.low + get_width() * cell / cell_count; }
  std::vector<double> compute_centres() const {
    std::vector<double> values(cell_count);
    for (int i = 0; i < cell_count; ++i) values[i] = (get_edge(i) + get_edge(i + 1)) / 2;
    return values;
  }
};

struct LandscapeAxes {
  GridAxis mean, sd, start_mean, start_sd, action;
};

LandscapeAxes make_axes(Interval means, double max_sd, Interval actions) {
  const Interval sds{0, max_sd};
  // Even cell counts keep starts off the central ridge of a symmetric landscape.
  return {.mean = {means, 60},
          .sd = {sds, 36},
          .start_mean = {means, 20},
          .start_sd = {sds, 12},
          .action = {actions, 240}};
}

LandscapeAxes compute_shared_axes(const ExactResult& exact, std::span<const std::size_t> frames) {
  Interval means{infinity, -infinity};
  Interval actions = means;
  double max_sd = 0;
  const auto expand_range = [](Interval& range, double centre, double radius) {
    range = {std::min(range.low, centre - radius), std::max(range.high, centre + radius)};
  };
  for (const std::size_t index : frames) {
    const ExactPoint& point = exact.results[index];
    std::vector<ExactProjection> projections = point.e_projections;
    projections.push_back(point.m_projection);
    for (const ExactProjection& q : projections) {
      expand_range(means, q.unsquashed.mean, 1.5 * q.unsquashed.sd);
      if (!point.reward) expand_range(actions, q.mean, 3 * q.sd);
      max_sd = std::max(max_sd, q.unsquashed.sd);
    }
    if (!point.reward) continue;
    const Squash squash(point.reward->bounds);
    expand_range(actions, squash.centre, squash.half_width);
  }
  return make_axes(means, 1.3 * max_sd, actions);
}

Json make_axes_json(const LandscapeAxes& axes) {
  return {{"mean_range", {axes.mean.range.low, axes.mean.range.high}},
          {"sd_range", {axes.sd.range.low, axes.sd.range.high}},
          {"means", axes.mean.compute_centres()},
          {"sds", axes.sd.compute_centres()},
          {"start_means", axes.start_mean.compute_centres()},
          {"start_sds", axes.start_sd.compute_centres()},
          {"actions", axes.action.compute_centres()}};
}

Json make_density_curve(const Marginal& action, const GridAxis& axis) {
  std::vector<double> curve(axis.cell_count);
  for (int i = 0; i < axis.cell_count; ++i) {
    const double mass =
        action.compute_probabilities({axis.get_edge(i), axis.get_edge(i + 1)}).inside;
    curve[i] = mass * axis.cell_count / axis.get_width();
  }
  const double peak = std::ranges::max(curve);
  for (double& density : curve) density = round_to_scale(density, peak);
  return curve;
}

/// `evaluate(q)` for the Gaussian q at each cell's centre, row-major by sd.
template <typename Function>
Json evaluate_grid(const GridAxis& mean_axis, const GridAxis& sd_axis, Function evaluate) {
  const std::vector<double> means = mean_axis.compute_centres();
  const std::vector<double> sds = sd_axis.compute_centres();
  Json::array_t cells(means.size() * sds.size());
  parallel_for(cells.size(), [&](std::size_t i) {
    cells[i] = evaluate(Gaussian{means[i % means.size()], sds[i / means.size()]});
  });
  return cells;
}

/// Simplifies the path: drops points within 0.002 of the axis ranges from a straight segment.
Json make_trajectory_json(const FlowTrajectory& trajectory, const LandscapeAxes& axes) {
  const std::vector<Gaussian>& path = trajectory.path;
  std::size_t last_kept = 0;
  const auto compute_offset = [&](std::size_t i) {
    return Vector2{(path[i].mean - path[last_kept].mean) / axes.mean.get_width(),
                   (path[i].sd - path[last_kept].sd) / axes.sd.get_width()};
  };
  const auto exceeds_tolerance = [&](std::size_t point, std::size_t end) {
    const auto [x, y] = compute_offset(point);
    const auto [end_x, end_y] = compute_offset(end);
    const double projection = (x * end_x + y * end_y) / (end_x * end_x + end_y * end_y);
    const double fraction = std::clamp(projection, 0.0, 1.0);
    return std::hypot(x - fraction * end_x, y - fraction * end_y) > 0.002;
  };
  std::vector<double> means;
  std::vector<double> sds;
  for (std::size_t i = 0; i < path.size(); ++i) {
    bool keep = i == 0 || i + 1 == path.size();
    for (std::size_t point = i; !keep && point > last_kept; --point)
      keep = exceeds_tolerance(point, i + 1);
    if (!keep) continue;
    last_kept = i;
    means.push_back(round_to_scale(path[i].mean, axes.mean.get_width()));
    sds.push_back(round_to_scale(path[i].sd, axes.sd.get_width()));
  }
  return {{"end", trajectory.optimum_index}, {"mean", means}, {"sd", sds}};
}

Json make_view_json(const ExactPoint& point, const LandscapeAxes& axes) {
  Json frame = make_exact_json(point);
  const ObjectiveSurface surface(point, point.divergence);
  frame["density"] = make_density_curve(surface.make_target_marginal(), axes.action);
  const auto add_density_curve = [&](Json& json, Gaussian q) {
    json["density"] = make_density_curve(surface.make_action_marginal(q), axes.action);
    json["place"] = {{"mean", q.mean}, {"sd", q.sd}};
  };
  add_density_curve(frame["m_projection"], point.m_projection.unsquashed);
  for (std::size_t i = 0; i < point.e_projections.size(); ++i)
    add_density_curve(frame["e_projections"][i], point.e_projections[i].unsquashed);

  // With entropy_weight ≠ 1 the objective may be negative, so subtract its minimum.
  const double baseline =
      point.divergence.entropy_weight == 1
          ? 0
          : std::ranges::min(point.e_projections, {}, &ExactProjection::objective).objective;
  frame["kl"] = evaluate_grid(axes.mean, axes.sd, [&](Gaussian q) {
    const double kl = std::max(surface.compute_objective(q) - baseline, 0.0);
    return round_to_scale(kl, kl);
  });
  frame["descents"] = evaluate_grid(axes.start_mean, axes.start_sd, [&](Gaussian start) {
    return make_trajectory_json(integrate_gradient_flow(surface, start, point.e_projections), axes);
  });
  return frame;
}

/// The view on the shared axes, and a close-up of the best optimum narrower than a cell, if any.
Json make_frame_json(const ExactPoint& point, const LandscapeAxes& axes) {
  Json frame = make_view_json(point, axes);
  std::vector<ExactProjection> unresolved = point.e_projections;
  std::erase_if(unresolved, [&](const ExactProjection& q) {
    return q.unsquashed.sd > std::max(axes.mean.get_width() / axes.mean.cell_count,
                                      axes.sd.get_width() / axes.sd.cell_count);
  });
  if (unresolved.empty()) return frame;
  const ExactProjection best = std::ranges::min(unresolved, {}, &ExactProjection::objective);
  const auto [mean, sd] = best.unsquashed;
  const LandscapeAxes close_up_axes = make_axes({mean - 5 * sd, mean + 5 * sd}, 4 * sd,
                                                {best.mean - 5 * best.sd, best.mean + 5 * best.sd});
  frame["close_up"] = make_view_json(point, close_up_axes);
  frame["close_up"].update(make_axes_json(close_up_axes));
  return frame;
}

/// Subsamples a long branch, keeping the points at which `is_global` changes.
Json make_branch_json(const Branch& branch) {
  const std::vector<std::size_t> kept_indices =
      make_strided_indices(branch.size(), max_branch_points);
  Json line = Json::array();
  for (std::size_t i = 0; i < branch.size(); ++i) {
    const BranchPoint& q = branch[i];
    const bool is_sampled = std::ranges::binary_search(kept_indices, i);
    if (!is_sampled && branch[i - 1].is_global == branch[i + 1].is_global) continue;
    line.push_back({{"at", q.sweep_value},
                    {"mean", q.mean},
                    {"sd", q.sd},
                    {"kl", q.objective},
                    {"global", q.is_global}});
  }
  return line;
}

}  // namespace

Json make_landscape_json(const ExactResult& exact) {
  std::size_t component_count = 1;
  for (const ExactPoint& point : exact.results) {
    component_count = std::max(
        component_count, point.reward ? 2 * point.reward->bumps.size() : point.mixture.size());
  }
  const std::vector<std::size_t> indices = select_display_points(
      exact, std::clamp<std::size_t>(max_total_components / component_count, 2, max_frames));
  const LandscapeAxes axes = compute_shared_axes(exact, indices);

  Json::array_t frames(indices.size());
  parallel_for(indices.size(), [&](std::size_t i) {
    frames[i] = make_frame_json(exact.results[indices[i]], axes);
    frames[i]["index"] = indices[i];
  });
  Json landscape = make_axes_json(axes);
  landscape["branches"] = Json::array();
  for (const Branch& branch : exact.branches)
    landscape["branches"].push_back(make_branch_json(branch));
  landscape["frames"] = std::move(frames);
  return landscape;
}

}  // namespace policyfit
