#pragma once

#include <functional>

#include "core/json.hpp"
#include "simulation/environment.hpp"
#include "simulation/world.hpp"

namespace policyfit {

/// `world: {TYPE: …}` for a registered type.
struct EnvironmentOptions {
  std::string type;
  Json values = Json::object();  ///< Of the type's keys, with defaults filled in.
  int episodes = 25;             ///< Per policy and action mode.
  int max_steps = 10'000;

  /// For reports: the value of the type's key if that is text, such as an id; else the type.
  std::string get_name() const {
    return values.at(type).is_string() ? values[type].get<std::string>() : type;
  }
  bool operator==(const EnvironmentOptions&) const = default;
};

using EnvironmentFactory = std::function<std::unique_ptr<Environment>(const EnvironmentOptions&)>;

/// A YAML key. The JSON type of `default_value` selects what it accepts: text, a number within
/// `limits`, any map or, if null, a map of `keys`.
struct EnvironmentKey {
  std::string name;
  std::string description;
  Json default_value{};
  Interval limits{};
  std::vector<EnvironmentKey> keys{};
};

struct EnvironmentType {
  std::vector<EnvironmentKey> keys;  ///< Under `world:`. The first names and selects the type.
  EnvironmentFactory make{};         ///< Empty if the Python package supplies it.
};

/// Not thread-safe: register before reading scenarios. Throws if the name is taken.
void register_environment(EnvironmentType type);
std::span<const EnvironmentType> get_environment_types();

/// A scenario's `world:`: a vehicle world, a registered type or neither.
struct WorldOptions {
  std::optional<World> world;
  std::optional<EnvironmentOptions> environment;

  bool has_environment() const { return world || environment; }
  bool has_same_environment(const WorldOptions& other) const {
    return world == other.world && environment == other.environment;
  }
  /// Null unless `has_environment()`. `external` makes the types that have no factory.
  std::unique_ptr<Environment> make_environment(const EnvironmentFactory& external) const;
};

}  // namespace policyfit
