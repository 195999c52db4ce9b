#pragma once

#include <string>

namespace policyfit {

/// The title, unit and inputs of a run or an exact solve.
struct RunDescription {
  std::string title;
  std::string unit;
  std::string command;   ///< Reproduces the run; not in results.json.
  std::string scenario;  ///< The resolved YAML; not in results.json.
};

}  // namespace policyfit
