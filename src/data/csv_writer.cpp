#include "data/csv_writer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/compile.h>

#include "data/numbers.hpp"

namespace policyfit {
namespace {

/// Leading apostrophes are skipped so that escaping is reversible for text that starts with one.
bool needs_formula_escape(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' ");
  return first != text.npos && std::string_view("=+-@\t\r\n").find(text[first]) != text.npos;
}

template <typename Number>
void append_shortest(std::string& csv, Number number) {
  if (std::isnan(number)) return;
  std::array<char, 32> text{};
  csv.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), number));
}

std::string format_header_line(const Demonstrations& demonstrations) {
  std::vector<std::string> names = demonstrations.observation_names;
  names.insert(names.end(), demonstrations.action_names.begin(), demonstrations.action_names.end());
  const auto make_unique_name = [&](std::string name) {
    while (std::ranges::count(names, name) > 0) name += '_';
    return name;
  };
  if (!demonstrations.episodes.empty()) names.insert(names.begin(), make_unique_name("episode"));
  if (!demonstrations.weights.empty()) names.push_back(make_unique_name("weight"));
  if (!demonstrations.at_risk.empty()) names.push_back(make_unique_name("at_risk"));
  std::string line;
  for (const std::string& name : names) line += (line.empty() ? "" : ",") + format_csv_cell(name);
  return line + '\n';
}

}  // namespace

std::string format_csv_cell(std::string_view text) {
  std::string escaped = (needs_formula_escape(text) ? "'" : "") + std::string(text);
  const bool is_unambiguous = text.find_first_of(",;|\"\t\r\n") == text.npos &&
                              text.find_first_of(" #%`") != 0 && !text.ends_with(' ') &&
                              !is_missing_token(text) && !parse_numeric_cell(text, '.');
  if (is_unambiguous || text.empty()) return escaped;
  std::string quoted = "\"";
  for (const char c : escaped) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string_view unescape_formula(std::string_view text) {
  return text.starts_with('\'') && needs_formula_escape(text) ? text.substr(1) : text;
}

void append_csv_number(std::string& csv, double number) { append_shortest(csv, number); }

void append_csv_number(std::string& csv, float number) { append_shortest(csv, number); }

std::string format_demonstrations_csv(const Demonstrations& demonstrations) {
  std::string csv = format_header_line(demonstrations);
  const auto add_cell = [&](double number) {
    append_csv_number(csv, number);
    csv += ',';
  };
  for (std::size_t row = 0; row < demonstrations.row_count(); ++row) {
    if (!demonstrations.episodes.empty()) add_cell(demonstrations.episodes[row]);
    std::ranges::for_each(demonstrations.observations.row(row), add_cell);
    std::ranges::for_each(demonstrations.actions.row(row), add_cell);
    if (!demonstrations.weights.empty()) add_cell(demonstrations.weights[row]);
    if (!demonstrations.at_risk.empty()) add_cell(demonstrations.at_risk[row] ? 1 : 0);
    csv.back() = '\n';
  }
  return csv;
}

}  // namespace policyfit
