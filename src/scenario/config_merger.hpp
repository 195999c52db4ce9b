#pragma once

#include <map>
#include <string>
#include <vector>

#include "scenario/node.hpp"
#include "scenario/scenario.hpp"

namespace policyfit {

/// Expands entries of `compare` into self-contained maps. Each config file is read once.
class ConfigMerger {
 public:
  explicit ConfigMerger(const Definitions& definitions)
      : objectives_(definitions.objectives), heads_(definitions.heads) {}

  /// Converts a name, path or inline config to one named map with its bases merged in.
  yaml::Node flatten_config(const yaml::Node& entry);

  /// Merges `changes` into `config`, dropping keys that a new objective type or head does not
  /// accept.
  void apply_changes(yaml::Node& config, yaml::Node changes) const;

  /// Whether `section.key`, such as objective.alpha, applies to a flattened config.
  bool accepts_key(const yaml::Node& config, const std::string& section,
                   const std::string& key) const;

  /// The error hint for a `section.key` that no config accepts.
  std::string format_missing_key_hint(const std::string& section, const std::string& key) const;

 private:
  const yaml::Node& load_config_file(const yaml::Node& reference);

  std::vector<ObjectiveDefinition> objectives_;
  std::vector<HeadDefinition> heads_;
  std::map<std::string, yaml::Node> cache_;  ///< Keyed by directory and reference text.
  std::vector<Path> base_stack_;             ///< Files being loaded, for cycle detection.
};

}  // namespace policyfit
