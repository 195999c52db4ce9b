#pragma once

#include <memory>
#include <vector>

#include <torch/types.h>

#include "model/squashing.hpp"

// Shapes are for P policies, K components, A actions and B rows of a batch. A distribution's B axis
// has length 1 where there are no observations.

namespace policyfit {

/// The parameters of mixtures of Gaussians, which `MixtureLayout` defines.
struct GaussianParameters {
  Tensor means;        ///< [P, K, A, B]
  Tensor log_sds;      ///< [P, K, A, B]
  Tensor log_weights;  ///< [P, K, B], normalised
  Tensor couplings{};  ///< [P, K, A (A − 1) / 2, B]; undefined for independent actions.

  /// The components at `indices` [P or 1, any, B or 1], with renormalised weights.
  GaussianParameters select_components(const Tensor& indices) const;
  /// The marginal of the first `count` actions.
  GaussianParameters take_first_actions(std::int64_t count) const;
  /// Adds zero couplings for `full`; for `diagonal`, drops them and keeps the marginal sds.
  GaussianParameters convert_covariance(Covariance covariance) const;
  /// [P, K, a, B]: the coefficients of the earlier actions' errors in action `a`.
  Tensor get_couplings(std::int64_t a) const { return couplings.narrow(2, a * (a - 1) / 2, a); }
  /// [P, K, A, B]: row `a` of the covariance's Cholesky factor.
  Tensor compute_cholesky_row(std::int64_t a) const;
  /// [P, K, B]: the marginal sd of action `a` within each component.
  Tensor compute_marginal_sd(std::int64_t a) const;
};

/// The formulas of one kind of distribution, on `parameters` [P, any, B] in a private layout.
/// `Distribution` documents each operation.
class DistributionFamily {
 public:
  virtual ~DistributionFamily() = default;

  virtual std::int64_t component_count() const = 0;
  virtual std::int64_t action_count() const = 0;
  virtual Tensor draw(const Tensor& parameters, const Tensor& noise) const = 0;

  // The defaults throw, except that of `expectation`, which assumes one component.
  virtual Tensor log_prob(const Tensor& parameters, const Tensor& x) const;
  virtual Tensor expectation(const Tensor& parameters, const Tensor& values) const;
  virtual Tensor get_deterministic_action(const Tensor& parameters) const;
  /// The parameters of offset + scale · x, where both are [1, 1, A, 1].
  virtual Tensor rescale_parameters(const Tensor& parameters, const Tensor& offset,
                                    const Tensor& scale) const;
  /// Reweights the parameters' `gradient`; see `Distribution::attach_natural_gradient`.
  virtual Tensor compute_natural_gradient(const Tensor& parameters, const Tensor& gradient) const;
  virtual GaussianParameters unpack_gaussians(const Tensor& parameters) const;
  virtual Tensor velocity(const Tensor& parameters, const Tensor& x, const Tensor& time) const;
};

/// One distribution over actions for each policy and row. All tensor results are differentiable.
class Distribution {
 public:
  Distribution(std::shared_ptr<const DistributionFamily> family, const Tensor& parameters)
      : family_(std::move(family)), parameters_(parameters.contiguous()) {}

  const Tensor& parameters() const { return parameters_; }
  std::int64_t component_count() const { return family_->component_count(); }
  std::int64_t action_count() const { return family_->action_count(); }

  /// The same family with other parameters, such as those of some rows.
  Distribution replace_parameters(const Tensor& parameters) const {
    Distribution other = *this;
    other.parameters_ = parameters.contiguous();
    return other;
  }
  /// The distribution of the squashed draws, if there are `bounds`; see squashing.hpp.
  Distribution apply_squash(const Tensor& bounds) const;
  /// The marginal of the first `count` actions, for a mixture of Gaussians.
  Distribution take_first_actions(std::int64_t count) const;
  /// The same distribution, passing no gradient to its parameters.
  Distribution detach() const { return replace_parameters(parameters_.tensor_data()); }

  /// The same distribution, whose means get the natural gradient. A Gaussian's plain gradient
  /// weighs each row by 1 / sd², so a network underweights the rows that it fits badly. This
  /// cancels that weight, as β-NLL does at β = 1 (Seitzer et al., 2022), and preserves each row's
  /// optimum.
  Distribution attach_natural_gradient() const;

  /// [P, S, B]: the log density of S samples a row, x [P, S, A, B].
  Tensor log_prob(const Tensor& x) const;
  /// [P, K, A, B]: one reparameterised draw from each component, given N(0, 1) noise of that shape.
  Tensor draw(const Tensor& noise) const;
  /// [P]: the batch's mean of Σₖ wₖ valuesₖ. Where `values` [P, K, B] is f(draw), this estimates
  /// E[f] with a gradient for the weights too.
  Tensor expectation(const Tensor& values) const {
    return family_->expectation(parameters_, values);
  }
  /// [P, 1, A, B]: the action without sampling.
  Tensor get_deterministic_action() const;
  /// The inverse squash of `x` [P, S, A, B]; `x` itself without bounds.
  Tensor unsquashed(const Tensor& x) const { return squashing_ ? squashing_->invert_squash(x) : x; }
  /// [P, 1, A, B]: a flow's velocity at the unsquashed `x` of that shape and `time` [P, 1, 1, B].
  Tensor velocity(const Tensor& x, const Tensor& time) const {
    return family_->velocity(parameters_, x, time);
  }

  /// From standardised units to the user's, in doubles, and back, in floats.
  Distribution to_user_units(const Scaling& actions) const;
  Distribution to_standard_units(const Scaling& actions) const;

  // The rest requires a mixture of Gaussians, and describes it before any squash.
  GaussianParameters unpack_gaussians() const { return family_->unpack_gaussians(parameters_); }
  Tensor means() const { return unpack_gaussians().means; }
  Tensor log_sds() const { return unpack_gaussians().log_sds; }
  Tensor log_weights() const { return unpack_gaussians().log_weights; }
  /// The first policy's distribution of one action, at each row.
  std::vector<Mixture> compute_marginals(std::size_t action) const;
  /// The squash of that action, if it is bounded.
  std::optional<Squash> get_squash(std::size_t action) const;

 private:
  /// [1, 1, A, 1]: the first A of the values.
  Tensor to_action_tensor(const std::vector<double>& values) const;
  Distribution rescale_actions(const Tensor& offset, const Tensor& scale, torch::Dtype type) const;

  std::shared_ptr<const DistributionFamily> family_;
  Tensor parameters_;
  std::shared_ptr<const TanhTransform> squashing_;  ///< Null without bounds.
};

}  // namespace policyfit
