#include "report/tables/point_tables.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "report/format.hpp"
#include "report/tables/held_out_tables.hpp"
#include "report/tables/point_rows.hpp"

namespace policyfit {
namespace {

using Cell = TextTable::Cell;

struct Column : TextTable::Column {
  std::function<Cell(const RowSummary&)> make_cell;
};
using Columns = std::vector<Column>;

Column make_metric_column(const Metric& metric, std::string group, bool is_headline = false) {
  return {{std::move(group), metric.heading, is_headline}, [&metric](const RowSummary& summary) {
            return make_metric_cell(metric, summary.metrics, summary.intervals);
          }};
}

/// A column under the metric's heading, for sampled actions or for the mean action.
Column make_action_mode_column(const Metric& metric) {
  Column column = make_metric_column(metric, metric.heading, !metric.at_mean);
  column.heading = metric.at_mean ? "on mean" : "sampled";
  return column;
}

auto bind_band_cell(double BandProbabilities::* side) {
  return [=](const RowSummary& summary) {
    return summary.band ? Cell{format_whole_percent((*summary.band).*side)} : Cell{};
  };
}

/// Returns a cell function that formats `get_value(rollouts)`, if that is defined.
template <typename Getter, typename Formatter>
auto bind_rollout_cell(
    const Getter& get_value, Formatter format_value,
    std::optional<RolloutSummary> RowSummary::* rollouts = &RowSummary::rollouts) {
  return [=](const RowSummary& summary) {
    if (!(summary.*rollouts)) return Cell{};
    const OptionalMetric value = std::invoke(get_value, *(summary.*rollouts));
    return value ? Cell{format_value(*value)} : Cell{};
  };
}

/// Adds the action's mean and sd over the same rows as its plots.
void add_action_columns(Columns& columns, const ConfigResult& config, std::size_t action,
                        const std::string& unit) {
  const std::string rows = describe_band_rows(config);
  const std::string group =
      format_action_title(config, action, unit) + (rows.empty() ? "" : ", " + rows);
  const auto means = rows.empty() ? &PolicySummary::mean : &PolicySummary::mean_at_risk;
  const auto sds = rows.empty() ? &PolicySummary::sd : &PolicySummary::sd_at_risk;
  const int min_decimals = choose_decimals(config.demonstrations.sd[action]);
  const auto format_moment = [=](const RowSummary& summary, double moment) {
    return format_fixed(moment, choose_decimals_for_sd((summary.*sds)[action], min_decimals));
  };
  const bool is_primary = action == config.primary_action;
  const auto make_mean_cell = [=](const RowSummary& summary) -> Cell {
    if ((summary.*means).empty()) return {};
    if ((is_primary && summary.switches_side) ||
        (action < summary.switches.size() && summary.switches[action]))
      return {"switches"};
    const double mean = (summary.*means)[action];
    if (summary.mirrored) return {"±" + format_moment(summary, std::abs(mean))};
    return {format_moment(summary, mean)};
  };
  const auto make_sd_cell = [=](const RowSummary& summary) {
    return Cell{(summary.*sds).empty() ? "" : format_moment(summary, (summary.*sds)[action])};
  };
  columns.insert(columns.end(), {{{group, "mean"}, make_mean_cell}, {{group, "sd"}, make_sd_cell}});
}

void add_collision_columns(Columns& columns) {
  for (const char* key : {"collision_rate", "collision_rate_at_mean"})
    columns.push_back(make_action_mode_column(get_metric(key)));
}

void add_mode_columns(Columns& columns, const ConfigResult& config) {
  for (std::size_t mode = 0; mode < config.target.modes.size(); ++mode) {
    const std::string heading =
        format_fixed(config.target.modes[mode], choose_action_decimals(config));
    columns.emplace_back(TextTable::Column{"weight on mode", heading}, [=](const auto& summary) {
      return Cell{
          mode < summary.mode_shares.size() ? format_whole_percent(summary.mode_shares[mode]) : ""};
    });
  }
}

/// Mode shares are shown for multimodal heads, and replace the band shares if there is no band.
bool should_show_modes(Point point) {
  if (point.front().target.modes.size() < 2) return false;
  return std::ranges::any_of(point, [](const ConfigResult& config) {
    return std::ranges::any_of(config.seeds, [&](const SeedResult& seed) {
      return !seed.components.empty() || !heads::find_built_in(config.head).has_closed_form ||
             (seed.switches_side && !config.collision_band);
    });
  });
}

Columns make_decision_columns(const ConfigResult& config, const std::string& unit) {
  Columns columns;
  add_action_columns(columns, config, config.primary_action, unit);
  const char* kl = describe_band_rows(config).empty() ? "KL (nats)" : "KL (nats), all rows";
  for (const char* key : {"forward_kl", "reverse_kl"})
    columns.push_back(make_metric_column(get_metric(key), kl));
  for (const Metric* metric : get_metrics(MetricGroup::reward))
    columns.push_back(make_metric_column(*metric, "", true));
  if (!config.world) add_collision_columns(columns);
  const char* sides = config.demonstrations.first_decisions ? "first decision" : "side of band";
  columns.push_back({{sides, "below"}, bind_band_cell(&BandProbabilities::below)});
  columns.push_back({{sides, "above"}, bind_band_cell(&BandProbabilities::above)});
  if (!config.collision_band) {
    const bool is_headline = !config.world && !config.target.reward;
    columns.push_back(make_metric_column(get_metric("rare_share"), "", is_headline));
    // With a fitted density, the held-out table has the coverage.
    if (!config.target.fitted || !config.test_source)
      columns.push_back(make_metric_column(get_metric("coverage"), ""));
  }
  return columns;
}

/// Rollout outcome rates, for sampled actions and for the mean action.
Columns make_driving_columns(const ConfigResult& config) {
  Columns columns;
  if (!config.world->obstacles.empty()) add_collision_columns(columns);
  for (const Metric* metric : get_metrics(MetricGroup::world))
    columns.push_back(make_action_mode_column(*metric));
  for (const OutcomeRate& ending : std::span(outcome_rates).subspan(2)) {
    columns.push_back({{ending.heading, "sampled"}, bind_rollout_cell(ending.rate, format_rate)});
    columns.push_back({{ending.heading, "on mean"},
                       bind_rollout_cell(ending.rate, format_rate, &RowSummary::rollouts_at_mean)});
  }
  columns.push_back({{"first decision", "in band"},
                     bind_rollout_cell(&RolloutSummary::first_decision_rate, format_rate)});
  return columns;
}

TextTable make_dagger_table(const ConfigResult& config) {
  TextTable table{
      .title = "Rounds of " + config.name, .label_heading = "round", .columns = {{"", "labels"}}};
  for (const OutcomeRate& ending : outcome_rates)
    table.columns.push_back({"sampled rollouts", ending.heading, table.columns.size() == 1});
  table.columns.push_back({"", "sampled return", true});
  for (const auto& [labels, rollouts, mean_return] : config.dagger_rounds) {
    TextTable::Row& row = table.rows.emplace_back(std::to_string(table.rows.size()));
    row.cells.push_back({std::to_string(labels)});
    for (const OutcomeRate& ending : outcome_rates)
      row.cells.push_back(rollouts.rollouts > 0 ? make_rate_cell(rollouts.*ending.rate) : Cell{});
    row.cells.push_back(make_length_cell(mean_return));
  }
  table.remove_blanks();
  return table;
}

Columns make_route_columns(std::span<const RowSummary> summaries) {
  constexpr std::size_t max_routes = 8;
  std::map<std::string, double> total_shares;
  for (const RowSummary& summary : summaries) {
    if (!summary.rollouts) continue;
    for (const auto& [route, share] : summary.rollouts->routes) total_shares[route] += share;
  }
  const std::string group = total_shares.size() > max_routes ? "most used routes" : "routes";
  std::vector<std::pair<std::string, double>> routes(total_shares.begin(), total_shares.end());
  std::ranges::stable_sort(routes, std::greater(), [](const auto& route) { return route.second; });
  routes.resize(std::min(routes.size(), max_routes));
  std::ranges::sort(routes);

  const auto format_length = [](double length) {
    return format_fixed(length, choose_decimals(length));
  };
  const auto format_bits = [](double bits) { return format_fixed(bits, 2); };
  Columns columns{
      {{"", "clearance"}, bind_rollout_cell(&RolloutSummary::clearance, format_length)},
      {{"", "entropy (bits)"}, bind_rollout_cell(&RolloutSummary::route_entropy, format_bits)}};
  for (const auto& [route, total] : routes) {
    const auto get_share = [route](const RolloutSummary& rollouts) {
      return rollouts.routes.contains(route) ? rollouts.routes.at(route) : 0.0;
    };
    columns.push_back({{group, route}, bind_rollout_cell(get_share, format_whole_percent)});
  }
  return columns;
}

TextTable make_table(std::string title, const Columns& columns,
                     std::span<const RowSummary> summaries) {
  TextTable table{.title = std::move(title), .columns{columns.begin(), columns.end()}};
  for (const RowSummary& summary : summaries) {
    TextTable::Row& row = table.rows.emplace_back(summary.label, summary.role, summary.config);
    for (const Column& column : columns) row.cells.push_back(column.make_cell(summary));
    if (summary.failed && !row.cells.empty()) row.cells.front() = {"failed"};
  }
  table.remove_blanks();
  return table;
}

}  // namespace

std::vector<TextTable> make_point_tables(Point point, const std::string& unit) {
  const ConfigResult& config = point.front();
  const std::vector<RowSummary> summaries = summarise_point(point);
  Columns other_actions;
  for (std::size_t action = 0; action < config.actions.size(); ++action) {
    if (action != config.primary_action) add_action_columns(other_actions, config, action, unit);
  }

  Columns decisions = make_decision_columns(config, unit);
  Columns mode_columns;
  if (should_show_modes(point))
    add_mode_columns(config.target.modes.size() > 2 ? mode_columns : decisions, config);

  std::vector<TextTable> tables;
  if (config.world)
    tables.push_back(make_table("Driving", make_driving_columns(config), summaries));
  if (config.environment) {
    Columns columns;
    for (const Metric* metric : get_metrics(MetricGroup::environment))
      columns.emplace_back(make_action_mode_column(*metric)).is_headline = true;
    std::vector<RowSummary> policies = summaries;
    std::erase_if(policies,
                  [](const RowSummary& summary) { return summary.label == "demonstrations"; });
    tables.push_back(make_table("In " + *config.environment, columns, policies));
  }
  for (const ConfigResult& result : point) tables.push_back(make_dagger_table(result));
  if (config.world)
    tables.push_back(make_table("Successful rollouts", make_route_columns(summaries), summaries));
  tables.push_back(make_table(config.world || config.environment ? "Single decisions" : "",
                              decisions, summaries));
  tables.push_back(make_table("", mode_columns, summaries));
  tables.push_back(make_table("Other actions", other_actions, summaries));
  if (should_show_held_out(point)) tables.push_back(make_held_out_table(point, unit));
  tables.push_back(make_selection_table(point));
  std::erase_if(tables, [](const TextTable& table) { return table.columns.empty(); });
  return tables;
}

}  // namespace policyfit
