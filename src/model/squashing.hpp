#pragma once

#include <utility>
#include <vector>

#include <torch/types.h>

#include "model/policy.hpp"

namespace policyfit {

using torch::Tensor;

/// exact/squash.hpp on tensors [P, any, A, B], differentiable. Not thread-safe.
class TanhTransform {
 public:
  /// `bounds` [P or 1, 2, A] holds the midpoints and then the half-widths of the ranges.
  explicit TanhTransform(const Tensor& bounds);

  Tensor operator()(const Tensor& w) const;
  /// The same, caching `w` for `invert_squash`, since a float near a bound does not determine it.
  Tensor squash_draw(const Tensor& w) const;
  Tensor invert_squash(const Tensor& x) const;
  /// [P, S, B]: the log density at `x`, given the `log_density` of w. It is −∞ outside
  /// the bounds.
  Tensor log_prob(const Tensor& x, const std::function<Tensor(const Tensor&)>& log_density) const;

  /// The bounds of offset + scale · x, where both are [1, 1, A, 1].
  Tensor rescale_bounds(const Tensor& offset, const Tensor& scale) const;
  const Tensor& bounds() const { return bounds_; }

 private:
  Tensor find_cached_draw(const Tensor& x) const;

  Tensor bounds_;
  Tensor middle_;  ///< [P or 1, 1, A, 1]
  Tensor half_;
  mutable std::vector<std::pair<Tensor, Tensor>> draws_;  ///< x and its w.
};

/// [1, 2, A] in standardised units, for `TanhTransform`; undefined without bounds.
Tensor standardise_bounds(const Architecture& architecture, const Scaling& actions);

}  // namespace policyfit
