#include "data/readers/delimited.hpp"

#include <algorithm>
#include <exception>
#include <ranges>
#include <span>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/csv_writer.hpp"
#include "data/readers/readers.hpp"
#include "data/readers/row_layout.hpp"

namespace policyfit {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t max_lines_per_record = 1000;
constexpr std::size_t rows_before_reserve = 10'000;

bool is_space(char character) { return character == ' ' || character == '\t'; }

/// The text after the marker, if `line` is a comment. "#N/A" and ROS's "%time" are not comments.
std::optional<std::string_view> get_comment_text(std::string_view line) {
  while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
  if (line.starts_with("```")) return "";
  if (line.starts_with("% ")) return line.substr(1);
  if (!line.starts_with('#') || is_missing_token(line.substr(0, line.find_first_of(",;\t| "))))
    return {};
  return line.substr(std::min(line.find_first_not_of('#'), line.size()));
}

/// The position of the first quote at or after `start` that is not escaped by doubling.
std::size_t find_closing_quote(std::string_view text, std::size_t start) {
  std::size_t position = text.find('"', start);
  while (position != npos && position + 1 < text.size() && text[position + 1] == '"')
    position = text.find('"', position + 2);
  return position;
}

/// Names the columns from the first candidate header that `choose` accepts.
const Header& choose_header(const TextLayout& layout, Table& table, const ChooseColumns& choose) {
  std::exception_ptr first_error;
  for (const Header& header : layout.headers) {
    std::vector<std::string> names = header.names;
    for (std::string& name : names) name = std::string(unescape_formula(name));
    table.name_columns(names);
    try {
      choose(table);
      return header;
    } catch (const InputError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

bool is_repeated_header(const Record& record, const Header& header) {
  return header.line > 0 && !header.contains_numbers &&
         std::ranges::equal(record.cells | std::views::take(header.names.size()), header.names, {},
                            &Cell::text);
}

bool is_summary_row(const Record& record) {
  std::string_view first_cell = record.cells[0].text;
  if (first_cell.ends_with(':')) first_cell.remove_suffix(1);
  if (first_cell.empty() || first_cell.size() > 11 || first_cell[0] < 'A') return false;
  return is_one_of(to_lower_case(first_cell),
                   {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"});
}

/// Whether a selected cell starts with a number: true for "20 deg", false for the unit "1/s".
bool has_numeric_prefix(const Record& record, std::span<const std::size_t> selected_indices) {
  return std::ranges::any_of(selected_indices, [&](std::size_t index) {
    const std::string_view text = index < record.cells.size() ? record.cells[index].text : "";
    const std::size_t position = text.find_first_not_of("+-.(");
    return position != text.npos && text[position] >= '0' && text[position] <= '9' &&
           text.substr(position, 2) != "1/";
  });
}

/// Ignores empty cells after the last column.
bool has_width(const Record& record, std::size_t width) {
  return record.cells.size() >= width &&
         std::ranges::all_of(record.cells | std::views::drop(width),
                             [](const Cell& cell) { return cell.text.empty(); });
}

InputError make_width_error(const Table& table, const Record& record, const Header& header,
                            Separator separator) {
  const std::size_t count = record.cells.size();
  const std::size_t width = header.names.size();
  return InputError(
      "{}, line {}: {} field{}, but {} {}; {}", table.file, record.line, count,
      count == 1 ? "" : "s",
      header.line > 0 ? fmt::format("the header on line {} has", header.line) : "other rows have",
      width,
      separator == "," && (count > width || header.line == 0)
          ? "make the counts equal; if the numbers have decimal commas, save with decimal points"
          : "make the counts equal");
}

/// Reserves capacity for the row count extrapolated from `bytes_read`, to avoid reallocation.
void reserve_rows(Table& table, std::span<const std::size_t> selected_indices,
                  std::size_t bytes_read) {
  const double fraction_read =
      static_cast<double>(bytes_read) / static_cast<double>(std::filesystem::file_size(table.file));
  const auto estimated_rows =
      static_cast<std::size_t>(1.1 * static_cast<double>(table.row_count) / fraction_read);
  for (const std::size_t index : selected_indices) {
    Column& column = table.columns[index];
    if (column.stores_numbers)
      column.numbers.reserve(std::min(estimated_rows, max_values / selected_indices.size()));
  }
}

}  // namespace

inline std::size_t RecordReader::find_cell_end(std::string_view text, std::size_t start) const {
  if (separator_.size() > 1) return std::min(text.find(separator_, start), text.size());
  if (separator_[0] != ' ') return std::min(text.find(separator_[0], start), text.size());
  while (start < text.size() && !is_space(text[start])) ++start;
  return start;
}

std::size_t RecordReader::skip_padding(std::string_view text, std::size_t start) const {
  while (start < text.size() && (text[start] == ' ' || (text[start] == '\t' && separator_ != "\t")))
    ++start;
  return start;
}

std::string_view RecordReader::unescape_quotes(std::string_view quoted) {
  if (quoted.find('"') == npos) return quoted;
  std::string& text = unescaped_cells_.emplace_back();
  for (std::size_t i = 0; i < quoted.size(); i += quoted[i] == '"' ? 2 : 1) text += quoted[i];
  return text;
}

RecordReader::SplitResult RecordReader::split_cells(std::string_view text, Quoting quoting) {
  record_.cells.clear();
  unescaped_cells_.clear();
  const bool split_on_whitespace = separator_ == whitespace_separator;
  for (std::size_t start = 0; start <= text.size();) {
    start = skip_padding(text, start);
    if (split_on_whitespace && start == text.size()) break;
    std::size_t end = 0;
    if (quoting == Quoting::rfc4180 && start < text.size() && text[start] == '"') {
      const std::size_t closing_quote = find_closing_quote(text, start + 1);
      if (closing_quote == npos) return SplitResult::unclosed_quote;
      end = find_cell_end(text, closing_quote + 1);
      if (skip_padding(text, closing_quote + 1) < end) return SplitResult::stray_quote;
      const std::string_view quoted_text = text.substr(start + 1, closing_quote - start - 1);
      record_.cells.push_back(
          {.text = trim_whitespace(unescape_quotes(quoted_text)), .quoted = true});
    } else {
      end = find_cell_end(text, start);
      std::size_t trimmed_end = end;
      while (trimmed_end > start && is_space(text[trimmed_end - 1])) --trimmed_end;
      record_.cells.emplace_back(std::string_view(text.data() + start, trimmed_end - start));
    }
    start = end + separator_.size();
  }
  return SplitResult::complete;
}

void RecordReader::split_across_lines(std::string_view first_line) {
  joined_lines_ = first_line;
  SplitResult result = SplitResult::unclosed_quote;
  while (result == SplitResult::unclosed_quote && joined_lines_.size() <= max_line_bytes &&
         line_reader_.line_number() - record_.line < max_lines_per_record) {
    const auto line = line_reader_.read_line();
    if (!line) break;
    joined_lines_.append("\n").append(*line);
    if (line->find('"') != npos) result = split_cells(joined_lines_, Quoting::rfc4180);
  }
  if (result == SplitResult::complete) return;
  throw InputError("{}, line {}: a cell has an unclosed quote (\"); close or remove it",
                   line_reader_.path(), record_.line);
}

const Record* RecordReader::read_record() {
  while (const auto line = line_reader_.read_line()) {
    const auto comment_body = get_comment_text(*line);
    const std::string_view text = comment_body.value_or(*line);
    record_.line = line_reader_.line_number();
    record_.is_comment = comment_body.has_value();
    const SplitResult result = split_cells(text, Quoting::rfc4180);
    if (result == SplitResult::unclosed_quote && !record_.is_comment) {
      split_across_lines(text);
    } else if (result != SplitResult::complete) {
      // Splitting without quoting would break this row's correctly quoted cells.
      if (!record_.is_comment && std::ranges::any_of(record_.cells, &Cell::quoted)) {
        throw InputError(
            "{}, line {}: text follows a closing quote; double each quote inside a cell",
            line_reader_.path(), record_.line);
      }
      split_cells(text, Quoting::none);
    }
    // pandas writes a missing value in a table of one column as "".
    const auto has_content = [&](const Cell& cell) {
      return !cell.text.empty() || (cell.quoted && record_.cells.size() == 1);
    };
    if (std::ranges::any_of(record_.cells, has_content)) return &record_;
  }
  return nullptr;
}

Table read_delimited(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  TextLayout layout = detect_text_layout(path, options);
  Table table(path);
  const Header& header = choose_header(layout, table, choose);
  const std::size_t width = header.names.size();
  std::vector<std::size_t> selected_indices;
  for (std::size_t index = 0; index < width; ++index) {
    if (table.columns[index].is_selected()) selected_indices.push_back(index);
  }

  // With a single column, a line of units is indistinguishable from an invalid value.
  const std::size_t first_line =
      width == 1 && header.line > 0 ? header.line + 1 : layout.first_data_line;
  std::size_t title_line_count = 0;
  RecordReader reader(path, layout.separator, options.header.value_or(0));
  while (const Record* record = reader.read_record()) {
    const bool before_data = record->line < first_line;
    if (before_data && (record->is_comment || record->line == header.line)) continue;
    if (before_data && (header.line == 0 || record->line < header.line)) {
      ++title_line_count;
    } else if (before_data && !has_numeric_prefix(*record, selected_indices)) {
      table.skip_rows(record->line, "units or other words below the header");
    } else if (record->is_comment) {
      table.skip_rows(record->line, "a comment");
    } else if (is_repeated_header(*record, header)) {
      table.skip_rows(record->line, "the header again");
    } else if (is_summary_row(*record)) {
      table.skip_rows(record->line, "a total");
    } else if (record->cells.size() < width && reader.line_reader().is_unterminated()) {
      table.skip_rows(record->line, "cut off");
    } else if (!has_width(*record, width)) {
      throw make_width_error(table, *record, header, layout.separator);
    } else {
      table.add_line(record->line);
      for (const std::size_t index : selected_indices)
        table.columns[index].add_text(record->cells[index].text, layout.number_reader);
      if (table.row_count == rows_before_reserve)
        reserve_rows(table, selected_indices, reader.line_reader().bytes_read());
    }
  }

  if (!options.header && header.line == 0) {
    table.notes.push_back(
        fmt::format("{} has no header; its table starts on line {}.", table.file, first_line));
  } else if (!options.header && (header.contains_numbers || title_line_count > 0)) {
    table.notes.push_back(
        fmt::format("The column names of {} were taken from line {}.", table.file, header.line));
  }
  // Semicolons usually imply decimal commas, so decimal points are also reported there.
  const std::optional<char> decimal_mark = layout.number_reader.decimal_mark();
  if (!options.decimal && (decimal_mark == ',' || (decimal_mark && layout.separator == ";"))) {
    table.notes.push_back(fmt::format("{} was read with decimal {}.", table.file,
                                      decimal_mark == ',' ? "commas" : "points"));
  }
  return table;
}

}  // namespace policyfit
