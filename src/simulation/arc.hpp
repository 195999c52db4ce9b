#pragma once

#include <array>
#include <optional>

#include "simulation/plane.hpp"

namespace policyfit {

/// A circular arc of under 180°, or a line segment. After a distance s at curvature κ the
/// parameter is τ = (2/κ)·tan(κs/2), and the point is (τ, κτ²/2) / (1 + κ²τ²/4) in the origin's
/// frame. An intersection with a line or a circle is then a quadratic in τ, valid at κ = 0 too.
struct Arc {
  Vector2 origin;
  Vector2 direction{1, 0};  ///< A unit vector.
  double curvature = 0;     ///< Positive to the left.
  double end_tau = 0;

  static Arc from_length(Vector2 origin, Vector2 direction, double curvature, double distance);
  static Arc from_displacement(Vector2 origin, Vector2 displacement);
  /// Tangent to `direction` at `origin`; a line segment if `target` is not ahead of it.
  static Arc from_endpoints(Vector2 origin, Vector2 direction, Vector2 target);

  Vector2 get_point(double tau) const;
  double compute_length() const;

  /// The first τ in a region, its boundary included.
  std::optional<double> find_entry(const HalfPlane& region) const;
  std::optional<double> find_entry(Vector2 centre, double radius) const;

  /// The τs at which the arc's full circle intersects a line or a circle; infinite if none.
  std::array<double, 2> find_crossings(const HalfPlane& region) const;
  std::array<double, 2> find_crossings(Vector2 centre, double radius) const;

  /// The minimum distance from the arc to a point.
  double compute_distance(Vector2 point) const;
};

}  // namespace policyfit
