#pragma once

#include <cmath>
#include <numbers>

// Points and directions in the plane, of doubles or of dual numbers.

namespace policyfit {

constexpr double full_turn = 2 * std::numbers::pi;

template <typename Number>
struct BasicVector2 {
  Number x = 0;
  Number y = 0;

  friend BasicVector2 operator+(const BasicVector2& a, const BasicVector2& b) {
    return {a.x + b.x, a.y + b.y};
  }
  friend BasicVector2 operator-(const BasicVector2& a, const BasicVector2& b) {
    return {a.x - b.x, a.y - b.y};
  }
  friend BasicVector2 operator*(const Number& factor, const BasicVector2& a) {
    return {factor * a.x, factor * a.y};
  }
  friend Number dot(const BasicVector2& a, const BasicVector2& b) { return a.x * b.x + a.y * b.y; }
  friend BasicVector2 rotate_left(const BasicVector2& a) { return {-a.y, a.x}; }
  /// The components of `a` along the unit vector `forward` and along its left normal.
  friend BasicVector2 to_frame(const BasicVector2& forward, const BasicVector2& a) {
    return {dot(forward, a), dot(rotate_left(forward), a)};
  }
  bool operator==(const BasicVector2&) const = default;
};
using Vector2 = BasicVector2<double>;

inline double compute_norm(Vector2 a) { return std::sqrt(dot(a, a)); }

template <typename Number>
BasicVector2<Number> make_unit_vector(const Number& radians) {
  using std::cos, std::sin;
  return {cos(radians), sin(radians)};
}

/// The points p with normal · p ≥ level.
struct HalfPlane {
  Vector2 normal;
  double level = 0;
};

}  // namespace policyfit
