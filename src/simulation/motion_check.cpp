#include "simulation/motion_check.hpp"

#include <algorithm>
#include <numeric>

#include "core/errors.hpp"
#include "core/random.hpp"
#include "simulation/states.hpp"

namespace policyfit {
namespace {

constexpr std::size_t min_move_count = 20;
constexpr const char* prefix = "the logged motion does not match world.vehicle";

/// The displacement from `row` to the next.
struct LoggedTransition {
  std::size_t row;
  Vector2 delta;
};

/// A sample of the moves within episodes, without standstills and without jumps, which are resets.
/// Empty if the log has no positions, or fewer than `min_move_count` such moves.
std::vector<LoggedTransition> sample_transitions(const World& world, const Demonstrations& log) {
  const PoseLog poses(world, log);
  if (!poses.x || !poses.y) return {};
  std::vector<LoggedTransition> moves;
  for (const std::size_t row : sample_row_indices(log.row_count() - 1, {}, 20000)) {
    if (!has_next_step(log, row)) continue;
    const Vector2 delta = poses.get_position(row + 1) - poses.get_position(row);
    if (delta != Vector2()) moves.push_back({row, delta});
  }
  if (moves.empty()) return moves;
  const auto get_size = [](const LoggedTransition& move) { return compute_norm(move.delta); };
  std::ranges::stable_sort(moves, {}, get_size);
  const double typical = get_size(moves[moves.size() * 2 / 3]);
  std::erase_if(moves, [&](const LoggedTransition& move) {
    return get_size(move) < typical / 5 || get_size(move) > 3 * typical;
  });
  if (moves.size() < min_move_count) moves.clear();
  return moves;
}

/// Least squares through the origin, of logged values on the world's predictions.
struct OriginRegression {
  double predicted = 0;  ///< Sums of squares and of products.
  double logged = 0;
  double product = 0;

  void add_pair(double prediction, double logged_value) {
    predicted += prediction * prediction;
    logged += logged_value * logged_value;
    product += prediction * logged_value;
  }
  double get_correlation() const {
    return product == 0 ? 0 : product / std::sqrt(predicted * logged);
  }
  double get_gain() const { return product / predicted; }
};

/// Checks that the vehicle travels in the direction of its heading.
void check_heading(const Bicycle& bicycle, const Demonstrations& log,
                   std::span<const LoggedTransition> moves, std::size_t heading) {
  // The mean of 1 − cos of the angle between displacement and heading, for this unit and zero.
  const auto compute_error = [&](double radians_per_unit, double zero) {
    double sum = 0;
    for (const auto& [row, delta] : moves) {
      const Vector2 forward =
          make_unit_vector(zero + radians_per_unit * log.observations(row, heading)) +
          make_unit_vector(zero + radians_per_unit * log.observations(row + 1, heading));
      sum +=
          1 - dot(forward, delta) / std::max(compute_norm(forward) * compute_norm(delta), 1e-300);
    }
    return sum / static_cast<double>(moves.size());
  };
  const double world_unit = bicycle.get_radians_per_unit();
  const double world_error = compute_error(world_unit, 0);
  const auto fits_better = [&](double unit, double zero) {
    return world_error > 1e-5 && compute_error(unit, zero) < world_error / 3;
  };
  const std::string& name = log.observation_names[heading];
  if (fits_better(bicycle.radians ? full_turn / 360 : 1, 0)) {
    throw InputError(
        "{0}: '{1}' fits the direction of travel as {2}. Set world.vehicle.angles: {2}", prefix,
        name, bicycle.radians ? "degrees" : "radians");
  }
  for (const auto& [zero, axis] :
       {std::pair(0.0, "x"), {full_turn / 4, "y"}, {full_turn / 2, "−x"}, {-full_turn / 4, "−y"}}) {
    for (const double unit : {world_unit, -world_unit, bicycle.radians ? -full_turn / 360 : -1}) {
      if (!fits_better(unit, zero)) continue;
      throw InputError(
          "{}: '{}' runs {} from the {} axis, but the world's heading runs anticlockwise from the "
          "x axis. Convert that column, or name other columns under world.columns",
          prefix, name, unit > 0 ? "anticlockwise" : "clockwise", axis);
    }
  }
}

/// Checks the curvature against the steering, which holds at any speed and rate of logging.
void check_vehicle(const Bicycle& bicycle, const World& world, const Demonstrations& log,
                   std::span<const LoggedTransition> moves) {
  const PoseLog poses(world, log);
  if (poses.heading) check_heading(bicycle, log, moves, *poses.heading);
  OriginRegression steering;
  for (const auto& [row, delta] : moves) {
    double turn = 0;
    double logged = log.actions(row, 0);
    if (poses.heading) {
      turn = (poses.get_heading(row + 1) - poses.get_heading(row)) * bicycle.get_radians_per_unit();
    } else if (has_next_step(log, row + 1)) {
      // Two chords differ by the mean of their steps' turns.
      const Vector2 next =
          to_frame(delta, poses.get_position(row + 2) - poses.get_position(row + 1));
      turn = std::atan2(next.y, next.x);
      logged = std::midpoint(logged, log.actions(row + 1, 0));
    } else {
      continue;
    }
    const double angle =
        std::atan(bicycle.wheelbase * std::remainder(turn, full_turn) / compute_norm(delta));
    steering.add_pair(logged, angle / bicycle.get_radians_per_unit());
  }
  const double gain = steering.get_gain();
  if (std::abs(steering.get_correlation()) < 0.3 || (gain > 1.0 / 3 && gain < 3)) return;
  const std::string& name = log.action_names[0];
  if (gain > -3 && gain < -1.0 / 3) {
    throw InputError(
        "{}: a positive '{}' turns right in the log and left in the world. Multiply "
        "demonstrations.scale by -1",
        prefix, name);
  }
  const double converted_gain =
      std::abs(gain) * (bicycle.radians ? 360 / full_turn : full_turn / 360);
  throw InputError(
      "{}: the log turns as if '{}' were {:.3g} times as large{}. Multiply demonstrations.scale by "
      "{:.3g}, or correct world.vehicle.wheelbase",
      prefix, name, gain,
      std::abs(converted_gain - 1) > 0.3 ? ""
      : bicycle.radians                  ? ", so it is likely in degrees"
                                         : ", so it is likely in radians",
      gain);
}

/// Checks each action against its component of the displacement. An action may span several rows.
void check_vehicle(const PointMover& /*mover*/, const World& world, const Demonstrations& log,
                   std::span<const LoggedTransition> moves) {
  const std::array columns = {*find_world_column(world, "step_x", log.action_names),
                              *find_world_column(world, "step_y", log.action_names)};
  std::array<OriginRegression, 2> parts;
  OriginRegression direct, swapped;
  for (const auto& [row, delta] : moves) {
    for (const std::size_t i : {0, 1}) {
      const double action = log.actions(row, columns[i]);
      parts[i].add_pair(action, i == 0 ? delta.x : delta.y);
      direct.add_pair(action, i == 0 ? delta.x : delta.y);
      swapped.add_pair(action, i == 0 ? delta.y : delta.x);
    }
  }
  if (swapped.get_correlation() > 0.7 &&
      1 - swapped.get_correlation() < (1 - direct.get_correlation()) / 3) {
    throw InputError("{}: '{}' moves y and '{}' moves x. Swap them under world.columns", prefix,
                     log.action_names[columns[0]], log.action_names[columns[1]]);
  }
  for (const std::size_t i : {0, 1}) {
    const double gain = parts[i].get_gain();
    if (std::abs(parts[i].get_correlation()) < 0.5 || (gain > 1.0 / 50 && gain < 3)) continue;
    throw InputError(
        "{}: the displacement is {:.3g} times '{}', which suggests {}. Multiply that action's "
        "demonstrations.scale by {:.3g}",
        prefix, gain, log.action_names[columns[i]], gain < 0 ? "a flipped sign" : "another unit",
        gain);
  }
}

}  // namespace

void check_motion(const World& world, const Demonstrations& log) {
  const std::vector<LoggedTransition> moves = sample_transitions(world, log);
  if (moves.empty()) return;
  std::visit([&](const auto& vehicle) { check_vehicle(vehicle, world, log, moves); },
             world.vehicle);
}

int estimate_rows_per_step(const World& world, const Demonstrations& log) {
  const std::vector<LoggedTransition> moves = sample_transitions(world, log);
  if (moves.empty()) return 1;
  const auto stride = std::visit(
      [&](const auto& vehicle) { return vehicle.get_stride(world.time_step); }, world.vehicle);
  const auto get_action = [&](std::size_t row, const char* part) {
    return log.actions(row, *find_world_column(world, part, log.action_names));
  };
  double world_distance = 0;
  double logged_distance = 0;
  for (const auto& [row, delta] : moves) {
    world_distance +=
        stride ? *stride : compute_norm({get_action(row, "step_x"), get_action(row, "step_y")});
    logged_distance += compute_norm(delta);
  }
  return static_cast<int>(std::clamp(std::round(world_distance / logged_distance), 1.0, 100.0));
}

}  // namespace policyfit
