#include "simulation/vehicle_episode.hpp"

#include <algorithm>

#include <boost/math/tools/roots.hpp>

namespace policyfit {

VehicleEpisode::VehicleEpisode(const WorldGeometry& geometry, Pose start,
                               PathRecording path_recording)
    : geometry_(&geometry),
      pose_(start),
      frenet_(geometry.to_frenet(start.position)),
      route_(geometry.world.obstacles.size(), '-') {
  if (path_recording == PathRecording::on)
    path_ = {.points = {{start.position.x, start.position.y}}, .steps = {0}};
  if (const auto& line = geometry.model.line) {
    finish_along_ =
        line->get_length() * geometry.world.track->laps + (line->closed() ? frenet_.along : 0);
  }
}

void VehicleEpisode::apply_action(std::span<const double> action) {
  ++step_count_;
  if (!are_all_finite(action)) {
    outcome_ = Outcome::time_out;
    return;
  }
  Motion motion = geometry_->model.compute_motion(pose_, action);
  // Further full circles cause no new event, and an Arc spans under 180°.
  const double circumference = full_turn / std::abs(motion.curvature);
  if (motion.distance > circumference)
    motion.distance = circumference + std::fmod(motion.distance, circumference);
  const int arc_count =
      motion.curvature == 0 ? 1 : 1 + static_cast<int>(4 * motion.distance / circumference);
  motion.distance /= arc_count;
  for (int i = 0; i < arc_count && !is_done(); ++i) {
    if (i > 0) motion.direction = make_unit_vector(pose_.heading);
    const Pose reached = apply_motion(pose_, motion);
    follow_arc(
        Arc::from_length(pose_.position, motion.direction, motion.curvature, motion.distance));
    if (!is_done()) pose_ = reached;
  }
}

void VehicleEpisode::step(std::span<const double> action, RandomStream& random) {
  apply_action(action);
  const auto sample = geometry_->model.sample_disturbance(random);
  if (!sample || is_done()) return;
  if (sample->shift != Vector2()) follow_arc(Arc::from_displacement(pose_.position, sample->shift));
  pose_.heading += sample->turn;
}

void VehicleEpisode::move_to(Vector2 position, std::optional<double> heading) {
  ++step_count_;
  const Vector2 origin = pose_.position;
  follow_arc(heading ? Arc::from_endpoints(origin, make_unit_vector(pose_.heading), position)
                     : Arc::from_displacement(origin, position - origin));
  pose_.heading = heading.value_or(pose_.heading);
}

EpisodeScore VehicleEpisode::get_score() const {
  const Outcome outcome = outcome_.value_or(Outcome::time_out);
  return {.outcome = outcome,
          .clearance = clearance_,
          .route = route_,
          .path = {outcome, path_.points, path_.steps}};
}

void VehicleEpisode::follow_arc(Arc arc) {
  const FrenetPoint frenet = geometry_->model.line ? follow_track(arc) : follow_road(arc);
  update_route(arc, frenet);
  const Vector2 reached = arc.get_point(arc.end_tau);
  if (!std::isfinite(dot(reached, reached))) {
    outcome_ = Outcome::time_out;
    return;
  }
  pose_ = {reached, pose_.heading + arc.curvature * arc.compute_length()};
  frenet_ = frenet;
  if (path_.points.empty()) return;
  path_.points.push_back({reached.x, reached.y});
  path_.steps.push_back(step_count_);
}

// Each event truncates the arc, so the earliest wins, and of simultaneous ones the last tested.
void VehicleEpisode::stop_at(Arc& arc, std::optional<double> tau, Outcome outcome) {
  if (!tau) return;
  arc.end_tau = *tau;
  outcome_ = outcome;
}

void VehicleEpisode::detect_collisions(Arc& arc) {
  for (const auto& [x, y, radius] : geometry_->world.obstacles)
    stop_at(arc, arc.find_entry({x, y}, radius), Outcome::collision);
}

FrenetPoint VehicleEpisode::follow_road(Arc& arc) {
  stop_at(arc, arc.find_entry(geometry_->goal), Outcome::success);
  for (const HalfPlane& side : geometry_->off_road)
    stop_at(arc, arc.find_entry(side), Outcome::off_road);
  detect_collisions(arc);
  return geometry_->to_frenet(arc.get_point(arc.end_tau));
}

FrenetPoint VehicleEpisode::follow_track(Arc& arc) {
  const CentreLine& line = *geometry_->model.line;
  const double half_width = geometry_->world.track->width / 2;
  const double distance = arc.compute_length();
  const Interval range = geometry_->model.get_search_range(frenet_.along, distance);
  // Most steps are too short to reach an edge or an end.
  if (std::abs(frenet_.offset) + distance >= half_width || frenet_.along < distance)
    stop_at(arc, line.find_exit(arc, range, half_width), Outcome::off_road);
  detect_collisions(arc);

  const auto to_frenet = [&](double tau) {
    return line.locate_position(arc.get_point(tau), range);
  };
  const FrenetPoint reached = to_frenet(arc.end_tau);
  if (!(reached.along >= finish_along_)) return reached;
  const auto get_side = [&](double tau) {
    return to_frenet(tau).along >= finish_along_ ? 1. : -1.;
  };
  const auto is_close = [&](double low, double high) { return high - low <= 1e-12 * arc.end_tau; };
  using boost::math::tools::bisect;
  stop_at(arc, get_side(0) > 0 ? 0 : bisect(get_side, 0.0, arc.end_tau, is_close).second,
          Outcome::success);
  return to_frenet(arc.end_tau);
}

void VehicleEpisode::update_route(const Arc& arc, FrenetPoint reached) {
  for (std::size_t i = 0; i < route_.size(); ++i) {
    const auto& [x, y, radius] = geometry_->world.obstacles[i];
    const Vector2 centre{x, y};
    clearance_ = std::min(clearance_, arc.compute_distance(centre) - radius);
    const double abreast = geometry_->get_next_passing_position(i, frenet_.along);
    if ((frenet_.along >= abreast && route_[i] != '-') || reached.along < abreast) continue;
    const Vector2 forward = make_unit_vector(geometry_->get_direction(abreast));
    const double tau = arc.find_entry({forward, dot(forward, centre)}).value_or(arc.end_tau);
    route_[i] = to_frame(forward, arc.get_point(tau) - centre).y > 0 ? 'L' : 'R';
  }
}

}  // namespace policyfit
