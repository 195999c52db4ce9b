#pragma once

#include <memory>

#include "core/random.hpp"
#include "data/demonstrations.hpp"
#include "simulation/summary.hpp"

namespace policyfit {

struct StepResult {
  double reward = 0;
  bool is_done = false;
};

/// The state of episodes that advance in lockstep. Each environment has its own subclass.
class EpisodeBatch {
 public:
  virtual ~EpisodeBatch() = default;

  virtual void write_observation(std::size_t episode, std::span<double> observation) const = 0;
  /// Advances each of `episodes`, none of which is done, by its row of `actions`.
  virtual std::vector<StepResult> step(std::span<const std::size_t> episodes, const Matrix& actions,
                                       RandomStream& random) = 0;
  /// Called once the episode is done, or has reached `max_steps`.
  virtual EpisodeScore get_score(std::size_t episode) const = 0;
  /// Appends a row for `Demonstrations::states`, if the environment exposes its state.
  virtual void append_state(std::size_t /*episode*/, Matrix& /*states*/) const {}
};

struct BatchSetup {
  std::size_t first_episode = 0;  ///< The index within the rollouts.
  std::size_t episode_count = 1;
  RandomStream starts{0};   ///< For the initial states.
  RandomStream actions{0};  ///< For the agent's noise; `reset` may reseed it.
  std::uint64_t seed = 0;   ///< For a simulator that has its own generator; episode i adds i.
};

/// One recorded episode, with a row per step. Observations and actions have the agent's columns.
struct Trajectory {
  Matrix observations, actions, rewards;
  Matrix states;  ///< Also has the final state; empty if the environment exposes none.
  std::optional<Outcome> outcome;
};

struct ColumnNames {
  std::vector<std::string> observations;
  std::vector<std::string> actions;
};

struct EnvironmentSpec {
  ColumnNames columns;
  std::size_t episode_count = 1;  ///< Per policy and action mode.
  int max_steps = 1;
  std::size_t batch_size = 512;       ///< The maximum; it determines the random streams.
  std::size_t csv_episode_count = 1;  ///< With sampled actions; a quarter as many use the mean.
  double action_limit = infinity;     ///< The magnitude at which actions saturate.
  bool is_parallel = true;            ///< Else batches run one at a time, on the calling thread.
  /// Whether a policy's inputs are first permuted to the order of `columns`; affects only rounding.
  bool reorders_inputs = false;
};

/// A simulator in which policies run in closed loop.
class Environment {
 public:
  explicit Environment(EnvironmentSpec specification) : spec(std::move(specification)) {}
  virtual ~Environment() = default;

  /// Starts a batch of episodes, which must not outlive the environment.
  virtual std::unique_ptr<EpisodeBatch> reset(BatchSetup& setup) const = 0;

  /// The trajectory CSV's column names and values. By default: observations, actions and reward.
  virtual std::pair<std::vector<std::string>, Matrix> tabulate_trajectory(
      const Trajectory& trajectory, const ColumnNames& agent) const;
  /// Adds to recorded `rows` what can be derived only from whole episodes.
  virtual void annotate_rows(Demonstrations& /*rows*/) const {}
  /// The number of episodes with which to try collecting `row_count` rows; it grows with `attempt`.
  virtual std::size_t estimate_episode_count(std::size_t /*row_count*/, int attempt) const {
    return std::size_t{16} << (2 * attempt);
  }

  const EnvironmentSpec spec;
};

/// The index among an environment's columns of each of an agent's.
struct ColumnMapping {
  std::vector<std::size_t> observations;
  std::vector<std::size_t> actions;
};

/// Matches by name if `environment` has all of the agent's names, and otherwise by position. An
/// agent may omit observations, but not actions. Throws InputError.
ColumnMapping map_columns(const ColumnNames& agent, const ColumnNames& environment);

inline void append_row(Matrix& matrix, std::span<const double> row) {
  matrix.values.insert(matrix.values.end(), row.begin(), row.end());
  matrix.columns = row.size();
  ++matrix.rows;
}

}  // namespace policyfit
