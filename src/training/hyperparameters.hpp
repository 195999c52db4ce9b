#pragma once

#include "training/calibration.hpp"
#include "training/multi_start.hpp"

namespace policyfit {

/// All settings of one training run.
struct Hyperparameters {
  Initialisation initialisation;
  TrainerConfig trainer;
  FeatureSet features = FeatureSet::all;
  Calibration calibration{};
};

/// A training set projected onto a feature set. The projection is linear, so it folds into the
/// first layer, and the final policy reads the original observations.
class FeatureView {
 public:
  /// `set` is `data.full_set`, or a copy that samples the training rows of `fold`.
  FeatureView(const CrossValidation& data, TrainingSet set, CrossValidation::FoldIndex fold,
              FeatureSet features);

  const TrainingSet& set() const { return set_; }
  /// Reduces a network without inputs to one hidden layer.
  Initialisation adapt_initialisation(Initialisation initialisation) const;
  /// Converts a policy trained on this set to the original observations and `architecture`.
  Policy restore_inputs(Policy policy, const Architecture& architecture) const;

 private:
  Scaling observations_;
  Tensor projection_;  ///< Undefined where it is the identity.
  TrainingSet set_;
};

/// The inputs for training one policy.
struct TrainingJob {
  const CrossValidation* data;
  RandomStream random;
  CrossValidation::FoldIndex fold{};
  std::shared_ptr<const Target> target{};  ///< Overrides the target of `data`.
  bool keeps_snapshots = false;
};

/// Trains a calibrated policy for each job. Each fit points to its job's whole training set.
std::vector<TrainingState> fit_policies(std::span<const TrainingJob> jobs,
                                        const Hyperparameters& hyperparameters,
                                        const Progress& progress = {});

}  // namespace policyfit
