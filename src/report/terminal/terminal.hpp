#pragma once

#include <string>

#include "evaluation/result.hpp"
#include "exact/exact_result.hpp"
#include "report/terminal/colour_mode.hpp"

namespace policyfit {

/// The output of `policyfit run`: tables, a sketch and notes, or a sweep summary of ≤ 40 lines.
std::string render_run_text(const RunResult& run, ColourMode colour);

/// The output of `policyfit exact`.
std::string render_exact_text(const ExactResult& exact, ColourMode colour);

}  // namespace policyfit
