#include "report/tables/csv.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "data/csv_writer.hpp"
#include "report/format.hpp"

namespace policyfit {
namespace {

/// One trained policy.
struct PolicyRow {
  const ConfigResult& config;
  const SeedResult& seed;
  int index;
};

struct CsvColumn {
  std::string name;
  std::function<std::string(const PolicyRow&)> format_cell;
};
using CsvColumns = std::vector<CsvColumn>;

std::string format_number_cell(OptionalMetric value) {
  std::string text;
  if (value) append_csv_number(text, *value);
  return text;
}

std::string format_element_cell(const std::vector<double>& values, std::size_t index) {
  return index < values.size() ? format_number_cell(values[index]) : "";
}

std::string format_group_index(const PolicyRow& row) {
  for (std::size_t group = 0; group < row.config.groups.size(); ++group) {
    if (std::ranges::count(row.config.groups[group].seeds, row.index) > 0)
      return std::to_string(group);
  }
  return "";
}

CsvColumns make_outcome_columns() {
  return {
      {"objective_type",
       [](const auto& row) { return format_csv_cell(row.config.objective_type); }},
      {"target", [](const auto& row) { return row.config.target.fitted ? "fitted" : "true"; }},
      {"start", [](const auto& row) { return format_csv_cell(row.seed.start); }},
      {"failure",
       [](const auto& row) { return row.seed.failure ? format_csv_cell(*row.seed.failure) : ""; }},
      {"group", format_group_index},
      {"worse_optimum", [](const auto& row) { return fmt::to_string(row.seed.worse_optimum); }},
      {"switches_side", [](const auto& row) { return fmt::to_string(row.seed.switches_side); }}};
}

void add_moment_columns(CsvColumns& columns, const RunResult& run) {
  std::set<std::string> added;
  for (const ConfigResult& config : run.results) {
    for (const std::string& action : config.actions) {
      if (!added.insert(action).second) continue;
      for (const auto moment : {&PolicySummary::mean, &PolicySummary::sd}) {
        const auto format_cell = [=](const PolicyRow& row) {
          const auto& names = row.config.actions;
          const auto index = std::ranges::find(names, action) - names.begin();
          return format_element_cell(row.seed.*moment, index);
        };
        columns.push_back(
            {(moment == &PolicySummary::mean ? "mean_" : "sd_") + action, format_cell});
      }
    }
  }
}

void add_metric_columns(CsvColumns& columns, MetricGroup group) {
  for (const Metric* metric : get_metrics(group)) {
    columns.push_back({metric->key, [=](const auto& row) {
                         return format_number_cell(row.seed.metrics[metric->key]);
                       }});
  }
}

/// Adds a column for `field` of the optional member `part` of `SeedResult`.
template <typename Part, typename Value>
void add_field_column(CsvColumns& columns, const char* name, std::optional<Part> SeedResult::* part,
                      Value Part::* field) {
  columns.push_back({name, [=](const auto& row) {
                       return row.seed.*part ? format_number_cell((*(row.seed.*part)).*field) : "";
                     }});
}

void add_decision_columns(CsvColumns& columns, const RunResult& run) {
  add_metric_columns(columns, MetricGroup::decision);
  add_field_column<BandProbabilities>(columns, "below_band", &SeedResult::band,
                                      &BandProbabilities::below);
  add_field_column<BandProbabilities>(columns, "in_band", &SeedResult::band,
                                      &BandProbabilities::inside);
  add_field_column<BandProbabilities>(columns, "above_band", &SeedResult::band,
                                      &BandProbabilities::above);
  add_metric_columns(columns, MetricGroup::support);
  std::size_t mode_count = 0;
  for (const ConfigResult& config : run.results)
    mode_count = std::max(mode_count, config.target.modes.size());
  for (std::size_t mode = 0; mode < mode_count; ++mode) {
    columns.push_back({fmt::format("mode_{}_share", mode + 1), [=](const auto& row) {
                         return format_element_cell(row.seed.mode_shares, mode);
                       }});
  }
}

void add_rollout_columns(CsvColumns& columns) {
  add_metric_columns(columns, MetricGroup::world);
  const auto rollouts = &SeedResult::rollouts;
  add_field_column(columns, "off_road_rate", rollouts, &RolloutSummary::off_road_rate);
  add_field_column(columns, "time_out_rate", rollouts, &RolloutSummary::time_out_rate);
  const auto at_mean = &SeedResult::rollouts_at_mean;
  add_field_column(columns, "off_road_rate_at_mean", at_mean, &RolloutSummary::off_road_rate);
  add_field_column(columns, "time_out_rate_at_mean", at_mean, &RolloutSummary::time_out_rate);
  add_field_column(columns, "clearance", rollouts, &RolloutSummary::clearance);
  add_field_column(columns, "route_entropy", rollouts, &RolloutSummary::route_entropy);
  add_field_column(columns, "first_decision_rate", rollouts, &RolloutSummary::first_decision_rate);
}

void add_held_out_columns(CsvColumns& columns, const RunResult& run) {
  add_metric_columns(columns, MetricGroup::held_out);
  for (const std::string baseline : {"constant", "linear"}) {
    const auto find_baseline = [label = baseline + " baseline"](const ConfigResult& config) {
      const auto found = std::ranges::find(config.baselines, label, &BaselineResult::name);
      return found == config.baselines.end() ? nullptr : &*found;
    };
    if (std::ranges::none_of(run.results, find_baseline)) continue;
    for (const Metric* metric : get_metrics(MetricGroup::held_out)) {
      columns.push_back({baseline + "_" + metric->key, [=](const auto& row) {
                           const BaselineResult* found = find_baseline(row.config);
                           return found ? format_number_cell(found->metrics[metric->key]) : "";
                         }});
    }
  }
}

/// Writes the header, then calls `append_rows(csv, row, keys)` for each policy. `keys` holds the
/// cells of the swept keys, `config` and `seed`, which precede the columns in `names`.
template <typename AppendRows>
std::string format_policy_csv(const RunResult& run, std::vector<std::string> names,
                              AppendRows append_rows) {
  const Json& sweep = run.results.front().sweep;
  names.insert(names.begin(), {"config", "seed"});
  std::string csv;
  for (const auto& [key, value] : sweep.items())
    csv += format_csv_cell(std::ranges::count(names, key) > 0 ? "sweep." + key : key) + ',';
  for (const std::string& name : names) csv += format_csv_cell(name) + ',';
  csv.back() = '\n';

  for (const ConfigResult& config : run.results) {
    std::string keys;
    for (const auto& item : sweep.items()) {
      const Json& value = config.sweep.at(item.key());
      keys +=
          (value.is_number() ? dump_json(value) : format_csv_cell(format_sweep_value(value))) + ',';
    }
    keys += format_csv_cell(config.name) + ',';
    for (int index = 0; index < std::ssize(config.seeds); ++index)
      append_rows(csv, PolicyRow{config, config.seeds[index], index}, keys + std::to_string(index));
  }
  return csv;
}

}  // namespace

std::string format_results_csv(const RunResult& run) {
  CsvColumns columns = make_outcome_columns();
  add_moment_columns(columns, run);
  add_decision_columns(columns, run);
  if (run.results.front().world) add_rollout_columns(columns);
  if (run.results.front().target.reward) add_metric_columns(columns, MetricGroup::reward);
  if (run.results.front().environment) add_metric_columns(columns, MetricGroup::environment);
  add_held_out_columns(columns, run);
  columns.push_back({"policy", [](const auto& row) {
                       return row.seed.policy ? format_csv_cell(*row.seed.policy) : "";
                     }});
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &CsvColumn::name);
  const auto append_row = [&](std::string& csv, const PolicyRow& row, const std::string& keys) {
    csv += keys;
    for (const CsvColumn& column : columns) csv += ',' + column.format_cell(row);
    csv += '\n';
  };
  return format_policy_csv(run, names, append_row);
}

std::string format_curves_csv(const RunResult& run) {
  const auto append_rows = [](std::string& csv, const PolicyRow& row, const std::string& keys) {
    const PlotData& plot = row.config.plot_data;
    const std::vector<double>& losses = plot.losses.at(row.index);
    for (std::size_t i = 0; i < losses.size(); ++i) {
      fmt::format_to(std::back_inserter(csv), "{},{},", keys, plot.steps.at(i));
      append_csv_number(csv, static_cast<float>(losses[i]));
      csv += '\n';
    }
  };
  return format_policy_csv(run, {"step", "loss"}, append_rows);
}

std::string format_densities_csv(const RunResult& run) {
  const auto append_rows = [](std::string& csv, const PolicyRow& row, const std::string& keys) {
    const PlotData& plot = row.config.plot_data;
    for (std::size_t group = 0; group < row.config.groups.size(); ++group) {
      if (row.config.groups[group].seeds[0] != row.index) continue;
      for (std::size_t i = 0; i < plot.actions.size(); ++i) {
        csv += fmt::format("{},{},{},{},{}\n", keys, plot.actions[i], plot.groups.at(group)[i],
                           plot.target[i], plot.demonstrations[i]);
      }
    }
  };
  return format_policy_csv(run, {"action", "policy", "target", "demonstrations"}, append_rows);
}

}  // namespace policyfit
