#pragma once

#include <string>
#include <vector>

#include "scenario/config_merger.hpp"
#include "scenario/node.hpp"

namespace policyfit {

/// A value for a dotted key, from --set or from a sweep.
struct Setting {
  /// The key's segments. A config name or a swept key is one segment, even if it contains dots.
  std::vector<std::string> path;
  yaml::Node value;

  Setting(const std::string& key, yaml::Node node);
};

/// Parses the KEY=VALUE of a --set argument.
Setting parse_setting(const std::string& argument);

/// Applies the settings and flattens the configs. The order is scenario keys, keys for all configs,
/// then keys for one config; at equal precedence the later setting wins.
yaml::Node apply_settings(yaml::Node scenario, std::vector<Setting> settings, ConfigMerger& merger);

/// The index in `compare` of the config that compare.NAME or compare.NUMBER selects.
std::size_t find_config_index(const std::vector<yaml::Node>& flat_configs, const Setting& setting);

}  // namespace policyfit
