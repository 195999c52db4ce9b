#include "experiment/config_result.hpp"

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "data/column_statistics.hpp"
#include "evaluation/closed_loop.hpp"
#include "evaluation/held_out.hpp"
#include "evaluation/seed_statistics.hpp"
#include "experiment/checks.hpp"
#include "experiment/exact_study.hpp"
#include "model/predict.hpp"
#include "policy_files/saved_policy.hpp"
#include "report/notes.hpp"
#include "training/density.hpp"

namespace policyfit {
namespace {

/// The fitted density's coverage of the held-out rows, if it is below 0.8.
OptionalMetric find_low_coverage(const Problem& problem,
                                 const std::vector<BaselineResult>& baselines) {
  const OptionalMetric coverage =
      problem.fitted ? baselines.back().metrics["held_out_coverage"] : OptionalMetric();
  return coverage && *coverage < 0.8 ? coverage : OptionalMetric();
}

/// The demonstrations at risk; none if all rows or no rows are.
std::optional<Demonstrations> select_band_rows(const Problem& problem) {
  const bool is_subset = problem.test.at_risk && !problem.demonstrations->at_risk.empty();
  return is_subset ? select_band_rows(*problem.demonstrations) : std::nullopt;
}

DataDiagnostics diagnose_problem(const Scenario& scenario, const Problem& problem) {
  const Demonstrations& rows = *problem.demonstrations;
  const auto source = get_capabilities(scenario.demonstrations);
  DataDiagnostics data = source.has_known_density ? DataDiagnostics() : diagnose_data(rows);
  using enum DataDiagnostics::BandRowSelection;
  if (!rows.at_risk.empty()) data.at_risk = source.is_simulated ? first_decisions : marked;
  if (!problem.test.at_risk) data.at_risk = none;
  data.has_custom_target = problem.has_custom_target;
  if (rows.row_count() > max_training_rows) data.subsampled_row_count = max_training_rows;
  data.tested_on_training_rows =
      problem.test.source == TestSource::training && rows.observations.columns > 0;
  if (const auto& fitted = problem.fitted) {
    data.density_ignores_observations =
        fitted->hyperparameters.features == FeatureSet::none && rows.observations.columns > 0;
    if (fitted->misfit > max_misfit) data.density_misfit = fitted->misfit;
    data.density_replaces_known = source.has_known_density;
    data.density_is_one_gaussian = fitted->policy.architecture.components == 1;
  }
  return data;
}

std::optional<DecisionBand> get_decision_band(const CollisionCriteria& collision) {
  if (!collision.band) return std::nullopt;
  return DecisionBand{*collision.band, collision.action};
}

DemonstrationsResult describe_demonstrations(const Scenario& scenario, const Problem& problem,
                                             const Evaluator& evaluator) {
  const Demonstrations& rows = *problem.demonstrations;
  const auto source = get_capabilities(scenario.demonstrations);
  DemonstrationsResult result{.row_count = rows.row_count(),
                              .episode_count = rows.episode_count(),
                              .first_decisions = source.is_simulated,
                              .skipped = rows.skipped,
                              .notes = rows.notes};
  const auto add_moments = [](const Demonstrations& data, auto& means, auto& sds) {
    for (std::size_t a = 0; a < data.actions.columns; ++a) {
      const Gaussian overall = compute_column_moments(data.actions, a, data.weights);
      means.push_back(overall.mean);
      sds.push_back(overall.sd);
    }
  };
  add_moments(rows, result.mean, result.sd);
  if (const auto at_risk = select_band_rows(problem))
    add_moments(*at_risk, result.mean_at_risk, result.sd_at_risk);
  const std::optional<DecisionBand> band = get_decision_band(evaluator.collision);
  if (source.has_known_density) {
    result.band = evaluator.compute_reference_band_shares();
  } else if (band) {
    result.band = count_band_shares(rows, band->action, *evaluator.collision.band);
  }
  if (scenario.world) {
    result.rollouts = problem.source->summarise_episodes(*scenario.world, band,
                                                         make_demonstration_stream(scenario));
  }
  result.metrics.set_from_outcomes(
      {.band = scenario.world ? std::nullopt : result.band, .rollouts = result.rollouts}, {});
  if (const auto& reward = problem.test.reward)
    result.metrics["mean_reward"] = reward->density().compute_mean_reward();
  return result;
}

TrainingResult describe_training(const Hyperparameters& hyperparameters, const Policy& policy) {
  constexpr std::array features = {"none", "linear", "screened", "all"};
  return {.steps = hyperparameters.trainer.steps,
          .learning_rate = hyperparameters.trainer.learning_rate,
          .sharpness = hyperparameters.initialisation.sharpness,
          .weight_decay = hyperparameters.trainer.weight_decay,
          .features = features.at(static_cast<std::size_t>(hyperparameters.features)),
          .covariance = policy.architecture.covariance == Covariance::full ? "full" : "diagonal",
          .gated = policy.architecture.head.has_gate,
          .calibrated = hyperparameters.calibration.gain.defined()};
}

TargetResult describe_target(const Problem& problem, const Evaluator& evaluator,
                             const std::vector<BaselineResult>& baselines) {
  const KnownTarget known = problem.source->get_exact_target();
  const auto& fitted = problem.fitted;
  const ReferenceMarginal& reference = evaluator.references[0];
  TargetResult result{
      .fitted = fitted.has_value(),
      .component_count = (fitted ? fitted->policy : problem.test.reference).architecture.components,
      .modes = reference.modes.peaks,
      .mode_shares = reference.modes.compute_shares(reference.marginal),
      .mixture = known.mixture,
      .reward = known.reward};
  if (const auto shares = fitted ? evaluator.compute_band_shares(fitted->policy)
                                 : evaluator.compute_reference_band_shares())
    result.collision_rate = shares->inside;
  const Standardisation& scaling = fitted ? fitted->policy : problem.data.full_set.standardisation;
  for (std::size_t a = 0; a < scaling.sd_floor.size(); ++a)
    result.sd_floor.push_back(scaling.sd_floor[a] * scaling.actions.scale[a]);
  if (!fitted) return result;
  result.training = describe_training(fitted->hyperparameters, fitted->policy);
  result.training->chosen = !fitted->fold_policies.empty();
  if (!fitted->fold_policies.empty())
    result.fold_count = static_cast<int>(fitted->fold_policies.size());
  result.misfit = fitted->misfit;
  result.fails_check = fitted->misfit > max_misfit || find_low_coverage(problem, baselines);
  result.held_out_log_likelihood = baselines.back().metrics["held_out_log_likelihood"];
  return result;
}

/// The optima of the config's objective, if the exact solver knows them.
std::vector<ExactProjection> find_config_optima(const Config& config, const Problem& problem,
                                                std::optional<Interval> band) {
  const KnownTarget target = problem.source->get_exact_target();
  const std::optional<Divergence> divergence = get_divergence(config);
  const bool same_family =
      config.policy.head.is_gaussian && config.policy.bounds.empty() != target.reward.has_value();
  const bool reads_custom_target = problem.has_custom_target && !config.saved &&
                                   find_objective(config.objective.type).needs_target();
  if (target.empty() || !divergence || !same_family || reads_custom_target) return {};
  try {
    return find_exact_optima(ObjectiveSurface(target, *divergence), band);
  } catch (const InputError&) {  // A small entropy weight can make a reward too narrow to solve.
    return {};
  }
}

/// `get_policy(fold)` was fitted without that fold or, for no fold, to all training rows.
BlockScores score_held_out_rows(const Problem& problem, const auto& get_policy) {
  std::vector<BlockScores> scores;
  if (problem.test.source != TestSource::training)
    scores.push_back(score_policy(get_policy(CrossValidation::FoldIndex()), problem.test.rows));
  for (std::size_t i = 0; i < problem.fold_rows.size(); ++i)
    scores.push_back(score_policy(get_policy(CrossValidation::FoldIndex(i)), problem.fold_rows[i]));
  return concatenate_scores(scores);
}

std::vector<BaselineResult> evaluate_baselines(const Problem& problem) {
  std::vector<BaselineResult> baselines;
  const auto add_baseline = [&](const char* name, const auto& get_policy) {
    BaselineResult baseline{.name = name, .blocks = score_held_out_rows(problem, get_policy)};
    set_held_out_metrics(baseline.blocks, baseline.metrics);
    add_row_variance(baseline.blocks, baseline.metrics, baseline.intervals);
    baselines.push_back(std::move(baseline));
  };
  const CrossValidation& data = problem.data;
  add_baseline("constant baseline", [&](auto fold) { return data.make_constant_baseline(fold); });
  if (data.full_set.observations.size(1) > 0)
    add_baseline("linear baseline", [&](auto fold) { return data.make_linear_baseline(fold); });
  if (const auto& fitted = problem.fitted) {
    add_baseline(fitted_density_name,
                 [&](auto fold) { return fold ? fitted->fold_policies[*fold] : fitted->policy; });
  }
  return baselines;
}

/// The stages of `evaluate_config` that need the config's policies.
struct SeedEvaluator {
  const Scenario& scenario;
  const Config& config;
  const Problem& problem;
  const TrainedSeeds& seeds;
  const Evaluator& evaluator;
  const Extensions& extensions;

  Policy get_policy(std::size_t seed) const {
    return remap_observations(seeds.fits[seed].policy, problem.test.rows.observation_names);
  }

  SeedResult evaluate_seed(std::size_t seed, BlockScores& scores) const {
    const TrainingState& fit = seeds.fits[seed];
    if (fit.has_diverged()) return {.failure = divergence_message};
    const Policy policy = get_policy(seed);
    SeedResult result = evaluator.evaluate_policy(policy, scores);
    if (const auto environment = scenario.make_environment(extensions.make_environment)) {
      evaluate_closed_loop(*environment, policy, get_decision_band(evaluator.collision),
                           make_rollout_stream(scenario, seed), result);
    }
    result.metrics.set_from_outcomes(result.get_outcomes(), result.get_outcomes_at_mean());
    if (!config.saved) result.metrics["objective"] = fit.objective;
    result.start = fit.start_name;
    result.worse_optimum = seeds.worse_optimum[seed];
    return result;
  }

  void add_seeds(ConfigResult& result) const {
    result.seeds.resize(seeds.fits.size());
    std::vector<BlockScores> scores(seeds.fits.size());
    parallel_for(scores.size(),
                 [&](std::size_t seed) { result.seeds[seed] = evaluate_seed(seed, scores[seed]); });
    std::erase_if(scores, [](const BlockScores& seed) { return seed.row_count == 0; });
    result.blocks = average_scores(scores);
    if (problem.test.source != TestSource::training) return;
    // The seeds were trained on the test rows, so the held-out metrics come from the fold policies.
    // A saved policy's training rows are unknown.
    const BlockMeans collisions = result.blocks.get_means("collision_rate");
    const auto get_fold_policy = [&](auto fold) {
      return config.saved ? get_policy(0) : seeds.by_fold[*fold];
    };
    const bool can_score = config.saved || !seeds.by_fold.empty();
    result.blocks = can_score ? score_held_out_rows(problem, get_fold_policy) : BlockScores();
    result.blocks.by_metric["collision_rate"] = collisions;
    for (SeedResult& seed : result.seeds) {
      if (!seed.failure) set_held_out_metrics(result.blocks, seed.metrics);
    }
  }

  void add_training(ConfigResult& result) const {
    const auto converged = std::ranges::find(seeds.fits, false, &TrainingState::has_diverged);
    const TrainingState& typical = converged != seeds.fits.end() ? *converged : seeds.fits[0];
    if (!typical.policy.parameters.empty())
      result.head = make_policy_metadata(typical.policy).at("head");
    PlotData& plots = result.plot_data;
    for (const TrainingState& fit : seeds.fits) plots.losses.push_back(fit.losses);
    plots.held_out_losses = seeds.held_out_losses;
    if (!seeds.selection) return;
    const Hyperparameters& hyperparameters = seeds.selection->hyperparameters;
    const int offset = seeds.selection->raced_steps;
    result.training = describe_training(hyperparameters, typical.policy);
    result.training->chosen = seeds.selection->on_held_out_rows;
    result.training->warm_start = typical.is_warm_started;
    result.training->steps += offset;
    for (const int step : compute_logging_steps(hyperparameters.trainer.steps))
      plots.steps.push_back(offset + step);
    for (auto& curve : plots.held_out_losses) {
      for (auto& [step, loss] : curve) step += offset;
    }
  }

  void add_policy_notes(const Policy& policy, ConfigResult& result) const {
    if (!problem.fitted || policy.architecture.head.is_mixture ||
        !policy.architecture.head.has_density || policy.architecture.window != Window())
      return;
    auto diagnostics = diagnose_policy(policy, evaluator.plot_rows, result.primary_action);
    // A floor that calibration has raised reflects the policy's error, and no option sets it.
    if (policy.sd_floor != problem.data.full_set.standardisation.sd_floor && result.training &&
        !scenario.resample && !config.training.dagger)
      diagnostics.sd_at_floor.reset();
    for (std::string& note : format_diagnostic_notes(diagnostics)) {
      if (std::ranges::count(result.notes, note) == 0) result.notes.push_back(std::move(note));
    }
  }
};

}  // namespace

ConfigResult evaluate_config(const SweepPoint& point, const Config& config, const Problem& problem,
                             const TrainedSeeds& seeds, const Extensions& extensions) {
  const Scenario& scenario = point.scenario;
  const Demonstrations& rows = problem.test.rows;
  ConfigResult result{.name = config.name,
                      .sweep = point.sweep,
                      .objective_type = config.objective.type,
                      .actions = rows.action_names,
                      .units = scenario.units,
                      .observations = rows.observation_names,
                      .primary_action = find_band_action(scenario, rows.action_names),
                      .world = scenario.world,
                      .test_source = problem.test.source,
                      .baselines = evaluate_baselines(problem),
                      .dagger_rounds = seeds.dagger_rounds,
                      .resampled = scenario.resample};
  if (scenario.environment) result.environment = scenario.environment->get_name();
  if (scenario.collision) result.collision_band = scenario.collision->between;
  const Evaluator evaluator(
      problem.test, {result.primary_action, result.collision_band, scenario.world.has_value()});
  result.target = describe_target(problem, evaluator, result.baselines);
  result.demonstrations = describe_demonstrations(scenario, problem, evaluator);
  DataDiagnostics diagnostics = diagnose_problem(scenario, problem);
  diagnostics.density_coverage = find_low_coverage(problem, result.baselines);
  std::ranges::move(format_diagnostic_notes(diagnostics),
                    std::back_inserter(result.demonstrations.notes));

  const SeedEvaluator stages{scenario, config, problem, seeds, evaluator, extensions};
  stages.add_seeds(result);
  summarise_seeds(result, find_config_optima(config, problem, result.collision_band),
                  problem.bootstrap_block_count);
  if (!result.groups.empty() && result.groups[0].exact) result.divergence = get_divergence(config);
  add_row_variance(result.blocks, result.metrics, result.intervals);

  std::vector<Policy> policies;
  policies.reserve(result.groups.size());
  for (const SeedGroup& group : result.groups)
    policies.push_back(stages.get_policy(group.seeds[0]));
  const std::optional<Demonstrations> at_risk = select_band_rows(problem);
  result.plot_data =
      evaluator.make_plot_data(at_risk ? *at_risk : *problem.demonstrations,
                               problem.fitted ? &problem.fitted->policy : nullptr, policies);
  stages.add_training(result);
  for (const Policy& policy : policies) stages.add_policy_notes(policy, result);
  return result;
}

}  // namespace policyfit
