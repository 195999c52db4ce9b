#pragma once

#include "experiment/problem.hpp"
#include "training/model_selection.hpp"

namespace policyfit {

/// One config's policies.
struct TrainedSeeds {
  std::vector<TrainingState> fits;
  /// For each fit, whether another has a clearly lower objective on the same demonstrations.
  std::vector<bool> worse_optimum;
  std::optional<Selection> selection{};  ///< None for a saved policy.
  /// One for each of the problem's `fold_rows`, trained without them. Empty if one diverged.
  std::vector<Policy> by_fold{};
  std::vector<DaggerRound> dagger_rounds{};
  std::vector<std::vector<std::array<double, 2>>> held_out_losses{};  ///< As in `PlotData`.
};

/// Trains one config's seeds, or takes its saved policy as the only seed.
TrainedSeeds train_seeds(const Scenario& scenario, const Config& config, const Problem& problem,
                         const RunInputs& inputs, torch::Device device, const Progress& progress);

}  // namespace policyfit
