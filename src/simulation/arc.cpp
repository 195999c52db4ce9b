#include "simulation/arc.hpp"

#include <algorithm>

#include "core/statistics.hpp"

namespace policyfit {
namespace {

/// The points p with square·|p|² + linear·p + constant ≤ 0, in an arc's frame.
struct QuadraticRegion {
  double square;
  Vector2 linear;
  double constant;

  QuadraticRegion(const Arc& arc, const HalfPlane& plane)
      : square(0),
        linear(-1 * to_frame(arc.direction, plane.normal)),
        constant(plane.level - dot(plane.normal, arc.origin)) {}
  QuadraticRegion(const Arc& arc, Vector2 centre, double radius)
      : square(1),
        linear(-2 * to_frame(arc.direction, centre - arc.origin)),
        constant(dot(linear, linear) / 4 - radius * radius) {}
};

/// The roots of aτ² + bτ + constant, in the form that avoids cancellation.
std::array<double, 2> solve_roots(const Arc& arc, const QuadraticRegion& region) {
  const auto& [square, linear, constant] = region;
  const double half_curvature = arc.curvature / 2;
  const double a = square + (linear.y + constant * half_curvature) * half_curvature;
  const double b = linear.x;
  const double discriminant = b * b - 4 * a * constant;
  if (!(discriminant >= 0)) return {infinity, infinity};
  const double q = -(b + std::copysign(std::sqrt(discriminant), b)) / 2;
  return {q == 0 ? infinity : constant / q, a == 0 ? infinity : q / a};
}

std::optional<double> find_first_entry(const Arc& arc, const QuadraticRegion& region) {
  if (region.constant <= 0) return 0;
  double first = infinity;
  for (const double tau : solve_roots(arc, region)) {
    if (tau >= 0) first = std::min(first, tau);
  }
  return first <= arc.end_tau && first < infinity ? std::optional(first) : std::nullopt;
}

}  // namespace

Arc Arc::from_length(Vector2 origin, Vector2 direction, double curvature, double distance) {
  const double half_turn = curvature * distance / 2;
  const double tau_per_length = half_turn == 0 ? 1 : std::tan(half_turn) / half_turn;
  return {origin, direction, curvature, distance * tau_per_length};
}

Arc Arc::from_displacement(Vector2 origin, Vector2 displacement) {
  const double distance = std::hypot(displacement.x, displacement.y);
  if (distance == 0) return {origin};
  return {origin, {displacement.x / distance, displacement.y / distance}, 0, distance};
}

Arc Arc::from_endpoints(Vector2 origin, Vector2 direction, Vector2 target) {
  const Vector2 local = to_frame(direction, target - origin);
  if (local.x <= 0) return from_displacement(origin, target - origin);
  const double squared = dot(local, local);
  return {origin, direction, 2 * local.y / squared, squared / local.x};
}

Vector2 Arc::get_point(double tau) const {
  const double tangent = curvature * tau / 2;
  return origin + tau / (1 + tangent * tangent) * (direction + tangent * rotate_left(direction));
}

double Arc::compute_length() const {
  const double tangent = curvature * end_tau / 2;
  return tangent == 0 ? end_tau : end_tau * std::atan(tangent) / tangent;
}

std::optional<double> Arc::find_entry(const HalfPlane& region) const {
  return find_first_entry(*this, {*this, region});
}

std::optional<double> Arc::find_entry(Vector2 centre, double radius) const {
  return find_first_entry(*this, {*this, centre, radius});
}

std::array<double, 2> Arc::find_crossings(const HalfPlane& region) const {
  return solve_roots(*this, {*this, region});
}

std::array<double, 2> Arc::find_crossings(Vector2 centre, double radius) const {
  return solve_roots(*this, {*this, centre, radius});
}

double Arc::compute_distance(Vector2 point) const {
  // The nearest point of the full circle is at the angle atan2(κx, 1 − κy); τ follows from half
  // that.
  const Vector2 local = to_frame(direction, point - origin);
  const Vector2 turn{1 - curvature * local.y, curvature * local.x};
  const double nearest = 2 * local.x / (turn.x + compute_norm(turn));
  if (nearest > 0 && nearest < end_tau) return compute_norm(point - get_point(nearest));
  return std::min(compute_norm(local), compute_norm(point - get_point(end_tau)));
}

}  // namespace policyfit
