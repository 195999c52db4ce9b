#include "simulation/driver.hpp"

#include <algorithm>
#include <utility>

#include "simulation/states.hpp"

namespace policyfit {
namespace {

class ScriptedController {
 public:
  ScriptedController(const World& world, const Driver& driver)
      : world_(world), geometry_(world), driver_(driver) {}

  /// The point at which to pass the next obstacle, on a random side. Without an obstacle it holds
  /// `offset` on a road, and the centre of a track for one step.
  FrenetPoint choose_waypoint(FrenetPoint point, double offset, RandomStream& random) const {
    const double side = sample_side(random);
    if (const auto obstacle = find_next_obstacle(point))
      return get_passing_point(*obstacle, point, side);
    return world_.track ? FrenetPoint{point.along, 0} : FrenetPoint{infinity, offset};
  }

  /// The target offset of a driver that takes control at `pose`.
  double choose_offset(const Pose& pose, FrenetPoint point, RandomStream& random) const {
    double side = sample_side(random);
    const auto obstacle = find_next_obstacle(point);
    if (!obstacle) return world_.track ? 0 : get_final_offset(point);

    // The lateral distance at which the vehicle would pass at constant heading.
    const double gap = geometry_.get_next_passing_position(*obstacle, point.along) - point.along;
    const double drift = has_heading(world_.vehicle)
                             ? std::sin(pose.heading - geometry_.get_direction(point.along))
                             : 0;
    const double miss_distance = point.offset + drift * gap - geometry_.obstacles[*obstacle].offset;
    // A one-sided driver keeps its side until the obstacle is within `look_ahead`.
    const bool one_sided = driver_.left_share == 0 || driver_.left_share == 1;
    if (std::abs(miss_distance) > world_.obstacles[*obstacle].radius / 4 &&
        (!one_sided || gap < driver_.look_ahead)) {
      side = miss_distance > 0 ? 1 : -1;
    }
    return get_passing_point(*obstacle, point, side).offset;
  }

  /// Writes the noisy action that pursues the point `look_ahead` ahead at `offset`.
  void write_action(const Pose& pose, FrenetPoint point, double offset, RandomStream& random,
                    std::span<double> action) const {
    const Vector2 to_target =
        geometry_.to_cartesian({point.along + driver_.look_ahead, offset}) - pose.position;
    std::visit([&](const auto& v) { v.pursue_target(pose, to_target, driver_.stride, action); },
               world_.vehicle);
    for (double& value : action) value += driver_.noise * random.draw_normal();
  }

  FrenetPoint locate_state(std::span<const double> row) const {
    const Vector2 position = read_pose(row).position;
    const auto& line = geometry_.model.line;
    return line ? line->project_position(position, row[state::along])
                : geometry_.to_frenet(position);
  }

 private:
  double sample_side(RandomStream& random) const {
    return random.draw_uniform() < driver_.left_share ? 1 : -1;
  }

  /// The nearest obstacle ahead. On a track it must be within range and block the centre line.
  std::optional<std::size_t> find_next_obstacle(FrenetPoint point) const {
    const std::optional<Track>& track = world_.track;
    std::optional<std::size_t> next;
    std::pair nearest{track ? 2.5 * driver_.look_ahead : infinity, 0.0};  // Along, then across.
    for (std::size_t i = 0; i < geometry_.obstacles.size(); ++i) {
      const double offset = geometry_.obstacles[i].offset;
      const std::pair distance{geometry_.get_next_passing_position(i, point.along) - point.along,
                               std::abs(offset - point.offset)};
      if (distance.first <= 0 || distance >= nearest) continue;
      if (track && std::abs(offset) >= get_passing_radius(i)) continue;
      nearest = distance;
      next = i;
    }
    return next;
  }

  double get_passing_radius(std::size_t obstacle) const {
    return world_.obstacles[obstacle].radius + driver_.clearance;
  }

  /// On a track it takes the other side where only that has room.
  FrenetPoint get_passing_point(std::size_t obstacle, FrenetPoint point, double side) const {
    const double centre = geometry_.obstacles[obstacle].offset;
    const auto has_room = [&](double sign) {
      return std::abs(centre + sign * get_passing_radius(obstacle)) + driver_.clearance / 2 <
             world_.track->width / 2;
    };
    if (world_.track && !has_room(side) && has_room(-side)) side = -side;
    return {geometry_.get_next_passing_position(obstacle, point.along),
            centre + side * get_passing_radius(obstacle)};
  }

  /// The nearest of the offsets that the driver could have at the end of a road.
  double get_final_offset(FrenetPoint point) const {
    const std::vector<FrenetPoint>& obstacles = geometry_.obstacles;
    if (!obstacles.empty()) {
      const auto last = std::ranges::max_element(obstacles, {}, &FrenetPoint::along);
      const double side = point.offset > last->offset ? 1 : -1;
      return get_passing_point(last - obstacles.begin(), point, side).offset;
    }
    const StartRegion start = driver_.start.value_or(world_.start);
    const double first = geometry_.to_frenet({start.x.low, start.y.low}).offset;
    const double second = geometry_.to_frenet({start.x.high, start.y.high}).offset;
    return std::clamp(point.offset, std::min(first, second), std::max(first, second));
  }

  const World& world_;
  WorldGeometry geometry_;
  const Driver& driver_;
};

}  // namespace

DriverRollouts run_driver(const World& world, const Driver& driver, RandomStream random,
                          std::optional<DecisionBand> band) {
  World driver_world = world;
  driver_world.start = driver.start.value_or(world.start);
  driver_world.disturbance = driver.disturbance.value_or(world.disturbance);
  const VehicleEnvironment environment(std::move(driver_world));
  const EnvironmentSpec& spec = environment.spec;
  const ScriptedController controller(world, driver);
  std::vector<std::optional<FrenetPoint>> waypoints(spec.batch_size);  // Copied for each batch.
  const auto select_actions = [&, waypoints](const AgentInput& input, RandomStream& noise) mutable {
    const auto& episodes = dynamic_cast<const VehicleBatch&>(input.batch).episodes;
    Matrix actions(input.episodes.size(), spec.columns.actions.size());
    for (std::size_t row = 0; row < actions.rows; ++row) {
      const VehicleEpisode& episode = episodes[input.episodes[row]];
      const FrenetPoint point = episode.frenet();
      std::optional<FrenetPoint>& waypoint = waypoints[input.episodes[row]];
      if (!waypoint || point.along >= waypoint->along)
        waypoint = controller.choose_waypoint(point, waypoint.value_or(point).offset, noise);
      controller.write_action(episode.get_pose(), point, waypoint->offset, noise, actions.row(row));
    }
    return actions;
  };
  Rollouts rollouts =
      run_episodes(environment, {spec.columns, select_actions}, random,
                   {.episode_count = driver.episodes, .record_trajectories = true, .band = band});
  return {std::move(rollouts.summary),
          join_trajectories(environment, spec.columns, std::move(rollouts.trajectories))};
}

Matrix compute_driver_labels(const World& world, const Driver& driver, const Matrix& states,
                             RandomStream random) {
  const ScriptedController controller(world, driver);
  Matrix actions(states.rows, get_action_variables(world).size());
  for (std::size_t row = 0; row < states.rows; ++row) {
    const Pose pose = read_pose(states.row(row));
    const FrenetPoint point = controller.locate_state(states.row(row));
    const double offset = controller.choose_offset(pose, point, random);
    controller.write_action(pose, point, offset, random, actions.row(row));
  }
  return actions;
}

}  // namespace policyfit
