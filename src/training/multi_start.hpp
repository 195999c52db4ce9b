#pragma once

#include "training/options.hpp"
#include "training/trainer.hpp"

namespace policyfit {

/// Where the policies of a search begin.
struct Initialisation {
  Architecture architecture;
  StartOptions start{};
  bool has_local_optima = false;
  double sharpness = 1;
  /// Keeps sds under the training set's ceiling, which suits a policy that models the actions.
  bool capped = false;
  std::string only_start{};  ///< The one start to try, where there is one of this name.
  /// Begins from the weights of the target's network, where that has the same layers.
  bool warm = false;
  /// What a race has already trained from `only_start`, to go on from.
  std::shared_ptr<const Policy> head_start{};
};

/// A gate must lower the objective by this many nats, because a smooth network is the simpler
/// policy.
constexpr double gate_cost = 0.002;

/// The names of the starts that `multi_start` would try.
std::vector<std::string> start_names(const TrainingSet& data, const Initialisation& initialisation,
                                     const TrainerConfig& recipe);

/// Gives each fit a fresh policy at the first of those starts.
void initialise(std::span<TrainingState> fits, const Initialisation& initialisation,
                const TrainerConfig& recipe);

/// Multi-start optimisation: trains each fit afresh from every start that a short trial leaves a
/// chance, and keeps in it the policy with the lowest objective. Fits need only their data and
/// their stream.
void multi_start(std::span<TrainingState> fits, const Initialisation& initialisation,
                 const TrainerConfig& recipe, const Progress& progress = {});

/// Whether `fit` ended on a worse optimum than `rival`, which had the same data and loss.
bool clearly_worse(const TrainingState& fit, const TrainingState& rival);

}  // namespace policyfit
