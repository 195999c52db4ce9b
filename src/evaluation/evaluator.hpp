#pragma once

#include "evaluation/action_profile.hpp"
#include "evaluation/modes.hpp"
#include "evaluation/overlap.hpp"

namespace policyfit {

/// The rows that policies are evaluated on, and the density that they are compared with.
struct TestSet {
  Policy reference{};  ///< A known mixture itself, or else the fitted density.
  Demonstrations rows;
  std::optional<Demonstrations> at_risk{};  ///< None if no row can collide.
  Demonstrations episode{};  ///< The start of the longest held-out episode or run of rows, if any.
  TestSource source = TestSource::training;
  std::shared_ptr<const RewardTarget> reward{};  ///< Replaces all of `reference` but its scaling.
};

struct CollisionCriteria {
  std::size_t action = 0;  ///< The primary action.
  std::optional<Interval> band;
  bool has_world = false;  ///< The collision rate is then counted over rollouts, not over rows.
};

/// The reference density's marginal for one action.
struct ReferenceMarginal {
  ReferenceMarginal(std::size_t action_index, Marginal distribution, std::optional<Interval> band)
      : action(action_index),
        marginal(std::move(distribution)),
        bins(marginal, band),
        modes(find_modes(bins.get_centres(), bins.compute_density(marginal))) {}

  std::size_t action;
  Marginal marginal;
  ActionBins bins;
  Modes modes;
};

/// The open-loop evaluation of policies that observe the test set's columns.
class Evaluator {
 public:
  /// `test_set` must outlive it.
  Evaluator(const TestSet& test_set, CollisionCriteria criteria);

  /// Sets all but the rollouts, the returns and the metrics of `PolicyOutcomes`. Fills `scores`.
  SeedResult evaluate_policy(const Policy& policy, BlockScores& scores) const;

  /// Of the primary action over the rows at risk; none without a band.
  std::optional<BandProbabilities> compute_band_shares(const Policy& policy) const;
  std::optional<BandProbabilities> compute_reference_band_shares() const;
  /// `target` is null for the reference. `groups` has a policy for each group of seeds.
  PlotData make_plot_data(const Demonstrations& demonstrations, const Policy* target,
                          std::span<const Policy> groups) const;

  const TestSet& test;
  const CollisionCriteria collision;
  const Demonstrations plot_rows;  ///< A subsample of the rows at risk, for plots and modes.
  const std::vector<ReferenceMarginal> references;  ///< The primary action's is the first.

 private:
  OverlapEstimator overlap_;
};

}  // namespace policyfit
