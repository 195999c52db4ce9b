#pragma once

#include "evaluation/result.hpp"
#include "model/distribution.hpp"
#include "targets/reward_target.hpp"

namespace policyfit {

/// Estimates the overlap of policies with a reference density at some rows, by stratified draws.
class OverlapEstimator {
 public:
  /// `reward`, if it is not null, replaces `reference`, which still gives the units. `reward` and
  /// `rows` must outlive this.
  OverlapEstimator(const Policy& reference, const RewardTarget* reward, const Demonstrations& rows);

  /// Both KLs, `rare_share` and `mean_reward`. A policy without a density has no KL.
  Metrics estimate_metrics(const Policy& policy) const;

 private:
  /// Distributions at the sampled rows, in the reference's units, with draws from them.
  struct Samples {
    explicit Samples(Distribution source);
    /// The log density that all but 1% of the draws exceed.
    double find_rare_threshold(const Tensor& log_weights) const;

    Distribution distribution;
    Tensor x;
    Tensor log_density;  ///< Of `distribution`, at `x`.
  };
  Distribution predict_at_sampled_rows(const Policy& policy) const;

  Scaling actions_;
  const RewardTarget* reward_;
  const Demonstrations& rows_;
  std::vector<std::uint32_t> row_indices_;  ///< The row of each draw.
  Samples reference_;
  double rare_threshold_;
};

}  // namespace policyfit
