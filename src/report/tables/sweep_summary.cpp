#include "report/tables/sweep_summary.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "report/format.hpp"
#include "report/sentences.hpp"
#include "report/sweep_changes.hpp"
#include "report/tables/point_rows.hpp"

namespace policyfit {
namespace {

/// Adds the largest group's mean and sd. ± marks a mirrored group, * any other group.
void add_moment_cells(const ConfigResult& config, TextTable::Row& row) {
  const SeedGroup& largest = config.groups[find_largest_groups(config, 1).front()];
  const double mean = largest.mean[config.primary_action];
  const int decimals = choose_action_decimals(config);
  const auto mirror_count = std::ranges::count_if(config.groups, [&](const SeedGroup& group) {
    return are_mirror_images(mean, group.mean[config.primary_action], decimals - 1);
  });
  std::string text = mirror_count > 0 ? "±" + format_fixed(std::abs(mean), decimals)
                                      : format_fixed(mean, decimals);
  if (largest.switches_side) text = "switches";
  if (std::ssize(config.groups) > 1 + mirror_count) text = "*" + text;
  const double sd = largest.sd[config.primary_action];
  row.cells.push_back({text});
  row.cells.push_back({format_fixed(sd, choose_decimals_for_sd(sd, decimals))});
}

}  // namespace

TextTable make_sweep_table(const RunResult& run, std::size_t max_rows) {
  const std::vector<Point> points = group_by_sweep_point(run);
  const std::vector<std::string> names = list_config_names(run);
  const Metric& headline = get_headline_metric(run.results.front());
  const bool shows_moments =
      names.size() <= 2 && !run.results.front().world && !run.results.front().environment;

  TextTable table{.label_heading = format_sweep_keys(run.results.front().sweep)};
  table.columns.push_back({shows_moments ? "demonstrations" : headline.heading,
                           shows_moments ? headline.heading : "demonstrations"});
  for (const std::string& name : names) {
    if (shows_moments) {
      table.columns.insert(table.columns.end(),
                           {{name, "mean"}, {name, "sd"}, {name, headline.heading, true}});
    } else {
      table.columns.push_back({headline.heading, name, true});
    }
  }
  for (const std::size_t index : select_informative_points(points, max_rows)) {
    const Point point = points[index];
    TextTable::Row& row = table.rows.emplace_back(format_sweep_values(point.front().sweep));
    row.cells.push_back(make_metric_cell(headline, point.front().demonstrations.metrics));
    for (const std::string& name : names) {
      const ConfigResult* config = find_config(point, name);
      const bool has_metrics = config != nullptr && !config->groups.empty();
      if (shows_moments && has_metrics) add_moment_cells(*config, row);
      if (shows_moments && !has_metrics) row.cells.resize(row.cells.size() + 2);
      row.cells.push_back(has_metrics
                              ? make_metric_cell(headline, config->metrics, config->intervals)
                              : TextTable::Cell{config != nullptr ? "failed" : ""});
    }
  }
  table.remove_blanks();
  return table;
}

TextTable make_sweep_outcome_table(const RunResult& run, std::size_t max_rows) {
  const std::vector<Point> points = group_by_sweep_point(run);
  const std::vector<std::string> names = list_config_names(run);
  TextTable table{.title = "How sampled rollouts ended",
                  .label_heading = format_sweep_keys(run.results.front().sweep)};
  for (const std::string& name : names) {
    for (const OutcomeRate& ending : outcome_rates) table.columns.push_back({name, ending.heading});
  }
  for (const std::size_t index : select_informative_points(points, max_rows)) {
    TextTable::Row& row = table.rows.emplace_back(format_sweep_values(points[index].front().sweep));
    for (const std::string& name : names) {
      const ConfigResult* config = find_config(points[index], name);
      for (const OutcomeRate& ending : outcome_rates) {
        TextTable::Cell& cell = row.cells.emplace_back();
        if (config != nullptr && config->rollouts)
          cell = make_rate_cell((*config->rollouts).*ending.rate);
      }
    }
  }
  table.remove_blanks();
  return table;
}

std::vector<std::string> make_sweep_legend(const TextTable& table, const RunResult& run) {
  const auto has_marker = [](const TextTable::Row& row) {
    return std::ranges::any_of(row.cells, [](auto& cell) { return cell.text.starts_with('*'); });
  };
  std::vector<std::string> texts;
  if (const std::size_t points = group_by_sweep_point(run).size(); table.rows.size() < points) {
    texts.push_back(fmt::format("Shown: {} of {}. results.csv has every policy.", table.rows.size(),
                                format_count(points, "point")));
  }
  if (std::ranges::any_of(table.rows, has_marker))
    texts.emplace_back("* the largest group of seeds; others ended elsewhere.");
  if (const std::string text = describe_intervals(run.results); !text.empty())
    texts.push_back(text);
  return texts;
}

std::string describe_sweep_size(const Json& sweep, std::size_t point_count) {
  std::vector<std::string> keys;
  for (const auto& item : sweep.items()) keys.push_back(item.key());
  return fmt::format("{} of {}",
                     format_count(point_count, keys.size() == 1 ? "value" : "combination"),
                     format_enumeration(keys));
}

std::string format_sweep_keys(const Json& sweep) {
  std::vector<std::string> keys;
  for (const auto& item : sweep.items()) keys.push_back(abbreviate_sweep_key(item.key(), sweep));
  return fmt::to_string(fmt::join(keys, ", "));
}

std::string format_sweep_values(const Json& sweep) {
  std::vector<std::string> values;
  for (const Json& value : sweep) values.push_back(format_sweep_value(value));
  return fmt::to_string(fmt::join(values, ", "));
}

}  // namespace policyfit
