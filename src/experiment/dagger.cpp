#include "experiment/dagger.hpp"

#include "core/parallel.hpp"
#include "data/windows.hpp"
#include "evaluation/closed_loop.hpp"
#include "targets/density_target.hpp"

namespace policyfit {
namespace {

/// The cumulative label count after each round. The budget is split evenly, except that round 0
/// gets at most `demonstration_count`.
std::vector<std::size_t> schedule_labels(const DaggerOptions& options,
                                         std::size_t demonstration_count) {
  const auto rounds = static_cast<std::size_t>(options.rounds);
  const std::size_t budget = std::max(
      options.labels.value_or(std::min(demonstration_count, max_training_rows)), rounds + 1);
  const std::size_t first = std::min(demonstration_count, budget / (rounds + 1));
  std::vector<std::size_t> labels(rounds + 1);
  for (std::size_t round = 0; round <= rounds; ++round) {
    labels[round] = first + (budget - first) * round / rounds;
  }
  return labels;
}

/// At least `row_count` of the states that `policy` visits, in its columns.
Demonstrations collect_states(const Environment& environment, const Policy& policy,
                              std::size_t row_count, RandomStream random) {
  const Agent agent = make_agent(environment, policy, ActionMode::sampled);
  Demonstrations rows;
  for (int attempt = 0; rows.row_count() < row_count; ++attempt) {
    const RolloutOptions options{
        .episode_count = environment.estimate_episode_count(row_count, attempt),
        .record_trajectories = true};
    rows = join_trajectories(environment, agent.columns,
                             run_episodes(environment, agent, random, options).trajectories);
  }
  // Undoes `EnvironmentSpec::reorders_inputs`.
  const auto indices = map_columns(get_step_columns(policy), agent.columns).observations;
  const Matrix unordered = rows.observations;
  for (std::size_t row = 0; row < unordered.rows; ++row) {
    for (std::size_t i = 0; i < indices.size(); ++i)
      rows.observations(row, i) = unordered(row, indices[i]);
  }
  return rows;
}

/// Adds visited states with the expert's actions, until there are `total` rows.
void add_labels(Demonstrations& labelled, std::size_t total, const Scenario& scenario,
                const DemonstrationSource& source, const Extensions& extensions,
                const Policy& policy, RandomStream random) {
  if (total <= labelled.row_count()) return;
  const std::size_t count = total - labelled.row_count();
  Demonstrations rows = collect_states(*scenario.make_environment(extensions.make_environment),
                                       policy, count, random.make_child("visits"));
  add_context(rows, policy.architecture.window);
  rows = subsample_rows(rows, count);
  rows.actions = extensions.expert ? extensions.expert(rows.observations, labelled.actions.columns)
                                   : source.label_states(rows.states, random.make_child("labels"));
  const std::vector<Interval>& bounds = policy.architecture.bounds;
  for (std::size_t i = 0; !bounds.empty() && i < rows.actions.values.size(); ++i) {
    const auto [low, high] = bounds[i % bounds.size()];
    rows.actions.values[i] = std::clamp(rows.actions.values[i], low, high);
  }
  append_rows(labelled, rows);
}

/// Fits a density to each set, all with the hyperparameters selected on the first.
Hyperparameters add_densities(std::span<CrossValidation> data, const DensityOptions& options,
                              RandomStream random, torch::Device device) {
  FittedDensity first = fit_density(data[0], options, random, device, {});
  std::vector<TrainingJob> jobs;
  for (CrossValidation& seed_data : data.subspan(1))
    jobs.push_back({&seed_data, random.make_child("seed", jobs.size())});
  const std::vector<TrainingState> others = fit_policies(jobs, first.hyperparameters);
  for (std::size_t seed = 0; seed < data.size(); ++seed) {
    if (seed > 0 && others[seed - 1].has_diverged()) {
      throw std::runtime_error("fitting a density to DAgger's labels diverged");
    }
    TrainingSet& set = data[seed].full_set;
    set.target = std::make_shared<DensityTarget>(seed == 0 ? first.policy : others[seed - 1].policy,
                                                 set.observations);
  }
  return std::move(first.hyperparameters);
}

/// Trains one policy on each seed's labels, with hyperparameters selected on the first seed's.
TrainedSeeds train_round(const Scenario& scenario, const Config& config,
                         const Extensions& extensions, std::span<const Demonstrations> labelled,
                         RandomStream random, torch::Device device) {
  std::vector<CrossValidation> data(labelled.size());
  parallel_for(data.size(), [&](std::size_t seed) {
    data[seed] =
        make_cross_validation(scenario, labelled[seed], choose_blocking_mode(labelled[seed]),
                              random.make_child("data", seed), config.policy.window);
  });
  for (CrossValidation& seed_data : data) seed_data.copy_screening(data[0]);
  std::optional<Hyperparameters> density;
  if (extensions.target) {
    for (CrossValidation& seed_data : data) set_custom_target(seed_data.full_set, extensions);
  } else if (find_objective(config.objective.type).needs_target()) {
    density = add_densities(data, scenario.density, random.make_child("density"), device);
  }

  TrainedSeeds trained{.worse_optimum = std::vector(data.size(), false),
                       .selection = select_model(data[0], config.policy, config.objective,
                                                 config.training, density ? &*density : nullptr,
                                                 random.make_child("selection"), device)};
  trained.selection->forget_raced_start();
  std::vector<TrainingJob> jobs;
  jobs.reserve(data.size());
  for (const CrossValidation& seed_data : data)
    jobs.push_back({&seed_data, random.make_child("seed", jobs.size())});
  trained.fits = fit_policies(jobs, trained.selection->hyperparameters);
  for (TrainingState& fit : trained.fits) fit.data = nullptr;
  return trained;
}

/// The rounds before the last only collect labels, so they train for a short, fixed step count.
void shorten_training(Scenario& scenario, Config& config) {
  constexpr int steps = 2000;
  scenario.density.max_steps = std::min(scenario.density.max_steps, steps);
  const ObjectiveOptions& objective = config.objective;
  if (config.training.steps || find_objective(objective.type).uses_rollouts(objective)) return;
  config.training.steps = steps;
}

/// Runs the policies on the same episodes as the final evaluation.
DaggerRound evaluate_round(const Scenario& scenario, const Extensions& extensions,
                           std::span<const TrainingState> fits) {
  std::vector<RolloutSummary> summaries(fits.size());
  std::vector<std::vector<double>> returns(fits.size());
  parallel_for(fits.size(), [&](std::size_t seed) {
    if (fits[seed].has_diverged()) return;
    const auto environment = scenario.make_environment(extensions.make_environment);
    const Agent agent = make_agent(*environment, fits[seed].policy, ActionMode::sampled);
    const Rollouts rollouts =
        run_episodes(*environment, agent, make_rollout_stream(scenario, seed));
    summaries[seed] = rollouts.summary;
    summaries[seed].paths.clear();
    returns[seed] = rollouts.returns;
  });
  std::vector<double> all_returns;
  for (const auto& part : returns) all_returns.insert(all_returns.end(), part.begin(), part.end());
  DaggerRound round{.rollouts = pool_summaries(summaries)};
  if (!all_returns.empty()) round.mean_return = compute_mean(all_returns);
  return round;
}

/// The demonstrations from which one seed takes its labels for round 0.
Demonstrations get_initial_rows(const Scenario& scenario, const Problem& problem,
                                RandomStream random, Window window) {
  if (!scenario.resample) return *problem.training;
  return problem.source->resample_rows(
      *problem.training, choose_blocking_mode(*problem.demonstrations), random, window);
}

}  // namespace

TrainedSeeds train_by_dagger(const Scenario& scenario, const Config& config, const Problem& problem,
                             const Extensions& extensions, torch::Device device,
                             const Progress& progress) {
  const RandomStream random = RandomStream(scenario.seed).make_child("dagger");
  const std::vector<std::size_t> labels =
      schedule_labels(*config.training.dagger, problem.training->row_count());
  std::vector<Demonstrations> labelled(scenario.seeds);
  for (std::size_t seed = 0; seed < labelled.size(); ++seed) {
    const Demonstrations all = get_initial_rows(
        scenario, problem, random.make_child("resample", seed), config.policy.window);
    labelled[seed] =
        select_rows(all, get_complement_rows({}, std::min(labels[0], all.row_count())));
    trim_context(labelled[seed], config.policy.window);
  }

  Scenario short_scenario = scenario;
  Config short_config = config;
  shorten_training(short_scenario, short_config);
  TrainedSeeds trained;
  std::vector<DaggerRound> rounds;
  for (std::size_t round = 0; round < labels.size(); ++round) {
    parallel_for(trained.fits.size(), [&](std::size_t seed) {
      if (trained.fits[seed].has_diverged()) return;
      add_labels(labelled[seed], labels[round], scenario, *problem.source, extensions,
                 trained.fits[seed].policy,
                 random.make_child("round", round).make_child("seed", seed));
    });
    const bool is_last = round + 1 == labels.size();
    trained = train_round(is_last ? scenario : short_scenario, is_last ? config : short_config,
                          extensions, labelled, random.make_child("training", round), device);
    rounds.push_back(evaluate_round(scenario, extensions, trained.fits));
    rounds.back().label_count = labels[round];
    progress.advance(1.0 / static_cast<double>(labels.size()));
  }
  trained.dagger_rounds = std::move(rounds);
  return trained;
}

}  // namespace policyfit
