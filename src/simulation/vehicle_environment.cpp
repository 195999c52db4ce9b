#include "simulation/vehicle_environment.hpp"

#include "data/subsets.hpp"
#include "simulation/states.hpp"

namespace policyfit {
namespace {

using PathRecording = VehicleEpisode::PathRecording;

EnvironmentSpec make_spec(const World& world) {
  constexpr std::size_t max_csv_rows = 5000;
  const auto get_limit = [](const auto& vehicle) { return vehicle.get_action_limit(); };
  return {.columns = {get_observation_names(world), get_action_names(world)},
          .episode_count = world.rollouts,
          .max_steps = world.max_steps,
          .csv_episode_count = std::min(
              world.rollouts, std::clamp<std::size_t>(max_csv_rows / world.max_steps, 4, 32)),
          .action_limit = std::visit(get_limit, world.vehicle),
          .reorders_inputs = true};
}

/// The action at `row` in the world's order; none unless all of its columns were logged.
std::optional<std::vector<double>> read_action(const World& world, const Demonstrations& log,
                                               std::size_t row) {
  std::vector<double> action;
  for (const std::string& part : get_action_variables(world)) {
    const std::optional<std::size_t> column = find_world_column(world, part, log.action_names);
    if (!column) return std::nullopt;
    action.push_back(log.actions(row, *column));
  }
  return action;
}

}  // namespace

VehicleBatch::VehicleBatch(const WorldGeometry& geometry, BatchSetup& setup)
    : model(geometry.model) {
  episodes.reserve(setup.episode_count);
  for (std::size_t i = 0; i < setup.episode_count; ++i) {
    episodes.emplace_back(
        geometry, geometry.sample_start(setup.starts),
        setup.first_episode + i < max_recorded_paths ? PathRecording::on : PathRecording::off);
  }
}

void VehicleBatch::write_observation(std::size_t episode, std::span<double> observation) const {
  model.write_observation(episodes[episode].get_pose(), episodes[episode].frenet().along,
                          observation);
}

std::vector<StepResult> VehicleBatch::step(std::span<const std::size_t> indices,
                                           const Matrix& actions, RandomStream& random) {
  std::vector<StepResult> step_results(indices.size());
  for (std::size_t row = 0; row < indices.size(); ++row) {
    VehicleEpisode& episode = episodes[indices[row]];
    episode.step(actions.row(row), random);
    step_results[row] = {episode.is_success() ? 1.0 : 0.0, episode.is_done()};
  }
  return step_results;
}

void VehicleBatch::append_state(std::size_t episode, Matrix& states) const {
  const auto [position, heading] = episodes[episode].get_pose();
  append_row(states, std::array<double, state::column_count>{position.x, position.y, heading,
                                                             episodes[episode].frenet().along});
}

VehicleEnvironment::VehicleEnvironment(World world)
    : Environment(make_spec(world)), world_(std::move(world)), geometry_(world_) {}

std::pair<std::vector<std::string>, Matrix> VehicleEnvironment::tabulate_trajectory(
    const Trajectory& trajectory, const ColumnNames& agent) const {
  World fully_observed = world_;
  fully_observed.columns.clear();
  std::vector<std::string> names = fully_observed.observe = get_state_variables(world_);
  const VehicleModel model(fully_observed, names);
  std::ranges::copy(get_action_variables(world_), std::back_inserter(names));
  const ColumnMapping map = map_columns(agent, spec.columns);
  const Matrix& states = trajectory.states;
  Matrix table(states.rows, names.size());
  for (std::size_t step = 0; step < table.rows; ++step) {
    model.write_observation(read_pose(states.row(step)), states(step, state::along),
                            table.row(step));
    for (std::size_t a = 0; a < map.actions.size(); ++a) {
      table(step, model.observation_count() + map.actions[a]) =
          step < trajectory.actions.rows ? trajectory.actions(step, a) : std::nan("");
    }
  }
  return {names, table};
}

void VehicleEnvironment::annotate_rows(Demonstrations& rows) const {
  for (std::size_t row = 0; row < rows.row_count(); ++row)
    rows.at_risk.push_back(row == 0 || !has_next_step(rows, row - 1));
  compute_remaining_distances(world_, rows);
}

std::optional<RolloutSummary> replay_log(const World& world, const Demonstrations& log,
                                         std::optional<DecisionBand> band) {
  const WorldGeometry geometry(world);
  const PoseLog poses(world, log);
  if (!poses.x || !poses.y || log.episodes.empty()) return std::nullopt;
  const auto get_pose = [&](std::size_t row) {
    return Pose{poses.get_position(row), poses.get_heading(row) * geometry.model.radians_per_unit};
  };
  const auto blocks = split_into_blocks(log, BlockingMode::episodes);
  // Logs are often sorted by route, so the recorded paths are spread over all episodes.
  const std::size_t path_stride = (blocks.size() + max_recorded_paths - 1) / max_recorded_paths;
  RolloutAccumulator counts;
  for (std::size_t index = 0; const RowIndices& rows : blocks) {
    if (band) counts.add_first_action(log.actions(rows[0], band->action), band->between);
    VehicleEpisode episode(geometry, get_pose(rows[0]),
                           index++ % path_stride == 0 ? PathRecording::on : PathRecording::off);
    for (std::size_t i = 1; i < rows.size() && !episode.is_done(); ++i) {
      const auto [position, heading] = get_pose(rows[i]);
      episode.move_to(position, poses.heading ? std::optional(heading) : std::nullopt);
    }
    // A log of laps may end anywhere.
    if (world.track && world.track->closed) episode.end_as_success();
    if (!episode.is_done()) {
      const auto last_action = read_action(world, log, rows.back());
      if (!last_action || (has_heading(world.vehicle) && !poses.heading)) return std::nullopt;
      episode.apply_action(*last_action);
    }
    counts.add_episode(episode.get_score());
  }
  return counts.make_summary();
}

}  // namespace policyfit
