#include "experiment/seeds.hpp"

#include "core/parallel.hpp"
#include "data/windows.hpp"
#include "experiment/dagger.hpp"
#include "scenario/config_options.hpp"
#include "targets/density_target.hpp"
#include "training/loss_evaluation.hpp"

namespace policyfit {
namespace {

/// The training loss of each snapshot on the test rows. It is only plotted, never used to select.
std::vector<std::array<double, 2>> compute_held_out_losses(const TrainingState& fit,
                                                           const TrainerConfig& recipe,
                                                           const Demonstrations& test) {
  constexpr int row_count = 2048;
  TrainingSet set = make_training_set(
      apply_window(subsample_rows(test, row_count), fit.policy.architecture.window),
      fit.data->standardisation);
  set.target = fit.data->target ? fit.data->target->clone_for_rows(set.observations) : nullptr;
  if (!set.target) set.target = fit.data->target;
  const Loss& loss = recipe.get_training_loss(fit.policy.architecture.head);
  std::vector<std::array<double, 2>> curve;
  for (const auto& [step, policy] : fit.snapshots) {
    const double value = evaluate_loss(policy, {&set, 1}, loss, row_count, recipe.tensor_options,
                                       PolicyMode::training)
                             .at(0);
    if (std::isfinite(value)) curve.push_back({static_cast<double>(step), value});
  }
  return curve;
}

/// The number of seeds that get a held-out loss curve. A path objective gets none, since its states
/// depend on the policy.
std::size_t count_held_out_curves(const Config& config, const Problem& problem) {
  constexpr double max_weight_count = 1e6;
  const bool has_curves = problem.test.source != TestSource::training &&
                          problem.test.rows.observations.columns > 0 &&
                          !find_objective(config.objective.type).uses_rollouts(config.objective) &&
                          count_weights(config.policy.hidden) < max_weight_count;
  return has_curves ? 3 : 0;
}

/// `training_data` is that of `problem`, in the config's window.
TrainedSeeds train_config(const TrainingData& training_data, const Scenario& scenario,
                          const Config& config, const Problem& problem, torch::Device device,
                          const Progress& progress) {
  const std::size_t fold_count = problem.fold_rows.size();
  const RandomStream random(scenario.seed);
  const bool shares_density =
      training_data.fitted && !scenario.resample && !training_data.has_custom_target;
  TrainedSeeds trained{.selection = select_model(
                           training_data.data, config.policy, config.objective, config.training,
                           shares_density ? &training_data.fitted->hyperparameters : nullptr,
                           random.make_child("selection"), device)};
  const Hyperparameters& hyperparameters = trained.selection->hyperparameters;
  if (scenario.resample || fold_count > 0) trained.selection->forget_raced_start();
  const double selection_fraction = trained.selection->on_held_out_rows ? 0.4 : 0;
  progress.advance(selection_fraction);

  const auto seeds = static_cast<std::size_t>(scenario.seeds);
  std::vector<TrainingJob> jobs;
  jobs.reserve(seeds + fold_count);
  for (std::size_t seed = 0; seed < seeds; ++seed)
    jobs.push_back({.data = &training_data.get_seed_data(seed),
                    .random = random.make_child("seed", seed),
                    .keeps_snapshots = seed < count_held_out_curves(config, problem)});
  const auto has_fold_density = [&](std::size_t fold) {
    return training_data.fitted && !training_data.has_custom_target &&
           fold < training_data.fitted->fold_policies.size();
  };
  for (std::size_t i = 0; i < fold_count; ++i) {
    jobs.push_back({&training_data.data, random.make_child("fold", i), i,
                    !has_fold_density(i) ? nullptr
                                         : std::make_shared<DensityTarget>(
                                               training_data.fitted->fold_policies[i],
                                               training_data.data.full_set.observations)});
  }
  // A multi-start search on each training set shows whether a fixed start ends in a local optimum.
  const bool has_fixed_start = config.training.start.kind != StartOptions::Kind::best;
  std::vector<TrainingJob> search_jobs;
  for (std::size_t seed = 0; has_fixed_start && seed < (scenario.resample ? seeds : 1); ++seed) {
    search_jobs.push_back({&training_data.get_seed_data(seed), random.make_child("search", seed)});
  }
  Hyperparameters search_hyperparameters = hyperparameters;
  search_hyperparameters.initialisation.start = {};
  std::vector<TrainingState> reference_fits;
  parallel_for(2, [&](std::size_t task) {
    if (task == 0)
      trained.fits =
          fit_policies(jobs, hyperparameters, progress.make_subtask(1 - selection_fraction));
    if (task == 1) reference_fits = fit_policies(search_jobs, search_hyperparameters);
  });

  for (TrainingState& fit : trained.fits) {
    if (fit.snapshots.empty() || fit.has_diverged()) continue;
    trained.held_out_losses.push_back(
        compute_held_out_losses(fit, hyperparameters.trainer, problem.test.rows));
    fit.snapshots.clear();
  }
  const auto by_fold = std::span(trained.fits).subspan(seeds);
  for (std::size_t i = 0;
       i < by_fold.size() && std::ranges::none_of(by_fold, &TrainingState::has_diverged); ++i)
    trained.by_fold.push_back(by_fold[i].policy);
  trained.fits.erase(trained.fits.begin() + scenario.seeds, trained.fits.end());
  if (has_fixed_start || hyperparameters.initialisation.has_local_optima ||
      config.policy.components > 1) {
    reference_fits.insert(reference_fits.end(), trained.fits.begin(), trained.fits.end());
  }
  for (const TrainingState& fit : trained.fits) {
    trained.worse_optimum.push_back(
        std::ranges::any_of(reference_fits, [&](const TrainingState& reference) {
          return reference.data == fit.data && clearly_worse(fit, reference);
        }));
  }
  return trained;
}

}  // namespace

TrainedSeeds train_seeds(const Scenario& scenario, const Config& config, const Problem& problem,
                         const RunInputs& inputs, torch::Device device, const Progress& progress) {
  if (config.saved) {
    progress.advance(1);
    return {.fits = {{.data = nullptr,
                      .random = RandomStream(scenario.seed),
                      .policy = inputs.get_saved_policy(*config.saved),
                      .start_name = "saved",
                      .objective = 0}},
            .worse_optimum = {false}};
  }
  if (config.training.dagger)
    return train_by_dagger(scenario, config, problem, inputs.extensions, device, progress);
  if (config.policy.window == Window())
    return train_config(problem, scenario, config, problem, device, progress);
  return train_config(prepare_config_data(scenario, config, problem, inputs.extensions, device,
                                          progress.make_subtask(0.3)),
                      scenario, config, problem, device, progress.make_subtask(0.7));
}

}  // namespace policyfit
