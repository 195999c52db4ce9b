#include "report/format.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/ranges.h>

namespace policyfit {
namespace {

std::string format_bounded_percent(double fraction, int decimals) {
  if (fraction <= 0) return "0%";
  if (fraction >= 1) return "100%";
  const double step = std::pow(10.0, -decimals);
  const double percent = 100 * fraction;
  if (percent <= step / 2) return fmt::format("<{:.{}f}%", step, decimals);
  if (percent >= 100 - step / 2) return fmt::format(">{:.{}f}%", 100 - step, decimals);
  return fmt::format("{:.{}f}%", percent, decimals);
}

}  // namespace

std::string format_fixed(double value, int decimals) {
  if (decimals > 9 || std::abs(value) >= 1e13) return fmt::format("{:.3g}", value);
  const bool rounds_to_zero = std::abs(value) <= 0.5 * std::pow(10.0, -decimals);
  return fmt::format("{:.{}f}", rounds_to_zero ? 0.0 : value, decimals);
}

int choose_decimals(double scale) {
  return scale > 0 ? std::max(0, 2 - static_cast<int>(std::floor(std::log10(scale)))) : 2;
}

int choose_decimals_for_sd(double sd, int decimals) {
  return sd > 0 ? std::max(decimals, choose_decimals(sd) - 1) : decimals;
}

int choose_rate_decimals(double rate) { return rate < 0.09995 ? 2 : 1; }

std::string format_rate(double rate) {
  return format_bounded_percent(rate, choose_rate_decimals(rate));
}

std::string format_whole_percent(double share) { return format_bounded_percent(share, 0); }

int choose_nats_decimals(double nats) {
  return std::abs(nats) < 10 ? 3 : choose_decimals(std::abs(nats));
}

std::string format_nats(double nats) {
  return std::abs(nats) < 1e6 ? format_fixed(nats, choose_nats_decimals(nats))
                              : fmt::format("{:.2g}", nats);
}

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string format_enumeration(std::span<const std::string> items) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} and {}", fmt::join(items.first(items.size() - 1), ", "), items.back());
}

std::string append_unit(std::string_view name, std::string_view unit) {
  return unit.empty() ? std::string(name) : fmt::format("{} ({})", name, unit);
}

std::string format_sweep_value(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_float() ? fmt::format("{:.12g}", value.get<double>()) : dump_json(value);
}

std::string abbreviate_sweep_key(const std::string& key, const Json& sweep) {
  for (std::size_t dot = key.size();
       dot > 0 && (dot = key.rfind('.', dot - 1)) != std::string::npos;) {
    const std::string suffix = key.substr(dot);
    int match_count = 0;
    for (const auto& other : sweep.items())
      match_count += int{("." + other.key()).ends_with(suffix)};
    const bool is_word = suffix.size() > 2 && (suffix[1] < '0' || suffix[1] > '9');
    if (match_count == 1 && is_word) return suffix.substr(1);
  }
  return key;
}

std::string format_sweep_point(const Json& sweep) {
  std::vector<std::string> settings;
  for (const auto& [key, value] : sweep.items()) {
    settings.push_back(
        fmt::format("{} = {}", abbreviate_sweep_key(key, sweep), format_sweep_value(value)));
  }
  return fmt::format("{}", fmt::join(settings, ", "));
}

}  // namespace policyfit
