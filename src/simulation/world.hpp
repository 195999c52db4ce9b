#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/statistics.hpp"
#include "simulation/vehicle.hpp"

namespace policyfit {

/// The vehicle is a point, so the radius includes the vehicle's own.
struct Obstacle {
  double x = 0;
  double y = 0;
  double radius = 1;
  bool operator==(const Obstacle&) const = default;
};

/// Each rollout starts uniformly within these ranges.
struct StartRegion {
  Interval x;
  Interval y;
  std::optional<Interval> heading;  ///< From the x axis. By default, the road's direction.
  bool operator==(const StartRegion&) const = default;
};

/// The finishing line, where the coordinate `axis` equals `at`. Every start is on one side of it.
struct Goal {
  enum class Axis { x, y };
  Axis axis = Axis::x;
  double coordinate = 15;
  bool operator==(const Goal&) const = default;
};

/// The points within half of `width` of a centre line.
struct Track {
  std::vector<Vector2> points;  ///< At least two, and consecutive ones differ.
  double width = 1;
  bool closed = false;
  int laps = 1;
  double preview = 1;        ///< The distance ahead over which the curvature is averaged.
  std::optional<Path> file;  ///< The source of `points`, read from its `columns`.
  std::vector<std::string> columns = {"x", "y"};
  bool operator==(const Track&) const = default;
};

/// The sds of the Gaussian noise that is added to the pose after each step.
struct Disturbance {
  double position = 0;  ///< In x and in y.
  double heading = 0;   ///< In the vehicle's unit of angles.
  bool operator==(const Disturbance&) const = default;
};

struct World {
  Vehicle vehicle;
  std::vector<Obstacle> obstacles;
  std::optional<Interval> edges;  ///< The road's limits in the coordinate that is not the goal's.
  StartRegion start;
  Goal goal;
  std::optional<Track> track;  ///< Replaces `goal` and `edges`.
  Disturbance disturbance;
  double time_step = 0.2;  ///< Between a bicycle's decisions.
  int max_steps = 100;
  std::size_t rollouts = 2000;  ///< Per policy.
  /// The state variables that a policy observes; empty for the pose.
  std::vector<std::string> observe;
  /// The demonstrations' column names for state variables and actions, where they differ.
  std::map<std::string, std::string> columns;
  bool operator==(const World&) const = default;
};

/// The scripted driver's settings. It picks a side of each obstacle in turn and pursues a point on
/// the line that passes it there.
struct Driver {
  std::size_t episodes = 2000;
  double left_share = 0.5;           ///< The probability of passing an obstacle on its left.
  double clearance = 1.2;            ///< From the obstacle's edge to the line.
  double look_ahead = 6;             ///< The along-track distance to the pursued point.
  double stride = 1.5;               ///< A point mover's step.
  double noise = 5;                  ///< The sd of the Gaussian noise on each action, in its unit.
  std::optional<StartRegion> start;  ///< Overrides the world's.
  std::optional<Disturbance> disturbance;
  bool operator==(const Driver&) const = default;
};

}  // namespace policyfit
