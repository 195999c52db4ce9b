#include "report/page/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "report/terminal/terminal_text.hpp"

namespace policyfit {

void to_json(Json& json, const Chart& chart) {
  json = {{"spec", chart.spec},     {"title", chart.title},   {"caption", chart.caption},
          {"values", chart.values}, {"panels", chart.panels}, {"halfWidth", chart.half_width},
          {"group", chart.group}};
}

std::string Palette::get_colour(const std::string& config) const {
  // Okabe and Ito's colours without yellow, then some of Paul Tol's muted ones.
  constexpr std::array colours{"#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00",
                               "#56b4e9", "#332288", "#882255", "#999933", "#117733",
                               "#aa4499", "#44aa99", "#cc6677", "#661100"};
  const auto found = std::ranges::find(configs_, config);
  return found == configs_.end() ? "#8a919c" : colours[(found - configs_.begin()) % colours.size()];
}

std::string abbreviate_name(std::string_view name, std::size_t max_width) {
  std::string line(name);
  std::ranges::replace_if(
      line,
      [](char character) { return character == '\n' || character == '\r' || character == '\t'; },
      ' ');
  line = escape_control_characters(line);
  if (get_display_width(line) <= max_width) return line;
  std::size_t tail = line.size() - std::min(line.size(), 4 * max_width);
  while ((line[tail] & 0xC0) == 0x80 || get_display_width(line.substr(tail)) > 2 * max_width / 3)
    ++tail;
  return truncate_to_width(line, max_width / 3) + line.substr(tail);
}

std::string format_label(std::string_view name, std::string_view value) {
  constexpr std::size_t max_prefix_width = 28;
  const std::string line = abbreviate_name(name, 200);
  return get_display_width(line) <= max_prefix_width ? fmt::format("{}: {}", line, value)
                                                     : fmt::format("{}: {}", value, line);
}

void extend_range(Interval& range, double value) {
  range = {std::min(range.low, value), std::max(range.high, value)};
}

Interval widen_range(Interval range, double width) {
  const double margin = std::max(0.0, width - get_width(range)) / 2;
  return {range.low - margin, range.high + margin};
}

Json round_values(std::span<const double> values) {
  Interval range = empty_range;
  for (const double value : values) extend_range(range, value);
  const double width = get_width(range);
  const double digits = std::isnormal(width) ? 4 - std::floor(std::log10(width)) : 12;
  const double factor = std::pow(10.0, std::min(digits, 300.0));
  Json rounded = Json::array();
  for (const double value : values) rounded.push_back(std::round(value * factor) / factor);
  return rounded;
}

Json make_band_rows(std::optional<Interval> band, Interval view) {
  Json rows = Json::array();
  if (band && band->low <= view.high && band->high >= view.low) {
    rows.push_back(
        {{"low", std::max(band->low, view.low)}, {"high", std::min(band->high, view.high)}});
  }
  return rows;
}

Json make_metric_axis(const Metric& metric, const std::string& axis) {
  if (!metric.is_percentage()) {
    return {{axis + "Scale", {{"zero", false}, {"padding", 12}}}, {axis + "Format", ",~r"}};
  }
  return {{axis + "Scale", {{"type", "symlog"}, {"constant", 2e-4}, {"domain", {0, 1}}}},
          {axis + "Ticks", {0, 0.001, 0.01, 0.1, 1}},
          {axis + "Format", ".1~%"}};
}

}  // namespace policyfit
