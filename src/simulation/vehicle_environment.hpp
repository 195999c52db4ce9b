#pragma once

#include "simulation/rollout.hpp"
#include "simulation/vehicle_episode.hpp"

namespace policyfit {

/// The reward is 1 on success, and otherwise 0. Episodes are scored by their outcome alone.
struct VehicleBatch final : EpisodeBatch {
  VehicleBatch(const WorldGeometry& geometry, BatchSetup& setup);

  void write_observation(std::size_t episode, std::span<double> observation) const override;
  std::vector<StepResult> step(std::span<const std::size_t> indices, const Matrix& actions,
                               RandomStream& random) override;
  EpisodeScore get_score(std::size_t index) const override { return episodes[index].get_score(); }
  void append_state(std::size_t episode, Matrix& states) const override;

  const VehicleModel& model;
  std::vector<VehicleEpisode> episodes;
};

class VehicleEnvironment final : public Environment {
 public:
  explicit VehicleEnvironment(World world);
  VehicleEnvironment(const VehicleEnvironment&) = delete;

  std::unique_ptr<EpisodeBatch> reset(BatchSetup& setup) const override {
    return std::make_unique<VehicleBatch>(geometry_, setup);
  }
  /// All state variables and the actions, and a last row with the final state.
  std::pair<std::vector<std::string>, Matrix> tabulate_trajectory(
      const Trajectory& trajectory, const ColumnNames& agent) const override;
  /// Marks each episode's first row as at risk, and computes the remaining distances.
  void annotate_rows(Demonstrations& rows) const override;
  /// Rollouts are cheaper than labels, so this aims at four times `row_count`.
  std::size_t estimate_episode_count(std::size_t row_count, int attempt) const override {
    return std::max<std::size_t>(4 * row_count / spec.max_steps, 32) << attempt;
  }

 private:
  World world_;
  WorldGeometry geometry_;
};

/// Scores a log's episodes: from row to row, and then by the last action. There is no step limit,
/// and on a closed track an episode without an event is a success. None without episodes, or
/// without x and y among the observations. `band.action` is a column of `log`.
std::optional<RolloutSummary> replay_log(const World& world, const Demonstrations& log,
                                         std::optional<DecisionBand> band = {});

}  // namespace policyfit
