#pragma once

#include <functional>

#include "simulation/environment.hpp"

namespace policyfit {

/// The episodes of one batch that are not done, with a row for each.
struct AgentInput {
  const Matrix& observations;
  std::span<const std::size_t> episodes;  ///< Each row's index in `batch`.
  const EpisodeBatch& batch;
};

struct Agent {
  ColumnNames columns;
  /// Returns [rows, actions]. Each batch calls its own copy, which may therefore keep state per
  /// episode. Batches may run on several threads.
  std::function<Matrix(const AgentInput& input, RandomStream& noise)> select_actions;
};

/// The range of one of the agent's actions that `first_decision_rate` counts.
struct DecisionBand {
  Interval between;
  std::size_t action = 0;
};

struct RolloutOptions {
  std::optional<std::size_t> episode_count;  ///< By default the environment's.
  bool record_trajectories = false;
  std::optional<DecisionBand> band;
  std::optional<std::uint64_t> first_seed;  ///< Of `BatchSetup::seed`; by default random.
};

struct Rollouts {
  RolloutSummary summary;
  std::vector<double> returns;  ///< Of each episode that has a return, with its step count.
  std::vector<int> lengths;
  std::vector<Trajectory> trajectories;
};

/// The result is independent of the thread count, and equal `random` gives all agents equal starts.
/// Throws InputError if the columns do not match, or an observation is not finite.
Rollouts run_episodes(const Environment& environment, const Agent& agent, RandomStream random,
                      const RolloutOptions& options = {});

/// Concatenates an agent's `trajectories`, as one episode each.
Demonstrations join_trajectories(const Environment& environment, const ColumnNames& agent,
                                 std::vector<Trajectory> trajectories);

/// Runs a few episodes of a policy's two agents; docs/world.md lists the columns.
std::string write_trajectory_csv(const Environment& environment, const Agent& sampling,
                                 const Agent& on_mean, RandomStream random);

}  // namespace policyfit
