#include "report/terminal/terminal_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>

#include <fmt/color.h>

namespace policyfit {
namespace {

using Role = TextTable::Role;

constexpr std::size_t max_label_width = 36;
constexpr std::size_t max_heading_width = 30;

std::string apply_style(ColourMode colour, fmt::text_style style, std::string_view text) {
  return colour == ColourMode::ansi && !text.empty() ? fmt::format(style, "{}", text)
                                                     : std::string(text);
}

std::string make_padding(std::size_t count) { return fmt::format("{:{}}", "", count); }

/// The widths of one column. `gap` is its left padding.
struct ColumnLayout {
  std::size_t index = 0;
  std::size_t gap = 2;
  std::size_t text = 0;
  std::size_t spread = 0;  ///< Includes a leading space; 0 if spreads are hidden.

  std::size_t get_width() const { return gap + text + spread; }
};

/// Adjacent columns under one heading.
struct GroupLayout {
  std::string heading;
  std::vector<ColumnLayout> columns;

  std::size_t get_width() const {
    std::size_t sum = 0;
    for (const ColumnLayout& column : columns) sum += column.get_width();
    return sum;
  }
};

enum class SpreadColumns { all, headline };

/// Escapes and truncates all text, and indents the rows that are not `Role::main`.
void sanitise_table(TextTable& table) {
  table.label_heading = truncate_to_width(table.label_heading, max_label_width);
  for (TextTable::Column& column : table.columns) {
    column.group = truncate_to_width(column.group, max_heading_width);
    column.heading = truncate_to_width(column.heading, max_heading_width);
  }
  for (TextTable::Row& row : table.rows) {
    row.label =
        truncate_to_width((row.role == Role::main ? "" : "  ") + row.label, max_label_width);
    for (TextTable::Cell& cell : row.cells)
      cell.text = truncate_to_width(cell.text, max_heading_width);
  }
}

std::vector<GroupLayout> measure_columns(const TextTable& table, std::size_t max_width,
                                         SpreadColumns spreads) {
  std::vector<GroupLayout> groups;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const TextTable::Column& column = table.columns[index];
    ColumnLayout layout{.index = index};
    for (const TextTable::Row& row : table.rows) {
      const TextTable::Cell& cell = row.cells[index];
      layout.text = std::max(layout.text, get_display_width(cell.text));
      if ((spreads == SpreadColumns::all || column.is_headline) && !cell.interval.empty())
        layout.spread = std::max(layout.spread, 1 + get_display_width(cell.interval));
    }
    layout.text =
        std::max(layout.text + layout.spread, get_display_width(column.heading)) - layout.spread;
    if (groups.empty() || groups.back().heading != column.group ||
        groups.back().get_width() + layout.get_width() > max_width) {
      groups.push_back({column.group});
      layout.gap = 3;
    }
    groups.back().columns.push_back(layout);
  }
  for (GroupLayout& group : groups) {
    const std::size_t min_width = group.columns[0].gap + get_display_width(group.heading);
    if (min_width > group.get_width()) group.columns[0].text += min_width - group.get_width();
  }
  return groups;
}

/// The number of leading `groups` that fit in `max_width`; at least 1.
std::size_t count_fitting_groups(std::span<const GroupLayout> groups, std::size_t max_width) {
  std::size_t count = 1;
  for (std::size_t used_width = groups[0].get_width(); count < groups.size(); ++count) {
    used_width += groups[count].get_width();
    if (used_width > max_width) break;
  }
  return count;
}

std::string render_table_header(const TextTable& table, std::span<const GroupLayout> groups,
                                std::size_t label_width, const TerminalStyles& styles) {
  std::string upper = make_padding(label_width);
  std::string lower = fmt::format("{:<{}}", table.label_heading, label_width);
  std::string rule = fmt::format("{:─<{}}", "", label_width);
  for (const GroupLayout& group : groups) {
    const std::size_t gap = group.columns[0].gap;
    upper += make_padding(gap) + fmt::format("{:^{}}", group.heading, group.get_width() - gap);
    rule += make_padding(gap) + fmt::format("{:─<{}}", "", group.get_width() - gap);
    for (const ColumnLayout& column : group.columns) {
      // Right-align the heading with the values, not with their spreads.
      const std::string heading =
          fmt::format("{:>{}}", table.columns[column.index].heading, column.text);
      lower += fmt::format("{:{}}{:<{}}", "", column.gap, heading, column.text + column.spread);
    }
  }
  upper = trim_trailing_spaces(upper);
  return (upper.empty() ? "" : upper + "\n") + trim_trailing_spaces(lower) + "\n" +
         styles.apply_faint(rule) + "\n";
}

std::string render_table_row(const TextTable& table, const TextTable::Row& row,
                             std::span<const GroupLayout> groups, std::size_t label_width,
                             const TerminalStyles& styles) {
  std::string cells;
  for (const GroupLayout& group : groups) {
    for (const ColumnLayout& column : group.columns) {
      const TextTable::Cell& cell = row.cells[column.index];
      const bool is_bold = table.columns[column.index].is_headline && row.role == Role::main;
      cells += make_padding(column.gap + column.text - get_display_width(cell.text));
      cells += is_bold ? styles.apply_bold(cell.text) : cell.text;
      if (column.spread == 0) continue;
      cells += " " + styles.apply_faint(cell.interval) +
               make_padding(column.spread - 1 - get_display_width(cell.interval));
    }
  }
  cells = trim_trailing_spaces(cells);
  if (cells.empty() && row.role != Role::main) return "";
  if (!cells.empty()) cells.insert(0, make_padding(label_width - get_display_width(row.label)));
  const std::string line = styles.apply_config_colour(row.config, row.label) + cells;
  return (row.role == Role::reference ? styles.apply_faint(line) : line) + "\n";
}

}  // namespace

std::string escape_control_characters(std::string_view text) {
  // fmt escapes all that is unprintable, but also quotes and backslashes, which are restored.
  const std::string quoted = fmt::format("{:?}", text);
  std::string escaped;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) ++i;
    escaped += quoted[i];
  }
  return escaped;
}

std::size_t get_display_width(std::string_view text) {
  // fmt pads by display width, and no text has more columns than bytes.
  const std::size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

std::string truncate_to_width(std::string_view text, std::size_t max_width) {
  std::string escaped = escape_control_characters(text);
  if (get_display_width(escaped) <= max_width) return escaped;
  return fmt::format("{:.{}}…", escaped, max_width - 1);
}

std::string trim_trailing_spaces(const std::string& line) {
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

std::string wrap_text(std::string_view text) {
  const std::string escaped = escape_control_characters(text);
  std::string lines;
  std::size_t used_width = 0;
  for (const auto token : std::views::split(escaped, ' ')) {
    const std::string_view word(token.begin(), token.end());
    if (used_width > 0) {
      const bool fits = used_width + 1 + get_display_width(word) <= max_line_width;
      lines += fits ? " " : "\n  ";
      used_width = fits ? used_width + 1 : 2;
    }
    lines += word;
    used_width += get_display_width(word);
  }
  return lines + "\n";
}

std::string_view get_bar_glyph(double height) {
  constexpr std::array glyphs{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  // Any positive height gets at least the lowest glyph, so that it stays visible beside a spike.
  return glyphs[height > 0 ? std::max(1L, std::lround(8 * height)) : 0];
}

std::string TerminalStyles::apply_bold(std::string_view text) const {
  return apply_style(colour_, fmt::emphasis::bold, text);
}

std::string TerminalStyles::apply_faint(std::string_view text) const {
  return apply_style(colour_, fmt::emphasis::faint, text);
}

std::string TerminalStyles::apply_config_colour(const std::string& config,
                                                std::string_view text) const {
  // ANSI colours follow the terminal's theme; their order matches the HTML report's palette.
  using enum fmt::terminal_color;
  constexpr std::array colours{red,    bright_blue, green, magenta,
                               yellow, cyan,        blue,  bright_magenta};
  const auto found = std::ranges::find(configs_, config);
  if (found == configs_.end()) return std::string(text);
  return apply_style(colour_, fmt::fg(colours[(found - configs_.begin()) % colours.size()]), text);
}

std::string render_text_table(TextTable table, const TerminalStyles& styles) {
  sanitise_table(table);
  std::size_t label_width = get_display_width(table.label_heading);
  for (const auto& row : table.rows)
    label_width = std::max(label_width, get_display_width(row.label));
  const std::size_t max_width = max_line_width - label_width;

  std::vector<GroupLayout> groups = measure_columns(table, max_width, SpreadColumns::all);
  if (count_fitting_groups(groups, max_width) < groups.size())
    groups = measure_columns(table, max_width, SpreadColumns::headline);

  std::string text = table.title.empty() ? "" : styles.apply_bold(table.title) + "\n";
  for (std::span<const GroupLayout> rest = groups; !rest.empty();) {
    const auto block = rest.first(count_fitting_groups(rest, max_width));
    rest = rest.subspan(block.size());
    text += render_table_header(table, block, label_width, styles);
    for (const auto& row : table.rows)
      text += render_table_row(table, row, block, label_width, styles);
    if (!rest.empty()) text += "\n";
  }
  return text;
}

}  // namespace policyfit
