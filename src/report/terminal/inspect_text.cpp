#include "report/terminal/inspect_text.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "report/format.hpp"
#include "report/sentences.hpp"
#include "report/terminal/terminal_text.hpp"

namespace policyfit {
namespace {

using Columns = std::span<const ColumnSummary>;

constexpr std::size_t max_expanded_columns = 40;
constexpr std::size_t edge_column_count = 3;
constexpr std::size_t max_mixed_type_notes = 5;

std::string render_histogram(const NumberSummary& numbers) {
  if (numbers.range.low == numbers.range.high) return "constant";
  const auto peak = static_cast<double>(std::ranges::max(numbers.histogram));
  std::string text;
  for (const std::size_t count : numbers.histogram)
    text += get_bar_glyph(static_cast<double>(count) / peak);
  return text;
}

std::string format_statistic(double value) {
  if (std::abs(value) >= 1e3 && std::abs(value) < 1e7) return format_fixed(value, 0);
  return fmt::format("{:.4g}", value + 0.0);
}

std::string format_nonzero_count(std::size_t count) {
  return count > 0 ? fmt::format("{}", fmt::group_digits(count)) : "";
}

TextTable::Row make_column_summary_row(const ColumnSummary& column, std::size_t number_width) {
  TextTable::Row row{.label = fmt::format("{:>{}} {}", column.number, number_width, column.name)};
  const std::string missing = format_nonzero_count(column.missing_count);
  if (const auto& numbers = column.numbers) {
    for (const double value : {numbers->mean, numbers->sd, numbers->range.low, numbers->range.high})
      row.cells.push_back({format_statistic(value)});
    row.cells.push_back({missing});
    row.cells.push_back({render_histogram(*numbers)});
  } else {
    const std::string sample =
        truncate_to_width(column.first_text, NumberSummary().histogram.size() - 6);
    row.cells = {{}, {}, {}, {}, {missing}, {column.text_count > 0 ? "text: " + sample : "empty"}};
  }
  return row;
}

/// The combined range and missing count of `columns`.
TextTable::Row make_collapsed_row(Columns columns) {
  Interval range{infinity, -infinity};
  std::size_t missing = 0;
  for (const ColumnSummary& column : columns) {
    missing += column.missing_count;
    if (!column.numbers) continue;
    const auto [low, high] = column.numbers->range;
    range = {std::min(range.low, low), std::max(range.high, high)};
  }
  const bool has_numbers = range.low <= range.high;
  const std::string min = has_numbers ? format_statistic(range.low) : "";
  const std::string max = has_numbers ? format_statistic(range.high) : "";
  return {.label = fmt::format("… {} more", fmt::group_digits(columns.size())),
          .role = TextTable::Role::reference,
          .cells = {{}, {}, {min}, {max}, {format_nonzero_count(missing)}, {}}};
}

/// The number of leading `columns` whose names differ only in their digits.
std::size_t count_numbered_columns(Columns columns) {
  const auto strip_digits = [](const ColumnSummary& column) {
    std::string name = column.name;
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return name;
  };
  const std::string first = strip_digits(columns[0]);
  std::size_t count = 1;
  while (count < columns.size() && strip_digits(columns[count]) == first) ++count;
  return count;
}

TextTable make_column_summary_table(Columns columns) {
  TextTable table{.label_heading = "column"};
  for (const char* heading : {"mean", "sd", "min", "max", "missing", "min to max"})
    table.columns.push_back({.heading = heading});
  const std::size_t number_width = std::to_string(columns.size()).size();
  const auto add_rows = [&](Columns subset) {
    for (const ColumnSummary& column : subset)
      table.rows.push_back(make_column_summary_row(column, number_width));
  };
  for (Columns rest = columns; !rest.empty();) {
    const Columns run = rest.first(count_numbered_columns(rest));
    rest = rest.subspan(run.size());
    if (columns.size() <= max_expanded_columns || run.size() <= 4 * edge_column_count) {
      add_rows(run);
      continue;
    }
    add_rows(run.first(edge_column_count));
    table.rows.push_back(
        make_collapsed_row(run.subspan(edge_column_count, run.size() - 2 * edge_column_count)));
    add_rows(run.last(edge_column_count));
  }
  table.remove_blanks();
  return table;
}

std::string format_file_heading(const DataSummary& summary) {
  const std::size_t other_count = summary.files.size() - 1;
  std::string text = summary.files[0];
  if (other_count > 0) text += " and " + format_count(other_count, "other file");
  text += fmt::format(": {}, {}", format_count(summary.row_count, "row"),
                      format_count(summary.columns.size(), "column"));
  if (summary.episode_count) text += ", " + format_count(*summary.episode_count, "episode");
  if (summary.episode_column) text += fmt::format(" by '{}'", *summary.episode_column);
  return text;
}

}  // namespace

std::string render_data_summary(const DataSummary& summary, ColourMode colour) {
  std::string notes;
  std::size_t mixed_count = 0;
  for (const ColumnSummary& column : summary.columns) {
    if (!column.numbers || column.text_count == 0 || ++mixed_count > max_mixed_type_notes) continue;
    notes += wrap_text(fmt::format("{}: '{}' holds '{}' among its numbers (text in {}).",
                                   column.first_text_location, column.name, column.first_text,
                                   format_count(column.text_count, "row")));
  }
  if (mixed_count > max_mixed_type_notes) {
    notes += wrap_text(fmt::format(
        "The same goes for {}.", format_count(mixed_count - max_mixed_type_notes, "other column")));
  }
  for (const SkippedRows& rows : summary.skipped) notes += wrap_text(describe_skipped_rows(rows));
  for (const std::string& note : summary.notes) notes += wrap_text(note);

  const TerminalStyles styles(colour, {});
  return fmt::format("{}\n\n{}{}{}",
                     styles.apply_bold(escape_control_characters(format_file_heading(summary))),
                     render_text_table(make_column_summary_table(summary.columns), styles),
                     notes.empty() ? "" : "\n", notes);
}

}  // namespace policyfit
