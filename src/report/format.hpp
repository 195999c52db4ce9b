#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/json.hpp"

// Value formatting shared by the terminal output and the HTML report.

namespace policyfit {

/// Fixed-point, never -0.0. Three significant digits if `decimals` > 9 or |value| ≥ 1e13.
std::string format_fixed(double value, int decimals);

/// The number of decimals that shows three significant digits of `scale`.
int choose_decimals(double scale);

/// `decimals`, increased if necessary to show two significant digits of `sd`.
int choose_decimals_for_sd(double sd, int decimals);

/// "19.2%", "0.14%". Only exactly 0 gives "0%", and only exactly 1 gives "100%".
std::string format_rate(double rate);
int choose_rate_decimals(double rate);

/// Like `format_rate`, without decimals.
std::string format_whole_percent(double share);

/// For a KL divergence or a log-likelihood.
std::string format_nats(double nats);
int choose_nats_decimals(double nats);

/// "1 seed", "20,000 seeds".
std::string format_count(std::size_t count, std::string_view noun);

/// "a", "a and b", "a, b and c".
std::string format_enumeration(std::span<const std::string> items);

/// "steering (deg)", or only `name` if `unit` is empty.
std::string append_unit(std::string_view name, std::string_view unit);

/// The value of a swept key; strings are not quoted.
std::string format_sweep_value(const Json& value);

/// The shortest dotted suffix of `key` that starts with a word and is unique within `sweep`.
std::string abbreviate_sweep_key(const std::string& key, const Json& sweep);

/// "gap = 5, sd = 1".
std::string format_sweep_point(const Json& sweep);

}  // namespace policyfit
