#include "data/scenario_template.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "data/columns.hpp"
#include "data/data_sets.hpp"
#include "data/episodes.hpp"
#include "data/file_list.hpp"

namespace policyfit {
namespace {

using Strings = std::vector<std::string>;

/// Whether every YAML parser reads `text`, unquoted, as the same string or as a column number.
bool is_plain_scalar(std::string_view text) {
  constexpr auto keywords =
      std::to_array<std::string_view>({"null", "true", "false", "yes", "no", "on", "off"});
  const auto is_valid_start = [](unsigned char c) { return std::isalpha(c) != 0 || c == '/'; };
  const auto is_safe = [&](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/_.-*").find(char(c)) != text.npos;
  };
  if (text.empty()) return false;
  if (text[0] != '0' && text.find_first_not_of("0123456789") == text.npos) return true;
  return is_valid_start(text[0]) && std::ranges::all_of(text, is_safe) &&
         std::ranges::count(keywords, to_lower_case(text)) == 0;
}

/// Every escape sequence of fmt's `{:?}` is valid in YAML.
std::string format_yaml_scalar(const std::string& text) {
  return is_plain_scalar(text) ? text : fmt::format("{:?}", text);
}

std::string join_yaml_scalars(const Strings& texts, std::string_view separator) {
  return fmt::to_string(fmt::join(texts | std::views::transform(format_yaml_scalar), separator));
}

/// A scenario may contain only valid UTF-8 without control characters.
void require_valid_yaml_text(const Strings& texts, std::string_view fix) {
  for (const std::string& text : texts) {
    const bool is_utf8 = Json::parse(dump_json(text)) == text;
    if (is_utf8 && std::ranges::none_of(text, [](unsigned char c) { return c < ' '; })) continue;
    throw InputError(
        "{:?} has a control character or invalid UTF-8, which a scenario cannot contain; {}", text,
        fix);
  }
}

Strings split_selectors(const Strings& entries, const Table& table) {
  const auto get_lower_name = [](const Column& column) { return to_lower_case(column.name); };
  Strings selectors;
  for (const std::string& entry : entries) {
    if (std::ranges::count(table.columns, to_lower_case(trim_whitespace(entry)), get_lower_name) >
        0) {
      selectors.emplace_back(trim_whitespace(entry));
      continue;
    }
    for (const auto token : std::views::split(entry, ',')) {
      const std::string_view part = trim_whitespace(std::string_view(token.begin(), token.end()));
      if (!part.empty()) selectors.emplace_back(part);
    }
  }
  return selectors;
}

FileSource make_file_source(const TemplateArguments& arguments) {
  FileSource source{.read_options = arguments.read_options.options};
  EpisodeColumnDetector detector;
  const auto resolve_columns = [&](Table& table) {
    source.action = split_selectors(arguments.action, table);
    source.observations = split_selectors(arguments.observations, table);
    ColumnSet("action", source.action).resolve_selectors(table);
    detector.select_candidate(table);
  };
  for_each_table(find_table_sources({}, arguments.files), source.read_options, resolve_columns,
                 [&](Table& table) { detector.add_table(table); });
  source.episode = detector.get_column_name();
  for (std::string entry : arguments.files) {
    std::ranges::replace(entry, '\\', '/');  // As the scenario parser does.
    source.files.push_back(make_absolute_pattern(entry));
  }
  require_valid_yaml_text(source.files, "rename the file or its directory");
  require_valid_yaml_text(source.action, "select the column by its number");
  require_valid_yaml_text(source.observations, "select the column by its number");
  return source;
}

std::string format_setting(const std::string& setting, std::string_view comment) {
  return fmt::format("{:<32} # {}\n", setting, comment);
}

std::string format_scenario(const FileSource& source, const Demonstrations& loaded,
                            const Strings& option_lines) {
  const Path first = source.files[0];
  const std::string name = (first.has_filename() ? first : first.parent_path()).filename();
  const std::string title = fmt::format("Demonstrations from {}{}", escape_text(name, 100),
                                        source.files.size() > 1 ? " and others" : "");
  std::string text = "# Save this as mine.yaml, then: policyfit run mine.yaml\n";
  text += fmt::format("title: {}\ndemonstrations:\n", format_yaml_scalar(title));
  text += source.files.size() == 1 ? "  file: " : "  file:\n    - ";
  text += join_yaml_scalars(source.files, "\n    - ") + "\n";
  std::string action = join_yaml_scalars(source.action, ", ");
  if (source.action.size() != 1) action = "[" + action + "]";
  text += format_setting("  action: " + action, "the policy's outputs");
  const std::string observations = join_yaml_scalars(source.observations, ", ");
  text += source.observations.empty()
              ? format_setting("  # observations: [COLUMN, ...]",
                               "the policy's inputs; there are none by default")
              : format_setting("  observations: [" + observations + "]", "the policy's inputs");
  if (source.episode) {
    text += format_setting("  episode: " + format_yaml_scalar(*source.episode),
                           "whole episodes are held out");
  } else if (loaded.episodes.empty()) {
    text += format_setting("  # episode: COLUMN",
                           "the episode ID, if any; whole episodes are held out");
  }
  for (const std::string& setting : option_lines) text += "  " + setting + "\n";
  text += "compare: [m-projection, e-projection]\n";
  text += format_setting("seeds: 4", "policies trained per config");
  text += format_setting("# unit: deg", "a label for the actions");
  text += "# To count collisions, give the actions that collide in place of -5 and 5:\n";
  const std::string action_key =
      loaded.actions.columns > 1 ? ", action: " + format_yaml_scalar(loaded.action_names[0]) : "";
  return text + fmt::format("# collision: {{between: [-5, 5]{}}}\n", action_key);
}

}  // namespace

ScenarioTemplate make_scenario_template(const TemplateArguments& arguments) {
  const FileSource source = make_file_source(arguments);
  ScenarioTemplate result{.demonstrations = load_demonstrations(source)};
  result.scenario = format_scenario(source, result.demonstrations, arguments.read_options.lines);
  return result;
}

}  // namespace policyfit
