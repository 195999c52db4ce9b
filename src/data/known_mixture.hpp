#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "data/demonstrations.hpp"
#include "exact/mixture.hpp"

namespace policyfit {

/// A known p(action | observations) with one action, and the distribution of the observations.
struct KnownMixture {
  struct Observation {
    std::string name;
    Interval uniform;
    bool operator==(const Observation&) const = default;
  };
  /// A component whose mean and log weight are linear in the observations, with one slope each.
  struct LinearComponent {
    Component intercept;
    std::vector<double> mean_slope;
    std::vector<double> log_weight_slope;
    bool operator==(const LinearComponent&) const = default;
  };

  std::vector<Observation> observations;
  std::vector<LinearComponent> components;
  std::size_t sample_count = 20000;  ///< The number of demonstrations to draw.

  /// p(action | observed), with normalised weights.
  Mixture get_conditional(std::span<const double> observed = {}) const;

  bool operator==(const KnownMixture&) const = default;
};

Demonstrations draw_demonstrations(const KnownMixture& known, RandomStream random);

}  // namespace policyfit
