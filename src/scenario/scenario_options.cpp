#include "scenario/scenario_options.hpp"

#include <algorithm>
#include <limits>

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "scenario/environment_options.hpp"
#include "scenario/schema.hpp"
#include "scenario/world_options.hpp"
#include "scenario/yaml.hpp"

namespace policyfit {
namespace {

using namespace yaml;
using Collision = ScenarioOptions::Collision;

constexpr std::size_t max_configs = 100;
constexpr double max_weights_per_config = 2e8;

Type<Collision> make_collision_type() {
  return make_record_type<Collision>({
      {"between", &CollisionBand::between, make_interval_type(),
       "The actions that collide, as [low, high] in action units.", required},
      {"action", &CollisionBand::action, allow_null(make_column_type()),
       "The action that the band applies to, if there are several."},
      {"when", &Collision::when, allow_null(make_column_type()),
       "A column of the file; only rows where it is true can collide."},
  });
}

Type<std::vector<std::string>> make_units_type() {
  auto type = make_one_or_list_type(make_string_type(), 0, 10'000);
  type.write = [](const std::vector<std::string>& units) {
    return units.size() > 1 ? Json(units) : Json(units.empty() ? "" : units[0]);
  };
  return type;
}

/// The schema also allows names and paths as entries; they are flattened before reading.
Type<std::vector<ConfigOptions>> make_compare_type(const Type<ConfigOptions>& config) {
  auto list = make_list_type(config, 1, max_configs);
  const Json entry = make_union_schema({{"type", "string"}}, config.schema);
  list.schema = make_union_schema(entry, make_list_schema(entry, 1, max_configs));
  list.schema["default"] = convert_to_json(parse_document(default_compare, {}));
  return list;
}

/// Throws with a hint if a top-level key belongs in a config.
void check_for_config_keys(const Node& node, const Json& scenario, const Json& config) {
  const std::vector<std::string> sections = {"objective", "policy", "training"};
  for (const Node& entry : node.children) {
    if (scenario["properties"].contains(entry.name) || find_key_path(scenario, entry.name))
      continue;
    const auto path = find_key_path(config, entry.name);
    if (entry.implicit || entry.origin->command_line) {
      const auto intended = path ? path : find_nearest_word(entry.name, sections);
      if (intended && (*intended != entry.name))
        entry.throw_error("unknown key; did you mean {}?", *intended);
    } else if (path && *path != "name" && *path != "description") {
      entry.throw_error("this is a config key, not a scenario key; put {} in an entry of compare",
                        *path);
    }
  }
}

void check_configs(const Node& node, const Scenario& scenario, const Definitions& definitions) {
  const std::vector<Node>& entries = node.find("compare")->children;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const Config& config = scenario.compare[index];
    if (&*std::ranges::find(scenario.compare, config.name, &Config::name) != &config) {
      entries[index].throw_error(
          "duplicate config name {:?}; rename one, as in {{name: other, base: ...}}", config.name);
    }
    const auto objective = std::ranges::find(definitions.objectives, config.objective.type,
                                             &ObjectiveDefinition::type);
    if (objective != definitions.objectives.end() && objective->needs_world && !scenario.world) {
      node.throw_error_at({"compare"},
                          "{} rolls out the policy, so it needs a world with a vehicle; add one, "
                          "as the built-in scenario road does, or use e-projection",
                          config.name);
    }
    if (config.training.dagger && !scenario.has_environment()) {
      node.throw_error_at(
          {"compare"},
          "{} uses DAgger, which needs labels from the scripted driver; write `demonstrations: "
          "{{driver: {{}}}}` and a world, as the built-in scenario drift does",
          config.name);
    }
    const StartOptions& start = config.training.start;
    if (config.policy.window != Window()) {
      const Node& location = entries[index].find_error_node({"policy.history", "policy.chunk"});
      if (get_capabilities(scenario.demonstrations).has_known_density)
        location.throw_error(
            "policy.history and policy.chunk need sequential steps from a file or a driver; these "
            "demonstrations are independent draws");
      if (objective != definitions.objectives.end() && objective->needs_world)
        location.throw_error(
            "{} starts rollouts from single rows, so it takes no history or chunk; use "
            "e-projection",
            config.objective.type);
    }
    if (get_capabilities(scenario.demonstrations).has_known_density &&
        std::max(start.mean.size(), start.sd.size()) > 1) {
      entries[index].throw_error_at({"training.start"},
                                    "there is one action, so mean and sd must have one value each");
    }
    const double weights = count_weights(config.policy.hidden);
    if (weights * scenario.seeds > max_weights_per_config) {
      node.throw_error_at(
          {"seeds"},
          "{} seeds × {:.0f} weights is over the limit of {:.0f}; lower seeds or policy.hidden",
          scenario.seeds, weights, max_weights_per_config);
    }
  }
}

/// p is 0 outside `reward.between`, so every policy is bounded to that interval.
void apply_reward_bounds(const Node& node, Interval bounds, Scenario& scenario) {
  if (scenario.has_environment())
    node.find("world")->throw_error(
        "demonstrations.reward defines a single-step problem without a world; remove this key");
  for (std::size_t index = 0; Config& config : scenario.compare) {
    const Node& entry = node.find("compare")->children[index++];
    if (!config.policy.bounds.empty() && config.policy.bounds != std::vector{bounds}) {
      entry.throw_error_at(
          {"policy.bounds"},
          "policies for a reward are bounded by its `between`, [{:g}, {:g}]; remove this key",
          bounds.low, bounds.high);
    }
    config.policy.bounds = {bounds};
  }
}

void finalise_scenario(const Node& node, ScenarioOptions& scenario,
                       const Definitions& definitions) {
  scenario.unit = fmt::to_string(fmt::join(scenario.raw_units, ", "));
  if (scenario.raw_units.size() > 1) scenario.units = scenario.raw_units;
  scenario.demonstrations = scenario.raw_demonstrations.source;
  static_cast<WorldOptions&>(scenario) = scenario.raw_world.value_or(WorldOptions());
  if (const Node* driver = node.find("demonstrations.driver")) {
    finalise_driver(*driver, scenario.world, scenario.raw_demonstrations.driver);
    scenario.demonstrations = scenario.raw_demonstrations.driver;
  }
  scenario.test = scenario.raw_demonstrations.test;
  scenario.density = scenario.raw_demonstrations.density;
  scenario.compare.assign(scenario.raw_compare.begin(), scenario.raw_compare.end());
  if (const auto& collision = scenario.raw_collision) {
    scenario.collision = static_cast<const CollisionBand&>(*collision);
    if (get_capabilities(scenario.demonstrations).is_recorded) {
      std::get<FileSource>(scenario.demonstrations).when = collision->when;
      if (scenario.test) scenario.test->when = collision->when;
    } else if (collision->when) {
      node.find("collision.when")
          ->throw_error("names a column, but demonstrations.file is not set; remove it");
    }
  }
  if (const auto support = get_action_support(scenario.demonstrations))
    apply_reward_bounds(node, *support, scenario);
  check_configs(node, scenario, definitions);
}

Json make_schema_document(const std::string& title, const Json& schema) {
  Json document = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", title}};
  document.update(schema);
  return document;
}

}  // namespace

Type<ScenarioOptions> make_scenario_type(const Definitions& definitions) {
  const Type<ConfigOptions> config = make_config_type(definitions);
  Type<ScenarioOptions> type = make_record_type<ScenarioOptions>({
      {"title", &Scenario::title, make_string_type(),
       "The title of the results; by default the file name."},
      {"demonstrations", &ScenarioOptions::raw_demonstrations, make_demonstrations_type(),
       "The source of the training data, such as {two_peaks: {gap: 40, sd: 5}}.", required},
      {"unit", &ScenarioOptions::raw_units, make_units_type(),
       "A label for the actions, or one for each; results never depend on it."},
      {"collision", &ScenarioOptions::raw_collision, allow_null(make_collision_type()),
       "The band of actions that count as collisions."},
      {"world", &ScenarioOptions::raw_world, allow_null(make_world_options_type()),
       "The environment for closed-loop rollouts, which count actual collisions."},
      {"compare", &ScenarioOptions::raw_compare, make_compare_type(config),
       "The configs to train: built-in names, paths or inline configs."},
      {"seeds", &Scenario::seeds, make_integer_type(1, 10'000),
       "The number of policies trained per config."},
      {"seed", &Scenario::seed,
       make_integer_type<std::uint64_t>(0, std::numeric_limits<std::uint64_t>::max()),
       "The root seed of all random streams."},
      {"resample", &Scenario::resample, make_boolean_type(),
       "Whether each seed gets new samples, or a bootstrap of a file's episodes."},
      {"sweep", &ScenarioOptions::sweep, make_sweep_type(),
       "Dotted keys, each with a list of values or {from, to, step}; several make a grid."},
      {"marks", &Scenario::marks, allow_null(make_list_type(make_number_type(), 0, 12)),
       "Values of a single swept key that get a button in the explorer."},
  });
  type.read = [read = type.read, schema = type.schema, config, definitions](
                  const Node& node, ScenarioOptions& scenario) {
    check_for_config_keys(node, schema, config.schema);
    read(node, scenario);
    finalise_scenario(node, scenario, definitions);
  };
  return type;
}

Json make_scenario_schema(const Definitions& definitions) {
  return make_schema_document("policyfit scenario", make_scenario_type(definitions).schema);
}

Json make_config_schema(const Definitions& definitions) {
  return make_schema_document("policyfit config", make_config_type(definitions).schema);
}

}  // namespace policyfit
