#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <variant>

#include "core/dual.hpp"
#include "core/statistics.hpp"
#include "simulation/plane.hpp"

// Vehicle kinematics, evaluated on doubles in rollouts and on dual numbers in training. Lengths
// share one unit. Angles are anticlockwise, in degrees unless `Bicycle::radians` is set.

namespace policyfit {

/// The heading is in radians; a vehicle without `has_heading` ignores it.
template <typename Number>
struct BasicPose {
  BasicVector2<Number> position;
  Number heading = 0;
};
using Pose = BasicPose<double>;

/// The path of one step: a circular arc or a line segment, to which the heading stays tangent.
template <typename Number>
struct BasicMotion {
  BasicVector2<Number> direction{1, 0};  ///< A unit vector.
  Number curvature = 0;
  Number distance = 0;
};
using Motion = BasicMotion<double>;

/// The pose after `motion`. Its chord has length 2 sin(turn / 2) / curvature and angle turn / 2.
template <typename Number>
BasicPose<Number> apply_motion(const BasicPose<Number>& pose, const BasicMotion<Number>& motion) {
  const auto& [direction, curvature, distance] = motion;
  const Number half_turn = curvature * distance * 0.5;
  const BasicVector2<Number> rotation = make_unit_vector(half_turn);
  const Number chord =
      std::abs(get_primal(half_turn)) < 1e-8 ? distance : distance * rotation.y / half_turn;
  return {pose.position + chord * (rotation.x * direction + rotation.y * rotate_left(direction)),
          pose.heading + half_turn * 2.0};
}

/// A kinematic bicycle at constant speed, located at its rear axle. All vehicles share its API.
struct Bicycle {
  double wheelbase = 2.7;
  double speed = 8;
  double max_steering = 45;  ///< Actions are clamped to ± this; under 90°.
  bool radians = false;

  static constexpr bool has_heading = true;
  static constexpr std::array action_parts = {"steering"};

  double get_radians_per_unit() const { return radians ? 1 : full_turn / 360; }
  /// The motion during `time_step` under `action`, ordered as `action_parts`.
  template <typename Number>
  BasicMotion<Number> step(const BasicPose<Number>& pose, std::span<const Number> action,
                           double time_step) const {
    using std::tan;
    const Number steering =
        clamp_value(action[0], -max_steering, max_steering) * get_radians_per_unit();
    return {make_unit_vector(pose.heading), tan(steering) / wheelbase, speed * time_step};
  }
  /// Writes the scripted driver's action towards the point at the displacement `to_target`.
  void pursue_target(const Pose& pose, Vector2 to_target, double /*stride*/,
                     std::span<double> action) const {
    // Pure pursuit steers along the circle through the target. For a target behind the vehicle that
    // circle is too large, so it is treated as if it were abreast.
    const Vector2 target = to_frame(make_unit_vector(pose.heading), to_target);
    const double left = target.x >= 0 ? target.y : std::copysign(compute_norm(target), target.y);
    const double angle = std::atan(wheelbase * 2 * left / dot(target, target));
    action[0] = std::clamp(angle / get_radians_per_unit(), -max_steering, max_steering);
  }
  /// The length of each step, if it is independent of the action.
  std::optional<double> get_stride(double time_step) const { return speed * time_step; }
  /// The magnitude at which an action saturates.
  double get_action_limit() const { return max_steering; }
  /// The default of `Driver::noise`.
  double get_default_noise(double /*stride*/) const { return radians ? 5 * full_turn / 360 : 5; }

  bool operator==(const Bicycle&) const = default;
};

/// A point whose actions are its displacement in one step.
struct PointMover {
  std::optional<double> max_step;  ///< Longer displacements are shortened to it.

  static constexpr bool has_heading = false;
  static constexpr std::array action_parts = {"step_x", "step_y"};

  double get_radians_per_unit() const { return 1; }
  template <typename Number>
  BasicMotion<Number> step(const BasicPose<Number>& /*pose*/, std::span<const Number> action,
                           double /*time_step*/) const {
    using std::hypot;
    const Number distance = hypot(action[0], action[1]);
    if (get_primal(distance) == 0) return {};
    return {{action[0] / distance, action[1] / distance},
            0,
            max_step ? clamp_value(distance, 0, *max_step) : distance};
  }
  void pursue_target(const Pose& /*pose*/, Vector2 to_target, double stride,
                     std::span<double> action) const {
    action[0] = stride / compute_norm(to_target) * to_target.x;
    action[1] = stride / compute_norm(to_target) * to_target.y;
  }
  std::optional<double> get_stride(double /*time_step*/) const { return std::nullopt; }
  double get_action_limit() const { return max_step.value_or(infinity); }
  double get_default_noise(double stride) const { return stride / 10; }

  bool operator==(const PointMover&) const = default;
};

using Vehicle = std::variant<Bicycle, PointMover>;

constexpr std::size_t max_vehicle_actions = 2;

inline bool has_heading(const Vehicle& vehicle) {
  return std::visit([](const auto& held) { return held.has_heading; }, vehicle);
}

inline double get_radians_per_unit(const Vehicle& vehicle) {
  return std::visit([](const auto& held) { return held.get_radians_per_unit(); }, vehicle);
}

}  // namespace policyfit
