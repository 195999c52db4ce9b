#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/statistics.hpp"
#include "model/head_definition.hpp"

namespace policyfit {

/// One key that an objective takes besides `type`: a number within `limits`, or one of `choices`.
struct ObjectiveKey {
  std::string name;
  std::string description;
  std::variant<double, std::string> default_value;
  Interval limits{};
  std::vector<std::string> choices{};
  bool is_integer = false;
};

/// An objective's name and config keys.
struct ObjectiveDefinition {
  std::string type;
  std::string description;
  std::vector<ObjectiveKey> keys{};
  /// The capability that the head must have. `mean` and `velocity` also select the default head.
  enum class HeadRequirement {
    density,
    mean,
    velocity,
    anything
  } required_head = HeadRequirement::density;
  bool needs_world = false;  ///< The loss may call `Batch::states` and `Batch::step`.
};

struct ObjectiveOptions {
  std::string type;
  std::map<std::string, std::variant<double, std::string>> values;  ///< Every key of the type.

  double number(const std::string& key) const { return std::get<double>(values.at(key)); }
  const std::string& word(const std::string& key) const {
    return std::get<std::string>(values.at(key));
  }
  bool operator==(const ObjectiveOptions&) const = default;
};

std::vector<ObjectiveDefinition> list_objectives();

/// The objectives and heads that configs may name, as plain data for the scenario parser.
struct Definitions {
  std::vector<ObjectiveDefinition> objectives;
  std::vector<HeadDefinition> heads;
};
Definitions list_definitions();

}  // namespace policyfit
