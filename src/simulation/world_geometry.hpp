#pragma once

#include <vector>

#include "simulation/vehicle_model.hpp"

namespace policyfit {

/// What all episodes in a world share: the vehicle model, and the Frenet frame of the road or
/// track. The world must outlive it.
struct WorldGeometry {
  explicit WorldGeometry(const World& source);

  /// On a track, the projection onto the nearest point of the whole centre line.
  FrenetPoint to_frenet(Vector2 position) const;
  Vector2 to_cartesian(FrenetPoint point) const;
  /// The direction of travel at `along`, in radians.
  double get_direction(double along) const;
  /// The next along-track distance that is abreast of `obstacle`; it may be in the next lap.
  double get_next_passing_position(std::size_t obstacle, double along) const;
  /// The multiple of 2π whose subtraction brings `heading` within π of `forward`.
  double get_heading_wrap(double heading) const;
  Pose sample_start(RandomStream& random) const;

  const World& world;
  VehicleModel model;
  Vector2 forward;  ///< The unit vector towards the goal, or a track's initial direction.
  double forward_angle = 0;
  std::vector<FrenetPoint> obstacles;

  // A road's limits.
  HalfPlane goal;
  std::vector<HalfPlane> off_road;
};

}  // namespace policyfit
