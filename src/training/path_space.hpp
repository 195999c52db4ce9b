#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "model/distribution.hpp"
#include "model/policy.hpp"

namespace policyfit {

struct TrainingSet;

/// A differentiable model of the environment, for the path objective. States are CPU doubles
/// [P, K, S, B] for any S, because map coordinates exceed the precision of a float.
class Dynamics {
 public:
  /// What differs between the P policies of one call.
  struct PolicyContext {
    const Standardisation* standardisation;
    RandomStream* random;
  };
  using Contexts = std::span<const PolicyContext>;

  virtual ~Dynamics() = default;

  /// The states after standardised `actions` [P, K, A, B] from `states` [P, 1, S, B].
  virtual Tensor step(const Tensor& states, const Tensor& actions, Contexts contexts) const = 0;
  /// [P, K, inputs, B]: the network's inputs in `states`, with the dtype and device of `options`.
  virtual Tensor compute_observations(const Tensor& states, torch::TensorOptions options,
                                      Contexts contexts) const = 0;
  /// [P, K, B], Boolean: `Paths::within_data` for `states`.
  virtual Tensor is_within_data(const Tensor& states) const = 0;
};

/// What the path objective needs to start paths from the rows of one training set.
struct PathSpace {
  /// p(s), a full-covariance Gaussian mixture over the network's inputs.
  struct Support {
    Distribution density;
    Tensor log_densities;  ///< At a sample of the rows, ascending.

    double get_quantile(double quantile) const {
      const auto last = static_cast<double>(log_densities.numel() - 1);
      return log_densities.const_data_ptr<float>()[std::lround(quantile * last)];
    }
  };

  PathSpace(std::shared_ptr<const Dynamics> model, Matrix row_states, Standardisation scaling)
      : dynamics(std::move(model)),
        states(std::move(row_states)),
        standardisation(std::move(scaling)) {}

  /// Fitted on first use, to the `set` that owns this space.
  const Support& get_support(const TrainingSet& set) const;

  const std::shared_ptr<const Dynamics> dynamics;  ///< A stack of policies uses that of its first.
  const Matrix states;                             ///< [N, S]
  const Standardisation standardisation;

 private:
  mutable std::once_flag support_flag_;
  mutable std::optional<Support> support_;
};

}  // namespace policyfit
