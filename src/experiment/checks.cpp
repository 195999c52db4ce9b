#include "experiment/checks.hpp"

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "experiment/problem.hpp"
#include "model/predict.hpp"
#include "objectives/objective.hpp"
#include "simulation/columns.hpp"
#include "simulation/states.hpp"

namespace policyfit {
namespace {

std::string format_names(std::span<const std::string> names) {
  return escape_text(fmt::to_string(fmt::join(names, ", ")), 400);
}

void check_saved_columns(const Config& config, const Policy& policy,
                         const Demonstrations& columns) {
  remap_observations(policy, columns.observation_names);
  const std::span actions = policy.get_step_actions();
  const bool has_single_action = actions.size() == 1 && columns.action_names.size() == 1;
  if (has_single_action ||
      std::ranges::equal(actions, columns.action_names, {}, normalise_name, normalise_name))
    return;
  throw InputError(
      "{}: the saved policy's actions are {}, but the demonstrations' are {}; choose "
      "the same actions in the same order",
      config.name, fmt::join(actions, ", "), fmt::join(columns.action_names, ", "));
}

std::string normalise_unit(std::string_view unit) {
  static const std::map<std::string, std::string> aliases = {
      {"deg", "degrees"}, {"degree", "degrees"}, {"°", "degrees"},
      {"rad", "radians"}, {"radian", "radians"}, {"metre", "m"},
      {"metres", "m"},    {"meter", "m"},        {"meters", "m"}};
  const std::string name = normalise_name(unit);
  return aliases.contains(name) ? aliases.at(name) : name;
}

void check_saved_units(const Config& config, const Policy& policy, const Scenario& scenario) {
  const std::string unit = normalise_unit(policy.unit);
  const std::string policy_angles =
      policy.angles.empty() && (unit == "degrees" || unit == "radians") ? unit : policy.angles;
  const std::string world_angles = get_angle_unit(*scenario.world);
  if (!policy_angles.empty() && !world_angles.empty() && policy_angles != world_angles) {
    throw InputError(
        "{0}: the saved policy works in {1}, but this world is in {2}; set world.vehicle.angles: "
        "{1}, or train the policy again",
        config.name, policy_angles, world_angles);
  }
  if (!unit.empty() && !scenario.unit.empty() && unit != normalise_unit(scenario.unit)) {
    throw InputError(
        "{}: the saved policy acts in {:?}, but this scenario's unit is {:?}; give the world in "
        "the policy's unit, or train the policy again",
        config.name, policy.unit, scenario.unit);
  }
}

void check_saved_history(const Config& config, const Policy& policy, const Scenario& scenario) {
  if (policy.architecture.window.history == 0 ||
      !get_capabilities(scenario.demonstrations).has_known_density)
    return;
  throw InputError(
      "{}: the saved policy has history {}, but these demonstrations are independent draws; "
      "evaluate it on a file or a driver",
      config.name, policy.architecture.window.history);
}

/// A path objective needs the vehicle's state at each demonstrated row.
void check_states_are_observable(const Scenario& scenario, const Demonstrations& columns) {
  const World& world = *scenario.world;
  if (get_capabilities(scenario.demonstrations).is_simulated ||
      is_state_observable(world, columns.observation_names))
    return;
  for (const Config& config : scenario.compare) {
    if (config.saved || !find_objective(config.objective.type).uses_rollouts(config.objective))
      continue;
    throw InputError(
        "{} starts rollouts from each row, but [{}] do not determine the vehicle's pose; list {} "
        "under demonstrations.observations, and the policy's inputs under world.observe",
        config.name, fmt::join(columns.observation_names, ", "),
        fmt::join(get_pose_variables(world), ", "));
  }
}

void check_expert(const Scenario& scenario, const Config& config, const Extensions& extensions) {
  if (!config.training.dagger || extensions.expert ||
      get_capabilities(scenario.demonstrations).can_label_states)
    return;
  throw InputError(
      "{} uses DAgger, which requires an expert; write `demonstrations: {{driver: {{}}}}` "
      "for the scripted driver, as the built-in scenario drift does, or pass a function as "
      "`expert` in Python",
      config.name);
}

/// Checks the options whose size depends on the number of actions.
void check_action_count(const Scenario& scenario, const Config& config, std::size_t action_count) {
  const auto check_size = [&](std::size_t size, const char* key, const char* elements) {
    if (size <= 1 || size == action_count) return;
    throw InputError("{}: {} has {} {} for {} action{}; give one for all, or one each", config.name,
                     key, size, elements, action_count, action_count == 1 ? "" : "s");
  };
  check_size(config.training.start.mean.size(), "training.start", "values");
  check_size(config.training.start.sd.size(), "training.start", "values");
  check_size(config.policy.bounds.size(), "policy.bounds", "pairs");

  const std::size_t output_count = action_count * config.policy.window.predict;
  if ((config.policy.covariance == Covariance::full ||
       scenario.density.covariance == Covariance::full) &&
      output_count > max_correlated_actions) {
    throw InputError(
        "covariance: full takes at most {} actions, and there are {}; write covariance: diagonal",
        max_correlated_actions, output_count);
  }
}

}  // namespace

void check_scenario(const Scenario& scenario, const RunInputs& inputs) {
  const auto source = inputs.make_source(scenario);
  Demonstrations columns = source->get_columns();
  find_band_action(scenario, columns.action_names);
  if (!scenario.units.empty() && scenario.units.size() != columns.action_names.size()) {
    throw InputError("unit has {} values for the actions {}; give one for all, or one each",
                     scenario.units.size(), format_names(columns.action_names));
  }
  if (scenario.world) {
    source->check_world();
    check_states_are_observable(scenario, columns);
    columns.observation_names = get_converted_names(*scenario.world, columns.observation_names);
  }
  if (const auto environment = scenario.make_environment(inputs.extensions.make_environment))
    map_columns({columns.observation_names, columns.action_names}, environment->spec.columns);
  for (const Config& config : scenario.compare) {
    check_expert(scenario, config, inputs.extensions);
    check_action_count(scenario, config, columns.action_names.size());
    if (!config.policy.bounds.empty())
      source->check_bounds(config.name, config.policy.bounds, make_demonstration_stream(scenario));
    if (!config.saved) continue;
    const Policy& policy = inputs.get_saved_policy(*config.saved);
    check_saved_columns(config, policy, columns);
    if (scenario.world) check_saved_units(config, policy, scenario);
    check_saved_history(config, policy, scenario);
    source->check_saved_policy(config.name, policy);
  }
}

void check_test_columns(const Demonstrations& test, const Demonstrations& training) {
  for (const auto names : {&Demonstrations::observation_names, &Demonstrations::action_names}) {
    if (std::ranges::equal(test.*names, training.*names, {}, normalise_name, normalise_name))
      continue;
    throw InputError(
        "demonstrations.test gives the columns [{}], but demonstrations.file gives [{}]; choose "
        "them by name, so that both agree",
        format_names(test.*names), format_names(training.*names));
  }
}

void check_extensions_are_used(const Study& study, const Extensions& extensions) {
  bool uses_expert = false;
  bool uses_target = false;
  for (const SweepPoint& point : study.points) {
    for (const Config& config : point.scenario.compare) {
      uses_expert |= config.training.dagger.has_value();
      uses_target |= !config.saved && find_objective(config.objective.type).needs_target();
    }
  }
  if (extensions.expert && !uses_expert)
    throw InputError(
        "expert was passed, but no config sets training.dagger; add the config dagger");
  if (extensions.target && !uses_target) {
    throw InputError(
        "target was passed, but no objective reads log p; use one such as e-projection");
  }
}

std::size_t find_band_action(const Scenario& scenario, std::span<const std::string> actions) {
  if (!scenario.collision) return 0;
  const std::optional<std::string>& name = scenario.collision->action;
  if (!name && actions.size() == 1) return 0;
  if (const auto index = name ? find_name(*name, actions) : std::nullopt) return *index;
  throw InputError("collision.action must name the action that the band applies to{}: one of {}",
                   name ? fmt::format(", not '{}'", *name) : "", fmt::join(actions, ", "));
}

}  // namespace policyfit
