#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenario/config_options.hpp"
#include "scenario/demonstration_options.hpp"
#include "scenario/sweep.hpp"

namespace policyfit {

/// A scenario, plus the raw form of the members whose YAML structure differs from their type.
struct ScenarioOptions : Scenario {
  struct Collision : CollisionBand {
    std::optional<std::string> when;
  };

  std::vector<std::string> raw_units;
  DemonstrationOptions raw_demonstrations;
  std::optional<Collision> raw_collision;
  std::optional<WorldOptions> raw_world;
  std::vector<ConfigOptions> raw_compare;
  Sweep sweep;
};

/// The value of `compare` when it is omitted.
constexpr const char* default_compare = "[m-projection, e-projection]";

/// Reads a scenario whose `compare` is a list of flattened configs.
yaml::Type<ScenarioOptions> make_scenario_type(const Definitions& definitions);

}  // namespace policyfit
