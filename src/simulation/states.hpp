#pragma once

#include "data/demonstrations.hpp"
#include "simulation/columns.hpp"

namespace policyfit {

/// The columns of `Demonstrations::states` in a vehicle world. The heading is in radians.
namespace state {
enum : std::size_t { x, y, heading, along, remaining_distance, column_count };
}  // namespace state

inline Pose read_pose(std::span<const double> row) {
  return {{row[state::x], row[state::y]}, row[state::heading]};
}

/// Whether the next row is of the same episode.
inline bool has_next_step(const Demonstrations& rows, std::size_t row) {
  return row + 1 < rows.row_count() &&
         (rows.episodes.empty() || rows.episodes[row] == rows.episodes[row + 1]);
}

/// The pose columns of a log, which must outlive this view.
struct PoseLog {
  PoseLog(const World& world, const Demonstrations& log)
      : x(find_world_column(world, "x", log.observation_names)),
        y(find_world_column(world, "y", log.observation_names)),
        heading(has_heading(world.vehicle)
                    ? find_world_column(world, "heading", log.observation_names)
                    : std::nullopt),
        values(log.observations) {}

  /// Motion is translation-invariant, so a missing coordinate is 0.
  Vector2 get_position(std::size_t row) const {
    return {x ? values(row, *x) : 0, y ? values(row, *y) : 0};
  }
  /// In the world's unit of angles; 0 if missing.
  double get_heading(std::size_t row) const { return heading ? values(row, *heading) : 0; }

  const std::optional<std::size_t> x, y, heading;
  const Matrix& values;
};

/// Whether `observations` determine enough of the pose to compute the next step's observations.
bool is_state_observable(const World& world, std::span<const std::string> observations);

/// The observation names of `convert_to_world`'s result: `logged`, unless that is the full pose and
/// the world observes something else.
std::vector<std::string> get_converted_names(const World& world,
                                             std::span<const std::string> logged);

/// `log` with the world's observations, headings within 180° of the road's direction, and states if
/// they are observable.
Demonstrations convert_to_world(const World& world, Demonstrations log);

/// Sets `state::remaining_distance`: how far a path from each row stays within the data. Beyond
/// that the support term would pull it back, and the policy would learn to stop. It is half a step
/// less than the distance to the end of the row's episode, or to the nearest position at which all
/// episodes end; infinite on a closed track and for unordered rows.
void compute_remaining_distances(const World& world, Demonstrations& rows);

}  // namespace policyfit
