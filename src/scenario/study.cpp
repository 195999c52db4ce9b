#include "scenario/study.hpp"

#include <algorithm>
#include <memory>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "scenario/built_ins.hpp"
#include "scenario/scenario_options.hpp"
#include "scenario/settings.hpp"
#include "scenario/yaml.hpp"

namespace policyfit {

using yaml::Node;

namespace {

constexpr double max_policies = 1e6;
constexpr double max_total_nodes = 2e7;

/// A parsed scenario file and its --set arguments, from which each sweep point is built.
struct StudySource {
  std::string name;
  Node document;  ///< Without its sweep.
  std::vector<Setting> overrides;
  Sweep sweep;
  yaml::Type<ScenarioOptions> type;

  Node build_document(const std::vector<Setting>& swept, ConfigMerger& merger) const {
    std::vector<Setting> settings = overrides;
    settings.insert(settings.end(), swept.begin(), swept.end());
    return apply_settings(document, std::move(settings), merger);
  }

  ScenarioOptions read_scenario(const Node& merged) const {
    ScenarioOptions scenario;
    scenario.title = name;
    type.read(merged, scenario);
    return scenario;
  }

  std::vector<Setting> get_sweep_settings(const std::vector<std::size_t>& indices) const {
    std::vector<Setting> swept;
    swept.reserve(sweep.size());
    for (std::size_t axis = 0; axis < sweep.size(); ++axis) {
      swept.emplace_back(sweep[axis].key, sweep[axis].values[indices[axis]]);
    }
    return swept;
  }
};

/// Whether `setting` assigns `swept_key`, directly or inside a map.
bool overrides_key(const Setting& setting, const std::string& swept_key) {
  const std::string key = fmt::to_string(fmt::join(setting.path, "."));
  return key == swept_key || (swept_key.starts_with(key + ".") &&
                              setting.value.find(swept_key.substr(key.size() + 1)) != nullptr);
}

StudySource read_study_source(std::string name, Node document,
                              const std::vector<std::string>& overrides,
                              const Definitions& definitions) {
  StudySource source{.name = std::move(name),
                     .document = std::move(document),
                     .type = make_scenario_type(definitions)};
  for (const std::string& argument : overrides) {
    Setting setting = parse_setting(argument);
    if (setting.path[0] == "sweep") {
      apply_overlay(source.document, nest_value(setting.path, setting.value),
                    yaml::MergeMode::replace);
      continue;
    }
    if (Node* sweep = source.document.find("sweep")) {
      std::erase_if(sweep->children,
                    [&](const Node& axis) { return overrides_key(setting, axis.name); });
    }
    source.overrides.push_back(std::move(setting));
  }
  if (const Node* sweep = source.document.find("sweep"))
    make_sweep_type().read(*sweep, source.sweep);
  std::erase_if(source.document.children, [](const Node& entry) { return entry.name == "sweep"; });
  return source;
}

double count_nodes(const Node& node) {
  double count = 1;
  for (const Node& child : node.children) count += count_nodes(child);
  return count;
}

/// Throws if `point_count` points of this size exceed the limits on policies or document nodes.
void check_size(const StudySource& source, const Node& document, const Scenario& scenario,
                std::size_t point_count) {
  const Node& location = source.sweep.empty() ? document : source.sweep.back().values.front();
  const auto count = static_cast<double>(point_count);
  if (count * scenario.seeds * static_cast<double>(scenario.compare.size()) > max_policies) {
    location.throw_error(
        "{} points × {} configs × {} seeds is over the limit of {:.0f} policies; lower one of them",
        point_count, scenario.compare.size(), scenario.seeds, max_policies);
  }
  if (count * count_nodes(document) > max_total_nodes) {
    location.throw_error(
        "{} points × {:.0f} settings is over the limit of {:.0f}; sweep fewer values", point_count,
        count_nodes(document), max_total_nodes);
  }
}

/// The axis at `index`, with any file paths and config references in their resolved form.
SweepAxis resolve_axis(const StudySource& source, std::size_t index, ConfigMerger& merger) {
  SweepAxis axis = source.sweep[index];
  const Setting first(axis.key, axis.values.front());
  std::vector<std::string> path = first.path;
  const bool has_configs =
      path[0] == "compare" && (path.size() < 3 || path[2] == "base" || path[2] == "saved");
  const bool has_files = path[0] == "demonstrations" && (path.size() == 1 || path[1] == "file");
  if (!has_configs && !has_files) return axis;
  if (path.back() == "base") path.pop_back();  // Resolved configs have no base.

  if (has_configs && path.size() > 1) {
    const Node unswept = source.build_document({}, merger);
    path[1] = std::to_string(find_config_index(unswept.find("compare")->children, first) + 1);
  }
  axis.key = fmt::format("{}", fmt::join(path, "."));
  axis.specification = Json::array();
  std::vector<std::size_t> indices(source.sweep.size());
  for (; indices[index] < axis.values.size(); ++indices[index]) {
    Json value = source.type.write(
        source.read_scenario(source.build_document(source.get_sweep_settings(indices), merger)));
    for (const std::string& segment : path) {
      value = Json(value.is_array() ? value[std::stoul(segment) - 1] : value[segment]);
    }
    axis.specification.push_back(std::move(value));
  }
  return axis;
}

std::string format_resolved_yaml(const StudySource& source, ConfigMerger& merger) {
  ScenarioOptions scenario;
  try {
    scenario = source.read_scenario(source.build_document({}, merger));
  } catch (const InputError&) {  // A required key is set only by the sweep.
    scenario = source.read_scenario(source.build_document(
        source.get_sweep_settings(unravel_point_index(source.sweep, 0)), merger));
  }
  for (std::size_t axis = 0; axis < source.sweep.size(); ++axis) {
    scenario.sweep.push_back(resolve_axis(source, axis, merger));
  }
  return yaml::format_yaml(source.type.write(scenario));
}

/// Line numbers in generated text would not help the user.
void clear_line_numbers(Node& node) {
  node.line = 0;
  std::ranges::for_each(node.children, clear_line_numbers);
}

Study expand_study(StudySource parsed, ConfigMerger merger) {
  const auto source = std::make_shared<const StudySource>(std::move(parsed));
  Study study{.name = source->name};

  const std::size_t point_count = count_points(source->sweep);
  for (std::size_t index = 0; index < point_count; ++index) {
    const std::vector<Setting> swept =
        source->get_sweep_settings(unravel_point_index(source->sweep, index));
    const Node document = source->build_document(swept, merger);
    SweepPoint& point = study.points.emplace_back();
    point.scenario = source->read_scenario(document);
    check_size(*source, document, point.scenario, point_count);
    for (std::size_t axis = 0; axis < swept.size(); ++axis) {
      point.sweep[source->sweep[axis].key] = convert_to_json(swept[axis].value);
    }
  }
  study.resolved_yaml = format_resolved_yaml(*source, merger);

  const auto is_numeric = [](const SweepPoint& point) { return point.sweep.front().is_number(); };
  if (source->sweep.size() == 1 && std::ranges::all_of(study.points, is_numeric)) {
    study.make_scenario = [source, merger](double value) -> Scenario {
      const SweepAxis& axis = source->sweep.front();
      const Setting setting(axis.key, axis.values.front().make_scalar(fmt::format("{}", value)));
      ConfigMerger local_merger = merger;  // A copy, for thread safety.
      return source->read_scenario(source->build_document({setting}, local_merger));
    };
  }
  return study;
}

}  // namespace

Study load_study(const std::string& scenario, const std::vector<std::string>& overrides,
                 const Definitions& definitions) {
  const Path file = find_yaml_file("scenario", scenario, {});
  return expand_study(
      read_study_source(file.stem(), yaml::parse_file(file), overrides, definitions),
      ConfigMerger(definitions));
}

Study parse_study(const std::string& text, const std::vector<std::string>& overrides,
                  const Definitions& definitions) {
  const std::string name = "scenario";
  Node document =
      yaml::parse_document(text, {.name = name, .directory = std::filesystem::current_path()});
  clear_line_numbers(document);
  if (!document.is_map()) document.throw_error("expected a map, found {}", document.format_value());
  return expand_study(read_study_source(name, std::move(document), overrides, definitions),
                      ConfigMerger(definitions));
}

}  // namespace policyfit
