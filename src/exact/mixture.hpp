#pragma once

#include <vector>

#include "core/statistics.hpp"

namespace policyfit {

struct Gaussian {
  double mean = 0;
  double sd = 1;
};

struct Component {
  double weight = 1;
  double mean = 0;
  double sd = 1;
  bool operator==(const Component&) const = default;
};

/// A one-dimensional Gaussian mixture whose weights sum to 1.
using Mixture = std::vector<Component>;

/// log p(x). Requires every sd > 0.
double compute_log_density(const Mixture& mixture, double x);

/// Probabilities of falling below, in and above a closed band.
struct BandProbabilities {
  double below = 0;
  double inside = 0;
  double above = 0;
};

/// In closed form. A component with sd 0 is a point mass; the weights need not sum to 1.
BandProbabilities compute_band_probabilities(const Mixture& mixture, Interval band);

/// The mixture's mean and sd, which are also its m-projection.
Gaussian compute_mixture_moments(const Mixture& mixture);

/// The local maxima of the density, ascending. Requires every sd > 0.
std::vector<double> find_mixture_modes(const Mixture& mixture);

}  // namespace policyfit
