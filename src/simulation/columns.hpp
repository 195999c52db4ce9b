#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "simulation/world.hpp"

namespace policyfit {

/// What a policy may observe. The last three are relative to a track.
enum class StateVariable { x, y, heading, offset, heading_error, curvature };

/// x, y and a bicycle's heading; the state's names continue with a track's variables.
std::vector<std::string> get_pose_variables(const World& world);
std::vector<std::string> get_state_variables(const World& world);
/// steering, or step_x and step_y.
std::vector<std::string> get_action_variables(const World& world);

/// The columns of a policy in this world, after `observe` and `columns`.
std::vector<std::string> get_observation_names(const World& world);
std::vector<std::string> get_action_names(const World& world);

/// The state variable behind each of `observations`, which must be the world's.
std::vector<StateVariable> find_state_variables(const World& world,
                                                std::span<const std::string> observations);

/// The index in `names` of a state variable or action, after `World::columns`; case-insensitive.
std::optional<std::size_t> find_world_column(const World& world, const std::string& part,
                                             std::span<const std::string> names);

/// `degrees` or `radians`, or empty for a vehicle without a heading.
std::string get_angle_unit(const World& world);

/// The period of each observation: a full turn for an angle, else 0.
std::vector<double> get_periods(const World& world, std::span<const std::string> observations);

/// Throws InputError unless the names are the world's, in any order and case.
void check_observations(const World& world, std::span<const std::string> observations);

/// Each action's index among the world's. Throws InputError unless the names are the world's.
std::vector<std::size_t> get_action_indices(const World& world,
                                            std::span<const std::string> actions);

}  // namespace policyfit
