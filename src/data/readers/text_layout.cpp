#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <tuple>

#include "core/errors.hpp"
#include "data/readers/delimited.hpp"

namespace policyfit {
namespace {

/// In order of preference. ", " differs from "," where the comma is also the decimal mark.
constexpr auto separators =
    std::to_array<Separator>({"\t", ";", ",", ", ", "|", whitespace_separator});

enum class CellType { missing, number, text };

CellType classify_cell(std::string_view text) {
  if (is_missing_token(text)) return CellType::missing;
  return parse_numeric_cell(text, '.') || parse_numeric_cell(text, ',') ? CellType::number
                                                                        : CellType::text;
}

struct SampleCell {
  std::string text;
  CellType type;
  bool quoted;
};

struct SampleRow {
  std::size_t line;
  bool is_comment;
  std::vector<SampleCell> cells;
  std::size_t trimmed_width = 0;  ///< The cell count, excluding trailing empty cells.
  bool has_number = false, has_text = false;

  void add_cell(const Cell& cell) {
    const CellType type = classify_cell(cell.text);
    cells.push_back({std::string(cell.text), type, cell.quoted});
    if (!cell.text.empty()) trimmed_width = cells.size();
    has_number |= type == CellType::number;
    has_text |= type == CellType::text;
  }
};

/// The first rows of a file, split by one candidate separator, and the layout that they imply.
class TextSample {
 public:
  TextSample(const Path& path, Separator separator, const ReadOptions& options)
      : separator_(separator) {
    read_rows(path, options.header.value_or(0));
    measure_columns();
    if (!options.header) find_headers();
    // After an explicit header line, all lines are data.
    if (options.header > 0U && !rows_.empty()) add_header(rows_[data_start_++]);
    if (headers_.empty()) headers_.emplace_back(0, std::vector<std::string>(width_));
  }

  bool empty() const { return rows_.empty(); }
  std::size_t get_header_line() const { return headers_[0].line; }
  bool has_numbers() const { return number_bytes_ > 0; }
  bool has_valid_header() const { return has_valid_header_; }

  /// Whether the separator yields two or more plausible columns.
  bool is_plausible_table() const {
    const auto ends_in_separator = [](const SampleCell& cell) {
      return cell.text.ends_with(',') || cell.text.ends_with(';');
    };
    if (width_ < 2) return false;
    if (separator_ == ", ") return !has_comma_in_header();
    return separator_ != whitespace_separator || data_start_ == rows_.size() ||
           std::ranges::none_of(rows_[data_start_].cells, ends_in_separator);
  }

  /// Whether the sample is a single numeric column with a header.
  bool is_one_named_column() const {
    return has_valid_header_ && !has_comma_in_header() && number_bytes_ > 0 &&
           std::ranges::none_of(rows_ | std::views::drop(data_start_), [](const SampleRow& row) {
             return !row.is_comment && row.has_text;
           });
  }

  /// Higher is better: the correct separator gives a header as wide as the rows, and parses the
  /// most bytes as numbers.
  auto get_score() const { return std::tuple(number_bytes_ > 0, has_valid_header_, number_bytes_); }

  /// Requires a non-empty sample.
  TextLayout make_layout(std::optional<char> decimal) const {
    const std::size_t line =
        data_start_ < rows_.size() ? rows_[data_start_].line : rows_.back().line + 1;
    return {.separator = separator_,
            .number_reader = decimal ? NumberReader(decimal) : make_number_reader(),
            .headers = headers_,
            .first_data_line = line};
  }

 private:
  void read_rows(const Path& path, std::size_t first_line) {
    constexpr std::size_t min_rows = 20, max_rows = 200, max_cells = 20'000, max_comments = 1000;
    RecordReader reader(path, separator_, first_line);
    std::size_t row_count = 0, cell_count = 0;
    try {
      while (row_count < max_rows && (row_count < min_rows || cell_count < max_cells)) {
        const Record* record = reader.read_record();
        if (record == nullptr) break;
        if (record->is_comment && rows_.size() > max_comments && rows_.back().is_comment)
          rows_.pop_back();
        SampleRow& row = rows_.emplace_back(record->line, record->is_comment);
        for (const Cell& cell : record->cells | std::views::take(max_columns + 1))
          row.add_cell(cell);
        row_count += record->is_comment ? 0 : 1;
        cell_count += row.cells.size();
      }
    } catch (const InputError&) {
      // A quoting error may be specific to this separator. Otherwise the full read reports it.
      if (rows_.empty() && separator_ == no_separator) throw;
    }
  }

  /// Sets `width_` to the most common width of rows with numbers, and fills `cell_counts_`.
  void measure_columns() {
    const bool has_numeric_row = std::ranges::any_of(
        rows_, [](const SampleRow& row) { return !row.is_comment && row.has_number; });
    const auto is_data = [&](const SampleRow& row) {
      return !row.is_comment && (row.has_number || !has_numeric_row);
    };
    auto data_rows = rows_ | std::views::filter(is_data);
    std::map<std::size_t, std::size_t> width_counts;
    for (const SampleRow& row : data_rows) {
      const std::size_t count = ++width_counts[row.cells.size()];
      if (std::pair(count, row.cells.size()) > std::pair(width_counts[width_], width_))
        width_ = row.cells.size();
    }
    cell_counts_.resize(width_);
    for (const SampleRow& row : data_rows) {
      if (row.cells.size() != width_) continue;
      trimmed_width_ = std::max(trimmed_width_, row.trimmed_width);
      for (std::size_t column = 0; column < width_; ++column) {
        const SampleCell& cell = row.cells[column];
        CellCounts& counts = cell_counts_[column];
        if (cell.type == CellType::text) ++counts.text_cells;
        if (cell.type != CellType::number) continue;
        ++(cell.quoted ? counts.quoted_numbers : counts.unquoted_numbers);
        number_bytes_ += cell.text.size();
      }
    }
  }

  /// Whether `row` has a name in a numeric column. A quoted "1" above 0.5 and 0.7 is a name.
  bool has_names(const SampleRow& row) const {
    for (std::size_t column = 0; column < std::min(width_, row.cells.size()); ++column) {
      const auto [unquoted, quoted, text_cells] = cell_counts_[column];
      const SampleCell& cell = row.cells[column];
      const bool is_only_quoted = cell.quoted && !cell.text.empty() && unquoted > 0 &&
                                  quoted <= 1 && cell.text.find(',') == std::string::npos;
      const bool is_numeric = unquoted + quoted >= std::max<std::size_t>(text_cells, 1);
      if (is_numeric && (cell.type == CellType::text || is_only_quoted)) return true;
    }
    return false;
  }

  bool matches_width(const SampleRow& row) const {
    return row.cells.size() >= trimmed_width_ && row.trimmed_width <= width_;
  }

  /// pandas numbers unnamed columns 0, 1, 2, after an empty cell where it writes its index.
  bool is_index_header(const SampleRow& row) const {
    const std::size_t first = row.cells[0].text.empty() ? 1 : 0;
    for (std::size_t column = first; column < row.cells.size(); ++column) {
      if (row.cells[column].text != std::to_string(column - first)) return false;
    }
    const auto has_fraction = [](const SampleCell& cell) {
      return cell.text.find_first_of(".,") != std::string::npos;
    };
    return data_start_ + 1 < rows_.size() && row.cells.size() >= 3 &&
           (first == 1 || std::ranges::all_of(rows_[data_start_ + 1].cells, has_fraction));
  }

  void add_header(const SampleRow& row) {
    Header& header = headers_.emplace_back(row.line);
    for (const SampleCell& cell : row.cells) {
      header.names.push_back(cell.text);
      header.contains_numbers |= cell.type == CellType::number && !cell.quoted;
    }
    has_valid_header_ = matches_width(row);
    header.names.resize(has_valid_header_ ? std::max(trimmed_width_, row.trimmed_width)
                                          : row.trimmed_width);
  }

  /// Adds the text-only lines that match the table's width (titles, names, group names, units) as
  /// headers. The last block of adjacent lines ranks first, then the most distinct names.
  bool find_text_headers() {
    using Rank = std::pair<std::size_t, std::size_t>;
    std::multimap<Rank, std::size_t, std::greater<>> ranked_rows;
    std::size_t block = 0;
    for (std::size_t index = 0, end = data_start_; index < end; ++index) {
      const SampleRow& row = rows_[index];
      if (index > 0 && row.line > rows_[index - 1].line + 1) ++block;
      if (row.is_comment || row.has_number || !matches_width(row) || !has_names(row)) continue;
      std::set<std::string_view> names;
      for (const SampleCell& cell : row.cells) names.insert(cell.text);
      names.erase("");
      ranked_rows.emplace(Rank(block, names.size()), index);
      data_start_ = index + 1;
    }
    for (const auto& [rank, index] : ranked_rows) add_header(rows_[index]);
    return !ranked_rows.empty();
  }

  /// Whether the row just above the data is a header despite numbers, a comment or a wrong width.
  bool is_unusual_header(const SampleRow& row) const {
    if (matches_width(row)) return has_names(row);
    return !row.is_comment && !row.has_number && row.trimmed_width > 1 &&
           row.line + 1 == rows_[data_start_].line;
  }

  void find_headers() {
    const auto find_first_row = [&](auto predicate) {
      const auto is_match = [&](const SampleRow& row) { return !row.is_comment && predicate(row); };
      return static_cast<std::size_t>(std::ranges::find_if(rows_, is_match) - rows_.begin());
    };
    data_start_ = find_first_row([&](const SampleRow& row) {
      return row.cells.size() == width_ && row.has_number && !has_names(row);
    });
    if (data_start_ == rows_.size()) {
      data_start_ =
          find_first_row([&](const SampleRow& row) { return row.cells.size() == width_; });
      if (data_start_ < rows_.size()) return add_header(rows_[data_start_++]);
    } else {
      if (find_text_headers()) return;
      if (is_index_header(rows_[data_start_])) return add_header(rows_[data_start_++]);
      if (data_start_ > 0 && is_unusual_header(rows_[data_start_ - 1]))
        return add_header(rows_[data_start_ - 1]);
    }
    // An invalid first row is still data, not a title.
    const auto is_data = [&](const SampleRow& row) {
      return !row.has_text || (row.cells.size() == width_ && row.trimmed_width > 1) ||
             (row.trimmed_width > width_ && !has_names(row));
    };
    data_start_ = std::min(data_start_, find_first_row(is_data));
  }

  bool has_comma_in_header() const {
    auto names = headers_ | std::views::transform(&Header::names) | std::views::join;
    return std::ranges::any_of(
        names, [](const std::string& name) { return name.find(',') != std::string::npos; });
  }

  /// Selects the decimal mark that occurs unambiguously in more numbers.
  NumberReader make_number_reader() const {
    std::ptrdiff_t comma_surplus = 0;
    for (const SampleRow& row : rows_ | std::views::drop(data_start_)) {
      for (const SampleCell& cell : row.cells) {
        if (row.is_comment || cell.type != CellType::number) continue;
        const std::size_t position = cell.text.find_first_of(".,");
        if (position == std::string::npos ||
            may_be_thousands_separator(cell.text, cell.text[position]))
          continue;
        comma_surplus += cell.text[position] == ',' ? 1 : -1;
      }
    }
    if (comma_surplus != 0) return NumberReader(comma_surplus > 0 ? ',' : '.');
    const bool expects_commas = separator_ == ";" && !has_column_of_points();
    return NumberReader({}, expects_commas ? DecimalMark::comma : DecimalMark::point);
  }

  /// Whether some column has a point in every row, as when it was printed with three decimals.
  bool has_column_of_points() const {
    const auto has_points = [&](std::size_t column) {
      const auto data_rows = rows_ | std::views::drop(data_start_);
      return std::ranges::all_of(data_rows, [&](const SampleRow& row) {
        return row.is_comment ||
               (column < row.cells.size() && row.cells[column].type == CellType::number &&
                row.cells[column].text.find('.') != std::string::npos);
      });
    };
    return std::ranges::any_of(std::views::iota(std::size_t{0}, width_), has_points);
  }

  struct CellCounts {
    std::size_t unquoted_numbers = 0, quoted_numbers = 0, text_cells = 0;
  };

  Separator separator_;
  std::vector<SampleRow> rows_;
  std::size_t width_ = 0;
  std::size_t trimmed_width_ = 0;  ///< `width_` without always-empty trailing columns.
  std::vector<CellCounts> cell_counts_;
  std::size_t number_bytes_ = 0;
  std::size_t data_start_ = 0;  ///< An index into `rows_`.
  std::vector<Header> headers_;
  bool has_valid_header_ = false;
};

/// Parses a first line such as "sep=;". Throws InputError if the file is not text.
std::optional<Separator> read_separator_directive(const Path& path) {
  LineReader lines(path);
  const std::string_view line = lines.read_line().value_or("");
  if (line.find('\0') != std::string_view::npos) {
    throw InputError("{} is not UTF-8 text (it may be UTF-16 or binary); save it as CSV in UTF-8",
                     path.string());
  }
  if (!line.starts_with("sep=")) return {};
  const auto* found = std::ranges::find(separators, line.substr(4));
  return found == separators.end() ? std::nullopt : std::optional(*found);
}

/// Throws InputError if a number follows a space and precedes a comma, so no separator isolates it.
void reject_mixed_separators(const Path& path) {
  RecordReader reader(path, whitespace_separator, 0);
  for (int row = 0; const Record* record = row < 20 ? reader.read_record() : nullptr; ++row) {
    if (record->is_comment) continue;
    for (const Cell& cell : record->cells | std::views::drop(1)) {
      const std::size_t comma = cell.text.find(',');
      if (comma == std::string_view::npos ||
          classify_cell(cell.text.substr(0, comma)) != CellType::number)
        continue;
      throw InputError(
          "{}, line {}: cells are separated both by spaces and by commas; replace one with the "
          "other",
          path.string(), record->line);
    }
  }
}

TextSample select_best_sample(const Path& path, const ReadOptions& options) {
  std::optional<TextSample> best;
  for (const Separator separator : separators) {
    TextSample sample(path, separator, options);
    if (sample.is_plausible_table() && (!best || sample.get_score() > best->get_score()))
      best = std::move(sample);
  }
  if (best && !best->has_numbers()) reject_mixed_separators(path);
  if (best && best->has_valid_header()) return *best;
  TextSample unsplit(path, no_separator, options);
  return best && !unsplit.is_one_named_column() ? *best : unsplit;
}

}  // namespace

TextLayout detect_text_layout(const Path& path, const ReadOptions& options) {
  std::optional<Separator> separator = read_separator_directive(path);
  if (options.separator) separator = *options.separator;
  const TextSample sample =
      separator ? TextSample(path, *separator, options) : select_best_sample(path, options);
  if (options.header > 0U && (sample.empty() || sample.get_header_line() != options.header)) {
    throw InputError("{}, line {}: `header` names this line, but it is empty", path.string(),
                     *options.header);
  }
  if (sample.empty()) throw InputError("{} is empty", path.string());
  return sample.make_layout(options.decimal);
}

}  // namespace policyfit
