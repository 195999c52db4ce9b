#include "report/sentences.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "report/format.hpp"
#include "report/tables/held_out_tables.hpp"

namespace policyfit {
namespace {

using Configs = std::span<const ConfigResult>;

struct MetricRange {
  std::string name;
  Interval values{infinity, -infinity};

  void include_value(OptionalMetric value) {
    if (value) values = {std::min(values.low, *value), std::max(values.high, *value)};
  }
  bool empty() const { return values.low > values.high; }
  std::string format_bounds(const Metric& metric) const {
    const std::string low = format_metric(metric, values.low);
    const std::string high = format_metric(metric, values.high);
    return low == high ? low : low + (metric.is_percentage() ? "–" : " to ") + high;
  }
};

std::vector<std::string> list_setting_phrases(const ConfigResult& config, const std::string& unit) {
  std::vector<std::string> phrases{format_count(config.demonstrations.row_count, "demonstration")};
  if (config.demonstrations.episode_count > 1)
    phrases.back() += " in " + format_count(config.demonstrations.episode_count, "episode");
  if (config.collision_band) {
    phrases.push_back(describe_band(config.world ? "first-decision" : "collision",
                                    *config.collision_band,
                                    get_action_unit(config, config.primary_action, unit)));
  }
  if (config.environment) phrases.push_back(*config.environment);
  phrases.push_back(format_count(config.seeds.size(), "seed"));
  return phrases;
}

std::string describe_target_density(Configs configs) {
  std::set<int> components;
  bool has_true_density = false;
  bool fails_check = false;
  for (const ConfigResult& config : configs) {
    if (config.target.fitted) components.insert(config.target.component_count);
    has_true_density |= !config.target.fitted;
    fails_check |= config.target.fails_check;
  }
  if (components.empty()) return "target: the true density";
  if (has_true_density) return "target: the true or the fitted density, as swept";
  if (components.size() > 1) return "target: the fitted density";
  return fmt::format("target: the fitted density ({}{})",
                     format_count(*components.begin(), "component"),
                     fails_check ? ", which fails its check" : "");
}

/// The sweep points to which a warning applies. Points must be added in sweep order.
struct SweepPointSet {
  std::vector<std::string> labels;

  void add_point(const ConfigResult& config) {
    std::string label = format_sweep_point(config.sweep);
    if (labels.empty() || labels.back() != label) labels.push_back(std::move(label));
  }
  /// A sentence, with a leading space, that lists up to 3 points; empty if they are `all_points`.
  std::string format_scope(const SweepPointSet& all_points) const {
    if (labels.size() == all_points.labels.size()) return "";
    const auto listed = std::span(labels).first(std::min<std::size_t>(labels.size(), 3));
    const std::size_t omitted = labels.size() - listed.size();
    return fmt::format(" This is at {}{}.", fmt::join(listed, "; "),
                       omitted > 0 ? "; and " + format_count(omitted, "more point") : "");
  }
};

/// Warns of failed and locally optimal seeds of the config `name`, over all sweep points.
void add_seed_warnings(Configs configs, const std::string& name, const SweepPointSet& all_points,
                       std::vector<std::string>& warnings) {
  std::size_t seed_count = 0;
  std::size_t worse_count = 0;
  std::size_t failed_count = 0;
  std::string reason;
  SweepPointSet worse_points;
  SweepPointSet failed_points;
  for (const ConfigResult& config : configs) {
    if (config.name != name) continue;
    seed_count += config.seeds.size();
    for (const SeedResult& seed : config.seeds) {
      if (seed.worse_optimum) ++worse_count;
      if (seed.worse_optimum) worse_points.add_point(config);
      if (seed.failure) failed_points.add_point(config);
      if (seed.failure && failed_count++ == 0) reason = *seed.failure;
    }
  }
  if (reason.ends_with('.')) reason.pop_back();
  const std::string total = format_count(seed_count, "seed");
  if (failed_count > 0)
    warnings.push_back(fmt::format("{}: {} of {} failed: {}.{}", name, failed_count, total, reason,
                                   failed_points.format_scope(all_points)));
  if (worse_count > 0)
    warnings.push_back(fmt::format("{}: {} of {} ended on a worse, local optimum.{}", name,
                                   worse_count, total, worse_points.format_scope(all_points)));
}

/// Compares the configs by `get_value`, without a full stop; empty if no config has a value.
std::string describe_comparison(
    const RunResult& run, const std::string& subject,
    const std::function<OptionalMetric(const ConfigResult&)>& get_value) {
  std::vector<MetricRange> ranges;
  for (const std::string& name : list_config_names(run)) {
    MetricRange range{name};
    for (const ConfigResult& config : run.results) {
      if (config.name == name) range.include_value(get_value(config));
    }
    if (!range.empty()) ranges.push_back(range);
  }
  if (ranges.empty()) return "";

  const auto format_clause = [&](const MetricRange& range) {
    return range.format_bounds(get_headline_metric(run.results.front())) + " for " + range.name;
  };

  if (ranges.size() > 3) {
    const auto [lowest, highest] = std::ranges::minmax(
        ranges, {}, [](const MetricRange& range) { return range.values.low + range.values.high; });
    return fmt::format("{} runs from {} to {}", subject, format_clause(lowest),
                       format_clause(highest));
  }
  std::vector<std::string> clauses(ranges.size());
  std::ranges::transform(ranges, clauses.begin(), format_clause);
  return subject + " is " + format_enumeration(clauses);
}

/// A low collision rate is misleading if rollouts leave the road or time out instead.
std::string describe_other_failures(const RunResult& run) {
  const auto get_rate = [](const ConfigResult& config) -> OptionalMetric {
    if (!config.rollouts) return std::nullopt;
    return config.rollouts->off_road_rate + config.rollouts->time_out_rate;
  };
  if (std::ranges::none_of(run.results, [](OptionalMetric rate) { return rate > 0; }, get_rate))
    return "";
  return describe_comparison(run, ". The share that leaves the road or runs out of time", get_rate);
}

}  // namespace

std::string describe_skipped_rows(const SkippedRows& skipped) {
  std::string text = fmt::format("{}: skipped {}, {}", skipped.file,
                                 format_count(skipped.count, "row"), skipped.reason);
  if (skipped.first_lines.empty()) return text + ".";
  return fmt::format("{} ({} {}{}).", text, skipped.count == 1 ? "line" : "lines",
                     fmt::join(skipped.first_lines, ", "),
                     skipped.count > skipped.first_lines.size() ? ", …" : "");
}

std::string describe_finding(const RunResult& run) {
  const Metric& headline = get_headline_metric(run.results.front());
  const auto compare_configs = [&](const std::string& subject, const std::string& key) {
    return describe_comparison(run, subject,
                               [&](const auto& config) { return config.metrics[key]; });
  };
  std::string text = compare_configs(headline.subject, headline.key);
  if (text.empty()) return "No policy has figures to compare.";
  MetricRange demonstrations;
  for (const ConfigResult& config : run.results)
    demonstrations.include_value(config.demonstrations.metrics[headline.key]);
  if (!demonstrations.empty())
    text += ", against " + demonstrations.format_bounds(headline) + " for the demonstrations";
  if (headline.key == "collision_rate") text += describe_other_failures(run);
  const Metric* at_mean = find_at_mean_metric(headline);
  if (at_mean != nullptr && run.results.front().environment &&
      group_by_sweep_point(run).size() == 1)
    text += compare_configs(". Acting on the mean, it", at_mean->key);
  // A mode-collapsed policy also avoids rare actions, but has a low coverage.
  if (demonstrations.empty() && headline.is_percentage() && group_by_sweep_point(run).size() == 1)
    text += compare_configs(". The share of demonstrations covered", "coverage");
  return text + ".";
}

std::vector<std::string> describe_settings(Configs configs, const std::string& unit) {
  std::vector<std::string> phrases = list_setting_phrases(configs.front(), unit);
  for (const ConfigResult& config : configs) {
    const std::vector<std::string> config_phrases = list_setting_phrases(config, unit);
    std::erase_if(phrases,
                  [&](const auto& text) { return std::ranges::count(config_phrases, text) == 0; });
  }
  phrases.push_back(describe_target_density(configs));
  return phrases;
}

std::string describe_band(std::string_view kind, Interval band, const std::string& unit) {
  return fmt::format("{} band {:.10g} to {:.10g}{}{}", kind, band.low, band.high,
                     unit.empty() ? "" : " ", unit);
}

std::vector<std::string> collect_warnings(Configs configs) {
  std::vector<std::string> texts;
  SweepPointSet all_points;
  for (const ConfigResult& config : configs) all_points.add_point(config);
  std::set<std::string> names;
  for (const ConfigResult& config : configs) {
    if (names.insert(config.name).second)
      add_seed_warnings(configs, config.name, all_points, texts);
  }
  std::vector<std::string> notes;
  std::map<std::string, SweepPointSet> points_by_note;
  const auto add_note = [&](const std::string& text, const ConfigResult& config) {
    if (!points_by_note.contains(text)) notes.push_back(text);
    points_by_note[text].add_point(config);
  };
  for (const ConfigResult& config : configs) {
    for (const SkippedRows& rows : config.demonstrations.skipped)
      add_note(describe_skipped_rows(rows), config);
    for (const std::string& text : config.demonstrations.notes) add_note(text, config);
  }
  for (const ConfigResult& config : configs) {
    for (const std::string& text : config.notes) add_note(config.name + ": " + text, config);
  }
  for (const std::string& text : notes)
    texts.push_back(text + points_by_note[text].format_scope(all_points));
  return texts;
}

std::vector<std::string> make_table_legend(Point point) {
  const ConfigResult& first = point.front();
  const auto has_side_switch = [](const SeedGroup& group) {
    return group.switches_side || std::ranges::count(group.switches, true) > 0;
  };
  bool has_switch = false;
  bool has_flow = false;
  bool has_gate = false;
  for (const ConfigResult& config : point) {
    has_switch |= std::ranges::any_of(config.groups, has_side_switch);
    has_flow = has_flow || heads::find_built_in(config.head).has_velocity;
    has_gate |= config.training && config.training->gated;
  }

  std::vector<std::string> texts;
  if (has_switch)
    texts.emplace_back("switches: the mean changes side with the observation, so read the shares.");
  if (!first.collision_band)
    texts.emplace_back("rare: the policy's actions that are less likely than 99% of the target's.");
  if (!first.collision_band || first.target.fitted || !first.observations.empty())
    texts.emplace_back("coverage: the demonstrations inside the policy's most likely 99%.");
  for (const Metric* metric : get_metrics(MetricGroup::held_out)) {
    if (!metric->legend.empty() && should_show_held_out(point) && first.metrics[metric->key])
      texts.push_back(metric->heading + ": " + metric->legend);
  }
  if (has_flow)
    texts.emplace_back(
        "A flow has no KL or likelihood. Its mean action is the one that it makes of no noise.");
  if (first.target.held_out_log_likelihood)
    texts.emplace_back(
        "log-likelihood: nats per unseen row; higher is better, and it can be positive.");
  if (has_gate)
    texts.emplace_back(
        "gated: the policy jumps between several Gaussians, and is one of them at each "
        "observation.");
  if (first.world && !first.world->obstacles.empty())
    texts.emplace_back("routes: L or R for the side taken past each obstacle.");
  if (const std::string text = describe_intervals(point); !text.empty()) texts.push_back(text);
  return texts;
}

std::string describe_intervals(Configs configs) {
  const auto found =
      std::ranges::find_if(configs, [](const auto& config) { return !config.intervals.empty(); });
  if (found == configs.end()) return "";
  const ConfigResult& config = *found;
  const bool has_multiple_seeds = config.seeds.size() > 1;
  std::vector<std::string> sources;
  if (has_multiple_seeds && config.resampled) sources.emplace_back("the data");
  if (has_multiple_seeds) sources.emplace_back("training");
  if (config.world) sources.emplace_back("rollouts");
  if (config.environment) sources.emplace_back("episodes");
  if (config.target.fitted || !config.observations.empty()) sources.emplace_back("the rows judged");
  if (sources.empty()) return "";
  return fmt::format("Intervals are 95% and cover the luck of {}{}.", format_enumeration(sources),
                     !has_multiple_seeds ? "; one seed says nothing of training's"
                     : config.resampled  ? ""
                                         : ", but not of the training data");
}

}  // namespace policyfit
