#include "scenario/settings.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "scenario/scenario_options.hpp"
#include "scenario/yaml.hpp"

namespace policyfit {

using yaml::MergeMode;
using yaml::Node;

namespace {

using KeyPath = std::vector<std::string>;

constexpr std::size_t max_segments = 32;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_config_section(std::string_view word) {
  return is_one_of(word, {"objective", "policy", "training"});
}

bool is_index(std::string_view word) {
  return word.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Joins the segments in [begin + 1, end) into one.
void join_segments(KeyPath& segments, KeyPath::iterator end) {
  if (end - segments.begin() <= 2) return;
  segments[1] = fmt::format("{}", fmt::join(segments.begin() + 1, end, "."));
  segments.erase(segments.begin() + 2, end);
}

/// The suffix of `path` that is relative to a config; empty for a scenario key.
KeyPath get_config_subpath(const KeyPath& path) {
  if (is_config_section(path[0])) return path;
  if (path[0] != "compare" || path.size() < 3 || path[2] == "base") return {};
  return {path.begin() + 2, path.end()};
}

/// Objective types and heads are applied first, because they determine the valid config keys.
int get_precedence(const Setting& setting) {
  const KeyPath subpath = get_config_subpath(setting.path);
  if (subpath.empty()) return 0;
  const bool is_selector = is_one_of(subpath[0], {"objective", "policy"}) &&
                           (subpath.size() == 1 || is_one_of(subpath[1], {"type", "head"}));
  return (is_selector ? 1 : 3) + (setting.path[0] == "compare" ? 1 : 0);
}

/// Converts an omitted or single-entry `compare` to a list, and returns its entries.
std::vector<Node>& normalise_compare(Node& scenario) {
  if (scenario.find("compare") == nullptr) {
    // Resolve the defaults as built-ins, even if the scenario's directory has files of these names.
    static const Node defaults = yaml::parse_document(
        default_compare, {.name = "the default", .directory = get_resource_directory()}, "compare");
    apply_overlay(scenario, nest_value({"compare"}, defaults), MergeMode::replace);
  }
  Node& compare = *scenario.find("compare");
  if (!compare.is_list()) {
    Node list = compare.make_scalar("");
    list.kind = Node::Kind::list;
    list.children.push_back(std::move(compare));
    compare = std::move(list);
  }
  return compare.children;
}

std::vector<Node> flatten_configs(std::vector<Node> entries, ConfigMerger& merger) {
  for (Node& entry : entries) entry = merger.flatten_config(entry);
  return entries;
}

void set_scenario_key(Node& scenario, Setting setting, ConfigMerger& merger) {
  if (setting.path[0] == "compare" && setting.path.size() > 1) {
    const std::vector<Node>& entries = normalise_compare(scenario);
    if (!is_index(setting.path[1])) {
      setting.path[1] =
          std::to_string(find_config_index(flatten_configs(entries, merger), setting) + 1);
    }
  }
  apply_overlay(scenario, nest_value(setting.path, std::move(setting.value)), MergeMode::replace);
}

void set_config_key(std::vector<Node>& entries, const Setting& setting,
                    const ConfigMerger& merger) {
  const KeyPath subpath = get_config_subpath(setting.path);
  const Node changes = nest_value(subpath, setting.value);
  if (setting.path[0] == "compare") {
    return merger.apply_changes(entries[find_config_index(entries, setting)], changes);
  }
  const std::string key = subpath.size() > 1 ? subpath[1] : "";
  bool applied = false;
  for (Node& entry : entries) {
    if (!merger.accepts_key(entry, subpath[0], key)) continue;
    merger.apply_changes(entry, changes);
    applied = true;
  }
  if (!applied && !entries.empty()) {
    setting.value.throw_error("no config in compare has this key; {}",
                              merger.format_missing_key_hint(subpath[0], key));
  }
}

}  // namespace

Setting::Setting(const std::string& key, Node node) : value(std::move(node)) {
  for (std::size_t begin = 0; begin <= key.size(); begin += path.back().size() + 1) {
    path.push_back(key.substr(begin, key.find('.', begin) - begin));
    if (path.back().empty() || path.size() > max_segments) {
      value.throw_error("expected a dotted key such as training.steps");
    }
  }
  if (path[0] == "sweep") {
    join_segments(path, path.end() - (is_one_of(path.back(), {"from", "to", "step"}) ? 1 : 0));
  } else if (path[0] == "compare" && path.size() > 2 && !is_index(path[1])) {
    join_segments(path, std::find_if(path.begin() + 2, path.end(), [](const std::string& segment) {
                    return is_config_section(segment) ||
                           is_one_of(segment, {"name", "base", "saved"});
                  }));
  }
}

Setting parse_setting(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || trim_whitespace(argument.substr(equals + 1)).empty()) {
    throw InputError("--set {}: expected KEY=VALUE, such as seeds=4; the value null removes a key",
                     argument);
  }
  const std::string key(trim_whitespace(std::string_view(argument).substr(0, equals)));
  constexpr std::size_t max_quoted_bytes = 200;
  const yaml::Origin origin{
      .name = "--set " + (argument.size() > max_quoted_bytes ? key + "=…" : argument),
      .directory = std::filesystem::current_path(),
      .command_line = true};
  const std::string text(trim_whitespace(argument.substr(equals + 1)));
  Node value = yaml::parse_document(text, origin, key);
  if (value.is_removed() && !is_one_of(to_lower_case(text), {"null", "~"})) {
    value.throw_error("YAML parses this as null; put the text in quotes");
  }
  return {key, std::move(value)};
}

Node apply_settings(Node scenario, std::vector<Setting> settings, ConfigMerger& merger) {
  std::ranges::stable_sort(settings, {}, get_precedence);
  auto setting = settings.begin();
  for (; setting != settings.end() && get_precedence(*setting) == 0; ++setting) {
    set_scenario_key(scenario, std::move(*setting), merger);
  }
  std::vector<Node>& entries = normalise_compare(scenario);
  entries = flatten_configs(std::move(entries), merger);
  for (; setting != settings.end(); ++setting) set_config_key(entries, *setting, merger);
  return scenario;
}

std::size_t find_config_index(const std::vector<Node>& flat_configs, const Setting& setting) {
  Node selector = setting.value.make_scalar("");
  selector.name = setting.path[1];
  if (is_index(selector.name)) return selector.parse_list_index(flat_configs.size());
  std::vector<std::string> names;
  names.reserve(flat_configs.size());
  for (const Node& config : flat_configs) names.push_back(config.find_error_node({"name"}).text);
  const auto found = std::ranges::find(names, selector.name);
  if (found == names.end()) {
    selector.throw_error("compare has no config named {:?}; {}", selector.name,
                         yaml::suggest_choice(selector.name, names));
  }
  return found - names.begin();
}

}  // namespace policyfit
