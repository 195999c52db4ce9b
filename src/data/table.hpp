#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "data/demonstrations.hpp"
#include "data/numbers.hpp"

namespace policyfit {

inline constexpr std::size_t max_columns = 100'000;
inline constexpr std::size_t max_array_width = 10'000;  ///< Wider arrays (images) are excluded.
inline constexpr std::size_t max_values = 500'000'000;  ///< Rows × selected columns: 4 GB.
inline constexpr int max_nesting = 16;                  ///< Of lists, objects and groups.

inline constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::uint32_t missing_label = std::numeric_limits<std::uint32_t>::max();

/// One value per row. A reader adds one cell to each selected column for every row.
struct Column {
  std::string name;
  bool stores_numbers = false;
  bool stores_labels = false;
  std::vector<std::string> aliases;  ///< Alternative names for selectors.
  bool is_pixel = false;             ///< Group and pattern selectors exclude it.

  std::vector<double> numbers;        ///< NaN where a cell is empty or text.
  std::vector<std::uint32_t> labels;  ///< Equal cells have equal labels, consecutive from 0.
  std::unordered_map<std::string, std::uint32_t> label_by_text;

  std::size_t text_count = 0;  ///< Non-numeric cells, counted if `stores_numbers`.
  std::size_t first_text_row = 0;
  std::string first_text;

  bool is_selected() const { return stores_numbers || stores_labels; }
  /// `obs` for the column `obs[3]`.
  std::string_view get_array_name() const {
    return std::string_view(name).substr(0, name.find('['));
  }

  void add_missing(std::size_t count = 1);
  void add_number(double number);
  /// The label preserves every digit, which a double would round.
  template <typename Integer>
  void add_integer(Integer integer) {
    if (stores_numbers) numbers.push_back(static_cast<double>(integer));
    if (stores_labels) add_label(std::to_string(integer));
  }
  /// Adds a text cell, parsed by `reader` if the column stores numbers.
  void add_text(std::string_view text, NumberReader& reader);

 private:
  void add_label(std::string_view text);
};

/// The result of every reader: named columns of equal length. Only selected columns store values.
struct Table {
  std::string file;
  std::vector<Column> columns;
  std::size_t row_count = 0;
  bool has_names = true;
  std::vector<std::size_t> episode_starts;  ///< First row of each episode the file defines.
  std::vector<SkippedRows> skipped;
  std::vector<std::size_t> gaps;  ///< The rows that directly follow skipped input, ascending.
  std::vector<std::string> notes;
  std::map<std::string, std::string> excluded_arrays;  ///< Array name → why it has no columns.

  explicit Table(const Path& path) : file(path.string()) {}

  /// Replaces all columns. An empty name becomes `column_N`, a duplicate `name (column N)`.
  void name_columns(const std::vector<std::string>& names);

  /// Increases the row count; call before adding the cells. Throws InputError past `max_values`.
  void add_rows(std::size_t count);
  /// Adds one row that comes from `line` of a text file.
  void add_line(std::size_t line);

  /// The row's 1-based line in a text file, otherwise its 1-based row number.
  std::size_t get_line_number(std::size_t row) const;
  /// "log.csv, line 3" or "log.npz, row 2".
  std::string format_location(std::size_t row) const;

  /// Records `count` skipped rows. A `line` of 0 is not listed.
  void skip_rows(std::size_t line, std::string_view reason, std::size_t count = 1);
  /// Removes the last row and records it as skipped.
  void drop_last_row(std::string_view reason);
  /// Records in `excluded_arrays` and in a note why the arrays in `names` have no columns.
  void exclude_arrays(const std::vector<std::string>& names, const std::string& reason);

 private:
  std::size_t max_rows_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>> line_runs_;  ///< (row, line) after each jump.
};

/// Selects the columns to read in a table that has names but no rows yet, or throws InputError.
using ChooseColumns = std::function<void(Table&)>;

/// Throws InputError if a column that stores numbers had a non-numeric cell.
void require_numeric_column(const Table& table, const Column& column);

/// Merges the table's skipped rows and notes into those of the preceding files.
void merge_diagnostics(const Table& table, std::vector<SkippedRows>& skipped,
                       std::vector<std::string>& notes);

}  // namespace policyfit
