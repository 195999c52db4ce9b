#pragma once

#include "evaluation/result.hpp"

namespace policyfit {

/// The version of results.json and of the run directory; see experiment/migration.hpp.
constexpr int run_format = 2;

/// results.json: the results without plot data, block scores or machine-specific paths.
Json make_results_json(const RunResult& run);

/// The whole result, as a run directory stores it.
void to_json(Json& json, const ConfigResult& result);
void from_json(const Json& json, ConfigResult& result);

}  // namespace policyfit
