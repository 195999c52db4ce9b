#include <algorithm>

#include <fmt/format.h>

#include "report/format.hpp"
#include "report/page/chart_builders.hpp"

namespace policyfit {
namespace {

using Curve = Densities::Curve;

constexpr const char* fitted_colour = "#30353d";

double get_peak(const Curve& curve) { return std::ranges::max(curve.values); }

/// The y-axis maximum. Spikes, such as a policy with sd = 0, are clipped to keep the rest visible.
double compute_axis_maximum(const Densities& densities) {
  const double spike = spike_mass_fraction / (densities.actions[1] - densities.actions[0]);
  double max_peak = 0;
  double max_smooth_peak = 0;
  for (const Curve& curve : densities.curves) {
    max_peak = std::max(max_peak, get_peak(curve));
    if (get_peak(curve) < spike) max_smooth_peak = std::max(max_smooth_peak, get_peak(curve));
  }
  return 1.12 * (max_smooth_peak > 0 ? std::min(max_peak, 1.3 * max_smooth_peak) : max_peak);
}

/// Builds the charts of one action.
struct ActionChartBuilder {
  Point point;
  std::size_t plot_index;
  const Palette& palette;
  std::size_t max_dots;
  std::string axis_title;
  std::string name;  ///< The action's name; empty if it is the only action.

  const ActionPlotData& get_plot_data(const ConfigResult& config) const {
    return config.plot_data.at(plot_index);
  }
  std::string make_title(const std::string& title) const {
    return name.empty() ? title : title + ": " + name;
  }
  Json make_panel(const ConfigResult& config) const {
    return {{"title", abbreviate_name(config.name)}, {"colour", palette.get_colour(config.name)}};
  }

  Chart make_density_plot() const;
  Chart make_scatter_plot(std::size_t index) const;
  Chart make_episode_plot() const;
  Chart make_calibration_plot() const;
};

Chart ActionChartBuilder::make_density_plot() const {
  const Densities densities = make_density_curves(point, plot_index);
  if (densities.actions.empty()) return {};
  // A world's collision rates are per rollout, so the labels use the band probabilities.
  std::map<std::string, OptionalMetric> rates;
  if (const auto& band = point.front().demonstrations.band; plot_index == 0 && band)
    rates[""] = band->inside;
  for (const ConfigResult& config : point) {
    if (plot_index == 0 && config.band) rates[config.name] = config.band->inside;
  }
  Chart chart = make_density_chart(densities, rates, axis_title, palette);
  const std::string rows = describe_band_rows(point.front());
  chart.title = make_title(chart.title + (rows.empty() ? "" : " at the " + rows));
  return chart;
}

/// A round offset to subtract from values that differ only in their last digits, like timestamps.
double choose_axis_origin(Interval range) {
  if (!(get_width(range) > 0) || std::abs(range.low) < 1000 * get_width(range)) return 0;
  const double step = std::pow(10, std::ceil(std::log10(get_width(range))));
  return std::floor(range.low / step) * step;
}

Chart ActionChartBuilder::make_scatter_plot(std::size_t index) const {
  Chart chart{"observation"};
  for (const ConfigResult& config : point) {
    if (index >= get_plot_data(config).observations.size()) continue;
    ScatterPlotData scatter = get_plot_data(config).observations[index];
    Interval x_range = empty_range;
    Interval y_range = empty_range;
    for (const auto& [observed, action] : scatter.demonstrations) {
      extend_range(x_range, observed);
      extend_range(y_range, action);
    }
    if (!(get_width(x_range) > 0)) continue;
    const double origin = choose_axis_origin(x_range);
    for (auto& row : scatter.demonstrations) row[0] -= origin;
    for (auto& row : scatter.policy) row[0] -= origin;
    const Json demonstrations = sample_columns(scatter.demonstrations, {"x", "y"}, max_dots);
    const Json policy = sample_columns(scatter.policy, {"x", "mean", "y"}, max_dots);
    chart.title = (name.empty() ? "Action" : name) + " against " + scatter.observation;
    chart.caption =
        "A sample of the demonstrations (grey), and at the same rows one seed's sampled actions "
        "(pale) and mean action (solid).";
    if (scatter.outlier_count > 0)
      chart.caption += fmt::format(" Left out for lying far from the rest: {}.",
                                   format_count(scatter.outlier_count, "row"));
    const bool is_fixed_point = get_width(x_range) > 1e-3 && std::abs(x_range.high - origin) < 1e6;
    chart.values = {
        {"demonstrations", Json::array({demonstrations})},
        {"band", make_band_rows(plot_index == 0 ? config.collision_band : std::nullopt, y_range)},
        {"xTitle", origin == 0 ? abbreviate_name(scatter.observation)
                               : fmt::format("{} − {:.12g}",
                                             abbreviate_name(scatter.observation, 24), origin)},
        {"xFormat", is_fixed_point ? ",~r" : "~e"},
        {"yTitle", abbreviate_name(axis_title, 26)}};
    chart.panels.emplace_back(make_panel(config))["policy"] = Json::array({policy});
  }
  return chart;
}

Chart ActionChartBuilder::make_episode_plot() const {
  Chart chart{
      "episode",
      make_title("Along held-out steps"),
      "The demonstrated action (grey) in the longest held-out episode or run of rows. At the same "
      "observations, one seed's mean action (coloured) and its central 90% interval (shaded).",
      {{"yTitle", abbreviate_name(axis_title, 26)}}};
  for (const ConfigResult& config : point) {
    auto rows = get_plot_data(config).episode;
    if (rows.empty()) continue;
    rows.resize(std::min(rows.size(), max_dots));
    const Json steps = sample_columns(rows, {"shown", "mean", "low", "high"}, max_dots);
    chart.panels.emplace_back(make_panel(config))["steps"] = Json::array({steps});
  }
  return chart;
}

Chart ActionChartBuilder::make_calibration_plot() const {
  Json curves = Json::array();
  std::vector<std::string> names;
  std::vector<std::string> colours;
  for (const ConfigResult& config : point) {
    if (get_plot_data(config).calibration.empty()) continue;
    names.push_back(config.name);
    colours.push_back(palette.get_colour(config.name));
    curves.push_back({{"name", config.name},
                      {"level", calibration_levels},
                      {"held", round_values(get_plot_data(config).calibration)}});
  }
  if (curves.empty()) return {};
  return {.spec = "calibration",
          .title = make_title("Calibration"),
          .caption =
              "The share of held-out actions inside one seed's central intervals. Below the dashed "
              "line the policy is narrower than the data, and above it wider.",
          .values = {{"curves", curves}, {"names", names}, {"colours", colours}},
          .panels = {Json::object()},
          .half_width = true};
}

}  // namespace

Chart make_density_chart(const Densities& densities,
                         const std::map<std::string, OptionalMetric>& rates,
                         const std::string& axis_title, const Palette& palette) {
  const auto make_label = [&](const std::string& name, const std::string& config) {
    const auto rate = rates.find(config);
    return rate != rates.end() && rate->second ? format_label(name, format_rate(*rate->second))
                                               : name;
  };
  const auto make_row = [&](const std::string& name, const Curve& curve) {
    return Json{{"name", name},
                {"lesser", curve.is_secondary},
                {"curve", &curve - densities.curves.data()},
                {"first", densities.actions[0]},
                {"step", densities.actions[1] - densities.actions[0]},
                {"density", round_values(curve.values)}};
  };

  std::vector<std::string> names{make_label("demonstrations", "")};
  std::vector<std::string> colours{palette.get_colour("")};
  Json shared = Json::array({make_row(names[0], densities.curves[0])});
  std::vector<Json> panels;
  for (const Curve& curve : std::span(densities.curves).subspan(1)) {
    const bool is_fitted = curve.config.empty();
    const std::string name = is_fitted ? curve.label : make_label(curve.config, curve.config);
    const auto has_name = [&](const Json& panel) { return panel["title"] == name; };
    if (std::ranges::count(names, name) == 0) {
      if (panels.size() == max_series) break;
      names.push_back(name);
      colours.push_back(is_fitted ? fitted_colour : palette.get_colour(curve.config));
      if (!is_fitted) panels.push_back({{"title", name}, {"curves", shared}});
    }
    (is_fitted ? shared : (*std::ranges::find_if(panels, has_name))["curves"])
        .push_back(make_row(name, curve));
  }

  const Interval view{densities.actions.front(), densities.actions.back()};
  const double y_max = compute_axis_maximum(densities);
  Chart chart{
      "density",
      "What each policy does",
      "The density of each policy's sampled actions, over that of the demonstrations (grey).",
      {{"names", names},
       {"colours", colours},
       {"band", make_band_rows(densities.collision_band, view)},
       {"xTitle", abbreviate_name(axis_title, 60)},
       {"xDomain", {view.low, view.high}},
       {"yDomain", {0, y_max}},
       {"interpolate", densities.is_histogram ? "step" : "linear"}}};
  if (panels.size() > 3) {
    chart.panels = std::move(panels);
    chart.values["legend"] = nullptr;
  } else {
    for (const Json& panel : panels) {
      for (const Json& curve : panel["curves"]) {
        if (std::find(shared.begin(), shared.end(), curve) == shared.end()) shared.push_back(curve);
      }
    }
    chart.values["curves"] = shared;
  }

  const auto has_curve = [&](auto predicate) {
    return std::ranges::any_of(densities.curves, predicate);
  };
  if (!rates.empty()) chart.caption += " Percentages are the shares of these actions in the band.";
  if (has_curve([](const Curve& curve) { return curve.is_secondary && curve.config.empty(); }))
    chart.caption += " The uncoloured dashed line is the fitted density.";
  if (has_curve([](const Curve& curve) { return curve.is_secondary && !curve.config.empty(); }))
    chart.caption += " Where seeds ended apart, further groups are dashed.";
  if (has_curve([&](const Curve& curve) { return get_peak(curve) > y_max; }))
    chart.caption += " Spikes are cut off.";
  return chart;
}

std::vector<Chart> make_action_charts(Point point, std::size_t plot_index, const std::string& unit,
                                      const Palette& palette, std::size_t max_dots) {
  const ConfigResult& first = point.front();
  const std::size_t action = first.plot_data.at(plot_index).action;
  const std::string name = first.actions.size() > 1 ? first.actions[action] : "";
  const ActionChartBuilder builder{
      point, plot_index, palette, max_dots, format_action_title(first, action, unit), name};
  std::vector<Chart> charts = {builder.make_density_plot()};
  for (std::size_t index = 0; index < 3; ++index)
    charts.push_back(builder.make_scatter_plot(index));
  charts.insert(charts.end(), {builder.make_episode_plot(), builder.make_calibration_plot()});
  std::erase_if(charts, [](const Chart& chart) {
    return chart.spec.empty() || (chart.spec != "density" && chart.panels.empty());
  });
  return charts;
}

}  // namespace policyfit
