#include "data/table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit {
namespace {

/// The suggested fix for the column's first non-numeric cell.
std::string_view suggest_cell_fix(const Table& table, const Column& column) {
  const std::string_view text = column.first_text;
  if (text.find_first_of("0123456789") == text.npos) {
    return column.text_count == table.row_count
               ? "the whole column is text, so exclude it from the selection"
               : "correct or empty the cell, or select another column";
  }
  if (text.find_first_of("[(") == 0 && text.find_first_of(", ") != text.npos) {
    return "split the list into a column for each value, or save the table as Parquet or JSON "
           "Lines, which keep lists";
  }
  if (!text.ends_with('-') &&
      text.find_first_not_of("0123456789+-eE.,' \u00A0\u202F") == text.npos &&
      text.find_first_of(".,' \u00A0\u202F") != text.npos) {
    return "write numbers without thousands separators, and with decimal points or decimal commas "
           "throughout";
  }
  return "write a plain number such as -12.5, with no unit, brackets or trailing minus sign";
}

}  // namespace

void Column::add_missing(std::size_t count) {
  if (stores_numbers) numbers.insert(numbers.end(), count, missing_value);
  if (stores_labels) labels.insert(labels.end(), count, missing_label);
}

void Column::add_number(double number) {
  if (stores_numbers) numbers.push_back(number);
  if (stores_labels) add_label(std::isnan(number) ? "" : fmt::format("{}", number + 0.0));
}

void Column::add_text(std::string_view text, NumberReader& reader) {
  if (stores_numbers) {
    const std::optional<double> number = reader.read_number(text);
    if (!number && text_count++ == 0) {
      first_text_row = numbers.size();
      first_text = text;
    }
    numbers.push_back(number.value_or(missing_value));
  }
  if (stores_labels) {
    // pandas writes the same episode as 3 or as 3.0.
    const bool is_integral = text.ends_with(".0") && reader.read_number(text);
    add_label(is_missing_token(text) ? "" : text.substr(0, text.size() - (is_integral ? 2 : 0)));
  }
}

void Column::add_label(std::string_view text) {
  const auto next = static_cast<std::uint32_t>(label_by_text.size());
  labels.push_back(text.empty() ? missing_label
                                : label_by_text.try_emplace(std::string(text), next).first->second);
}

void Table::name_columns(const std::vector<std::string>& names) {
  if (names.size() > max_columns) {
    throw InputError("{} has {} columns, but the limit is {}; save only those you need", file,
                     names.size(), max_columns);
  }
  std::unordered_map<std::string_view, int> occurrences;
  for (const std::string& name : names) ++occurrences[trim_whitespace(name)];
  columns.assign(names.size(), {});
  has_names = false;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string_view name = trim_whitespace(names[index]);
    has_names = has_names || !name.empty();
    columns[index].name = name.empty()            ? fmt::format("column_{}", index + 1)
                          : occurrences[name] > 1 ? fmt::format("{} (column {})", name, index + 1)
                                                  : std::string(name);
  }
}

void Table::add_rows(std::size_t count) {
  if (row_count == 0) {
    const auto selected =
        static_cast<std::size_t>(std::ranges::count_if(columns, &Column::is_selected));
    max_rows_ = max_values / std::max<std::size_t>(selected, 1);
  }
  if (count > max_rows_ - row_count) {
    throw InputError("{} has over {} values in the selected columns; use fewer rows or columns",
                     file, max_values);
  }
  row_count += count;
}

void Table::add_line(std::size_t line) {
  if (line_runs_.empty() ||
      line_runs_.back().second + (row_count - line_runs_.back().first) != line) {
    line_runs_.emplace_back(row_count, line);
  }
  add_rows(1);
}

std::size_t Table::get_line_number(std::size_t row) const {
  if (line_runs_.empty()) return row + 1;
  const auto after =
      std::ranges::upper_bound(line_runs_, row, {}, [](auto run) { return run.first; });
  const auto [first_row, first_line] = *std::prev(after);
  return first_line + (row - first_row);
}

std::string Table::format_location(std::size_t row) const {
  return fmt::format("{}, {} {}", file, line_runs_.empty() ? "row" : "line", get_line_number(row));
}

void Table::skip_rows(std::size_t line, std::string_view reason, std::size_t count) {
  if (count == 0) return;
  if (gaps.empty() || gaps.back() <= row_count) gaps.push_back(row_count);
  constexpr std::size_t max_listed_lines = 5;
  auto group = std::ranges::find(skipped, reason, &SkippedRows::reason);
  if (group == skipped.end()) {
    group = skipped.insert(group, {.file = file, .reason = std::string(reason)});
  }
  if (line > 0 && group->first_lines.size() < max_listed_lines) group->first_lines.push_back(line);
  group->count += count;
}

void Table::drop_last_row(std::string_view reason) {
  skip_rows(get_line_number(--row_count), reason);
  for (Column& column : columns) {
    if (column.stores_numbers) column.numbers.pop_back();
    if (column.stores_labels) column.labels.pop_back();
  }
}

void Table::exclude_arrays(const std::vector<std::string>& names, const std::string& reason) {
  constexpr std::size_t max_listed = 8;
  std::vector<std::string> listed;
  for (const std::string& name : names) {
    if (!excluded_arrays.try_emplace(name, reason).second || listed.size() > max_listed) continue;
    listed.push_back(listed.size() < max_listed ? fmt::format("'{}'", escape_text(name)) : "...");
  }
  if (listed.empty()) return;
  notes.push_back(fmt::format("Excluded from {} ({}): {}.", file, reason, fmt::join(listed, ", ")));
}

void require_numeric_column(const Table& table, const Column& column) {
  if (column.text_count == 0) return;
  throw InputError("{}: column '{}' holds '{}', which is not a number; {}",
                   table.format_location(column.first_text_row), escape_text(column.name),
                   escape_text(column.first_text), suggest_cell_fix(table, column));
}

void merge_diagnostics(const Table& table, std::vector<SkippedRows>& skipped,
                       std::vector<std::string>& notes) {
  // These limits stop a large glob from repeating the same note for every file.
  constexpr std::size_t max_notes = 10;
  constexpr std::ptrdiff_t max_files = 3;
  constexpr const char* other_files = "further files";
  for (const SkippedRows& rows : table.skipped) {
    const auto aggregate = std::ranges::find_if(skipped, [&](const SkippedRows& earlier) {
      return earlier.file == other_files && earlier.reason == rows.reason;
    });
    if (aggregate != skipped.end()) {
      aggregate->count += rows.count;
    } else if (std::ranges::count(skipped, rows.reason, &SkippedRows::reason) == max_files) {
      skipped.push_back({other_files, rows.reason, rows.count});
    } else {
      skipped.push_back(rows);
    }
  }
  for (const std::string& note : table.notes) {
    if (notes.size() < max_notes) notes.push_back(note);
    if (notes.size() == max_notes) notes.emplace_back("Further notes are omitted.");
  }
}

}  // namespace policyfit
