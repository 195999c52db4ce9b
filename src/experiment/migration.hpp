#pragma once

#include "experiment/run_directory.hpp"

// Converts the parsed files of an older run directory to `run_format`, in memory. No other code
// knows an older format. A new key whose default suits old results needs no migration.

namespace policyfit {

/// `file` is run.json.
void migrate_plan(Json& file);

/// `file` is units/N.json of the migrated `plan`, and `stamp` is the one expected for it.
void migrate_unit(Json& file, const RunPlan& plan, const std::string& stamp);

}  // namespace policyfit
