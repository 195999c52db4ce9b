#include "simulation/columns.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit {
namespace {

using Names = std::vector<std::string>;

constexpr std::array state_variable_names = {"x",        "y", "heading", "offset", "heading_error",
                                             "curvature"};

std::string get_column_name(const World& world, const std::string& part) {
  const auto found = world.columns.find(part);
  return found == world.columns.end() ? part : found->second;
}

Names apply_column_names(const World& world, Names parts) {
  for (std::string& part : parts) part = get_column_name(world, part);
  return parts;
}

Names get_observed_parts(const World& world) {
  return world.observe.empty() ? get_pose_variables(world) : world.observe;
}

/// The index in `expected` of each of `names`; none unless one is a permutation of the other.
std::optional<std::vector<std::size_t>> find_permutation(std::span<const std::string> names,
                                                         const Names& expected) {
  std::vector<std::size_t> indices;
  for (const std::string& name : names) {
    const std::optional<std::size_t> index = find_name(name, expected);
    if (!index || std::ranges::count(indices, *index) > 0) return std::nullopt;
    indices.push_back(*index);
  }
  return indices.size() == expected.size() ? std::optional(indices) : std::nullopt;
}

}  // namespace

Names get_pose_variables(const World& world) {
  return {state_variable_names.begin(),
          state_variable_names.begin() + (has_heading(world.vehicle) ? 3 : 2)};
}

Names get_state_variables(const World& world) {
  Names parts(state_variable_names.begin(), state_variable_names.end() - (world.track ? 0 : 3));
  if (!has_heading(world.vehicle)) {
    std::erase_if(parts, [](const std::string& part) { return part.starts_with("heading"); });
  }
  return parts;
}

Names get_action_variables(const World& world) {
  return std::visit(
      [](const auto& v) { return Names(v.action_parts.begin(), v.action_parts.end()); },
      world.vehicle);
}

Names get_observation_names(const World& world) {
  return apply_column_names(world, get_observed_parts(world));
}

Names get_action_names(const World& world) {
  return apply_column_names(world, get_action_variables(world));
}

std::vector<StateVariable> find_state_variables(const World& world,
                                                std::span<const std::string> observations) {
  const Names world_names = get_observation_names(world);
  std::vector<StateVariable> parts;
  for (const std::string& name : observations) {
    const std::string part = get_observed_parts(world).at(find_name(name, world_names).value());
    parts.push_back(static_cast<StateVariable>(std::ranges::find(state_variable_names, part) -
                                               state_variable_names.begin()));
  }
  return parts;
}

std::optional<std::size_t> find_world_column(const World& world, const std::string& part,
                                             std::span<const std::string> names) {
  return find_name(get_column_name(world, part), names);
}

std::string get_angle_unit(const World& world) {
  if (!has_heading(world.vehicle)) return "";
  return get_radians_per_unit(world.vehicle) == 1 ? "radians" : "degrees";
}

std::vector<double> get_periods(const World& world, std::span<const std::string> observations) {
  std::vector<double> periods;
  for (const StateVariable part : find_state_variables(world, observations)) {
    const bool is_angle = part == StateVariable::heading || part == StateVariable::heading_error;
    periods.push_back(is_angle ? full_turn / get_radians_per_unit(world.vehicle) : 0);
  }
  return periods;
}

void check_observations(const World& world, std::span<const std::string> observations) {
  if (!find_permutation(observations, get_observation_names(world))) {
    throw InputError(
        "the observations [{}] are not the world's, [{}]. Use those; or list the ones you have "
        "under world.observe; or give their names, as in world.columns: {{x: NAME}}",
        fmt::join(observations, ", "), fmt::join(get_observation_names(world), ", "));
  }
}

std::vector<std::size_t> get_action_indices(const World& world,
                                            std::span<const std::string> actions) {
  const auto indices = find_permutation(actions, get_action_names(world));
  if (!indices) {
    throw InputError(
        "the actions [{}] are not the world's, [{}]. Use those; or choose another "
        "world.vehicle.type; or give their names, as in world.columns: {{{}: NAME}}",
        fmt::join(actions, ", "), fmt::join(get_action_names(world), ", "),
        get_action_variables(world).front());
  }
  return *indices;
}

}  // namespace policyfit
