#pragma once

#include "exact/reward.hpp"
#include "targets/target.hpp"

namespace policyfit {

/// p(a) ∝ exp(Q(a) / temperature), for policies that are bounded by the reward's range.
class RewardTarget final : public Target {
 public:
  RewardTarget(const Reward& reward, Scaling actions);

  Tensor log_prob(const Tensor& observations, const Tensor& actions) const override;
  const Cache* get_cache() const override { return &cache_; }
  /// A wide Gaussian, and a narrow one on each of the highest peaks.
  std::vector<StartPoint> make_starts(int components) const override;

  /// p as a distribution of one row.
  const Distribution& get_distribution() const { return cache_.first_row; }
  const RewardDensity& density() const { return *density_; }

 private:
  std::shared_ptr<const RewardDensity> density_;
  Scaling actions_;
  Cache cache_;
};

}  // namespace policyfit
