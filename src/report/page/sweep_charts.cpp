#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/text.hpp"
#include "report/format.hpp"
#include "report/page/chart_builders.hpp"
#include "report/sentences.hpp"
#include "report/sweep_changes.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_marks = 1200;  ///< Points × configs in one chart.
constexpr std::size_t max_chart_groups = 3;

/// The points that share the values of all keys but the one along the axis.
struct SweepSlice {
  std::string title;
  std::vector<Point> points;
};

/// The layout common to all charts of a sweep.
struct SweepLayout {
  std::string key;
  bool is_numeric = true;
  std::vector<SweepSlice> slices;
  std::vector<std::string> names;
  Json values;  ///< Placeholder values common to all charts.
  std::string subsampling_note;

  Json get_x(const ConfigResult& config) const {
    const Json& value = config.sweep.at(key);
    return is_numeric ? value : Json(format_sweep_value(value));
  }
};

std::string find_axis_key(std::span<const Point> points) {
  std::string best;
  std::size_t max_count = 0;
  for (const auto& item : points.front().front().sweep.items()) {
    std::set<std::string> values;
    for (const Point point : points)
      values.insert(format_sweep_value(point.front().sweep.at(item.key())));
    if (values.size() < max_count) continue;
    max_count = values.size();
    best = item.key();
  }
  return best;
}

/// Logarithmic if the values are positive and roughly geometric.
Json make_x_scale(const SweepLayout& layout) {
  if (!layout.is_numeric) return {{"type", "point"}, {"padding", 0.5}};
  std::vector<double> xs;
  for (const Point point : layout.slices.front().points) xs.push_back(layout.get_x(point.front()));
  std::ranges::sort(xs);
  const bool is_geometric = xs.size() > 2 && xs.front() > 0 && xs.back() >= 10 * xs.front() &&
                            xs[(xs.size() - 1) / 2] < 0.3 * xs.back();
  if (is_geometric) return {{"type", "log"}, {"nice", false}, {"padding", 10}};
  return {{"zero", false}, {"nice", false}, {"padding", 10}};
}

SweepLayout make_sweep_layout(const RunResult& run, const Palette& palette) {
  const std::vector<Point> points = group_by_sweep_point(run);
  SweepLayout layout{.key = find_axis_key(points), .names = list_config_names(run)};
  layout.names.resize(std::min(layout.names.size(), max_series));
  std::map<std::string, std::size_t> slice_by_title;
  for (const Point point : points) {
    Json others = point.front().sweep;
    layout.is_numeric &= others.at(layout.key).is_number();
    others.erase(layout.key);
    const auto [slice, is_new] =
        slice_by_title.emplace(format_sweep_point(others), layout.slices.size());
    if (is_new) layout.slices.push_back({slice->first});
    layout.slices[slice->second].points.push_back(point);
  }

  const std::vector<SweepSlice> slices = std::exchange(layout.slices, {});
  const std::vector<std::size_t> slice_indices = make_strided_indices(slices.size(), max_series);
  const std::size_t max_points = max_marks / slice_indices.size() / layout.names.size();
  std::size_t point_count = 0;
  for (const std::size_t slice_index : slice_indices) {
    const auto& [title, slice_points] = slices[slice_index];
    SweepSlice& slice = layout.slices.emplace_back(title);
    for (const std::size_t index : select_informative_points(slice_points, max_points))
      slice.points.push_back(slice_points[index]);
    point_count += slice.points.size();
  }
  if (point_count < points.size()) {
    layout.subsampling_note =
        fmt::format(" Drawn: {} of {}.", point_count, format_count(points.size(), "point"));
  }

  Json colours = Json::array();
  for (const std::string& name : layout.names) colours.push_back(palette.get_colour(name));
  layout.values = {{"names", layout.names},
                   {"colours", colours},
                   {"xTitle", abbreviate_sweep_key(layout.key, points.front().front().sweep)},
                   {"xType", layout.is_numeric ? "quantitative" : "ordinal"},
                   {"xScale", make_x_scale(layout)},
                   {"yScale", {{"zero", false}, {"nice", false}, {"padding", 8}}}};
  return layout;
}

/// One config's marks in one panel, as columns. `share` is the share of seeds behind a mark.
class MarkSeries {
 public:
  void add_mark(const Json& x, OptionalMetric y, std::optional<Interval> interval = {},
                double share = 1) {
    if (!y) return;
    xs_.push_back(x);
    ys_.push_back(*y);
    lows_.push_back(interval ? interval->low : *y);
    highs_.push_back(interval ? interval->high : *y);
    shares_.push_back(share);
  }
  /// Appends the marks, if any, to `panel[layer]`.
  void append_rows(Json& panel, const char* layer, const std::string& name) const {
    Json& rows = panel.emplace(layer, Json::array()).first.value();
    if (xs_.empty()) return;
    rows.push_back({{"name", name},
                    {"x", xs_},
                    {"y", round_values(ys_)},
                    {"low", round_values(lows_)},
                    {"high", round_values(highs_)},
                    {"share", round_values(shares_)}});
  }

 private:
  Json xs_ = Json::array();
  std::vector<double> ys_, lows_, highs_, shares_;
};

struct ChartLayers {
  MarkSeries line, dots, exact, demonstrations;
};

/// Adds a config's marks at one value of the key.
using MarkCallback = std::function<void(const ConfigResult&, const Json& x, ChartLayers&)>;

Chart plot_sweep(const SweepLayout& layout, Chart chart, const MarkCallback& add_marks) {
  chart.spec = "sweep";
  chart.caption += layout.subsampling_note;
  chart.half_width = layout.slices.size() == 1;
  for (const auto& [key, value] : layout.values.items()) chart.values.emplace(key, Json(value));
  for (const SweepSlice& slice : layout.slices) {
    Json panel = Json::object();
    if (!slice.title.empty()) panel["title"] = slice.title;
    for (const std::string& name : layout.names) {
      ChartLayers layers;
      for (const Point point : slice.points) {
        const ConfigResult* config = find_config(point, name);
        if (config != nullptr) add_marks(*config, layout.get_x(*config), layers);
      }
      layers.line.append_rows(panel, "lines", name);
      layers.dots.append_rows(panel, "dots", name);
      layers.exact.append_rows(panel, "exact", name);
      if (name == layout.names.front())
        layers.demonstrations.append_rows(panel, "demonstrations", "");
    }
    if (!panel["lines"].empty() || !panel["dots"].empty()) chart.panels.push_back(std::move(panel));
  }
  return chart;
}

Chart make_metric_chart(const SweepLayout& layout, const Metric& metric, const Chart& chart) {
  return plot_sweep(layout, chart, [&](const auto& config, const Json& x, ChartLayers& layers) {
    layers.line.add_mark(x, config.metrics[metric.key],
                         find_metric_interval(config.intervals, metric.key));
    layers.demonstrations.add_mark(x, config.demonstrations.metrics[metric.key]);
  });
}

Chart make_rate_chart(const SweepLayout& layout, const Metric& metric) {
  Chart chart{.title = metric.title,
              .caption = metric.for_demonstrations
                             ? "Sampled actions; the demonstrations are dashed."
                             : "Sampled actions.",
              .values{{"yTitle", to_lower_case(metric.title)}, {"yFormat", ".1~%"}}};
  if (metric.key != "success_rate") chart.values.update(make_metric_axis(metric, "y"));
  return make_metric_chart(layout, metric, chart);
}

/// Returns a chart without panels if no rollout has this outcome.
Chart make_outcome_chart(const SweepLayout& layout, const OutcomeRate& ending) {
  bool has_outcome = false;
  Chart chart{.title = ending.title,
              .caption = "Sampled actions.",
              .values{{"yTitle", to_lower_case(ending.title)}, {"yFormat", ".1~%"}}};
  chart = plot_sweep(layout, chart, [&](const auto& config, const Json& x, ChartLayers& layers) {
    if (!config.rollouts) return;
    layers.line.add_mark(x, (*config.rollouts).*ending.rate);
    has_outcome |= (*config.rollouts).*ending.rate > 0;
  });
  return has_outcome ? chart : Chart();
}

Chart make_moment_chart(const SweepLayout& layout, const std::string& name, const std::string& unit,
                        std::vector<double> PolicySummary::* moment,
                        double ExactProjection::* exact) {
  const ConfigResult& first = layout.slices.front().points.front().front();
  const std::string action =
      abbreviate_name(format_action_title(first, first.primary_action, unit), 30);
  Chart chart{.title = fmt::format("The policy's {}", name),
              .caption = "A dot for each group of seeds, larger for more of them.",
              .values{{"yTitle", fmt::format("{} of {}", name, action)}}};
  bool has_exact = false;
  chart = plot_sweep(layout, chart, [&](const auto& config, const Json& x, ChartLayers& layers) {
    for (const std::size_t index : find_largest_groups(config, max_chart_groups)) {
      const SeedGroup& group = config.groups[index];
      if (group.switches_side && moment == &PolicySummary::mean) continue;
      layers.dots.add_mark(x, (group.*moment)[config.primary_action], {},
                           double(group.seeds.size()) / double(config.seeds.size()));
      if (group.exact) layers.exact.add_mark(x, (*group.exact).*exact);
      has_exact |= group.exact.has_value();
    }
  });
  if (has_exact) chart.caption += " The small, uncoloured points are exact.";
  return chart;
}

Chart make_kl_chart(const SweepLayout& layout, const Metric& metric) {
  return make_metric_chart(layout, metric,
                           {.title = metric.title,
                            .caption = "The mean over seeds.",
                            .values{{"yTitle", fmt::format("KL({}) (nats)", metric.heading)}}});
}

}  // namespace

std::vector<Chart> make_sweep_charts(const RunResult& run, const Palette& palette) {
  const SweepLayout layout = make_sweep_layout(run, palette);
  std::vector<Chart> charts{
      make_rate_chart(layout, get_headline_metric(run.results.front())),
      make_rate_chart(layout, get_metric("success_rate")),
      make_outcome_chart(layout, outcome_rates[2]),
      make_outcome_chart(layout, outcome_rates[3]),
      make_moment_chart(layout, "mean", run.unit, &PolicySummary::mean, &ExactProjection::mean),
      make_moment_chart(layout, "sd", run.unit, &PolicySummary::sd, &ExactProjection::sd),
      make_kl_chart(layout, get_metric("reverse_kl")),
      make_kl_chart(layout, get_metric("forward_kl"))};
  if (const std::string text = describe_intervals(run.results); !text.empty()) {
    charts.front().caption += " Shading shows intervals. " + text;
  }
  std::erase_if(charts, [](const Chart& chart) { return chart.panels.empty(); });
  return charts;
}

}  // namespace policyfit
