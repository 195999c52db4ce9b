#include "report/tables/table.hpp"

#include <algorithm>
#include <cmath>

#include "report/format.hpp"
#include "report/points.hpp"

namespace policyfit {
namespace {

/// The larger distance from `value` to a bound of `interval`.
double get_half_width(double value, Interval interval) {
  return std::max(interval.high - value, value - interval.low);
}

/// "±half-width" with at most `decimals` + 1 decimals; empty if that rounds to 0.
std::string format_half_width(double value, std::optional<Interval> interval, double factor,
                              int decimals) {
  if (!interval) return "";
  const double half_width = factor * get_half_width(value, *interval);
  for (const int precision : {std::min(decimals, choose_decimals(half_width)), decimals + 1}) {
    if (half_width > 0.5 * std::pow(10.0, -precision))
      return "±" + format_fixed(half_width, precision);
  }
  return "";
}

}  // namespace

void TextTable::remove_blanks() {
  for (auto column = std::ssize(columns) - 1; column >= 0; --column) {
    const auto is_filled = [&](const Row& row) { return !row.cells[column].text.empty(); };
    if (std::ranges::any_of(rows, is_filled)) continue;
    columns.erase(columns.begin() + column);
    for (Row& row : rows) row.cells.erase(row.cells.begin() + column);
  }
  std::erase_if(rows, [](const Row& row) {
    return row.role != Role::main &&
           std::ranges::all_of(row.cells, [](const Cell& cell) { return cell.text.empty(); });
  });
}

TextTable::Cell make_rate_cell(std::optional<double> rate, std::optional<Interval> interval) {
  if (!rate) return {};
  std::string suffix = format_half_width(*rate, interval, 100, choose_rate_decimals(*rate));
  const double half_width = suffix.empty() ? 0 : get_half_width(*rate, *interval);
  if (*rate - half_width < 0 || *rate + half_width > 1) {  // ± would reach beyond 0 or 100%.
    const int decimals = std::clamp(choose_decimals(100 * half_width) - 1, 0, 3);
    const auto format_bound = [&](double value) {
      return format_fixed(100 * value, value == 0 || value == 1 ? 0 : decimals);
    };
    suffix = "(" + format_bound(interval->low) + "–" + format_bound(interval->high) + ")";
  }
  return {format_rate(*rate), suffix};
}

TextTable::Cell make_length_cell(std::optional<double> length, std::optional<Interval> interval) {
  if (!length) return {};
  const int decimals = choose_decimals(std::abs(*length));
  return {format_fixed(*length, decimals), format_half_width(*length, interval, 1, decimals)};
}

TextTable::Cell make_non_negative_cell(std::optional<double> size,
                                       std::optional<Interval> interval) {
  TextTable::Cell cell = make_length_cell(size, interval);
  if (size && interval && get_half_width(*size, *interval) > *size) {
    const int decimals = choose_decimals(interval->high);
    const std::string low = interval->low > 0 ? format_fixed(interval->low, decimals) : "0";
    cell.interval = "(" + low + "–" + format_fixed(interval->high, decimals) + ")";
  }
  return cell;
}

TextTable::Cell make_nats_cell(std::optional<double> nats, std::optional<Interval> interval) {
  if (!nats) return {};
  return {format_nats(*nats), format_half_width(*nats, interval, 1, choose_nats_decimals(*nats))};
}

TextTable::Cell make_metric_cell(const Metric& metric, const Metrics& metrics,
                                 const MetricIntervals& intervals) {
  using enum MetricFormat;
  const auto make_cell = metric.format == percent           ? make_rate_cell
                         : metric.format == nats            ? make_nats_cell
                         : metric.format == action_distance ? make_non_negative_cell
                                                            : make_length_cell;
  return make_cell(metrics[metric.key], find_metric_interval(intervals, metric.key));
}

}  // namespace policyfit
