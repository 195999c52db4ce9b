#include "scenario/environment_options.hpp"

#include "scenario/world_options.hpp"
#include "scenario/yaml.hpp"

namespace policyfit {
namespace {

using namespace yaml;

template <typename T>
Type<Json> erase_type(const Type<T>& type) {
  const auto read = [=](const Node& node, Json& value) {
    T typed{};
    type.read(node, typed);
    value = typed;
  };
  return {read, std::identity(), type.schema};
}

std::vector<Option<EnvironmentOptions>> make_key_options(std::span<const EnvironmentKey> keys);

Type<Json> make_key_type(const EnvironmentKey& key) {
  if (key.default_value.is_string()) return erase_type(make_string_type());
  if (key.default_value.is_number())
    return erase_type(make_number_type(key.limits.low, key.limits.high));
  if (key.default_value.is_object()) {
    const auto read_map = [](const Node& node, Json& value) {
      if (!node.is_map())
        node.throw_error("expected a map of keys and values, found {}", node.format_value());
      value = convert_to_json(node);
    };
    return {read_map, std::identity(), {{"type", "object"}}};
  }
  const auto nested = make_record_type(make_key_options(key.keys));
  const auto read_nested = [=](const Node& node, Json& value) {
    EnvironmentOptions options;
    nested.read(node, options);
    value = nested.write(options);
  };
  return {read_nested, std::identity(), nested.schema};
}

/// Options that are stored in `EnvironmentOptions::values`; absent ones are written as defaults.
std::vector<Option<EnvironmentOptions>> make_key_options(std::span<const EnvironmentKey> keys) {
  std::vector<Option<EnvironmentOptions>> options;
  for (const EnvironmentKey& key : keys) {
    const Type<Json> type = make_key_type(key);
    const Type<Json> entry = {
        [=](const Node& node, Json& values) { type.read(node, values[key.name]); },
        [=](const Json& values) { return values.value(key.name, key.default_value); }, type.schema};
    options.emplace_back(key.name, &EnvironmentOptions::values, entry, key.description);
  }
  return options;
}

Type<EnvironmentOptions> make_environment_type(const EnvironmentType& type) {
  auto options = make_key_options(type.keys);
  const auto add_defaults = [write = make_record_type(options).write, name = type.keys[0].name](
                                const Node& /*node*/, EnvironmentOptions& value) {
    value.type = name;
    value.values = write(value);
  };
  options[0].presence = Presence::required;
  options.emplace_back("episodes", &EnvironmentOptions::episodes, make_integer_type(1, 100'000),
                       "The number of episodes per policy, for both sampled and mean actions.");
  options.emplace_back("max_steps", &EnvironmentOptions::max_steps, make_integer_type(1, 1'000'000),
                       "Truncates episodes after this many steps.");
  return add_validator(make_record_type(options), add_defaults);
}

}  // namespace

Type<WorldOptions> make_world_options_type() {
  const Type<World> vehicle = make_world_type();
  Json schema = vehicle.schema;
  std::vector<std::string> names;
  std::map<std::string, Type<EnvironmentOptions>> types;
  for (const EnvironmentType& type : get_environment_types()) {
    const std::string& name = names.emplace_back(type.keys[0].name);
    types[name] = make_environment_type(type);
    schema = make_union_schema(schema, types[name].schema);
  }
  const auto read = [=](const Node& node, WorldOptions& value) {
    value = {};
    for (const Node& entry : node.children) {
      if (vehicle.schema["properties"].contains(entry.name)) continue;
      // A misspelt key selects its type too, whose error then suggests the spelling.
      const auto name = find_nearest_word(entry.name == "gym" ? "gymnasium" : entry.name, names);
      if (name) return types.at(*name).read(node, value.environment.emplace());
    }
    vehicle.read(node, value.world.emplace());
  };
  const auto write = [=](const WorldOptions& value) {
    return value.world ? vehicle.write(*value.world)
                       : types.at(value.environment->type).write(*value.environment);
  };
  return {read, write, schema};
}

}  // namespace policyfit
