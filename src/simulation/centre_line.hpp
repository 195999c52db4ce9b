#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/dual.hpp"
#include "core/statistics.hpp"
#include "simulation/arc.hpp"

namespace policyfit {

/// A position in the Frenet frame of a road or a track.
template <typename Number>
struct BasicFrenetPoint {
  Number along = 0;   ///< The along-track distance; it accumulates over laps.
  Number offset = 0;  ///< Positive to the left.
};
using FrenetPoint = BasicFrenetPoint<double>;

/// A polyline, open or closed. An open one is extrapolated linearly beyond its ends.
///
/// A vehicle is located only within a `search_range` of `along` around its previous position. A
/// track may therefore cross or run beside itself, and the other lane counts as off-road.
class CentreLine {
 public:
  /// Consecutive `points` must differ. Each corner's angle is interpolated over at most
  /// `blend_length` on either side.
  CentreLine(std::span<const Vector2> points, bool closed, double blend_length);

  double get_length() const { return starts_.back(); }
  bool closed() const { return closed_; }
  Interval get_full_range() const { return {0, get_length()}; }
  /// `along` ± `radius`, limited to one lap.
  Interval get_range_around(double along, double radius) const;

  /// Projects `position` onto the nearest point within `search_range`.
  FrenetPoint locate_position(Vector2 position, Interval search_range) const;
  /// The same projection as a differentiable function of `position`, given its `along`.
  template <typename Number>
  BasicFrenetPoint<Number> project_position(const BasicVector2<Number>& position,
                                            double along) const {
    const Index index = find_segment(along);
    const Segment& segment = get_segment(index);
    const auto to_number = [](Vector2 a) { return BasicVector2<Number>{a.x, a.y}; };
    const auto local = to_frame(to_number(segment.direction), position - to_number(segment.origin));
    const Interval extent = get_extent(index);
    const Number projection = clamp_value(local.x, extent.low, extent.high);
    if (get_primal(projection) == get_primal(local.x))
      return {projection + get_start(index), local.y};
    // Only a position outside a corner is nearest to the corner itself.
    using std::hypot;
    const double turn = get_angle(index + 1) - get_angle(index);
    const double corner_turn =
        get_primal(projection) == 0 ? get_angle(index) - get_angle(index - 1) : turn;
    return {projection + get_start(index),
            hypot(local.x - projection, local.y) * (corner_turn > 0 ? -1.0 : 1.0)};
  }

  Vector2 to_cartesian(FrenetPoint point) const;
  /// In radians; continuous across laps and corners.
  template <typename Number>
  Number get_direction(const Number& along) const {
    const auto [direction, curvature] = compute_tangent_and_curvature(get_primal(along));
    return (along - get_primal(along)) * curvature + direction;
  }

  /// The first τ at which the arc is `half_width` or more from the line in `search_range`.
  std::optional<double> find_exit(const Arc& arc, Interval search_range, double half_width) const;

 private:
  /// On a closed line, segment indices continue through laps, and may be negative.
  using Index = std::ptrdiff_t;

  struct Segment {
    Vector2 origin;
    Vector2 direction;  ///< A unit vector.
    double length;
    double angle;  ///< The first segment's direction plus all corner angles since.
  };
  struct TangentAndCurvature {
    double direction;
    double curvature;
  };

  Index get_lap(Index index) const;
  const Segment& get_segment(Index index) const;
  double get_start(Index index) const;
  double get_angle(Index index) const;
  Index find_segment(double along) const;
  /// The range of distances from a segment's origin that project onto it.
  Interval get_extent(Index index) const;
  double compute_distance(Index index, Vector2 position) const;
  Index find_nearest_segment(Vector2 position, Interval search_range) const;
  TangentAndCurvature compute_tangent_and_curvature(double along) const;
  /// The first τ after `tau` at which the arc leaves the points within `radius` of one segment.
  double find_segment_exit(Index index, const Arc& arc, double tau, double radius) const;

  std::vector<Segment> segments_;
  std::vector<double> starts_;  ///< Each segment's `along`, and then the length.
  bool closed_;
  double blend_length_;
  double lap_turn_ = 0;  ///< The total turning angle of one lap.
};

}  // namespace policyfit
