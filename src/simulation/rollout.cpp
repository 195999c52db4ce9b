#include "simulation/rollout.hpp"

#include <numeric>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "data/csv_writer.hpp"

namespace policyfit {
namespace {

/// One batch's part of the rollouts, with counts in place of the summary.
struct BatchResult : Rollouts {
  RolloutAccumulator counts;
};

BatchResult run_batch(const Environment& environment, Agent agent, const ColumnMapping& map,
                      BatchSetup setup, const RolloutOptions& options) {
  const std::unique_ptr<EpisodeBatch> batch = environment.reset(setup);
  RandomStream disturbance = setup.actions.make_child("disturbance");
  std::vector<std::size_t> active(setup.episode_count);
  std::iota(active.begin(), active.end(), 0);
  std::vector<int> lengths(active.size());
  std::vector<double> observation(environment.spec.columns.observations.size());
  BatchResult result;
  if (options.record_trajectories) result.trajectories.resize(active.size());

  for (int step = 0; step < environment.spec.max_steps && !active.empty(); ++step) {
    throw_if_interrupted();
    Matrix observations(active.size(), map.observations.size());
    for (std::size_t row = 0; row < active.size(); ++row) {
      batch->write_observation(active[row], observation);
      for (std::size_t i = 0; i < observations.columns; ++i) {
        observations(row, i) = observation[map.observations[i]];
        if (std::isfinite(observations(row, i))) continue;
        throw InputError("the observation '{}' is {} at step {} of the episode with seed {}",
                         agent.columns.observations[i], observations(row, i), step,
                         setup.seed + active[row]);
      }
      if (options.record_trajectories)
        batch->append_state(active[row], result.trajectories[active[row]].states);
    }
    const Matrix selected = agent.select_actions({observations, active, *batch}, setup.actions);
    Matrix actions(active.size(), map.actions.size());
    if (selected.rows != actions.rows || selected.columns != actions.columns) {
      throw std::invalid_argument(fmt::format("select_actions returned [{}, {}], expected [{}, {}]",
                                              selected.rows, selected.columns, actions.rows,
                                              actions.columns));
    }
    for (std::size_t row = 0; row < active.size(); ++row) {
      for (std::size_t a = 0; a < actions.columns; ++a)
        actions(row, map.actions[a]) = selected(row, a);
      if (const auto& band = options.band; band && step == 0)
        result.counts.add_first_action(selected(row, band->action), band->between);
    }
    const std::vector<StepResult> step_results = batch->step(active, actions, disturbance);
    std::size_t active_count = 0;
    for (std::size_t row = 0; row < active.size(); ++row) {
      const std::size_t episode = active[row];
      ++lengths[episode];
      if (!step_results[row].is_done) active[active_count++] = episode;
      if (!options.record_trajectories) continue;
      append_row(result.trajectories[episode].observations, observations.row(row));
      append_row(result.trajectories[episode].actions, selected.row(row));
      append_row(result.trajectories[episode].rewards, {&step_results[row].reward, 1});
    }
    active.resize(active_count);
  }

  for (std::size_t episode = 0; episode < setup.episode_count; ++episode) {
    EpisodeScore score = batch->get_score(episode);
    if (score.episode_return) {
      result.returns.push_back(*score.episode_return);
      result.lengths.push_back(lengths[episode]);
    }
    if (options.record_trajectories) {
      batch->append_state(episode, result.trajectories[episode].states);
      result.trajectories[episode].outcome = score.outcome;
    }
    result.counts.add_episode(std::move(score));
  }
  return result;
}

}  // namespace

Rollouts run_episodes(const Environment& environment, const Agent& agent, RandomStream random,
                      const RolloutOptions& options) {
  const EnvironmentSpec& spec = environment.spec;
  const ColumnMapping map = map_columns(agent.columns, spec.columns);
  const std::size_t episode_count = options.episode_count.value_or(spec.episode_count);
  const std::size_t batch_count = (episode_count + spec.batch_size - 1) / spec.batch_size;
  // Many simulators pass their seed on as a 32-bit integer.
  const std::uint64_t seed =
      options.first_seed.value_or(RandomStream(random).draw_index(1U << 30U));
  // The limit bounds the memory for results that are not yet merged.
  const std::size_t max_concurrent = spec.is_parallel ? 256 : 1;
  Rollouts rollouts;
  RolloutAccumulator counts;
  for (std::size_t first = 0; first < batch_count; first += max_concurrent) {
    std::vector<BatchResult> results(std::min(max_concurrent, batch_count - first));
    const auto run_index = [&](std::size_t i) {
      const std::size_t offset = (first + i) * spec.batch_size;
      const BatchSetup setup{.first_episode = offset,
                             .episode_count = std::min(spec.batch_size, episode_count - offset),
                             .starts = random.make_child("starts", first + i),
                             .actions = random.make_child("actions", first + i),
                             .seed = seed + offset};
      results[i] = run_batch(environment, agent, map, setup, options);
    };
    results.size() == 1 ? run_index(0) : parallel_for(results.size(), run_index);
    for (BatchResult& result : results) {
      counts.add_counts(result.counts);
      std::ranges::move(result.returns, std::back_inserter(rollouts.returns));
      std::ranges::move(result.lengths, std::back_inserter(rollouts.lengths));
      std::ranges::move(result.trajectories, std::back_inserter(rollouts.trajectories));
    }
  }
  rollouts.summary = counts.make_summary();
  return rollouts;
}

Demonstrations join_trajectories(const Environment& environment, const ColumnNames& agent,
                                 std::vector<Trajectory> trajectories) {
  Demonstrations rows{.observation_names = agent.observations, .action_names = agent.actions};
  for (std::uint32_t episode = 0; episode < trajectories.size(); ++episode) {
    const Trajectory trajectory = std::move(trajectories[episode]);  // Frees it as `rows` grow.
    for (std::size_t step = 0; step < trajectory.actions.rows; ++step) {
      append_row(rows.observations, trajectory.observations.row(step));
      append_row(rows.actions, trajectory.actions.row(step));
      if (trajectory.states.rows > 0) append_row(rows.states, trajectory.states.row(step));
    }
    rows.episodes.resize(rows.row_count(), episode);
  }
  environment.annotate_rows(rows);
  return rows;
}

std::string write_trajectory_csv(const Environment& environment, const Agent& sampling,
                                 const Agent& on_mean, RandomStream random) {
  std::string csv;
  std::size_t episode = 0;
  const auto append_episodes = [&](const Agent& agent, std::string_view mode, std::size_t count) {
    const Rollouts rollouts = run_episodes(environment, agent, random,
                                           {.episode_count = count, .record_trajectories = true});
    for (const Trajectory& trajectory : rollouts.trajectories) {
      const auto [names, table] = environment.tabulate_trajectory(trajectory, agent.columns);
      const std::optional<Outcome> outcome = trajectory.outcome;
      if (csv.empty()) {
        csv = outcome ? "episode,acting,outcome,step" : "episode,acting,step";
        for (const std::string& name : names) csv += ',' + format_csv_cell(name);
        csv += '\n';
      }
      std::string prefix = fmt::format("{},{},", episode++, mode);
      if (outcome) (prefix += outcome_names.at(static_cast<std::size_t>(*outcome))) += ',';
      for (std::size_t step = 0; step < table.rows; ++step) {
        csv += prefix + std::to_string(step);
        for (const double value : table.row(step)) append_csv_number(csv += ',', value);
        csv += '\n';
      }
    }
  };
  append_episodes(sampling, "sampled", environment.spec.csv_episode_count);
  append_episodes(on_mean, "mean", (environment.spec.csv_episode_count + 3) / 4);
  return csv;
}

}  // namespace policyfit
