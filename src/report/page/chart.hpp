#pragma once

#include "report/points.hpp"

namespace policyfit {

/// A Vega-Lite spec in web/charts and the values of its "$name" placeholders. User text is passed
/// only as such values, never as a field name or in an expression.
struct Chart {
  std::string spec;
  std::string title;
  std::string caption;
  Json values = Json::object();
  /// Additional values for each side-by-side panel. If empty, the spec is rendered once.
  std::vector<Json> panels;
  bool half_width = false;
  std::string group{};  ///< Charts with the same group share a collapsible section.
};

void to_json(Json& json, const Chart& chart);

/// The maximum number of configs or panels in a chart; more would be indistinguishable.
constexpr std::size_t max_series = 12;

/// A colour-blind-safe palette. Each config has one colour throughout a page.
class Palette {
 public:
  explicit Palette(const std::vector<std::string>& configs)
      : configs_(make_colour_order(configs)) {}

  /// Returns grey for a name that is not a config, such as the demonstrations.
  std::string get_colour(const std::string& config) const;

 private:
  std::vector<std::string> configs_;
};

/// One line of about `max_width` columns at most. Elides the middle, as names often differ only at
/// their ends.
std::string abbreviate_name(std::string_view name, std::size_t max_width = 40);

/// "name: 19%". A long name goes last, so that a truncated label still shows `value`.
std::string format_label(std::string_view name, std::string_view value);

constexpr Interval empty_range{infinity, -infinity};

inline double get_width(Interval range) { return range.high - range.low; }

void extend_range(Interval& range, double value);

/// Expands `range` symmetrically to at least `width`.
Interval widen_range(Interval range, double width);

/// Rounds `values` to about 1e-4 of their range, to shorten the JSON.
Json round_values(std::span<const double> values);

/// Adds column i of at most `max_rows` evenly spaced `rows` to `object` as `fields[i]`, rounded.
template <typename Row>
Json sample_columns(const std::vector<Row>& rows, std::initializer_list<const char*> fields,
                    std::size_t max_rows, Json object = {}) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::vector<double> values;
    for (const std::size_t row : make_strided_indices(rows.size(), max_rows))
      values.push_back(rows[row][i]);
    object[std::data(fields)[i]] = round_values(values);
  }
  return object;
}

/// Chart data: one row with `band` clipped to `view`, or none.
Json make_band_rows(std::optional<Interval> band, Interval view);

/// The placeholders xScale, xTicks and xFormat, or those of y. Percentages use a symlog scale.
Json make_metric_axis(const Metric& metric, const std::string& axis);

}  // namespace policyfit
