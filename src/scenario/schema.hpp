#pragma once

#include <vector>

#include "core/json.hpp"
#include "scenario/scenario.hpp"

namespace policyfit {

/// JSON Schemas (draft 7) for editors, generated from the option definitions.
Json make_scenario_schema(const Definitions& definitions);
Json make_config_schema(const Definitions& definitions);

}  // namespace policyfit
