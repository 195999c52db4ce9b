#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"

namespace policyfit {

struct BuiltInFile {
  std::string name;
  std::string description;  ///< A scenario's title or a config's description.
  Path file;
};

/// Sorted by name.
std::vector<BuiltInFile> list_built_in_scenarios();
std::vector<BuiltInFile> list_built_in_configs();

/// The names of the built-in scenarios that have a world.
std::vector<std::string> list_built_in_worlds();

/// Resolves `name` as a path relative to `directory`, else as a built-in name. `kind` is "scenario"
/// or "config". Throws InputError if neither exists.
Path find_yaml_file(const std::string& kind, const std::string& name, const Path& directory);

}  // namespace policyfit
