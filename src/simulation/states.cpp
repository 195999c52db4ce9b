#include "simulation/states.hpp"

#include <algorithm>

#include "simulation/world_geometry.hpp"

namespace policyfit {
namespace {

using NameSpan = std::span<const std::string>;

bool has_pose(const World& world, NameSpan logged) {
  return std::ranges::all_of(get_pose_variables(world), [&](const auto& part) {
    return find_world_column(world, part, logged).has_value();
  });
}

Matrix read_logged_states(const WorldGeometry& geometry, const Demonstrations& log) {
  const VehicleModel& model = geometry.model;
  const PoseLog poses(geometry.world, log);
  Matrix states(log.row_count(), state::column_count);
  for (std::size_t row = 0; row < log.row_count(); ++row) {
    const Vector2 position = poses.get_position(row);
    states(row, state::x) = position.x;
    states(row, state::y) = position.y;
    states(row, state::heading) = poses.get_heading(row) * model.radians_per_unit;
    if (!model.observes_track()) continue;
    Interval search_range = model.line->get_full_range();
    if (row > 0 && has_next_step(log, row - 1)) {
      const double distance = compute_norm(position - poses.get_position(row - 1));
      search_range = model.get_search_range(states(row - 1, state::along), distance);
    }
    FrenetPoint point = model.line->locate_position(position, search_range);
    if (std::abs(point.offset) > geometry.world.track->width / 2)
      point = geometry.to_frenet(position);
    states(row, state::along) = point.along;
  }
  return states;
}

Vector2 get_position(const Demonstrations& rows, std::size_t row) {
  return read_pose(rows.states.row(row)).position;
}

/// How far each row's action moves the vehicle.
std::vector<double> compute_step_lengths(const World& world, const Demonstrations& rows) {
  const VehicleModel model(world, {});
  const std::vector<std::size_t> indices = get_action_indices(world, rows.action_names);
  std::vector<double> steps(rows.row_count());
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    std::array<double, max_vehicle_actions> action{};
    for (std::size_t a = 0; a < indices.size(); ++a) action[indices[a]] = rows.actions(row, a);
    steps[row] = model.compute_motion<double>(read_pose(rows.states.row(row)), action).distance;
  }
  return steps;
}

/// False for a coordinate that the log lacks, which is 0 in every row.
bool has_coordinate(const Matrix& states, std::size_t column) {
  for (std::size_t row = 0; row < states.rows; ++row) {
    if (states(row, column) != 0) return true;
  }
  return false;
}

/// A sample of the episodes' ends, without those that other episodes drive past, as after a crash.
/// `remaining` has the distance from each row to the end of its episode.
std::vector<Vector2> find_terminal_positions(const Demonstrations& rows,
                                             std::span<const double> remaining, double mean_step) {
  constexpr std::size_t max_sampled_ends = 100;
  constexpr std::size_t max_sampled_rows = 20'011;
  std::vector<Vector2> ends;
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    if (remaining[row] == 0) ends.push_back(get_position(rows, row));
  }
  const std::size_t count = std::min(rows.row_count(), max_sampled_rows);
  std::vector<Vector2> terminal;
  for (std::size_t end = 0; end < ends.size(); end += ends.size() / max_sampled_ends + 1) {
    int near_count = 0;
    int passing_count = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t row = i * rows.row_count() / count;
      if (compute_norm(get_position(rows, row) - ends[end]) > 2 * mean_step) continue;
      ++near_count;
      if (remaining[row] > 4 * mean_step) ++passing_count;
    }
    if (10 * passing_count < near_count) terminal.push_back(ends[end]);
  }
  return terminal;
}

}  // namespace

bool is_state_observable(const World& world, NameSpan observations) {
  if (VehicleModel(world, get_observation_names(world)).observes_track())
    return has_pose(world, observations);
  return !has_heading(world.vehicle) || find_world_column(world, "heading", observations);
}

std::vector<std::string> get_converted_names(const World& world, NameSpan logged) {
  const auto is_pose = [&](NameSpan names) {
    return names.size() == get_pose_variables(world).size() && has_pose(world, names);
  };
  const bool is_derived = is_pose(logged) && !is_pose(get_observation_names(world));
  return is_derived ? get_observation_names(world) : std::vector(logged.begin(), logged.end());
}

Demonstrations convert_to_world(const World& world, Demonstrations log) {
  const WorldGeometry geometry(world);
  const double unit = geometry.model.radians_per_unit;
  const auto heading = find_world_column(world, "heading", log.observation_names);
  for (std::size_t row = 0; heading && row < log.row_count(); ++row) {
    double& value = log.observations(row, *heading);
    value -= geometry.get_heading_wrap(value * unit) / unit;
  }
  if (!is_state_observable(world, log.observation_names)) return log;
  log.states = read_logged_states(geometry, log);
  compute_remaining_distances(world, log);

  std::vector<std::string> names = get_converted_names(world, log.observation_names);
  if (names == log.observation_names) return log;
  log.observation_names = std::move(names);
  log.observations = Matrix(log.row_count(), log.observation_names.size());
  for (std::size_t row = 0; row < log.row_count(); ++row) {
    geometry.model.write_observation(read_pose(log.states.row(row)), log.states(row, state::along),
                                     log.observations.row(row));
  }
  return log;
}

void compute_remaining_distances(const World& world, Demonstrations& rows) {
  if (rows.row_count() == 0) return;
  const std::vector<double> steps = compute_step_lengths(world, rows);
  const double mean_step = compute_mean(steps);
  const bool has_position =
      has_coordinate(rows.states, state::x) && has_coordinate(rows.states, state::y);

  // A jump ends a path as the end of an episode does.
  std::vector<double> remaining(rows.row_count());
  std::size_t jump_count = 0;
  for (std::size_t row = rows.row_count(); row-- > 0;) {
    if (!has_next_step(rows, row)) continue;
    const double distance = compute_norm(get_position(rows, row + 1) - get_position(rows, row));
    if (distance > 4 * mean_step) {
      ++jump_count;
    } else {
      remaining[row] = remaining[row + 1] + (has_position ? distance : steps[row]);
    }
  }

  const bool is_unbounded =
      jump_count > rows.row_count() / 3 || (world.track && world.track->closed);
  std::vector<Vector2> ends;
  if (has_position && !is_unbounded) ends = find_terminal_positions(rows, remaining, mean_step);
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    double squared = remaining[row] * remaining[row];
    for (const Vector2 position = get_position(rows, row); const Vector2 end : ends)
      squared = std::min(squared, dot(position - end, position - end));
    rows.states(row, state::remaining_distance) =
        is_unbounded ? infinity : std::sqrt(squared) - mean_step / 2;
  }
}

}  // namespace policyfit
