#pragma once

#include "training/race.hpp"

namespace policyfit {

/// The ways to train a network that are worth a race: by its features, sharpness and weight decay.
/// An option that is given stays as it is.
std::vector<Hyperparameters> variants_of(const Hyperparameters& base,
                                         std::span<const FeatureSet> features,
                                         std::optional<double> sharpness,
                                         std::optional<double> weight_decay);

/// Adam's rate where model selection chooses the length. A step moves a unit by about the rate
/// times its number of inputs, so wider networks take smaller ones. A sharp start has larger
/// weights, and takes larger ones.
double usual_learning_rate(const Initialisation& initialisation);

struct Selection {
  Hyperparameters hyperparameters;
  bool on_held_out_rows = false;  ///< Whether a race chose them, and not the defaults.
  int raced_steps = 0;            ///< What the head start, if there is one, has had.

  /// For training on another density, where the name of the start that won means another place.
  void forget_raced_start() {
    if (on_held_out_rows) hyperparameters.initialisation.only_start.clear();
    if (raced_steps > 0) hyperparameters.trainer.steps = std::exchange(raced_steps, 0);
    hyperparameters.initialisation.head_start = nullptr;
  }
};

/// Fills in the options that are `auto`. With observations and `steps: auto`, they are chosen on
/// held-out rows by the objective itself. `density` is how the target was fitted, if it was.
Selection select_model(const CrossValidation& data, const Architecture& architecture,
                       const ObjectiveOptions& objective, const TrainingOptions& options,
                       const Hyperparameters* density, RandomStream random, torch::Device device);

}  // namespace policyfit
