#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "simulation/centre_line.hpp"
#include "simulation/columns.hpp"

namespace policyfit {

/// One step's sample of a `Disturbance`.
struct DisturbanceSample {
  Vector2 shift;
  double turn = 0;  ///< In radians.
};

/// A vehicle's motion and observation models. Training may use nothing else of a world, so this
/// holds no obstacle, edge or goal.
class VehicleModel {
 public:
  /// `observations` are the world's, in any order.
  VehicleModel(const World& world, std::span<const std::string> observations);

  /// `action` is in the world's order.
  template <typename Number>
  BasicMotion<Number> compute_motion(const BasicPose<Number>& pose,
                                     std::span<const Number> action) const {
    return std::visit([&](const auto& vehicle) { return vehicle.step(pose, action, time_step_); },
                      vehicle_);
  }

  /// None in a world without disturbance.
  std::optional<DisturbanceSample> sample_disturbance(RandomStream& random) const;

  /// Writes the observations in the world's units. `along` selects the segment of a track.
  template <typename Number>
  void write_observation(const BasicPose<Number>& pose, double along,
                         std::span<Number> values) const {
    using std::remainder;
    const auto point =
        observes_track_ ? line->project_position(pose.position, along) : BasicFrenetPoint<Number>();
    const auto get_value = [&](StateVariable variable) -> Number {
      switch (variable) {
        case StateVariable::x:
          return pose.position.x;
        case StateVariable::y:
          return pose.position.y;
        case StateVariable::heading:
          return pose.heading / radians_per_unit;
        case StateVariable::offset:
          return point.offset;
        case StateVariable::heading_error:
          return remainder(pose.heading - line->get_direction(point.along), full_turn) /
                 radians_per_unit;
        case StateVariable::curvature:
          return (line->get_direction(point.along + preview_) - line->get_direction(point.along)) /
                 preview_;
      }
      return 0;
    };
    for (std::size_t i = 0; i < observed_.size(); ++i) values[i] = get_value(observed_[i]);
  }

  std::size_t observation_count() const { return observed_.size(); }
  /// Whether an observation is relative to a track.
  bool observes_track() const { return observes_track_; }
  /// The along-track range that contains a vehicle that has moved `distance` from `along`.
  Interval get_search_range(double along, double distance) const {
    return line->get_range_around(along, 2 * (distance + track_width_));
  }

  const double radians_per_unit;
  const std::optional<CentreLine> line;  ///< A track's.

 private:
  Vehicle vehicle_;
  double time_step_;
  Disturbance disturbance_;
  std::vector<StateVariable> observed_;
  bool observes_track_;
  double track_width_ = 0;
  double preview_ = 0;
};

}  // namespace policyfit
