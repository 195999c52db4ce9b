#pragma once

#include <string>
#include <string_view>

#include "data/demonstrations.hpp"

namespace policyfit {

/// Formats `text` as one CSV cell: quoted if it could be misparsed, and prefixed with an apostrophe
/// if a spreadsheet would evaluate it as a formula.
std::string format_csv_cell(std::string_view text);

/// Removes the apostrophe that `format_csv_cell` prefixed.
std::string_view unescape_formula(std::string_view text);

/// Appends the shortest text that round-trips to `number`, or nothing for NaN.
void append_csv_number(std::string& csv, double number);
void append_csv_number(std::string& csv, float number);

/// CSV that round-trips exactly. The columns are `episode`, the observations, the actions, `weight`
/// and `at_risk`; empty ones are omitted. `_` is appended to an added name that is already in use.
std::string format_demonstrations_csv(const Demonstrations& demonstrations);

}  // namespace policyfit
