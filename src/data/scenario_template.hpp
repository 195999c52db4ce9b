#pragma once

#include <string>
#include <vector>

#include "data/demonstrations.hpp"

namespace policyfit {

struct ScenarioTemplate {
  std::string scenario;           ///< Commented YAML with absolute paths.
  Demonstrations demonstrations;  ///< The data that `scenario` loads.
};

/// Read options from the command line, and the equivalent YAML lines.
struct ExplicitReadOptions {
  ReadOptions options;
  std::vector<std::string> lines;
};

/// In `action` and `observations`, commas separate selectors unless the entry is a column name.
struct TemplateArguments {
  std::vector<std::string> files;  ///< Paths or globs.
  std::vector<std::string> action;
  std::vector<std::string> observations;
  ExplicitReadOptions read_options;
};

/// Generates the scenario of `policyfit init`. Throws InputError if a run of it would.
ScenarioTemplate make_scenario_template(const TemplateArguments& arguments);

}  // namespace policyfit
