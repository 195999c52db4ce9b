#include "simulation/world_geometry.hpp"

namespace policyfit {

WorldGeometry::WorldGeometry(const World& source)
    : world(source), model(world, get_observation_names(world)) {
  if (model.line) {
    forward = make_unit_vector(get_direction(0));
  } else {
    const bool along_x = world.goal.axis == Goal::Axis::x;
    const double sign =
        (along_x ? world.start.x : world.start.y).low < world.goal.coordinate ? 1 : -1;
    forward = along_x ? Vector2{sign, 0} : Vector2{0, sign};
    goal = {forward, sign * world.goal.coordinate};
    const Vector2 across = along_x ? Vector2{0, 1} : Vector2{1, 0};
    if (world.edges) off_road = {{across, world.edges->high}, {-1 * across, -world.edges->low}};
  }
  forward_angle = std::atan2(forward.y, forward.x);
  for (const auto& [x, y, radius] : world.obstacles) obstacles.push_back(to_frenet({x, y}));
}

FrenetPoint WorldGeometry::to_frenet(Vector2 position) const {
  if (const auto& line = model.line) return line->locate_position(position, line->get_full_range());
  const auto [along, offset] = to_frame(forward, position);
  return {along, offset};
}

Vector2 WorldGeometry::to_cartesian(FrenetPoint point) const {
  if (model.line) return model.line->to_cartesian(point);
  return point.along * forward + point.offset * rotate_left(forward);
}

double WorldGeometry::get_direction(double along) const {
  return model.line ? model.line->get_direction(along) : forward_angle;
}

double WorldGeometry::get_next_passing_position(std::size_t obstacle, double along) const {
  const double abreast = obstacles[obstacle].along;
  if (!model.line || !model.line->closed()) return abreast;
  const double lap = model.line->get_length();
  return abreast + lap * (std::floor((along - abreast) / lap) + 1);
}

double WorldGeometry::get_heading_wrap(double heading) const {
  return full_turn * std::round((heading - forward_angle) / full_turn);
}

Pose WorldGeometry::sample_start(RandomStream& random) const {
  const auto sample_uniform = [&](Interval range) {
    return random.draw_uniform(range.low, range.high);
  };
  const auto& [x, y, heading] = world.start;
  const Vector2 position{sample_uniform(x), sample_uniform(y)};
  return {position, heading ? sample_uniform(*heading) * model.radians_per_unit
                            : get_direction(to_frenet(position).along)};
}

}  // namespace policyfit
