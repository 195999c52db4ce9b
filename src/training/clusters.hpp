#pragma once

#include "training/training_set.hpp"

namespace policyfit {

/// An approximate mixture with the architecture's component count for the marginal distribution of
/// the actions: k-means with k-means++ initialisation.
Distribution cluster_actions(const TrainingSet& data, const Architecture& architecture,
                             RandomStream random);

/// A full-covariance Gaussian mixture for standardised `points` [n, any], by EM from k-means.
Distribution fit_mixture(const Tensor& points, int component_count, RandomStream random);

}  // namespace policyfit
