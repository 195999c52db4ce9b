#pragma once

#include "simulation/summary.hpp"
#include "simulation/world_geometry.hpp"

namespace policyfit {

/// The state of one episode in a vehicle world, for policies, the driver and replayed logs.
class VehicleEpisode {
 public:
  enum class PathRecording { off, on };

  /// `geometry` must outlive the episode.
  VehicleEpisode(const WorldGeometry& geometry, Pose start, PathRecording path_recording);

  /// `action` is in the world's order. A non-finite one ends the episode as a time-out.
  void apply_action(std::span<const double> action);
  /// Applies `action`, and then the world's disturbance.
  void step(std::span<const double> action, RandomStream& random);
  /// Moves to a logged position: along an arc if `heading` (radians) is given, else straight.
  void move_to(Vector2 position, std::optional<double> heading);
  /// Ends the episode as a success, unless it has an outcome.
  void end_as_success() { outcome_ = outcome_.value_or(Outcome::success); }

  bool is_done() const { return outcome_.has_value(); }
  bool is_success() const { return outcome_ == Outcome::success; }
  /// An episode that is not done scores as a time-out.
  EpisodeScore get_score() const;
  /// The heading is within π of `WorldGeometry::forward`.
  Pose get_pose() const {
    return {pose_.position, pose_.heading - geometry_->get_heading_wrap(pose_.heading)};
  }
  FrenetPoint frenet() const { return frenet_; }

 private:
  void follow_arc(Arc arc);
  /// These truncate `arc` at its first event. The last two return the coordinates of its end.
  void detect_collisions(Arc& arc);
  FrenetPoint follow_road(Arc& arc);
  FrenetPoint follow_track(Arc& arc);
  void stop_at(Arc& arc, std::optional<double> tau, Outcome outcome);
  void update_route(const Arc& arc, FrenetPoint reached);

  const WorldGeometry* geometry_;
  Pose pose_;
  FrenetPoint frenet_;
  double finish_along_ = infinity;  ///< On a track.
  std::optional<Outcome> outcome_;
  double clearance_ = infinity;
  std::string route_;
  EpisodePath path_;  ///< Empty unless recorded.
  int step_count_ = 0;
};

}  // namespace policyfit
