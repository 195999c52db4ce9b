#include "report/curves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/format.hpp"
#include "report/tables/exact_summary.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_plotted_groups = 3;

/// Averages adjacent `bins` into about max(30, 2 √row_count) bars, except in bars with a spike.
DensityCurve coarsen_histogram(DensityCurve bins, std::size_t row_count) {
  const double bar_count = std::max(30.0, 2 * std::sqrt(static_cast<double>(row_count)));
  const auto width = static_cast<std::size_t>(std::ceil(double(bins.size()) / bar_count));
  const double spike_mass = spike_mass_fraction * std::reduce(bins.begin(), bins.end());
  for (std::size_t first = 0; first < bins.size(); first += width) {
    const auto bar = std::span(bins).subspan(first, std::min(width, bins.size() - first));
    if (std::ranges::max(bar) < spike_mass) std::ranges::fill(bar, compute_mean(bar));
  }
  return bins;
}

Densities crop_tails(Densities densities) {
  std::ptrdiff_t first = std::ssize(densities.actions);
  std::ptrdiff_t last = 0;
  for (const Densities::Curve& curve : densities.curves) {
    const double threshold = 0.025 * std::ranges::max(curve.values);
    for (std::ptrdiff_t i = 0; i < std::ssize(curve.values); ++i) {
      if (curve.values[i] <= threshold) continue;
      first = std::min(first, i);
      last = std::max(last, i);
    }
  }
  if (first > last) return {};
  const std::ptrdiff_t margin = 2 + (last - first) / 40;
  first = std::max<std::ptrdiff_t>(0, first - margin);
  last = std::min(std::ssize(densities.actions) - 1, last + margin);
  const auto crop_values = [&](std::vector<double>& values) {
    values = {values.begin() + first, values.begin() + last + 1};
  };
  crop_values(densities.actions);
  for (Densities::Curve& curve : densities.curves) crop_values(curve.values);
  return densities;
}

}  // namespace

Densities make_density_curves(Point point, std::size_t plot_index) {
  const ConfigResult& first = point.front();
  const ActionPlotData& plot = first.plot_data.at(plot_index);
  if (plot.actions.size() < 2) return {};
  Densities densities{.actions = plot.actions, .is_histogram = first.target.fitted};
  if (plot_index == 0) densities.collision_band = first.collision_band;
  if (first.target.fitted) {
    densities.curves = {{"demonstrations", "",
                         coarsen_histogram(plot.demonstrations, first.demonstrations.row_count)},
                        {"fitted density", "", plot.target, true}};
  } else {
    densities.curves = {{"demonstrations", "", plot.target}};
  }
  for (const ConfigResult& config : point) {
    const std::vector<std::size_t> groups = find_largest_groups(config, max_plotted_groups);
    for (const std::size_t group : groups) {
      const std::string suffix = ", " + format_count(config.groups[group].seeds.size(), "seed");
      densities.curves.push_back({.label = config.name,
                                  .config = config.name,
                                  .values = config.plot_data.at(plot_index).groups.at(group),
                                  .is_secondary = group != find_largest_groups(config, 1).front(),
                                  .label_suffix = groups.size() > 1 ? suffix : ""});
    }
  }
  return crop_tails(std::move(densities));
}

Densities make_density_curves(const ExactPoint& point) {
  constexpr int step_count = 300;
  const ExactProjection& m = point.m_projection;
  Interval range{m.mean - 3.2 * m.sd, m.mean + 3.2 * m.sd};
  for (const Component& component : point.mixture) {
    range = {std::min(range.low, component.mean - 4 * component.sd),
             std::max(range.high, component.mean + 4 * component.sd)};
  }
  if (point.reward) range = point.reward->bounds;
  const ObjectiveSurface surface(point);
  Densities densities{.collision_band = point.collision_band};
  for (int step = 0; step <= step_count; ++step)
    densities.actions.push_back(std::lerp(range.low, range.high, double(step) / step_count));
  // Bin averages, so that a peak narrower than `width` stays visible.
  const double width = (range.high - range.low) / step_count;
  const auto add_curve = [&](const std::string& label, const char* config,
                             const Marginal& marginal) {
    DensityCurve& values = densities.curves.emplace_back(Densities::Curve{label, config}).values;
    for (const double action : densities.actions)
      values.push_back(
          marginal.compute_probabilities({action - width / 2, action + width / 2}).inside / width);
  };
  add_curve("demonstrations", "", surface.make_target_marginal());
  add_curve("m-projection", "m-projection", surface.make_action_marginal(m.unsquashed));
  for (const ExactProjection& e : point.e_projections) {
    add_curve(get_projection_name(point) + (e.is_global ? ", global" : ", local only"),
              e.is_global ? "e-projection" : "local optimum",
              surface.make_action_marginal(e.unsquashed));
  }
  return crop_tails(std::move(densities));
}

}  // namespace policyfit
