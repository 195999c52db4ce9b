#pragma once

#include "evaluation/result.hpp"

namespace policyfit {

/// A run's report.html: one offline file, under 3 MB for any run. `exact` adds the explorer; pass
/// it for a single-point run with a known, fixed mixture. For a sweep, the explorer would be too
/// large, so the report names the command that generates it.
std::string render_run_page(const RunResult& run, const std::optional<ExactResult>& exact = {});

/// The report.html of `exact --out`, with the explorer.
std::string render_exact_page(const ExactResult& exact);

}  // namespace policyfit
