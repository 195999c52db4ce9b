#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/statistics.hpp"
#include "data/demonstrations.hpp"

namespace policyfit {

/// Statistics of a column's finite values.
struct NumberSummary {
  double mean = 0;
  double sd = 0;  ///< Population sd.
  Interval range;
  std::array<std::size_t, 20> histogram{};  ///< Counts in equal bins over the range.
};

struct ColumnSummary {
  std::size_t number = 0;  ///< 1-based, in the first file that has the column.
  std::string name;
  std::optional<NumberSummary> numbers;
  std::size_t missing_count =
      0;  ///< Cells that are empty or not finite, or whose file lacks the column.
  std::size_t text_count = 0;  ///< Non-numeric cells.
  std::string first_text;
  std::string first_text_location;
};

struct DataSummary {
  std::vector<std::string> files;
  std::size_t row_count = 0;
  std::optional<std::size_t> episode_count;
  std::optional<std::string> episode_column;  ///< The column that defines `episodes`, if any.
  std::vector<ColumnSummary> columns;
  std::vector<SkippedRows> skipped;
  std::vector<std::string> notes;
};

/// Reads every column of the files that `entries` (paths or globs) match. Columns of different
/// files are matched by name. Throws InputError if a file is missing, corrupt or ambiguous.
DataSummary inspect_data(const std::vector<std::string>& entries, const ReadOptions& options = {});

Json make_summary_json(const DataSummary& summary);

}  // namespace policyfit
