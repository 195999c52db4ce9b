#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "evaluation/evaluator.hpp"
#include "experiment/inputs.hpp"
#include "training/density.hpp"

namespace policyfit {

/// The training data of policies with one window.
struct TrainingData {
  CrossValidation data;
  std::vector<CrossValidation> resamples;  ///< One per seed, with `resample`.
  std::optional<FittedDensity> fitted;
  bool has_custom_target = false;  ///< Objectives get `Extensions::target`, not the density.

  const CrossValidation& get_seed_data(std::size_t seed) const {
    return resamples.empty() ? data : resamples[seed];
  }
};

/// The data that sweep points share when they differ only in their configs, band or obstacles. Its
/// training data has no window.
struct Problem : TrainingData {
  std::shared_ptr<const DemonstrationSource> source;
  std::shared_ptr<const Demonstrations> demonstrations;  ///< Including the held-out rows.
  std::shared_ptr<const Demonstrations> training;        ///< Excluding them.
  std::size_t bootstrap_block_count = 0;                 ///< 0 unless a log is resampled.
  TestSet test;
  /// Each fold's held-out rows, for cross-validation where there is no separate test set.
  std::vector<Demonstrations> fold_rows;
};

/// Longer logs are subsampled to this many rows, more than most runs ever draw.
constexpr std::size_t max_training_rows = 1'000'000;

/// Windows and standardises the rows, and assigns them to folds. The result has no target yet.
CrossValidation make_cross_validation(const Scenario& scenario, const Demonstrations& rows,
                                      BlockingMode blocking, RandomStream random, Window window);

/// Whether `prepare_problem` returns the same for both.
bool is_same_problem(const Scenario& first, const Scenario& second);

Problem prepare_problem(const Scenario& scenario, const RunInputs& inputs, torch::Device device,
                        const Progress& progress);

/// A problem without a test set, whose single config trains on all rows. It has a density only if
/// that config uses one.
Problem prepare_fit_problem(const Scenario& scenario, const RunInputs& inputs, torch::Device device,
                            const Progress& progress);

/// The problem's rows and folds in the window of `config`.
TrainingData prepare_config_data(const Scenario& scenario, const Config& config,
                                 const Problem& problem, const Extensions& extensions,
                                 torch::Device device, const Progress& progress);

/// Makes `extensions.target` the target of `set`.
void set_custom_target(TrainingSet& set, const Extensions& extensions);

inline RandomStream make_demonstration_stream(const Scenario& scenario) {
  return RandomStream(scenario.seed).make_child("demonstrations");
}

/// The stream of the rollouts that evaluate one seed's policy.
inline RandomStream make_rollout_stream(const Scenario& scenario, std::size_t seed) {
  return RandomStream(scenario.seed).make_child("rollouts", seed);
}

}  // namespace policyfit
