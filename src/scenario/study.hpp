#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "scenario/scenario.hpp"

namespace policyfit {

struct SweepPoint {
  Json sweep = Json::object();  ///< The swept keys and their values at this point.
  Scenario scenario;
};

/// A scenario file with its overrides applied and its sweep expanded.
struct Study {
  std::string name;                ///< The built-in name or the file's stem.
  std::vector<SweepPoint> points;  ///< One point without a sweep; the last key varies fastest.
  /// Self-contained YAML, with configs expanded, defaults explicit and paths absolute.
  std::string resolved_yaml;
  /// For a sweep of one numeric key: builds the scenario at any value. Empty otherwise.
  std::function<Scenario(double)> make_scenario;
};

/// Reads a scenario by path or built-in name. `overrides` are KEY=VALUE, and `definitions` are the
/// objectives and heads that configs may name. Throws InputError with the file, line, key and fix.
Study load_study(const std::string& scenario, const std::vector<std::string>& overrides,
                 const Definitions& definitions);

/// As `load_study`, from YAML text. Paths are relative to the working directory.
Study parse_study(const std::string& text, const std::vector<std::string>& overrides,
                  const Definitions& definitions);

}  // namespace policyfit
