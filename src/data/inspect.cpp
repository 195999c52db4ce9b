#include "data/inspect.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/data_sets.hpp"
#include "data/episodes.hpp"

namespace policyfit {
namespace {

/// `values` must be finite and non-empty.
NumberSummary summarise_values(const std::vector<double>& values) {
  const auto [low, high] = std::ranges::minmax(values);
  // Scaling by a power of two is exact, and prevents overflow and underflow of the squares.
  int exponent = 0;
  std::frexp(std::max(-low, high), &exponent);
  const double scale = std::ldexp(1.0, -std::clamp(exponent, -1000, 1000));
  const auto count = static_cast<double>(values.size());

  // Subtracting the first value avoids cancellation when the column has a large offset.
  const double origin = values[0] * scale;
  double sum = 0;
  for (const double value : values) sum += value * scale - origin;
  const double shift = sum / count;

  NumberSummary summary{.mean = (origin + shift) / scale, .range = {low, high}};
  const std::size_t bins = summary.histogram.size();
  const double bins_per_unit =
      low < high ? static_cast<double>(bins) / (high * scale - low * scale) : 0;
  double squares = 0;
  for (const double value : values) {
    const double deviation = value * scale - origin - shift;
    squares += deviation * deviation;
    const auto bin = static_cast<std::size_t>((value * scale - low * scale) * bins_per_unit);
    ++summary.histogram[std::min(bin, bins - 1)];
  }
  summary.sd = std::sqrt(squares / count) / scale;
  return summary;
}

/// Accumulates column summaries over a sequence of tables.
class SummaryBuilder {
 public:
  void resolve_columns(Table& table) {
    for (Column& column : table.columns) column.stores_numbers = !column.is_pixel;
    detector_.select_candidate(table);
  }

  void add_table(Table& table) {
    for (const Column& column : table.columns) value_count_ += column.numbers.size();
    if (value_count_ > max_values) {
      throw InputError("over {} values after adding {}; inspect fewer files", max_values,
                       table.file);
    }
    detector_.add_table(table);
    std::unordered_map<std::string, int> occurrences;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      if (table.columns[index].is_pixel) continue;
      // Names are case-insensitive; the occurrence count separates collisions within one file.
      const std::string name = to_lower_case(table.columns[index].name);
      add_column(table, index, fmt::format("{} {}", occurrences[name]++, name));
    }
    summary_.files.push_back(table.file);
    summary_.row_count += table.row_count;
    merge_diagnostics(table, summary_.skipped, summary_.notes);
  }

  DataSummary build_summary() && {
    if (summary_.row_count == 0) throw InputError("{} has no data rows", summary_.files[0]);
    parallel_for(values_.size(), [&](std::size_t index) {
      std::vector<double>& values = values_[index];
      ColumnSummary& column = summary_.columns[index];
      std::erase_if(values, [](double value) { return !std::isfinite(value); });
      column.missing_count = summary_.row_count - values.size() - column.text_count;
      if (!values.empty()) column.numbers = summarise_values(values);
    });
    summary_.episode_column = detector_.get_column_name();
    if (detector_.episode_count() > 1) summary_.episode_count = detector_.episode_count();
    return std::move(summary_);
  }

 private:
  void add_column(Table& table, std::size_t index, const std::string& key) {
    Column& column = table.columns[index];
    const auto [entry, is_new] = index_by_key_.try_emplace(key, values_.size());
    if (is_new) {
      summary_.columns.push_back({.number = index + 1, .name = column.name});
      values_.push_back(std::move(column.numbers));
    } else {
      std::vector<double>& values = values_[entry->second];
      values.insert(values.end(), column.numbers.begin(), column.numbers.end());
    }
    ColumnSummary& summary = summary_.columns[entry->second];
    if (summary.text_count == 0 && column.text_count > 0) {
      summary.first_text = escape_text(column.first_text);
      summary.first_text_location = table.format_location(column.first_text_row);
    }
    summary.text_count += column.text_count;
  }

  DataSummary summary_;
  EpisodeColumnDetector detector_;
  std::vector<std::vector<double>> values_;  ///< Parallel to `summary_.columns`.
  std::unordered_map<std::string, std::size_t> index_by_key_;
  std::size_t value_count_ = 0;
};

Json make_column_json(const ColumnSummary& column) {
  const NumberSummary numbers = column.numbers.value_or(NumberSummary{});
  const auto make_nullable = [&](const Json& value) { return column.numbers ? value : Json(); };
  return {{"number", column.number},
          {"name", column.name},
          {"mean", make_nullable(numbers.mean)},
          {"sd", make_nullable(numbers.sd)},
          {"min", make_nullable(numbers.range.low)},
          {"max", make_nullable(numbers.range.high)},
          {"missing", column.missing_count},
          {"text", column.text_count},
          {"first_text", column.text_count > 0 ? Json(column.first_text) : Json()},
          {"histogram", make_nullable(numbers.histogram)}};
}

}  // namespace

DataSummary inspect_data(const std::vector<std::string>& entries, const ReadOptions& options) {
  SummaryBuilder builder;
  for_each_table(
      find_table_sources({}, entries), options,
      [&](Table& table) { builder.resolve_columns(table); },
      [&](Table& table) { builder.add_table(table); });
  return std::move(builder).build_summary();
}

Json make_summary_json(const DataSummary& summary) {
  Json columns = Json::array();
  for (const ColumnSummary& column : summary.columns) columns.push_back(make_column_json(column));
  Json skipped = Json::array();
  for (const auto& [file, reason, count, first_lines] : summary.skipped) {
    skipped.push_back(
        {{"file", file}, {"reason", reason}, {"count", count}, {"first_lines", first_lines}});
  }
  return {{"files", summary.files},
          {"rows", summary.row_count},
          {"episodes", summary.episode_count},
          {"episode_column", summary.episode_column},
          {"columns", columns},
          {"skipped", skipped},
          {"notes", summary.notes}};
}

}  // namespace policyfit
