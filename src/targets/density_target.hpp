#pragma once

#include <map>
#include <mutex>

#include "data/known_mixture.hpp"
#include "model/policy_stack.hpp"
#include "targets/target.hpp"

namespace policyfit {

/// A target that is itself a policy: a known mixture, or a density fitted to the demonstrations.
class DensityTarget final : public Target {
 public:
  /// `observations` [rows, O] are the training set's, with the standardisation of `density`.
  DensityTarget(Policy density, const Tensor& observations);

  Tensor log_prob(const Tensor& observations, const Tensor& actions) const override;
  const Cache* get_cache() const override { return &cache_; }
  std::shared_ptr<const Target> clone_for_rows(const Tensor& observations) const override {
    return std::make_shared<DensityTarget>(*density_, observations);
  }
  std::vector<StartPoint> make_starts(int components) const override;

 private:
  std::shared_ptr<const Policy> density_;
  PolicyStack stack_;
  Cache cache_;
  mutable std::mutex mutex_;
  mutable std::optional<PolicyStack> plain_stack_;         ///< On the most recently used device.
  mutable std::map<int, std::vector<StartPoint>> starts_;  ///< By component count.
};

/// A known mixture as a policy. Its means and logits are linear, so it needs no hidden layer.
Policy make_mixture_policy(const KnownMixture& mixture, const Standardisation& standardisation);

}  // namespace policyfit
