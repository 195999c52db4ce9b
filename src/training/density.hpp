#pragma once

#include "training/hyperparameters.hpp"

namespace policyfit {

/// A mixture density network (Bishop, 1994) for demonstrations that come without a density.
struct FittedDensity {
  Policy policy;  ///< Fitted to all training rows.
  Hyperparameters hyperparameters;
  std::vector<Policy> fold_policies;  ///< Fitted to the training rows of each of the first folds.
  /// The mass where held-out demonstrations clearly have none; the maximum over the actions.
  OptionalMetric misfit;
};

/// The largest `FittedDensity::misfit` that passes the goodness-of-fit check.
constexpr double max_misfit = 0.05;

/// Selects on held-out rows, increases capacity if the check fails, and refits on all rows.
FittedDensity fit_density(const CrossValidation& data, const DensityOptions& options,
                          RandomStream random, torch::Device device, const Progress& progress);

}  // namespace policyfit
