#pragma once

#include <string>

#include "data/inspect.hpp"
#include "report/terminal/colour_mode.hpp"

namespace policyfit {

/// A line per column with a histogram, then notes on parsing. In a wide table, a long run of
/// numbered columns is collapsed to its first and last few.
std::string render_data_summary(const DataSummary& summary, ColourMode colour);

}  // namespace policyfit
