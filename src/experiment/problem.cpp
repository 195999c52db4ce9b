#include "experiment/problem.hpp"

#include "core/parallel.hpp"
#include "data/windows.hpp"
#include "objectives/objective.hpp"
#include "simulation/columns.hpp"
#include "targets/density_target.hpp"
#include "targets/function_target.hpp"
#include "training/standardisation.hpp"
#include "training/vehicle_dynamics.hpp"

namespace policyfit {
namespace {

/// The period of each windowed observation column: a full turn for an angle, otherwise 0.
std::vector<double> get_window_periods(const World& world, const Demonstrations& steps,
                                       Window window) {
  const std::vector<double> step_periods = get_periods(world, steps.observation_names);
  std::vector<double> periods = step_periods;
  for (int step = 0; step < window.history; ++step) {
    periods.insert(periods.end(), step_periods.begin(), step_periods.end());
    periods.resize(periods.size() + steps.actions.columns);
  }
  return periods;
}

struct TrainingDataBuilder {
  const Scenario& scenario;
  const Problem& problem;
  const Extensions& extensions;
  torch::Device device;
  Window window{};
  bool needs_density = true;
  BlockingMode blocking = choose_blocking_mode(*problem.demonstrations);

  TrainingData build_from_rows(const Demonstrations& rows, RandomStream random,
                               const Progress& progress) const {
    TrainingData result{.data = make_cross_validation(scenario, rows, blocking, random, window),
                        .has_custom_target = extensions.target != nullptr};
    TrainingSet& set = result.data.full_set;
    if (!needs_density) {
      progress.advance(1);
    } else if (scenario.density.fitted) {
      result.fitted = fit_density(result.data, scenario.density, random, device, progress);
      set.target = std::make_shared<DensityTarget>(result.fitted->policy, set.observations);
    } else {
      set.target = problem.source->make_target(set);
    }
    if (result.has_custom_target) set_custom_target(set, extensions);
    return result;
  }

  TrainingData build_with_resamples(const Progress& progress) const {
    const RandomStream random(scenario.seed);
    const std::size_t resample_count = scenario.resample ? scenario.seeds : 0;
    const Progress part = progress.make_subtask(1.0 / static_cast<double>(resample_count + 1));
    TrainingData result = build_from_rows(*problem.training, random.make_child("density"), part);
    result.resamples.resize(resample_count);
    parallel_for(resample_count, [&](std::size_t seed) {
      const RandomStream seed_random = random.make_child("resample", seed);
      const Demonstrations rows =
          problem.source->resample_rows(*problem.training, blocking, seed_random, window);
      result.resamples[seed] = build_from_rows(rows, seed_random.make_child("density"), part).data;
      result.resamples[seed].copy_screening(result.data);
    });
    return result;
  }
};

/// Selects the rows at risk and the plotted episode, and subsamples the test rows.
void select_test_subsets(TestSet& test) {
  if (const auto at_risk = test.rows.at_risk.empty() ? std::nullopt : select_band_rows(test.rows))
    test.at_risk = subsample_rows(*at_risk, max_test_rows);
  if (test.source != TestSource::training && !test.rows.episodes.empty()) {
    constexpr std::size_t max_plotted_steps = 300;
    RowIndices longest = std::ranges::max(split_into_blocks(test.rows, BlockingMode::episodes), {},
                                          &RowIndices::size);
    longest.resize(std::min(longest.size(), max_plotted_steps));
    test.episode = select_rows(test.rows, longest);
  }
  test.rows = subsample_rows(test.rows, max_test_rows);
  if (test.rows.at_risk.empty()) test.at_risk = test.rows;
}

Problem load_problem_rows(const Scenario& scenario, const RunInputs& inputs) {
  Problem problem{.source = inputs.make_source(scenario)};
  problem.demonstrations = problem.source->load_rows(make_demonstration_stream(scenario));
  problem.training = problem.demonstrations;
  return problem;
}

}  // namespace

CrossValidation make_cross_validation(const Scenario& scenario, const Demonstrations& rows,
                                      BlockingMode blocking, RandomStream random, Window window) {
  const auto subsample = rows.row_count() > max_training_rows
                             ? std::optional(subsample_rows(rows, max_training_rows))
                             : std::nullopt;
  const Demonstrations& steps = subsample ? *subsample : rows;
  const auto windows =
      window != Window() ? std::optional(apply_window(steps, window)) : std::nullopt;
  const Demonstrations& samples = windows ? *windows : steps;

  std::optional<double> sd_floor = scenario.density.sd_floor;
  if (const auto limit = make_source(scenario.demonstrations)->get_max_sd_floor();
      limit && !scenario.density.fitted)
    sd_floor = std::min(sd_floor.value_or(infinity), *limit);
  Standardisation standardisation = fit_standardisation(samples, sd_floor);
  // A known density is linear in its observations, even in an angle.
  if (scenario.world && !get_capabilities(scenario.demonstrations).has_known_density) {
    set_angles(standardisation.observations, samples,
               get_window_periods(*scenario.world, steps, window));
  }

  TrainingSet set = make_training_set(samples, standardisation);
  if (scenario.world && samples.states.rows > 0 && !windows)
    set.paths = std::make_shared<PathSpace>(make_vehicle_dynamics(*scenario.world, samples),
                                            samples.states, standardisation);
  // Folds are assigned from the single steps, so that they are the same for every window.
  CrossValidation data(steps, blocking, std::move(set), random.make_child("folds"));
  data.has_history = window.history > 0;
  return data;
}

void set_custom_target(TrainingSet& set, const Extensions& extensions) {
  set.target = std::make_shared<FunctionTarget>(extensions.target, set.standardisation,
                                                set.observations, set.actions);
}

TrainingData prepare_config_data(const Scenario& scenario, const Config& config,
                                 const Problem& problem, const Extensions& extensions,
                                 torch::Device device, const Progress& progress) {
  // A mixture's starts come from the density, whatever its objective reads.
  const bool uses_density =
      config.policy.components > 1 || find_objective(config.objective.type).needs_target();
  const TrainingDataBuilder builder{
      .scenario = scenario,
      .problem = problem,
      .extensions = extensions,
      .device = device,
      .window = config.policy.window,
      .needs_density = uses_density && !extensions.target && !config.training.dagger};
  return builder.build_with_resamples(progress);
}

Problem prepare_fit_problem(const Scenario& scenario, const RunInputs& inputs, torch::Device device,
                            const Progress& progress) {
  Problem problem = load_problem_rows(scenario, inputs);
  // `train_seeds` prepares the data of a config that has a window.
  if (const Config& config = scenario.compare.at(0); config.policy.window == Window()) {
    static_cast<TrainingData&>(problem) =
        prepare_config_data(scenario, config, problem, inputs.extensions, device, progress);
  }
  return problem;
}

bool is_same_problem(const Scenario& first, const Scenario& second) {
  // Unless the demonstrations are simulated, the options that only affect evaluation are ignored.
  const auto get_training_world = [](const Scenario& scenario) {
    std::optional<World> world = scenario.world;
    if (!world || get_capabilities(scenario.demonstrations).is_simulated) return world;
    world->obstacles.clear();
    world->edges.reset();
    world->max_steps = 0;
    world->rollouts = 0;
    if (world->track) world->track->laps = 0;
    return world;
  };
  return first.seed == second.seed && first.demonstrations == second.demonstrations &&
         first.test == second.test && first.density == second.density &&
         first.resample == second.resample && (!first.resample || first.seeds == second.seeds) &&
         get_training_world(first) == get_training_world(second);
}

Problem prepare_problem(const Scenario& scenario, const RunInputs& inputs, torch::Device device,
                        const Progress& progress) {
  Problem problem = load_problem_rows(scenario, inputs);
  auto [training, test] = problem.source->split_rows(
      problem.demonstrations, RandomStream(scenario.seed).make_child("judged"));
  problem.training = training;
  const TrainingDataBuilder builder{scenario, problem, inputs.extensions, device};
  static_cast<TrainingData&>(problem) = builder.build_with_resamples(progress);

  const SourceCapabilities capabilities = get_capabilities(scenario.demonstrations);
  if (scenario.resample && capabilities.is_recorded)
    problem.bootstrap_block_count = make_bootstrap_blocks(*training, builder.blocking).size();
  if (capabilities.has_known_density) {
    problem.source->set_reference(test, problem.data.full_set.standardisation);
  } else {
    test.reference = problem.fitted->policy;
  }
  if (test.source == TestSource::training) {
    const Demonstrations rows = subsample_rows(*training, max_training_rows);
    for (const Fold& fold :
         std::span(problem.data.folds).first(problem.fitted->fold_policies.size()))
      problem.fold_rows.push_back(subsample_rows(select_blocks(rows, fold.parts), max_test_rows));
  }
  select_test_subsets(test);
  problem.test = std::move(test);
  return problem;
}

}  // namespace policyfit
