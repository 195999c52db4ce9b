#include <algorithm>

#include <fmt/format.h>

#include "core/text.hpp"
#include "report/page/chart_builders.hpp"
#include "report/sentences.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_curves = 12;
constexpr std::size_t max_curve_steps = 120;
/// The total over all scatter and episode plots, which bounds the page size.
constexpr std::size_t max_total_dots = 40'000;
/// A narrower axis would make the noise of a converged loss look like non-convergence.
constexpr double min_loss_range = 0.2;

Chart make_headline_chart(Point point, const Palette& palette) {
  const Metric& headline = get_headline_metric(point.front());
  const Metric* at_mean_metric = find_at_mean_metric(headline);
  Json rows = Json::array();
  const auto add_row = [&](const std::string& name, const std::string& config, OptionalMetric rate,
                           std::optional<Interval> interval, OptionalMetric at_mean) {
    if (!rate) return;
    Json row{{"row", rows.size()},
             {"label", format_label(name, format_metric(headline, *rate))},
             {"colour", palette.get_colour(config)},
             {"rate", *rate},
             {"atMean", at_mean}};
    if (interval) row.update({{"low", interval->low}, {"high", interval->high}});
    rows.push_back(std::move(row));
  };
  add_row("demonstrations", "", point.front().demonstrations.metrics[headline.key], {}, {});
  for (const ConfigResult& config : point) {
    add_row(config.name, config.name, config.metrics[headline.key],
            find_metric_interval(config.intervals, headline.key),
            at_mean_metric != nullptr ? config.metrics[at_mean_metric->key] : OptionalMetric());
  }

  Chart chart{"rates", headline.title, "Dots: sampling actions.", make_metric_axis(headline, "x")};
  if (at_mean_metric != nullptr) chart.caption += " Rings: acting on the mean.";
  if (headline.is_percentage()) chart.caption += " The scale is logarithmic except next to 0.";
  if (const std::string text = describe_intervals(point); !text.empty())
    chart.caption += " Bars, often narrower than their dots, show intervals. " + text;
  chart.values.update(
      {{"rows", rows}, {"xTitle", to_lower_case(headline.title)}, {"height", 46 * rows.size()}});
  return chart;
}

Chart make_training_chart(Point point, const Palette& palette) {
  Chart chart{
      "training", "Training",
      "The loss that each config minimises, a line for each seed. It is flat where training "
      "started near an optimum. Losses of different objectives cannot be compared."};
  bool is_truncated = false;
  bool has_held_out = false;
  for (const ConfigResult& config : point) {
    const PlotData& plot = config.plot_data;
    Json curves = Json::array();
    Interval range = empty_range;
    for (const std::vector<double>& losses : plot.losses) {
      if (losses.empty()) continue;
      is_truncated |= curves.size() == max_curves;
      if (curves.size() == max_curves) break;
      std::vector<int> steps;
      std::vector<double> sampled_losses;
      for (const std::size_t index : make_strided_indices(losses.size(), max_curve_steps)) {
        steps.push_back(plot.steps.at(index));
        sampled_losses.push_back(losses[index]);
        extend_range(range, losses[index]);
      }
      curves.push_back(
          {{"seed", curves.size()}, {"step", steps}, {"loss", round_values(sampled_losses)}});
    }
    if (curves.empty()) continue;
    Json held_out = Json::array();
    for (const auto& curve : plot.held_out_losses) {
      held_out.push_back(
          sample_columns(curve, {"step", "loss"}, max_curve_steps, {{"seed", held_out.size()}}));
      for (const auto& [step, loss] : curve) extend_range(range, loss);
      has_held_out = true;
    }
    range = widen_range(range, min_loss_range);
    chart.panels.push_back({{"title", abbreviate_name(config.name)},
                            {"heldOut", held_out},
                            {"colour", palette.get_colour(config.name)},
                            {"curves", curves},
                            {"yDomain", {range.low, range.high}}});
  }
  if (has_held_out)
    chart.caption +=
        " Dashed lines are the same loss on held-out rows, for the first seeds and before any "
        "calibration.";
  if (is_truncated) chart.caption += fmt::format(" The first {} seeds are drawn.", max_curves);
  return chart;
}

}  // namespace

std::vector<Chart> make_point_charts(Point point, const std::string& unit, const Palette& palette) {
  point = point.first(std::min(point.size(), max_series));
  std::vector<Chart> charts;
  const auto add_if_nonempty = [&](Chart chart) {
    if (!chart.panels.empty()) charts.push_back(std::move(chart));
  };
  if (point.front().world) add_if_nonempty(make_world_chart(point, palette));
  const std::size_t action_count = point.front().plot_data.size();
  const std::size_t max_dots = std::clamp<std::size_t>(
      max_total_dots / (action_count * point.size() * (action_count > 6 ? 2 : 4)), 40, 400);
  std::vector<Chart> primary = make_action_charts(point, 0, unit, palette, max_dots);
  // The headline chart goes after the first action chart.
  if (Chart rates = make_headline_chart(point, palette); !rates.values["rows"].empty())
    primary.insert(primary.begin() + (primary.empty() ? 0 : 1), std::move(rates));
  std::ranges::move(primary, std::back_inserter(charts));
  add_if_nonempty(make_training_chart(point, palette));
  for (std::size_t plot_index = 1; plot_index < action_count; ++plot_index) {
    for (Chart& chart : make_action_charts(point, plot_index, unit, palette, max_dots)) {
      if (action_count > 3)
        chart.group = point.front().actions[point.front().plot_data.at(plot_index).action];
      charts.push_back(std::move(chart));
    }
  }
  return charts;
}

}  // namespace policyfit
