#include "simulation/centre_line.hpp"

#include <array>

namespace policyfit {

CentreLine::CentreLine(std::span<const Vector2> points, bool closed, double blend_length)
    : starts_{0}, closed_(closed), blend_length_(blend_length) {
  const auto unwrap_angle = [](double angle, Vector2 direction) {
    return angle + std::remainder(std::atan2(direction.y, direction.x) - angle, full_turn);
  };
  for (std::size_t i = 0; i + (closed ? 0 : 1) < points.size(); ++i) {
    const Arc line = Arc::from_displacement(points[i], points[(i + 1) % points.size()] - points[i]);
    segments_.push_back({line.origin, line.direction, line.end_tau,
                         unwrap_angle(i == 0 ? 0 : segments_.back().angle, line.direction)});
    starts_.push_back(starts_.back() + line.end_tau);
  }
  lap_turn_ = unwrap_angle(segments_.back().angle, segments_[0].direction) - segments_[0].angle;
}

CentreLine::Index CentreLine::get_lap(Index index) const {
  const Index count = std::ssize(segments_);
  if (index >= 0 && index < count) return 0;
  return index / count - (index % count < 0 ? 1 : 0);
}

const CentreLine::Segment& CentreLine::get_segment(Index index) const {
  return segments_[index - get_lap(index) * std::ssize(segments_)];
}

double CentreLine::get_start(Index index) const {
  const Index lap = get_lap(index);
  return static_cast<double>(lap) * get_length() + starts_[index - lap * std::ssize(segments_)];
}

double CentreLine::get_angle(Index index) const {
  if (!closed_) return segments_[std::clamp<Index>(index, 0, std::ssize(segments_) - 1)].angle;
  return get_segment(index).angle + static_cast<double>(get_lap(index)) * lap_turn_;
}

CentreLine::Index CentreLine::find_segment(double along) const {
  const double laps =
      closed_ && std::abs(along) < 1e15 * get_length() ? std::floor(along / get_length()) : 0;
  const auto next =
      std::upper_bound(starts_.begin() + 1, starts_.end() - 1, along - laps * get_length());
  return static_cast<Index>(laps) * std::ssize(segments_) + (next - starts_.begin() - 1);
}

Interval CentreLine::get_extent(Index index) const {
  return {!closed_ && index == 0 ? -infinity : 0,
          !closed_ && index + 1 == std::ssize(segments_) ? infinity : get_segment(index).length};
}

Interval CentreLine::get_range_around(double along, double radius) const {
  if (closed_) radius = std::min(radius, get_length() / 2);
  return {along - radius, along + radius};
}

double CentreLine::compute_distance(Index index, Vector2 position) const {
  const Segment& segment = get_segment(index);
  const Vector2 local = to_frame(segment.direction, position - segment.origin);
  return policyfit::compute_norm({local.x - std::clamp(local.x, 0.0, segment.length), local.y});
}

CentreLine::Index CentreLine::find_nearest_segment(Vector2 position, Interval search_range) const {
  const Index last = find_segment(search_range.high);
  Index best = find_segment((search_range.low + search_range.high) / 2);
  double min_distance = compute_distance(best, position);
  for (Index index = find_segment(search_range.low); index <= last;) {
    const double distance = compute_distance(index, position);
    if (distance < min_distance) {
      min_distance = distance;
      best = index;
    }
    // The distance is 1-Lipschitz in `along`, so the next `slack` of the line cannot be nearer.
    double slack = distance - min_distance;
    if (slack > 16 * get_segment(++index).length) {
      index = std::max(index, find_segment(get_start(index) + slack));
    } else {
      while (index <= last && (slack -= get_segment(index).length) >= 0) ++index;
    }
  }
  return best;
}

FrenetPoint CentreLine::locate_position(Vector2 position, Interval search_range) const {
  const Index index = find_nearest_segment(position, search_range);
  return project_position(position, get_start(index) + get_segment(index).length / 2);
}

Vector2 CentreLine::to_cartesian(FrenetPoint point) const {
  const Index index = find_segment(point.along);
  return get_segment(index).origin +
         (point.along - get_start(index)) * get_segment(index).direction +
         point.offset * rotate_left(make_unit_vector(get_direction(point.along)));
}

CentreLine::TangentAndCurvature CentreLine::compute_tangent_and_curvature(double along) const {
  const Index index = find_segment(along);
  const auto get_blend_length = [&](Index i) {
    return std::min(get_segment(i).length / 2, blend_length_);
  };
  const Index after = along - get_start(index) < get_segment(index).length / 2 ? index : index + 1;
  const double span = get_blend_length(after - 1) + get_blend_length(after);
  const double distance = along - get_start(after) + get_blend_length(after - 1);
  if (distance <= 0 || distance > span) return {get_angle(index), 0};
  const double curvature = (get_angle(after) - get_angle(after - 1)) / span;
  return {get_angle(after - 1) + curvature * distance, curvature};
}

double CentreLine::find_segment_exit(Index index, const Arc& arc, double tau, double radius) const {
  // The points within `radius` of a segment are bounded by two lines and two circles.
  const auto& [origin, direction, segment_length, direction_angle] = get_segment(index);
  const Vector2 left = rotate_left(direction);
  std::array<double, 9> crossings{arc.end_tau};
  auto* next = crossings.begin() + 1;
  for (const auto& pair :
       {arc.find_crossings({left, dot(left, origin) + radius}),
        arc.find_crossings({left, dot(left, origin) - radius}), arc.find_crossings(origin, radius),
        arc.find_crossings(origin + segment_length * direction, radius)}) {
    next = std::ranges::copy(pair, next).out;
  }
  std::ranges::sort(crossings);
  for (const double crossing : crossings) {
    if (crossing <= tau) continue;
    if (crossing > arc.end_tau) break;
    if (compute_distance(index, arc.get_point((tau + crossing) / 2)) >= radius) return tau;
    tau = crossing;
  }
  return tau;
}

std::optional<double> CentreLine::find_exit(const Arc& arc, Interval search_range,
                                            double half_width) const {
  // Advances τ segment by segment, until even the nearest segment is `half_width` away.
  for (double tau = 0;;) {
    const Vector2 position = arc.get_point(tau);
    const Index index = find_nearest_segment(position, search_range);
    if (!(compute_distance(index, position) < half_width * (1 - 1e-12))) return tau;
    if (tau >= arc.end_tau) return std::nullopt;
    const double next_tau = find_segment_exit(index, arc, tau, half_width);
    if (next_tau == tau) return tau;
    tau = next_tau;
  }
}

}  // namespace policyfit
