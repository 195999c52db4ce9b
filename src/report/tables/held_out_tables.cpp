#include "report/tables/held_out_tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "report/format.hpp"
#include "report/tables/sweep_summary.hpp"

namespace policyfit {
namespace {

using Role = TextTable::Role;

/// A baseline, the fitted density or a config.
struct ScoredModel {
  const std::string& label;
  const Metrics& metrics;
  const MetricIntervals& intervals;
  const BlockScores& blocks;
  bool is_config;
};

std::vector<ScoredModel> list_models(Point point) {
  std::vector<ScoredModel> models;
  for (const BaselineResult& baseline : point.front().baselines)
    models.push_back({baseline.name, baseline.metrics, baseline.intervals, baseline.blocks, false});
  for (const ConfigResult& config : point)
    models.push_back({config.name, config.metrics, config.intervals, config.blocks, true});
  return models;
}

std::string format_held_out_title(const ConfigResult& config) {
  const std::string rows =
      format_count(config.baselines.empty() ? 0 : config.baselines[0].blocks.row_count, "row");
  if (!config.test_source) return "Held-out rows";
  switch (*config.test_source) {
    case TestSource::held_out:
      return fmt::format("On {} held out from training", rows);
    case TestSource::files:
      return fmt::format("On {} of the test files", rows);
    case TestSource::fresh:
      return fmt::format("On {} that were drawn anew", rows);
    case TestSource::training:
      break;
  }
  return fmt::format("On {}, each held out from another policy of the same config", rows);
}

}  // namespace

bool should_show_held_out(std::span<const ConfigResult> configs) {
  return std::ranges::any_of(configs, [](const ConfigResult& config) {
    return config.target.fitted || !config.observations.empty() ||
           !heads::find_built_in(config.head).has_closed_form;
  });
}

TextTable make_held_out_table(Point point, const std::string& unit) {
  TextTable table{.title = format_held_out_title(point.front())};
  // An error over several actions has a unit only if they share it.
  std::string common_unit = get_action_unit(point.front(), 0, unit);
  for (std::size_t action = 1; action < point.front().actions.size(); ++action) {
    if (get_action_unit(point.front(), action, unit) != common_unit) common_unit.clear();
  }
  const std::vector<ScoredModel> models = list_models(point);
  for (const ScoredModel& model : models)
    table.rows.push_back({model.label, Role::main, model.is_config ? model.label : ""});
  for (const Metric* metric : get_metrics(MetricGroup::held_out)) {
    const bool has_unit = metric->format == MetricFormat::action_distance;
    table.columns.push_back({"", append_unit(metric->heading, has_unit ? common_unit : ""), true});
    for (std::size_t i = 0; i < models.size(); ++i)
      table.rows[i].cells.push_back(
          make_metric_cell(*metric, models[i].metrics, models[i].intervals));
  }
  table.remove_blanks();
  return table;
}

std::vector<TextTable> make_held_out_sweep_tables(const RunResult& run,
                                                  std::span<const std::size_t> point_indices) {
  const std::vector<Point> points = group_by_sweep_point(run);
  std::vector<std::string> names;
  for (const Point point : points) {
    for (const ScoredModel& model : list_models(point)) {
      if (std::ranges::count(names, model.label) == 0) names.push_back(model.label);
    }
  }
  std::vector<TextTable> tables;
  for (const Metric* metric : get_metrics(MetricGroup::held_out)) {
    TextTable table{.label_heading = format_sweep_keys(run.results.front().sweep)};
    for (const std::string& name : names)
      table.columns.push_back({fmt::format("held-out {}", metric->heading), name, true});
    bool has_config_score = false;
    for (const std::size_t index : point_indices) {
      TextTable::Row& row =
          table.rows.emplace_back(format_sweep_values(points[index].front().sweep));
      row.cells.resize(names.size());
      for (const ScoredModel& model : list_models(points[index])) {
        row.cells[std::ranges::find(names, model.label) - names.begin()] =
            make_metric_cell(*metric, model.metrics, model.intervals);
        has_config_score |= model.is_config && model.metrics[metric->key].has_value();
      }
    }
    table.remove_blanks();
    if (has_config_score) tables.push_back(std::move(table));
  }
  return tables;
}

TextTable make_selection_table(Point point) {
  TextTable table{.title = "Chosen on held-out rows"};
  for (const char* heading : {"steps", "rate", "sharpness", "weight decay", "observations", "form"})
    table.columns.push_back({"", heading});
  const auto add_row = [&](const std::string& label, const std::string& config,
                           const std::optional<TrainingResult>& training) {
    if (!training || !training->chosen) return;
    std::vector<std::string> form;
    if (training->warm_start) form.emplace_back("warm");
    if (training->gated) form.emplace_back("gated");
    if (training->covariance == "full") form.emplace_back("correlated");
    if (training->calibrated) form.emplace_back("calibrated");
    table.rows.emplace_back(label, Role::main, config).cells = {
        {std::to_string(training->steps)},
        {fmt::format("{:g}", training->learning_rate)},
        {fmt::format("{:g}", training->sharpness)},
        {fmt::format("{:g}", training->weight_decay)},
        {training->features},
        {fmt::to_string(fmt::join(form, ", "))}};
  };
  if (!point.front().observations.empty())
    add_row(fitted_density_name, "", point.front().target.training);
  for (const ConfigResult& config : point) add_row(config.name, config.name, config.training);
  table.remove_blanks();
  return table;
}

std::vector<std::string> describe_statistical_ties(Point point) {
  std::vector<ScoredModel> models;
  for (const ScoredModel& model : list_models(point)) {
    if (model.is_config || model.label != fitted_density_name) models.push_back(model);
  }
  constexpr std::size_t min_block_count = 4;
  if (const std::size_t blocks = models[0].blocks.get_means("held_out_rmse").means.size();
      blocks > 0 && blocks < min_block_count) {
    return {fmt::format("The held-out rows are only {}, too few to tell a difference from noise.",
                        format_count(blocks, "episode"))};
  }
  std::vector<std::string> texts;
  for (const Metric* metric : get_metrics(MetricGroup::held_out)) {
    const int sign = metric->loss_sign;
    if (sign == 0) continue;
    const ScoredModel& best = *std::ranges::min_element(models, {}, [&](const ScoredModel& model) {
      return sign * model.metrics[metric->key].value_or(sign * infinity);
    });
    const auto [best_means, weights] = best.blocks.get_means(metric->key);
    std::vector<std::string> ties = {best.label};
    bool has_config = best.is_config;
    for (const ScoredModel& other : models) {
      const std::vector<double> means = other.blocks.get_means(metric->key).means;
      if (&other == &best || means.empty() || means.size() != best_means.size()) continue;
      // Both are scored on the same blocks, so a paired test removes their shared variance.
      const Estimate difference = estimate_difference(means, best_means, weights);
      if (std::abs(difference.mean) > difference.compute_margin().value_or(infinity)) continue;
      ties.push_back(other.label);
      has_config |= other.is_config;
    }
    if (ties.size() > 1 && has_config)
      texts.push_back(fmt::format("In held-out {}, {} differ by no more than the noise.",
                                  metric->heading, format_enumeration(ties)));
  }
  return texts;
}

}  // namespace policyfit
