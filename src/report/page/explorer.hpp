#pragma once

#include "exact/exact_result.hpp"
#include "report/page/chart.hpp"

namespace policyfit {

/// The data of web/scripts/explorer.js: `make_landscape_json` plus texts, colours and scales.
/// `palette` must include `get_exact_series_names()`.
Json make_explorer_json(const ExactResult& exact, const Palette& palette);

}  // namespace policyfit
