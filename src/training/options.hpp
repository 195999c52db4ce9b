#pragma once

#include <optional>
#include <vector>

#include "model/architecture.hpp"

// An empty option is `auto`.

namespace policyfit {

struct StartOptions {
  enum class Kind { best, centre, given };
  Kind kind = Kind::best;
  std::vector<double> mean;  ///< For `given`: one for all actions or one each, in the user's unit.
  std::vector<double> sd;
  bool operator==(const StartOptions&) const = default;
};

/// DAgger's budget. Round 0 clones a subset of the demonstrations, and `rounds` more follow.
struct DaggerOptions {
  int rounds = 4;
  std::optional<std::size_t> labels;  ///< The total; by default the number of demonstrations.
  bool operator==(const DaggerOptions&) const = default;
};

/// Where there are observations and `steps` is empty, model selection fills in the empty options.
struct TrainingOptions {
  std::optional<int> steps;
  int batch_size = 256;
  std::optional<double> learning_rate;
  StartOptions start;
  /// The largest initial slope of a first-layer unit, per sd of the observations.
  std::optional<double> sharpness;
  std::optional<double> weight_decay;
  std::optional<DaggerOptions> dagger;  ///< If empty, trains on the demonstrations alone.
  bool operator==(const TrainingOptions&) const = default;
};

/// `demonstrations.density`: `true`, `fitted`, or a map of these settings, which implies `fitted`.
struct DensityOptions {
  bool fitted = false;                         ///< Always set for a file or a driver.
  std::optional<std::vector<int>> components;  ///< The counts to choose among.
  std::optional<std::vector<int>> hidden;
  std::optional<Covariance> covariance;
  int max_steps = 20000;
  std::optional<double> sharpness;  ///< As in `TrainingOptions`.
  std::optional<double> sd_floor;   ///< In the user's unit; by default taken from the data.
  bool operator==(const DensityOptions&) const = default;
};

/// A network's inputs, in increasing order of information.
enum class FeatureSet {
  none,
  linear,    ///< A ridge regression's predictions of the actions.
  screened,  ///< The observations that pass a univariate test of dependence with an action.
  all
};

}  // namespace policyfit
