#pragma once

#include "evaluation/result.hpp"

namespace policyfit {

/// A table of formatted text, laid out by the terminal or the HTML page.
struct TextTable {
  struct Cell {
    std::string text;
    std::string interval;  ///< "±0.1": the 95% half-width, or "(0–0.3)" if asymmetric.
  };
  struct Column {
    std::string group;  ///< A heading shared by adjacent columns.
    std::string heading;
    bool is_headline = false;  ///< A primary metric, whose intervals are always shown.
  };
  /// A `detail` row breaks down the `main` row above it; a `reference` row is its exact value.
  enum class Role { main, detail, reference };
  struct Row {
    std::string label;
    Role role = Role::main;
    std::string config;  ///< The config that sets the row's colour, or empty.
    std::vector<Cell> cells;
  };

  std::string title;
  std::string label_heading;
  std::vector<Column> columns;
  std::vector<Row> rows;

  /// Removes empty columns, then empty `detail` and `reference` rows.
  void remove_blanks();
};

/// Each returns an empty cell for nullopt.
TextTable::Cell make_rate_cell(std::optional<double> rate, std::optional<Interval> interval = {});
TextTable::Cell make_length_cell(std::optional<double> length,
                                 std::optional<Interval> interval = {});
/// For a non-negative value: prints the bounds if value - half-width < 0.
TextTable::Cell make_non_negative_cell(std::optional<double> size,
                                       std::optional<Interval> interval = {});
TextTable::Cell make_nats_cell(std::optional<double> nats, std::optional<Interval> interval = {});
TextTable::Cell make_metric_cell(const Metric& metric, const Metrics& metrics,
                                 const MetricIntervals& intervals = {});

}  // namespace policyfit
